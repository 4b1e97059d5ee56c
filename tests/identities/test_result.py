"""Checking, saving, reports and the command."""

import html
import json
import re

import duckdb
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import corrmine as cm
from benches.identities.ledgers import cents
from corrmine.cli._app import build
from corrmine.cli.identities import command

NET = "<b>net</b>"
WRONG = [5, 17, 40]


def orders(seed, wrong=()):
    rng = np.random.default_rng(seed)
    net, other = cents(rng.lognormal(3, 1, (2, 200)) + 1)
    country = np.resize(["FR", "DE", "DE", "US", "US", "DE"], 200)
    tax = np.where(country == "DE", cents(0.19 * net), other)
    total = cents(net + tax)
    tax[list(wrong)] += 2
    return pl.DataFrame({"country": country, NET: net, "tax": tax, "total": total})


@pytest.fixture(scope="module")
def found():
    return cm.identities(orders(0, WRONG))


def test_new_rows_are_checked_by_the_saved_equations(found, tmp_path):
    found.save(tmp_path / "saved.json")
    loaded = cm.load(tmp_path / "saved.json")
    assert loaded == found
    total, tax = f"total = `{NET}` + tax", f"tax = 0.19 `{NET}` where country = DE"
    fresh = orders(1, [0, 1]).with_columns(pl.col("country").cast(pl.Categorical))
    rows = loaded.check(fresh.to_pandas()).rows()
    assert rows == [(0, total, -2), (1, total, -2), (1, tax, pytest.approx(2, abs=0.005))]
    assert loaded[1].check(fresh)["row"].to_list() == [1]
    assert loaded.check(fresh.clear()).schema == found.violations.schema


def test_a_check_names_the_column_that_does_not_fit(found):
    with pytest.raises(cm.InputError, match="'total'"):
        found.check(orders(1).drop("total"))
    with pytest.raises(cm.InputTypeError, match="'tax' must hold numbers"):
        found.check(orders(1).with_columns(tax=pl.lit("none")))


@pytest.mark.parametrize(
    "damage", [{"left": "other"}, {"terms": []}, {"unit": 0}, {"precision": "x"}, {"rule": [{}]}]
)
def test_a_damaged_file_is_refused(found, tmp_path, damage):
    found.save(path := tmp_path / "saved.json")
    document = json.loads(path.read_text("utf-8"))
    document["identities"][0]["equation"] |= damage
    path.write_text(json.dumps(document))
    with pytest.raises(cm.InputError, match="is damaged"):
        cm.load(path)


def test_the_reports_filters_select_the_broken_rows(found, tmp_path):
    found.to_html(tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text("utf-8")
    assert NET not in page
    data = orders(0, WRONG).with_row_index()
    filters = [html.unescape(text) for text in re.findall(r"<pre.*?>(.*?)</pre>", page, re.S)]
    for code, sql, rows in zip(filters[::2], filters[1::2], [WRONG, [5, 17]], strict=True):
        assert eval(code, {"pl": pl, "data": data})["index"].to_list() == rows
        assert [row for (row,) in duckdb.sql(f"SELECT index FROM data {sql}").fetchall()] == rows


def test_columns_are_chosen_and_skipped():
    table = orders(0).with_row_index("id").with_columns(year=2024, note=pl.lit(None, pl.Float64))
    assert cm.identities(table).skipped == {
        "id": "a row number",
        "note": "empty",
        "year": "constant",
    }
    assert cm.identities(table, [NET, "tax"]).table["columns"].to_list() == [["tax", NET]]
    assert len(cm.identities(table, exclude="country")) == 1


def test_a_matrix_gets_names():
    matrix = orders(0, WRONG).drop("country").to_numpy()
    found = cm.identities(matrix)
    assert list(found) == ["x3 = x1 + x2"]
    assert found.check(matrix)["row"].to_list() == WRONG


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        ({"a": [1, 2, 3], "b": [2, 4, 6]}, cm.InputError, "at least 4 rows"),
        ({"a": range(9), "b": ["x"] * 9}, cm.InputError, "two columns of numbers"),
        (pl.DataFrame(np.ones((5, 1001))), cm.LimitError, "1,000"),
    ],
)
def test_refusals(table, error, message):
    with pytest.raises(error, match=message):
        cm.identities(table)


def test_the_exit_code_says_whether_rows_are_broken(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders(0).write_csv("clean.csv")
    orders(1, WRONG).write_csv("wrong.csv")

    def run(line):
        return CliRunner().invoke(build({"identities": command}), f"identities {line}")

    assert run("clean.csv --save saved.json").exit_code == 0
    checked = run("wrong.csv --check saved.json --violations")
    assert checked.exit_code == 3
    assert set(pl.read_csv(checked.stdout.encode())["row"]) == set(WRONG)
    assert run("wrong.csv --allow 3").exit_code == 0
    assert run("wrong.csv --allow 2").exit_code == 3
    assert run("wrong.csv --check clean.csv").exit_code == 1
    assert run("wrong.csv --check saved.json --report saved.json").exit_code == 1
