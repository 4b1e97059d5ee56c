import datetime as dt
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import corrmine as cm
from corrmine.cli import main
from tests.output.tools import HOSTILE, Report

XY = ("x", "y")
ORACLES = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 900
    x, noise, z = rng.normal(size=(3, rows))
    days = np.sort(rng.choice(1200, rows, replace=False))
    return pl.DataFrame(
        {
            "x": (x + z).round(1),
            "y": (noise + z + x * (days > 700)).round(1),
            "z": z,
            "date": pl.Series(days).cast(pl.Date),
            "level": rng.choice(["a", "b", "c", None], rows).tolist(),
            "w": rng.random(rows) + 0.1,
            "arm": rng.random(rows) < 0.5,
        }
    )


@pytest.mark.parametrize("method", ORACLES)
@pytest.mark.parametrize("center", [False, True])
def test_a_window_of_rows_is_the_one_of_pandas(table, method, center):
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    found = cm.profile(shuffled, XY, "date", method, window=40, center=center).table
    windows = table.to_pandas().rolling(40, center=center)
    full = [(day, w) for day, w in zip(table["date"], windows, strict=True) if len(w) == 40]
    assert found["at"].to_list() == [day for day, _ in full]
    expected = [ORACLES[method](w.x, w.y).statistic for _, w in full[::7]]
    np.testing.assert_allclose(found["corr"][::7], expected, atol=1e-12)


@pytest.mark.parametrize("window", ["1mo", dt.timedelta(days=45)])
def test_a_duration_is_the_one_of_polars(table, window):
    panel = pl.concat([table, table.with_columns(y=pl.col("z"))]).sort("date")
    found = cm.profile(panel, XY, "date", window=window).table
    each = pl.len(), pl.corr("x", "y", method="spearman")
    expected = panel.rolling("date", period=window).agg(each).unique("date").sort("date")
    assert found["size"].to_list() == expected["len"].to_list()
    np.testing.assert_allclose(found["corr"].to_numpy(), expected["x"], atol=1e-12)


def test_a_duration_crosses_a_change_of_the_clocks(table):
    hours = pl.datetime_range(
        dt.datetime(2023, 3, 10),
        dt.datetime(2023, 5, 1),
        "1h",
        time_zone="Europe/Paris",
        eager=True,
    )
    table = table.with_columns(date=hours[: table.height])
    sizes = cm.profile(table, XY, "date", window="2d").table["size"]
    assert sizes.to_list() == table.rolling("date", period="2d").agg(pl.len())["len"].to_list()


def test_a_sliding_band_is_near_that_of_each_window(table):
    slid = cm.profile(table, XY, "date", window=200, independent=True).table
    few = cm.profile(table, XY, "date", window=200, independent=True, points=4).table
    assert few["at"][-1] == table["date"][-1]
    both = slid.join(few, on="at")
    for name in ("corr", "ci_low", "ci_high"):
        np.testing.assert_allclose(both[name], both[f"{name}_right"], atol=0.02)


@pytest.mark.parametrize(
    ("model", "targets", "design"),
    [
        ("kendall", XY, {}),
        ("spearman", XY, {"weights": "w", "adjust": "z"}),
        ("distance", XY, {}),
        ("slope", XY, {"adjust": "z"}),
        ("mean", "y", {"weights": "w"}),
        ("rate", "arm", {}),
        ("effect", ("arm", "y"), {"weights": "w", "adjust": "z"}),
    ],
)
def test_a_level_has_the_estimate_of_its_filter(table, model, targets, design):
    found = cm.profile(table, targets, "level", model, **design).table
    assert found["at"].to_list() == ["a", "b", "c", None]
    for level, size, value, low, high in found.rows():
        own = cm.evaluate(table, targets, pl.col("level").eq_missing(level), model, **design)
        assert (size, value) == pytest.approx((own.size, own.fields[found.columns[2]]))
        assert low is None if model == "distance" else low < value < high


def test_intervals_go_by_units(table):
    copies = pl.concat([table.with_row_index("unit")] * 4)
    once, stated = (
        cm.profile(t, XY, "arm", groups=g) for t, g in ((table, None), (copies, "unit"))
    )
    np.testing.assert_allclose(stated.table["ci_low"], once.table["ci_low"], atol=0.01)


def test_an_adjusted_mean_is_an_analysis_of_covariance(table):
    table = table.with_columns(z=pl.col("z") + 2 * pl.col("arm"))
    means = cm.profile(table, "y", "arm", "mean", adjust="z").table["mean"]
    terms = np.column_stack([np.ones(table.height), table["arm"], table["z"]])
    assert means[1] - means[0] == pytest.approx(np.linalg.lstsq(terms, table["y"])[0][1], abs=1e-5)


@pytest.mark.parametrize("model", ["pearson", "slope", "mean"])
def test_the_band_holds_a_curve_that_also_shifts_the_targets(model):
    rng, hits = np.random.default_rng(1), []
    for _ in range(8):
        age, (x, noise) = rng.random(2000), rng.normal(size=(2, 2000))
        r = 0.6 * np.sin(6 * age)
        data = {"age": age, "x": x + 9 * age, "y": r * x + np.sqrt(1 - r * r) * noise + 9 * age}
        found = cm.profile(data, "y" if model == "mean" else XY, "age", model).table
        truth = 9 * found["at"] if model == "mean" else 0.6 * np.sin(6 * found["at"])
        hits += ((found["ci_low"] <= truth) & (truth <= found["ci_high"])).to_list()
    assert 0.9 < np.mean(hits) < 0.995


def test_of_many_levels_the_largest_are_printed_with_a_warning(table):
    days = pl.when(pl.int_range(pl.len()) < 30).then(pl.lit("x")).otherwise(pl.int_range(900) // 3)
    text = repr(cm.profile(table.with_columns(day=days), XY, "day", independent=True))
    assert "These are the 60 largest of 291 levels." in text
    assert "\nx      30" in text
    assert "If day holds dates or numbers as text" in text


def test_what_is_undefined_is_null():
    data = {
        "x": [1, 2, 3, 4, 5, 6, 1, 1, 7],
        "y": [2, 1, 4, 3, 6, 5, 1, 2, 3],
        "g": list("aaaaaabbc"),
    }
    for model in ("spearman", "slope"):
        found = cm.profile(data, XY, "g", model)
        assert found.table.null_count().row(0) == (0, 0, 2, 2, 2)
        found.plot()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "x"}, "is a target"),
        ({"by": ["z", "w"]}, "one column"),
        ({"by": "z", "model": "regression"}, "no single number"),
        ({"by": "level", "window": 10}, "holds labels"),
        ({"by": "z", "window": "3d"}, "holds no dates"),
        ({"by": "date", "window": "soon"}, "no duration"),
        ({"by": "date", "window": "0d"}, "above 0"),
        ({"by": "date", "window": 901}, "fits nowhere"),
        ({"by": "date", "points": 0}, "at least 1"),
        ({"by": "name"}, "too few"),
        ({"by": "one"}, "fewer than two values"),
    ],
)
def test_bad_settings_are_named(table, options, words):
    with pytest.raises(cm.InputError, match=words):
        cm.profile(table.with_columns(one=1, name=pl.col("z").cast(pl.String)), XY, **options)


def test_a_finding_on_a_date_is_drawn_along_it(table):
    best = cm.mine(table, XY, descriptors=["date", "level"], adjust="z")[0]
    assert cm.plots.views(best)[0] == "along"
    [ax] = best.plot(view="along").axes
    curve = cm.profile(table, XY, "date", adjust="z").table
    np.testing.assert_allclose(ax.lines[0].get_ydata(), curve["corr"])
    assert ax.patches[0].get_x() == pytest.approx(best.conditions[0].values[0], abs=20)


def test_the_command_prints_the_table_and_keeps_names_as_text(table, tmp_path, capsys):
    x, y, by = HOSTILE[0], HOSTILE[4], HOSTILE[6]
    file, page = tmp_path / "t.parquet", tmp_path / "r.html"
    table.rename({"x": x, "y": y, "level": by}).write_parquet(file)
    words = ["profile", file, "--targets", x, y, "--by", by, "--format", "csv", "--report", page]
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, words)))
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    np.testing.assert_allclose(printed["corr"], cm.profile(table, XY, "level").table["corr"])
    assert "script" not in Report(page).tags
    assert f"{x} and {y}, by {by}" in Report(page).text
