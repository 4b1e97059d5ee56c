"""Every kind of table and of descriptor."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import corrmine as cm
from benches.search.tables import TARGETS, reference, targets
from tests.search.naive import random_table

RNG = np.random.default_rng(0)
LEVEL = RNG.integers(0, 6, 3000)
PAIR = targets(RNG, np.where(LEVEL >= 4, -0.6, 0.6))
KNOWN = pl.Series(RNG.random(3000) > 0.1)
WORDS = ["very low", "low", "middle", "high", "higher", "highest"]
STEP = pl.col("level")
DESCRIPTORS = {
    "int8": (STEP.cast(pl.Int8), "d >= 4"),
    "huge int": (STEP + 2**62, f"d >= {2**62 + 4}"),
    "huge unsigned": (STEP.cast(pl.UInt64) + pl.lit(2**64 - 9, pl.UInt64), f"d >= {2**64 - 5}"),
    "float": (STEP / 10, "d >= 0.4"),
    "float32": ((STEP / 10).cast(pl.Float32), "d >= 0.4"),
    "infinite": (pl.when(STEP >= 4).then(np.inf).otherwise(-np.inf), "d >= inf"),
    "decimal": (STEP.cast(pl.Decimal(10, 2)), "d >= 4.00"),
    "boolean": (STEP >= 4, "d = true"),
    "text": (STEP.replace_strict(range(6), WORDS), "d in {higher, highest}"),
    "categorical": (
        STEP.replace_strict(range(6), WORDS).cast(pl.Categorical),
        "d in {higher, highest}",
    ),
    "enum": (STEP.replace_strict(range(6), WORDS).cast(pl.Enum(WORDS)), "d >= higher"),
    "date": (pl.date(2020, 1, STEP + 1), "d >= 2020-01-05"),
    "time": (pl.time(STEP, 30), "d >= 04:30:00"),
    "duration": (pl.duration(days=STEP), "d >= 4d"),
    "nanoseconds": (
        pl.lit(dt.datetime(2020, 1, 1), pl.Datetime("ns"))
        + pl.duration(nanoseconds=STEP, time_unit="ns"),
        "d >= 2020-01-01 00:00:00.000000004",
    ),
    "zoned": (
        pl.datetime(2020, 1, 1, STEP, time_zone="Asia/Tokyo"),
        "d >= 2020-01-01 04:00:00+09:00",
    ),
}


@pytest.mark.parametrize("kind", DESCRIPTORS)
def test_each_kind_of_descriptor_with_nulls(kind):
    column, description = DESCRIPTORS[kind]
    frame = pl.DataFrame(PAIR | {"level": LEVEL}).select(*TARGETS, d=pl.when(KNOWN).then(column))
    best = cm.mine(frame, TARGETS, direction="lower", permutations=0)[0]
    assert best.description == description
    assert frame.select(best.expr).to_series().equals(KNOWN & pl.Series(LEVEL >= 4))


@pytest.mark.parametrize("missing", [None, np.nan])
def test_being_missing_is_a_condition(missing):
    frame = pl.DataFrame(PAIR).with_columns(
        d=pl.when(pl.Series(LEVEL >= 4)).then(missing).otherwise(1.5)
    )
    best = cm.mine(frame, TARGETS, permutations=0)[0]
    assert best.description == "d is null"
    assert frame.filter(best.expr).height == best.size == (LEVEL >= 4).sum()


@pytest.mark.parametrize("form", ["lazy", "pandas", "arrow", "dict", "csv", "parquet"])
def test_each_kind_of_table_gives_the_same_result(form, tmp_path):
    frame = random_table(0, 500, nulls=True)
    frame.fill_nan(None).write_csv(tmp_path / "t.csv")
    frame.write_parquet(tmp_path / "t.parquet")
    data = {
        "lazy": frame.lazy,
        "pandas": frame.to_pandas,
        "arrow": frame.to_arrow,
        "dict": lambda: {column.name: column.to_numpy() for column in frame},
        "csv": lambda: str(tmp_path / "t.csv"),
        "parquet": lambda: tmp_path / "t.parquet",
    }[form]()
    assert cm.mine(data, TARGETS, permutations=0).table.equals(
        cm.mine(frame, TARGETS, permutations=0).table
    )


def test_columns_that_cannot_describe_are_named():
    frame = random_table(0, 500).with_columns(
        one=1,
        nothing=None,
        comment=pl.format("text {}", pl.int_range(500)),
        nested=pl.concat_list("steps"),
    )
    result = cm.mine(frame, TARGETS, permutations=0)
    assert result.skipped == {
        "one": "constant",
        "nothing": "empty",
        "comment": "free text",
        "nested": "nested",
    }
    assert "comment (free text)" in str(result)


@pytest.mark.parametrize("model", ["pearson", "spearman", "kendall"])
def test_names_that_polars_reads_as_patterns(model):
    frame = random_table(0, 500, nulls=True)
    odd = frame.clone()
    odd.columns = ["^a.*$", "^.*$", "^c$", "*", "^x$", "^x|y$"]
    plain, found = (cm.mine(f, f.columns[-2:], model, permutations=5) for f in (frame, odd))
    assert found.table["score"].to_list() == plain.table["score"].to_list()
    assert [odd.filter(s.expr).height for s in found] == [s.size for s in plain]


@pytest.mark.parametrize("model", ["pearson", "spearman", "kendall"])
def test_targets_keep_digits_that_a_float_would_lose(model):
    frame = random_table(0, 500).with_columns((pl.col(TARGETS) * 20).cast(pl.Int64))
    shifted = frame.with_columns(pl.col("x") + 2**62)
    scores = [
        cm.mine(f, TARGETS, model, permutations=0).table["score"].to_list()
        for f in (frame, shifted)
    ]
    assert scores[1] == pytest.approx(scores[0], rel=1e-9)


def test_a_float_threshold_is_short_and_still_exact():
    frame = random_table(0, 400)
    result = cm.mine(frame, TARGETS, descriptors=["smooth"], diverse=False, permutations=0, top=50)
    assert all(frame.filter(pl.sql_expr(s.description)).height == s.size for s in result)
    assert max(len(str(c.values[0])) for s in result for c in s.conditions) <= 8


def test_a_near_copy_of_a_target_is_pointed_out():
    result = cm.mine(random_table(0, 500).with_columns(log_x=pl.col("x").exp()), TARGETS)
    assert "log_x is a near copy of the target x" in str(result)


@pytest.mark.parametrize("rare", [0, 40])
def test_a_long_text_column_with_few_levels_keeps_a_rare_one(rare):
    frame = pl.DataFrame(reference(60_000, numeric=2, nominal=1))
    row = pl.int_range(pl.len())
    odd = row.is_between(1, rare) if rare else pl.col("c0") == "b"
    level = pl.when(odd).then(pl.lit("maybe")).when(row % 3 == 0).then(pl.lit("no"))
    frame = frame.select(
        "x",
        y=pl.when(odd).then(0.01 * pl.col("y") - pl.col("x")).otherwise("y"),
        answer=level.otherwise(pl.lit("yes")),
    )
    best = cm.mine(frame, TARGETS, permutations=0)[0]
    assert (best.description, best.size) == ("answer = maybe", frame.filter(answer="maybe").height)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_frequent_level_is_found_among_more_than_can_be_named(dtype):
    frame = pl.DataFrame(reference(300_000, numeric=2, nominal=1))
    row = pl.int_range(pl.len())
    odd = row % 200 == 7
    name = pl.when(odd).then(pl.lit("odd")).when(row % 200 != 8).then(row.cast(pl.String))
    frame = frame.select(
        "x",
        y=pl.when(odd).then(0.1 * pl.col("y") - pl.col("x")).otherwise("y"),
        name=name.cast(dtype),
    )
    best = cm.mine(frame, TARGETS, "pearson", depth=1, permutations=0)[0]
    assert (best.description, best.size) == ("name = odd", 1500)
