"""All correlation clusters in one picture, with their lines and planes."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._words import count
from ..errors import InputError, unknown
from ..tables import Floats
from ._canvas import FAINT, PANEL, PLAIN, dots, fitted, label, legend, panels, sample
from ._cluster import draw_one
from ._clustering import COLOURS, Clustering, fit_axis, main_equation, marker, relates_columns
from ._points import trace

_ALL_POINTS = 6000
_MOST_EDGE_ON = 6
_THIN = 0.03
"""A flat's image is taken to lack a direction in which it is this much narrower than its widest."""


def clusters(
    fitted: Any, X: Any, *, columns: Sequence[str | int] | None = None, ax: Axes | None = None
) -> Figure:
    """Draw the clusters in two columns, and each of the largest edge-on if it is not so there.

    Parameters
    ----------
    fitted : clusterer or CorrelationModel
    X : table or array
        The rows it was fitted on, or new rows, which get their clusters from ``predict``.
    columns : two or three names or positions, optional
        Draw only these. By default, the two in which the clusters look thinnest. A flat is drawn if
        it is still a line or plane in these columns.
    ax : Axes, optional
        Draw only the columns, there. For three it needs ``projection="3d"``.

    Examples
    --------
    >>> import corrmine as cm
    >>> people = cm.datasets.wages().select("wage", "education", "experience", "age")
    >>> figure = cm.plots.clusters(cm.CorrelationModel().fit(people), people)
    >>> [ax.get_ylabel() for ax in figure.axes]
    ['age', 'education']
    """
    found = Clustering.of(fitted, X)
    if ax is not None or columns is not None:
        return draw_all(found, columns, ax)
    shown = _thinnest_columns(found, 2)
    hidden = [
        number
        for number, model in enumerate(found.models[:_MOST_EDGE_ON])
        if relates_columns(model)
        and not set(_terms(model, main_equation(model), found.spread)) <= set(shown)
    ]
    if not hidden:
        return draw_all(found, shown, None)
    from matplotlib import pyplot

    down = 1 + (len(hidden) > 2)
    across = -(-len(hidden) // down)
    width, height = size_for(found)
    size = width + 3.9 * across, max(height, 3.9 * down)
    figure = pyplot.figure(figsize=size, layout="constrained")
    halves = figure.add_gridspec(1, 2, width_ratios=[width, 3.9 * across])
    left, right = (figure.add_subfigure(halves[half]) for half in range(2))
    draw_all(found, shown, left.add_subplot())
    for place, number in enumerate(hidden):
        draw_one(right.add_subplot(down, across, place + 1), found, number)
    return figure


def draw_all(found: Clustering, columns: Sequence[str | int] | None, ax: Axes | None) -> Figure:
    room = 3 if getattr(ax, "name", "") == "3d" else 2
    shown = _thinnest_columns(found, room) if columns is None else _places(columns, found.names)
    figure, [axes] = panels(ax, size=size_for(found), projection="3d" if len(shown) == 3 else None)
    if (axes.name == "3d") != (len(shown) == 3):
        raise InputError('Three columns need axes with projection="3d", and two need plain axes.')
    coloured = found.models[: len(COLOURS)]
    share = _ALL_POINTS // (len(coloured) + 1)
    look = dots(min(len(found.rows), _ALL_POINTS))
    look |= {"depthshade": False} if len(shown) == 3 else {}
    spread = found.spread[shown]
    entries = []
    for number, (model, colour) in enumerate(zip(coloured, COLOURS, strict=False)):
        rows = found.members(number, share)
        axes.scatter(*rows[:, shown].T, color=colour, **look)
        _flat(axes, _on_flat(model, rows)[:, shown], spread, colour)
        entries.append((marker(colour), f"{found.title(number)}: {_summary(model)}"))
    smaller = len(found.models) - len(coloured)
    for mask, colour, name in (
        (found.labels >= len(coloured), "black", count(smaller, "smaller cluster")),
        (found.labels < 0, FAINT, "Noise"),
    ):
        if len(places := np.flatnonzero(mask)):
            rows = found.rows[places[sample(len(places), share)]]
            axes.scatter(*rows[:, shown].T, color=colour, zorder=0.5, **look)
            entries.append((marker(colour), f"{name}, {count(len(places), 'row')}"))
    drawn = found.rows[sample(len(found.rows), 50_000)]
    own = [found.members(number, share) for number in range(len(coloured))]
    names = [
        found.names[place] + fit_axis(axes, axis, drawn[:, place], [rows[:, place] for rows in own])
        for axis, place in zip("xyz", shown, strict=False)
    ]
    if len(shown) == 2:
        label(axes, *names)
    else:
        _label_space(axes, names)
    legend(axes, entries, 60)
    return figure


def _summary(model: Any) -> str:
    """A model's equations, or its shape if they are long: part of an equation would mislead."""
    laws = "; ".join(model.equations_) or "no equations"
    loose = bool(model._is_loose)
    return (laws if len(laws) <= 72 else f"dimension {model.dim_}") + " (loose)" * loose


def size_for(found: Clustering) -> tuple[float, float]:
    return 5.6, PANEL[1] + 0.9 + 0.25 * min(len(found.models), len(COLOURS))


def _terms(model: Any, equation: int, spread: Floats) -> list[int]:
    """The columns that matter in an equation, weightiest first."""
    weights = np.abs(model.coefficients_[equation]) * spread
    return [
        int(c) for c in np.argsort(-weights, kind="stable") if weights[c] > _THIN * weights.max()
    ]


def _thinnest_columns(found: Clustering, room: int) -> list[int]:
    """The columns in which the clusters, weighted by size, are thinnest."""
    spread, models = found.spread, found.models[: len(COLOURS)]
    used = [c for m in models for e in range(len(m.equations_)) for c in _terms(m, e, spread)[:3]]
    candidates = sorted(list(dict.fromkeys([*used, *range(len(found.names))]))[:10])
    groups = [found.members(number, 2000) / spread for number in range(len(models))]
    shapes = [
        (m.n_samples_, np.cov(g.T)) for m, g in zip(models, groups, strict=True) if len(g) > 1
    ]

    def volume(chosen: tuple[int, ...]) -> float:
        # A column that is constant in the whole table shows nothing, however thin it is.
        blank = sum(np.ptp(found.rows[:1000, c]) == 0 for c in chosen)
        floor = _THIN**2 * np.eye(len(chosen))
        sizes = (n * np.linalg.slogdet(s[np.ix_(chosen, chosen)] + floor)[1] for n, s in shapes)
        return float(sum(sizes) + 10 * blank * sum(n for n, _ in shapes))

    return list(min(combinations(candidates, min(room, len(candidates))), key=volume))


def _places(columns: Sequence[str | int], names: list[str]) -> list[int]:
    if isinstance(columns, str | int) or len(columns) not in (2, 3):
        raise InputError(f"columns takes two or three names; got {columns!r}.")
    for column in columns:
        if column not in names and column not in range(len(names)):
            raise unknown("column", column, names)
    return [names.index(column) if isinstance(column, str) else int(column) for column in columns]


def _on_flat(model: Any, rows: Floats) -> Floats:
    """``rows`` with each equation's first column set to what the equation gives it."""
    moved = rows.copy()
    moved[:, model._pivots] -= rows @ model.coefficients_.T - model.constants_
    return moved


def _flat(ax: Any, points: Floats, spread: Floats, colour: str) -> None:
    """The segment or polygon that ``points`` span, unless they fill the picture's space."""
    if len(points) <= len(spread):
        return
    centre = points.mean(axis=0)
    _, widths, directions = np.linalg.svd((points - centre) / spread, full_matrices=False)
    rank = int((widths > _THIN * widths[0]).sum())
    if not 0 < rank < len(spread):
        return
    inner = (points - centre) / spread @ directions[:rank].T
    if rank == 1:
        ends = centre + np.array([[inner.min()], [inner.max()]]) @ directions[:1] * spread
        trace(ax, tuple(ends.T), colour)
        return
    from mpl_toolkits.mplot3d.art3d import Poly3DCollection
    from scipy.spatial import ConvexHull

    corners = centre + inner[ConvexHull(inner).vertices] @ directions[:2] * spread
    ax.add_collection3d(Poly3DCollection([corners], facecolor=(colour, 0.15), edgecolor=colour))


def _label_space(ax: Any, names: list[str]) -> None:
    for axis, name in zip((ax.xaxis, ax.yaxis, ax.zaxis), names, strict=True):
        axis.set_label_text(fitted(name, 24, 2), fontsize="small", **PLAIN)
    ax.locator_params(nbins=4)
    ax.tick_params(labelsize="small")
    ax.set_box_aspect(None, zoom=0.88)
