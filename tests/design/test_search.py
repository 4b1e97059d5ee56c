"""Searches under a design: stated, or found."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal
from statsmodels.stats.multitest import multipletests

import corrmine as cm
from benches.design import tables
from corrmine.cli import main

XY = ("x", "y")


def rng(seed=0):
    return np.random.default_rng(seed)


def is_found(data, inside, **options):
    claims = cm.mine(data, XY, **options).claims
    return any(tables.matches(data.select(s.expr).to_series().to_numpy(), inside) for s in claims)


def field(rng, rows=3000):
    places = rng.random((rows, 2))
    x, y = (np.cos(places @ rng.normal(0, 15, (2, 40)) + rng.uniform(0, 7, 40)).sum(1) for _ in XY)
    return pl.DataFrame(
        {"v": rng.random(rows), "east": places[:, 0], "north": places[:, 1], "x": x, "y": x + y}
    )


def copies(rng, rows=800):
    labels = {name: rng.choice(list("abcd"), rows) for name in "pqr"}
    return pl.concat(
        [pl.DataFrame(labels | dict(zip(XY, rng.normal(size=(2, rows)), strict=True)))] * 4
    )


def in_order(rng, rows=3000):
    x, y = signal.lfilter([1], [1, -0.9], rng.normal(size=(2, rows)))
    return pl.DataFrame({"part": (np.arange(rows) // 500).astype(str), "x": x, "y": y})


DEPENDENT = {
    "same u0 resemble each other: 100 units": lambda rng: tables.grouped(rng, 0, 100)[0].drop(
        "unit"
    ),
    "order of day": lambda rng: tables.series(rng, 0, 0.9)[0],
    "neighbours in east and north": field,
    "repeated: 800 rows differ": copies,
    "the table's order": in_order,
}


@pytest.mark.parametrize("words", DEPENDENT)
def test_dependence_is_found_and_makes_no_claims(words):
    results = [cm.mine(DEPENDENT[words](rng(seed)), XY) for seed in range(8)]
    assert all(words in result.dependence for result in results)
    assert results[0].dependence in repr(results[0])
    assert sum(bool(result.claims) for result in results) <= 1


def test_a_promise_of_independence_is_taken():
    data = tables.grouped(rng(), 0, 100)[0].drop("unit")
    result = cm.mine(data, XY, independent=True)
    assert result.dependence is None
    assert result.significant


@pytest.mark.parametrize("rows", [400, 20_000])
@pytest.mark.parametrize("model", ["spearman", "mean"])
def test_confounders_steps_and_sorting_are_no_dependence(rows, model):
    a, b, x, y = rng().normal(size=(4, rows))
    shift = 2 * a + b**2 + 3 * ((a > 0) & (b < 0.5))
    age = rng(1).integers(18, 90, rows)
    data = pl.DataFrame(
        {"a": a, "b": b, "age": age, "decade": age // 10, "x": x + shift, "y": x + y + shift}
    )
    targets = XY if model == "spearman" else "y"
    assert cm.mine(data.sort("y"), targets, model, depth=1).dependence is None


def test_columns_of_a_scan_that_order_each_other_are_no_dependence():
    x, y = rng().normal(size=(2, 8000))
    assert cm.scan({"x": x, "cube": x**3, "y": y, "whole": (9 * x).round()}).dependence is None


def test_a_label_is_a_unit_where_a_column_barely_moves_within_it():
    data = tables.grouped(rng(), 0, 100)[0]
    data = data.select(
        "x", "y", town=pl.col("unit").cast(str), size=10 * pl.col("u0") + pl.col("v0")
    )
    assert "groups='town'" in cm.mine(data, XY).dependence
    assert cm.mine(data.drop("size"), XY).dependence is None


def test_an_id_that_describes_nothing_still_gives_units_away():
    data = tables.grouped(rng(), 0, 200)[0].select(
        "x", "y", (pl.col("u0") > 0.5), subject_id="unit"
    )
    result = cm.mine(data, XY)
    assert "groups='subject_id'" in result.dependence
    assert result.skipped == {"subject_id": "an id"}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": "unit"},
        {"groups": "unit", "holdout": 0.5},
        {"groups": "unit", "permutations": 40},
    ],
)
def test_a_change_between_units_is_found_with_their_count(options):
    data, inside = tables.grouped(rng(), 0.7, 500)
    data = data if options else data.rename({"unit": "id"})
    assert is_found(data, inside, **options)
    best = cm.mine(data, XY, **options)[0]
    assert best.units == data.filter(best.expr)["u0"].n_unique()
    assert all(condition.column != "unit" for condition in best.conditions)


@pytest.mark.parametrize("options", [{"holdout": 0.5}, {"permutations": 40, "depth": 1}])
def test_holdouts_and_shuffles_go_by_unit(options):
    draws = (tables.grouped(rng(seed), 0, 60, 2000)[0].drop("unit") for seed in range(10))
    assert sum(bool(cm.mine(data, XY, **options).claims) for data in draws) <= 1


@pytest.mark.parametrize("name", ["when", None])
def test_a_change_is_found_with_its_date_from_a_pandas_index(name):
    data = tables.series(rng(), 0.8, 0.7)[0].to_pandas()
    data.index = pd.DatetimeIndex(
        pd.Timestamp("2000") + pd.to_timedelta(data.pop("day"), "D")
    ).rename(name)
    result = cm.mine(data, XY, time=name or "index")
    [condition] = result[0].conditions
    assert (condition.column, "2008-0" in result[0].description) == (name or "index", True)
    assert result.validate(data)["replicated"][0]


def test_weights_undo_the_sampling():
    data, _ = tables.weighted(rng(), 0, 0.3)
    assert cm.mine(data.drop("w"), XY).claims
    assert not cm.mine(data, XY, weights="w").claims
    assert is_found(*tables.weighted(rng(), 0.5, 0.3), weights="w")


@pytest.mark.parametrize("model", ["spearman", "pearson", "slope"])
def test_an_adjusted_column_still_describes(model):
    age, (bmi, noise) = rng().integers(20, 80, 4000), rng(1).normal(size=(2, 4000))
    curve = ((age - 45) / 15) ** 2
    data = pl.DataFrame({"age": age, "x": bmi + curve, "y": noise + 2 * curve + bmi * (age < 52)})
    best = cm.mine(data, XY, model, adjust="age")[0]
    assert best.description in ("age <= 51", "age >= 52")
    assert "(adjusted for age)" in best.sentence


def test_a_named_descriptor_is_used_or_accounted_for():
    data = tables.weighted(rng(), 0, 0.3)[0]
    result = cm.mine(data, XY, weights="w", descriptors=["w", "x"])
    assert result.skipped == {"x": "a target"}
    assert result.n_evaluated > 0


@pytest.mark.parametrize("kind", tables.CONFOUNDERS)
def test_a_confounded_treatment_has_one_effect_until_it_has_two(kind):
    options = {"model": "effect", "adjust": tables.COVARIATES}
    draws = [tables.treated(rng(seed), 0, kind)[0] for seed in range(6)]
    assert sum(bool(cm.mine(data, XY, **options).claims) for data in draws) <= 1
    half = cm.evaluate(draws[0], XY, pl.col("z1") > 0, **options)
    assert half.effect_low - 0.1 < 1 < half.effect_high + 0.1
    assert half.mean_treated - half.mean_control == pytest.approx(half.effect)
    assert is_found(*tables.treated(rng(), 1.2, kind), **options)


def test_a_row_against_all_odds_does_not_derail_the_propensities():
    data = tables.treated(rng(62), 0, "poor overlap")[0]
    half = cm.evaluate(data, XY, pl.col("z1") > 0, "effect", adjust=tables.COVARIATES)
    # The true odds are over 19 either way in a third of the rows.
    assert half.n_unmatched / half.size == pytest.approx(0.33, abs=0.05)


def test_rows_without_a_counterpart_have_no_effect():
    data = tables.treated(rng(), 0, "randomised")[0].with_columns(pl.col("x") & (pl.col("z0") < 1))
    options = {"model": "effect", "adjust": tables.COVARIATES}
    never = cm.evaluate(data, XY, pl.col("z0") > 1.1, **options)
    assert (never.effect, never.p_value, never.n_treated) == (None, None, 0)
    some = cm.evaluate(data, XY, pl.col("z1") > 0, **options)
    assert some.n_unmatched == pytest.approx(
        data.filter(some.expr, pl.col("z0") > 1).height, rel=0.1
    )
    assert "no counterpart in the other arm" in some.sentence


@pytest.fixture
def trial():
    data, _ = tables.treated(rng(), 2, "randomised", 1500)
    third = pl.Series(rng(1).random(1500) < 0.2)
    arm = (
        pl.when(third)
        .then(pl.lit("diet"))
        .when("x")
        .then(pl.lit("drug"))
        .otherwise(pl.lit("placebo"))
    )
    return data.with_columns(x=arm, site=pl.int_range(1500) % 50, w=1 + pl.int_range(1500) % 3)


def test_named_arms_leave_the_others_out(trial):
    best = cm.mine(trial, XY, cm.models.Effect("drug", "placebo"))[0]
    arms = dict(trial.filter(best.expr).group_by("x").agg(pl.col("y").mean()).rows())
    assert arms == pytest.approx({"drug": best.mean_treated, "placebo": best.mean_control})
    assert best.n_treated + best.n_control == best.size
    assert "the effect of x (drug against placebo) on y is" in best.sentence
    with pytest.raises(cm.InputError, match="Name the arms"):
        cm.mine(trial, XY, "effect")


def test_the_command_saves_and_reports_the_whole_design(trial, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trial.write_parquet("trial.parquet")
    line = "mine trial.parquet --targets x y --model effect --treated drug --control placebo"
    line += " --groups site --adjust z0 z1 --weights w"
    with pytest.raises(SystemExit, match="0"):
        main(f"{line} --top 2 --save r.json --report r.html".split())
    assert "Variances go by units of site" in capsys.readouterr().err
    options = {"groups": "site", "adjust": ["z0", "z1"], "weights": "w", "top": 2}
    expected, loaded = (
        cm.mine(trial, XY, cm.models.Effect("drug", "placebo"), **options),
        cm.load("r.json"),
    )
    assert loaded.table.equals(expected.table)
    assert loaded[0].sentence == expected[0].sentence
    assert loaded.validate(trial)["effect"].to_list() == pytest.approx(
        expected.table["effect"].to_list()
    )
    assert loaded[0].plot(trial).axes[0].get_ylabel() == "adjusted mean of y"


def test_a_scan_takes_the_design_and_keeps_its_sentence(tmp_path):
    data, _ = tables.grouped(rng(), 0, 80, 2000)
    data = data.with_columns(z=pl.col("x") - pl.col("y"), w=1 + pl.col("v0"))
    told = cm.scan(
        data, ["x", "y", "z"], groups="unit", weights="w", adjust="v1", exclude=["x", "y", "z"]
    )
    untold = cm.scan(data.drop("unit"), ["x", "y", "z"], exclude=["x", "y", "z"])
    assert len(told.claims) == len(untold.claims) == 0
    untold.save(tmp_path / "scan.json")
    assert "80 units" in cm.load(tmp_path / "scan.json").dependence


def test_the_corr_command_corrects_for_its_pairs(trial, tmp_path, capsys):
    trial.write_csv(path := tmp_path / "trial.csv")
    with pytest.raises(SystemExit, match="0"):
        main(["corr", str(path), "--test", "--groups=site", "--adjust=z0", "--format=csv"])
    table = pl.read_csv(capsys.readouterr().out.encode())
    assert table["p_adjusted"].to_list() == pytest.approx(
        multipletests(table["p_value"], method="holm")[1]
    )
    expected = cm.corr_test(trial["z1"], trial["z2"], groups=trial["site"], adjust=trial["z0"])
    assert table.row(0)[:2] == ("z1", "z2")
    assert table["p_value"][0] == pytest.approx(expected.pvalue)
