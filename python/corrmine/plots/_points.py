"""Scatter plots of a subgroup over the rest."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from ._canvas import MOST_POINTS, OTHER, OWN, Floats, dots, jittered, label, legend, sample
from ._sides import Sides

Points = tuple[Floats, Floats]

_STRAIGHT = ("pearson", "slope", "hyperplane")
_MONOTONE = ("spearman", "kendall", "gamma", "somers")
_TREND_ROWS = 50_000


def values(ax: Axes, sides: Sides) -> None:
    """The two targets as they are."""
    straight = sides.subgroup.model in _STRAIGHT
    scatter(ax, [_finite(*side.columns) for side in (sides.own, sides.rest)])
    for side in sides.compared:
        x, y = _finite(*side.columns)
        trace(ax, line(x, y) if straight else medians(x, y), side.colour)
    label(ax, sides.scale(ax.xaxis, 0), sides.scale(ax.yaxis, 1))
    if sides.dtypes[0].is_numeric():
        ax.locator_params(axis="x", nbins=5)
    explain(ax, sides, "least squares" if straight else "running medians")


def ranks(ax: Axes, sides: Sides) -> None:
    """Their midranks within each side, which is what the rank correlations see."""
    straight = sides.subgroup.model.startswith(_STRAIGHT + _MONOTONE)
    own, other = (_percentiles(*side.columns) for side in sides.compared)
    scatter(ax, [own, other])
    for points, colour in ((own, OWN), (other, OTHER)):
        trace(ax, line(*points) if straight else medians(*points), colour)
    ax.set(xlim=(-3, 103), ylim=(-3, 103))
    label(ax, *(f"rank of {name} within its side (%)" for name in sides.names))
    explain(ax, sides, "least squares" if straight else "running medians")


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


def scatter(ax: Axes, groups: Sequence[Points], jitter: bool = True) -> None:
    """A sample of the subgroup's points, over a sample of the others'."""
    shown = [np.column_stack([v[sample(len(v))] for v in points]) for points in groups]
    x, y = np.concatenate(shown).T
    if jitter:
        x, y = jittered(x, 0), jittered(y, 1)
    own = len(shown[0])
    faded = dots(len(x))
    ax.scatter(x[own:], y[own:], color=OTHER, **faded | {"alpha": 0.7 * faded["alpha"]})
    ax.scatter(x[:own], y[:own], color=OWN, **dots(own))


def trace(ax: Axes, points: Points, colour: str) -> None:
    """A line that shows against points of its own colour."""
    edge = [withStroke(linewidth=3.8, foreground="white")]
    ax.plot(*points, color=colour, linewidth=2, path_effects=edge, zorder=3 + (colour == OWN))


def explain(ax: Axes, sides: Sides, lines: str = "", *, sampled: bool = True) -> None:
    """The legend: each side, what the lines are, and whether the points are a sample."""
    handles = [
        Line2D([], [], color=c, marker="o", ms=4, ls="-" if lines else "") for c in (OWN, OTHER)
    ]
    entries = list(zip(handles, sides.captions, strict=True))
    notes = [f"Lines: {lines}."] if lines else []
    if sampled and max(len(s.columns[0]) for s in sides.compared) > MOST_POINTS:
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


def medians(x: Floats, y: Floats) -> Points:
    """The medians of both in slices of ``x``."""
    groups = [(np.median(a), np.median(b)) for a, b in slices(x, y)]
    return np.array([a for a, _ in groups]), np.array([b for _, b in groups])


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


def _finite(x: Floats, y: Floats) -> Points:
    finite = np.isfinite(x) & np.isfinite(y)
    return (x, y) if finite.all() else (x[finite], y[finite])


def _percentiles(x: Floats, y: Floats) -> Points:
    """The midranks of a sample of the points among all of them, from 0 to 100."""
    chosen = sample(len(x), _TREND_ROWS)

    def ranked(column: Floats) -> Floats:
        ordered, some = np.sort(column), column[chosen]
        twice = np.searchsorted(ordered, some, "left") + np.searchsorted(ordered, some, "right")
        return 50 * twice / len(column)

    return ranked(x), ranked(y)
