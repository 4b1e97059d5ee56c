"""The event log on a Dask cluster of two worker processes, each with a quarter of its size.

``python -m benches.streaming.cluster [FOLDER [MILLIONS]]``. It compares each result with that of
one machine.
"""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import joblib
import polars as pl
from polars.testing import assert_frame_equal

import corrmine as cm

from ..harness import print_table
from . import events

TARGETS = ("x", "y")


def local_cluster(**options):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **options,
    )


def killer(client):
    """A progress function that kills a worker during the sweep, and a list that it then empties."""
    victims = list(client.run(os.getpid).values())[:1]

    def kill(done, total):
        if victims and done > 0.4 * total:
            os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

    return kill, victims


def run(root, millions):
    import dask.dataframe as dd
    from distributed import Client

    events.write(folder := Path(root, str(millions)), millions)
    size = millions * pl.read_parquet(next(folder.iterdir())).estimated_size()
    expected, rows = cm.mine(folder, TARGETS, streaming=True).table, []
    with local_cluster(memory_limit=size // 4) as cluster, Client(cluster) as client:
        kill, victims = killer(client)
        cases = {
            "Folder": (folder, False),
            "Dask DataFrame": (dd.read_parquet(folder), False),
            "Folder, a worker killed": (folder, kill),
        }
        for name, (table, progress) in cases.items():
            start = time.perf_counter()
            with joblib.parallel_config(backend="dask"):
                found = cm.mine(table, TARGETS, streaming=True, progress=progress)
            seconds = time.perf_counter() - start
            assert_frame_equal(found.table, expected)
            rows.append([name, size / 1e9, size / 4e9, seconds])
        assert not victims
    header = ["On two workers", "Table, GB", "Limit, GB", "Seconds"]
    print_table(header, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run([*sys.argv[1:], scratch][0], int([*sys.argv[2:], 40][0]))
