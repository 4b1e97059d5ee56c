"""The search of an event log in a Parquet folder, beside Polars' sum of every column.

``python -m benches.streaming.large [FOLDER [MILLIONS ...]]``. 100 million rows take 5 GB there, and
are kept for the next run if a folder is named. Linux only.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

import corrmine as cm

from ..harness import print_table
from . import events


def sum_of_columns(folder):
    """Text counts by its length, so that it is decoded too."""
    sums = [
        (cs.numeric() | cs.boolean()).sum(),
        cs.temporal().to_physical().sum(),
        cs.string().str.len_bytes().sum(),
    ]
    return pl.scan_parquet(folder).select(sums).collect(engine="streaming")


def overlap(folder, found):
    """The rows that the small subgroup shares with the nearest claim, over those in either."""
    shares = [
        ((claim.expr & events.SMALL).sum() / (claim.expr | events.SMALL).sum()).alias(str(place))
        for place, claim in enumerate(found.claims)
    ]
    return max(pl.scan_parquet(folder).select(shares).collect(engine="streaming").row(0))


def timed(work):
    """What ``work`` gives, and its seconds by the clock and of all cores."""
    start = time.perf_counter(), time.process_time()
    return work(), [time.perf_counter() - start[0], time.process_time() - start[1]]


def measure(folder, model):
    """The two take turns, twice. Memory is read before Polars has had its first."""
    own, peer, peak = [], [], None
    for _ in range(2):
        found, seconds = timed(lambda: cm.mine(folder, ("x", "y"), model, streaming=True))
        peak = peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        own.append(seconds)
        peer.append(timed(lambda: sum_of_columns(folder))[1])
    own, peer = np.min(own, axis=0), np.min(peer, axis=0)
    return [own[0], peer[0], *(own / peer), peak, len(found.claims), overlap(folder, found)]


def run(root, sizes):
    rows = []
    for millions in sizes:
        events.write(folder := Path(root, str(millions)), millions)
        sum_of_columns(folder)  # Both then find the files in the system's cache.
        command = [sys.executable, "-m", __spec__.name, "--one", folder, "spearman"]
        own = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        rows.append([millions * events.FILE_ROWS, *json.loads(own)])
    header = [
        "Rows streamed",
        "mine, s",
        "Polars' sums, s",
        "Times as long",
        "In CPU time",
        "Peak GB",
        "Claims",
    ]
    print_table([*header, "Overlap with the 0.05%"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(measure(*sys.argv[2:])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            run([*sys.argv[1:], scratch][0], list(map(int, sys.argv[2:])) or [10, 100])
