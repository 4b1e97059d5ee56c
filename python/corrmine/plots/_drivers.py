"""The range of the relation along each descriptor."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..models._columns import Fields
from ..subgroups import Result
from ..subgroups._driver_table import is_driver
from ..subgroups._significance import ALPHA
from ._axes import quantity
from ._canvas import FAINT, OTHER, OWN, label, legend, list_rows, panels, shortened, titled
from ._overview import check

_MEANINGS = {
    OWN: "Driver: the relation depends on it",
    OTHER: "Only goes with a driver, or moves a target",
    FAINT: "Could be chance",
}


def drivers(result: Result, *, top: int = 20, ax: Axes | None = None) -> Figure:
    """Draw ``result.drivers``: for each column, a bar from its lowest estimate to its highest.

    A model that compares more than one number is drawn by the strength of the evidence.

    Parameters
    ----------
    result : Result
    top : int
        The most columns to draw, up to 200.
    ax : Axes, optional

    Examples
    --------
    >>> import corrmine as cm
    >>> found = cm.mine(cm.datasets.housing(), ("stories", "price"))
    >>> cm.plots.drivers(found).axes[0].get_yticklabels()[0].get_text()
    'fullbase'
    """
    check(result, top)
    records = result.drivers.head(top).to_dicts()
    figure, [axes] = panels(ax, size=size_for(len(records)))
    draw(axes, result, records)
    titled(axes, f"What drives {result.spec.phrase(result.targets)}", whole=ax is None)
    return figure


def _note(record: Fields) -> str:
    if is_driver(record):
        return "p < 0.001" if record["p_adjusted"] < 0.001 else f"p = {record['p_adjusted']:.3f}"
    return str(record["kind"] or "")


def size_for(rows: int, width: float = 6.8) -> tuple[float, float]:
    return width, 2.1 + 0.26 * rows


def draw(ax: Axes, result: Result, records: list[Fields]) -> None:
    model, found = result.spec, result.lazy_drivers.get()
    colours = [OWN if is_driver(r) else OTHER if r["kind"] else FAINT for r in records]
    for row, (record, colour) in enumerate(zip(records, colours, strict=True)):
        ends = record["low"], record["high"]
        if not model.statistic:
            ends = 0, -math.log10(max(record["p_adjusted"], 1e-99))
        if None not in ends:
            width = 5 if colour == OWN else 2.5
            ax.plot(ends, [row, row], color=colour, linewidth=width, solid_capstyle="round")
    names = [shortened(record["column"], 22) for record in records]
    list_rows(ax, names, list(map(_note, records)))
    for text, colour in zip(ax.get_yticklabels(), colours, strict=True):
        text.set_fontweight("bold" if colour == OWN else "normal")
    ranged = f"{quantity(ax.xaxis, model)}, lowest to highest"
    label(ax, ranged if model.statistic else "evidence: -log10 of p_adjusted")
    entries = [
        (Line2D([], [], color=c, lw=3), text) for c, text in _MEANINGS.items() if c in colours
    ]
    at, meaning = -math.log10(ALPHA), f"p_adjusted = {ALPHA}"
    if found and found.overall is not None:
        at, meaning = found.overall, f"All rows: {model.amount(found.overall)}"
    entries.append((ax.axvline(at, color="0.25", ls="--", linewidth=1, zorder=1), meaning))
    if found and len(records) < len(found.columns):
        more = f"The first {len(records)} of {len(found.columns):,} columns."
        entries.append((Line2D([], [], ls=""), more))
    legend(ax, entries)
