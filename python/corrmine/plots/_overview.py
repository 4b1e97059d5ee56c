"""All findings of a search at a glance."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._checks import whole
from ..errors import InputTypeError
from ..subgroups import Result, Subgroup, _display
from ..subgroups._findings import shown_in
from ..subgroups._subgroup import is_claim, is_explained
from ._axes import quantity
from ._canvas import (
    FAINT,
    OTHER,
    OWN,
    described,
    label,
    legend,
    list_rows,
    message,
    panels,
    shortened,
    titled,
)

MAX_FINDINGS = 200
_MEANINGS = {
    OWN: "Stands out from chance",
    OTHER: "Explained by the targets' ranges or means",
    FAINT: "Could be chance",
}


def overview(result: Result, *, top: int = 20, ax: Axes | None = None) -> Figure:
    """Draw each finding's difference from the rest, with its 95% interval.

    Findings that do not stand out are only counted, unless the list is a plain one or a slice.
    A model that compares more than one number is drawn by its score.

    Parameters
    ----------
    result : Result
    top : int
        The most findings to draw, up to 200.
    ax : Axes, optional

    Examples
    --------
    >>> import corrmine as cm
    >>> found = cm.mine(cm.datasets.housing(), ("stories", "price"))
    >>> cm.plots.overview(found).axes[0].get_yticklabels()[0].get_text()
    'fullbase = yes'
    """
    check(result, top)
    shown = shown_in(result)[:top]
    names = [_name(subgroup, result) for subgroup in shown]
    lines = max((name.count("\n") + 1 for name in names), default=1)
    size = (9, 1.9 + len(shown) * max(0.3, 0.17 * lines + 0.08)) if shown else (6, 2)
    figure, [axes] = panels(ax, size=size)
    draw(axes, result, names)
    title = _display.subject(result)
    total = len(shown_in(result))
    title += f": the first {len(shown)} of {total:,}" if len(shown) < total else ""
    titled(axes, title, whole=ax is None)
    return figure


def check(result: object, top: int = 1) -> None:
    if not isinstance(result, Result):
        raise InputTypeError(f"Expected the result of mine or scan; got {type(result).__name__}.")
    whole("top", top, 1, MAX_FINDINGS)


def draw(ax: Axes, result: Result, names: list[str]) -> None:
    """The first findings, one for each of ``names``."""
    if not names:
        message(ax, _display.verdict(result))
        return
    model = result.spec
    # Only correlations are in the same units from one pair of a scan to the next.
    name = model.statistic if model.is_correlation or result.n_pairs is None else ""
    notes, intervals, shown = [], False, shown_in(result)[: len(names)]
    for row, subgroup in enumerate(shown):
        colour = _colour(subgroup)
        value, note = subgroup.score, ""
        ends: tuple[Any, Any] = (0, value)
        if name:
            own, other = model.both(subgroup.fields, name)
            value = None if None in (own, other) else own - other
            ends = subgroup.fields.get("ci_low"), subgroup.fields.get("ci_high")
            note = "{} vs {}, ".format(*model.contrast(own, other))
        if None not in ends:
            ax.hlines(row, *ends, color=colour, linewidth=1.8)
            intervals = bool(name)
        if value is not None:
            ax.plot(value, row, "o", color=colour, mfc="white" if colour == FAINT else colour)
        kind = f", {subgroup.kind}" if subgroup.cause and subgroup.kind != "relation" else ""
        notes.append(f"{note}n = {subgroup.size:,}{kind * (colour != FAINT)}")
    ax.axvline(0, color="black", linewidth=0.8)
    list_rows(ax, names, notes)
    other = "whole table" if result.spec.reference == "all" else "rest"
    label(ax, f"{quantity(ax.xaxis, model)}: subgroup minus {other}" if name else "score")
    entries = [
        (Line2D([], [], color=c, marker="o", mfc="white" if c == FAINT else c, ls=""), meaning)
        for c, meaning in _MEANINGS.items()
        if c in map(_colour, shown)
    ]
    if intervals:
        source = "allowing for the search" if result.has_kinds else "not corrected for the search"
        source = "on the held-out rows" if result.correction == "holdout" else source
        entries.append((Line2D([], [], color=FAINT), f"95% interval, {source}"))
    entries += [(Line2D([], [], ls=""), line) for line in _display.counted(result)]
    legend(ax, entries)


def _colour(subgroup: Subgroup) -> str:
    return OWN if is_claim(subgroup) else OTHER if is_explained(subgroup) else FAINT


def _name(subgroup: Subgroup, result: Result) -> str:
    if result.n_pairs is None:
        return described(subgroup, 46, 3)
    pair = " and ".join(shortened(name, 20) for name in subgroup.targets)
    return f"{pair}, where\n{described(subgroup, 46, 2)}"
