"""Each planted effect is one claim, with the right rows, a round threshold and a true interval."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import corrmine as cm
from benches.search.false_alarms import jaccard, table
from benches.search.tables import TARGETS, targets
from tests.search.naive import MEASURES

EFFECTS = {
    "threshold": lambda t: [t["n0"] < 0.37],
    "interval": lambda t: [(t["n1"] > 0.52) & (t["n1"] < 0.68)],
    "interval and level": lambda t: [(t["n0"] > 0.2) & (t["n0"] < 0.7) & (t["c0"] == "b")],
    "corner": lambda t: [(t["n0"] < 0.29) & (t["n2"] > 0.58)],
    "levels": lambda t: [((t["c1"] == "a") | (t["c1"] == "d")) & (t["n2"] < 0.66)],
    "two effects": lambda t: [t["n0"] > 0.83, t["c1"] == "e"],
}


def lowered(effects, by=0.8):
    return lambda t: 0.55 - by * np.logical_or.reduce(effects(t))


@pytest.mark.parametrize("model", MEASURES)
@pytest.mark.parametrize("effect", EFFECTS)
def test_each_effect_is_one_claim_with_its_rows(model, effect):
    extras = 0
    for seed in range(3):
        frame = table(seed, 12_000, lowered(EFFECTS[effect]))
        claims, planted = cm.mine(frame, TARGETS, model).claims, EFFECTS[effect](frame)
        for rows in planted:
            assert max(jaccard(frame, claim, rows) for claim in claims) >= 0.9
        assert {claim.kind for claim in claims} == {"relation"}
        extras += len(claims) - len(planted)
    assert extras <= 1


@pytest.mark.parametrize("bins", [2, 8, 50])
def test_a_threshold_is_the_round_true_one_whatever_bins_is(bins):
    rng = np.random.default_rng(0)
    age, dose = rng.integers(18, 90, 40_000), rng.random(40_000)
    rho = np.where((age >= 55) & (dose <= 0.4), -0.4, 0.6)
    frame = pl.DataFrame({"age": age, "dose": dose} | targets(rng, rho))
    [claim] = cm.mine(frame, TARGETS, bins=bins).claims
    assert sorted(map(str, claim.conditions)) == ["age >= 55", "dose <= 0.4"]


def test_a_gradual_change_is_one_trend():
    result = cm.mine(table(0, 40_000, lambda t: 0.8 - 0.9 * t["n1"]), TARGETS)
    assert [(s.kind, s.conditions[0].column) for s in result.claims] == [("trend", "n1")]
    assert "gradual along n1" in result[0].sentence


@pytest.mark.parametrize(
    ("drop", "least"),
    [
        # The true split has a z of about 4.4, which passes 3.7 three times in four.
        (lambda t: 0.17 * (t["n0"] > 0.45), 12),
        (lambda t: 0.6 * ((t["n0"] > 0.5) ^ (t["n1"] > 0.5)), 15),
    ],
    ids=["weak", "exclusive or"],
)
def test_hard_effects_are_found(drop, least):
    frames = (
        table(seed, 2000, lambda t: 0.5 - drop(t), numeric=7, nominal=3) for seed in range(20)
    )
    claims = (cm.mine(frame, TARGETS).claims for frame in frames)
    assert sum(any("n0" in s.description for s in found) for found in claims) >= least


def test_the_interval_of_a_barely_significant_claim_holds_the_truth():
    def draw(seed, rows):
        return table(seed, rows, lambda t: 0.5 - 0.11 * (t["n0"] > 0.5), numeric=4, nominal=0)

    population, covered = draw(999, 200_000), []
    for seed in range(120):
        for claim in cm.mine(draw(seed, 2500), TARGETS, "pearson").claims[:1]:
            truth = cm.evaluate(population, TARGETS, claim.expr, "pearson")
            assert claim.ci_low * claim.ci_high >= 0
            covered.append(claim.ci_low <= truth.corr - truth.corr_complement <= claim.ci_high)
    assert len(covered) >= 25
    assert covered.count(False) <= stats.binom.ppf(0.995, len(covered), 0.05)


def test_a_long_table_shows_the_condition_that_its_sample_misses():
    def box(t):
        return (t["n0"] > 0.5) & (t["n1"] < 0.9)

    for seed in range(3):
        frame = table(seed, 400_000, lambda t: 0.5 - 0.1 * box(t))
        assert jaccard(frame, cm.mine(frame, TARGETS).claims[0], box(frame)) >= 0.95


@pytest.mark.parametrize("rows", [6000, 40_000])
def test_levels_that_lie_far_apart_are_found_one_by_one(rows):
    rng = np.random.default_rng(0)
    level = rng.integers(0, 20, rows)
    own = targets(rng, np.where(level % 5 == 2, 0.8, 0))
    frame = pl.DataFrame({"site": level.astype(str), "x": own["x"], "y": own["y"] + 30 * level})
    found = {claim.description for claim in cm.mine(frame, TARGETS, "pearson").claims}
    assert found == {f"site = '{site}'" for site in (2, 7, 12, 17)}


def test_a_rule_grows_on_after_a_chance_condition_is_dropped():
    def box(t):
        return (t["n0"] > 0.95) & (t["n1"] < 0.12)

    frame = table(21, 200_000, lambda t: 0.5 - 0.5 * box(t), numeric=6)
    assert jaccard(frame, cm.mine(frame, TARGETS).claims[0], box(frame)) >= 0.9
