"""How soon each long call answers Ctrl-C, and the memory that many calls leave behind.

Arguments pick the cases whose names contain them; ``memory`` picks the second table.
"""

import gc
import os
import signal
import sys
import tempfile
import threading
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import corrmine as cm
from benches.harness import print_table

MOMENTS = (0.05, 0.3, 0.9, 2.0)
CALLS = 10_000


@cache
def table(rows, width=6):
    rng = np.random.default_rng(0)
    columns = {name: rng.random(rows) for name in ["x", "y", *map("n{}".format, range(width - 2))]}
    return pl.DataFrame(columns).with_columns(
        y=pl.col("y") + pl.col("x") * (pl.col("n0") > 0.5),
        yes=pl.col("y") > 0.5,
        level=(pl.col("x") * 5).floor(),
        key=(pl.col("n1") * 1000).cast(pl.Int32).cast(pl.String),
    )


def numbers(rows, width=6):
    return table(rows, width).drop("key", "yes", "level")


def cases(folder):
    """For each name, a function that prepares the input and returns the call."""
    xy, million = ("x", "y"), 1_000_000

    def pair(function, rows, method):
        return lambda: partial(function, table(rows)["x"], table(rows)["y"], method)

    def on(rows, function, *args, **options):
        return lambda: partial(function, table(rows), *args, **options)

    def fit(kind, rows, **options):
        return lambda: partial(kind(**options).fit, numbers(rows).to_numpy())

    def matrix(rows, width, method):
        return lambda: partial(cm.corr_matrix, numbers(rows, width), method)

    def validate(rows):
        return lambda: partial(cm.mine(table(2000), xy, permutations=0).validate, table(rows))

    def read(name, rows, write):
        return lambda: write(table(rows), folder / name) or partial(cm.read, folder / name)

    for method in ("spearman", "kendall", "hoeffding", "distance", "xi", "rdc"):
        yield f"corr, {method}, 10M rows", pair(cm.corr, 10 * million, method)
    for method in ("mic", "hsic"):
        yield f"corr, {method}, 200k rows", pair(cm.corr, 200_000, method)
    yield "corr_test, distance, 1M rows", pair(cm.corr_test, million, "distance")
    yield "corr_matrix, pearson, 5k x 8k", matrix(5000, 8000, "pearson")
    yield "corr_matrix, kendall, 5k x 8k", matrix(5000, 8000, "kendall")
    yield "corr_by, kendall, 10M rows", on(10 * million, cm.corr_by, *xy, "key", "kendall")
    yield "corr_by, kendall, 10M groups", on(10 * million, cm.corr_by, *xy, "n0", "kendall")
    for model in (
        "pearson",
        "spearman",
        "kendall",
        "slope",
        "regression",
        "hyperplane",
        "distance",
    ):
        yield f"mine, {model}, 10M rows", on(10 * million, cm.mine, xy, model)
    for model, targets in (
        ("mean", "y"),
        ("rate", "yes"),
        ("logistic", ("x", "yes")),
        ("bayes_net", ("yes", "level")),
    ):
        yield f"mine, {model}, 10M rows", on(10 * million, cm.mine, targets, model)
    for model in ("hoeffding", "xi", "rdc"):
        yield f"mine, {model}, 1M rows", on(million, cm.mine, xy, model)
    for model in ("mic", "hsic"):
        yield f"mine, {model}, 100k rows", on(100_000, cm.mine, xy, model)
    exhaustive = {"strategy": "exhaustive", "bins": 32, "exclude": ("key", "yes", "level")}
    yield "mine, exhaustive, 100k rows", on(100_000, cm.mine, xy, **exhaustive)
    yield "mine, shuffles, 10k rows", on(10_000, cm.mine, xy, permutations=100_000)
    yield "evaluate, 10M rows", on(10 * million, cm.evaluate, xy, pl.col("n0") > 0.5, "kendall")
    yield "validate, 10M rows", validate(10 * million)
    yield "scan, 1M rows", on(million, cm.scan)
    yield "describe, 1M rows", lambda: partial(cm.describe, table(million), table(million)["key"])
    yield "fit CorrelationModel, 10M rows", fit(cm.CorrelationModel, 10 * million, robust=True)
    for kind in (cm.CorrelationClustering, cm.FourC, cm.COPAC, cm.ERiC, cm.ORCLUS, cm.LMCLUS):
        yield f"fit {kind.__name__}, 1M rows", fit(kind, million)
    yield "read CSV, 10M rows", read("t.csv", 10 * million, pl.DataFrame.write_csv)
    yield "read JSON Lines, 1M rows", read("t.json", million, pl.DataFrame.write_ndjson)


def delay(work, moment):
    """Seconds from a Ctrl-C at ``moment`` to the return, or None if the call ended before it."""
    timer = threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT))
    due = time.perf_counter() + moment
    try:
        timer.start()
        work()
        timer.cancel()
        timer.join()
    except KeyboardInterrupt:
        return time.perf_counter() - due
    finally:
        timer.cancel()
    late = time.perf_counter() - due
    return late if late > 0 else None


def interrupts(words):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, prepare in cases(Path(folder)):
            if words and not any(word in name for word in words):
                continue
            work, delays = prepare(), []
            for moment in MOMENTS:
                if (seconds := delay(work, moment)) is None:
                    break
                delays.append(1000 * seconds)
                assert cm.corr(range(50_000), range(50_000), "kendall") == 1
            print(name, [round(d) for d in delays], file=sys.stderr)
            rows.append((name, len(delays), max(delays, default="")))
    print_table(["Call", "Interruptions", "Longest delay, ms"], rows)


def memory():
    small, long = table(200), table(20_000)
    points = small.select("x", "y").to_numpy()
    quick = {"depth": 1, "permutations": 0}
    loops = {
        "corr": partial(cm.corr, long["x"], long["y"], "spearman"),
        "corr_by": partial(cm.corr_by, small, "x", "y", "key"),
        "mine": partial(
            cm.mine, small.with_columns(pl.col("key").str.head(1)), ("x", "y"), **quick
        ),
        "ORCLUS": partial(cm.ORCLUS(n_init=1).fit, points),
    }

    def resident_after(work, calls):
        for _ in range(calls):
            work()
        gc.collect()
        return psutil.Process().memory_info().rss / 2**20

    rows = []
    for name, work in loops.items():
        before = resident_after(work, 500)
        rows.append((name, before, resident_after(work, CALLS) - before))
    print_table(["Call", "Resident after 500 calls, MiB", f"Growth in {CALLS:,} more, MiB"], rows)


if __name__ == "__main__":
    if sys.argv[1:] != ["memory"]:
        interrupts(sys.argv[1:])
    if sys.argv[1:] in ([], ["memory"]):
        memory()
