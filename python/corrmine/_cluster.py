"""What the searches that run on a Dask cluster share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from ._runtime import Report


def cluster_cores(client: Any) -> int:
    """At least 1, as workers may still join."""
    return max(1, sum(client.nthreads().values()))


@contextmanager
def finished(client: Any, futures: Sequence[Any], report: Report | None) -> Iterator[None]:
    """Waits for all ``futures``, or the first error. The cluster forgets them after the block."""
    from distributed import as_completed, worker_client
    from distributed.worker import thread_state

    try:
        # A caller that is a task itself gives up its thread while it waits.
        with worker_client() if hasattr(thread_state, "execution_state") else nullcontext():
            for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
                if future.status != "finished":
                    future.result()
                if report:
                    report(done, len(futures))
            yield
    finally:
        client.cancel(futures)
