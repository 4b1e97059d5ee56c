"""The targets of any batch as scores, on a scale that the sample has set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core import streaming as core
from ..errors import InputError
from ..models._model import Model
from ..models._sample import Mask, Targets
from ..tables import Floats, contiguous, get_column, is_text
from ._batch import Batch

Codes = NDArray[np.uint16]

STATISTICS = {
    **dict.fromkeys(("pearson", "spearman", "kendall"), "correlation"),
    **dict.fromkeys(("mean", "rate"), "mean"),
    **dict.fromkeys(("slope", "effect"), "slope"),
}
"""For each model that streams, the statistic of its scores that it comes down to."""
MOMENTS, SIDE_MOMENTS = 8, 24
"""How many sums the core keeps for a bucket, and for one side of a subgroup."""
WEIGHT, U, V, UU, VV, UV, SQUARED_WEIGHT, ROWS = range(MOMENTS)
"""Places among the moments: the weighted sums of 1, of the scores u and v and of their products;
then the sum of the squared weights, and the count."""
TERMS = UV + 1
"""The first moments, in which a row's influence is linear."""
WEIGHT_POWERS = np.array([1] * TERMS + [2, 0])
MOST_EDGES = 255
"""The core finds a value's bucket among at most 256."""


class Linearised(NamedTuple):
    """A statistic for each row of moments, with NaN where it is undefined."""

    value: Floats
    tested: Floats
    normal_variance: Floats
    polynomial: Floats
    """A row's influence, as the coefficients of 1, u, v, u², v² and u v."""


@dataclass(frozen=True, eq=False)
class Relation:
    """One set of targets under a model."""

    model: Model
    names: Targets
    classes: dict[str, pl.Series]
    """For a target of labels, those in the sample. A batch may lack the one that means yes."""
    weight_unit: float = 1.0
    centres: tuple[float, ...] = ()
    units: tuple[float, ...] = ()
    edges: tuple[Floats, ...] = ()
    """For a measure of ranks: each target's buckets, and the normal score of each."""
    normal_scores: tuple[Floats, ...] = ()
    polynomial: Floats = field(default_factory=lambda: np.zeros(TERMS))
    """A row's influence on the whole sample's statistic, with its variance and kurtosis."""
    variance: float = math.nan
    kurtosis: float = math.nan

    @classmethod
    def of(cls, model: Model, names: Targets, sample: Batch) -> Self:
        frame, weights = sample.frame, model.roles.weights
        classes = {
            name: series.unique()
            for name, series in ((name, get_column(frame, name)) for name in names)
            if is_text(series) or model.reading(name == names[-1]) == "yes/no"
        }
        unit = float(np.nanmean(sample.numbers(weights))) if weights else 1.0
        raw = cls(model, names, classes, unit)
        values = [column[raw.present(sample)] for column in raw.values(sample)]
        if raw.is_ranked:
            edges = tuple(map(quantile_edges, values))
            scores = tuple(map(_scores, values, edges, strict=True))
            scaled = replace(raw, edges=edges, normal_scores=scores)
        else:
            own = zip(names, values, strict=True)
            scales = [(0.0, 1.0) if name in classes else _scale(column) for name, column in own]
            centres, units = zip(*scales, strict=True)
            scaled = replace(raw, centres=centres, units=units)
        scaled = replace(scaled, polynomial=scaled.linearise(scaled._moments(sample)).polynomial)
        squares = scaled.influence(sample)[scaled.present(sample)] ** 2
        variance = float(squares.mean())
        with np.errstate(all="ignore"):
            kurtosis = float(np.mean((squares / variance) ** 2))
        return replace(scaled, variance=variance, kurtosis=kurtosis)

    @property
    def statistic(self) -> str:
        return STATISTICS[self.model.name]

    @property
    def is_ranked(self) -> bool:
        return self.model.reading(last=False) == "rank"

    @property
    def columns(self) -> list[str]:
        return [*self.names, *filter(None, [self.model.roles.weights])]

    def weights(self, batch: Batch) -> Floats | None:
        name = self.model.roles.weights

        def work(name: str) -> Floats:
            weights = _plain(batch, name)
            if not (usable := (weights >= 0) & (weights < np.inf)).all():
                raise InputError(
                    f"The weight {name!r} is missing, negative or infinite in data row "
                    f"{batch.positions[np.argmin(usable)] + 1:,}. Every row needs a weight of 0 or "
                    "more; 0 leaves it out."
                )
            return weights / self.weight_unit

        return batch.kept((self, "weights"), lambda: work(name)) if name else None

    def values(self, batch: Batch) -> list[Floats]:
        """Each target, with NaN in all of them for a row that does not count."""

        def work() -> list[Floats]:
            columns, weights = [self._read(batch, name) for name in self.names], self.weights(batch)
            absent = [np.isnan(column) for column in columns]
            gaps = np.logical_or.reduce(absent + ([] if weights is None else [weights == 0]))
            columns = [np.where(gaps, np.nan, c) for c in columns] if gaps.any() else columns
            for name, column in zip(self.names, columns, strict=True):
                if not self.is_ranked and np.isinf(column).any():
                    raise InputError(
                        f"The target {name!r} holds an infinite value in data row "
                        f"{batch.positions[np.argmax(np.isinf(column))] + 1:,}, which the "
                        f"{self.model.name} model cannot use. Drop such rows."
                    )
            return columns

        return batch.kept((self, "values"), work)

    def _read(self, batch: Batch, name: str) -> Floats:
        if (known := self.classes.get(name)) is None:
            is_plain = self.model.reading(last=False) not in ("rank", "metric")
            return _plain(batch, name) if is_plain else batch.numbers(name)
        series = pl.concat([known, get_column(batch.frame, name)]).alias(name)
        return self.model.read_column(series, name == self.names[-1])[len(known) :]

    def present(self, batch: Batch) -> Mask:
        return batch.kept((self, "present"), lambda: ~np.isnan(self.values(batch)[0]))

    def codes(self, batch: Batch) -> list[Codes]:
        """For a measure of ranks, each row's bucket in each target."""
        return batch.kept((self, "codes"), lambda: bucketed(self.values(batch), self.edges))

    def scores(self, batch: Batch) -> list[Floats]:
        """Two columns on a scale of about 1. A single target is both."""

        def work() -> list[Floats]:
            if self.is_ranked:
                own = zip(self.normal_scores, self.codes(batch), strict=True)
                return [scores.take(codes, mode="clip") for scores, codes in own]
            each = zip(self.values(batch), self.centres, self.units, strict=True)
            scores = [(values - centre) * (1 / unit) for values, centre, unit in each]
            return [scores[0], scores[-1]]

        return batch.kept((self, "scores"), work)

    def _moments(self, batch: Batch) -> Floats:
        sums, cells = np.zeros((1, MOMENTS)), np.zeros(batch.frame.height, np.uint16)
        core.add_moments(self.scores(batch), self.weights(batch), [(cells, sums)])
        return np.asarray(sums[0])

    def linearise(self, moments: Floats) -> Linearised:
        flat = contiguous(moments[..., :MOMENTS]).reshape(-1, MOMENTS)
        found = core.linearise(self.statistic, flat).reshape(*moments.shape[:-1], -1)
        return Linearised(found[..., 0], found[..., 1], found[..., 2], found[..., 3:])

    def influence(self, batch: Batch, rows: Any = ...) -> Floats:
        """That of each of the ``rows``, times its weight."""
        (u, v), (one, a, b, aa, bb, ab) = (s[rows] for s in self.scores(batch)), self.polynomial
        influence, weights = one + u * (a + aa * u + ab * v) + v * (b + bb * v), self.weights(batch)
        return np.asarray(influence if weights is None else influence * weights[rows])


def bucketed(columns: Sequence[Floats], edges: Sequence[Floats]) -> list[Codes]:
    """Arrays that came from another process may not be aligned."""
    return [
        core.buckets(values, contiguous(own)) for values, own in zip(columns, edges, strict=True)
    ]


def _plain(batch: Batch, name: str) -> Floats:
    """A column by its value, where a decimal is stored as a whole number."""
    series = get_column(batch.frame, name).alias("")
    return contiguous(series.cast(pl.Float64).to_numpy())


def quantile_edges(values: Floats) -> Floats:
    """The edges of buckets of about equal size. A frequent value has one to itself."""
    order = np.sort(values[:: len(values) // (1 << 17) + 1])
    quantiles = order[np.arange(1, MOST_EDGES + 1) * len(order) // (MOST_EDGES + 1)]
    edges, counts = np.unique_counts(quantiles)
    return np.union1d(edges, np.nextafter(edges[counts > 1], np.inf))


def _scores(values: Floats, edges: Floats) -> Floats:
    """The normal score of each bucket's midrank, and last NaN."""
    counts = np.bincount(core.buckets(values, edges), minlength=len(edges) + 1)
    midranks = (counts.cumsum() - counts / 2 + 0.5) / (len(values) + 1)
    return np.array([*map(NormalDist().inv_cdf, midranks), np.nan])


def _scale(values: Floats) -> tuple[float, float]:
    """A central value, and a power of two near the typical distance from it."""
    some = values[:: len(values) // 1000 + 1]
    centre = float(np.quantile(some, 0.5, method="nearest"))
    for part in (some, values):
        if len(distances := np.abs(part[part != centre] - centre)):
            return centre, math.ldexp(1.0, math.frexp(np.median(distances))[1])
    return centre, 1.0
