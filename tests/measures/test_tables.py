"""Matrices, groups, expressions and the command line all agree with ``corr``."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest

import corrmine as cm
from corrmine.cli import main
from corrmine.measures import METHODS

every_measure = pytest.mark.parametrize("method", METHODS)


def awkward(rows):
    """Columns that are plain, tied, far from zero, constant, gapped, empty, infinite and spiked."""
    random = np.random.default_rng(rows)
    table = random.normal(size=(rows, 10)) + random.normal(size=(rows, 1))
    table[:, 1] = np.round(table[:, 1])
    table[:, 2] += 1e14
    table[:, 3] = 0.7
    table[:, 4:6][random.random((rows, 2)) < 0.3] = np.nan
    table[:, 5] = np.round(table[:, 5])
    table[:, 6] = np.nan
    table[-1:, 7] = np.inf
    table[:1, 8] = 1e200
    return table


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@every_measure
@pytest.mark.parametrize("rows", [0, 1, 30, 300])
def test_a_matrix_holds_corr_of_each_pair(method, rows):
    table = awkward(rows)
    expected = [[cm.corr(x, y, method) for y in table.T] for x in table.T]
    assert_same(cm.corr_matrix(table, method), expected)
    assert_same(cm.corr_matrix(np.asfortranarray(table), method), expected)


@pytest.mark.parametrize("shape", [(9001, 7), (1300, 131), (5, 300), (50, 1)])
@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_tall_and_wide_matrices_equal_pandas(shape, method):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=shape).round(2))
    found = cm.corr_matrix(frame, method, n_jobs=3)
    pd.testing.assert_frame_equal(found, frame.corr(method), rtol=0, atol=1e-13)
    np.testing.assert_array_equal(found, found.T)
    np.testing.assert_array_equal(found, cm.corr_matrix(frame.to_numpy().copy(), method, n_jobs=1))
    assert (np.diag(found) == 1).all()


def test_a_matrix_has_the_form_of_its_input():
    frame = pl.DataFrame({"a": [1, 2, 4], "*": [1.0, 3, 2], "word": list("xyz")})
    expected = np.corrcoef([1, 2, 4], [1, 3, 2])
    for data in (frame, frame.lazy(), frame.to_arrow(), frame.to_dict(as_series=False)):
        for columns in (["a", "*"], cs.numeric()):
            found = cm.corr_matrix(data, columns=columns)
            assert found.columns == ["a", "*"]
            assert_same(found, expected)
    assert list(cm.corr_matrix(frame.to_pandas(), columns=["*", "a"]).index) == ["*", "a"]
    assert_same(cm.corr_matrix([[1, 1], [2, 3], [4, 2], [None, 5]]), expected)
    assert_same(cm.corr_matrix(np.ma.masked_equal([[1, 1], [2, 3], [4, 2], [9, 5]], 9)), expected)
    assert_same(cm.corr_matrix(np.array([[1, 1], [2, 3], [4, 2]]) + 2**62), expected)
    with pytest.raises(cm.InputTypeError, match="'word' must hold numbers"):
        cm.corr_matrix(frame)
    with pytest.raises(cm.InputError, match="shape is"):
        cm.corr_matrix([1, 2, 3])
    with pytest.raises(cm.InputError, match="same length"):
        cm.corr_matrix({"a": [1, 2, 3], "b": [1, 2]})
    with pytest.raises(cm.InputError, match="nope"):
        cm.corr_matrix(frame, columns=pl.col("nope"))
    with pytest.raises(cm.InputError, match="no columns"):
        cm.corr_matrix(frame, columns=cs.temporal())


@pytest.fixture(scope="module")
def sales():
    random = np.random.default_rng(0)
    x, y = awkward(900)[:, [4, 1]].T
    store = pl.Series(random.geometric(0.2, 900)).replace(2, None)
    return pl.DataFrame({"store": store, "open": random.random(900) < 0.5, "x": x, "y": y})


@every_measure
def test_groups_and_expressions_hold_corr_of_each_group(sales, method):
    found = cm.corr_by(sales, "x", "y", ["store", "open"], method)
    assert found.columns == ["store", "open", "n", "corr"]
    parts = sales.partition_by("store", "open", as_dict=True)
    groups = [parts.pop(key) for key in found.select("store", "open").rows()]
    assert not parts
    assert found["n"].to_list() == [group["x"].is_not_nan().sum() for group in groups]
    assert_same(found["corr"], [cm.corr(group["x"], group["y"], method) for group in groups])

    expression = cm.expr.corr("x", pl.col("y"), method).alias("corr")
    keys = ["store", "open"]
    for engine in ("in-memory", "streaming"):
        grouped = sales.lazy().group_by(keys).agg(expression).collect(engine=engine)
        assert_same(grouped.sort(keys, nulls_last=True)["corr"], found["corr"])
    spread = sales.select(*keys, expression.over(keys)).unique(keys).sort(keys, nulls_last=True)
    assert_same(spread["corr"], found["corr"])
    assert_same(sales.select(expression).item(), cm.corr(sales["x"], sales["y"], method))


def test_expressions_take_filters_empty_groups_and_pickling(sales):
    kept = [pl.col(name).filter(pl.col("store") > 3) for name in "xy"]
    expression = cm.expr.corr(*kept, "kendall")
    found = sales.group_by("store").agg(expression).drop_nans().sort("store")
    expected = cm.corr_by(sales.filter(pl.col("store") > 3), "x", "y", "store", "kendall")
    assert found.rows() == expected.drop("n").drop_nans().rows()
    assert sales.clear().group_by("store").agg(expression).schema["x"] == pl.Float64
    copied = pl.Expr.deserialize(io.BytesIO(expression.meta.serialize()))
    assert sales.select(copied).item() == sales.select(expression).item()
    with pytest.raises(cm.InputError, match="same length"):
        sales.select(cm.expr.corr(kept[0], "y"))
    with pytest.raises(cm.InputError, match="Unknown method"):
        cm.expr.corr("x", "y", "tau")


def test_group_keys_may_have_any_name(sales):
    frame = sales.rename({"store": "n", "open": "^rows$"})
    assert cm.corr_by(frame, "x", "y", ["n", "^rows$"]).columns == ["n", "^rows$", "n_2", "corr"]
    assert cm.corr_by(sales.clear(), "x", "y", "store").shape == (0, 3)
    assert cm.corr_by(sales.to_pandas(), "x", "y", "open").equals(
        cm.corr_by(sales, "x", "y", "open")
    )
    with pytest.raises(cm.InputError, match="Did you mean 'store'"):
        cm.corr_by(sales, "x", "y", "stor")
    with pytest.raises(cm.InputError, match="at least one"):
        cm.corr_by(sales, "x", "y", [])


@pytest.fixture
def run(tmp_path, capsys):
    path = tmp_path / "table.csv"
    path.write_text("a,b,shop\n1,1,north\n2,3,north\n3,2,south\n4,4,south\n")

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main(["corr", str(path), *args])
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_command_prints_a_matrix(run):
    code, out, err = run("--method", "kendall")
    assert code == 0
    assert out.split() == ["column", "a", "b", "a", "1.000", "0.667", "b", "0.667", "1.000"]
    assert "shop" in err
    assert run("--format", "csv")[1] == "column,a,b\na,1.0,0.8\nb,0.8,1.0\n"


def test_the_command_tests_and_groups(run):
    (row,) = json.loads(run("--test", "--method", "spearman", "--format", "json")[1])
    assert (row["n"], row["corr"], row["p_value"]) == (4, 0.8, pytest.approx(8 / 24))
    assert run("--by", "shop", "--format", "csv")[1] == "shop,n,corr\nnorth,2,1.0\nsouth,2,1.0\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--method", "kendal"], "Did you mean 'kendall'"),
        (["--columns", "a", "shop"], "must hold numbers"),
        (["--columns", "a"], "two columns"),
        (["--by", "shop", "--test"], "no --test"),
    ],
)
def test_the_command_explains_bad_input(run, args, message):
    code, out, err = run(*args)
    assert (code, out) == (1, "")
    assert message in err


def test_a_wide_matrix_takes_gaps_constants_and_extreme_columns():
    table = np.random.default_rng(0).normal(size=(40, 531))
    table[::3, 5], table[:, 270] = np.nan, 2.0
    expected = pd.DataFrame(table).corr()
    table[:, 530] *= 1e200
    np.testing.assert_allclose(cm.corr_matrix(table), expected, rtol=0, atol=1e-13)
