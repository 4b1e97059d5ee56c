"""Honest p-values, and a list of distinct findings."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy import stats

import corrmine as cm
from benches.search.false_alarms import jaccard, planted, quarter, table
from benches.search.tables import DISTRIBUTIONS, TARGETS, descriptors, targets
from tests.search.naive import MEASURES

models = pytest.mark.parametrize("model", MEASURES)
distributions = pytest.mark.parametrize("distribution", DISTRIBUTIONS)


@models
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (300, {}),
        (3000, {}),
        (300, {"permutations": 39}),
        (300, {"diverse": False, "permutations": 0, "beam_width": 8}),
    ],
    ids=["small", "large", "shuffles", "plain"],
)
def test_noise_rarely_gives_a_finding(model, rows, options):
    alarms = [
        sum(
            bool(
                cm.mine(
                    table([place, seed], rows, distribution=shape), TARGETS, model, **options
                ).significant
            )
            for seed in range(24)
        )
        for place, shape in enumerate(DISTRIBUTIONS)
    ]
    # A true rate of 5% stays within each of these limits 99 times in 100.
    assert sum(alarms) <= stats.binom.ppf(0.99, 24 * len(alarms), 0.05)
    assert max(alarms) <= stats.binom.ppf(0.99, 24, 0.05)


@models
@distributions
def test_one_fixed_split_holds_its_error_rate(model, distribution):
    where = pl.col("n0") < 0.2
    frames = (
        table(seed, 1000, distribution=distribution, numeric=1, nominal=0) for seed in range(150)
    )
    tested = [cm.evaluate(frame, TARGETS, where, model) for frame in frames]
    allowed = stats.binom.ppf(0.999, len(tested), 0.05)
    assert sum(s.p_value < 0.05 for s in tested) <= allowed
    assert sum(not s.ci_low <= 0 <= s.ci_high for s in tested) <= allowed


@models
def test_on_normal_targets_the_test_agrees_with_normal_theory(model):
    s = cm.evaluate(
        table(0, 20_000, lambda t: np.where(t["n0"] < 0.3, 0.26, 0.3)),
        TARGETS,
        pl.col("n0") < 0.3,
        model,
    )
    theory = cm.compare(s.corr, s.size, s.corr_complement, 20_000 - s.size, model)
    assert stats.norm.isf(s.p_value / 2) == pytest.approx(s.score, rel=0.03)
    assert (s.ci_low, s.ci_high) == pytest.approx(tuple(theory.ci), abs=0.001)


@models
@pytest.mark.parametrize(("rows", "decimals"), [(300, 8), (300, 0), (2600, -1)])
def test_the_p_value_is_that_of_a_jackknife_by_brute_force(model, rows, decimals):
    frame = table(0, rows, lambda t: np.where(t["n0"] < 0.3, 0.3, 0.6), "80% zeros")
    frame = frame.with_columns(
        pl.col(TARGETS).ceil() if decimals < 0 else pl.col(TARGETS).round(decimals)
    )
    subgroup = cm.evaluate(frame, TARGETS, pl.col("n0") < 0.3, model)
    measure, factor, lost = MEASURES[model]

    def jackknife(part):
        _, first, which = np.unique(part.select(TARGETS), True, True, axis=0)
        x, y = part.select(TARGETS).to_numpy().T
        r, n = measure(x, y).statistic, len(x)
        left_out = np.array([measure(np.delete(x, i), np.delete(y, i)).statistic for i in first])[
            which
        ]
        variance = (n - 1) * left_out.var() / (1 - r**2) ** 2
        return max(variance, factor / (n - lost)), min(
            n - 1, 2 * n / (stats.kurtosis(left_out) + 2)
        )

    (v1, f1), (v2, f2) = (jackknife(frame.filter(e)) for e in (subgroup.expr, subgroup.rest_expr))
    gap = abs(np.arctanh(subgroup.corr) - np.arctanh(subgroup.corr_complement))
    welch = 2 * stats.t.sf(gap / np.sqrt(v1 + v2), (v1 + v2) ** 2 / (v1**2 / f1 + v2**2 / f2))
    pooled = jackknife(frame)[0] * rows**2 / (subgroup.size * (rows - subgroup.size))
    expected = max(welch, 2 * stats.norm.sf(gap / np.sqrt(pooled)))
    # Spearman's is a first-order approximation.
    assert np.log(subgroup.p_value) == pytest.approx(
        np.log(expected), rel=0.03 if model == "spearman" else 1e-6
    )


@models
def test_a_planted_quarter_of_400_rows_is_significant(model):
    frames = [table(seed, 400, planted) for seed in range(100)]
    results = [cm.mine(frame, TARGETS, model) for frame in frames]
    hits = [
        any(jaccard(f, s, quarter(f)) >= 0.5 for s in r.significant)
        for f, r in zip(frames, results, strict=True)
    ]
    assert sum(hits) >= 80


@pytest.mark.parametrize("model", ["spearman", "kendall"])
@distributions
def test_the_planted_subgroup_comes_first_under_any_distribution(model, distribution):
    frame = table(0, 5000, planted, distribution)
    best = cm.mine(frame, TARGETS, model, permutations=0)[0]
    assert jaccard(frame, best, quarter(frame)) >= 0.8
    assert best.p_adjusted < 0.05


def test_the_result_says_where_p_adjusted_comes_from():
    small, large = table(0, 400, planted), table(0, 100_000, numeric=0, nominal=1)
    for frame, options, correction, count in [
        (small, {"permutations": 50}, "shuffles", 50),
        (small, {"permutations": 0}, "bound", 0),
        (small, {"holdout": 0.5}, "holdout", 0),
        (small, {}, "bound", 0),
        (large, {"diverse": False}, "bound", 0),
    ]:
        result = cm.mine(frame, TARGETS, **options)
        assert (result.correction, result.n_permutations) == (correction, count)
        assert (result.table["p_adjusted"] >= result.table["p_value"]).all()
    assert cm.mine(small, TARGETS, diverse=False).n_permutations >= 199


def test_a_seed_fixes_the_shuffles():
    tables = [
        cm.mine(table(1, 300), TARGETS, seed=seed, permutations=60).table for seed in (5, 5, 6)
    ]
    assert tables[0].equals(tables[1])
    assert not tables[0].equals(tables[2])


def test_the_printed_result_leads_with_p_adjusted_and_calls_noise_noise():
    noise = cm.mine(table(0, 400), TARGETS)
    assert str(noise).splitlines()[1].startswith("Nothing stands out from chance")
    assert not any(subgroup.description in str(noise) for subgroup in noise)
    lines = str(cm.mine(table(0, 4000, planted), TARGETS)).splitlines()
    assert lines[1].startswith("1 claim stands out from chance")
    assert lines[3].startswith("p_adjusted")


def test_validate_tests_the_same_rules_on_fresh_rows():
    from statsmodels.stats.multitest import multipletests

    result, fresh = (
        cm.mine(table(0, 3000, planted), TARGETS, permutations=0),
        table(1, 2000, planted),
    )
    checked = result.validate(fresh)
    assert checked["description"].equals(result.table["description"])
    assert checked["size"].to_list() == [fresh.filter(s.expr).height for s in result]
    assert checked["p_adjusted"].to_numpy() == pytest.approx(
        multipletests(checked["p_value"], method="holm")[1]
    )
    assert checked["replicated"].to_list() == [True] + [False] * (len(result) - 1)
    assert not result.validate(table(1, 2000, lambda t: -planted(t)))["replicated"][0]


def test_validate_copes_with_a_rule_that_meets_no_row_and_names_a_missing_column():
    frame = table(0, 3000, planted)
    result = cm.mine(frame, TARGETS, permutations=0)
    row = result.validate(frame.filter(pl.col("n0") < 0.3)).row(0, named=True)
    assert (row["size"], row["corr"], row["p_adjusted"], row["replicated"]) == (0, None, 1, False)
    with pytest.raises(cm.InputError, match="Unknown column 'n0'"):
        result.validate(frame.drop("n0"))


def test_a_holdout_confirms_the_real_finding_alone():
    frame = table(0, 4000, planted)
    result = cm.mine(frame, TARGETS, holdout=0.4)
    assert list(result.significant) == [result[0]]
    assert result[0].description in str(result.significant)
    assert all(frame.filter(s.expr).height == s.size for s in result)


@models
@pytest.mark.parametrize("diverse", [False, True])
def test_a_few_values_that_agree_do_not_crowd_out_a_real_effect(model, diverse):
    frame = table(0, 2000, planted)
    trap = np.arange(2000) < 25
    spike = pl.Series(np.arange(2000) == 0).cast(pl.Float64)
    frame = frame.with_columns(
        *(pl.when(pl.Series(trap)).then(spike).otherwise(t).alias(t) for t in TARGETS), trap=trap
    )
    best = cm.mine(frame, TARGETS, model, diverse=diverse, permutations=0)[0]
    assert jaccard(frame, best, quarter(frame)) >= 0.8


@pytest.mark.parametrize("model", [*MEASURES, "slope"])
@pytest.mark.parametrize("diverse", [False, True])
@pytest.mark.parametrize("points", [2, 3, 6])
def test_a_few_repeated_points_on_a_line_are_no_finding(model, diverse, points):
    trap = np.arange(2000) < 60
    point = pl.Series(np.arange(2000) % points / points)
    frame = table(0, 2000, planted).with_columns(
        *(pl.when(pl.Series(trap)).then(point).otherwise(t).alias(t) for t in TARGETS), trap=trap
    )
    best = cm.mine(frame, TARGETS, model, diverse=diverse, permutations=0)[0]
    assert jaccard(frame, best, quarter(frame)) >= 0.8


@pytest.mark.parametrize("min_size", [1, 20])
def test_two_tight_clumps_are_no_finding_at_any_min_size(min_size):
    row = np.arange(2000)
    clumps = {"x": row % 2 * 1.0, "y": row % 2 + row % 4 // 2 * 1e-3}
    frame = table(0, 2000, planted).with_columns(
        *(
            pl.when(pl.Series(row < 60)).then(pl.Series(clumps[t])).otherwise(t).alias(t)
            for t in TARGETS
        ),
        trap=row < 60,
    )
    best = cm.mine(frame, TARGETS, "pearson", min_size=min_size, depth=2, permutations=0)[0]
    assert jaccard(frame, best, quarter(frame)) >= 0.8


@models
def test_ratings_that_agree_exactly_are_a_finding(model):
    frame = table(0, 2000, distribution="four levels")
    frame = frame.with_columns(y=pl.when(pl.col("c0") == "b").then("x").otherwise("y"))
    assert cm.mine(frame, TARGETS, model, permutations=0)[0].description == "c0 = b"


@models
def test_a_real_exact_relation_is_a_finding(model):
    frame = table(0, 2000).with_columns(
        y=pl.when(pl.col("c0") == "b").then(3 * pl.col("x")).otherwise("y")
    )
    best = cm.mine(frame, TARGETS, model, permutations=0)[0]
    assert (best.description, best.corr, best.z) == ("c0 = b", pytest.approx(1), None)
    assert best.p_adjusted < 0.05


@models
@pytest.mark.parametrize(
    "line", [0.1 * pl.col("x") + 3, 1e9 - pl.col("x") / 3, pl.col("x").cast(pl.Float32) * 7]
)
def test_targets_in_an_exact_linear_relation_give_no_finding(model, line):
    result = cm.mine(table(0, 2000).with_columns(y=line), TARGETS, model)
    assert len(result) == 0
    assert "exact" in str(result)


def three_effects(t):
    return [(t["n0"] > 0.5) & (t["n1"] > 0.625), t["c0"] == "a", (t["n2"] < 0.5) & (t["n3"] < 0.5)]


@models
@pytest.mark.parametrize("rows", [10_000, 100_000])
@pytest.mark.parametrize("strengths", [(-1.2, -0.6, -0.3), (-0.8, 0.5, -0.3)])
def test_three_effects_of_different_strength_are_all_found(model, rows, strengths):
    frame = table(
        0, rows, lambda t: np.tanh(0.5 + np.dot(strengths, three_effects(t))), numeric=8, nominal=3
    )
    result = cm.mine(frame, TARGETS, model)
    for effect in three_effects(frame):
        assert max(jaccard(frame, s, effect) for s in result[:5]) >= 0.8
    for a, b in itertools.combinations(result, 2):
        assert jaccard(frame, a, frame.select(b.expr).to_series()) <= 0.7
        assert jaccard(frame, a, frame.select(b.rest_expr).to_series()) < 1


@models
@pytest.mark.parametrize("strategy", ["beam", "exhaustive"])
def test_one_effect_is_one_finding_on_its_smaller_side_with_no_idle_condition(model, strategy):
    frame = table(0, 6000, lambda t: np.where(t["c0"] == "d", -0.2, 0.5))
    result = cm.mine(frame, TARGETS, model, strategy=strategy, permutations=0)
    assert [s.description for s in result.significant] == ["c0 = d"]


@pytest.mark.parametrize("strategy", ["beam", "exhaustive"])
def test_an_effect_over_several_levels_is_one_finding(strategy):
    frame = table(0, 6000, lambda t: np.where(np.isin(t["c1"], ["b", "e"]), -0.2, 0.5))
    result = cm.mine(frame, TARGETS, strategy=strategy, depth=2, permutations=0)
    assert [s.description for s in result.significant] == ["c1 in {b, e}"]


@pytest.mark.parametrize("odd", [0, 1, 6])
def test_odd_levels_are_found_among_ten_thousand(odd):
    rng = np.random.default_rng(0)
    shop = np.concatenate([rng.integers(odd, 10_000, 100_000), np.arange(odd).repeat(150)])
    frame = pl.DataFrame(
        {"shop": shop.astype(str)}
        | descriptors(rng, len(shop), 2, 0)
        | targets(rng, np.where(shop < odd, -0.6, 0.5))
    )
    found = [s.conditions[0].values for s in cm.mine(frame, TARGETS).significant]
    assert found == [tuple(map(str, range(odd)))] * bool(odd)
