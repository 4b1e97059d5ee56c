"""The values and the test of one subgroup, from one pass over all rows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .._core import streaming as core
from .._core.search import Fit
from ..errors import InputError
from ..models._sample import Mask
from ..rules import Rule
from ..tables import Floats
from . import _ranks, _values
from ._batch import Batch, columns_of
from ._estimates import Estimate, pooling
from ._relation import (
    MOMENTS,
    ROWS,
    SIDE_MOMENTS,
    TERMS,
    WEIGHT,
    Relation,
    bucketed,
    quantile_edges,
)
from ._samples import Reservoir, add_to_reservoir
from ._tallies import Sums, Tally, zeros

Clustering = tuple[str, ...]
"""The columns in which the rows of a unit agree; none for stretches of the table's order."""

_POOLS = 4096
"""Units are dealt at random into this many pools. Pools are as independent as units are, so their
sums give a cluster-robust variance, with a standard error of 2%, in bounded memory."""
_ROWS_FOR_EDGES = 4096
"""Quantiles of fewer rows give buckets too unequal for the promised error."""


def _draw_targets(sums: Sums, key: str, limit: float, rows: Mask, of: Relation, at: Batch) -> None:
    weights = of.weights(at)
    columns = [at.draws, *of.values(at), *([] if weights is None else [weights])]
    add_to_reservoir(sums, key, limit, rows & of.present(at), *columns)


def _tables(sums: Sums, key: str, edges: tuple[Floats, ...], weights: Floats | None) -> Floats:
    return zeros(sums, key, 1 + (weights is not None), len(edges[0]) + 1, len(edges[1]) + 1)


def _limit(rows: Mask, rate: float) -> float:
    """For the reservoir of a side with these ``rows`` in a sample at this ``rate``. Three standard
    errors are taken off its size, as a limit that starts too low cannot be raised."""
    count = np.count_nonzero(rows)
    return Reservoir.limit_for((count - 3 * math.sqrt(count)) / rate)


def _origin(relation: Relation, sample: Batch, side: Mask) -> list[float]:
    """About the median of each score on one side. That of a yes/no target stays 0."""
    some = np.flatnonzero(side)
    some, names = some[:: len(some) // 1000 + 1], (relation.names[0], relation.names[-1])
    return [
        float(np.median(scores[some])) if len(some) and name not in relation.classes else 0.0
        for name, scores in zip(names, relation.scores(sample), strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Whole(Tally):
    """All rows that have the targets."""

    relation: Relation
    limit: float

    @classmethod
    def of(cls, relation: Relation, sample: Batch, rate: float) -> Self:
        return cls(relation, _limit(relation.present(sample), rate))

    @property
    def columns(self) -> Iterable[str]:
        return self.relation.columns

    def add(self, sums: Sums, batch: Batch) -> None:
        relation, weights = self.relation, self.relation.weights(batch)
        cells, moments = np.zeros(batch.frame.height, np.uint16), zeros(sums, "", 1, SIDE_MOMENTS)
        core.add_sides(relation.scores(batch), weights, cells, [(0, 0)], moments)
        if relation.is_ranked:
            tables = _tables(sums, "tables", relation.edges, weights)
            core.add_pairs(relation.codes(batch), weights, tables)
            _draw_targets(sums, "draw", self.limit, relation.present(batch), relation, batch)

    def summary(self, sums: Sums) -> Summary:
        relation, moments = self.relation, sums[""][0]
        scores = Estimate.of(relation, moments)
        if not relation.is_ranked:
            return Summary(moments, scores, scores)
        own = _ranks.estimate(relation, moments, sums["tables"], relation.edges, sums["draw"])
        return Summary(moments, own, scores, sums["tables"])


class Summary(NamedTuple):
    """What is known of all rows."""

    moments: Floats
    estimate: Estimate
    of_scores: Estimate
    tables: Floats | None = None

    @property
    def rows(self) -> int:
        return int(self.moments[ROWS])


class Measured(NamedTuple):
    fit: Fit
    ln_p: float
    """The logarithm of the least favourable p-value, for a correction to multiply."""
    units: int | None
    share_left: float
    """Of its rows, those in no other rule."""
    ln_p_left: float
    """The p-value on the rows that the other rules leave."""


@dataclass(frozen=True, eq=False)
class Measure(Tally):
    """A rule against the rest. A row's cell is a sum of flags: 1 if it is of the rest, 2 if it
    meets one of the ``others`` rules, and for an effect 4 if it is treated."""

    relation: Relation
    rule: Rule
    others: Sequence[Rule]
    clusterings: Sequence[Clustering]
    """Stated groups come first. Any others can only raise a p-value."""
    table_rows: int
    origins: Sequence[Sequence[float]]
    """What each side's scores are measured from, so that their powers keep their digits."""
    smaller: int
    """The smaller side. A rank measure counts the other by subtraction."""
    limits: Sequence[float]
    """Of each side's reservoir."""
    edges: tuple[Floats, ...]
    """For the smaller side, which may span a small part of a target's range."""
    has_own_edges: bool

    @classmethod
    def of(
        cls,
        relation: Relation,
        rule: Rule,
        sample: Batch,
        table_rows: int,
        others: Sequence[Rule] = (),
        clusterings: Sequence[Clustering] = (),
    ) -> Self:
        inside, present = sample.mask(rule), relation.present(sample)
        sides = [inside & present, ~inside & present]
        counts = list(map(np.count_nonzero, sides))
        smaller = int(counts[1] < counts[0])
        own = relation.is_ranked and counts[smaller] >= _ROWS_FOR_EDGES
        values = (column[sides[smaller]] for column in relation.values(sample))
        groups = relation.model.roles.groups
        return cls(
            relation,
            rule,
            others,
            [groups] * bool(groups) + list(clusterings),
            table_rows,
            [_origin(relation, sample, side) for side in sides],
            smaller,
            [_limit(side, sample.frame.height / table_rows) for side in sides],
            tuple(map(quantile_edges, values)) if own else relation.edges,
            bool(own),
        )

    @property
    def columns(self) -> Iterable[str]:
        keys = [name for names in self.clusterings for name in names]
        return [*self.relation.columns, *keys, *columns_of([self.rule, *self.others])]

    def add(self, sums: Sums, batch: Batch) -> None:
        relation, inside = self.relation, batch.mask(self.rule)
        scores, weights = relation.scores(batch), relation.weights(batch)
        cells = (~inside).astype(np.uint16)
        if self.others:
            cells |= batch.in_any(self.others) * np.uint16(2)
        for names in self.clusterings:
            spot = batch.unit_draws(names) if names else batch.positions / self.table_rows
            pools = (spot * _POOLS).astype(np.uint16) * np.uint16(4) | cells
            pooled = zeros(sums, f"pools {names}", 4 * _POOLS, MOMENTS)
            core.add_moments(scores, weights, [(pools, pooled)])
        if groups := relation.model.roles.groups:
            rows = inside & relation.present(batch)
            add_to_reservoir(sums, "units", 1.0, rows, batch.unit_draws(groups), distinct=True)
        if relation.model.name == "effect":
            cells |= (scores[0] == 1) * np.uint16(4)
        moments = zeros(sums, "", 8, SIDE_MOMENTS)
        core.add_sides(scores, weights, cells, list(self.origins) * 4, moments)
        if relation.is_ranked:
            self._add_ranks(sums, batch, [inside, ~inside])

    def _add_ranks(self, sums: Sums, batch: Batch, sides: list[Mask]) -> None:
        relation, places = self.relation, np.flatnonzero(sides[self.smaller])
        weights = None if (every := relation.weights(batch)) is None else every[places]
        shared = [codes[places] for codes in relation.codes(batch)]
        core.add_pairs(shared, weights, _tables(sums, "shared", relation.edges, weights))
        own = bucketed([values[places] for values in relation.values(batch)], self.edges)
        core.add_pairs(own, weights, _tables(sums, "own", self.edges, weights))
        for side, rows in enumerate(sides):
            _draw_targets(sums, f"draw {side}", self.limits[side], rows, relation, batch)

    def again(self, sums: Sums) -> Self | None:
        """The same with buckets of its own, if the sample had too few rows to give it those."""
        if not self.relation.is_ranked or self.has_own_edges:
            return None
        drawn = sums[f"draw {self.smaller}"].settled()
        if drawn.limit == 1:
            return None
        edges = tuple(map(quantile_edges, drawn.pieces[0][1:3]))
        return replace(self, edges=edges, has_own_edges=True)

    def measured(self, sums: Sums, whole: Summary) -> Measured:
        relation = self.relation
        if whole.rows < 4:
            raise InputError(f"Too few rows: only {whole.rows} have a value in every target.")
        cells = sums[""].reshape(2, 2, 2, SIDE_MOMENTS)
        moments, left = cells.sum((0, 1)), cells[:, 0].sum(0)
        of_scores = self._estimates(moments)
        own = self._ranked(sums, moments, whole) if relation.is_ranked else of_scores
        pooled = whole.estimate.variance * pooling(*moments)
        tests = self._tests(sums, own, of_scores, pooled, slice(None))
        fit = _values.fit(relation, self.origins, cells.sum(1), own, whole.moments, tests[0])
        ln_p = ln_p_left = max(test.ln_tail for test in tests)
        if self.others:
            sides, pooled = self._estimates(left), whole.of_scores.variance * pooling(*left)
            agrees = (sides[0].tested - sides[1].tested) * (own[0].tested - own[1].tested) > 0
            tails = (test.ln_tail for test in self._tests(sums, sides, sides, pooled, slice(1)))
            ln_p_left = max(tails) if agrees else 0.0
        drawn = sums["units"].settled() if "units" in sums else None
        units = drawn and round(drawn.pieces[0].shape[1] / drawn.limit)
        return Measured(fit, ln_p, units, left[0, ROWS] / max(moments[0, ROWS], 1), ln_p_left)

    def _estimates(self, moments: Floats) -> list[Estimate]:
        return [Estimate.of(self.relation, moments[i], self.origins[i][0]) for i in (0, 1)]

    def _ranked(self, sums: Sums, moments: Floats, whole: Summary) -> list[Estimate]:
        larger = np.maximum(whole.tables - sums["shared"], 0), self.relation.edges
        return [
            _ranks.estimate(
                self.relation,
                moments[side],
                *((sums["own"], self.edges) if side == self.smaller else larger),
                sums[f"draw {side}"],
            )
            for side in (0, 1)
        ]

    def _tests(
        self,
        sums: Sums,
        own: list[Estimate],
        of_scores: list[Estimate],
        pooled: float,
        taken: slice,
    ) -> list[core.Comparison]:
        """The test under the stated design, then under each further clustering."""
        tests = [] if self.relation.model.roles.groups else [core.Comparison(own, pooled, [[], []])]
        for names in self.clusterings:
            pools = sums[f"pools {names}"].reshape(_POOLS, 2, 2, MOMENTS)[:, taken].sum(1)
            clusters = []
            for side in (0, 1):
                moments = pools[:, side]
                total = moments.sum(0)
                with np.errstate(all="ignore"):
                    # Clusters do to a rank measure what they do to the correlation of its scores.
                    scale = np.sqrt(np.float64(own[side].variance) / of_scores[side].variance)
                    influence = moments[:, :TERMS] @ self.relation.linearise(total).polynomial
                    influence *= (scale if self.relation.is_ranked else 1) / total[WEIGHT]
                clusters.append(np.column_stack([moments[:, WEIGHT], influence]).tolist())
            tests.append(core.Comparison(own, pooled, clusters))
        return tests
