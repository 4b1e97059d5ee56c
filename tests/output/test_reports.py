import csv
import io

import numpy as np
import polars as pl
import pytest

import corrmine as cm
from corrmine.cli import main
from corrmine.report import clusters_report
from tests.io.forms import FORMS, save
from tests.output.tools import (
    HOSTILE,
    Report,
    by_duckdb,
    by_polars,
    by_source,
    line_and_plane,
    planted,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def run(capsys):
    def run(*words, code=0):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, words)))
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.err if code else printed.out

    return run


def test_each_finding_has_its_sentence_plots_and_filters(found, houses, path):
    found.to_html(path)
    report = Report(path)
    assert all(link.startswith(("data:", "#")) for link in report.links)
    assert len(report.images) == 1 + 2 * len(found)
    for subgroup, code, sql in zip(found, *report.filters.values(), strict=True):
        assert (
            f"Where {subgroup.description} ({subgroup.size} rows), the Spearman correlation of "
            f"lotsize and price is {subgroup.corr:.2f}, against {subgroup.corr_complement:.2f} in "
            "the other rows."
        ) in report.text
        assert by_source(houses, code) == by_duckdb(houses, sql) == by_polars(houses, subgroup.expr)


def test_a_loaded_result_has_plots_only_with_rows(found, houses, path):
    found.save(path)
    loaded = cm.load(path)
    loaded.to_html(path, top=1)
    assert not Report(path).images
    assert "saved without its rows" in Report(path).text
    loaded.to_html(path, houses, top=1)
    assert len(Report(path).images) == 2
    assert "the first 1 of 3 findings" in Report(path).text


def test_an_empty_result_says_so(houses, path):
    cm.scan(houses, ["garage", "price"], depth=1, min_quality=1 - 1e-15).to_html(path)
    assert "No subgroup was found" in Report(path).text


@pytest.mark.parametrize("start", range(0, len(HOSTILE), 2))
def test_names_and_values_stay_text(start, run, path):
    x, y, group, level = (HOSTILE * 2)[start : start + 4]
    frame, file = planted(x, y, group, level), path.with_name("table.parquet")
    frame.write_parquet(file)
    options = ["--depth", 1, "--top", 2, "--no-diverse", "--format", "csv", "--report", path]
    printed = run("mine", file, "--targets", x, y, *options)
    assert not next(csv.DictReader(io.StringIO(printed)))["description"].startswith("=")
    report = Report(path)
    assert "script" not in report.tags
    assert f"correlation of {x} and {y}" in report.text
    assert {x, y} <= set(report.images[1])
    sides = [list(range(0, 200, 4)), [row for row in range(200) if row % 4]]
    assert sorted(by_source(frame, code) for code in report.filters["polars"]) == sides
    assert sorted(by_duckdb(frame, sql) for sql in report.filters["sql"]) == sides


@pytest.mark.parametrize(
    "model", ["mean", "rate", "regression", "logistic", "bayes_net", "hyperplane", "scan"]
)
def test_no_plot_typesets_a_name(model, houses):
    # Typesetting any of these names would raise.
    frame = houses.rename(lambda name: rf"^$\bad{{{name}$")
    price, lotsize, *_, gasheat, aircon, _, _ = frame.columns
    targets = {
        "mean": [price],
        "rate": [aircon],
        "logistic": [price, lotsize, aircon],
        "bayes_net": [gasheat, aircon],
    }.get(model, frame.columns[:3])
    if model == "scan":
        result = cm.scan(frame, targets, depth=1, top=2, permutations=0)
        figures = [result.plot(), cm.plots.scan(result)]
    else:
        figures = [cm.mine(frame, targets, model, depth=1, permutations=0)[0].plot()]
    for figure in figures:
        figure.draw_without_rendering()


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_filters_of_clusters_select_their_rows(offset, path):
    names = ["<script>", r"$\bad{$", "^a.*$"]
    frame = pl.DataFrame(dict(zip(names, line_and_plane().T * 10 + offset, strict=True)))
    fitted = cm.CorrelationClustering().fit(frame)
    clusters_report(fitted, frame, path)
    report = Report(path)
    assert "script" not in report.tags
    assert len(report.images) == 5
    for number, code, sql in zip(range(2), *report.filters.values(), strict=True):
        assert fitted.models_[number].equations_[0] in report.text
        members = np.flatnonzero(fitted.labels_ == number).tolist()
        assert by_source(frame, code) == by_duckdb(frame, sql) == members


@pytest.mark.parametrize("kind", ["exact", "cloud", "noise", "constant"])
def test_unusual_clusters_are_reported(kind, path):
    people = cm.datasets.wages().select("education", "experience", "age")
    cloud = pl.DataFrame(np.random.default_rng(0).normal(size=(100, 2)))
    fitted, frame, words = {
        "exact": (cm.CorrelationClustering(), people, "education + experience - age = -6"),
        "cloud": (cm.CorrelationModel(dim=2), cloud, "obey no equation"),
        "noise": (cm.FourC(eps=1e-6), cloud, "No cluster was found"),
        "constant": (cm.CorrelationModel(), cloud.with_columns(c=3), "c = 3"),
    }[kind]
    clusters_report(fitted.fit(frame), frame, path)
    report = Report(path)
    assert words in report.text
    for sql in report.filters["sql"][:1]:
        assert len(by_duckdb(frame, sql)) >= fitted_size(fitted)


def fitted_size(fitted):
    return getattr(fitted, "models_", [fitted])[0].n_samples_


@pytest.mark.parametrize("option", ["--report", "--save"])
def test_a_bad_destination_is_refused_before_the_search(option, run, houses, tmp_path):
    file = save(houses, "clean.csv", tmp_path)
    error = run("mine", file, "--targets", "no", "such", option, tmp_path / "no/r.html", code=1)
    assert "its folder does not exist" in error


@pytest.mark.parametrize(
    ("table", "line", "expected"),
    [
        (cm.datasets.housing, "mine --targets stories price", "fullbase = yes"),
        (cm.datasets.wages, "clusters", "education + experience - age = -6"),
    ],
    ids=["mine", "clusters"],
)
def test_every_form_of_a_file_gives_the_same_findings(table, line, expected, run, tmp_path):
    command, *options = line.split()
    outputs = {
        name: run(command, save(table(), name, tmp_path), *options, "--format", "csv")
        for name in FORMS
    }
    assert expected in outputs["clean.csv"]
    assert [name for name in FORMS if outputs[name] != outputs["clean.csv"]] == []
