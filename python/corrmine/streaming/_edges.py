"""A threshold or a set of levels that was fitted on a sample, fitted again on all rows.

To first order, z² gains the same from a row whichever others are in the subgroup: the more, the
nearer its influence is to the subgroup's mean than to the rest's. Those means are the sample's.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._core import streaming as core
from ..models._sample import Mask
from ..rules import Condition, Rule
from ..tables import Floats
from ._axes import Axis, Places, as_compared, round_cuts, stored
from ._batch import Batch, columns_of, filter_of
from ._relation import MOMENTS, TERMS, WEIGHT, Relation
from ._tallies import Sums, Tally, zeros

_REACH = 60
"""A threshold is sought as far from the sample's as would cost the sample this much of z², which is
eight times its 95% confidence set."""
_LEAST_REACH = 10
"""In rows of the sample, on either side, however strong the effect."""
_CUTS = 4096
"""The thresholds that are tried in a window."""


def roundest(squared: Floats, ranks: Places) -> int:
    """The place of the roundest cut whose z² the rows cannot tell from the best."""
    best = squared.max()
    close = np.flatnonzero(squared >= best - min(core.CONFIDENCE, core.SLACK * best))
    return int(close[np.lexsort((-squared[close], ranks[close]))[0]])


@dataclass(frozen=True, eq=False)
class Edge(Tally):
    """One condition of a rule, with the others fixed, in the rows that ``without`` leaves."""

    relation: Relation
    condition: Condition
    others: Rule
    without: Sequence[Rule]
    middle: float
    """The influence halfway between the subgroup's mean and the rest's."""
    slope: float
    """What z² gains from a row with one more unit of influence than that."""

    @property
    def columns(self) -> Iterable[str]:
        rules = [(self.condition,), self.others, *self.without]
        return [*self.relation.columns, *columns_of(rules)]

    @property
    def widest(self) -> Condition:
        """About the most rows that it can end up with."""
        return self.condition

    def counts(self, batch: Batch) -> Mask:
        return self.relation.present(batch) & batch.mask(self.others) & ~batch.in_any(self.without)

    def fitted(self, sums: Sums) -> Condition:
        raise NotImplementedError


class Contrast(NamedTuple):
    """The mean influence of a sample's rows inside a rule, and of the rest."""

    own: float
    rest: float
    squared_z: float


def contrast_of(
    relation: Relation, rule: Rule, without: Sequence[Rule], sample: Batch
) -> Contrast | None:
    """In the rows that ``without`` leaves; None if a side has none."""
    active, inside = relation.present(sample) & ~sample.in_any(without), sample.mask(rule)
    influence = sample.kept((relation, "influence"), lambda: relation.influence(sample))
    sides, weights = [active & inside, active & ~inside], relation.weights(sample)
    totals = [float(np.sum(side if weights is None else weights[side])) for side in sides]
    if not min(totals) > 0:
        return None
    own, rest = (influence[side].sum() / total for side, total in zip(sides, totals, strict=True))
    return Contrast(own, rest, (own - rest) ** 2 / (relation.variance * sum(1 / t for t in totals)))


def edge_of(
    relation: Relation,
    rule: Rule,
    place: int,
    without: Sequence[Rule],
    sample: Batch,
    nominal: Mapping[str, Axis],
) -> Edge | None:
    """None unless the condition at ``place`` could change. Sets go by the ``nominal`` axes."""
    condition, others = rule[place], rule[:place] + rule[place + 1 :]
    if not isinstance(condition, Condition) or not condition.values:
        return None
    if not (contrast := contrast_of(relation, rule, without, sample)):
        return None
    own, rest, _ = contrast
    slope = 2 * (own - rest) / relation.variance
    shared = relation, condition, others, without, (own + rest) / 2, slope
    if condition.op not in ("<=", ">="):
        axis = nominal.get(condition.column)
        is_open = axis and len(axis.labels) > 2 and {*condition.values} <= {*axis.labels}
        return Levels(*shared, axis) if axis and is_open else None
    values = sample.numbers(condition.column)
    active = relation.present(sample) & ~sample.in_any(without)
    near = active & sample.mask(others) & np.isfinite(values)
    count, values = np.count_nonzero(near & sample.mask(rule)), np.sort(values[near])
    if not (count and (strength := slope * (own - rest) / 2) > 0):
        return None
    at = count if condition.op == "<=" else len(values) - count
    reach = int(min(_REACH / strength, len(values))) + _LEAST_REACH
    window, dtype = values[max(0, at - reach) : at + reach], sample.frame.schema[condition.column]
    places = np.linspace(0, len(window) - 1, _CUTS + 1)
    cuts, ranks = round_cuts(np.interp(places, np.arange(len(window)), window), dtype)
    return Threshold(*shared, dtype, cuts, ranks) if len(cuts) > 1 else None


@dataclass(frozen=True, eq=False)
class Threshold(Edge):
    dtype: Any
    cuts: Floats
    """Rising. The first and the last are the ends of a window around the sample's threshold."""
    ranks: Places

    def at(self, cut: float, op: str | None = None) -> Condition:
        values = (stored(cut, self.dtype),)
        return replace(self.condition, op=op or self.condition.op, values=values)

    @property
    def widest(self) -> Condition:
        return self.at(self.cuts[-1] if self.condition.op == "<=" else self.cuts[0])

    @property
    def where(self) -> pl.Expr:
        return filter_of((self.at(self.cuts[0], ">="), self.at(self.cuts[-1], "<="), *self.others))

    def add(self, sums: Sums, batch: Batch) -> None:
        cuts, values = as_compared(self.cuts, self.dtype), batch.numbers(self.condition.column)
        places = np.flatnonzero((cuts[0] <= values) & (values <= cuts[-1]))
        if not (len(places) and len(places := places[self.counts(batch)[places]])):
            return
        weights = self.relation.weights(batch)
        middle = self.middle * (1 if weights is None else weights[places])
        gains = self.relation.influence(batch, places) - middle
        # A row's cell is the last cut with which it is inside, or else the first.
        is_floor = self.condition.op == ">="
        cells = cuts.searchsorted(values[places], "right" if is_floor else "left") - is_floor
        zeros(sums, "gains", len(cuts))[:] += np.bincount(cells, gains, len(cuts))

    def fitted(self, sums: Sums) -> Condition:
        if "gains" not in sums:
            return self.condition
        step = 1 if self.condition.op == "<=" else -1
        gains = self.slope * sums["gains"][::step].cumsum()[::step]
        # The sample's z² was significant, so on all rows its share is no limit.
        place = roundest(gains - gains.max() + core.CONFIDENCE / core.SLACK, self.ranks)
        return self.at(self.cuts[place])


@dataclass(frozen=True, eq=False)
class Levels(Edge):
    axis: Axis

    @property
    def where(self) -> pl.Expr | None:
        return filter_of(self.others) if self.others else None

    def add(self, sums: Sums, batch: Batch) -> None:
        # A code past the last counts nowhere.
        cells = self.axis.codes(batch) | ~self.counts(batch) * np.uint16(0xFFFF)
        histogram = cells, zeros(sums, "", self.axis.count, MOMENTS)
        core.add_moments(self.relation.scores(batch), self.relation.weights(batch), [histogram])

    def fitted(self, sums: Sums) -> Condition:
        """A level stays in the list if that pays at all, and joins it if it pays its price."""
        labels, condition = self.axis.labels, self.condition
        moments = zeros(sums, "", self.axis.count, MOMENTS)[: len(labels)]
        gains = moments[:, :TERMS] @ self.relation.polynomial - self.middle * moments[:, WEIGHT]
        is_positive = condition.op in ("=", "in")
        gains *= self.slope if is_positive else -self.slope
        price = 2 * math.log(len(labels)) + core.CONFIDENCE
        each = zip(labels, gains, strict=True)
        listed = [label for label, gain in each if gain >= price * (label not in condition.values)]
        if not 0 < len(listed) <= core.LARGEST_SET or {*listed} == {*condition.values}:
            return condition
        op = [["!=", "not in"], ["=", "in"]][is_positive][len(listed) > 1]
        return replace(condition, op=op, values=tuple(listed))
