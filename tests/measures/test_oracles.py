"""Each measure against another package, a published value or a search of every case."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import corrmine as cm

SCIPY = {
    "pearson": stats.pearsonr,
    "spearman": stats.spearmanr,
    "kendall": stats.kendalltau,
    "kendall_c": lambda x, y: stats.kendalltau(x, y, variant="c"),
    "somers_d": stats.somersd,
}


def related(rows, x_levels, y_levels, seed=0):
    u, v = np.random.default_rng(seed).random((2, rows))
    return np.floor(u * x_levels), np.floor((u * u + v) * y_levels / 2)


@pytest.mark.parametrize("method", SCIPY)
@given(rows=st.lists(st.tuples(st.integers(-4, 4), st.integers(-30, 30)), max_size=25))
def test_short_columns_equal_scipy(method, rows):
    x, y = np.array([(0, 1), (1, 0), *rows]).T
    assert cm.corr(x, y, method) == pytest.approx(SCIPY[method](x, y).statistic, abs=1e-13)


@pytest.mark.parametrize("rows", [1000, 150_000])
@pytest.mark.parametrize("levels", [(1e15, 1e15), (10, 10), (5, 1e15), (4e4, 3e3), (3e6, 3e6)])
def test_long_columns_equal_scipy(rows, levels):
    x, y = related(rows, *levels)
    for method in ("pearson", "spearman", "kendall", "kendall_c"):
        assert cm.corr(x, y, method) == pytest.approx(SCIPY[method](x, y).statistic, abs=1e-13)


@pytest.mark.parametrize("y_levels", [4, 1e15])
def test_xi_and_its_pvalue_equal_scipy(y_levels):
    x, y = related(3000, 1e15, y_levels)
    y[100:] = np.random.default_rng(1).permutation(y[100:])
    ours, theirs = cm.corr_test(x, y, "xi"), stats.chatterjeexi(x, y, y_continuous=y_levels > 4)
    assert (ours.statistic, ours.pvalue) == pytest.approx(tuple(theirs), rel=1e-9)


def test_xi_is_the_mean_over_all_orders_of_tied_x():
    x, y = np.array([0, 0, 0, 1, 2, 2]), np.array([3, 1, 1, 5, 2, 4])
    orders = [list(p) for p in itertools.permutations(range(6)) if (np.diff(x[list(p)]) >= 0).all()]
    each = [stats.chatterjeexi(np.arange(6), y[order]).statistic for order in orders]
    assert cm.corr(x, y, "xi") == pytest.approx(np.mean(each))


# From dcor 0.7, which takes longer to import than all these tests take to run.
DCOR = [
    (1e15, 1e15, 0.6762464367016852),
    (10, 10, 0.6640105512300679),
    (5, 1e15, 0.6661164794185155),
    (900, 700, 0.6762246420851131),
]


@pytest.mark.parametrize(("x_levels", "y_levels", "expected"), DCOR)
def test_distance_equals_dcor(x_levels, y_levels, expected):
    i = np.arange(1500)
    u, v = i * 37 % 1511 / 1511, i * i * 53 % 3001 / 3001
    x, y = np.floor(u * x_levels), np.floor((u * u + v) * y_levels / 2)
    assert cm.corr(x, y, "distance") == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("method", ["hoeffding", "distance", "xi"])
def test_the_sweep_holds_on_long_columns(method):
    rows = 200_000
    x = np.random.default_rng(0).permutation(rows)
    expected = (rows - 2) / (rows + 1) if method == "xi" else 1
    assert cm.corr(x, -x, method) == pytest.approx(expected, abs=1e-11)


# From minepy 1.2.6: the defaults, est="mic_e", and alpha=0.7 with c=3.
MINEPY = [
    (20, "wave", 0.674205426727, 0.674205426727, 0.697907801002),
    (20, "noise", 0.47988683247, 0.265010457104, 0.6),
    (20, "tied", 0.739061328881, 0.739061328881, 0.808694969563),
    (20, "both", 0.536461051619, 0.406284850954, 0.543546524123),
    (150, "wave", 0.428564660473, 0.273339368083, 0.532611917513),
    (150, "noise", 0.270472014217, 0.127826409298, 0.375585675611),
    (150, "tied", 0.725849527565, 0.565664342595, 0.833423805743),
    (150, "both", 0.300815512846, 0.300815512846, 0.300815512846),
    (1000, "wave", 0.363057882251, 0.299974017817, 0.461335898283),
    (1000, "noise", 0.210118068784, 0.070227370687, 0.339133964533),
    (1000, "tied", 0.635206537065, 0.562149934061, 0.731995644576),
    (1000, "both", 0.332383881286, 0.332383881286, 0.332383881286),
]


@pytest.mark.parametrize(("rows", "shape", "usual", "mic_e", "finer"), MINEPY)
def test_mic_equals_minepy(rows, shape, usual, mic_e, finer):
    i = np.arange(rows)
    x, noise = i * 37 % 1009 / 1009, i * i * 53 % 997 / 997
    x, y = {
        "wave": (x, np.abs(x * 6 % 2 - 1) + noise),
        "noise": (x, noise),
        "tied": (x, np.floor(4 * (x - 0.5) ** 2 * 5 + 3 * noise)),
        "both": (np.floor(12 * x), np.floor(3 * x + 3 * noise)),
    }[shape]
    assert cm.corr(x, y, "mic") == pytest.approx(usual, abs=1e-11)
    assert cm.corr(x, y, "mic", estimator="mic_e") == pytest.approx(mic_e, abs=1e-11)
    assert cm.corr(x, y, "mic", alpha=0.7, c=3) == pytest.approx(finer, abs=1e-11)


@given(y=st.permutations(range(12)))
def test_mic_equals_a_search_of_every_cut(y):
    """Twelve rows with alpha 0.73 allow six cells, and divide evenly into two or three rows."""
    best = 0
    for order in (np.array(y), np.argsort(y)):
        for rows, columns in [(2, 2), (2, 3), (3, 2)]:
            for cuts in itertools.combinations(range(1, 12), columns - 1):
                parts = np.split(order * rows // 12, cuts)
                left = sum(len(p) / 12 * entropy(np.bincount(p) / len(p)) for p in parts)
                best = max(best, (math.log(rows) - left) / math.log(2))
    assert cm.corr(range(12), y, "mic", alpha=0.73) == pytest.approx(best, abs=1e-12)


def entropy(shares):
    return -sum(share * math.log(share) for share in shares.tolist() if share)


def test_rdc_finds_a_parabola_and_follows_its_seed():
    x, noise = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    assert cm.corr(x, x * x, "rdc") > 0.98
    assert cm.corr(x, noise, "rdc") < 0.12
    first, again, other = (cm.corr(x, noise, "rdc", seed=seed, s=5) for seed in (1, 1, 2))
    assert first == again != other
