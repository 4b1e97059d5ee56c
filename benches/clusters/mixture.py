"""CorrelationClustering beside a GaussianMixture sweep, and its memory on a million rows."""

import multiprocessing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import corrmine as cm
from benches.clusters.planted import planted
from benches.harness import best_time, print_table


def sweep(table):
    """The labels of the mixture of 1 to 10 components with the best BIC."""
    fits = [GaussianMixture(count, random_state=0).fit(table) for count in range(1, 11)]
    return min(fits, key=lambda fit: fit.bic(table)).predict(table)


def timed(cluster, table, truth):
    results = []
    seconds = best_time(lambda: results.append(cluster(table)), budget=0.5)
    return seconds, f"{adjusted_rand_score(truth, results[0]):.3f}"


def resident_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def fit_file(path, load):
    """Run in a new process: the peak memory, input included, over the input's size."""
    clusterer = cm.CorrelationClustering()
    before = resident_bytes("VmRSS")
    table = load(path)
    seconds = best_time(lambda: clusterer.fit(table), most=1)
    return (
        seconds,
        (resident_bytes("VmHWM") - before) / (8 * np.prod(table.shape)),
        clusterer.labels_,
    )


def main():
    sweep(planted(100, 2)[0])  # The first fit pays for imports and thread pools.
    rows = []
    for size in [(500, 3), (10_000, 3), (10_000, 10), (50_000, 5), (10_000, 50)]:
        data = planted(*size)
        ours, peer = timed(cm.CorrelationClustering().fit_predict, *data), timed(sweep, *data)
        rows.append([f"{size[0]:,} × {size[1]}", *ours, *peer, peer[0] / ours[0]])
    print_table(["Size", "Seconds", "ARI", "Sweep seconds", "Sweep ARI", "Times faster"], rows)

    table, truth = planted(1_000_000, 10)
    rows = []
    with TemporaryDirectory() as folder:
        np.save(array := Path(folder, "rows.npy"), table)
        pl.DataFrame(table).write_ipc(frame := Path(folder, "rows.arrow"))
        for kind, source in {"NumPy": (array, np.load), "Polars": (frame, pl.read_ipc)}.items():
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                seconds, memory, labels = pool.apply(fit_file, source)
            rows.append([kind, seconds, f"{adjusted_rand_score(truth, labels):.3f}", memory])
    print_table(["1,000,000 × 10 from", "Seconds", "ARI", "Peak memory over the input's"], rows)


if __name__ == "__main__":
    main()
