"""What every clusterer shares: the fitted attributes, prediction and printing."""

# Keeps `inspect.signature` from evaluating the names that only type checkers import.
from __future__ import annotations

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from .._runtime import ProgressOption, Report, reporting, thread_count
from .._words import count, printable
from ..tables import Floats
from ._input import Indices, new_rows, own_errors, training_rows
from ._model import CorrelationModel
from ._moments import Moments, blocks, by_block

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOISE = -1
MAX_COLUMNS = 200
_PRINTED_CLUSTERS = 50
_PRINTED_EQUATIONS = 12
_ONE_BLAS_THREAD = threadpool_limits.wrap(1, "blas")
"""The matrices of a search are small. NumPy and SciPy each have a pool of threads that spin while
they wait, and with those a fit to a wide table took twice as long."""

Labels = NDArray[np.integer[Any]]
Seed = int | np.random.RandomState | np.random.Generator | None


class Work(NamedTuple):
    """The first argument of each call into the core."""

    rows: Floats
    threads: int
    report: Report | None


class Clusterer(ClusterMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """The base of the clusterers. `CorrelationClustering` lists the fitted attributes."""

    n_jobs: int | None
    progress: ProgressOption

    @abstractmethod
    def _find(self, work: Work, table: Moments) -> Labels:
        """Each row's group, numbered from 0 in any order, or ``NOISE``."""

    def _new_model(self, group: int, rows: Floats) -> CorrelationModel:
        """The model to fit to a group of the table's ``rows``."""
        return CorrelationModel()

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters among the rows of an array or frame. ``y`` is ignored."""
        with _ONE_BLAS_THREAD:
            return self._fit(training_rows(self, X, max_columns=MAX_COLUMNS))

    def _fit(self, rows: Floats) -> Self:
        table = Moments.typical(rows)
        with reporting(self.progress, type(self).__name__) as report:
            groups = self._find(Work(rows, thread_count(self.n_jobs), report), table)
        found = sorted(members_of(groups).items(), key=lambda item: (-len(item[1]), item[1][0]))
        # The last entry stays NOISE, and is the one that the index NOISE selects.
        self._cluster_of = np.full(groups.max() + 2, NOISE, dtype=np.intp)
        self._cluster_of[[group for group, _ in found]] = np.arange(len(found))
        self.labels_ = self._cluster_of[groups]
        self.n_clusters_ = len(found)
        self.models_ = [
            self._new_model(group, rows)._fit_part(self, rows, members, table)
            for group, members in found
        ]
        self.table_ = pl.DataFrame(
            [
                (label, len(members), model.dim_, model.sigma_, model.equations_, _r_squared(model))
                for label, ((_, members), model) in enumerate(zip(found, self.models_, strict=True))
            ],
            schema={
                "cluster": pl.Int64,
                "size": pl.Int64,
                "dim": pl.Int64,
                "sigma": pl.Float64,
                "equations": pl.List(pl.String),
                "r_squared": pl.List(pl.Float64),
            },
            orient="row",
        )
        return self

    def predict(self, X: Any) -> Indices:
        """The cluster under whose model each row is most likely, or -1 if it fits none."""
        return self._predict(new_rows(self, X))

    def plot(self, X: Any, **options: Any) -> Figure:
        """Draw the rows of ``X`` with each cluster's flat; see `corrmine.plots.clusters`."""
        from ..plots import clusters

        return clusters(self, X, **options)

    def to_html(self, path: str | os.PathLike[str], X: Any) -> None:
        """Write a report on the clusters in ``X`` as one HTML file."""
        from ..report import clusters_report

        clusters_report(self, X, path)

    def _predict(self, rows: Floats) -> Indices:
        return np.concatenate([self._likeliest(block) for block in blocks(rows)])

    def _likeliest(self, rows: Floats) -> Indices:
        labels, best = np.full(len(rows), NOISE, dtype=np.intp), np.full(len(rows), -np.inf)
        for label, model in enumerate(self.models_):
            density = model._density
            score = density.log(rows) + np.log(density.count)
            better = density.admits(rows) & (score > best)
            labels[better], best[better] = label, score[better]
        return labels

    def __str__(self) -> str:
        if not hasattr(self, "table_"):
            return repr(self)
        total, noise = self.n_clusters_, int((self.labels_ == NOISE).sum())
        lines = [
            f"{count(total, 'cluster')} in {len(self.labels_):,} rows, {noise:,} of them noise",
            *self._remarks(),
        ]
        for label in range(min(total, _PRINTED_CLUSTERS)):
            lines += ["", self._heading(label)]
            lines += [f"  {text}" for text in self.models_[label]._lines(_PRINTED_EQUATIONS)]
        if total > _PRINTED_CLUSTERS:
            lines += ["", f"... and {total - _PRINTED_CLUSTERS:,} smaller clusters"]
        return "\n".join(map(printable, lines))

    def _remarks(self) -> list[str]:
        """Sentences on the clusters as a whole."""
        return []

    def _heading(self, label: int) -> str:
        _, size, dim, sigma, equations, *_ = self.table_.row(label)
        heading = f"Cluster {label}: {count(size, 'row')}, dimension {dim}"
        return heading + f", σ = {sigma:.3g}" * bool(equations)


class ScalingClusterer(Clusterer):
    """A clusterer that measures plain distances, and so may need its columns rescaled."""

    scale: bool

    def _find(self, work: Work, table: Moments) -> Labels:
        self._origin, self._extent = np.zeros_like(table.mean), np.ones_like(table.mean)
        if self.scale:
            self._origin = work.rows.min(axis=0)
            ranges = work.rows.max(axis=0) - self._origin
            self._extent = np.where(ranges > 0, ranges, 1.0)
        return self._find_scaled(work._replace(rows=self._scaled(work.rows)))

    @abstractmethod
    def _find_scaled(self, work: Work) -> Labels:
        """As ``_find``, on the rescaled rows."""

    def _scaled(self, rows: Floats) -> Floats:
        if not self.scale:
            return rows
        return by_block(lambda block: (block - self._origin) / self._extent, rows)


def _r_squared(model: CorrelationModel) -> list[float | None]:
    return [None if np.isnan(value) else float(value) for value in model.r_squared_]


def members_of(groups: Labels) -> dict[int, Indices]:
    """The rows of each group that has any, in order. Noise is no group."""
    # The narrowest type lets NumPy sort by radix.
    narrow = (groups + 1).astype(np.min_scalar_type(int(groups.max()) + 1))
    parts = np.split(np.argsort(narrow, kind="stable"), np.cumsum(np.bincount(narrow)))
    return {group: members for group, members in enumerate(parts[1:]) if len(members)}


def seed_from(random_state: Seed) -> int:
    """A seed for the core."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    with own_errors():
        return int(check_random_state(random_state).randint(2**31))
