"""All findings of a search at a glance."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._checks import whole
from ..errors import InputTypeError
from ..subgroups import Result, Subgroup, _display
from ..subgroups._subgroup import stands_out
from ._canvas import FAINT, OWN, PLAIN, described, fitted, label, legend, message, panels, shortened

MAX_FINDINGS = 200


def overview(result: Result, *, top: int = 20, ax: Axes | None = None) -> Figure:
    """Draw each finding's difference from the rest, with its 95% interval.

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
    >>> found = cm.mine(cm.datasets.housing(), ("lotsize", "price"), depth=1)
    >>> cm.plots.overview(found).axes[0].get_yticklabels()[0].get_text()
    'driveway = no'
    """
    shown = leading(result, top)
    names = [_name(subgroup, result) for subgroup in shown]
    lines = max((name.count("\n") + 1 for name in names), default=1)
    size = (9, 1.9 + len(shown) * max(0.3, 0.17 * lines + 0.08)) if shown else (6, 2)
    figure, [axes] = panels(ax, size=size)
    draw(axes, result, names)
    title = _display.subject(result)
    title += f": the first {len(shown)} of {len(result):,}" if len(shown) < len(result) else ""
    if ax is None:
        figure.suptitle(fitted(title, int(10 * size[0]), 2), fontweight="bold", **PLAIN)
    else:
        axes.set_title(fitted(title, 46, 2), **PLAIN)
    return figure


def leading(result: Result, top: int) -> Result:
    """The first ``top`` findings, with both arguments checked."""
    if not isinstance(result, Result):
        raise InputTypeError(f"Expected the result of mine or scan; got {type(result).__name__}.")
    whole("top", top, 1, MAX_FINDINGS)
    return result[:top]


def draw(ax: Axes, result: Result, names: list[str]) -> None:
    """The first findings, one for each of ``names``."""
    if not result:
        message(ax, _display.verdict(result))
        return
    model = result.spec
    # Only correlations are in the same units from one pair of a scan to the next.
    name = model.statistic if model.is_correlation or result.n_pairs is None else ""
    notes, intervals = [], False
    for row, subgroup in enumerate(result[: len(names)]):
        colour = OWN if stands_out(subgroup) else FAINT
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
            ax.plot(value, row, "o", color=colour, mfc=colour if colour == OWN else "white")
        notes.append(f"{note}n = {subgroup.size:,}")
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(range(len(names)), names, fontsize="small", **PLAIN)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(axis="y", color="0.93")
    ax.set_axisbelow(True)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    for row, note in enumerate(notes):
        place = ax.get_yaxis_transform()
        ax.text(1.02, row, note, transform=place, va="center", fontsize="small", color="0.3")
    other = "whole table" if result.spec.reference == "all" else "rest"
    label(ax, f"{model.quantity}: subgroup minus {other}" if name else "score")
    ax.spines["left"].set_visible(False)
    entries = [
        (Line2D([], [], color=OWN, marker="o", ls=""), "Stands out from chance"),
        (Line2D([], [], color=FAINT, marker="o", mfc="white", ls=""), "Could be chance"),
    ]
    if intervals:
        held = result.correction == "holdout"
        source = "on the held-out rows" if held else "not corrected for the search"
        entries.append((Line2D([], [], color=FAINT), f"95% interval, {source}"))
    legend(ax, entries)


def _name(subgroup: Subgroup, result: Result) -> str:
    if result.n_pairs is None:
        return described(subgroup, 46, 3)
    pair = " and ".join(shortened(name, 20) for name in subgroup.targets)
    return f"{pair}, where\n{described(subgroup, 46, 2)}"
