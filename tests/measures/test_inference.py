import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy import stats

import corrmine as cm
from corrmine.measures import METHODS

SIDES = ["two-sided", "less", "greater"]
CONCORDANCE = ["kendall", "kendall_a", "kendall_c", "gamma", "somers_d", "somers_d_symmetric"]
DEPENDENCE = ["hoeffding", "distance", "mic", "hsic", "rdc", "xi"]


def related(rows, slope=0.4, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return x, slope * x + noise


def close(value, rel=1e-9):
    return pytest.approx(value, rel=rel, abs=0)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("rows", "slope"), [(2, 1), (3, 1), (40, -0.4), (500, 2)])
def test_pearson_equals_scipy(side, rows, slope):
    x, y = related(rows, slope)
    ours, theirs = cm.corr_test(x, y, "pearson", side, 0.9), stats.pearsonr(x, y, alternative=side)
    assert ours.pvalue == close(theirs.pvalue) or (rows == 2 and ours.pvalue == 0.5)
    classical = cm.corr_test(x, y, "pearson", side, 0.9, robust=False)
    assert classical.ci == close(tuple(theirs.confidence_interval(0.9)))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("slope", [-0.1, 2])
def test_large_samples_with_ties_equal_scipy(side, slope):
    x, y = np.round(related(600, slope))
    expected = stats.spearmanr(x, y, alternative=side).pvalue
    assert cm.corr_test(x, y, "spearman", side).pvalue == close(expected)
    expected = stats.kendalltau(x, y, alternative=side).pvalue
    for method in CONCORDANCE:
        assert cm.corr_test(x, y, method, side).pvalue == close(expected)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("rows", "slope"), [(2, 1), (9, -1), (50, 0), (50, -3), (120, 60)])
def test_kendall_is_exact_without_ties(side, rows, slope):
    x, y = related(rows, slope)
    expected = stats.kendalltau(x, y, method="exact", alternative=side).pvalue
    for method in CONCORDANCE:
        test = cm.corr_test(x, y, method, side)
        assert (test.pvalue, test.distribution) == (close(expected), "exact")


@pytest.mark.parametrize("method", [m for m in METHODS if m != "pearson" and "poly" not in m])
@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 6], [1, 1, 2, 4, 4, 4]])
def test_small_samples_equal_a_count_of_all_pairings(method, x):
    y = [2, 1, 3, 3, 7, 3]
    statistic = "kendall_a" if method in CONCORDANCE else method
    null = np.array([cm.corr(x, order, statistic) for order in itertools.permutations(y)])
    if np.isnan(null[0]):
        assert math.isnan(cm.corr_test(x, y, method).pvalue)
        return
    less, greater = np.mean(null <= null[0] + 1e-9), np.mean(null >= null[0] - 1e-9)
    test = cm.corr_test(x, y, method, "greater")
    assert (test.pvalue, test.distribution) == (close(greater), "exact")
    if method not in (*DEPENDENCE, "cramers_v", "eta"):
        assert cm.corr_test(x, y, method, "less").pvalue == close(less)


def test_known_small_samples():
    for method in ["spearman", *CONCORDANCE]:
        assert cm.corr_test([1, 2, 3, 4], [2, 4, 1, 3], method).pvalue == 1
        assert cm.corr_test([1, 2, 3, 4], [10, 20, 35, 70], method).pvalue == close(2 / 24)
        for rows in (14, 40, 150):
            perfect = cm.corr_test(range(rows), range(rows), method)
            assert perfect.pvalue == close(2 / math.factorial(rows))
    swapped = [1, 0, *range(2, 14)]
    assert cm.corr_test(range(14), swapped, "spearman").pvalue == close(2 * 14 / math.factorial(14))


@pytest.mark.parametrize("method", ["spearman", "kendall", "gamma"])
def test_rare_values_do_not_fake_a_finding(method):
    """The large-sample formulas give p below 1e-20 for each of these."""
    once = np.arange(100) == 0
    assert cm.corr_test(once, once, method, "greater").pvalue == close(1 / 100)
    twice = np.r_[1, 2, np.zeros(98)]
    assert cm.corr_test(twice, twice, method, "greater").pvalue == close(1 / 9900)

    rows = np.arange(5000)
    x, y = rows < 10, (rows >= 8) & (rows < 18)
    table = stats.contingency.crosstab(x, y).count
    for side in ("less", "greater"):
        expected = stats.fisher_exact(table, alternative=side).pvalue
        assert cm.corr_test(x, y, method, side).pvalue == close(expected)
        assert cm.corr_test(~x, ~y, method, side).pvalue == close(expected)

    x, y = np.where(rows < 6, rows + 1, 0), np.where((rows >= 5) & (rows < 11), rows, 0)
    test = cm.corr_test(x, y, method, "greater")
    assert test.distribution == "permutation"
    assert 0.001 < test.pvalue < 0.02


def test_the_far_tail_keeps_its_digits():
    x = np.arange(60)
    assert cm.corr_test(x, x + 7 * x % 11).pvalue == close(6.576383821369335e-45)
    test = cm.corr_test(*related(2000, 0.9))
    expected = mpmath.betainc(999, 0.5, 0, 1 - mpmath.mpf(test.statistic) ** 2, regularized=True)
    assert 0 < test.pvalue == close(float(expected)) and test.pvalue < 1e-200  # noqa: PT018


@pytest.mark.parametrize("method", DEPENDENCE)
def test_shuffles_are_seeded_and_find_a_parabola(method):
    x, noise = np.round(related(60, 0, seed=1), 1)
    assert cm.corr_test(x, x * x + noise / 9, method).pvalue == 1 / 1000
    first, again, other = (
        cm.corr_test(x, noise, method, seed=seed, n_jobs=jobs)
        for seed, jobs in [(1, 1), (1, 3), (2, 1)]
    )
    assert first.distribution == "permutation"
    assert first.pvalue == again.pvalue != other.pvalue


@pytest.mark.parametrize("method", METHODS)
def test_independent_columns_are_rejected_one_time_in_ten(method):
    draws = np.random.default_rng(0).poisson(2, (300, 2, 40))
    options = {"permutations": 39} if method in DEPENDENCE else {}
    rejected = np.mean([cm.corr_test(x, y, method, **options).pvalue <= 0.1 for x, y in draws])
    assert 0.04 < rejected < 0.16


def test_shuffles_can_replace_a_formula():
    x, y = related(50, 0.2)
    for method in ("pearson", "spearman", "gamma"):
        test = cm.corr_test(x, y, method, permutations=20_000)
        assert test.distribution == "permutation"
        assert test.pvalue == pytest.approx(cm.corr_test(x, y, method).pvalue, abs=0.02)


@pytest.mark.parametrize(("method", "variance"), [("spearman", 1.06 / 47), ("kendall", 0.437 / 46)])
def test_classical_rank_intervals_use_fiellers_variances(method, variance):
    test = cm.corr_test(*related(50), method, robust=False)
    ends = np.tanh(stats.norm.interval(0.95, np.arctanh(test.statistic), variance**0.5))
    assert test.ci == close(tuple(ends))
    z = (math.atanh(0.2) - math.atanh(0.7)) / math.sqrt(2 * variance)
    assert cm.compare(0.2, 50, 0.7, 50, method, robust=False).z == close(z)


def test_compare_equals_cocor():
    result = cm.compare(0.6, 80, 0.35, 120)
    expected = pytest.approx((2.2332, 0.0255, 0.9745, 0.0306, 0.4588), abs=5e-5)
    assert (result.z, result.pvalue, result.quality, *result.ci) == expected


def test_compare_at_the_edges():
    far = cm.compare(0.9, 500, 0.0, 500)
    assert far.pvalue == close(2 * stats.norm.sf(far.z))
    assert cm.compare(1, 10, 1, 10).pvalue == 1
    assert cm.compare(-1, 10, 0.5, 10).z == -math.inf
    assert math.isnan(cm.compare(0.5, 3, 0.1, 10).z)
    assert math.isnan(cm.compare(np.nan, 30, 0.1, 10).pvalue)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cm.compare(1.2, 10, 0, 10), "r1 must be"),
        (lambda: cm.compare(0, 10, "0", 10), "r2 must be"),
        (lambda: cm.compare(0, -1, 0, 10), "n1 must be"),
        (lambda: cm.compare(0, 10, 0, 10, "gamma"), "not for gamma"),
        (lambda: cm.corr_test([1, 2], [1, 2], confidence=95), "confidence must be"),
        (lambda: cm.corr_test([1, 2], [1, 2], alternative="two_sided"), "mean 'two-sided'"),
        (lambda: cm.corr_test([1, 2], [1, 2], "hsic", "less"), "no direction"),
        (lambda: cm.corr_test([1, 2], [1, 2], permutations=0), "permutations must be"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises((cm.InputError, cm.InputTypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("method", "tied"), [("distance", 0), ("distance", 1), ("hoeffding", 0), ("rdc", 0), ("rdc", 1)]
)
def test_the_limit_for_long_columns_agrees_with_shuffles(method, tied):
    x, y = related(1000, slope=0.06, seed=2)
    x, y = (np.round(x), np.exp(y).round()) if tied else (x, y)
    limit, shuffled = (cm.corr_test(x, y, method, permutations=count) for count in (None, 1999))
    assert limit.distribution == "asymptotic"
    error = math.sqrt(shuffled.pvalue * (1 - shuffled.pvalue) / 1999)
    assert limit.pvalue == pytest.approx(shuffled.pvalue, abs=4 * error)


def test_the_limit_of_distance_has_the_moments_of_its_eigenvalues():
    x, y = related(1000, slope=0.15)
    x = np.round(x, 1)
    centre = np.eye(1000) - 1 / 1000
    a, b = (-centre @ np.abs(v[:, None] - v) @ centre / 1000 for v in (x, y))
    mean, squares, cubes = (
        np.trace(np.linalg.matrix_power(a, k)) * np.trace(np.linalg.matrix_power(b, k))
        for k in (1, 2, 3)
    )
    spread = math.sqrt(2 * squares)
    expected = stats.pearson3.sf(1000 * (a * b).sum(), 8 * cubes / spread**3, mean, spread)
    assert cm.corr_test(x, y, "distance").pvalue == close(expected, 1e-6)


def test_one_far_row_in_both_long_columns_is_left_to_shuffles():
    x, y = related(1000, slope=0)
    x[0] = y[0] = 1e4
    test = cm.corr_test(x, y, "distance")
    assert (test.distribution, test.pvalue >= 0.001) == ("permutation", True)
