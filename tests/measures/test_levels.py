"""The measures for labels and rating scales, against SciPy and plain maximum likelihood."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import integrate, optimize, special, stats

import corrmine as cm

NEW = ["polychoric", "polyserial", "cramers_v", "eta"]


def latent(seed, rho, rows):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


def intervals(levels):
    """Each row's level, and the ends of the levels on the normal scale."""
    _, codes, counts = np.unique(levels, return_inverse=True, return_counts=True)
    return codes, special.ndtri(np.r_[0, counts.cumsum()] / len(levels)).clip(-40, 40)


def log_chance(x, low, high, rho):
    """Of y between two ends, given x. The lower tail keeps its digits."""
    low, high = ((end - rho * x) / np.sqrt(1 - rho**2) for end in (low, high))
    near, far = special.log_ndtr(np.minimum(high, -low)), special.log_ndtr(np.minimum(low, -high))
    return near + np.log1p(-np.exp(far - near))


def likeliest(log_likelihood):
    how = {"bounds": (-0.999, 0.999), "options": {"xatol": 1e-8}}
    return optimize.minimize_scalar(lambda rho: -log_likelihood(rho), **how).x


def polychoric(x, y):
    (x, a), (y, b) = intervals(x), intervals(y)
    (i, j), counts = np.unique([x, y], axis=1, return_counts=True)
    grid = np.linspace(a.clip(-9, 9)[i], a.clip(-9, 9)[i + 1], 2001)

    def log_likelihood(rho):
        heights = stats.norm.pdf(grid) * np.exp(log_chance(grid, b[j], b[j + 1], rho))
        return counts @ np.log(integrate.simpson(heights, x=grid, axis=0))

    return likeliest(log_likelihood)


def polyserial(x, y):
    y, b = intervals(y)
    return likeliest(lambda rho: log_chance(stats.zscore(x), b[y], b[y + 1], rho).sum())


@pytest.mark.parametrize(("seed", "rho"), list(enumerate([-0.9, -0.3, 0, 0.5, 0.97])))
@pytest.mark.parametrize("cuts", [[0.4], [-1.8, -0.9, 0, 0.41, 1.7]])
def test_latent_correlations_maximise_the_likelihood(seed, rho, cuts):
    x, y = latent(seed, rho, 2000)
    x[0], y[0] = 3, -3 * np.sign(rho)  # A careless answer, which the model all but rules out.
    a, b = np.digitize(x, cuts), np.digitize(y, [-1.5, 0.4, 1.9])
    assert cm.corr(a, b, "polychoric") == pytest.approx(polychoric(a, b), abs=1e-6)
    assert cm.corr(x, b, "polyserial") == pytest.approx(polyserial(x, b), abs=1e-6)
    assert cm.corr(b, x, "polyserial") == cm.corr(x, b, "polyserial")


def test_the_tetrachoric_correlation_of_median_splits_has_a_closed_form():
    x, y = np.repeat([0, 0, 1, 1], [40, 10, 10, 40]), np.repeat([0, 1, 0, 1], [40, 10, 10, 40])
    assert cm.corr(x, y, "polychoric") == pytest.approx(np.cos(np.pi * 0.2), abs=1e-9)


def test_a_far_outlier_and_many_levels():
    x, y = latent(0, 0.8, 20_000)
    assert cm.corr(x, y, "polychoric") == pytest.approx(0.8, abs=0.01)
    x[0], y[0] = 70, -3
    y = np.digitize(y, [-1, 1])
    assert cm.corr(x, y, "polyserial") == pytest.approx(polyserial(x, y), abs=1e-5)


@pytest.mark.parametrize("method", NEW[:2])
@pytest.mark.parametrize("rho", [0, 0.85])
def test_latent_intervals_cover_and_tests_keep_their_level(method, rho):
    tests = []
    for seed in range(400):
        x, y = latent(seed, rho, 150)
        x = np.digitize(x, [-1, 0, 0.7]) if method == "polychoric" else x
        tests.append(cm.corr_test(x, np.digitize(y, [-0.2, 0.6, 1.4]), method))
    assert 0.92 < np.mean([test.ci[0] < rho < test.ci[1] for test in tests]) < 0.985
    rejected = np.mean([test.pvalue < 0.05 for test in tests])
    assert rejected == 1 if rho else 0.02 < rejected < 0.08


@pytest.mark.parametrize("method", NEW[:2])
def test_few_rows_are_tested_by_the_score_of_every_pairing(method):
    def means(levels):
        codes, ends = intervals(levels)
        return stats.truncnorm.mean(ends[codes], ends[codes + 1])

    x, y = [1, 2, 3, 4, 5, 9], [2, 1, 3, 3, 7, 3]
    scores = np.array([*itertools.permutations(means(y))]) @ (x if "serial" in method else means(x))
    test = cm.corr_test(x, y, method, "greater")
    assert test.distribution == "exact"
    assert test.pvalue == pytest.approx(np.mean(scores >= scores[0] - 1e-9))


@pytest.mark.parametrize("rows", [300, 200_000])
def test_labels_against_scipy(rows):
    x, y = latent(rows, 2 / rows**0.5, rows)
    a, b = np.array(list("qwer"))[np.digitize(x, [-1, 0, 1])], np.digitize(y, [-0.5, 0.5])
    counts = stats.contingency.crosstab(a, b).count
    test = cm.corr_test(a, b, "cramers_v")
    expected = stats.contingency.association(counts), stats.chi2_contingency(counts).pvalue
    assert (test.statistic, test.pvalue) == pytest.approx(expected, rel=1e-9)
    f, pvalue = stats.f_oneway(*(y[a == label] for label in "qwer"))
    test = cm.corr_test(pl.Series(a), y + 1e6, "eta")
    expected = np.sqrt(3 * f / (3 * f + rows - 4)), pvalue
    assert (test.statistic, test.pvalue) == pytest.approx(expected, rel=1e-6)


def test_labels_go_wherever_a_method_does():
    birds = cm.datasets.penguins()
    whole = birds.drop_nulls(["sex", "body_mass_g"])
    for method, y in (("cramers_v", "species"), ("eta", "body_mass_g")):
        expected = cm.corr(whole["sex"] == whole["sex"][0], whole[y], method)
        for sex in (birds["sex"].to_list(), birds["sex"].cast(pl.Categorical)):
            assert cm.corr(sex, birds[y], method) == pytest.approx(expected)
        both = pl.all_horizontal(pl.col("x", "y").is_in(["sex", y]))
        found = [
            cm.corr(pd.Series(birds["sex"].to_list()), birds[y], method),
            cm.corr_matrix(birds, method, columns=["sex", y])[0, 1],
            cm.corr_by(birds.with_columns(k=0), "sex", y, "k", method)["corr"].item(),
            cm.corr_table(birds, method).filter(both)[0, 3],
            birds.select(cm.expr.corr("sex", y, method)).item(),
        ]
        assert found == pytest.approx([expected] * 5)
    assert np.isnan(cm.corr_matrix(birds, "eta", columns=["sex", "body_mass_g"])[1, 0])
    with pytest.raises(cm.InputTypeError, match="labels as x and numbers as y"):
        cm.corr(birds["body_mass_g"], birds["sex"], "eta")


@pytest.mark.parametrize("method", NEW)
def test_a_search_by_each_finds_a_planted_subgroup(method):
    x, y = latent(0, 0.85, 900)
    inside = np.arange(900) % 3 == 0
    y = np.digitize(np.where(inside, y, np.roll(y, 1)), [-0.6, 0.6])
    x = np.digitize(x, [-0.6, 0.6])
    x = np.array(list("bca"))[x] if method in NEW[2:] else x
    table = {"x": x, "y": y, "kind": inside, "noise": np.arange(900) % 7}
    best = cm.mine(table, ("x", "y"), method, depth=1, permutations=0)[0]
    assert best.description.startswith("kind")
    assert best.p_adjusted < 1e-4
    if method in NEW[2:]:
        [ax] = best.plot().axes
        assert [label.get_text() for label in ax.get_xticklabels()] == list("abc")


@pytest.mark.parametrize("method", NEW)
@pytest.mark.parametrize("option", ["weights", "adjust"])
def test_a_design_is_refused_by_name(method, option):
    with pytest.raises(cm.InputError, match=f"{option}.*{method}|{method}.*{option}"):
        cm.corr([1, 2, 2, 1], [1, 2, 1, 1], method, **{option: [1, 2, 3, 4]})
