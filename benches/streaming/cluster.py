"""The event log on a Dask cluster of two worker processes, each with a quarter of its size.

``python -m benches.streaming.cluster [FOLDER [MILLIONS]]``. It compares each result with that of
one machine, and counts the bytes that travel.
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


def sent(client):
    """By the workers, to each other and to the client."""
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


def peak(client):
    def own():
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    return max(client.run(own).values())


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
            before, start = sent(client), time.perf_counter()
            with joblib.parallel_config(backend="dask"):
                found = cm.mine(table, TARGETS, streaming=True, progress=progress)
            seconds = time.perf_counter() - start
            assert_frame_equal(found.table, expected)
            moved = "" if progress else (sent(client) - before) / 1e6
            rows.append([name, size / 1e9, size / 4e9, peak(client) / 1e9, seconds, moved])
            print(*rows[-1], file=sys.stderr)
        assert not victims
    header = ["On two workers", "Table, GB", "Limit, GB", "Peak GB", "Seconds", "MB sent"]
    print_table(header, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run([*sys.argv[1:], scratch][0], int([*sys.argv[2:], 100][0]))
