"""Dask clusters of worker processes on loopback, which start and restart quickly."""

import multiprocessing
from contextlib import contextmanager

import pytest

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

PRELOADED = ["distributed", "dask.dataframe", "joblib", "corrmine.subgroups"]


@contextmanager
def cluster_client(workers, **options):
    """A spawned worker spends seconds on imports. A fork server does them once, for all."""
    can_fork = "forkserver" in multiprocessing.get_all_start_methods()
    method = {"distributed.worker.multiprocessing-method": "forkserver" if can_fork else "spawn"}
    with dask.config.set(method):
        if can_fork:
            # Dask sets a shorter list when it first makes its context.
            distributed.utils.get_mp_context().set_forkserver_preload(PRELOADED)
        cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
        with cluster, distributed.Client(cluster, **options) as client:
            yield client
