"""Kinds of input on which other libraries have gone wrong, for every measure they can touch."""

import math
from fractions import Fraction

import numpy as np
import pytest

import corrmine as cm
from corrmine.measures import METHODS

INF, NAN = math.inf, math.nan
METRIC = ["pearson", "distance", "hsic"]
ORDINAL = [method for method in METHODS if method not in METRIC]
X, Y = np.random.default_rng(5).integers(0, 14, (2, 40)).cumsum(axis=0).astype(float)

every_measure = pytest.mark.parametrize("method", METHODS)


def same(value):
    return pytest.approx(value, abs=1e-13)


def from_table(counts):
    x, y = np.indices(np.shape(counts)).reshape(2, -1)
    return np.repeat(x, np.ravel(counts)), np.repeat(y, np.ravel(counts))


@pytest.mark.parametrize(
    ("method", "x", "y", "expected"),
    [
        ("spearman", [5, 2, 2, 9, 5, 2, 7, 9], [3, 1, 4, 8, 3, 6, 6, 2], 0.21256643739415101),
        ("spearman", [4, None, 1, 7, 3, 9, 5], [2, 8, 5, None, 1, 6, 7], 0.6),
        ("spearman", [4, NAN, 1, 7, 3], [2, 8, 5, 6, 1], 0.4),
        ("spearman", [INF, 2, -INF, 5, INF, 0.5], [9, 1, 2, 4, 7, 3], 0.8116794499134278),
        ("kendall", [INF, 2, -INF, 5, INF, 0.5], [9, 1, 2, 4, 7, 3], 0.6900655593423543),
        (
            "pearson",
            np.add(4e15, [0, 1, 3, 4, 9, 11]),
            np.add(3e15, [2, 1, 5, 3, 8, 14]),
            0.9350832300077244,
        ),
        (
            "pearson",
            np.multiply(1e200, [1, 2, 4, 7, 8]),
            np.multiply(1e200, [3, 1, 6, 5, 9]),
            0.82163362512238,
        ),
        (
            "pearson",
            np.float32([0, 1, 3, 4, 9, 11]) + 1e7,
            np.float32([2, 1, 5, 3, 8, 14]),
            0.9350832300077244,
        ),
        (
            "distance",
            np.tile([0, 4000, 9000, 20000], 25_000),
            np.tile([7000, 0, 30000, 11000], 25_000),
            0.6554598779582135,
        ),
        ("xi", range(8), [0, 1, 1, 0, 2, 2, 0, 1], -0.10144927536231885),
        ("xi", [0, 0, 0, 1, 1, 1], range(6), 2 / 7),
        (
            "hoeffding",
            [1, 1, 2, 2, 3, 3, 4, 5, 5, 6],
            [2, 2, 1, 3, 3, 5, 4, 6, 6, 5],
            0.36799355158730157,
        ),
    ],
)
def test_known_values(method, x, y, expected):
    assert cm.corr(x, y, method) == same(expected)


def test_large_tables():
    x, y = from_table([[70000, 69500, 70100], [69900, 70400, 69800], [69700, 70200, 70600]])
    test = cm.corr_test(x, y, "kendall")
    assert (test.statistic, test.pvalue) == same((0.0016908411987840506, 0.13102827701287886))
    x, y = from_table(10_000 * np.array([[30, 10, 5], [10, 20, 10], [2, 8, 25]]))
    assert cm.corr(x, y, "somers_d") == same(0.5465968586387434)


def test_counts_past_2_to_the_63():
    """Five million rows in a table of four cells, where each measure has a closed form."""
    a, b, c, d = 2_000_000, 500_000, 1_000_000, 1_500_000
    n, surplus = a + b + c + d, a * d - b * c
    assert n**3 // 12 > 2**63
    x, y = (column.astype(float) for column in from_table([[a, b], [c, d]]))
    untied_x, untied_y = (a + b) * (c + d), (a + c) * (b + d)
    phi = surplus / math.sqrt(untied_x * untied_y)
    changes = (
        Fraction(2 * a * b, a + b) + Fraction(2 * c * d, c + d) + Fraction(a * d + b * c, untied_x)
    )
    half = Fraction(1, 2)
    r, s = (
        [half * (a + b + 1), a + b + half * (c + d + 1)],
        [half * (a + c + 1), a + c + half * (b + d + 1)],
    )
    terms = 0
    for count, i, j, below in [
        (a, 0, 0, 0),
        (b, 0, 1, a * half),
        (c, 1, 0, a * half),
        (d, 1, 1, a + (b + c) * half),
    ]:
        q = below + Fraction(count - 1, 4)
        outer = (r[i] - 2) * (s[j] - 2) * ((r[i] - 1) * (s[j] - 1) - 2 * (n - 2) * q)
        terms += count * ((n - 2) * (n - 3) * q * (q - 1) + outer)
    expected = {
        **dict.fromkeys(["pearson", "spearman", "kendall", "distance", "rdc"], phi),
        "kendall_a": surplus / math.comb(n, 2),
        "kendall_c": 4 * surplus / n**2,
        "gamma": surplus / (a * d + b * c),
        "somers_d": surplus / untied_x,
        "somers_d_symmetric": 2 * surplus / (untied_x + untied_y),
        "xi": float(1 - n * changes / (2 * untied_y)),
        "hoeffding": float(30 * terms / math.perm(n, 5)),
    }
    assert {method: cm.corr(x, y, method) for method in expected} == same(expected)


def test_rank_sums_past_2_to_the_63_without_ties():
    n, k = 4_000_000, 1_000_000
    x = np.arange(n, dtype=float)
    y = np.roll(x, k)
    assert cm.corr(x, y, "spearman") == same(1 - 6 * k * (n - k) / (n * n - 1))
    assert cm.corr(x, y, "kendall") == same(1 - 2 * k * (n - k) / math.comb(n, 2))


@every_measure
@pytest.mark.parametrize(
    "change",
    [
        lambda v: v + 4e15,
        lambda v: 1 + v * 2.0**-52,
        lambda v: v * 2.0**664,
        lambda v: v * 2.0**-664,
        lambda v: v * 5e-324,
        lambda v: (v - 13) * 2.0**1020,
        lambda v: np.finfo(float).max - (26 - v) * 2.0**971,
        lambda v: np.float32(v + 1e7),
        lambda v: v.astype(np.int64) * 2**58,
    ],
    ids=["offset", "ulps", "huge", "tiny", "subnormal", "whole range", "top", "float32", "int64"],
)
def test_shift_and_scale_change_nothing(method, change):
    expected = same(cm.corr(X, Y, method))
    assert cm.corr(change(X), change(Y), method) == expected
    assert cm.corr(change(X), Y, method) == expected
    assert cm.corr_matrix(np.column_stack([change(X), change(Y)]), method)[0, 1] == expected


def test_pearson_is_exact_beside_an_unlucky_centre():
    """The first complete row stands in for the centre here, and it is an outlier."""
    x, y = np.random.default_rng(0).integers(0, 9, (2, 50_000)) + 1e15
    x[1:40_000], x[0] = NAN, 1e15 + 1e4
    kept = ~np.isnan(x)
    assert cm.corr(x, y) == same(np.corrcoef(x[kept] - 1e15, y[kept] - 1e15)[0, 1])


@every_measure
@pytest.mark.parametrize("copies", [1, 8])
def test_equal_values_tie_whatever_their_bits(method, copies):
    x, y = np.tile(X - X[0], copies), np.tile(Y, copies)
    x[::5] = 0
    signed = x.copy()
    signed[::10] = -0.0
    assert cm.corr(signed, y, method) == cm.corr(x, y, method)


@every_measure
def test_every_kind_of_nan_is_dropped_with_its_partner(method):
    nans = np.array([0x7FF8 << 48, 0xFFF8 << 48, (0x7FF0 << 48) + 1], np.uint64).view(float)
    x, y = np.r_[nans, X, 1e300, INF], np.r_[1e300, -INF, 3, Y, nans[:2]]
    assert cm.corr(x, y, method) == same(cm.corr(X, Y, method))
    assert cm.corr_test(x, y, method, permutations=1).n == len(X)


@every_measure
def test_infinities_are_ordered_but_have_no_distance(method):
    x = np.where(X.max() == X, INF, np.where(X.min() == X, -INF, X))
    if method in ORDINAL:
        assert cm.corr(x, Y, method) == cm.corr(X, Y, method)
    else:
        assert math.isnan(cm.corr(x, Y, method))


@every_measure
def test_constant_or_short_columns_give_nan(method):
    squares = np.arange(301.0) ** 2
    for x, y in [
        ([0.7] * 301, squares),
        ([0.0, -0.0] * 5, range(10)),
        ([], []),
        ([1], [2]),
        ([None] * 9, range(9)),
    ]:
        assert math.isnan(cm.corr(x, y, method))
        assert math.isnan(cm.corr(y, x, method))
        assert math.isnan(cm.corr_test(x, y, method).pvalue)


@pytest.mark.parametrize("method", [m for m in METHODS if m != "xi"])
@pytest.mark.parametrize("rows", [7, 30, 1000])
def test_a_column_with_itself_never_passes_one(method, rows):
    x = np.arange(1, rows + 1) * 0.1
    value = cm.corr(x, x, method)
    if method in ("pearson", "spearman", "kendall", "kendall_a", "gamma", "somers_d", "hsic"):
        assert value == 1
    elif rows > 7:
        assert 1 - 1e-12 < value <= 1


@every_measure
def test_the_order_of_the_rows_changes_nothing(method):
    order = np.random.default_rng(0).permutation(len(X))
    assert cm.corr(X[order], Y[order], method) == same(cm.corr(X, Y, method))
