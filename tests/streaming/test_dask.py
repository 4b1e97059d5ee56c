"""A real cluster of two worker processes on loopback, and Dask without one."""

import joblib
import pytest
from polars.testing import assert_frame_equal

import corrmine as cm
from benches.streaming import events
from benches.streaming.cluster import killer
from tests.streaming.cluster import cluster_client

dd = pytest.importorskip("dask.dataframe")

XY = ("x", "y")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    for index in range(6):
        events.part(index, 6, 10_000).write_parquet(folder / f"part.{index}.parquet")
    return folder


def test_partitions_on_threads_give_the_result_of_the_files(folder):
    table = dd.read_parquet(folder).repartition(npartitions=4).astype({"c0": "category"})
    assert_frame_equal(cm.mine(table, XY).table, cm.mine(folder, XY, streaming=True).table)


def test_a_partition_of_the_wrong_type_is_named(folder):
    def spoil(part, partition_info):
        return part.astype({"age": str}) if partition_info["number"] == 1 else part

    table = dd.read_parquet(folder).repartition(npartitions=2)
    with pytest.raises(cm.InputTypeError, match=r"Partition 1 .* 'age'"):
        cm.mine(table.map_partitions(spoil, meta=table._meta, enforce_metadata=False), XY)


def test_a_cluster_gives_the_same_also_when_a_worker_is_killed(folder):
    expected = cm.mine(folder, XY, streaming=True).table
    with cluster_client(2) as client:
        kill, victims = killer(client)
        with joblib.parallel_config(backend="dask"):
            assert_frame_equal(cm.mine(folder, XY, streaming=True).table, expected)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert_frame_equal(cm.mine(dd.read_parquet(folder), XY, progress=kill).table, expected)
        assert not victims
