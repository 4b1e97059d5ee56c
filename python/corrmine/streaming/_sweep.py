"""Histograms of all rows along each descriptor, and the subgroups that they hint at.

Each bucket has an estimate of its own, so a column's effect on the targets' means is held fixed.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from .._core import streaming as core
from ..models._sample import Targets
from ..rules import OwnCondition, Rule
from ..tables import Floats
from ._axes import Axis
from ._batch import Batch, columns_of, filter_of
from ._edges import roundest
from ._estimates import effective_size
from ._relation import MOMENTS, ROWS, UU, UV, WEIGHT, Relation, U
from ._tallies import Sums, Tally, zeros

_LEAST_GAIN = 1.1
"""A further term must raise z² by this factor, so that it names most of the effect."""
_ALPHA = 0.05
"""A hint must stand out at the usual level, as each costs a pass."""


@dataclass(frozen=True, eq=False)
class Sweep(Tally):
    """The moments by each axis of the rows ``within`` a rule and in none of those ``without``."""

    relation: Relation
    axes: Sequence[Axis]
    without: Sequence[Rule] = ()
    within: Rule = ()

    @property
    def columns(self) -> Iterable[str]:
        own = [name for axis in self.axes for name in axis.columns]
        return [*self.relation.columns, *own, *columns_of([self.within, *self.without])]

    @property
    def where(self) -> pl.Expr | None:
        return filter_of(self.within) if self.within else None

    def add(self, sums: Sums, batch: Batch) -> None:
        batch = batch.take(batch.mask(self.within)) if self.within else batch
        u, v = self.relation.scores(batch)
        if self.without:
            u = u.copy()
            u[np.flatnonzero(batch.in_any(self.without))] = np.nan
        histograms = [
            (axis.codes(batch), zeros(sums, str(place), axis.count, MOMENTS))
            for place, axis in enumerate(self.axes)
        ]
        core.add_moments([u, v], self.relation.weights(batch), histograms)

    def histograms(self, sums: Sums) -> Iterator[tuple[Axis, Floats]]:
        for place, axis in enumerate(self.axes):
            yield axis, zeros(sums, str(place), axis.count, MOMENTS)


class Hint(NamedTuple):
    """A rule that stands out in the histograms, and so is worth a closer look."""

    targets: Targets
    rule: Rule
    axes: tuple[Axis, ...]
    rows: float
    weight: float
    deviation: float
    """Of its estimate from that of all rows in the sweep."""
    worth: float
    """Its z², less its price."""
    is_trend: bool = False


def estimates(relation: Relation, moments: Floats) -> tuple[Floats, Floats, Floats]:
    """For each bucket: its estimate as it is tested, what that counts for, and its variance. All
    are 0 where it is undefined."""
    form, size = relation.linearise(moments), effective_size(moments)
    with np.errstate(all="ignore"):
        spread = moments[:, UU] / moments[:, WEIGHT] - (moments[:, U] / moments[:, WEIGHT]) ** 2
        weight, variance, lost = moments[:, WEIGHT], np.full(len(size), relation.variance), 3
        if relation.statistic == "mean":
            variance, lost = np.maximum(variance, spread), 0
        elif relation.statistic == "slope":
            usual = 1 / relation.polynomial[UV]
            weight = weight * spread / usual
            variance = np.maximum(variance * usual / spread, form.normal_variance)
        known = np.isfinite(form.tested) & (size > lost)
        variance = np.where(known, variance / (size - lost), 0)
    return np.where(known, form.tested, 0), np.where(known, weight, 0), variance


def hints(
    sweep: Sweep, sums: Sums, ln_searches: float, sets: bool, room: int, sign: float = 0.0
) -> list[Hint]:
    """For each axis, the best term of at most ``room`` conditions if it stands out; best first.
    It names the smaller side, or else the one that deviates with this ``sign``."""
    found: list[Hint] = []
    for axis, moments in sweep.histograms(sums):
        values, weights, variances = estimates(sweep.relation, moments)
        if weights.any():
            gaps = values - np.average(values, weights=weights)
            terms = np.array([moments[:, ROWS], weights, weights * gaps, weights**2 * variances])
            scorer = _Scorer(sweep, ln_searches, terms.sum(1), sign)
            best = _ordered(axis, terms, scorer, room) if axis.cuts is not None else []
            best += _levels(axis, terms, scorer, sets) + _nulls(axis, terms, scorer)
            found += sorted(best, key=lambda hint: -hint.worth)[:1]
    return sorted((hint for hint in found if hint.worth > 0), key=lambda hint: -hint.worth)


def grown(hint: Hint, terms: Sequence[Hint], rows: int) -> Hint | None:
    """``hint`` with the first of the ``terms`` in its rows that raises its z² in a table of so
    many ``rows``."""

    def strength(own: Hint) -> float:
        return own.deviation**2 * own.weight / (1 - own.rows / rows)

    for term in terms:
        rule, axes = hint.rule + term.rule, hint.axes + term.axes
        deviation, worth = hint.deviation + term.deviation, hint.worth + term.worth
        longer = Hint(hint.targets, rule, axes, term.rows, term.weight, deviation, worth)
        is_new = term.axes[0] not in hint.axes
        if is_new and strength(longer) > _LEAST_GAIN * strength(hint):
            return longer
    return None


class _Scorer(NamedTuple):
    """Tests a set of one axis's buckets against the others, and charges it for the search."""

    sweep: Sweep
    ln_searches: float
    whole: Floats
    """The rows, weight, weighted deviation and its variance, summed over all buckets."""
    sign: float

    def squared(self, sums: Floats) -> Floats:
        """The z² of each side with these sums against the other; 0 if it is not to be named."""
        rows, weight, deviation, variance = sums
        with np.errstate(all="ignore"):
            share = weight / self.whole[1]
            error = variance * (1 - share) ** 2 + (self.whole[3] - variance) * share**2
            named = deviation * self.sign > 0 if self.sign else 2 * rows <= self.whole[0]
            allowed = named & (share > 0) & (share < 1 - 1e-9) & (error > 0)
            return np.asarray(np.where(allowed, deviation**2 / error, 0))

    def hint(self, axis: Axis, rule: Rule, sums: Floats, term: tuple[int, int]) -> Hint:
        squared = float(self.squared(sums))
        # The normal tail is about exp(-z² / 2) / (z √(π / 2)).
        minus_ln_p = (squared + math.log(max(squared, 1) * math.pi / 2)) / 2
        bar = core.ln_tries(len(self.sweep.axes), [term]) + self.ln_searches - math.log(_ALPHA)
        rows, weight, deviation, _ = sums
        targets, worth = self.sweep.relation.names, 2 * (minus_ln_p - bar)
        return Hint(targets, rule, (axis,), rows, weight, deviation / (weight or 1), worth)


def _ordered(axis: Axis, terms: Floats, scorer: _Scorer, room: int) -> list[Hint]:
    """The best half-line, and the best interval."""
    assert axis.ranks is not None
    before = np.pad(terms[:, :-1].cumsum(1), ((0, 0), (1, 0)))
    last, ranks = before.shape[1] - 1, np.pad(axis.ranks, 1)
    runs = before[:, None, :] - before[:, :, None]
    squared = np.triu(scorer.squared(runs))
    squared[0, last] = 0
    is_half = np.zeros(squared.shape, bool)
    is_half[0] = is_half[:, last] = True
    found = []
    for allowed in [is_half, ~is_half][:room]:
        own = squared * allowed
        if not own.any():
            continue
        start, end = divmod(int(own.argmax()), last + 1)
        start = start and roundest(own[:, end] * (np.arange(last + 1) > 0), ranks)
        end = end if end == last else roundest(own[start, :last], ranks[:last])
        rule: Rule = (axis.at_least(start - 1),) if start else ()
        rule += (axis.at_most(end - 1),) if end < last else ()
        hint = scorer.hint(axis, rule, runs[:, start, end], (0, len(rule)))
        is_trend = len(rule) == 1 and _line(terms[:, :-1]) > own[start, end]
        found.append(hint._replace(is_trend=bool(is_trend)))
    return found


def _line(terms: Floats) -> float:
    """The z² of a line through the ranks of the buckets; 0 where it would be a step."""
    _, weights, deviations, variances = terms
    if np.count_nonzero(weights) <= 2:
        return 0.0
    ranks = weights.cumsum() - weights / 2 - weights.sum() / 2
    return float((ranks @ deviations) ** 2 / (ranks**2 @ variances))


def _levels(axis: Axis, terms: Floats, scorer: _Scorer, sets: bool) -> list[Hint]:
    """The best single level, and the best few from either end of the levels by their z."""
    levels = len(axis.labels)
    codes = np.flatnonzero(terms[3, :levels])
    if not len(codes):
        return []
    order = codes[np.argsort(terms[2, codes] / np.sqrt(terms[3, codes]))]
    most = min(core.LARGEST_SET, len(codes)) if sets and levels > 2 else 1
    chosen = [ends[:count] for ends in (order, order[::-1]) for count in range(1, most + 1)]
    return [
        scorer.hint(axis, (axis.among(own),), terms[:, own].sum(1), (levels, len(own)))
        for own in chosen
    ]


def _nulls(axis: Axis, terms: Floats, scorer: _Scorer) -> list[Hint]:
    own = axis.template
    if isinstance(own, OwnCondition) or not terms[0, -1]:
        return []
    sides = {"is null": terms[:, -1], "is not null": terms[:, :-1].sum(1)}
    return [
        scorer.hint(axis, (replace(own, op=op, values=()),), sums, (0, 1))
        for op, sums in sides.items()
    ]
