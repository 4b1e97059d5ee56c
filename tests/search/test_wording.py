"""Rules read plainly, and row numbers and ids stay out of them."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import corrmine as cm
from benches.search.tables import TARGETS, targets
from corrmine.rules import Condition, all_of, readable, text_of
from tests.output.tools import by_duckdb, by_polars

ROWS = 2000
RNG = np.random.default_rng(0)
ROW = np.arange(ROWS)
LATE = pl.DataFrame(targets(RNG, np.where(ROW >= 1400, -0.6, 0.6)) | {"u": RNG.random(ROWS)})


def planted(inside, **columns):
    return pl.DataFrame(targets(np.random.default_rng(1), np.where(inside, -0.6, 0.6)) | columns)


@pytest.mark.parametrize(
    ("op", "levels", "text"),
    [
        ("in", "abx", "town in {a, b}"),
        ("in", "axy", "town = a"),
        ("not in", "ax", "town != a"),
        ("not in", "abc", "town in {d, e}"),
        ("not in", "abxy", "town not in {a, b}"),
    ],
)
def test_a_set_has_no_level_that_another_condition_excludes(op, levels, text):
    frame = pl.DataFrame({"town": [*"abcdexyz", None], "land": [*"nnnnnsss", "n"]})
    rule = Condition.on(frame["land"], "=", ["n"]), Condition.on(frame["town"], op, list(levels))
    plain = readable(rule, frame)
    assert text_of(plain) == f"land = n and {text}"
    assert frame.filter(all_of(plain)).equals(frame.filter(all_of(rule)))


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Float64])
@pytest.mark.parametrize("value", [0, 1])
def test_a_column_of_zeros_and_ones_reads_as_an_equality(dtype, value):
    inside = ROW % 4 == 0
    frame = planted(inside, smoker=pl.Series(inside == value).cast(dtype))
    best = cm.mine(frame, TARGETS, permutations=0)[0]
    assert (best.description, best.size) == (f"smoker = {value}", 500)
    assert by_duckdb(frame, best.sql) == by_polars(frame, best.expr) == ROW[inside].tolist()


def test_a_late_two_keeps_the_threshold():
    frame = pl.DataFrame({"children": [0, 1] * 100 + [2]})
    rule = (Condition.on(frame["children"], ">=", [1]),)
    assert readable(rule, frame) == rule


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_date_has_no_midnight(zone):
    days = pl.Series([dt.datetime(2024, 3, 1 + row % 4) for row in ROW]).dt.replace_time_zone(zone)
    frame = planted(ROW % 4 == 3, sold=days)
    best = cm.mine(frame, TARGETS, permutations=0)[0]
    assert best.description == "sold >= 2024-03-04"
    assert by_duckdb(frame, best.sql) == by_polars(frame, best.expr)


def test_a_long_set_is_shortened_in_print_alone(tmp_path):
    shop = np.arange(20_000) % 40
    frame = planted(shop < 10, shop=[f"s{number:02}" for number in shop])
    result = cm.mine(frame, TARGETS, permutations=0)
    result.save(tmp_path / "saved.json")
    best = cm.load(tmp_path / "saved.json")[0]
    for text in repr(result), result._repr_html_(), best.sentence:
        assert "shop in {s00, s01, s02, s03, ... 6 more}" in text
    assert all("s09" in text for text in (best.description, best.sql, best.code))
    assert frame.filter(best.expr).height == 5000


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("X", ROW + 1, "a row number"),
        ("Unnamed: 0", ROW * 1.0, "a row number"),
        ("rownames", 3 * ROW + 7, "an id"),
        ("invoice_no", 7 * ROW + 10**12, "an id"),
        ("patientID", ROW // 10, "an id"),
    ],
)
def test_an_id_describes_only_when_asked_for(name, values, reason):
    frame = LATE.with_columns(pl.Series(name, values))
    result = cm.mine(frame, TARGETS, permutations=0)
    assert result.skipped == {name: reason}
    assert not result.significant
    assert name not in cm.scan(frame, depth=1, permutations=0).targets
    for table, options in [
        (frame, {"descriptors": [name, "u"]}),
        (frame, {"diverse": False}),
        (frame.drop("u"), {}),
    ]:
        assert name in cm.mine(table, TARGETS, permutations=0, **options)[0].description


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("day", ROW),
        ("t", ROW + 1),
        ("year", 1900 + ROW // 20),
        ("share", ROW / ROWS),
        ("income", np.sort(RNG.choice(10**6, ROWS, replace=False))),
        ("number of staff", ROW // 50),
        ("site_id", ROW // 200),
        ("lipid", ROW // 10),
        ("sold", ROW.astype("datetime64[D]")),
    ],
)
def test_a_time_or_a_sorted_measurement_is_no_id(name, values):
    result = cm.mine(LATE.with_columns(pl.Series(name, values)), TARGETS, permutations=0)
    assert not result.skipped
    assert result[0].conditions[0].column == name


@pytest.mark.parametrize(("filled", "noted"), [(3, False), (10, False), (200, True)])
def test_a_near_copy_needs_enough_rows(filled, noted):
    frame = LATE.with_columns(twin=pl.when(pl.Series(filled > ROW)).then("x"))
    assert bool(cm.mine(frame, TARGETS, permutations=0).notes) == noted


def test_a_near_copy_describes_only_when_asked_for():
    frame = LATE.with_columns(rounded=pl.col("x").round(2), y=pl.col("y") + pl.col("x").abs())
    result = cm.mine(frame, TARGETS)
    assert "rounded is a near copy of the target x" in result.notes[0]
    assert not any("rounded" in subgroup.description for subgroup in result)
    asked = cm.mine(frame, TARGETS, descriptors=["rounded", "u"])
    assert "rounded" in asked[0].description


def test_rows_with_equal_targets_are_noted_and_no_claim():
    frame = LATE.head(1400).with_columns(y=pl.when(pl.col("u") < 0.3).then("x").otherwise("y"))
    result = cm.mine(frame, TARGETS)
    assert f"x and y are equal in {(frame['u'] < 0.3).sum()} rows" in result.notes[0]
    assert not result.claims


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64, pl.Int32])
@pytest.mark.parametrize("op", ["<=", ">="])
def test_a_round_threshold_selects_the_searched_rows_in_every_form(dtype, op):
    scale, cut = (10**6, 300_000) if dtype == pl.Int32 else (1, 0.3)
    dose = pl.Series(np.random.default_rng(2).random(6000) * scale).cast(dtype)
    frame = planted(dose <= cut if op == "<=" else dose >= scale - cut, dose=dose)
    best = cm.mine(frame, TARGETS)[0]
    assert best.description == f"dose {op} {cut if op == '<=' else round(scale - cut, 1)}"
    assert len(rows := by_polars(frame, best.expr)) == best.size
    assert by_duckdb(frame, best.sql) == rows
