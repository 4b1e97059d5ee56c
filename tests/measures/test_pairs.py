"""``corr_table`` against SciPy, statsmodels and the test of each pair alone."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import corrmine as cm
from corrmine.measures import METHODS

RANDOM = np.random.default_rng(0)
VALUES = (RANDOM.normal(size=(120, 3)) + RANDOM.normal(0, 0.5, (120, 1))).round(1)
FRAME = pl.DataFrame(VALUES, list("abc")).with_columns(
    b=pl.when(pl.int_range(120) % 9 > 0).then("b"),
    c=(10 * pl.col("c")).cast(pl.Int64) + 2**62,
    unit=pl.int_range(120) // 3,
    w=RANDOM.uniform(1, 3, 120),
)


def same_as_each_test(table, method, **options):
    for x, y, *found, _ in table.rows():
        test = cm.corr_test(FRAME[x], FRAME[y], method, **options)
        np.testing.assert_allclose(found, [test.n, test.statistic, *test.ci, test.pvalue], 1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_each_row_is_the_test_of_its_pair(method):
    options = {} if method in ("pearson", "spearman", "kendall") else {"permutations": 19}
    table = cm.corr_table(FRAME, method, columns=list("abc"), **options)
    assert table.height == (6 if method in ("somers_d", "xi", "eta") else 3)
    same_as_each_test(table, method, **options)


@pytest.mark.parametrize(
    "names", [{"weights": "w", "groups": "unit"}, {"adjust": "w", "time": "unit"}]
)
def test_a_design_names_its_columns(names):
    table = cm.corr_table(FRAME, "spearman", alternative="greater", **names)
    assert table["x", "y"].rows() == [("a", "b"), ("a", "c"), ("b", "c")]
    values = {option: FRAME[name] for option, name in names.items()}
    same_as_each_test(table, "spearman", alternative="greater", **values)


def test_an_array_against_scipy_and_holm():
    table = cm.corr_table(np.c_[VALUES, np.ones(120)], robust=False).drop_nans()
    tests = [stats.pearsonr(*VALUES.T[[i, j]]) for i, j in ((0, 1), (0, 2), (1, 2))]
    expected = [(t.statistic, *t.confidence_interval(), t.pvalue) for t in tests]
    np.testing.assert_allclose(table["corr", "ci_low", "ci_high", "p_value"], expected)
    holm = multipletests([t.pvalue for t in tests], method="holm")[1]
    np.testing.assert_allclose(table["p_adjusted"], holm)


def test_the_columns_that_suit_a_method():
    table = {"id": list("abcdef"), "kind": list("xxxyyy"), "flag": [0, 1] * 3, "size": range(6)}
    pairs = {m: cm.corr_table(table, m)["x", "y"].rows() for m in ("kendall", "cramers_v", "eta")}
    assert pairs == {
        "kendall": [("flag", "size")],
        "cramers_v": [("kind", "flag")],
        "eta": [("kind", "flag"), ("kind", "size"), ("flag", "size")],
    }
    with pytest.raises(cm.InputTypeError, match="'kind' must hold numbers"):
        cm.corr_table(table, columns=["kind", "size"])
    with pytest.raises(cm.InputError, match="No pair of columns suits pearson"):
        cm.corr_table(table, columns=["size"])
