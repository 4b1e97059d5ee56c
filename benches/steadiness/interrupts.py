"""How soon each long call answers Ctrl-C.

A call that may run for minutes is interrupted at fixed moments. A call of many different steps is
first watched to its end, and then interrupted in its longest steps and at two points of its course.

Arguments pick the cases whose names contain them.
"""

import gzip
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

import corrmine as cm
from benches.harness import print_table

MOMENTS = (0.05, 0.3, 0.9, 2.0)
SHARES = (0.25, 0.75)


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


def searches():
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

    for method in ("spearman", "kendall", "hoeffding", "distance", "xi", "rdc"):
        yield f"corr, {method}, 10M rows", pair(cm.corr, 10 * million, method)
    for method in ("mic", "hsic"):
        yield f"corr, {method}, 200k rows", pair(cm.corr, 200_000, method)
    yield "corr_test, distance, 1M rows", pair(cm.corr_test, million, "distance")
    yield "corr_matrix, pearson, 5k x 8k", matrix(5000, 8000, "pearson")
    yield "corr_matrix, kendall, 5k x 8k", matrix(5000, 8000, "kendall")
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


def pipelines(folder):
    """As ``searches``, for calls that end within seconds."""
    million = 1_000_000
    text = pl.format("user-{}", (pl.col("n0") * 1e12).cast(pl.Int64))
    moment = pl.from_epoch((pl.col("n0") * 1e9).cast(pl.Int64))

    def by(key, method, rows=10 * million):
        return lambda: partial(cm.corr_by, table(rows).with_columns(by=key), "x", "y", "by", method)

    def read(rows, write, *columns):
        def prepare():
            write(table(rows).select(columns or pl.all()), folder / "table")
            return partial(cm.read, folder / "table")

        return prepare

    def named(name):
        frame = table(10 * million).select("x", "y", "n0", name=name)
        return partial(cm.mine, frame, ("x", "y"), "pearson", depth=1)

    def classify():
        rows = table(10 * million)
        labels = rows["yes"].cast(pl.String)
        return partial(cm.CorrelationClassifier().fit, rows.select("x", "y", "n0"), labels)

    def gzipped(frame, path):
        with gzip.open(path, "wb", compresslevel=0) as file:
            frame.write_csv(file)

    def windows(frame, path):
        path.write_bytes(frame.rename({"x": "é"}).write_csv().encode("cp1252"))

    def workbook(frame, path):
        with path.open("wb") as file:  # Given a path, Polars would add an extension.
            frame.write_excel(file)

    def arff(frame, path):
        header = "".join(f"@attribute {name} numeric\n" for name in frame.columns)
        path.write_text(f"@relation t\n{header}@data\n{frame.write_csv(include_header=False)}")

    def objects():
        frame = table(10 * million).select("x", "key", "yes").to_pandas().astype(object)
        frame.iloc[::100] = np.nan
        return partial(cm.corr_by, frame, "x", "yes", "key")

    yield "corr_by, kendall, 10M rows", by("key", "kendall")
    yield "corr_by, kendall, 10M groups", by("n0", "kendall")
    yield "corr_by, pearson, 1M groups", by((pl.col("n0") * million).cast(pl.Int64), "pearson")
    yield "corr_by, pearson, 3M groups of text", by(text, "pearson", 3 * million)
    yield "mine, 10M rows of distinct text", lambda: named(text)
    yield (
        "mine, 10M rows, half of them distinct text",
        lambda: named(pl.when("yes").then(text).otherwise("key")),
    )
    yield (
        "mine, 10M rows of nanoseconds",
        lambda: named((pl.col("n0") * 9e18).cast(pl.Int64).cast(pl.Datetime("ns"))),
    )
    yield "fit CorrelationClassifier, 10M text labels", classify
    yield "corr_by, pandas objects, 10M rows", objects
    frame, money = pl.DataFrame, pl.format("${}", (pl.col("x") * 1e5).round(2))
    yield "read CSV, 10M rows", read(10 * million, frame.write_csv)
    yield "read CSV, gzip, 3M rows", read(3 * million, gzipped)
    yield "read CSV, Windows-1252, 3M rows", read(3 * million, windows)
    yield "read CSV, prices, 5M rows", read(5 * million, frame.write_csv, money, "y")
    written = moment.dt.to_string("%d %b %Y %H:%M")
    yield "read CSV, written dates, 1M rows", read(million, frame.write_csv, written, "y")
    yield "read JSON Lines, 1M rows", read(million, frame.write_ndjson)
    yield "read JSON array, 1M rows", read(million, frame.write_json)
    yield "read Parquet, 10M rows", read(10 * million, frame.write_parquet)
    yield "read Arrow, 10M rows", read(10 * million, frame.write_ipc)
    yield "read xlsx, 50k rows", read(50_000, workbook, "x", "y", "key")
    yield "read ARFF, 3M rows", read(3 * million, arff, "x", "y", "n0")


def watched_moments(work):
    """Moments just inside the two longest stretches in which Python hears no signal, and more."""
    heard = [time.perf_counter()]
    before = signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    times = np.array([*heard, time.perf_counter()]) - heard[0]
    steps = np.diff(times)
    longest = [step for step in np.argsort(-steps)[:2] if steps[step] > 0.1]
    inside = [times[step] + steps[step] / 10 for step in longest]
    print(f"{times[-1]:.1f} s, longest step {1000 * steps.max():.0f} ms", end=": ", file=sys.stderr)
    return sorted([*inside, *(share * times[-1] for share in SHARES)])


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
        cases = [(*case, lambda _: MOMENTS) for case in searches()]
        cases += [(*case, watched_moments) for case in pipelines(Path(folder))]
        for name, prepare, moments in cases:
            if words and not any(word in name for word in words):
                continue
            work, delays = prepare(), []
            for moment in moments(work):
                if (seconds := delay(work, moment)) is None:
                    break
                delays.append(1000 * seconds)
                assert cm.corr(range(50_000), range(50_000), "kendall") == 1
            print(name, [round(d) for d in delays], file=sys.stderr)
            rows.append((name, len(delays), max(delays, default="")))
    print_table(["Call", "Interruptions", "Longest delay, ms"], rows)


if __name__ == "__main__":
    interrupts(sys.argv[1:])
