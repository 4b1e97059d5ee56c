"""Thread counts and progress bars for calls into the core."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from numbers import Integral
from typing import Any

from ._core import usable_cores
from .errors import CorrmineError, InputError, LimitError

Report = Callable[[int, int], object]
ProgressOption = bool | Report | None

MAX_THREADS = 1024
_BAR_UNITS = 10_000
_QUIET_SECONDS = 0.5
_PROBE_SECONDS = 3.0
_FIRST_PROCESS = os.getpid()


def thread_count(n_jobs: int | None) -> int:
    """Threads for ``n_jobs``: None and -1 mean every core, -2 all but one, as in joblib."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a whole number other than 0, or None; got {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        if n_jobs > MAX_THREADS:
            raise LimitError(f"n_jobs={n_jobs} is past the limit of {MAX_THREADS:,}.")
        return int(n_jobs)
    return max(1, _cores(os.getpid()) + 1 + int(n_jobs or -1))


@cache
def _cores(process: int) -> int:
    """Counted once in each process: reading the quota takes longer than a short correlation."""
    return usable_cores()


def active_client() -> Any:
    """The Dask client that joblib's backend points to, or None."""
    # Without joblib loaded, nobody can have chosen a backend.
    joblib = sys.modules.get("joblib")
    return joblib and getattr(joblib.parallel.get_active_backend()[0], "client", None)


def require_polars() -> None:
    """Raise in a forked child where a Polars query would wait for ever for the parent's threads."""
    if os.getpid() != _FIRST_PROCESS and not _probe(os.getpid()).wait(_PROBE_SECONDS):
        raise CorrmineError(
            "Polars cannot run in this process, which was forked after Polars had been used. "
            'Start workers with multiprocessing.get_context("spawn"), or with joblib.'
        )


@cache
def _probe(process: int) -> threading.Event:
    """An event that is set once a tiny query has finished in this process."""
    import polars as pl

    def query() -> None:
        table = pl.DataFrame({"key": [1, 2]})
        table.group_by("key").len()
        table.lazy().group_by("key").len().collect()
        finished.set()

    finished = threading.Event()
    threading.Thread(target=query, daemon=True).start()
    return finished


@contextmanager
def one_interrupt() -> Iterator[None]:
    """Around a Polars query, or as a decorator: one Ctrl-C gives one ``KeyboardInterrupt``.

    Polars raises its own and leaves Python's pending, to strike inside the caller's handler.
    """
    try:
        yield
    except KeyboardInterrupt:
        time.sleep(0)  # Python delivers a pending signal by the end of this call.
        raise


@contextmanager
def reporting(progress: ProgressOption, label: str) -> Iterator[Report | None]:
    """The ``report(done, total)`` function that the core calls during long work.

    ``None`` draws a bar on standard error in a terminal or notebook once the work has taken half
    a second, ``True`` draws one anywhere, ``False`` never does, and a function is used as it is.
    """
    if callable(progress):
        yield progress
        return
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if progress is None else progress):
        yield None
        return
    show_at = time.monotonic() + (0 if progress else _QUIET_SECONDS)
    with ExitStack() as stack:
        draw: Report | None = None

        def report(done: int, total: int) -> None:
            nonlocal draw
            if time.monotonic() >= show_at:
                draw = draw or stack.enter_context(_bar(label))
                draw(done, total)

        yield report


def share_of(report: Report | None, start: float, share: float) -> Report | None:
    """The report function for a part of the work that moves the bar from ``start`` by ``share``."""
    if report is None:
        return None
    return lambda done, total: report(
        int(_BAR_UNITS * (start + share * done / max(total, 1))), _BAR_UNITS
    )


@contextmanager
def _bar(label: str) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(
            task, completed=done, total=total or None, refresh=True
        )
