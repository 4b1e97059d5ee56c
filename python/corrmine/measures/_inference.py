"""Tests of one correlation against independence, and of two against each other."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .._checks import between, choice, number, positive, whole
from .._core.measures import Measure, fisher_interval, zou_interval
from .._runtime import ProgressOption, reporting, thread_count
from ..errors import InputError, InputTypeError
from ._design import Design, Named, columns_of
from ._methods import LATENT, Pair, design_of, measure_of, pair_for, require_variance

Alternative = Literal["two-sided", "less", "greater"]
Tails = tuple[float, float]
Spread = tuple[float, float]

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
        The interval for ``pearson``, ``spearman``, ``kendall``, ``polychoric`` and
        ``polyserial``; NaN for other measures.
    n : int
        The rows that have both values.
    method : str
    distribution : str
        The source of the p-value: "exact", "t", "F", "normal", "asymptotic", "permutation" or
        "undefined".
    variance, freedom : float
        The variance of ``atanh(statistic)`` behind the interval, and its degrees of freedom.
    """

    statistic: float
    pvalue: float
    ci: tuple[float, float]
    n: int
    method: str
    distribution: str
    variance: float = field(default=math.nan, repr=False)
    freedom: float = field(default=math.inf, repr=False)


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
    weights: Any = None,
    adjust: Any = None,
    bends: bool = True,
    groups: Any = None,
    time: Any = None,
    robust: bool = True,
    permutations: int | None = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **options: Any,
) -> CorrTest:
    """Test whether two columns are independent.

    The p-value is exact for small samples. Where no formula holds, 999 seeded shuffles give it.
    With ``weights``, ``adjust``, ``groups`` or ``time`` it tests for a correlation of 0, on the
    variance of the interval.

    Parameters
    ----------
    x, y, method, weights, adjust, bends, n_jobs, **options
        As in :func:`corr`. The option ``seed`` also fixes the shuffles.
    alternative : {"two-sided", "less", "greater"}
        A measure of dependence has no direction: only large values count, and "less" is refused.
    confidence : float
        The level of the interval, which is one-sided if the alternative is.
    groups : column or columns, optional
        Rows that share a value are one unit, and may depend on each other.
    time : column, optional
        The order of a series, in which rows may depend on their neighbours.
    robust : bool
        Whether the variance comes from the jackknife, which holds for skewed and heavy-tailed
        data. False gives Fisher's interval, which assumes normal data.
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
    plan = Plan.of(method, options, alternative, confidence, robust, permutations, n_jobs)
    pair = pair_for(method, x, y, "xy", plan.threads)
    rows = len(pair[0][0])
    if weights is None and adjust is None and groups is None and time is None:
        # Looking for a terminal to draw on costs as much as a whole test of a short column.
        is_quick = permutations is None and plan.measure.is_signed and rows < 10_000
        with nullcontext() if is_quick else reporting(progress, "Testing") as report:
            found = plan.measure.test(*pair, permutations, plan.robust, plan.threads, report)
        return plan.plain(*found)
    given = {"weights": weights, "adjust": adjust, "groups": groups}
    named = {name: columns_of(values, name) for name, values in given.items() if values is not None}
    named |= {} if time is None else {"time": {"time": time}}
    return plan.under(pair, plan.design(rows, named, bends), named.get("time", {}))


class Plan(NamedTuple):
    """The checked settings of a test, for one pair of columns or for many."""

    method: str
    measure: Measure
    alternative: Alternative
    confidence: float
    robust: bool
    permutations: int | None
    threads: int

    @classmethod
    def of(
        cls,
        method: str,
        options: Mapping[str, Any],
        alternative: Alternative,
        confidence: float,
        robust: bool,
        permutations: int | None,
        n_jobs: int | None,
    ) -> Plan:
        measure = measure_of(method, options)
        choice("alternative", alternative, _ALTERNATIVES)
        if not measure.is_signed:
            if alternative == "less":
                raise InputError(
                    f"{method} has no direction, so alternative='less' has no meaning."
                )
            alternative = "greater"
        positive("confidence", confidence, below=1)
        if permutations is not None:
            whole("permutations", permutations, 1, MAX_PERMUTATIONS)
        threads = thread_count(n_jobs)
        return cls(method, measure, alternative, confidence, bool(robust), permutations, threads)

    def design(self, rows: int, given: Mapping[str, Named], bends: bool) -> Design:
        """The design, from the columns of each option that was given."""
        method = self.method
        for name in given:
            require_variance(method, f"In a test, {name}")
            if self.permutations is not None:
                raise InputError(f"Shuffles cannot allow for {name}; leave permutations out.")
            if not self.robust and (name != "adjust" or method == "kendall"):
                raise InputError(f"There is no classical test of {method} with {name}.")
        weights, adjust = given.get("weights", {}), given.get("adjust", {})
        return design_of(method, rows, weights, adjust, bends, self.threads, given.get("groups"))

    def plain(
        self, r: float, n: int, distribution: str, tails: Tails, spread: Spread | None
    ) -> CorrTest:
        """The test of independent rows, from what the core found."""
        tails = _student_tails(r, n, tails[0]) if distribution == "t" else tails
        return self._result(r, n, n, distribution, tails, spread)

    def under(self, pair: Pair, design: Design, time: Named) -> CorrTest:
        (x, _), (y, _) = pair
        for name, order in time.items() if len(x) == len(y) else ():
            design = design.in_series(order, name, [x, y], self.threads)
        r, n, worth, spread = self.measure.estimate(*pair, design, self.threads)
        tails = _tails(_atanh(r), *spread) if self.robust else _student_tails(r, round(worth), 0)
        distribution = "undefined" if math.isnan(r) else "t"
        return self._result(r, n, worth, distribution, tails, spread if self.robust else None)

    def _result(
        self, r: float, n: int, worth: float, source: str, tails: Tails, spread: Spread | None
    ) -> CorrTest:
        (less, greater), alternative = tails, self.alternative
        pvalue = {"less": less, "greater": greater}.get(alternative, 2 * min(less, greater, 0.5))
        spread = spread or (self.measure.fisher_variance(worth) or math.nan, math.inf)
        if math.isnan(r + spread[0]):
            ci = math.nan, math.nan
        elif alternative == "two-sided":
            ci = fisher_interval(r, spread, self.confidence)
        else:
            low, high = fisher_interval(r, spread, 2 * self.confidence - 1)
            ci = (-1.0, high) if alternative == "less" else (low, 1.0)
        return CorrTest(r, pvalue, ci, n, self.method, source, *spread)


def compare(
    r1: float | CorrTest,
    n1: int | CorrTest,
    r2: float | None = None,
    n2: int | None = None,
    method: str = "pearson",
    *,
    confidence: float = 0.95,
    robust: bool = True,
) -> Comparison:
    """Test whether the correlations of two independent samples differ, by Fisher's z.

    Where you have the rows, pass two results of :func:`corr_test`, as ``compare(first, second)``.
    That holds for skewed, weighted or grouped data too, of which four numbers tell nothing.

    Parameters
    ----------
    r1, r2 : float
        The correlations. NaN gives NaN.
    n1, n2 : int
        Their rows. Fewer than 4, or than 5 for Kendall, give NaN.
    method : {"pearson", "spearman", "kendall"}
        Sets the variance of ``atanh(r)``: 1/(n-3), max(1.06, 1 + r²/2)/(n-3) or 0.437/(n-4).
    confidence : float
        The level of the interval.
    robust : bool
        False gives Spearman's rho the classical 1.06/(n-3), which is too small for a strong one.

    Examples
    --------
    >>> import corrmine as cm
    >>> result = cm.compare(0.6, 80, 0.35, 120)
    >>> [round(value, 4) for value in (result.z, result.pvalue, *result.ci)]
    [2.2332, 0.0255, 0.0306, 0.4588]
    """
    positive("confidence", confidence, below=1)
    if isinstance(r1, CorrTest) and isinstance(n1, CorrTest) and r2 is None and n2 is None:
        if r1.method != n1.method:
            raise InputError(f"The tests are of different measures: {r1.method} and {n1.method}.")
        if r1.method not in LATENT:
            require_variance(r1.method, "compare")
        (a, *u), (b, *v) = ((test.statistic, test.variance, test.freedom) for test in (r1, n1))
    elif r2 is None or n2 is None:
        raise InputTypeError("compare takes r1, n1, r2 and n2, or two results of corr_test.")
    else:
        a, *u = _summary("1", r1, n1, method, robust)
        b, *v = _summary("2", r2, n2, method, robust)
    variance = u[0] + v[0]
    if not math.isfinite(a + b + variance):
        return Comparison(math.nan, math.nan, math.nan, (math.nan, math.nan))
    z = 0.0 if a == b else (_atanh(a) - _atanh(b)) / math.sqrt(variance)
    ci = zou_interval(a, (u[0], u[1]), b, (v[0], v[1]), confidence)
    # Welch's degrees of freedom, inverted.
    if doubt := (u[0] / variance) ** 2 / u[1] + (v[0] / variance) ** 2 / v[1]:
        pvalue = 2 * min(_tails(z, 1, 1 / doubt))
        return Comparison(z, pvalue, 1 - pvalue, ci)
    half = abs(z) / math.sqrt(2)
    return Comparison(z, math.erfc(half), math.erf(half), ci)


def _summary(which: str, r: Any, n: Any, method: str, robust: bool) -> tuple[float, float, float]:
    """A correlation, the variance of its z for normal data, and the freedom of that."""
    measure = measure_of(method, {})
    require_variance(method, "compare")
    if not math.isnan(number(f"r{which}", r)):
        between(f"r{which}", r, -1, 1)
    between(f"n{which}", n, 0, 1e300)
    return r, measure.fisher_variance(n, r if robust else 0) or math.nan, math.inf


def _tails(estimate: float, variance: float, freedom: float) -> tuple[float, float]:
    """The chances of at most and at least ``estimate``, where the truth is 0."""
    from scipy.special import stdtr

    if math.isnan(estimate):
        return math.nan, math.nan
    t = estimate / math.sqrt(variance) if variance < math.inf else 0
    return float(stdtr(freedom, t)), float(stdtr(freedom, -t))


def _atanh(r: float) -> float:
    return math.atanh(r) if abs(r) != 1 else math.copysign(math.inf, r)


def _student_tails(r: float, n: int, least: float) -> tuple[float, float]:
    """The chances of at most and at least ``r``. Neither is one minus a number near one."""
    from scipy.special import stdtr

    if math.isnan(r):
        return r, r
    if n <= 2:
        near, far = 0.5, 1.0
    else:
        rest = (1 - r) * (1 + r)
        near = float(stdtr(n - 2, -abs(r) * math.sqrt((n - 2) / rest))) if rest else 0.0
        far = 1 - near
    near = max(near, least)
    return (near, far) if r < 0 else (far, near)
