"""Scatter plots of a subgroup over the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from ..tables import Floats
from ._axes import adjust, logarithmic
from ._canvas import (
    FEW_LEVELS,
    MOST_POINTS,
    OTHER,
    OWN,
    bulk,
    dots,
    is_skewed,
    label,
    legend,
    sample,
    shortened,
    step_of,
)
from ._sides import Sides

Points = tuple[Floats, Floats]

_TREND_ROWS = 50_000
_MOST_STRIPES = 30
"""Dots are spread along an axis with so few values. With more, the stripes would touch anyway."""
_GRID_POINTS = 260
"""About the width of a panel, in points."""


def values(ax: Axes, sides: Sides, straight: bool = False, ordinal: bool = False) -> None:
    """The two targets as they are."""
    groups = [_finite(*side.columns) for side in (sides.own, sides.rest)]
    drawn, is_grid = _cloud(ax, groups)
    lines = _trends(ax, [_finite(*side.columns) for side in sides.compared], straight)
    if sides.dtypes[0].is_numeric():
        ax.locator_params(axis="x", nbins=7 if is_grid else 5, integer=sides.dtypes[0].is_integer())
    names = []
    for target, axis in enumerate((ax.xaxis, ax.yaxis)):
        names.append(sides.scale(axis, target))
        # Far values decide a fit to the values themselves, and must show. To ranks they do not.
        if is_grid or not ordinal:
            continue
        if sides.dtypes[target].is_numeric() and is_skewed(drawn[target]):
            names[-1] += logarithmic(axis, drawn[target])
        elif ends := bulk(drawn[target]):
            adjust(axis, lim=ends)
            names[-1] += " (far values cut off)"
    label(ax, *names)
    explain(ax, sides, lines, grid=is_grid)


def ranks(ax: Axes, sides: Sides, straight: bool = False) -> None:
    """Their midranks within each side, which is what the rank correlations see."""
    ranked = [_ranked(*side.columns) for side in sides.compared]
    scatter(ax, [spread for _, spread in ranked], jitter=False)
    lines = _trends(ax, [middle for middle, _ in ranked], straight)
    ax.set(xlim=(-3, 103), ylim=(-3, 103))
    label(ax, *(f"percentile of {shortened(name, 50)} in its side" for name in sides.names))
    explain(ax, sides, lines)


def flat(ax: Axes, sides: Sides) -> None:
    """Many targets, seen edge-on to the subgroup's hyperplane."""
    own, rest = (
        np.column_stack([column[sample(len(column), _TREND_ROWS)] for column in side.columns])
        for side in (sides.own, sides.rest)
    )
    spread = np.array([column.std() or 1 for column in sides.everything.columns])
    own, rest = ((rows - own.mean(axis=0)) / spread for rows in (own, rest))
    directions = np.linalg.eigh(own.T @ own).eigenvectors[:, [-1, 0]]
    scatter(ax, [tuple((rows @ directions).T) for rows in (own, rest)])
    label(ax, "along the subgroup's widest direction (SD)", "across its thinnest direction (SD)")
    explain(ax, sides)


def _cloud(ax: Axes, groups: Sequence[Points]) -> tuple[Points, bool]:
    """Draw dots; or where both targets have few levels, as ratings do, a disc for each pair of
    values with the area of its share of its side. Return the points, and whether they are discs."""
    x, y = np.concatenate(list(map(_some, groups))).T
    if not (step_of(x) and step_of(y)):
        return scatter(ax, groups), False
    across, up = (np.ptp(column) / step_of(column) + 1 for column in (x, y))
    cells = [np.unique(own[0] + 1j * own[1], return_counts=True) for own in groups]
    shares = [counts / counts.sum() for _, counts in cells]
    widest = _GRID_POINTS / min(max(2 * across, up), 2 * FEW_LEVELS)
    scale = widest**2 / max(share.max(initial=0) for share in shares)
    for (places, _), share, colour, side in zip(cells, shares, (OWN, OTHER), (-1, 1), strict=True):
        beside = places.real + 0.2 * side * step_of(x)
        ax.scatter(beside, places.imag, scale * share, color=colour, alpha=0.55, linewidths=0)
    ax.margins(0.5 / across, 0.6 / up)
    return (x, y), True


def scatter(ax: Axes, groups: Sequence[Points], jitter: bool = True) -> Points:
    """Draw a sample of the subgroup's points over a sample of the others', and return them."""
    shown = list(map(_some, groups))
    x, y = np.concatenate(shown).T
    own, rng = len(shown[0]), np.random.default_rng(0)
    if jitter:
        # Along x the sides stand beside each other, so that neither hides the other.
        beside = np.where(np.arange(len(x)) < own, -0.18, 0.18)
        x = x + step_of(x, _MOST_STRIPES) * (beside + rng.uniform(-0.15, 0.15, len(x)))
        y = y + step_of(y, _MOST_STRIPES) * rng.uniform(-0.3, 0.3, len(y))
    faded = dots(len(x))
    ax.scatter(x[own:], y[own:], color=OTHER, **faded | {"alpha": 0.7 * faded["alpha"]})
    ax.scatter(x[:own], y[:own], color=OWN, **dots(own))
    return x, y


def trace(ax: Axes, points: Points, colour: str) -> None:
    """A line that shows against points of its own colour."""
    edge = [withStroke(linewidth=3.8, foreground="white")]
    ax.plot(*points, color=colour, linewidth=2, path_effects=edge, zorder=3 + (colour == OWN))


def explain(
    ax: Axes, sides: Sides, lines: str = "", *, sampled: bool = True, grid: bool = False
) -> None:
    """The legend: each side, what the lines are, and whether the points are a sample."""
    handles = [
        Line2D([], [], color=c, marker="o", ms=4, ls="-" if lines else "") for c in (OWN, OTHER)
    ]
    entries = list(zip(handles, sides.captions, strict=True))
    notes = [f"Lines: {lines}."] if lines else []
    if grid:
        notes.append("Discs: shares of each side.")
    elif sampled and max(len(s.columns[0]) for s in sides.compared) > MOST_POINTS:
        notes.append(f"At most {MOST_POINTS:,} dots a side.")
    legend(ax, entries + [(Line2D([], [], linestyle=""), " ".join(notes))] * bool(notes))


def line(x: Floats, y: Floats) -> Points:
    """The ends of the least-squares line, cut to the range of the points."""
    if len(x) < 2 or x.min() == x.max():
        return x[:0], y[:0]
    across = (x - x.mean()) / np.ptp(x)
    slope = np.sum(across * (y - y.mean())) / np.sum(across * across) / np.ptp(x)
    ends = np.array([x.min(), x.max()])
    return ends, y.mean() + slope * (ends - x.mean())


def _trends(ax: Axes, groups: Sequence[Points], straight: bool) -> str:
    """Draw the trend of the subgroup and of the others, and return what kind it is."""
    # The median of a few levels moves in jumps, or not at all.
    coarse = len(np.unique(np.concatenate([y[sample(len(y))] for _, y in groups]))) <= FEW_LEVELS
    middle: Any = np.mean if coarse else np.median
    for points, colour in zip(groups, (OWN, OTHER), strict=True):
        if straight:
            trace(ax, line(*points), colour)
        elif centres := [(np.median(x), middle(y)) for x, y in slices(*points)]:
            trace(ax, tuple(np.array(centres).T), colour)
    return "least squares" if straight else f"running {middle.__name__}s"


def slices(x: Floats, y: Floats) -> list[Points]:
    """The points in groups of about equal size along ``x``; ties stay together, and a value
    that only a few rows have makes no group."""
    if not len(x):
        return []
    chosen = sample(len(x), _TREND_ROWS)
    x, y = x[chosen], y[chosen]
    count = int(np.clip(len(x) ** 0.5 / 3.5, 2, 20))
    edges = np.quantile(x, np.arange(1, count) / count, method="lower")
    place = np.searchsorted(edges, x, "left")
    if len(np.unique(x)) <= 2 * count:
        place = np.unique(x, return_inverse=True)[1]
    groups = np.flatnonzero(np.bincount(place) >= min(4, len(x) / (2 * count)))
    return [(x[place == group], y[place == group]) for group in groups]


def _some(points: Points) -> Floats:
    """A sample with the extremes in it, since one far point can make a whole correlation."""
    chosen = sample(len(points[0]))
    if len(chosen) < len(points[0]):
        extremes = [find(column) for column in points for find in (np.argmin, np.argmax)]
        chosen[: len(extremes)] = extremes
    return np.column_stack([column[chosen] for column in points])


def _finite(x: Floats, y: Floats) -> Points:
    finite = np.isfinite(x) & np.isfinite(y)
    return (x, y) if finite.all() else (x[finite], y[finite])


def _ranked(x: Floats, y: Floats) -> tuple[Points, Points]:
    """The midranks of a sample of the points, from 0 to 100; and the same with tied points spread
    over the ranks that they share.

    They are within a pixel or two of its ranks among all the points, which would take a full sort.
    """
    chosen, rng = sample(len(x), _TREND_ROWS), np.random.default_rng(0)

    def ranked(column: Floats) -> Points:
        _, places, ties = np.unique(column[chosen], return_inverse=True, return_counts=True)
        middle = (ties.cumsum() - ties / 2)[places]
        spread = middle + (ties[places] - 1) * rng.uniform(-0.4, 0.4, len(chosen))
        return 100 * middle / len(chosen), 100 * spread / len(chosen)

    (x, spread_x), (y, spread_y) = ranked(x), ranked(y)
    return (x, y), (spread_x, spread_y)
