"""Weights, covariates, groups and series in the measures."""

import numpy as np
import pandas as pd
import pingouin
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import signal, stats

import corrmine as cm

ORACLES = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def confounded(rng, rows=300):
    a, b, x, y = rng.normal(size=(4, rows))
    return pd.DataFrame({"a": a, "b": b, "x": x + a - b, "y": y + 0.3 * x + 2 * a})


def coverage(tests, truth):
    return np.mean([test.ci[0] <= truth <= test.ci[1] for test in tests])


@pytest.mark.parametrize("method", ORACLES)
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_whole_weights_equal_repeated_rows(rng, method, digits):
    x, y = confounded(rng)[["x", "y"]].round(digits).to_numpy().T
    weights = rng.integers(0, 6, len(x))
    expected = ORACLES[method](np.repeat(x, weights), np.repeat(y, weights)).statistic
    for scale in (1, 1e-200, 1e200):
        assert cm.corr(x, y, method, weights=weights * scale) == pytest.approx(expected, abs=1e-12)
    test = cm.corr_test(x, y, method, weights=weights)
    assert (test.statistic, test.n) == (pytest.approx(expected), np.count_nonzero(weights))


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_partial_correlation_equals_pingouin(rng, method):
    data = confounded(rng).mask(rng.random((300, 4)) < 0.03)
    expected = pingouin.partial_corr(data, "x", "y", ["a", "b"], method=method).iloc[0]
    for bends in (True, False):
        test = cm.corr_test(
            data.x, data.y, method, adjust=data[["a", "b"]], bends=bends, robust=False
        )
        assert (test.n, test.statistic) == (expected["n"], pytest.approx(expected["r"], abs=1e-12))
        assert test.pvalue == pytest.approx(expected["p_val"], rel=1e-8)


def test_labels_and_weights_equal_least_squares(rng):
    data = confounded(rng).assign(
        site=rng.choice(list("pqrstu"), 300), sex=rng.choice(list("fm"), 300)
    )
    weights = rng.exponential(size=300)
    terms = sm.add_constant(
        pd.get_dummies(data[["a", "site", "sex"]], drop_first=True, dtype=float)
    )
    x, y = (sm.WLS(data[name], terms, weights).fit().resid for name in "xy")
    expected = np.cov(x, y, aweights=weights)
    found = cm.corr(
        data.x, data.y, adjust=data[["a", "site", "sex", "a"]], weights=weights, bends=False
    )
    assert found == pytest.approx(expected[0, 1] / np.sqrt(np.diag(expected).prod()), abs=1e-12)


@pytest.mark.parametrize("method", ORACLES)
@pytest.mark.parametrize(
    "shape",
    [
        lambda a, b: a**2,
        lambda a, b: 2 * np.sin(3 * a),
        lambda a, b: 3 * (a > 0.4),
        lambda a, b: 3 * ((a > 0) & (b < 0.5)),
        lambda a, b: a * b,
    ],
)
def test_a_confounder_of_any_shape_is_taken_out(rng, method, shape):
    a, b, x, y = rng.normal(size=(4, 4000))
    x, y = x + shape(a, b), y + shape(a, b)
    assert cm.corr(x, y, method, adjust=[a, b], bends=False) > 0.15
    assert abs(cm.corr(x, y, method, adjust=[a, b])) < 0.06


@pytest.mark.parametrize("method", ORACLES)
def test_the_variance_is_the_jackknifes(rng, method):
    x = rng.normal(size=200)
    x, y = x.round(1), (x * (0.5 + rng.normal(size=200))).round(1)
    weights = rng.uniform(1, 3, 200)
    without = [
        np.arctanh(cm.corr(x, y, method, weights=weights * (np.arange(200) != i)))
        for i in range(200)
    ]
    assert cm.corr_test(x, y, method, weights=weights).variance == pytest.approx(
        199 * np.var(without), rel=0.05
    )


@pytest.mark.parametrize("method", ORACLES)
@pytest.mark.parametrize(("rows", "tolerance"), [(3000, 1e-3), (60_000, 0.08)])
def test_equal_weights_leave_the_variance(rng, method, rows, tolerance):
    x = rng.normal(size=rows)
    y = np.where(rng.random(rows) < 0.05, np.nan, x * (0.5 + rng.normal(size=rows)))
    expected = cm.corr_test(x, y, method, weights=np.ones(rows)).variance
    assert cm.corr_test(x, y, method).variance == pytest.approx(expected, rel=tolerance)


def test_the_variance_by_group_agrees_with_statsmodels(rng):
    unit = rng.integers(0, 300, 4000)
    x, y = stats.zscore(rng.normal(size=(2, 300))[:, unit] + rng.normal(size=(2, 4000)), axis=1)
    # Near a correlation of 0, it has the variance of the slope of standardised columns.
    expected = (
        sm.OLS(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds={"groups": unit}).bse[1]
    )
    assert cm.corr_test(x, y, groups=unit).variance ** 0.5 == pytest.approx(expected, rel=0.02)
    assert cm.corr_test(x, y).variance ** 0.5 < 0.6 * expected


def test_intervals_hold_on_skewed_data(rng):
    draws = np.exp(rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (400, 500)))
    truth = np.expm1(0.6) / np.expm1(1)
    assert coverage([cm.corr_test(*draw.T) for draw in draws], truth) > 0.92
    assert coverage([cm.corr_test(*draw.T, robust=False) for draw in draws], truth) < 0.75
    tests = [cm.corr_test(*draw.T) for draw in draws]
    assert (
        np.mean(
            [cm.compare(a, b).pvalue < 0.05 for a, b in zip(tests[::2], tests[1::2], strict=True)]
        )
        < 0.08
    )


def test_a_strong_spearman_correlation_keeps_its_level(rng):
    draws = rng.multivariate_normal([0, 0], [[1, 0.97], [0.97, 1]], (3000, 200))
    tests = [cm.corr_test(*draw.T, "spearman") for draw in draws]
    assert coverage(tests, 6 / np.pi * np.arcsin(0.97 / 2)) > 0.935
    pairs = [
        (a.statistic, 200, b.statistic, 200) for a, b in zip(tests[::2], tests[1::2], strict=True)
    ]
    assert np.mean([cm.compare(*pair, "spearman").pvalue < 0.05 for pair in pairs]) < 0.065


def test_intervals_hold_in_a_shuffled_series(rng):
    time = rng.permutation(1000)
    draws = signal.lfilter([1], [1, -0.9], rng.normal(size=(300, 2, 1000)))[..., time]
    assert coverage([cm.corr_test(x, y, time=time) for x, y in draws], 0) > 0.91
    assert coverage([cm.corr_test(x, y) for x, y in draws], 0) < 0.6


@pytest.mark.parametrize("method", ["spearman", "xi"])
def test_tables_take_names_and_agree_with_the_pair(rng, method):
    data = pl.from_pandas(confounded(rng).assign(w=rng.exponential(size=300)))
    names = {"adjust": ["a", "b"]} | ({"weights": "w"} if method == "spearman" else {})

    def pair(rows, x="x", y="y"):
        return cm.corr(rows[x], rows[y], method, **{k: rows[v] for k, v in names.items()})

    matrix = cm.corr_matrix(data, method, **names)
    assert matrix.columns[:2] == ["x", "y"]
    assert (matrix["y"][0], matrix["x"][1]) == pytest.approx((pair(data), pair(data, "y", "x")))
    data = data.with_columns(k=pl.int_range(300) % 3)
    expected = pytest.approx([pair(data.filter(k=k)) for k in range(3)])
    assert cm.corr_by(data, "x", "y", "k", method, **names)["corr"].to_list() == expected
    grouped = data.group_by("k").agg(r=cm.expr.corr("x", "y", method, **names)).sort("k")
    assert grouped["r"].to_list() == expected


@pytest.mark.parametrize("method", [*ORACLES, "distance"])
def test_what_is_undefined_is_nan(method):
    x, y = np.arange(30.0), np.arange(30.0) * 7 % 11
    for a, b, z in [(x, y, x), (x * 0, y, y), ([], [], []), ([1], [2], [3]), (x, y, x * np.nan)]:
        assert np.isnan(cm.corr(a, b, method, adjust=[z]))
        if method in ORACLES:
            assert np.isnan(cm.corr_test(a, b, method, adjust=[z]).pvalue)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, -1, 1, 1]}, "negative in data row 2"),
        ({"weights": [1, 1, None, 1]}, "missing in data row 3"),
        ({"weights": [1, 1, 1, np.inf]}, "infinite in data row 4"),
        ({"weights": [0, 0, 0, 0]}, "is 0"),
        ({"weights": [1, 1]}, "2 values for 4 rows"),
        ({"weights": list("abab")}, "must hold numbers"),
        ({"weights": "w"}, "needs the values"),
        ({"adjust": ["age", "sex"]}, "needs the values"),
        ({"adjust": [1, 2, np.inf, 4]}, "infinite"),
        ({"groups": [1, 1, 1, 1]}, "one group"),
        ({"time": [1, None, 2, 3]}, "missing in 1 row"),
        ({"method": "xi", "groups": [1, 1, 2, 2]}, "groups is for pearson"),
        ({"permutations": 99, "weights": [1, 2, 3, 4]}, "Shuffles cannot allow for weights"),
    ],
)
def test_bad_designs_are_named(options, message):
    with pytest.raises((cm.InputError, cm.InputTypeError), match=message):
        cm.corr_test([1, 2, 3, 4], [1, 3, 2, 4], **options)
