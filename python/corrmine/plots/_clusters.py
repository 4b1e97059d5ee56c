"""Correlation clusters with their lines and planes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._checks import whole
from .._words import count
from ..errors import InputError, InputTypeError, unknown
from ..io import as_frame
from ..tables import get_column
from ._canvas import (
    FAINT,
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
from ._points import scatter, trace

COLOURS = (OWN, OTHER, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#8C510A", "#A6B800")
_ALL_POINTS = 6000
_THIN = 0.03
"""A flat's image is taken to lack a direction in which it is this much narrower than its widest."""


@dataclass(frozen=True)
class Clustering:
    """The rows of a table, each with its cluster under a fitted estimator."""

    rows: Floats
    labels: Any
    models: list[Any]
    names: list[str]

    @classmethod
    def of(cls, estimator: Any, X: Any) -> "Clustering":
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
        return cls(rows, labels, estimator.models_, column_names(estimator))

    def members(self, number: int, most: int = 50_000) -> Floats:
        """The rows of one cluster, or a sample of them."""
        places = np.flatnonzero(self.labels == number)
        return self.rows[places[sample(len(places), most)]]

    def title(self, number: int) -> str:
        return f"Cluster {number}, {count(int((self.labels == number).sum()), 'row')}"


def clusters(
    fitted: Any, X: Any, *, columns: Sequence[str | int] | None = None, ax: Axes | None = None
) -> Figure:
    """Draw the clusters in two or three columns, each with its line or plane.

    Parameters
    ----------
    fitted : clusterer or CorrelationModel
    X : table or array
        The rows it was fitted on, or new rows, which get their clusters from ``predict``.
    columns : two or three names or positions, optional
        By default those in which the clusters look thinnest. A flat is drawn if it is still a line
        or plane in these columns.
    ax : Axes, optional
        For three columns it needs ``projection="3d"``.

    Examples
    --------
    >>> import corrmine as cm
    >>> people = cm.datasets.wages().select("wage", "education", "experience", "age")
    >>> cm.plots.clusters(cm.CorrelationModel().fit(people), people).axes[0].get_zlabel()
    'age'
    """
    return draw_all(Clustering.of(fitted, X), columns, ax)


def cluster(fitted: Any, X: Any, number: int = 0, *, ax: Axes | None = None) -> Figure:
    """Draw how well one cluster obeys its first equation, against all other rows.

    The equation's first column is drawn over the value that the equation gives it, so the cluster
    lies on the diagonal however many columns there are.

    Examples
    --------
    >>> import corrmine as cm
    >>> people = cm.datasets.wages().select("education", "experience", "age")
    >>> cm.plots.cluster(cm.CorrelationModel().fit(people), people).axes[0].get_ylabel()
    'education'
    """
    found = Clustering.of(fitted, X)
    if not found.models:
        raise InputError("There is no cluster to draw: every row is noise.")
    whole("number", number, 0, len(found.models) - 1)
    figure, [axes] = panels(ax)
    draw_one(axes, found, number)
    return figure


def draw_all(found: Clustering, columns: Sequence[str | int] | None, ax: Axes | None) -> Figure:
    room = 3 if ax is None or getattr(ax, "name", "") == "3d" else 2
    shown = _telling(found, room) if columns is None else _places(columns, found.names)
    figure, [axes] = panels(ax, size=size_for(found), projection="3d" if len(shown) == 3 else None)
    if (axes.name == "3d") != (len(shown) == 3):
        raise InputError('Three columns need axes with projection="3d", and two need plain axes.')
    coloured = found.models[: len(COLOURS)]
    share = _ALL_POINTS // (len(coloured) + 1)
    look = dots(min(len(found.rows), _ALL_POINTS))
    look |= {"depthshade": False} if len(shown) == 3 else {}
    spread = _spread(found)[shown]
    entries = []
    for number, (model, colour) in enumerate(zip(coloured, COLOURS, strict=False)):
        rows = found.members(number, share)
        axes.scatter(*rows[:, shown].T, color=colour, **look)
        _flat(axes, _on_flat(model, rows)[:, shown], spread, colour)
        laws = "; ".join(model.equations_) or "no equations"
        # Part of an equation would mislead.
        laws = laws if len(laws) <= 80 else f"dimension {model.dim_}"
        entries.append((_dot(colour), f"{found.title(number)}: {laws}"))
    for mask, colour, name in (
        (found.labels >= len(coloured), "black", f"{len(found.models) - len(coloured):,} smaller"),
        (found.labels < 0, FAINT, "Noise"),
    ):
        if len(places := np.flatnonzero(mask)):
            rows = found.rows[places[sample(len(places), share)]]
            axes.scatter(*rows[:, shown].T, color=colour, zorder=0.5, **look)
            entries.append((_dot(colour), f"{name}, {count(len(places), 'row')}"))
    names = [found.names[place] for place in shown]
    if len(shown) == 2:
        label(axes, *names)
    else:
        _label_space(axes, names)
    legend(axes, entries, 60)
    return figure


def draw_one(ax: Axes, found: Clustering, number: int) -> None:
    model, inside = found.models[number], found.labels == number
    others = np.flatnonzero(~inside)
    groups = [found.members(number), found.rows[others[sample(len(others))]]]
    weights = model.coefficients_[0] if len(model.coefficients_) else np.zeros(len(found.names))
    pivot = int(np.argmax(weights == 1))
    across = int(pivot == 0)
    # An equation such as "x = 3" has no other column to draw it over.
    related = bool(model.equations_) and len(_terms(model, 0, _spread(found))) > 1

    def along(rows: Floats) -> Floats:
        if related:
            return np.asarray(rows[:, pivot] - (rows @ weights - model.constants_[0]))
        return rows[:, across]

    scatter(ax, [(along(rows), rows[:, pivot]) for rows in groups], jitter=not related)
    if related and len(groups[0]):
        ends = np.quantile(along(groups[0]), [0, 1])
        ax.plot(ends, ends, color="black", linewidth=0.8)
    name = found.names[pivot]
    law = model.equations_[0] if related else ""
    law = law if len(name + law) <= 64 else "the first equation"
    label(ax, f"{name} according to {law}" if related else found.names[across], name)
    ax.locator_params(axis="x", nbins=5)
    entries = [(_dot(OWN), found.title(number)), (_dot(OTHER), count(len(others), "other row"))]
    legend(ax, entries[: 1 + bool(len(others))])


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


def _spread(found: Clustering) -> Floats:
    spread = found.rows[sample(len(found.rows), 50_000)].std(axis=0)
    return np.where(spread > 0, spread, 1)


def _terms(model: Any, equation: int, spread: Floats) -> list[int]:
    """The columns that matter in an equation, weightiest first."""
    weights = np.abs(model.coefficients_[equation]) * spread
    return [
        int(c) for c in np.argsort(-weights, kind="stable") if weights[c] > _THIN * weights.max()
    ]


def _telling(found: Clustering, room: int) -> list[int]:
    """The columns in which the clusters, weighted by size, are thinnest."""
    spread, models = _spread(found), found.models[: len(COLOURS)]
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
    pivots = np.argmax(model.coefficients_ == 1, axis=1)
    moved = rows.copy()
    moved[:, pivots] -= rows @ model.coefficients_.T - model.constants_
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
