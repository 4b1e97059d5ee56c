"""What all plots share: figures, colours, samples, and text that stays text."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from numpy.typing import NDArray

from .._words import printable
from ..errors import InputError, InputTypeError
from ..rules import text_of
from ..subgroups import Condition, Subgroup
from ..tables import Floats

# From Okabe and Ito's palette, which people with colour blindness can tell apart.
OWN, OTHER, FAINT = "#D55E00", "#0072B2", "#8C8C8C"
PANEL = (4.6, 3.9)
"""The width and height of one panel, in inches."""
MOST_POINTS = 2000
"""The most points drawn of one group."""
FEW_LEVELS = 12
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Without these, matplotlib would typeset a name such as ``$x$``."""


def panels(
    ax: Axes | Sequence[Axes] | None,
    count: int = 1,
    size: tuple[float, float] = PANEL,
    projection: str | None = None,
) -> tuple[Figure, list[Axes]]:
    """The user's axes, at most ``count`` of them; or else a new figure with that many."""
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(size[0] * count, size[1]), layout="constrained")
        options = {"projection": projection}
        return figure, list(figure.subplots(1, count, squeeze=False, subplot_kw=options)[0])
    given = list(np.asarray(ax, dtype=object).flat)
    if not all(isinstance(axes, Axes) for axes in given):
        raise InputTypeError(f"ax takes matplotlib axes; got {type(given[0]).__name__}.")
    if not 1 <= len(given) <= count:
        raise InputError(f"This plot draws into at most {count} axes; got {len(given)}.")
    return given[0].figure.figure, given


def fitted(text: str, width: int, lines: int = 1) -> str:
    """``text`` in at most ``lines`` of ``width`` characters, with control codes spelled out."""
    text = printable(text[: 2 * width * lines])
    rows = textwrap.wrap(text, width, break_on_hyphens=False) if lines > 1 else [text]
    kept = [*rows[: lines - 1], " ".join(rows[lines - 1 :])]
    if len(kept[-1]) > width:
        kept[-1] = kept[-1][: width - 1] + "…"
    return "\n".join(kept).rstrip("\n")


def described(subgroup: Subgroup, width: int, lines: int) -> str:
    """A description within the limits of ``fitted``, broken between its conditions. If it is too
    long, column names are shortened first, so that thresholds and levels stay."""
    rows: list[str] = []
    crowded = len(text_of(subgroup.conditions, brief=True)) > 0.8 * width * lines
    share = width * lines // max(lines, len(subgroup.conditions)) - len("and ")
    for condition in subgroup.conditions:
        part = condition.text(brief=True)
        if crowded and isinstance(condition, Condition):
            test = part.removeprefix(condition.column)
            part = fitted(shortened(condition.column, max(12, share - len(test))) + test, width - 4)
        if rows and len(rows[-1]) + len(part) + 5 <= width:
            rows[-1] += f" and {part}"
        else:
            rows.append(f"and {part}" if rows else part)
    if len(rows) > lines or max(map(len, rows)) > width:
        return fitted(" ".join(rows), width, lines)
    return "\n".join(fitted(row, width) for row in rows)


def shortened(name: str, width: int) -> str:
    """A name in ``width`` characters. Both ends stay, as like names differ at one or the other."""
    tail = width // 3
    return fitted(
        name if len(name) <= width else f"{name[: width - tail - 1]}…{name[-tail:]}", width
    )


def label(ax: Axes, x: str = "", y: str = "") -> None:
    """Name the axes, and drop the frame's top and right."""
    ax.set_xlabel(fitted(x, 44, 2), **PLAIN)
    ax.set_ylabel(fitted(y, 34, 2), **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)


def list_rows(ax: Axes, names: Sequence[str], notes: Sequence[str] = ()) -> None:
    """Name the rows 0, 1 and so on from the top down, each with its note on the right."""
    ax.set_yticks(range(len(names)), names, fontsize="small", **PLAIN)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(axis="y", color="0.93")
    ax.set_axisbelow(True)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=5)
    place = ax.get_yaxis_transform()
    for row, note in enumerate(notes):
        ax.text(1.02, row, note, transform=place, va="center", fontsize="small", color="0.3")


def titled(ax: Axes, title: str, whole: bool) -> None:
    """Put a title over the ``whole`` figure, or over ``ax`` alone."""
    if whole:
        figure = ax.figure.figure
        width = int(9.5 * figure.get_figwidth())
        figure.suptitle(fitted(title, width, 2), fontweight="bold", **PLAIN)
    else:
        ax.set_title(fitted(title, 46, 2), **PLAIN)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], width: int = 52) -> None:
    """A legend under the axes, where it hides no point."""
    drop = 34 + 12 * ax.get_xlabel().count("\n") if ax.get_xlabel() else 20 * ax.axison
    box = ax.legend(
        [handle for handle, _ in entries],
        [fitted(text, width, 2) for _, text in entries],
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=-drop, units="points"),
        borderaxespad=0,
        frameon=False,
        fontsize="small",
    )
    for text in box.get_texts():
        text.set(**PLAIN)


def message(ax: Axes, text: str) -> None:
    """Say why there is nothing to draw."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, fitted(text, 44, 4), ha="center", transform=ax.transAxes, **PLAIN)


def sample(count: int, most: int = MOST_POINTS) -> NDArray[np.intp]:
    """The positions of all ``count`` rows, or of the same ``most`` random ones each time."""
    if count <= most:
        return np.arange(count)
    return np.random.default_rng(0).choice(count, most, replace=False)


def dots(count: int) -> dict[str, Any]:
    """The look of ``count`` points: smaller and paler as they crowd."""
    crowd = np.log10(max(count, 1))
    size, alpha = np.interp(crowd, [1.5, 3.3], [22, 5]), np.interp(crowd, [1.5, 3.3], [0.8, 0.35])
    return {"s": size, "alpha": alpha, "linewidths": 0, "rasterized": True}


def is_skewed(values: Floats) -> bool:
    """Whether ``values`` are positive, and so skewed that a plain axis would squeeze most of them
    together."""
    if not len(values) or values.min() <= 0:
        return False
    low, middle, high = np.quantile(values[sample(len(values))], [0.01, 0.5, 0.99])
    # Half of the values lie in the lowest quarter of the axis, and a logarithm would spread them.
    return bool(high - low > 4 * (middle - low) and high > 8 * low)


def bulk(values: Floats) -> tuple[float, float] | None:
    """The range of nearly all ``values``, if a few far ones would squeeze those together."""
    if not len(values):
        return None
    low, high = np.quantile(values[sample(len(values), 50_000)], [0.01, 0.99], method="nearest")
    if not 0 < 8 * (high - low) < np.ptp(values):
        return None
    reach = (high - low) / 4
    return max(low - reach, values.min()), min(high + reach, values.max())


def step_of(values: Floats, most: int = FEW_LEVELS) -> float:
    """The least gap between ``values`` if they take at most ``most`` levels, each about four times
    or more; else 0."""
    levels = np.unique(values)
    return np.diff(levels).min() if 2 <= len(levels) <= min(most, len(values) / 4) else 0.0
