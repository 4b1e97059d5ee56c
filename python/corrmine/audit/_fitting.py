"""From rough terms to an equation with simple coefficients and the tolerance that it needs."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from ..tables import Floats
from ._equation import Equation
from ._polynomial import (
    Monomial,
    Polynomial,
    Values,
    columns_of,
    product,
)
from ._regression import Regression
from ._rounding import UNITS
from ._sample import Sample
from ._simple import PLAIN, SHORT, spelled
from ._tolerance import ALIKE, informative_rows, with_tolerance

_FEW_ROWS, _SOME_ROWS, _ALL_ROWS = 2, 60, 10**9
"""Standard errors are taken as if from at most so many rows; fewer give simpler coefficients.
Errors of rounding are not quite independent, so the first try does not count every row."""


def fit(rough: Polynomial, sample: Sample, values: Values) -> Equation | None:
    """The simplest equation near ``rough`` that holds up to rounding in nearly all these rows."""
    names = columns_of(rough)
    times = tuple(name for name in sample.ordered(names) if name in sample.times)
    precision = max(sample.precision[name] for name in names)
    draft = Equation(tuple(rough.items()), names[0], {}, precision, times, _unit(rough, sample))
    if not (regression := Regression.of(draft, sample, values, informative_rows(draft, values))):
        return None

    def settled(terms: Polynomial) -> Equation | None:
        # A factor of every term makes it a statement of where that column is zero.
        if len(columns_of(terms)) < 2 or set.intersection(*map(set, terms)):
            return None
        if not (lefts := _lefts(terms, sample, values)):
            return None
        kept = tuple(name for name in times if name in columns_of(terms))
        equation = replace(draft, terms=tuple(terms.items()), left=lefts[0], times=kept)
        return with_tolerance(equation, lefts, sample, values)

    def misfit(equation: Equation | None) -> tuple[float, float]:
        if equation is None:
            return math.inf, 0
        misses, tolerances = equation.residuals(values)
        stretched = any(r != sample.rounding[name] for name, r in equation.rounded.items())
        return len(equation.rounded) + stretched, int(np.sum(abs(misses) > tolerances))

    coarse = regression.simplified(_SOME_ROWS)
    # A value that was cut off, not rounded, leaves a constant of half its last digit.
    if regression.is_within_rounding(coarse):
        for terms in (regression.simplified(_FEW_ROWS), coarse):
            if found := settled({m: terms[m] for m in terms if m}):
                return found
    found = settled(coarse)
    if found and all(spelled(c).bits <= PLAIN for c in found.stated.values()):
        return found
    # Numbers that were fitted read best with the computed column on its own.
    fine = regression.simplified(_ALL_ROWS)
    options = [found, found if fine == coarse else settled(fine)]
    if best := min(options, key=misfit):
        own = [regression.simplified(width, best.left) for width in (_SOME_ROWS, _ALL_ROWS)]
        # Errors of rounding can all lean one way, as in sixteenths with three decimals.
        own.append(regression.simplified(_FEW_ROWS))
        options = [settled(t) for t in own if t not in (coarse, fine)] + options
    fewest = min(map(misfit, options))
    equations = [equation for equation in options if equation and misfit(equation) == fewest]
    # The inverse of 0.27 is nearly 3.7, which fits too if the other column is taken as rounded.
    widths = [float(np.nanmedian(equation.relative_allowance(values))) for equation in equations]
    tight = (e for e, width in zip(equations, widths, strict=True) if width <= ALIKE * min(widths))
    return min(tight, key=_bits, default=None)


def _bits(equation: Equation) -> float:
    terms = equation.stated
    is_alone = abs(terms.get((equation.left,), 1)) == 1
    return sum(spelled(c).bits for c in terms.values()) + (0 if is_alone else PLAIN)


def _unit(rough: Polynomial, sample: Sample) -> float:
    """The unit of time that makes the coefficients simplest."""
    timed = {m: abs(c) for m, c in rough.items() if sample.times.intersection(m)}
    others = [abs(c) for m, c in rough.items() if m and m not in timed]
    if not timed:
        return 1.0
    if not others:
        return min(max(sample.rounding[n].step, 1.0) for n in sample.times & {*columns_of(timed)})
    ratio = math.log(others[0] / next(iter(timed.values())))
    return min(UNITS, key=lambda unit: abs(math.log(unit) - ratio))


def _lefts(terms: Polynomial, sample: Sample, values: Values) -> list[str]:
    """The columns that the equation can be solved for, first the one that people would choose."""
    signs = Counter(c > 0 for m, c in terms.items() if m)
    is_plain = all(spelled(c).bits <= SHORT for m, c in terms.items() if m) and signs.total() > 2
    is_linear = all(len(m) <= 1 for m in terms)
    ranges = {m: abs(c) * _typical(product(m, values)) for m, c in terms.items() if m}
    times = len(sample.times.intersection(columns_of(terms)))

    def merit(name: str) -> tuple[float, ...]:
        own: list[Monomial] = [m for m in terms if name in m]
        coefficient, place = terms[own[0]], sample.frame.get_column_index(name)
        if not is_linear:
            # What was computed from other columns has more digits than they have.
            shown = sample.rounding[name]
            digits = shown.digits or math.log10(1 + _typical(values[name]) / (shown.step or 1e-17))
            alone = own == [(name,)]
            digits *= alone or not shown.is_whole
            return len(own) == 1, digits >= 7, alone and name not in sample.times, digits, place
        return (
            times > 0 and name not in sample.times,
            len(sample.dates.intersection(columns_of(terms))) > 1 and name not in sample.dates,
            signs[coefficient > 0] == 1 and is_plain,
            abs(coefficient) == 1,
            signs[coefficient > 0] == 1 or ranges[own[0]] >= max(ranges.values()) / 2,
            place,
        )

    single = [name for name in columns_of(terms) if all(m.count(name) <= 1 for m in terms)]
    return sorted(single, key=merit, reverse=True)


def _typical(values: Floats) -> float:
    return float(np.sort(np.abs(values))[len(values) * 3 // 4])
