"""Planted subgroups, noise, and fits that break down."""

import numpy as np
import polars as pl
import pytest

import corrmine as cm
from benches.models import cases, error_rates

QUICK = [*cases.FITTED, "function", "distance", "xi", "gamma"]


@pytest.mark.parametrize("model", cases.MODELS)
def test_planted_subgroup_comes_first_and_replicates(model):
    frame, targets, inside = cases.planted(model, 1000, 0)
    found = cm.mine(frame, targets, cases.option(model), permutations=0, depth=2, beam_width=10)
    assert cases.overlap(frame, found[0], inside) > 0.7
    assert found[0].p_adjusted < 0.01
    assert frame.filter(found[0].expr).height == found[0].size
    assert found.validate(cases.planted(model, 1000, 1)[0])["replicated"][0]


@pytest.mark.parametrize("model", QUICK)
def test_planted_subgroup_in_a_large_table(model):
    frame, targets, inside = cases.planted(model, 20_000, 0)
    best = cm.mine(frame, targets, cases.option(model), permutations=0)[0]
    assert cases.overlap(frame, best, inside) > 0.8
    assert best.p_adjusted < 1e-9


def test_a_small_subgroup_of_a_large_table_keeps_its_rows():
    rng = np.random.default_rng(0)
    table = cases.descriptors(rng, 60_000, 2, 3)
    inside = (table["c0"] == "a") & (table["c1"] == "b") & (table["c2"] == "c")
    frame = pl.DataFrame(table | cases.targets(rng, "distance", inside))
    assert cases.overlap(frame, cm.mine(frame, ("x", "y"), "distance")[0], inside) == 1


@pytest.mark.parametrize("model", QUICK)
def test_the_bound_holds_on_noise(model):
    options = {"permutations": 0, "depth": 2, "beam_width": 10}
    assert sum(error_rates.alarms(model, 300, 4, s, **options) for s in cases.SHAPES) <= 1


@pytest.mark.parametrize("model", [*cases.FITTED, "gamma"])
def test_shuffles_hold_on_noise(model):
    # At 5%, five or more of 30 tables have a chance of 1.6%.
    options = {"permutations": 40, "depth": 1}
    assert sum(error_rates.alarms(model, 200, 6, s, **options) for s in cases.SHAPES) <= 4


@pytest.mark.parametrize("model", QUICK)
def test_threads_do_not_change_the_result(model):
    frame, targets, _ = cases.planted(model, 5000, 2)
    one, three = (
        cm.mine(frame, targets, cases.option(model), depth=2, permutations=2, n_jobs=n).table
        for n in (1, 3)
    )
    assert one.equals(three)


@pytest.mark.parametrize("shape", ["parabola", "ring"])
def test_distance_finds_what_spearman_misses(shape):
    rng = np.random.default_rng(0)
    table = cases.descriptors(rng, 3000, 3, 2)
    inside = table["c0"] == "a"
    # The rest has the same margins, but shuffled against each other.
    t = rng.uniform(-1, 1, 3000)
    x, y = (t, t**2) if shape == "parabola" else (np.cos(np.pi * t), np.sin(np.pi * t))
    y = np.where(inside, y, rng.permutation(y)) + rng.normal(0, 0.03, 3000)
    frame = pl.DataFrame(table | {"x": x, "y": y})
    best = cm.mine(frame, ("x", "y"), "distance")[0]
    assert cases.overlap(frame, best, inside) > 0.85
    assert best.p_adjusted < 1e-6
    assert not cm.mine(frame, ("x", "y"), "spearman", permutations=0).significant


def test_xi_finds_a_fast_wave():
    rng = np.random.default_rng(0)
    table = cases.descriptors(rng, 2000, 3, 2)
    x = rng.random(2000)
    y = np.sin(24 * np.pi * np.where(table["c0"] == "a", x, rng.random(2000)))
    best = cm.mine(table | {"x": x, "y": y}, ("x", "y"), "xi")[0]
    assert best.description == "c0 = a"
    assert best.p_adjusted < 0.05


@pytest.mark.parametrize("diverse", [True, False])
@pytest.mark.parametrize("model", ["slope", "regression", "logistic"])
def test_singular_fits_are_not_reported(model, diverse):
    frame, targets, _ = cases.planted(model, 1000, 0)
    flat, first = pl.col("c1") == "b", targets[0]
    broken = [pl.when(flat).then(0.25).otherwise(first).alias(first)]
    if model != "slope":
        broken.append(pl.when(pl.col("c1") == "c").then(2 * pl.col("a")).otherwise("b").alias("b"))
    frame = frame.with_columns(broken)
    found = cm.mine(frame, targets, model, diverse=diverse, top=30, permutations=0)
    assert found
    for subgroup in found:
        predictors = frame.filter(subgroup.expr).select(targets[:-1]).to_numpy()
        assert np.linalg.matrix_rank(predictors - predictors[0]) == len(targets) - 1
    assert cm.evaluate(frame, targets, flat, model).score is None


@pytest.mark.parametrize("diverse", [True, False])
def test_separated_classes_are_not_reported(diverse):
    frame, targets, _ = cases.planted("logistic", 1000, 0)
    split = pl.col("c1") == "b"
    frame = frame.with_columns(y=pl.when(split).then(pl.col("a") > 0).otherwise("y"))
    found = cm.mine(frame, targets, "logistic", diverse=diverse, top=30, permutations=0)
    assert found[0].description.startswith("n0")
    assert all(max(map(abs, subgroup.coefficients)) < 50 for subgroup in found)
    assert cm.evaluate(frame, targets, split, "logistic").coefficients == [None] * 3


@pytest.mark.parametrize(
    ("model", "shape"),
    [("regression", "skewed"), ("regression", "heavy tails"), ("bayes_net", "normal")],
)
def test_a_noisy_score_does_not_outrank_the_planted_subgroup(model, shape):
    assert error_rates.finds(model, 2000, 3, shape) == "3, 3"


def test_a_run_of_zeros_is_no_slope():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(500)
    frame = pl.DataFrame(cases.descriptors(rng, 500, 3, 2) | {"x": x, "y": np.maximum(x - 1.3, 0)})
    for subgroup in cm.mine(frame, ("x", "y"), "slope", permutations=0):
        assert (frame.filter(subgroup.expr)["y"] > 0).sum() >= 10


@pytest.mark.parametrize("model", ["slope", "logistic", "hoeffding"])
def test_one_wild_value_breaks_nothing(model):
    frame, targets, _ = cases.planted(model, 1000, 0)
    frame[3, targets[0]] = 999_999_999.0
    found = cm.mine(frame, targets, model, permutations=0)
    assert found.table["score"].is_finite().all()
    assert found


@pytest.mark.parametrize(
    ("targets", "model", "options", "message"),
    [
        (["a", "twice", "b"], "regression", {}, "depend linearly"),
        (["a", "sign"], "logistic", {}, "separate the two classes"),
        (["a", "c0"], "logistic", {}, "not yes/no"),
        (["c0"], cm.models.Rate("z"), {}, "Unknown class"),
        (["a", "b"], "mean", {}, "needs one numeric target"),
        (["a", "b"], "bayes_net", {}, "at most 50 levels"),
        (["a", "b"], "slope", {"reference": "all"}, "two separate sets"),
        (["a", "b"], "regression", {"direction": "higher"}, "no meaning"),
        (["a", "b"], cm.models.Regression(["b"]), {}, "Unknown coefficient"),
        (["a", "b"], cm.models.Regression([]), {}, "coefficients is empty"),
        (["a", "b"], cm.models.Hyperplane("flat"), {}, "dim"),
        (["a", "b"], cm.models.Function(3), {}, "needs a function"),
        (["a", "b"], cm.models.Rate, {}, "needs an instance"),
        (["a", "b"], "distanse", {}, "Did you mean 'distance'"),
        (["a", "endless"], "slope", {}, "infinite"),
    ],
)
def test_bad_input_names_its_cause(targets, model, options, message):
    a = pl.col("a")
    frame = cases.planted("regression", 200, 0)[0].with_columns(
        twice=2 * a, sign=a > 0, endless=1 / a.round()
    )
    with pytest.raises(cm.CorrmineError, match=message):
        cm.mine(frame, targets, model, permutations=0, **options)


def test_near_copies_of_a_target_are_pointed_out():
    frame, targets, _ = cases.planted("mean", 500, 0)
    frame = frame.with_columns(rounded=pl.col("y").round(1))
    [note] = cm.mine(frame, targets, "mean", permutations=0).notes
    assert note.startswith("rounded is a near copy of the target y")
