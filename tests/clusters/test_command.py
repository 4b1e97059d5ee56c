import io
import json

import polars as pl
import pytest
from typer.testing import CliRunner

import corrmine as cm
from corrmine.cli._app import build
from corrmine.cli.clusters import command

COLUMNS = "--columns education experience wage age"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wages = cm.datasets.wages()
    wages.write_csv("wages.csv")
    wages.with_columns(wages["wage"].clone().scatter([0, 5], [None, float("inf")])).write_csv(
        "gaps.csv"
    )
    wages.head(1).write_csv("one.csv")
    return lambda line: CliRunner().invoke(build({"clusters": command}), f"clusters {line}")


def test_it_prints_the_equations_and_names_skipped_columns(run):
    result = run("wages.csv")
    assert "  education + experience - age = -6   (exact)\n" in result.stdout
    assert "occupation" in result.stderr


def test_a_report_holds_the_equations(run, tmp_path):
    assert run("gaps.csv --report out.html").exit_code == 0
    assert "education + experience - age = -6" in (tmp_path / "out.html").read_text("utf-8")


def test_settings_reach_the_algorithm(run):
    settings = "--set n_neighbors=11 eps=.01 min_samples=12 scale=True"
    result = run(f"wages.csv {COLUMNS} --method copac {settings} --format json")
    assert [row["size"] for row in json.loads(result.stdout)] == [185, 122, 16]


@pytest.mark.parametrize("method", ["auto", "4c", "copac", "eric", "orclus", "lmclus"])
def test_every_method_prints_csv(run, method):
    result = run(f"wages.csv --method {method} --format csv")
    assert result.stdout.startswith("cluster,size,dim,sigma,equations")


def test_incomplete_rows_are_counted_and_get_no_label(run):
    result = run("gaps.csv --labels")
    assert "Left out 2 of 534 rows" in result.stderr
    labels = pl.read_csv(io.StringIO(result.stdout))["cluster"]
    assert labels.is_null().arg_true().to_list() == [0, 5]
    assert (labels == 0).sum() > 500


def test_a_mostly_missing_column_costs_no_rows_unless_it_is_named(run):
    wages = cm.datasets.wages()
    wages.with_columns(bonus=pl.when(pl.col("wage") > 12).then(pl.col("wage"))).write_csv("b.csv")
    result = run("b.csv")
    assert "mostly missing: bonus" in result.stderr
    assert "in 534 rows" in result.stdout
    assert "Left out" in run("b.csv --columns wage age bonus").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wages.csv --columns wage gender", "'gender'"),
        ("wages.csv --columns wage agee", "Did you mean 'age'"),
        ("wages.csv --columns wage", "two numeric columns"),
        ("wages.csv --method copac --set esp=1", "Did you mean 'eps'"),
        ("wages.csv --method copac --set eps=wide", "eps=NUMBER"),
        ("wages.csv --method copac --set eps=-1", "eps must be"),
        ("one.csv", "Too few rows"),
    ],
)
def test_mistakes_get_a_message(run, line, message):
    result = run(line)
    assert result.exit_code == 1
    assert message in result.stderr
