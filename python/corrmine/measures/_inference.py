"""Tests of one correlation against independence, and of two against each other."""

import math
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, Literal

from .._checks import between, choice, number, positive, whole
from .._core.measures import fisher_interval, zou_interval
from .._runtime import ProgressOption, reporting, thread_count
from ..errors import InputError
from ..tables import as_numbers
from ._methods import measure_of

Alternative = Literal["two-sided", "less", "greater"]

MAX_PERMUTATIONS = 10_000_000
_ALTERNATIVES = ("two-sided", "less", "greater")


@dataclass(frozen=True)
class CorrTest:
    """The result of :func:`corr_test`.

    Attributes
    ----------
    statistic : float
        The correlation.
    pvalue : float
    ci : tuple of float
        Fisher's interval for ``pearson``, ``spearman`` and ``kendall``; NaN for other measures.
    n : int
        The rows that have both values.
    method : str
    distribution : str
        The source of the p-value: "exact", "t", "normal", "asymptotic", "permutation" or
        "undefined".
    """

    statistic: float
    pvalue: float
    ci: tuple[float, float]
    n: int
    method: str
    distribution: str


@dataclass(frozen=True)
class Comparison:
    """The result of :func:`compare`.

    Attributes
    ----------
    z : float
        Positive where the first correlation is the higher.
    pvalue : float
        Two-sided.
    quality : float
        ``1 - pvalue``.
    ci : tuple of float
        Zou's interval for ``r1 - r2``.
    """

    z: float
    pvalue: float
    quality: float
    ci: tuple[float, float]


def corr_test(
    x: Any,
    y: Any,
    method: str = "pearson",
    alternative: Alternative = "two-sided",
    confidence: float = 0.95,
    *,
    permutations: int | None = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **options: Any,
) -> CorrTest:
    """Test whether two columns are independent.

    The p-value is exact for small samples. Where no formula holds, 999 seeded shuffles give it.

    Parameters
    ----------
    x, y, method, n_jobs, **options
        As in :func:`corr`. The option ``seed`` also fixes the shuffles.
    alternative : {"two-sided", "less", "greater"}
        A measure of dependence has no direction: only large values count, and "less" is refused.
    confidence : float
        The level of the interval, which is one-sided if the alternative is.
    permutations : int, optional
        Use this many shuffles, even where there is a formula.
    progress : bool or function, optional
        As in :func:`corr_matrix`.

    Examples
    --------
    >>> import corrmine as cm
    >>> test = cm.corr_test([1, 2, 3, 4], [10, 20, 35, 70], "spearman")
    >>> test.statistic, round(test.pvalue, 4), test.distribution
    (1.0, 0.0833, 'exact')
    """
    measure = measure_of(method, options)
    choice("alternative", alternative, _ALTERNATIVES)
    if not measure.is_signed:
        if alternative == "less":
            raise InputError(f"{method} has no direction, so alternative='less' has no meaning.")
        alternative = "greater"
    positive("confidence", confidence, below=1)
    if permutations is not None:
        whole("permutations", permutations, 1, MAX_PERMUTATIONS)
    pair = as_numbers(x, "x"), as_numbers(y, "y")
    # Looking for a terminal to draw on costs as much as a whole test of a short column.
    is_quick = permutations is None and measure.is_signed and len(pair[0][0]) < 10_000
    with nullcontext() if is_quick else reporting(progress, "Testing") as report:
        r, n, distribution, tails = measure.test(*pair, permutations, thread_count(n_jobs), report)
    less, greater = _student_tails(r, n, tails[0]) if distribution == "t" else tails
    pvalue = {"less": less, "greater": greater}.get(alternative, 2 * min(less, greater, 0.5))

    variance = measure.fisher_variance(n)
    if variance is None or math.isnan(r):
        ci = math.nan, math.nan
    elif alternative == "two-sided":
        ci = fisher_interval(r, variance, confidence)
    else:
        low, high = fisher_interval(r, variance, 2 * confidence - 1)
        ci = (-1.0, high) if alternative == "less" else (low, 1.0)
    return CorrTest(r, pvalue, ci, n, method, distribution)


def compare(
    r1: float, n1: int, r2: float, n2: int, method: str = "pearson", *, confidence: float = 0.95
) -> Comparison:
    """Test whether the correlations of two independent samples differ, by Fisher's z.

    Parameters
    ----------
    r1, r2 : float
        The correlations. NaN gives NaN.
    n1, n2 : int
        Their rows. Fewer than 4, or than 5 for Kendall, give NaN.
    method : {"pearson", "spearman", "kendall"}
        Sets the variance of ``atanh(r)``: 1/(n-3), 1.06/(n-3) or 0.437/(n-4).
    confidence : float
        The level of the interval.

    Examples
    --------
    >>> import corrmine as cm
    >>> result = cm.compare(0.6, 80, 0.35, 120)
    >>> [round(value, 4) for value in (result.z, result.pvalue, *result.ci)]
    [2.2332, 0.0255, 0.0306, 0.4588]
    """
    measure = measure_of(method, {})
    positive("confidence", confidence, below=1)
    for name, r in (("r1", r1), ("r2", r2)):
        if not math.isnan(number(name, r)):
            between(name, r, -1, 1)
    for name, n in (("n1", n1), ("n2", n2)):
        between(name, n, 0, 1e300)
    v1, v2 = measure.fisher_variance(n1), measure.fisher_variance(n2)
    if v1 is None or v2 is None:
        raise InputError(f"Fisher's z holds for pearson, spearman and kendall, not for {method}.")
    if not math.isfinite(r1 + r2 + v1 + v2):
        return Comparison(math.nan, math.nan, math.nan, (math.nan, math.nan))
    z = 0.0 if r1 == r2 else (_atanh(r1) - _atanh(r2)) / math.sqrt(v1 + v2)
    half = abs(z) / math.sqrt(2)
    return Comparison(z, math.erfc(half), math.erf(half), zou_interval(r1, v1, r2, v2, confidence))


def _atanh(r: float) -> float:
    return math.atanh(r) if abs(r) < 1 else math.copysign(math.inf, r)


def _student_tails(r: float, n: int, least: float) -> tuple[float, float]:
    """The chances of at most and at least ``r``. Neither is one minus a number near one."""
    from scipy.special import stdtr

    if n == 2:
        near, far = 0.5, 1.0
    else:
        rest = (1 - r) * (1 + r)
        near = float(stdtr(n - 2, -abs(r) * math.sqrt((n - 2) / rest))) if rest else 0.0
        far = 1 - near
    near = max(near, least)
    return (near, far) if r < 0 else (far, near)
