"""A real cluster of two worker processes on loopback."""

import os
import signal
from functools import cache

import joblib
import pytest

import corrmine as cm
from benches.models import cases
from tests.streaming.cluster import cluster_client

FRAME = cases.planted("slope", 3000, 0, numeric=6)[0]
OPTIONS = {"model": "pearson", "depth": 2, "beam_width": 10, "permutations": 10}


@pytest.fixture(scope="module")
def client():
    with cluster_client(2) as client:
        yield client


@cache
def in_one_process(rows=FRAME.height):
    return cm.scan(FRAME.head(rows), **OPTIONS)


def on_cluster(search, *arguments, **options):
    with joblib.parallel_config(backend="dask"):
        return search(*arguments, **options)


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def shared(client):
    """For each worker, the identity of each search that it holds."""
    return client.run(
        lambda dask_worker: [
            id(plugin.search) for name, plugin in dask_worker.plugins.items() if "corrmine" in name
        ]
    )


def test_a_scan_equals_one_process_and_sends_the_table_once(client):
    seen, before = [], tasks_run(client)
    found = on_cluster(cm.scan, FRAME, progress=lambda *_: seen.append(shared(client)), **OPTIONS)
    assert repr(found) == repr(local := in_one_process())
    assert found.table.equals(local.table)
    assert all(count > before[worker] for worker, count in tasks_run(client).items())
    assert [len(held) for held in seen[0].values()] == [1, 1]
    assert all(held == seen[0] for held in seen)
    assert not any(shared(client).values())


def test_a_screened_scan_equals_one_process(client):
    frame = cases.planted("pearson", 1000, 0, numeric=12)[0]
    before = sum(tasks_run(client).values())
    found, local = on_cluster(cm.scan, frame), cm.scan(frame)
    assert "were screened" in repr(local)
    assert repr(found) == repr(local)
    assert found.table.equals(local.table)
    assert sum(tasks_run(client).values()) > before


@pytest.mark.parametrize(
    ("model", "permutations"), [("pearson", "auto"), (lambda a, b: a.std() - b.std(), 25)]
)
def test_shuffles_equal_one_process(client, model, permutations):
    arguments = FRAME.head(200), ("x", "n1"), model
    options = {"depth": 1, "permutations": permutations, "diverse": permutations != "auto"}
    before = sum(tasks_run(client).values())
    found = on_cluster(cm.mine, *arguments, **options)
    assert found.table.equals(cm.mine(*arguments, **options).table)
    assert sum(tasks_run(client).values()) > before


def test_an_exception_on_a_worker_reaches_the_caller(client):
    home = os.getpid()

    def failing(inside, outside):
        if os.getpid() != home:
            raise KeyError("far away")
        return inside.mean()

    with pytest.raises(KeyError, match="far away"):
        on_cluster(cm.scan, FRAME.head(200), model=failing, depth=1)
    assert not any(shared(client).values())


@pytest.mark.parametrize("victims", [1, 2])
def test_workers_killed_midway(client, victims):
    client.wait_for_workers(2, timeout=60)
    alive = list(client.run(os.getpid).values())[:victims]

    def kill(done, total):
        while alive and done > 0.3 * total:
            os.kill(alive.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    found = on_cluster(cm.scan, FRAME, progress=kill, **OPTIONS)
    assert not alive
    assert found.table.equals(in_one_process().table)


@pytest.mark.parametrize("direct", [False, True])
def test_one_thread_direct_transfers_and_a_call_inside_a_task(direct):
    def scan(frame):
        with joblib.parallel_config(backend="dask"):
            return cm.scan(frame, **OPTIONS).table

    frame, expected = FRAME.head(300), in_one_process(300).table
    with cluster_client(1, direct_to_workers=direct, set_as_default=False) as client:
        with client.as_current():
            assert scan(frame).equals(expected)
        assert client.submit(scan, frame).result(timeout=20).equals(expected)
