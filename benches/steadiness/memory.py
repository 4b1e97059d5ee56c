"""The memory that many calls leave behind: ``python -m benches.steadiness.memory``."""

import gc
from functools import partial

import polars as pl
import psutil

import corrmine as cm
from benches.harness import print_table
from benches.steadiness.interrupts import table

CALLS = 10_000


def main():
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
    main()
