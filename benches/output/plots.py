"""Plots, reports and saving at a million rows: ``python -m benches.output.plots``."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
import polars as pl
from matplotlib import pyplot
from matplotlib.figure import Figure

import corrmine as cm
from benches.harness import best_time, print_table
from corrmine.report import clusters_report

ROWS = 1_000_000


def table() -> pl.DataFrame:
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, ROWS))
    shops = rng.integers(0, 12, ROWS)
    y = np.where(shops == 3, -x, x + 0.5 * z) + 0.05 * noise
    columns = {"x": x, "z": z, "y": y, "sold": y + noise > 0, "shop": shops.astype(str)}
    return pl.DataFrame(columns | {"day": rng.integers(0, 365, ROWS)})


def rendered(plot: Callable[[], Figure]) -> float:
    def work() -> None:
        figure = plot()
        figure.savefig(io.BytesIO(), format="png")
        pyplot.close(figure)

    return best_time(work, budget=0.6)


def main() -> None:
    matplotlib.use("agg")
    data, where = table(), pl.col("shop") == "3"

    def every_point() -> Figure:
        figure, ax = pyplot.subplots()
        for rows in data.filter(~where), data.filter(where):
            ax.scatter(rows["x"], rows["y"], s=5, linewidths=0)
        return figure

    times = [("matplotlib `scatter` of every row, one panel", rendered(every_point))]
    for model, targets in [
        ("spearman", ("x", "y")),
        ("mean", "y"),
        ("regression", ("x", "z", "y")),
        ("logistic", ("x", "sold")),
        ("hyperplane", ("x", "z", "y")),
    ]:
        subgroup = cm.evaluate(data, targets, where, model)
        times.append((f"`subgroup.plot()`, {model}", rendered(subgroup.plot)))
    result = cm.mine(data, ("x", "y"), depth=1, diverse=False, permutations=0)
    points = data.select("x", "z", "y")
    fitted = cm.CorrelationClustering().fit(points)
    times.append(("`result.plot()`", rendered(result.plot)))
    times.append(("`plots.clusters`", rendered(lambda: cm.plots.clusters(fitted, points))))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "out")
        for name, work in [
            (f"`to_html`, {len(result)} findings", lambda: result.to_html(path)),
            (
                f"Report of {fitted.n_clusters_} clusters",
                lambda: clusters_report(fitted, points, path),
            ),
            ("`save`", lambda: result.save(path)),
        ]:
            times.append((name, best_time(work, budget=0.3)))
            times[-1] = (f"{name} ({path.stat().st_size / 1000:,.0f} kB)", times[-1][1])
        times.append(("`load`", best_time(lambda: cm.load(path), budget=0.3)))
    print_table(["Work", "Seconds"], times)


if __name__ == "__main__":
    main()
