"""Correlation clusters with their lines and planes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._checks import choice, whole
from .._words import count
from ..errors import InputError, InputTypeError, unknown
from ..io import as_frame
from ..tables import get_column
from ._canvas import (
    FAINT,
    MOST_POINTS,
    OTHER,
    OWN,
    PANEL,
    PLAIN,
    Floats,
    dots,
    fitted,
    label,
    legend,
    panels,
    sample,
)
from ._points import Points, trace

COLOURS = (OWN, OTHER, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#8C510A", "#A6B800")
_ALL_POINTS = 6000
_MOST_EDGE_ON = 6
_THIN = 0.03
"""A flat's image is taken to lack a direction in which it is this much narrower than its widest."""


@dataclass(frozen=True)
class Clustering:
    """The rows of a table, each with its cluster under a fitted estimator."""

    rows: Floats
    labels: Any
    models: list[Any]
    names: list[str]
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, estimator: Any, X: Any) -> Clustering:
        from ..clusters import CorrelationModel
        from ..clusters._input import column_names, new_rows, own_errors

        single = isinstance(estimator, CorrelationModel)
        if not single and not hasattr(estimator, "fit_predict"):
            raise InputTypeError(
                f"Expected a clusterer or a CorrelationModel; got {type(estimator).__name__}."
            )
        if hasattr(estimator, "feature_names_in_") and not isinstance(X, np.ndarray | list):
            frame = as_frame(X, list(estimator.feature_names_in_))
            X = pl.DataFrame([get_column(frame, name) for name in estimator.feature_names_in_])
        with own_errors():
            rows = new_rows(estimator, X)
        if rows.shape[1] < 2:
            raise InputError("A picture of clusters needs at least two columns.")
        if single:
            return cls(rows, np.zeros(len(rows), np.intp), [estimator], column_names(estimator))
        labels = estimator.labels_ if _was_fitted_on(estimator, rows) else estimator.predict(X)
        return cls(rows, labels, estimator.models_, column_names(estimator), estimator._remarks())

    def members(self, number: int, most: int = 50_000) -> Floats:
        """The rows of one cluster, or a sample of them."""
        places = np.flatnonzero(self.labels == number)
        return self.rows[places[sample(len(places), most)]]

    @cached_property
    def spread(self) -> Floats:
        """Each column's standard deviation, with far values pulled in; 1 if it is constant."""
        from ..clusters._moments import Moments

        spread = Moments.typical(self.rows).spread
        return np.where(spread > 0, spread, 1)

    def title(self, number: int) -> str:
        return f"Cluster {number}, {count(int((self.labels == number).sum()), 'row')}"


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
    shown = _telling(found, 2)
    hidden = [
        number
        for number, model in enumerate(found.models[:_MOST_EDGE_ON])
        if _relates_columns(model)
        and not set(_terms(model, _chosen(model), found.spread)) <= set(shown)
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


def cluster(
    fitted: Any, X: Any, number: int = 0, *, view: str = "edge", ax: Axes | None = None
) -> Figure:
    """Draw how well one cluster obeys an equation, against all other rows.

    It is the first equation that relates columns tightly, or else the tightest.

    Parameters
    ----------
    view : {"edge", "residuals"}
        ``"edge"`` draws the equation's first column over the value that the equation gives it, so
        the cluster lies on the diagonal however many columns there are. ``"residuals"`` draws the
        difference between the two, which shows bends, fans and stray rows.

    Examples
    --------
    >>> import corrmine as cm
    >>> people = cm.datasets.wages().select("education", "experience", "age")
    >>> cm.plots.cluster(cm.CorrelationModel().fit(people), people).axes[0].get_ylabel()
    'education'
    """
    choice("view", view, ("edge", "residuals"))
    found = Clustering.of(fitted, X)
    if not found.models:
        raise InputError("There is no cluster to draw: every row is noise.")
    whole("number", number, 0, len(found.models) - 1)
    if view == "residuals" and not found.models[number].equations_:
        raise InputError(f"Cluster {number} has no equations, and so no residuals.")
    figure, [axes] = panels(ax)
    draw_one(axes, found, number, view == "residuals")
    return figure


def draw_all(found: Clustering, columns: Sequence[str | int] | None, ax: Axes | None) -> Figure:
    room = 3 if getattr(ax, "name", "") == "3d" else 2
    shown = _telling(found, room) if columns is None else _places(columns, found.names)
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
        entries.append((_dot(colour), f"{found.title(number)}: {_summary(model)}"))
    for mask, colour, name in (
        (found.labels >= len(coloured), "black", f"{len(found.models) - len(coloured):,} smaller"),
        (found.labels < 0, FAINT, "Noise"),
    ):
        if len(places := np.flatnonzero(mask)):
            rows = found.rows[places[sample(len(places), share)]]
            axes.scatter(*rows[:, shown].T, color=colour, zorder=0.5, **look)
            entries.append((_dot(colour), f"{name}, {count(len(places), 'row')}"))
    drawn = found.rows[sample(len(found.rows), 50_000)]
    own = [found.members(number, share) for number in range(len(coloured))]
    names = [
        found.names[place] + _frame(axes, axis, drawn[:, place], [rows[:, place] for rows in own])
        for axis, place in zip("xyz", shown, strict=False)
    ]
    if len(shown) == 2:
        label(axes, *names)
    else:
        _label_space(axes, names)
    legend(axes, entries, 60)
    return figure


def draw_one(ax: Axes, found: Clustering, number: int, residuals: bool = False) -> None:
    model, others = found.models[number], np.flatnonzero(found.labels != number)
    groups = [found.members(number, MOST_POINTS), found.rows[others[sample(len(others))]]]
    equation, related = _chosen(model), _relates_columns(model)
    pivot = int(model._pivots[equation]) if model.equations_ else 1
    # An equation such as "x = 3" has no other column to draw it over.
    other = int(pivot == 0)

    def points(rows: Floats) -> Points:
        if not model.equations_:
            return rows[:, other], rows[:, pivot]
        residual = rows @ model.coefficients_[equation] - model.constants_[equation]
        x = rows[:, pivot] - residual if related else rows[:, other]
        return x, residual if residuals else rows[:, pivot]

    own, rest = map(points, groups)
    colour = COLOURS[number] if number < len(COLOURS) else "black"
    look = dots(len(own[0]) + len(rest[0]))
    ax.scatter(*rest, color=FAINT, **look | {"alpha": 0.7 * look["alpha"]})
    ax.scatter(*own, color=colour, **dots(len(own[0])))
    name, x_name = found.names[pivot], found.names[other]
    if related:
        law = model.equations_[equation]
        x_name = f"{name} according to {law if len(name + law) <= 64 else 'its equation'}"
    # The picture is of this cluster, so the other rows do not set its scale.
    everything = [np.concatenate(pair) for pair in zip(own, rest, strict=True)]
    x_cut = _frame(ax, "x", own[0] if related and len(own[0]) else everything[0], [])
    if residuals:
        # Where the equation is exact, the rows that break it are all there is to see.
        reach = 5 * model.scatter_[equation] or _usual_miss(rest[1], found.spread[pivot])
        ax.set_ylim(-reach, reach)
        # A few other rows are the exceptions to it, and must show.
        if 10 * len(others) < len(found.rows):
            for side, marker in ((1, "^"), (-1, "v")):
                beyond = rest[0][side * rest[1] > reach]
                edge = np.full(len(beyond), 0.97 * side * reach)
                ax.scatter(beyond, edge, color=FAINT, marker=marker, s=16, linewidths=0)
        ax.axhline(0, color="black", linewidth=0.8)
        name = f"{name} less what the equation gives"
    elif related and len(own[0]):
        low, high = ax.get_xlim()
        ax.plot([low, high], [low, high], color="black", linewidth=0.8)
        reach = 3 * model.scatter_[equation]
        ax.set_ylim(low - reach, high + reach)
    else:
        name += _frame(ax, "y", everything[1], [own[1]])
    label(ax, x_name + x_cut, name)
    ax.locator_params(axis="x", nbins=5)
    title = found.title(number)
    if model.equations_:
        title += f" ({model._statements[equation].tightness})"
    entries = [(_dot(colour), title), (_dot(FAINT), count(len(others), "other row"))]
    legend(ax, entries[: 1 + bool(len(others))], 44)


def _relates_columns(model: Any) -> bool:
    return bool(np.isfinite(model.r_squared_).any())


def _chosen(model: Any) -> int:
    """The first equation that relates columns tightly, or else the tightest."""
    shares = np.nan_to_num(model.r_squared_, nan=-1)
    return int(np.minimum(shares, 0.99).argmax()) if len(shares) else 0


def _summary(model: Any) -> str:
    """A model's equations, or its shape if they are long: part of an equation would mislead."""
    laws = "; ".join(model.equations_) or "no equations"
    loose = bool(model._is_loose)
    return (laws if len(laws) <= 72 else f"dimension {model.dim_}") + " (loose)" * loose


def _usual_miss(residuals: Floats, spread: float) -> float:
    misses = np.abs(residuals[np.abs(residuals) > 1e-6 * spread])
    return 1.2 * float(np.quantile(misses, 0.9)) if len(misses) else 0.01 * spread


def _frame(ax: Axes, axis: str, values: Floats, wanted: list[Floats]) -> str:
    """Fit an axis to ``values``, without the few far ones that would squeeze the others, unless
    ``wanted`` sets of values lie there. Returns what its label must then say."""
    if not len(values):
        return ""
    ends = [
        np.quantile(each, [0.01, 0.99], method="nearest") for each in [values, *wanted] if len(each)
    ]
    low, high = np.min(ends), np.max(ends)
    cut = bool(0 < 2 * (high - low) < np.ptp(values))
    reach = (high - low) / 4 if cut else np.inf
    low, high = max(low - reach, values.min()), min(high + reach, values.max())
    if low < high:
        ax.set(**{f"{axis}lim": (low - (high - low) / 25, high + (high - low) / 25)})
    return " (far values cut off)" * cut


def size_for(found: Clustering) -> tuple[float, float]:
    return 5.6, PANEL[1] + 0.9 + 0.25 * min(len(found.models), len(COLOURS))


def _was_fitted_on(estimator: Any, rows: Floats) -> bool:
    """Whether ``labels_`` belongs to these rows: as many, and the first cluster where it was."""
    if len(rows) != len(estimator.labels_) or not estimator.models_:
        return len(rows) == len(estimator.labels_)
    model, members = estimator.models_[0], rows[estimator.labels_ == 0]
    members = members[getattr(model, "inliers_", slice(None))]
    slack = 1e-6 * members.std(axis=0) + 1e-9 * np.abs(model.mean_)
    return bool((np.abs(members.mean(axis=0) - model.mean_) <= slack).all())


def _terms(model: Any, equation: int, spread: Floats) -> list[int]:
    """The columns that matter in an equation, weightiest first."""
    weights = np.abs(model.coefficients_[equation]) * spread
    return [
        int(c) for c in np.argsort(-weights, kind="stable") if weights[c] > _THIN * weights.max()
    ]


def _telling(found: Clustering, room: int) -> list[int]:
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


def _dot(colour: str) -> Line2D:
    return Line2D([], [], color=colour, marker="o", markersize=5, linestyle="")
