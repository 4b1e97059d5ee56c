"""What a shift, a range or a mixture leaves of a difference too weak for a sample to judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .._core import streaming as core
from ..rules import Rule
from ..tables import Floats
from ._axes import Axis
from ._batch import Batch, columns_of
from ._estimates import effective_size
from ._relation import MOMENTS, WEIGHT, WEIGHT_POWERS, Relation
from ._sweep import estimates
from ._tallies import Sums, Tally, zeros

_MIXTURE_SHARE, _STANDARD_ERRORS = 0.5, 2.0
"""A mixture accounts for a difference if it leaves less than this share, by so many standard
errors. They are needed as a column that is nearly the rule itself can leave anything."""


@dataclass(frozen=True, eq=False)
class Explanations(Tally):
    """Each side's moments along every axis, in the rows that the rules ``without`` leave."""

    relation: Relation
    rule: Rule
    without: Sequence[Rule]
    own: Sequence[Axis]
    """Those of the rule, which may shift the targets' means."""
    others: Sequence[Axis]
    """The descriptors of which the rule may be an unusual mixture."""
    ranges: Sequence[Axis]
    """The targets whose range alone can move the statistic."""

    @property
    def axes(self) -> list[Axis]:
        return [*self.own, *self.others, *self.ranges]

    @property
    def columns(self) -> Iterable[str]:
        named = [name for axis in self.axes for name in axis.columns]
        return [*self.relation.columns, *named, *columns_of([self.rule, *self.without])]

    def add(self, sums: Sums, batch: Batch) -> None:
        (u, v), inside = self.relation.scores(batch), batch.mask(self.rule)
        u, weights = np.where(batch.in_any(self.without), np.nan, u), self.relation.weights(batch)
        for side, rows in enumerate([inside, ~inside]):
            histograms = [
                (axis.codes(batch), zeros(sums, str(place), 2, axis.count, MOMENTS)[side])
                for place, axis in enumerate(self.axes)
            ]
            core.add_moments([np.where(rows, u, np.nan), v], weights, histograms)

    @np.errstate(all="ignore")
    def least_z(self, sums: Sums) -> float:
        """The z of what a shift or a range leaves; 0 if any explanation accounts for it."""
        each = [sums[str(place)] for place in range(len(self.axes))]
        if not each:
            return np.inf
        plain = np.subtract(*self.relation.linearise(each[0].sum(1)).tested)
        tests = [self._shifted(moments) for moments in each[: len(self.own)]]
        tests += map(self._in_range, each[len(each) - len(self.ranges) :])
        mixtures = map(self._unmixed, each[len(self.own) : len(each) - len(self.ranges)])
        shares = [gap / plain for gap, _ in tests]
        mixed = any(
            gap / plain + _STANDARD_ERRORS * error / abs(plain) < _MIXTURE_SHARE
            for gap, error in mixtures
        )
        if mixed or not all(share >= core.LEAST_SHARE for share in shares):
            return 0.0
        return float(min((abs(gap) / error for gap, error in tests), default=np.inf))

    def _sides(self, moments: Floats) -> Floats:
        """Each of :func:`estimates`, for both sides."""
        return np.stack([estimates(self.relation, side) for side in moments], axis=1)

    def _shifted(self, moments: Floats) -> tuple[float, float]:
        """The difference and its standard error, from each side's estimates within buckets."""
        values, weights, variances = self._sides(moments)
        shares = weights / weights.sum(1, keepdims=True)
        return np.subtract(*(shares * values).sum(1)), np.sqrt((shares**2 * variances).sum())

    def _unmixed(self, moments: Floats) -> tuple[float, float]:
        """The same, from the differences within the buckets that have both sides."""
        values, weights, variances = self._sides(moments)
        shares = weights.min(0) / weights.min(0).sum()
        return shares @ np.subtract(*values), np.sqrt(shares**2 @ variances.sum(0))

    def _in_range(self, moments: Floats) -> tuple[float, float]:
        """The same, with both sides weighted to one distribution of a target."""
        shares = moments[..., WEIGHT] / moments[..., WEIGHT].sum(1, keepdims=True)
        factors = np.nan_to_num(shares.min(0) / shares)[..., None]
        weighted = (moments * factors**WEIGHT_POWERS).sum(1)
        variances = self.relation.variance / effective_size(weighted)
        return np.subtract(*self.relation.linearise(weighted).tested), np.sqrt(variances.sum())
