"""A threshold that was fitted on a sample, fitted again on all rows near it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from ..rules import Condition, Rule, all_of
from ..tables import Floats
from ._axes import Places, as_compared, round_cuts, stored
from ._batch import Batch, Sums, Tally, columns_of, zeros
from ._relation import Relation

_CONFIDENCE, _SLACK = 7.35, 0.06
"""As in memory, a rounder number may cost this much of z² (Hansen 2000), and this share of it."""
_REACH = 60
"""The window reaches as far as would cost the sample this much of z². The true threshold is
beyond that less than once in a thousand times."""
_CUTS = 4096


def roundest(squared: Floats, ranks: Places) -> int:
    """The place of the roundest cut whose z² the rows cannot tell from the best."""
    best = squared.max()
    close = np.flatnonzero(squared >= best - min(_CONFIDENCE, _SLACK * best))
    return int(close[np.lexsort((-squared[close], ranks[close]))[0]])


@dataclass(frozen=True, eq=False)
class Edge(Tally):
    """One threshold of a rule, with the rule's other conditions fixed."""

    relation: Relation
    condition: Condition
    others: Rule
    without: Sequence[Rule]
    dtype: Any
    cuts: Floats
    """Rising. The first and the last are the ends of the window."""
    ranks: Places
    middle: float
    """The influence halfway between the subgroup's mean and the rest's."""
    slope: float
    """What z² gains from a row with one more unit of influence than that."""
    squared: float

    @classmethod
    def of(
        cls, relation: Relation, rule: Rule, place: int, without: Sequence[Rule], sample: Batch
    ) -> Self | None:
        """None unless the condition at ``place`` is a threshold that could move."""
        condition, others = rule[place], rule[:place] + rule[place + 1 :]
        if not isinstance(condition, Condition) or condition.op not in ("<=", ">="):
            return None
        active, inside = relation.present(sample) & ~sample.in_any(without), sample.mask(rule)
        influence, weights = relation.influence(sample), relation.weights(sample)
        sides = [active & inside, active & ~inside]
        totals = [float(np.sum(side if weights is None else weights[side])) for side in sides]
        if not min(totals) > 0:
            return None
        own, rest = (influence[side].sum() / n for side, n in zip(sides, totals, strict=True))
        strength = (own - rest) ** 2 / relation.variance
        values = sample.numbers(condition.column)
        near = active & sample.mask(others) & np.isfinite(values)
        count = np.count_nonzero(near & inside)
        values = np.sort(values[near])
        if not (strength > 0 and count):
            return None
        at = count if condition.op == "<=" else len(values) - count
        reach = int(min(_REACH / strength, len(values))) + 10
        window = values[max(0, at - reach) : at + reach]
        places = np.linspace(0, len(window) - 1, _CUTS + 1)
        dtype = sample.frame.schema[condition.column]
        cuts, ranks = round_cuts(np.interp(places, np.arange(len(window)), window), dtype)
        if len(cuts) < 2:
            return None
        slope, squared = 2 * (own - rest) / relation.variance, strength * min(totals)
        middle = (own + rest) / 2
        return cls(relation, condition, others, without, dtype, cuts, ranks, middle, slope, squared)

    def at(self, cut: float, op: str | None = None) -> Condition:
        values = (stored(cut, self.dtype),)
        return replace(self.condition, op=op or self.condition.op, values=values)

    @property
    def widest(self) -> Condition:
        return self.at(self.cuts[-1] if self.condition.op == "<=" else self.cuts[0])

    @property
    def columns(self) -> Iterable[str]:
        rules = [(self.condition,), self.others, *self.without]
        return [*self.relation.columns, *columns_of(rules)]

    @property
    def where(self) -> pl.Expr:
        return all_of([self.at(self.cuts[0], ">="), self.at(self.cuts[-1], "<="), *self.others])

    def add(self, sums: Sums, batch: Batch) -> None:
        cuts, values = as_compared(self.cuts, self.dtype), batch.numbers(self.condition.column)
        places = np.flatnonzero((cuts[0] <= values) & (values <= cuts[-1]))
        if not len(places):
            return
        near, relation = batch.take(places), self.relation
        counts = relation.present(near) & near.mask(self.others) & ~near.in_any(self.without)
        weights = relation.weights(near)
        gains = relation.influence(near) - self.middle * (1 if weights is None else weights)
        # A row's cell is the last cut with which it is inside, or else the first.
        cells = (
            cuts.searchsorted(values[places], "right") - 1
            if self.condition.op == ">="
            else cuts.searchsorted(values[places])
        )[counts]
        zeros(sums, "gains", len(cuts))[:] += np.bincount(cells, gains[counts], len(cuts))
        zeros(sums, "rows", len(cuts))[:] += np.bincount(cells, None, len(cuts))

    def fitted(self, sums: Sums) -> Condition:
        """To first order, z² gains the same from each row whatever the others are."""
        if "gains" not in sums or not sums["rows"].any():
            return self.condition
        step = 1 if self.condition.op == "<=" else -1
        gains = self.slope * sums["gains"][::step].cumsum()[::step]
        # The sample's z² was significant, and that of all rows is many times as much.
        squared = gains - gains.max() + max(self.squared, _CONFIDENCE / _SLACK)
        return self.at(self.cuts[roundest(squared, self.ranks)])
