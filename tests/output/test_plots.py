import pickle

import numpy as np
import polars as pl
import pytest
from matplotlib import dates, pyplot
from matplotlib.text import Text
from scipy import stats
from sklearn.cluster import KMeans

import corrmine as cm
from tests.output.tools import MODELS, line_and_plane, planted

pytestmark = pytest.mark.filterwarnings("error")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def assert_fits(figure):
    figure.draw_without_rendering()
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(box.x0, box.y0, width - box.x1, height - box.y1) > -0.05


@pytest.mark.parametrize(("model", "targets"), MODELS)
def test_every_model_has_pictures(model, targets, houses):
    result = cm.mine(houses, targets, model, depth=1, top=2, permutations=0)
    assert result.plot().axes
    figure = result[0].plot()
    assert len(figure.axes) == len(cm.plots.views(result[0]))
    assert figure.get_suptitle() == result[0].description
    assert any(f"{result[0].size} rows" in text.get_text() for text in figure.findobj(Text))
    assert_fits(figure)
    result = result[:1]  # A part is drawn whole, whether it stands out or not.
    labels = result.plot().axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == result.table["description"].to_list()


def test_the_points_are_the_rows_and_their_ranks(found, houses):
    values, ranks = found[0].plot().axes
    for place, expr in enumerate([found[0].rest_expr, found[0].expr]):
        rows = houses.filter(expr).select("lotsize", "price").to_numpy()
        np.testing.assert_array_equal(values.collections[place].get_offsets(), rows)
        # An untied row stands at its rank, and a tied one among the ranks that it shares.
        drawn = ranks.collections[place].get_offsets() * len(rows) / 100 + 0.5
        assert (drawn >= stats.rankdata(rows, "min", axis=0) - 1e-9).all()
        assert (drawn <= stats.rankdata(rows, "max", axis=0) + 1e-9).all()
    assert legend(values)[0] == f"Subgroup, {found[0].size} rows: spearman {found[0].corr:.2f}"


def test_the_ranks_of_a_sample_stay_near_the_true_ones():
    x = np.linspace(-1, 1, 120_000)
    frame = pl.DataFrame({"x": x**3, "y": x**2})
    ax = cm.evaluate(frame, ("x", "y"), pl.int_range(pl.len()) % 99 == 0).plot(view="ranks").axes[0]
    across, up = ax.collections[0].get_offsets().T
    np.testing.assert_allclose(up, np.abs(2 * across - 100), atol=1.5)


def test_lines_and_intervals_match_scipy(houses):
    where = pl.col("bathrooms") >= 2
    inside = houses.filter(where)
    x, y = (
        cm.evaluate(houses, ("lotsize", "price"), where, "slope").plot().axes[0].lines[0].get_data()
    )
    fit = stats.linregress(inside["lotsize"], inside["price"])
    np.testing.assert_allclose(y, fit.intercept + fit.slope * x)
    [bar] = (
        cm.evaluate(houses, "aircon", where, "rate").plot().axes[0].collections[0].get_segments()
    )
    test = stats.binomtest((inside["aircon"] == "yes").sum(), inside.height)
    np.testing.assert_allclose(bar[:, 1], test.proportion_ci(method="wilson"), rtol=1e-6)


def test_the_overview_shows_each_interval(found):
    bars = [lines.get_segments()[0][:, 0] for lines in found.plot().axes[0].collections]
    np.testing.assert_allclose(bars, found.table.select("ci_low", "ci_high").to_numpy())


def test_a_difference_of_rates_is_marked_in_percent(houses):
    [ax] = cm.mine(houses, "aircon", "rate", depth=1, permutations=0).plot().axes
    assert all(tick.get_text().endswith("%") for tick in ax.get_xticklabels())


def test_given_axes_are_used(found):
    figure, axes = pyplot.subplots(2, 2)
    assert found[0].plot(ax=axes[0]) is figure
    assert found[1].plot(ax=axes[1, 0], view="ranks") is figure
    assert found.plot(ax=axes[1, 1]) is figure
    assert all(ax.collections for ax in axes.flat)
    assert pyplot.get_fignums() == [figure.number]


def test_other_rows_get_their_own_numbers(found, houses):
    best, half = pickle.loads(pickle.dumps(found[0])), houses[::2]
    with pytest.raises(cm.InputError, match="data="):
        best.plot()
    rows = half.filter(best.expr)
    rho = stats.spearmanr(rows["lotsize"], rows["price"]).statistic
    assert legend(best.plot(half).axes[0])[0] == f"Subgroup, {rows.height} rows: spearman {rho:.2f}"
    assert "No row" in best.plot(half.filter(best.rest_expr)).axes[0].texts[0].get_text()


@pytest.mark.parametrize(("model", "targets"), MODELS)
def test_a_subgroup_of_one_row_is_drawn(model, targets, houses):
    subgroup = cm.evaluate(houses, targets, pl.int_range(pl.len()) == 0, model)
    assert "(1 row)" in subgroup.sentence
    assert subgroup.plot().axes


def test_large_tables_are_sampled_and_small_subgroups_are_not():
    frame = planted("x", "y", "g", "a", 40_000)
    ax = cm.evaluate(frame, ("x", "y"), pl.int_range(pl.len()) < 50).plot().axes[0]
    assert [len(points.get_offsets()) for points in ax.collections] == [2000, 50]
    assert "At most 2,000 dots" in legend(ax)[-1]


def test_far_values_show_where_they_decide_the_fit():
    frame = planted("x", "y", "g", "a", 40_000)
    frame[5, "y"] = 1e6
    skewed, where = frame.with_columns(x=(3 * pl.col("x")).exp()), pl.col("g") == "a"
    assert cm.evaluate(frame, ("x", "y"), where, "pearson").plot().axes[0].get_ylim()[1] > 1e6
    ax = cm.evaluate(skewed, ("x", "y"), where).plot().axes[0]
    assert (ax.get_xscale(), ax.get_ylabel()) == ("log", "y (far values cut off)")
    assert ax.get_ylim()[1] < 10
    assert_fits(ax.figure)
    assert cm.evaluate(skewed, "x", where, "mean").plot().axes[0].get_xscale() == "log"
    assert_fits(pyplot.gcf())
    shares, edges, _ = cm.evaluate(frame, "y", where, "mean").plot().axes[0].patches[0].get_data()
    assert edges[-1] < 10
    assert shares.sum() == pytest.approx(1)


def test_targets_keep_their_own_terms(houses):
    sizes = pl.Enum(["small", "$large$"])
    frame = houses.select(
        day=pl.col("lotsize").cast(pl.Date).cast(pl.Datetime("ns")),
        size=(pl.col("bedrooms") > 2).replace_strict([False, True], sizes.categories).cast(sizes),
        wait=pl.duration(seconds="price"),
        far=pl.when(pl.col("price") > 150_000).then(np.inf).otherwise("price"),
    )
    where = pl.col("wait") > pl.duration(seconds=60_000)
    ax = cm.evaluate(frame, ("day", "size"), where).plot().axes[0]
    days = dates.date2num(frame.filter(where)["day"].to_numpy())
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 0], days)
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["small", "$large$"]
    figure = cm.evaluate(frame, ("wait", "far"), where).plot()
    assert figure.axes[0].get_xlabel() == "wait (seconds)"
    assert_fits(figure)


@pytest.mark.parametrize("share", [0.002, 0.3])
@pytest.mark.parametrize("model", ["pearson", "spearman"])
def test_placeholder_dates_are_drawn(model, share, houses):
    never = pl.int_range(pl.len()) < share * pl.len()
    day = pl.when(never).then(pl.date(9999, 12, 31)).otherwise(pl.col("lotsize").cast(pl.Date))
    subgroup = cm.evaluate(houses.with_columns(day=day), ("day", "price"), "garage > 0", model)
    assert_fits(subgroup.plot())


def test_long_descriptions_and_empty_results_fit(houses):
    long = houses.rename(lambda name: f"{name} as stated in the listing of the estate agent " * 2)
    result = cm.mine(long, long.columns[:2], diverse=False, permutations=0)
    assert_fits(result.plot())
    assert_fits(result[0].plot())
    shown = result.plot().axes[0].get_yticklabels()[0].get_text()
    assert all(str(c).removeprefix(c.column) in shown for c in result[0].conditions)
    empty = cm.mine(houses, ("lotsize", "price"), depth=1, min_quality=1 - 1e-12)
    assert "No subgroup" in empty.plot().axes[0].texts[0].get_text()


def test_a_matrix_and_a_scan(houses):
    numbers = houses.select("price", "lotsize", "stories")
    ax = cm.plots.matrix(cm.corr_matrix(numbers)).axes[0]
    np.testing.assert_allclose(ax.images[0].get_array(), np.corrcoef(numbers.to_numpy().T))
    with pytest.raises(cm.InputError, match="corr_matrix"):
        cm.plots.matrix(numbers)
    scan = cm.scan(houses, numbers.columns, depth=1, diverse=False, permutations=0)
    scores = cm.plots.scan(scan).axes[0].images[0].get_array()
    for x, y, best in scan.table.group_by("x", "y").agg(pl.max("score")).rows():
        assert scores[numbers.columns.index(x), numbers.columns.index(y)] == best


def test_clusters_get_their_lines_and_planes():
    points = line_and_plane()
    fitted = cm.CorrelationClustering().fit(points)
    figure = cm.plots.clusters(fitted, points, columns=[0, 1, 2])
    [ax] = figure.axes
    x, y, z = ax.lines[0].get_data_3d()
    np.testing.assert_allclose([y, -z], [x, x], atol=0.01)
    assert [type(c).__name__ for c in ax.collections].count("Poly3DCollection") == 1
    assert_fits(figure)
    # Seen in two columns, the plane fills the picture and only the line is drawn.
    assert len(cm.plots.clusters(fitted, points, columns=["x1", 1]).axes[0].lines) == 1
    for number in range(2):
        # Reversed rows are as many as the fitted ones, but must not get their labels.
        own = cm.plots.cluster(fitted, points[::-1], number).axes[0].collections[1].get_offsets()
        np.testing.assert_allclose(*own.T, atol=0.1)


def test_the_columns_of_the_equation_are_chosen():
    people = cm.datasets.wages()
    model = cm.CorrelationModel().fit(people.select("wage", "education", "experience", "age"))
    figure = cm.plots.clusters(model, people)
    assert [ax.get_ylabel() for ax in figure.axes] == ["age", "education"]
    figure.draw_without_rendering()


def test_a_wild_row_stretches_no_axis_of_the_clusters():
    points = np.vstack([line_and_plane(), [1e6] * 3])
    figure = cm.plots.clusters(cm.CorrelationClustering().fit(points), points)
    assert "far values cut off" in figure.axes[0].get_xlabel()
    assert max(np.abs([ax.get_xlim(), ax.get_ylim()]).max() for ax in figure.axes) < 10


def test_residuals_show_the_row_that_breaks_an_equation():
    people = cm.datasets.wages().select("education", "experience", "age")
    fitted = cm.CorrelationClustering().fit(people)
    [ax] = cm.plots.cluster(fitted, people, view="residuals").axes
    misses = people.select(pl.col("education") + pl.col("experience") - pl.col("age") + 6)
    [(_, drawn)] = ax.collections[0].get_offsets()
    assert drawn == pytest.approx(misses.sum().item())
    assert ax.get_ylim()[0] < drawn < ax.get_ylim()[1]


def test_mistakes_are_named(found):
    for call, message in [
        (lambda: found[0].plot(view="rank"), "Did you mean 'ranks'"),
        (lambda: found[0].plot(ax="left"), "matplotlib axes"),
        (lambda: found[0].plot({"price": [1]}), "lotsize"),
        (lambda: found.plot(top=0), "top"),
        (lambda: cm.plots.subgroup(found), r"result\[0\]"),
        (lambda: cm.plots.scan(found), "not the result of a scan"),
        (lambda: cm.plots.clusters(cm.CorrelationClustering(), np.eye(3)), "not fitted"),
        (lambda: cm.plots.clusters(KMeans(), np.eye(3)), "corrmine's clusterers"),
    ]:
        with pytest.raises(cm.CorrmineError, match=message):
            call()


def test_ratings_are_discs_with_the_area_of_their_share():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.integers(1, 6, 5000) for name in ("x", "y", "g")})
    [ax] = cm.evaluate(table, ("x", "y"), "g = 1").plot(view="values").axes
    counts = table.filter(g=1).group_by("x", "y").len().sort("x", "y")["len"].to_numpy()
    own, rest = ax.collections
    np.testing.assert_allclose(own.get_sizes() / own.get_sizes().sum(), counts / counts.sum())
    assert not set(own.get_offsets()[:, 0]) & set(rest.get_offsets()[:, 0])


def test_only_a_skewed_target_gets_a_logarithmic_axis():
    rng = np.random.default_rng(0)
    table = {"income": rng.lognormal(8, 0.8, 900), "years": rng.uniform(1, 80, 900)}
    [ax] = cm.evaluate(table | {"g": np.arange(900)}, [*table], "g < 99").plot(view="values").axes
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear")
