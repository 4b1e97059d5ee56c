"""Which columns' rounding explains an equation's residuals, if any does."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..tables import Floats
from ._equation import Equation, Mask
from ._polynomial import (
    Values,
    product,
)
from ._regression import MOST_BROKEN
from ._rounding import SINGLE, Rounding
from ._sample import Sample, middle, unusual
from ._simple import SHORT, spelled

_NEAR_MISSES = 0.02
"""Noise thins out past any bound, where rounding stops dead. So at most this share of the rows
may miss by less than three tolerances. Gaussian noise that leaves 2% out is nearly uniform."""
_OFF_BY_ONE = 0.05
"""If more of an exact equation's rows miss in the last digit, that is rounding and no error."""
_SCATTER = 1.15
"""Residuals may have this many times the standard deviation that rounding gives them."""
ALIKE = 1.5
"""Among tolerances within this factor of the tightest, that with the fewest broken rows wins."""
_PRICE_LIST = 12
"""A column with no more values than this is a list of fees or rates, which are exact."""


class _Hypothesis(NamedTuple):
    """The columns that were rounded, or the one that was cut off, at twice the error."""

    names: list[str]
    is_cut: bool = False


def informative_rows(equation: Equation, values: Values) -> Mask:
    """The rows that say something: not those in which every term has its usual value."""
    masks = [unusual(product(monomial, values)) for monomial, _ in equation.terms if monomial]
    return np.asarray(np.logical_or.reduce(masks))


def with_tolerance(
    equation: Equation, lefts: list[str], sample: Sample, values: Values
) -> Equation | None:
    """``equation`` with the tightest rounding that explains its residuals.

    ``lefts`` are the columns that may have been computed from the others, the likeliest first.
    """
    informative = informative_rows(equation, values) | (
        np.abs(equation.gaps(values)) > equation.slack(values)
    )
    if not informative.any():
        return None
    values = {name: values[name][informative] for name in equation.columns}
    gaps, slack = equation.gaps(values), equation.slack(values)
    reach = {name: equation.reach(values, name, sample.rounding[name]) for name in values}
    hypotheses = _hypotheses(lefts, reach, sample, values)
    for precision in dict.fromkeys([equation.precision, SINGLE]):
        loose = slack * precision / equation.precision
        fitting: list[tuple[float, Mask, _Hypothesis]] = []
        for hypothesis in hypotheses:
            reaches = np.array([reach[name] for name in hypothesis.names])
            allowance = (1 + hypothesis.is_cut) * reaches.sum(axis=0) + loose
            if fitting and (hypothesis.is_cut or middle(allowance) > ALIKE * fitting[0][0]):
                break
            held = np.abs(gaps) <= allowance
            is_exact = bool((np.abs(gaps) <= slack)[held].all())
            if _explains(hypothesis, gaps, allowance, reaches, loose, is_exact):
                fitting.append((middle(allowance), held, hypothesis))
                if is_exact:
                    break
        if fitting:
            _, held, (names, is_cut) = max(fitting, key=lambda option: option[1].sum())
            shown = {name: sample.rounding[name] for name in sample.ordered(names)}
            rounded = {n: Rounding(r.step * (1 + is_cut), r.digits) for n, r in shown.items()}
            is_computed = len(names) == 1 and (np.abs(gaps) > slack)[held].any()
            left = names[0] if is_computed and names[0] not in equation.times else equation.left
            found = replace(equation, left=left, rounded=rounded, precision=precision)
            return _with_doubt(found, values)
    return None


def _hypotheses(
    lefts: list[str], reach: dict[str, Floats], sample: Sample, values: Values
) -> list[_Hypothesis]:
    """The computed column was rounded; or its measured inputs too; or all. The tightest first."""
    fractional = [name for name in values if not sample.rounding[name].is_whole]
    measured = [name for name in fractional if len(np.unique(values[name][:200])) > _PRICE_LIST]
    sets = [[name] for name in lefts]
    sets += [[*dict.fromkeys([*measured, name])] for name in lefts[:8]] + [[*values]]
    sets.sort(key=lambda names: float(f"{middle(np.sum([reach[n] for n in names], 0)):.3g}"))
    cut = [_Hypothesis(names, is_cut=True) for names in sets if len(names) == 1]
    return [*map(_Hypothesis, sets), *cut]


def _explains(
    hypothesis: _Hypothesis,
    gaps: Floats,
    allowance: Floats,
    reaches: Floats,
    loose: Floats,
    is_exact: bool,
) -> bool:
    """Whether the residuals look like this rounding, but for a few errors."""
    sizes, count = np.abs(gaps), len(gaps)
    held = sizes <= allowance
    if count - held.sum() > max(MOST_BROKEN * count, count >= 8):
        return False
    is_several = len(hypothesis.names) > 1 and middle(allowance) > 9 * middle(loose)
    # Two rounded values are never both off by their whole bound, nor is one that was cut off.
    inner = allowance - 2 * loose * (is_several or hypothesis.is_cut)
    near = np.mean((sizes > inner) & (sizes <= 3 * allowance))
    if near > (_OFF_BY_ONE + 1 / count if is_exact else _NEAR_MISSES):
        return False
    if hypothesis.is_cut:
        return bool(min(np.mean(held & (sign * gaps > loose)) for sign in (1, -1)) <= _NEAR_MISSES)
    if is_exact or not is_several:
        return True
    uniform = np.sqrt(((reaches**2).sum(axis=0) + loose**2) / 3)
    scores = (gaps / uniform)[held & (uniform > 0)]
    return bool(scores.std() <= _SCATTER + 1 / math.sqrt(len(scores) + 1))


def _with_doubt(equation: Equation, values: Values) -> Equation:
    """``equation`` with room for the error of its long coefficients, which grows with a row."""
    if all(spelled(c).bits <= SHORT for c in equation.stated.values()):
        return equation
    shares = equation.relative_allowance(values)
    rows = np.isfinite(shares).sum()
    doubt = 3 * math.sqrt(len(equation.terms) / rows) * float(np.nanquantile(shares, 0.25))
    return replace(equation, doubt=float(f"{doubt:.2g}"))
