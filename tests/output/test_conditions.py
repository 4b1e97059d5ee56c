"""Each form of a condition selects the rows that plain Python picks."""

import datetime as dt
import math
import operator
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import corrmine as cm
from corrmine.subgroups import Condition
from tests.output.tools import HOSTILE, by_duckdb, by_polars, by_source, by_sqlite

DAY = 86_400


def stored(values, dtype):
    return pl.Series([*values, None], dtype=pl.Int64).cast(dtype)


# The values are in rising order.
ORDERED = {
    "float64": pl.Series([-math.inf, 1e-7, 0.3, 0.1 + 0.2, 123456.78901234567, 1e300, math.inf]),
    "nan": pl.Series([-1.5, 0.0, 2.0, math.inf, math.nan, None]),
    "float32": pl.Series([0.1, 0.10000001, 16777216, math.nan, None], dtype=pl.Float32),
    "int8": pl.Series([-128, 0, 127, None], dtype=pl.Int8),
    "int64": pl.Series([-(2**63), -(2**63) + 1, 2**53, 2**53 + 1, 2**63 - 1, None]),
    "uint64": pl.Series([0, 2**64 - 2, 2**64 - 1, None], dtype=pl.UInt64),
    "decimal": pl.Series([*map(Decimal, ["-0.10", "1" * 25 + ".01", "1" * 25 + ".02"]), None]),
    "date": pl.Series([dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(9999, 12, 31), None]),
    "time": stored([0, 1000, 2000, DAY * 10**9 - 1000], pl.Time),
    "datetime-ms": stored([-1, 0, 1, 10**12], pl.Datetime("ms")),
    "datetime-ns": stored([-1, 1, 2, 1000, 10**18], pl.Datetime("ns")),
    # The middle six are 02:20 to 02:40, twice, on the night that the clocks go back.
    "zoned": stored(
        [(1603585800 + minutes * 60) * 10**6 for minutes in (-99, -10, 0, 10, 50, 60, 70, 99)],
        pl.Datetime("us", "Europe/Berlin"),
    ),
    "zoned-summer": stored([0, 500, 1593561600 * 10**3], pl.Datetime("ms", "America/New_York")),
    "duration-ms": stored([0, 1500, 1501, 40 * DAY * 1000], pl.Duration("ms")),
    "duration-centuries": stored([10**13, 10**13 + 1], pl.Duration("ms")),
    "duration-ns": stored([0, 1000, 2000, 10**9], pl.Duration("ns")),
    "duration-negative": stored([-1_500_000, -1, 1], pl.Duration("us")),
    "enum": pl.Series(["low", "it's", "high", None], dtype=pl.Enum(["low", "it's", "high"])),
}
NOMINAL = {
    "text": pl.Series([*HOSTILE, "", "a\nb", "2020-01-01", None]),
    "categorical": pl.Series(["b", "it's", "^a.*$", None], dtype=pl.Categorical),
    "boolean": pl.Series([False, True, None]),
}
# Polars' SQL has no literal for these. Its intervals are nanoseconds, and end at 292 years.
NOT_IN_POLARS_SQL = ("zoned", "zoned-summer", "duration-negative", "duration-centuries")
# SQLite has no such types, and Python writes no nanoseconds into it.
NOT_IN_SQLITE = ("uint64", "decimal", "datetime-ns")


def plain_values(series):
    if series.dtype == pl.Decimal:
        return [None if value is None else f"{value:f}" for value in series]
    values = series.to_physical() if series.dtype.is_temporal() else series
    return [None if value != value else value for value in values]


def check(frame, condition, expected, kind=""):
    assert by_polars(frame, condition.expr) == expected, condition
    assert by_source(frame, f"data.filter({condition.code})") == expected, condition.code
    assert by_duckdb(frame, condition.sql) == expected, condition.sql
    if kind not in NOT_IN_SQLITE and not kind.startswith("duration"):
        assert by_sqlite(frame, condition.sql) == expected, condition.sql
    if kind not in NOT_IN_POLARS_SQL:
        assert by_polars(frame, pl.sql_expr(condition.sql)) == expected, condition.sql


@pytest.mark.parametrize("kind", [*ORDERED, *NOMINAL])
def test_every_type(kind):
    series = (ORDERED | NOMINAL)[kind].alias("x")
    frame, values = series.to_frame(), plain_values(series)
    present = [row for row, value in enumerate(values) if value is not None]
    tests = {"<=": operator.le, ">=": operator.ge} if kind in ORDERED else {"!=": operator.ne}
    for op, holds in (tests | {"=": operator.eq}).items():
        for place in present:
            expected = [row for row in present if holds(row, place)]
            check(frame, Condition.on(series, op, [values[place]]), expected, kind)
    check(frame, Condition.on(series, "is not null"), present, kind)
    check(frame, Condition.on(series, "is null"), list(range(len(present), len(values))), kind)
    if kind in ("text", "categorical"):
        check(frame, Condition.on(series, "in", values[:2]), present[:2])
        check(frame, Condition.on(series, "not in", values[:2]), present[2:])


@pytest.mark.parametrize("name", [*HOSTILE, "a.b", "select", "two\nlines"])
def test_a_name_means_that_column_alone(name):
    frame = pl.DataFrame({name: [1.0, 2.0, math.nan], "ab": [2, 1, 2]})
    check(frame, Condition.on(frame.get_column(name), ">=", [2.0]), [1])
    check(frame, Condition.on(frame.get_column(name), "is null"), [2])


@pytest.mark.parametrize("options", [{"diverse": False}, {"holdout": 0.3}])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_the_filters_of_a_search_agree(dtype, options):
    """They do so too on a table with NaN where the searched one had none."""
    rng = np.random.default_rng(0)
    columns = (rng.normal(size=(4, 400)) * [[1], [1], [1], [1e6]]).round(1)
    columns[1] += np.where(columns[2] > 0.25, 3, -3) * columns[0]
    searched = pl.DataFrame(dict(zip("xyab", columns.copy(), strict=True))).cast(dtype)
    columns[rng.random(columns.shape) < 0.1] = np.nan
    frame = pl.DataFrame(dict(zip("xyab", columns, strict=True))).cast(dtype)
    for table in (searched, frame):
        found = cm.mine(table, ("x", "y"), permutations=0, top=5, **options)
        assert found
        for subgroup in found:
            assert table.filter(subgroup.expr).height == subgroup.size
            rows = by_polars(frame, subgroup.expr)
            assert by_duckdb(frame, subgroup.sql) == by_sqlite(frame, subgroup.sql) == rows
            assert by_polars(frame, pl.sql_expr(subgroup.sql)) == rows
            assert by_source(frame, subgroup.code) == rows


A, B = pl.col("a"), pl.col("b")


@pytest.mark.parametrize(
    ("where", "text"),
    [
        (A >= 2, "a >= 2"),
        ((A >= 2) & (pl.col("c") == "yes") & (B < 7.5), "a >= 2 and c = 'yes' and b < 7.5"),
        (((A < 2) | (A > 9)) & B.is_not_null(), "(a < 2 or a > 9) and b is not null"),
        (A - (B - 1) > (A + B) * 0.1, "a - (b - 1) > (a + b) * 0.1"),
        (~A.is_in([1, 2]), "not (a in {1, 2})"),
        ((A - B).abs().is_between(1, 5), "abs(a - b) is between 1 and 5"),
        ((A >= 2).alias("large"), "large"),
    ],
)
def test_an_expression_reads_as_a_description(where, text):
    data = {"a": range(20), "b": [7 * i % 20 for i in range(20)], "c": ["yes", "no"] * 10}
    assert cm.evaluate(data, ("a", "b"), where).description == text
