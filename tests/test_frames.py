import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import corrmine as cm
from corrmine.io import as_frame
from corrmine.tables import col, get_column, require_numeric, unique_names

DAY, MOMENT = dt.date(2020, 1, 2), dt.datetime(2020, 1, 2, 3)
PLAIN = {"x": [1, 2], "y": [0.5, None], "s": ["a", None]}


@pytest.mark.parametrize("make", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_every_kind_of_table(make):
    assert_frame_equal(as_frame(make(PLAIN)), pl.DataFrame(PLAIN))


def test_a_path_and_an_arrow_stream(tmp_path):
    pl.DataFrame(PLAIN).write_csv(tmp_path / "t.csv")
    assert_frame_equal(as_frame(tmp_path / "t.csv"), pl.DataFrame(PLAIN))
    assert_frame_equal(as_frame(pa.table(PLAIN).to_reader()), pl.DataFrame(PLAIN))


def objects(*values):
    return pd.Series(values, dtype=object)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        (pd.array([1, None], "Int32"), pl.Int32, [1, None]),
        (pd.array([True, None], "boolean"), pl.Boolean, [True, None]),
        (pd.array(["a", None], "string[python]"), pl.String, ["a", None]),
        (pd.array([1, None], "int64[pyarrow]"), pl.Int64, [1, None]),
        (pd.arrays.SparseArray([0.0, 2.0]), pl.Float64, [0, 2]),
        (pd.Series([MOMENT, None], dtype="M8[s]"), pl.Datetime, [MOMENT, None]),
        (pd.period_range("2020-01-02", periods=1), pl.Datetime, [dt.datetime(2020, 1, 2)]),
        (
            pd.Series([MOMENT]).dt.tz_localize("Europe/Paris"),
            pl.Datetime,
            [dt.datetime(2020, 1, 2, 2, tzinfo=dt.UTC)],
        ),
        (objects(1, 2.5, None, pd.NA), pl.Float64, [1, 2.5, None, None]),
        (objects(1, np.nan, np.int8(3)), pl.Int64, [1, None, 3]),
        (objects(True, np.nan), pl.Boolean, [True, None]),
        (objects("a", 1, np.nan), pl.String, ["a", "1", None]),
        (objects(Decimal("1.5"), 2), pl.Float64, [1.5, 2]),
        (objects(DAY, pd.NaT), pl.Date, [DAY, None]),
        (objects(DAY, MOMENT), pl.Datetime, [dt.datetime(2020, 1, 2), MOMENT]),
        (objects([1], None), pl.Object, [[1], None]),
        ([1, 2**70], pl.Int128, [1, 2**70]),
        ([1, 2.5], pl.Float64, [1, 2.5]),
        (range(2), pl.Int64, [0, 1]),
        (np.ma.array([1, 2], mask=[0, 1]), pl.Int64, [1, None]),
        (np.ma.array(["a", "b"], mask=[1, 0]), pl.String, [None, "b"]),
        (np.array([1, 2], ">i4"), pl.Int32, [1, 2]),
        (np.array([1.5], np.float16), pl.Float64, [1.5]),
        (np.array(["2020-01-02", "NaT"], "M8[D]"), pl.Date, [DAY, None]),
    ],
)
def test_kinds_of_column(values, dtype, expected):
    column = as_frame({"v": values})["v"]
    assert column.dtype == dtype
    assert column.to_list() == expected


def test_a_mask_leaves_the_callers_array_alone():
    values = np.ma.array([1.0, 2.0], mask=[0, 1])
    as_frame({"v": values})
    assert values.data.tolist() == [1, 2]


@pytest.mark.parametrize("make", [lambda frame: frame, pa.table])
def test_categoricals_keep_their_declared_order(make):
    sizes = pd.Categorical(["high", None, "low"], ["low", "mid", "high"], ordered=True)
    frame = as_frame(make(pd.DataFrame({"o": sizes, "u": sizes.as_unordered()})))
    assert frame.dtypes == [pl.Enum(["low", "mid", "high"]), pl.Categorical]
    assert frame.rows() == [("high", "high"), (None, None), ("low", "low")]


def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None\n"
        "import pandas as pd; from corrmine.io import as_frame\n"
        "frame = pd.DataFrame({'s': ['a', None], 'c': pd.Categorical([2, 1], ordered=True)})\n"
        "assert as_frame(frame).rows() == [('a', '2'), (None, '1')]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_labels_become_distinct_names():
    frame = pd.DataFrame([[1, 2, 3, 4]], columns=[0, "x", "x", ("a", "b")])
    assert as_frame(frame).row(0, named=True) == {"0": 1, "x": 2, "x_2": 3, "a_b": 4}
    assert unique_names(["x", "x", "x_2", ""]) == ["x", "x_3", "x_2", "column_4"]


def test_names_are_not_patterns():
    frame = as_frame({"^a.*$": [1], "ab": [2], "*": [3]})
    assert frame.select(col("^a.*$"), col("*")).row(0) == (1, 3)
    assert get_column(frame, "*").item() == 3
    with pytest.raises(cm.InputError, match="'ask'"):
        require_numeric(pl.Series("^a.*$", ["1", "2", "ask"]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2], "b": [1]}, "'a' has 2 values and 'b' has 1"),
        ({"a": 1}, "'a' must be an array"),
        ({"a": np.ones((2, 2))}, "one dimension"),
        ({"a": np.array([1j])}, "complex"),
        (pl.Series([1]), "got Series"),
        (None, "got NoneType"),
    ],
)
def test_what_is_no_table(data, message):
    with pytest.raises(cm.CorrmineError, match=message):
        as_frame(data)


def test_a_word_among_numbers_is_pointed_out():
    prices = pl.Series("price", ["1", None, "2,5", "ask", "4", "5"])
    with pytest.raises(cm.InputError, match=r"target 'price'.*row 4 has 'ask'.*na_values.*--na-v"):
        require_numeric(prices, "target")


def test_which_types_count_as_numeric():
    require_numeric(pl.Series([True]))
    require_numeric(pl.Series([DAY]), ordered=True)
    with pytest.raises(cm.InputTypeError, match="Date"):
        require_numeric(pl.Series([DAY]))
    with pytest.raises(cm.InputTypeError, match="text such as 'red'"):
        require_numeric(pl.Series(["red", "blue", "3"]))


@pytest.mark.parametrize(
    "value", ["a", 1, 1.5, True, dt.date(2020, 1, 2), dt.datetime(2020, 1, 2, tzinfo=dt.UTC)]
)
def test_objects_have_one_type_across_pieces(value, monkeypatch):
    monkeypatch.setattr("corrmine.tables._series.PIECE", 2)
    values = [None, None, value, None, value, value, None]
    found = as_frame(pd.DataFrame({"a": pd.Series(values, dtype=object)}))["a"]
    assert found.to_list() == values
    assert found.dtype == pl.Series(values).dtype
