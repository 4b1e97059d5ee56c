"""The search of a streamed table, against the truth and the search in memory."""

import numpy as np
import polars as pl
import pytest
from matplotlib.legend import Legend

import corrmine as cm
from benches.search.tables import targets
from benches.streaming import events
from corrmine.streaming import _opening

XY = ("x", "y")
SMALL = (pl.col("time") >= pl.datetime(2026, 7, 1)) & (pl.col("c1") == "shop 7")


def related(table, rho, seed=0):
    rho = table.with_columns(rho=rho)["rho"].to_numpy()
    return table.with_columns(**targets(np.random.default_rng(seed), rho))


BLANK = events.part(0, 1, 200_000).drop("n2", "n3")
EVENTS = related(BLANK, pl.when(SMALL).then(-0.6).when(events.LARGE).then(-0.3).otherwise(0.5))


def overlap(table, first, second):
    return table.select((first & second).sum() / (first | second).sum()).item()


def descriptions(result):
    return [subgroup.description for subgroup in result.claims]


@pytest.mark.parametrize("model", ["spearman", "slope"])
def test_a_subgroup_of_thirty_sampled_rows_is_found(model):
    found = cm.mine(EVENTS, XY, model, streaming=True)
    large, small = found.claims
    assert overlap(EVENTS, large.expr, events.LARGE) == 1
    assert overlap(EVENTS, small.expr, SMALL) > 0.95
    assert [s.size for s in found] == [EVENTS.filter(s.expr).height for s in found]
    assert (found.n_rows, found.n_dropped) == (EVENTS.height, 0)
    assert "streamed" in str(found)


def test_the_order_of_the_rows_does_not_matter():
    orders = [EVENTS, EVENTS.sort("c1", "n0"), EVENTS.sample(fraction=1, shuffle=True, seed=0)]
    first, *others = (cm.mine(table, XY, "pearson", streaming=True).claims for table in orders)
    for other in others:
        assert descriptions(other) == descriptions(first)
        assert other.table["corr"].to_list() == pytest.approx(first.table["corr"].to_list())


@pytest.mark.parametrize(
    ("rule", "rho"),
    [
        (pl.col("n0") >= 0.3137, -0.5),
        (pl.col("age").is_between(30, 45) & pl.col("flag"), 0.1),
        (pl.col("c0") == "b", 0.475),
        ((pl.col("c0") == "b") & pl.col("flag"), 0.44),
    ],
    ids=["an odd threshold", "an interval", "weak", "weak with two terms"],
)
def test_the_rules_are_those_found_in_memory(rule, rho):
    table = related(BLANK, pl.when(rule).then(rho).otherwise(0.5))
    [found], [expected] = (cm.mine(table, XY, "pearson", streaming=s).claims for s in (True, False))
    assert (found.description, found.size) == (expected.description, expected.size)
    assert found.corr == pytest.approx(expected.corr, rel=1e-9)


def test_noise_shifts_ranges_and_trends_give_no_false_claims():
    noise = related(BLANK, pl.lit(0.5))
    shift = 0.25 * (pl.col("n0") + (pl.col("c0") == "a"))
    bent = noise.with_columns(x=pl.col("x") + 0.3 * pl.col("n1"))
    for table in (
        noise,
        noise.with_columns(x=pl.col("x") + shift, y=pl.col("y") - shift),
        bent.with_columns(y=pl.col("y") + 0.2 * pl.col("x") ** 2),
    ):
        assert not cm.mine(table, XY, "pearson", streaming=True).claims
    echo = BLANK.with_columns(n1=0.15 * pl.col("n0") + pl.col("n1"))
    [trend] = cm.mine(related(echo, 0.8 * pl.col("n0")), XY, "pearson", streaming=True).claims
    assert (trend.kind, trend.conditions[0].column) == ("trend", "n0")


@pytest.mark.parametrize(
    "stronger",
    [3.0 * (pl.col("age") >= 58), 5.0 * ((pl.col("age") >= 50) & (pl.col("c0") != "e"))],
    ids=["trend", "relation"],
)
def test_a_threshold_does_not_drift_to_the_effect_of_a_stronger_claim(stronger):
    noise = np.random.default_rng(0).normal(size=50_000)
    level = stronger + ((pl.col("age") >= 38) & pl.col("flag"))
    table = BLANK.head(50_000).select("c0", "flag", "age", y=level + pl.Series(noise))
    _, weaker = cm.mine(table, "y", "mean", streaming=True).claims
    assert weaker.description == "flag = true and age >= 38"


def test_what_is_only_true_of_the_sample_is_not_said_of_the_table():
    row, rng = pl.int_range(pl.len()), np.random.default_rng(0)
    level = pl.Series(rng.normal(size=1000)).gather(np.arange(40_000) // 40)
    table = BLANK.head(40_000).select("flag", unit=row // 40, rare=row == 1, y=pl.col("y") + level)
    found = cm.mine(table.with_columns(pl.col("unit").cast(str)), "y", "mean", streaming=True)
    assert found.skipped == {"rare": "constant in the sample"}
    assert found.dependence.startswith("In the sample")
    assert "units" not in found.table.columns


def test_limits_count_all_rows():
    found = cm.mine(EVENTS, XY, "pearson", min_size=1000, streaming=True)
    assert [subgroup.size for subgroup in found] == [EVENTS.filter(events.LARGE).height]
    found = cm.mine(EVENTS, XY, "pearson", max_size=1000, streaming=True)
    assert overlap(EVENTS, found[0].expr, SMALL) > 0.95


def test_a_scan_and_its_validation():
    options = {"columns": ["x", "y", "amount"], "model": "pearson", "streaming": True}
    found = cm.scan(EVENTS, **options)
    expected = cm.scan(EVENTS.head(20_000), **options | {"streaming": False})
    assert found.table.schema == expected.table.schema
    assert [s.targets for s in found.claims] == [XY, XY]
    assert overlap(EVENTS, found.claims[1].expr, SMALL) > 0.95
    assert found[0].corr_all == pytest.approx(np.corrcoef(EVENTS["x"], EVENTS["y"])[0, 1])
    fresh, known = (found.validate(EVENTS[::2], streaming=way) for way in (True, False))
    assert fresh.schema == known.schema
    for name in ("size", "corr", "corr_all", "z", "reversal", "replicated"):
        assert fresh[name].to_list() == pytest.approx(known[name].to_list())


def test_a_result_is_drawn_reported_and_saved(tmp_path):
    seen = []
    found = cm.mine(EVENTS, XY, streaming=True, progress=lambda done, total: seen.append(done))
    assert seen == sorted(seen)
    assert len(set(seen)) > 5
    found.to_html(tmp_path / "report.html", top=1)
    assert "streamed" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "sampled rows" in found[1].plot().findobj(Legend)[0].get_texts()[0].get_text()
    assert set(found.drivers["column"][:5]) == {"n0", "n1", "c0", "c1", "time"}
    found.save(tmp_path / "result.json")
    assert cm.load(tmp_path / "result.json").table.equals(found.table)


def test_auto_streams_what_would_not_fit(monkeypatch):
    def note():
        return cm.evaluate(EVENTS.lazy(), XY, "flag", "pearson").note

    assert note() is None
    monkeypatch.setattr(_opening, "usable_memory", lambda: 50_000_000)
    assert "exact" in note()


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"model": "distance"}, "the distance model"),
        ({"model": lambda inside, outside: 0.0}, "model"),
        ({"adjust": "age"}, "adjust"),
        ({"time": "time"}, "time"),
        ({"holdout": 0.5}, "holdout"),
        ({"permutations": 99}, "permutations"),
        ({"diverse": False}, "diverse=False"),
        ({"strategy": "exhaustive"}, "exhaustive"),
        ({"conditions": {"old": pl.col("age") > pl.col("age").mean()}}, "'old'"),
    ],
)
def test_what_cannot_stream_is_refused_before_any_row_is_read(options, name):
    def unreadable(frame):
        raise AssertionError

    with pytest.raises(cm.InputError, match=f"streamed, and .*{name}"):
        cm.mine(EVENTS.lazy().map_batches(unreadable), XY, streaming=True, **options)
