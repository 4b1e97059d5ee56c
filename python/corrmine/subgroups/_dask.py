"""A search on the workers of a Dask cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import WorkerPlugin, get_worker

from .._cluster import finished
from .._runtime import Report
from ._search import Search


class SharedSearch(WorkerPlugin):  # type: ignore[misc]
    """The scheduler hands a plugin to each worker once, also to one that joins or restarts later.
    Scattered data would be thinned to a single copy, and lost with the worker that holds it."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.name = f"corrmine-{uuid4().hex}"


def run_pieces(
    client: Any,
    name: str,
    method: Callable[..., Any],
    pieces: Sequence[tuple[Any, ...]],
    report: Report | None,
) -> list[Any]:
    """A task for each piece. joblib's own dispatch would run them here on a cluster of one thread,
    and would scatter their arguments to workers that may die."""
    # Dask would look for its own keys inside a bare tuple or list.
    tasks = [client.submit(partial(_run_piece, name, method, *p), pure=False) for p in pieces]
    with finished(client, tasks, report):
        return [task.result() for task in tasks]


def _run_piece(name: str, method: Callable[..., Any], *piece: Any) -> Any:
    # Dask runs a task on each core already, and joblib's thread limits do not reach Rust.
    return method(get_worker().plugins[name].search, *piece, 1, None)
