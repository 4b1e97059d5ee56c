"""One subgroup's values from sums, against SciPy and against the fit in memory."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import corrmine as cm
from corrmine._core import streaming as core
from corrmine.streaming import _samples

ROWS = 150_000


def table():
    rng = np.random.default_rng(0)
    a, unit = rng.random(ROWS), rng.integers(0, 600, ROWS)
    x, noise = rng.standard_normal((2, ROWS)) + 0.3 * rng.standard_normal((2, 600))[:, unit]
    y = np.where(a < 0.3, 0.58, 0.6) * x + noise
    return pl.DataFrame(
        {
            "a": a,
            "x": np.where(rng.random(ROWS) < 0.02, np.nan, x),
            "y": 1e6 + 50 * y,
            "steps": np.round(np.exp(y), 1),
            "sold": np.where(rng.random(ROWS) < 0.1 + 0.004 * (a < 0.3), "yes", "no"),
            "arm": np.where(x + noise > 0.5, "drug", np.where(x > -1, "placebo", "none")),
            "w": rng.gamma(2, size=ROWS) * (rng.random(ROWS) > 0.01),
            "unit": [f"u{number}" for number in unit],
        }
    )


TABLE = table()
MODELS = {
    "pearson": (("x", "y"), "pearson"),
    "spearman": (("x", "steps"), "spearman"),
    "kendall": (("x", "steps"), "kendall"),
    "mean": ("y", "mean"),
    "rate": ("sold", "rate"),
    "slope": (("x", "y"), "slope"),
    "effect": (("arm", "y"), cm.models.Effect("drug", "placebo")),
}
TESTS = ("description", "score", "z", "quality", "p_value", "p_adjusted", "ci_low", "ci_high")


def both(*arguments, **options):
    return [cm.evaluate(TABLE, *arguments, streaming=way, **options) for way in (True, False)]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"groups": "unit"}], ids=str)
def test_every_field_is_that_of_the_fit_in_memory(name, design):
    (targets, model), has_groups = MODELS[name], "groups" in design
    found, expected = both(targets, "a < 0.3", model, independent=not has_groups, **design)
    assert list(found.fields) == list(expected.fields)
    is_ranked = name in ("spearman", "kendall")
    for field, value in expected.fields.items():
        if field not in TESTS and not field.startswith(("effect_low", "effect_high")):
            close = {"abs": 1e-4} if is_ranked else {"rel": 1e-9}
            assert found.fields[field] == pytest.approx(value, **close), field
    assert ("are not" in found.note) == is_ranked
    # Pooling 600 units moves a variance by some percent.
    slack = 0.06 if has_groups else 0.01 if is_ranked else 0.001
    assert found.z == pytest.approx(expected.z, rel=slack, abs=slack)
    width = expected.ci_high - expected.ci_low
    assert found.ci_high - found.ci_low == pytest.approx(width, rel=slack)
    z = [stats.norm.isf(own.p_value / 2) for own in (found, expected)]
    assert z[0] == pytest.approx(z[1], rel=slack, abs=slack)


@pytest.mark.parametrize("name", ["mean", "rate"])
def test_against_the_whole_table(name):
    targets, model = MODELS[name]
    found, expected = both(targets, "a < 0.3", model, reference="all", independent=True)
    assert found.fields.pop("description") == expected.fields.pop("description")
    assert found.fields == pytest.approx(expected.fields, rel=1e-3)


@pytest.mark.parametrize("method", ["spearman", "kendall"])
@pytest.mark.parametrize("where", ["a < 0.001", "a > 0.001", "x BETWEEN 0 AND 0.1", "x > 0"])
def test_ranks_in_small_narrow_and_large_subgroups(method, where, monkeypatch):
    monkeypatch.setattr(_samples, "_RESERVOIR_ROWS", 2000 if "BETWEEN" in where else 60_000)
    found = cm.evaluate(TABLE, ("x", "steps"), where, method, independent=True, streaming=True)
    rows = TABLE.drop_nans("x").filter(pl.sql_expr(where))
    oracle = {"spearman": stats.spearmanr, "kendall": stats.kendalltau}[method]
    # The error goes with the root of the rows that are drawn.
    error = 1e-4 * np.sqrt(2**18 / 2000) if "BETWEEN" in where else 1e-4
    assert found.size == rows.height
    assert found.corr == pytest.approx(oracle(rows["x"], rows["steps"]).statistic, abs=error)


def test_a_narrow_subgroup_far_from_the_rest_keeps_its_digits():
    far = pl.when(pl.col("a") < 0.1).then(pl.col("x") * 1e-3 + 1e5).otherwise("x")
    moved = TABLE.drop_nans("x").with_columns(x=far)
    found = cm.evaluate(moved, ("x", "y"), "a < 0.1", "pearson", independent=True, streaming=True)
    rows = moved.filter(pl.col("a") < 0.1)
    assert found.corr == pytest.approx(stats.pearsonr(rows["x"], rows["y"]).statistic, rel=1e-7)


def test_units_past_the_bound_are_estimated(monkeypatch):
    monkeypatch.setattr(_samples, "_RESERVOIR_ROWS", 5000)
    many = TABLE.with_columns(unit=pl.int_range(pl.len()) // 2)
    found = cm.evaluate(many, "y", "a < 0.5", "mean", groups="unit", streaming=True)
    assert found.units == pytest.approx(many.filter(pl.col("a") < 0.5)["unit"].n_unique(), rel=0.04)


def test_unstated_units_leave_the_test_no_sharper_than_the_samples():
    by_unit = TABLE.with_columns(level=pl.col("unit").str.slice(1).cast(int))
    found, blind = (
        cm.evaluate(by_unit, "y", "level < 300", "mean", streaming=True, independent=promise)
        for promise in (False, True)
    )
    assert "groups=" in found.dependence
    assert (found.ci_low < 0 < found.ci_high) == (found.p_value > 0.05)
    assert found.ci_high - found.ci_low > 3 * (blind.ci_high - blind.ci_low)


def test_the_kernels_match_numpy():
    rng = np.random.default_rng(1)
    u, v, w = rng.random((3, 1001))
    u[::7], cells = np.nan, rng.integers(0, 4, 1001).astype(np.uint16)
    origins = [(0.5, 0.0), (0.0, 0.25), (1.0, 2.0)]
    moments, sides, tables = np.zeros((3, 8)), np.zeros((3, 24)), np.zeros((2, 3, 3))
    core.add_moments([u, v], w, [(cells, moments)])
    core.add_sides([u, v], w, cells, origins, sides)
    core.add_pairs([cells, cells[::-1].copy()], w, tables)
    for cell, origin in enumerate(origins):
        rows = (cells == cell) & ~np.isnan(u)
        for sums, (a, b) in ((moments, (0, 0)), (sides, origin)):
            x, y, own = u[rows] - a, v[rows] - b, w[rows]
            terms = [own * t for t in (1, x, y, x * x, y * y, x * y, own, 1 / own)]
            terms += [own**2 * x ** (n - j) * y**j for n in range(5) for j in range(n + 1)]
            assert sums[cell, :23] == pytest.approx(np.sum(terms, 1)[: sums.shape[1]])
        pairs = [(cells == cell) & (cells[::-1] == other) for other in range(3)]
        assert tables[:, cell] == pytest.approx(np.array([w, w**2]) @ np.transpose(pairs))
    assert stats.kstest(core.draws(np.arange(10_000, dtype=np.uint64), 0), "uniform").pvalue > 0.01
