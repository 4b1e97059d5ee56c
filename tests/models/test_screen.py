"""Scans of many pairs, against the same scans with every pair searched."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import corrmine as cm

PAIR = ("c0", "c1")


def columns(rows, width, seed=0):
    """Normal columns. From c4 on they share a factor, and so move each other's means."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(width, rows))
    values[4:] += rng.normal(size=rows)
    return {f"c{i}": column for i, column in enumerate(values)}


def plant(data, rho, pair=PAIR):
    x, y = pair
    return data | {y: rho * data[x] + np.sqrt(1 - rho**2) * data[y]}


def planted(rows=1500, width=14):
    data = columns(rows, width)
    return pl.DataFrame(plant(data, 0.7 * (data["c2"] > 0.5)))


def was_screened(result):
    return any("were screened" in note for note in result.notes)


@pytest.mark.parametrize("model", ["spearman", "pearson", "somers_d"])
def test_the_claims_are_those_of_searching_every_pair(model):
    some, every = (cm.scan(planted(600, 11), model=model, screen=s) for s in (True, False))
    assert (was_screened(some), was_screened(every)) == (True, False)
    assert some.n_pairs == every.n_pairs == (110 if model == "somers_d" else 55)
    assert some.claims
    assert some.claims.table.drop("q_value").equals(every.claims.table.drop("q_value"))


@pytest.mark.parametrize("compound", [False, True])
def test_a_pair_is_found_among_100_columns(compound):
    data = columns(1000, 100)
    inside = (data["c2"] > 0) & ((data["c3"] < 0.2) | (not compound))
    best = cm.scan(plant(data, 0.8 * inside), depth=1 + compound)[0]
    assert (best.targets, best.p_adjusted < 0.05) == (PAIR, True)
    assert {c.column for c in best.conditions} == ({"c2", "c3"} if compound else {"c2"})


@pytest.mark.parametrize("kind", ["exclusive or", "level", "nulls", "gaps"])
def test_each_kind_of_subgroup_passes_the_screen(kind):
    data, rng = columns(3000, 14), np.random.default_rng(1)
    shop = rng.integers(20, size=3000)
    inside = {"exclusive or": (data["c2"] > 0) ^ (data["c3"] > 0), "gaps": data["c2"] > 0.5}
    inside = inside.get(kind, shop == 7)
    data = plant(data, 0.85 * inside)
    if kind == "level":
        data["shop"] = shop.astype(str)
    elif kind == "nulls":
        data["c2"] = np.where(inside, np.nan, data["c2"])
    elif kind == "gaps":
        data = {name: np.where(rng.random(3000) < 0.1, np.nan, v) for name, v in data.items()}
    found = cm.scan(pl.DataFrame(data).fill_nan(None), top=3)
    assert was_screened(found)
    assert found.claims[0].targets == PAIR


def test_a_paradox_and_an_exact_relation_pass_the_screen():
    data = plant(columns(900, 14), 0.5)
    group = np.arange(900) % 3
    data |= {"c0": data["c0"] + 2 * group, "c1": data["c1"] - 2 * group, "c3": data["c2"] ** 3}
    found = cm.scan(data | {"group": group.astype(str)})
    assert was_screened(found)
    assert not found.claims
    assert (found[0].targets, found[0].kind, found[0].reversal) == (PAIR, "shift", True)
    assert "c2 and c3 are in an exact monotone relation" in found.notes[0]


def test_a_shift_passes_the_screen():
    data = columns(2000, 14)
    above = np.arange(2000) % 4 == 0
    moved = data["c2"] + 3 * above
    data |= {"c0": data["c0"] + 2 * moved, "c1": data["c1"] + 2 * moved, "c2": moved}
    found = cm.scan(data)
    assert was_screened(found)
    assert any(s.kind in ("shift", "range") and s.p_adjusted < 0.05 for s in found)


def test_pairs_with_too_few_rows_take_no_places():
    data, rng = columns(600, 30), np.random.default_rng(1)
    some = rng.permutation(600) < 35
    data |= {name: np.where(some, data[name], np.nan) for name in list(data)[3:]}
    found = cm.scan(data, min_size=20)
    assert was_screened(found)
    assert {s.targets for s in found} == {("c0", "c1"), ("c0", "c2"), ("c1", "c2")}


def test_noise_gives_few_claims_or_discoveries():
    tables = [cm.scan(columns(300, 12, seed), top=3).table for seed in range(30)]
    assert sum((table["q_value"] < 0.05).any() for table in tables) <= 4


def test_threads_change_nothing():
    frame = planted(500, 40)
    assert cm.scan(frame, n_jobs=1).table.equals(cm.scan(frame, n_jobs=3).table)


def test_holdout_screens_only_the_rows_that_it_searches():
    frame = planted()
    held = np.random.default_rng(0).permutation(1500) < 0.3 * 1500
    found = cm.scan(frame, holdout=0.3, seed=0)
    other = cm.scan(frame.filter(~held))
    assert found.claims[0].targets == PAIR
    assert {s.targets for s in found} == {s.targets for s in other}
    assert found.table["q_value"].is_null().all()


def test_q_values_are_benjamini_and_hochbergs(tmp_path):
    data = columns(1200, 12)
    side = np.arange(1200) % 2 == 0
    for number, rho in enumerate([0.5, 0.3, 0.27, 0.25, 0.22, 0.2]):
        data = plant(data, rho * side, (f"c{2 * number}", f"c{2 * number + 1}"))
    options = {"descriptors": ["side"], "top": 66, "per_pair": 1}
    found = cm.scan(data | {"side": side}, **options)
    own = [s.p_adjusted / 66 for s in found if s.p_adjusted < 1]
    expected = stats.false_discovery_control(own + [1] * (66 - len(own)))[: len(own)]
    strong = found.table.filter(pl.col("p_adjusted") < 1)
    assert strong.height >= 4
    np.testing.assert_allclose(strong["q_value"], np.maximum(expected, strong["p_value"]))
    found.save(tmp_path / "scan.json")
    assert cm.load(tmp_path / "scan.json").table.equals(found.table)
    assert found.validate(data | {"side": side})["q_value"].is_null().all()


@pytest.mark.parametrize(("width", "against"), [(6, ["c1"]), (60, ["c1"]), (40, ["c9", "c1"])])
def test_against_keeps_the_pairs_with_its_columns(width, against):
    found = cm.scan(planted(width=width), against=against)
    assert found.n_pairs == sum(width - 1 - place for place in range(len(against)))
    assert set(found.table["x"]) <= set(against)
    assert found.claims[0].targets == ("c1", "c0")


@pytest.mark.parametrize(
    "options", [{"screen": False}, {"model": "slope"}, {"permutations": 999}, {"max_hours": 1e-6}]
)
def test_hours_of_work_are_refused(options):
    with pytest.raises(cm.LimitError, match=r"would take about .* hours.*against"):
        cm.scan(columns(200, 800), n_jobs=1, **options)
