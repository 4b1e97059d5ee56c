"""A pass as a Dask graph. It scatters nothing, so Dask can redo whatever a lost worker held."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import dask
from dask.callbacks import Callback
from dask.delayed import Delayed

from .._cluster import finished
from .._runtime import Report
from ._tallies import Pass, Sums, merged

_FAN_IN = 8
"""The most sums that one task adds up, and so holds at once."""
_MOST_RESULTS = 32
"""The workers add up the sums until so many are left. Each then moves the progress bar."""


def reduce(
    task: Callable[..., list[Sums]], work: Pass, pieces: Sequence[tuple[Any, ...]], report: Report
) -> list[Sums]:
    """The sums of ``task(work, *piece)`` over all pieces."""
    leaf = dask.delayed(functools.partial(task, work))
    nodes = [leaf(*map(_opaque, piece)) for piece in pieces]
    while len(nodes) > _MOST_RESULTS:
        step = min(_FAN_IN, -(-len(nodes) // _MOST_RESULTS))
        nodes = [dask.delayed(merged)(*nodes[at : at + step]) for at in range(0, len(nodes), step)]
    nodes = _fused(nodes)
    client: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    if hasattr(client, "gather"):
        with finished(client, futures := client.compute(nodes), report):
            # One at a time, so that the caller never holds them all.
            return functools.reduce(merged, (future.result() for future in futures))

    def advance(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        report(len(state["finished"]), len(state["dependencies"]))

    with Callback(posttask=advance):
        return merged(*dask.compute(*nodes))


def lengths(partitions: Sequence[Any]) -> list[int]:
    return list(dask.compute(*_fused(list(map(dask.delayed(len), partitions)))))


def _fused(nodes: list[Any]) -> list[Any]:
    """Read and summed in one task, a partition neither waits in memory nor travels."""
    whole, keys = dask.delayed(list)(nodes), [node.key for node in nodes]
    with dask.config.set({"optimization.fuse.delayed": True}):
        graph = whole.__dask_optimize__(whole.dask.cull(set(keys)), keys)
    return [Delayed(key, graph, layer=next(iter(graph.layers))) for key in keys]


def _opaque(value: Any) -> Any:
    """Dask would look for its own keys inside a bare tuple, and take dataclasses apart."""
    return dask.delayed(value, traverse=False) if isinstance(value, tuple) else value
