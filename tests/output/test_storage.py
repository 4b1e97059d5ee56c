import datetime as dt
import json
import math
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import corrmine as cm
from corrmine.subgroups import Condition
from tests.output.test_conditions import NOMINAL, ORDERED, plain_values
from tests.output.tools import MODELS, by_polars, by_source, wider

VERSION_1 = Path(__file__).with_name("result-v1.json")
TARGETS = ("lotsize", "price")
PLAIN = {"diverse": False, "permutations": 0}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.json"


def again(result, path, **options):
    result.save(path)
    json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)
    return cm.load(path, **options)


@pytest.mark.parametrize(("model", "targets"), MODELS)
def test_every_model_comes_back(model, targets, houses, path):
    result = cm.mine(houses[::2], targets, model, depth=1, top=2, permutations=0)
    loaded = again(result, path, model=model if callable(model) else None)
    for copy in loaded, pickle.loads(pickle.dumps(result)):
        assert copy == result
        assert repr(copy) == repr(result)
        assert copy[0].data is None
        assert_frame_equal(copy.table, result.table, check_exact=True)
        assert_frame_equal(copy.validate(houses[1::2]), result.validate(houses[1::2]))


def test_scans_empty_results_and_numpy_settings_come_back(houses, path):
    scan = cm.scan(houses, depth=np.int64(1), corr_range=np.array([-1, 0.5]), permutations=0)
    empty = cm.mine(houses, TARGETS, depth=1, min_quality=1 - 1e-12)
    assert not empty
    for result in scan, empty:
        assert_frame_equal(again(result, path).table, result.table, check_exact=True)


def test_a_class_that_is_a_date_comes_back(houses, path):
    dated = houses.with_columns(day=pl.date(2020, 1, "stories")).drop("stories")
    result = cm.mine(dated, "day", cm.models.Rate(dt.date(2020, 1, 2)), depth=1, permutations=0)
    assert_frame_equal(again(result, path).validate(dated), result.validate(dated))


def test_conditions_of_every_type_and_infinite_numbers_come_back(found, path):
    rule = tuple(
        Condition.on(series.alias(name), "=", [value])
        for name, series in (ORDERED | NOMINAL).items()
        for value in plain_values(series)
        if value is not None
    )
    subgroup = replace(found[0], conditions=rule, fields=found[0].fields | {"score": math.inf})
    assert again(replace(found, subgroups=(subgroup,)), path)[0] == subgroup


def test_format_version_1_still_opens(houses):
    result = cm.load(VERSION_1)
    expected = [
        (pl.col("driveway") == "yes") & (pl.col("aircon") == "no"),
        (pl.col("bathrooms") >= 2) & (pl.col("lotsize") <= math.inf),
        pl.col("bedrooms") <= pl.col("stories"),
    ]
    for subgroup, expr in zip(result, expected, strict=True):
        assert by_polars(houses, subgroup.expr) == by_polars(houses, expr)
        rows = houses.filter(expr)
        assert subgroup.corr == pytest.approx(
            rows.select(pl.corr(*TARGETS, method="spearman")).item()
        )
    assert result.validate(houses)["size"].to_list() == result.table["size"].to_list()
    saved = json.loads(VERSION_1.read_text())
    assert result.table.columns == saved["columns"]
    assert result.table.to_dicts() == [subgroup["fields"] for subgroup in saved["subgroups"]]
    assert all(subgroup.description in repr(result) for subgroup in result)
    assert result.claims == result.significant


def test_no_rows_are_saved_or_pickled(houses, path):
    marked = houses.with_columns(owner=pl.format("secret {}", pl.int_range(pl.len())))
    result = cm.mine(marked, TARGETS, depth=1, permutations=0)
    result.save(path)
    assert b"secret" not in path.read_bytes() + pickle.dumps(result) + pickle.dumps(result[0])
    assert result[0].data is marked


@pytest.mark.parametrize(
    "test",
    [
        pl.col("bedrooms") > 1.5 * pl.col("stories"),
        pl.col("garage").is_in([1, 2]) & ~pl.col("aircon").str.starts_with("y"),
        pl.col("bedrooms").is_between(3, math.inf) | pl.col("garage").is_null(),
        (pl.col("garage") >= pl.col("garage").mean()).alias("roomy"),
        pl.col("sold") >= dt.date(1987, 2, 1),
        pl.col("sold") >= dt.datetime(1987, 2, 1, 12),
        pl.col("sold").dt.month() == 1,
    ],
    ids=str,
)
def test_common_expressions_come_back(test, houses, path):
    houses = houses.with_columns(sold=pl.date(1987, "stories", 1))
    result = cm.mine(houses, TARGETS, descriptors=[], conditions=[test], **PLAIN)
    [subgroup, *_] = again(result, path)
    rows = by_polars(houses, result[0].expr)
    assert by_polars(houses, subgroup.expr) == rows == by_source(houses, subgroup.code)


@pytest.mark.parametrize(
    "test",
    [
        pl.col("garage").map_batches(lambda garage: garage > 0, pl.Boolean),
        pl.col("garage").is_between(0, 2, closed="none"),
    ],
    ids=["function", "option"],
)
def test_other_expressions_are_asked_for_again(test, houses, path):
    result = cm.mine(houses, TARGETS, descriptors=[], conditions={"mine": test}, **PLAIN)
    loaded = again(again(result, path), path)
    assert repr(loaded) == repr(result)
    with pytest.raises(cm.InputError, match=r"cm.load\(path, conditions=\{'mine'"):
        loaded.validate(houses)
    restored = cm.load(path, conditions={"mine": test})
    assert_frame_equal(restored.validate(houses), result.validate(houses))


def test_a_function_is_left_out(houses, path):
    result = cm.mine(houses, "price", lambda a, b: wider(a, b), depth=1, permutations=0)
    for copy in again(result, path), pickle.loads(pickle.dumps(result)):
        assert repr(copy) == repr(result)
        assert copy[0].plot(houses).axes
        with pytest.raises(cm.InputError, match="Python function"):
            copy.validate(houses)


def own(tree):
    return [{"label": "x", "holds": True, "expression": tree}]


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["version"], 2, "Upgrade corrmine"),
        (["version"], "1", "damaged"),
        (["format"], "other", "not a result"),
        (["n_rows"], "many", "damaged"),
        (["targets", 0], "\ud800", "damaged"),
        (["model", "name"], "astrology", "damaged"),
        (["settings", "depth"], -1, "damaged"),
        (["subgroups"], {}, "damaged"),
        (["subgroups", 0, "fields"], {}, "damaged: 'description' is missing"),
        (["subgroups", 0, "fields", "corr"], "high", "damaged"),
        (["subgroups", 0, "targets"], ["price"], "damaged"),
        (["subgroups", 0, "conditions"], [], "damaged"),
        (["subgroups", 0, "conditions", 0, "op"], "= 1 OR 1 =", "damaged"),
        (["subgroups", 1, "conditions", 0, "values"], ["1 OR TRUE"], "damaged"),
        (["subgroups", 0, "conditions"], own(["map_batches", ["col", "a"], ["lit", 1]]), "damaged"),
        (["subgroups", 0, "conditions"], own(["__class__", ["col", "a"]]), "damaged"),
    ],
)
def test_a_changed_file_is_refused(place, value, message, path):
    part = document = json.loads(VERSION_1.read_text())
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    path.write_text(json.dumps(document))
    with pytest.raises(cm.InputError, match=message):
        cm.load(path)


def test_a_field_that_only_a_subgroup_prints_is_checked(houses, path):
    cm.mine(houses, TARGETS, "regression", depth=1, top=1, permutations=0).save(path)
    document = json.loads(path.read_text("utf-8"))
    document["subgroups"][0]["fields"]["coefficients_all"] = {}
    path.write_text(json.dumps(document))
    with pytest.raises(cm.InputError, match="damaged"):
        cm.load(path)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (VERSION_1.read_bytes()[:900], "cut short"),
        (b"", "empty"),
        (b"a,b\n1,2\n", "not a result"),
        (b'{"a": 1}\n{"a": 2}\n', "not a result"),
        (b'{"a":' * 100_000, "not a result"),
        (pickle.dumps({"a": 1}), "not a result"),
        (None, "No such file"),
    ],
    ids=range(7),
)
def test_other_files_are_refused(body, message, path):
    if body is not None:
        path.write_bytes(body)
    with pytest.raises(cm.InputError, match=message):
        cm.load(path)


def test_a_failed_write_keeps_the_old_file(found, path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(cm.InputError, match="No space left"):
        found.save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.name == "nt", reason="links and modes differ on Windows")
def test_saving_keeps_links_and_permissions(found, path):
    path.touch(0o600)
    link = path.with_name("link.json")
    link.symlink_to(path)
    found.save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert cm.load(path) == found
