"""Rough equations, from sparse regressions among the columns, their logarithms or products."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .._core import sparse_sums
from ..tables import Floats
from ._polynomial import (
    Polynomial,
    Values,
    added,
    columns_of,
    evaluate,
    multiplied,
)
from ._rounding import SINGLE
from ._sample import Rows, Sample

_POWER_SLACK = 0.06
"""How far a fitted power may be from a whole number."""
_HIGHEST_POWER = 4
_MIXED_TERMS = 12


@dataclass(frozen=True)
class Space:
    """The features to regress on each other: polynomials, of which the first are the columns."""

    features: list[Polynomial]
    in_logs: bool
    most_terms: int

    @classmethod
    def of_columns(
        cls, sample: Sample, names: Sequence[str], in_logs: bool, most_terms: int
    ) -> Space:
        """For sums of the columns or, ``in_logs``, their products. A date has no logarithm."""
        names = [name for name in names if not (in_logs and name in sample.dates)]
        return cls([{(name,): 1.0} for name in names], in_logs, most_terms)

    @classmethod
    def sums_of_products(cls, sample: Sample, names: Sequence[str]) -> Space:
        """For such as ``total = quantity * price + shipping``."""
        names = [name for name in names if name not in sample.dates]
        pairs = combinations(names, 2)
        return cls([{m: 1.0} for m in (*zip(names), *pairs)], False, _MIXED_TERMS)

    @classmethod
    def products_of_sums(cls, sample: Sample, names: Sequence[str]) -> Space:
        """For such as ``margin = (price - cost) / price`` and ``net = list * (1 - discount)``."""
        features = cls.of_columns(sample, names, True, 0).features
        for name in names:
            top = np.quantile(
                np.abs(sample.values[name][sample.leading(sample.everywhere, [name])]), 0.9
            )
            if top < 100 and name not in sample.times:
                whole = 1.0 if top < 1 else 100.0
                features += [{(): whole, (name,): sign} for sign in (1.0, -1.0)]
        for first, second in combinations(names, 2):
            signs = {0: (1.0, -1.0), 1: (), 2: (-1.0,)}[len(sample.dates & {first, second})]
            features += [{(first,): 1.0, (second,): sign} for sign in signs]
        return cls(features, True, _MIXED_TERMS)


def proposals(
    sample: Sample,
    space: Space,
    blocks: Sequence[Rows],
    threads: int,
    targets: Collection[str] | None,
    known: Collection[frozenset[str]],
) -> Iterator[tuple[int, Polynomial]]:
    """Each block's number, with terms that about cancel in most of its rows but for a constant.

    Terms that include all the columns of a ``known`` equation are left out: one would be idle.
    """
    plain = [f for f in space.features if len(f) == 1 and len(next(iter(f))) == 1]
    places = {columns_of(feature)[0]: place for place, feature in enumerate(plain)}
    if len(places) < 2 or not blocks:
        return
    rows = np.unique(np.concatenate(blocks))
    values = sample.at(rows, columns_of(m for feature in space.features for m in feature))
    columns = [evaluate(feature, values) for feature in space.features]
    noise = _noise(sample, space, values, columns)
    if space.in_logs:
        columns = [np.log(np.abs(column)) for column in columns]
    parents = [[places.get(name, len(columns)) for name in columns_of(f)] for f in space.features]
    found = sparse_sums(
        columns,
        noise,
        [(own[0], own[-1]) for own in parents],
        [place for name, place in places.items() if targets is None or name in targets],
        [np.searchsorted(rows, block).astype(np.uint32) for block in blocks],
        space.most_terms,
        threads,
    )
    for block, target, terms in sorted(found, key=lambda proposal: len(proposal[2])):
        weighted = [(plain[target], 1.0), *((space.features[j], -slope) for j, slope in terms)]
        if space.in_logs:
            polynomial = multiplied_out(weighted, sample, blocks[block])
        else:
            polynomial = {next(iter(feature)): weight for feature, weight in weighted}
        # A factor whose power rounds to 0 has gone by now, and does not count.
        if polynomial and not any(map(set(columns_of(polynomial)).issuperset, known)):
            yield block, polynomial


def _noise(sample: Sample, space: Space, values: Values, columns: list[Floats]) -> list[float]:
    """How far rounding may have moved each feature, in its less lucky rows."""
    errors = {
        name: sample.rounding[name].error(column) * (name not in sample.counts)
        + SINGLE * np.abs(column) * (name not in sample.dates)
        for name, column in values.items()
    }
    noise = np.zeros((len(columns), len(columns[0])))
    for row, feature in zip(noise, space.features, strict=True):
        for monomial in filter(None, feature):
            first, *rest = monomial
            row += errors[first] * np.abs(values[rest[0]]) if rest else errors[first]
            row += errors[rest[0]] * np.abs(values[first]) if rest else 0
    if space.in_logs:
        noise /= np.abs(columns)
    present = np.isfinite(noise)
    ordered = np.sort(np.where(present, noise, np.inf), axis=1)
    return list(ordered[np.arange(len(noise)), present.sum(axis=1) * 3 // 4])


def multiplied_out(
    powers: list[tuple[Polynomial, float]], sample: Sample, rows: Rows
) -> Polynomial | None:
    """The equation whose logarithm has these terms, if its powers are whole numbers."""
    fitted = np.array([power for _, power in powers])
    for multiple in (1, 2, 3):
        whole = np.round(fitted * multiple)
        if np.abs(fitted * multiple - whole).max() <= _POWER_SLACK:
            break
    else:
        return None
    if np.count_nonzero(whole) < 2 or np.abs(whole).max() > _HIGHEST_POWER:
        return None
    sides: list[Polynomial] = [{(): 1.0}, {(): 1.0}]
    for (factor, _), power in zip(powers, whole.astype(int), strict=True):
        for _ in range(abs(power)):
            sides[int(power < 0)] = multiplied(sides[int(power < 0)], factor, sample.ordered)
    values = sample.at(rows, columns_of([*sides[0], *sides[1]]))
    ratios = evaluate(sides[0], values) / evaluate(sides[1], values)
    ratios = np.sort(ratios[np.isfinite(ratios) & (ratios != 0)])
    if not len(ratios):
        return None
    return added(sides[0], sides[1], -ratios[len(ratios) // 2])
