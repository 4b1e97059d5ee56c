import datetime as dt
import signal
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import corrmine as cm
from corrmine.measures import METHODS
from corrmine.tables import as_numbers

X = np.array([3, 0, 7, 1, 1, 5, 2, 6, 4, 7, 0, 3, 5, 2])
Y = np.array([2.0, 1, 9, 4, 0, 4, 3, 8, 8, 6, 2, 5, 7, 1])
WORDS = list("hgfedcba")
GAP = np.arange(len(X)) == 4
HOLED = [None if gap else int(v) for v, gap in zip(X, GAP, strict=True)]
NANOS = X + 1_700_000_000 * 10**9

WHOLE = {
    **{
        code: X.astype(code)
        for code in ["i1", "u1", "i2", "u4", "u8", "f2", "f4", ">f8", ">i8", "g", "O"]
    },
    "list": X.tolist(),
    "tuple": tuple(X),
    "generator": X,
    "strided": np.repeat(X, 3).astype(float)[::3],
    "reversed": X[::-1].astype(float)[::-1],
    "unaligned": np.frombuffer(b"\0" + X.astype(float).tobytes(), offset=1),
    "chunks": pl.concat([pl.Series(X[:5] * 1.0), pl.Series(X[5:] * 1.0)], rechunk=False),
    "pandas": pd.Series(X, index=X[::-1]),
    "index": pd.Index(X),
    "arrow": pa.chunked_array([X[:5], X[5:]]),
    "dates": [dt.date(2020, 1, 1 + v) for v in X],
    "days": X.astype("M8[D]"),
    "picoseconds": X.astype("m8[ps]"),
    "times": pl.Series([dt.time(v) for v in X]),
    "zoned": pd.Series(NANOS.astype("M8[ns]")).dt.tz_localize("Europe/Berlin"),
    "enum": pl.Series([WORDS[v] for v in X], dtype=pl.Enum(WORDS)),
    "int64 top": X + (2**63 - 8),
    "int64 bottom": X + -(2**63),
    "uint64 top": X.astype("u8") + np.uint64(2**64 - 8),
    "across a carry": X + (2**62 - 4),
    "int128": pl.Series([2**100 + int(v) for v in X], dtype=pl.Int128),
    "huge ints": [10**400 + int(v) for v in X],
    "decimal": pl.Series([Decimal(f"123456789012345678.0000{v}") for v in X]),
    "decimals": [Decimal(f"1.0000000000000000000000{v}") for v in X],
    "ints beside floats": [2**53 + int(v) if v else 2.0**53 for v in X],
    "fractions": [Fraction(int(v), 3) for v in X],
    "extended": 1 + X * np.finfo(np.longdouble).eps,
}
GAPPED = {
    "list": HOLED,
    "masked": np.ma.masked_array(np.where(GAP, 2**62, X), GAP),
    "masked floats": np.ma.masked_array(X * 1.0, GAP),
    "polars": pl.Series(HOLED),
    "polars floats": pl.Series(HOLED, dtype=pl.Float32),
    "nullable": pd.Series(HOLED, dtype="Int64") + 2**62,
    "arrow-backed": pd.Series(HOLED, dtype="int64[pyarrow]"),
    "objects": pd.Series([pd.NA if v is None else v + 2**70 for v in HOLED]),
    "nat": np.where(GAP, np.datetime64("NaT", "ns"), NANOS.astype("M8[ns]")),
    "categories": pd.Categorical.from_codes(np.where(GAP, -1, X), WORDS, ordered=True),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_every_kind_of_column_keeps_its_digits(kind):
    for method in METHODS:
        x = iter(X) if kind == "generator" else WHOLE[kind]
        assert cm.corr(x, Y, method) == pytest.approx(cm.corr(X * 1.0, Y, method), abs=1e-13)


@pytest.mark.parametrize("kind", GAPPED)
def test_every_kind_of_gap_is_dropped(kind):
    for method in METHODS:
        expected = cm.corr(Y[~GAP], X[~GAP], method)
        assert cm.corr(Y, GAPPED[kind], method) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("x", [X > 2, (X > 2).tolist(), pl.Series(X > 2), pd.array(X > 2)])
def test_booleans_are_zero_and_one(x):
    assert cm.corr(x, Y) == pytest.approx(np.corrcoef(X > 2, Y)[0, 1])


def test_categories_follow_their_declared_order():
    x = pl.Series(
        ["hot", "cold", "warm", "mild", "hot", "cold"],
        dtype=pl.Enum(["cold", "mild", "warm", "hot"]),
    )
    assert cm.corr(x, [30, 2, 21, 12, 28, 5], "spearman") == pytest.approx(0.9710083124552245)


@pytest.mark.parametrize("method", METHODS)
def test_distant_groups_of_large_integers_each_keep_their_digits(method):
    frame = pl.DataFrame(
        {"g": np.repeat([0, 1], len(X)), "x": np.r_[X - 2**62, X + 2**62], "y": np.r_[Y, Y]}
    )
    expected = pytest.approx(cm.corr(X, Y, method), abs=1e-13)
    assert cm.corr_by(frame, "x", "y", "g", method)["corr"].to_list() == [expected] * 2
    halved = frame.select("x", pl.when(g=1).then("y"))
    assert cm.corr_matrix(halved, method)[0, 1] == expected


def test_floats_are_neither_copied_nor_changed():
    for column in (Y, pl.Series(Y), pd.Series(Y, copy=False)):
        assert np.shares_memory(as_numbers(column, "y")[0], Y)
    masked = np.ma.masked_array(Y.copy(), GAP)
    cm.corr(X, masked)
    np.testing.assert_array_equal(masked.data, Y)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (X[:5], "same length, but have 5 and 14"),
        (["a"] * 14, "'x' must hold numbers.*text"),
        (X.astype(str), "Cast it|must hold numbers"),
        ([2**70, "a"] * 7, "must hold numbers"),
        (pd.Categorical(X), "unordered|Categorical"),
        (pl.Series(["a"] * 14, dtype=pl.Categorical), "unordered|Categorical"),
        (X * 1j, "complex"),
        (np.ones((14, 2)), "one dimension"),
        ([[1, 2]] * 14, "must hold numbers"),
        (3.0, "array or a list"),
        ("price", "array or a list"),
        (None, "array or a list"),
        (pl.DataFrame({"x": X}), "Column 'x'|column 'x'"),
    ],
)
def test_bad_columns_are_named(x, message):
    with pytest.raises(cm.CorrmineError, match=message):
        cm.corr(x, Y)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("kendal", {}, "Did you mean 'kendall'"),
        (["kendall"], {}, "Unknown method"),
        ("pearson", {"alpha": 0.5}, "option of 'mic'"),
        ("mic", {"alhpa": 0.5}, "Did you mean 'alpha'"),
        ("mic", {"alpha": 0}, "alpha must be"),
        ("mic", {"c": float("nan")}, "c must be"),
        ("rdc", {"k": 2.5}, "k must be"),
        ("rdc", {"seed": -1}, "seed must be"),
        ("pearson", {"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_named(method, options, message):
    with pytest.raises((cm.InputError, cm.InputTypeError), match=message):
        cm.corr(X, Y, method, **options)


@pytest.mark.parametrize("method", ["mic", "hsic"])
def test_quadratic_measures_refuse_too_many_rows(method):
    x = np.arange(200_001.0)
    table = {"x": x, "y": x, "g": x * 0}
    for call in (
        lambda: cm.corr(x, x, method),
        lambda: cm.corr_test(x, x, method),
        lambda: cm.corr_matrix(table, method),
        lambda: cm.corr_by(table, "x", "y", "g", method),
    ):
        with pytest.raises(cm.LimitError, match="at most 200000 rows"):
            call()


def test_other_limits():
    x = np.arange(100_000.0)
    with pytest.raises(cm.LimitError, match="alpha=1"):
        cm.corr(x, x, "mic", alpha=1)
    with pytest.raises(cm.LimitError, match="at most 90 permutations"):
        cm.corr_test(x, x, "hsic")
    with pytest.raises(cm.LimitError, match="30000 columns"):
        cm.corr_matrix(np.zeros((2, 30_001)))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
@pytest.mark.parametrize("method", ["mic", "hsic", "distance"])
def test_ctrl_c_stops_work_that_would_take_minutes(method):
    x, y = np.random.default_rng(0).random((2, 200_000))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            cm.corr_test(x, y, method, permutations=1_000_000 if method == "distance" else 20)
    finally:
        signal.signal(signal.SIGALRM, before)
