import json
import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import corrmine as cm
from corrmine.report._answer import cautions
from corrmine.subgroups import _drivers
from tests.output.tools import Report

XY = ("x", "y")


def table_with(r, rng, rows=4000, **columns):
    x, own = rng.normal(size=(2, rows))
    noise = {f"n{place}": rng.normal(size=rows) for place in range(5)}
    return pl.DataFrame({"x": x, "y": r * x + np.sqrt(1 - r * r) * own} | columns | noise)


def named(result):
    return set(result.drivers.filter(pl.col("p_adjusted") < 0.05)["column"])


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    age, shop, site = rng.random(4000), rng.choice(list("abcd"), 4000), rng.random(4000) < 0.4
    tenure = age + rng.normal(0, 0.2, 4000)
    r = 0.7 * age + 0.4 * (shop == "b") - 0.3
    table = table_with(r, rng, age=age, shop=shop, tenure=tenure, site=site)
    return table.with_columns(
        pl.col("x", "y") + pl.col("site") * 1.5, gap=pl.col("n0") + pl.col("n1")
    )


@pytest.fixture(scope="module")
def result(table):
    return cm.mine(table, XY)


def test_drivers_are_told_from_proxies(result):
    rows = {row["column"]: row for row in result.drivers.to_dicts()}
    assert named(result) == {"age", "shop"}
    assert [rows[name]["kind"] for name in ("age", "shop", "n0")] == ["trend", "relation", None]
    assert (rows["tenure"]["kind"], rows["tenure"]["proxy_for"]) == ("proxy", "age")
    assert result.drivers["p_adjusted"].is_sorted()


def test_low_and_high_are_what_their_filters_give(result, table):
    for row in result.drivers.to_dicts():
        for end in ("low", "high"):
            column, _, level = row[f"{end}_where"].partition(" = ")
            where = pl.col(column).cast(pl.String) == level if level else pl.sql_expr(column)
            part = table.filter(where)
            assert row[end] == pytest.approx(stats.spearmanr(part["x"], part["y"]).statistic)


def test_a_shift_and_a_range_are_no_drivers():
    rng = np.random.default_rng(1)
    table = table_with(0.6, rng, level=rng.normal(size=4000))
    shifted = table.with_columns(
        pl.col("x") + 2 * pl.col("level").abs(), pl.col("y") - 2 * pl.col("level").abs()
    )
    narrowed = table.with_columns(level=pl.col("x") + 0.4 * pl.col("level"))
    for data in (shifted, narrowed):
        found = cm.mine(data, XY)
        assert not named(found)
        assert found.drivers.row(0)[:2] in (("level", "shift"), ("level", "range"))


def test_columns_that_only_matter_together_are_drivers():
    rng = np.random.default_rng(3)
    a, b = rng.random((2, 4000)) < 0.5
    assert named(cm.mine(table_with(0.5 * (a ^ b), rng, a=a, b=b), XY)) == {"a", "b"}


def test_copied_rows_make_no_drivers():
    tables = [pl.concat([table_with(0.3, np.random.default_rng(s), 300)] * 8) for s in range(4)]
    assert all(named(cm.mine(table, XY, independent=True)) for table in tables)
    assert not any(named(cm.mine(table, XY)) for table in tables)


@pytest.mark.parametrize("model", ["slope", "regression", "kendall"])
def test_other_models_and_limits_have_the_same_drivers(table, model):
    found = cm.mine(table, XY, model, exclude="site", adjust="site", top=1, max_size=0.1)
    assert named(found) == {"age", "shop"}
    assert found.drivers["low"].is_null().all() == (model == "regression")
    assert found.plot(view="drivers").axes[0].get_yticklabels()[0].get_text() in named(found)


def test_they_are_made_once_and_on_first_use(table, monkeypatch):
    calls, make = [], _drivers._drivers
    monkeypatch.setattr(_drivers, "_drivers", lambda *given: calls.append(1) or make(*given))
    found = cm.mine(table[:500], XY)
    repr(found)
    assert not calls
    assert found[:1].drivers.equals(found.drivers)
    assert len(calls) == 1


def test_files_and_pickles_keep_them(table, result, tmp_path):
    path, fresh = tmp_path / "r.json", cm.mine(table, XY, n_jobs=1)
    assert pickle.loads(pickle.dumps(fresh)).drivers.equals(result.drivers)
    result.save(path)
    assert cm.load(path).drivers.equals(result.drivers)
    document = json.loads(path.read_text())
    document["drivers"]["columns"][0]["p_adjusted"] = "small"
    path.write_text(json.dumps(document))
    with pytest.raises(cm.InputError, match="damaged"):
        cm.load(path)


def test_a_result_without_drivers_says_why(houses):
    with pytest.raises(cm.InputError, match="scan"):
        _ = cm.scan(houses, ["price", "lotsize"]).drivers
    with pytest.raises(cm.InputError, match="influence values"):
        _ = cm.mine(houses, ("aircon", "prefer"), "bayes_net", depth=1).drivers


def test_a_report_starts_with_the_answer_and_its_cautions(table, tmp_path):
    holed = table.with_columns(x=pl.when(pl.int_range(pl.len()) >= 400).then("x"))
    found = cm.mine(holed, XY)
    found.to_html(tmp_path / "r.html", top=1)
    text, overall = Report(tmp_path / "r.html").text, cm.corr(holed["x"], holed["y"], "spearman")
    parts = [
        "Across all 3,600 rows, x and y tend to rise together",
        f"the Spearman correlation is {overall:.2f}.",
        "It depends on {} and {}.".format(*found.drivers["column"]),
        f"where {found[0].description} ({found[0].size:,} rows): there it is {found[0].corr:.2f}",
        "Left out: 400 rows (10%)",
        "age takes it gradually",
        "along tenure are no more than what age accounts for",
        found[0].sentence,
    ]
    places = list(map(text.index, parts))
    assert places == sorted(places)


def test_a_paradox_is_part_of_the_answer(tmp_path):
    found = cm.mine(cm.datasets.penguins(), ("bill_length_mm", "bill_depth_mm"))
    found.to_html(tmp_path / "r.html")
    answer = Report(tmp_path / "r.html").text.partition("What it depends on")[0]
    assert "(Simpson's paradox): among rows of like species it has the other sign" in answer


def test_copies_and_dependence_are_one_caution_each(table, tmp_path):
    copied = pl.concat([table[:300]] * 3).with_columns(cm=pl.col("x") * 100, mm=pl.col("x") * 1000)
    found = cm.mine(copied, XY)
    found.save(tmp_path / "r.json")
    for result in found, cm.load(tmp_path / "r.json"), pickle.loads(pickle.dumps(found)):
        assert cautions(result) == [
            "Rows are repeated: 300 rows differ. The tests allow for that.",
            "Nearly the same as a target, so no fair explanation: cm and mm.",
        ]
    [note] = found.notes
    assert note.startswith("cm and mm are near copies of the target x: conditions on them select")
    assert cautions(replace(found, notes=("A note on the method.",), dependence=None)) == []
