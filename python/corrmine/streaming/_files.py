"""Parquet files as a source: a pass reads them on threads, or on joblib's Dask cluster."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

import numpy as np
import polars as pl

from .._cluster import cluster_cores
from .._runtime import Report, active_client
from ..io._folder import Folder, ParquetFile
from ..io._source import reading
from ._sources import BATCH_ROWS, Rows, Source, numbered
from ._tallies import Pass, Sums, merged

_PART_ROWS = 1 << 21
"""A longer file is split between its row groups, so that several threads or workers share it."""
_INDEX = "__corrmine_position__"
_MOST_THREADS = 16
"""Each holds some row groups of a file. Polars decodes them on all cores besides."""
_TASKS_PER_CORE = 4
"""Enough to even out the workers' loads, and few enough that the sums which travel stay small."""
_POLL_SECONDS = 0.05


class Part(NamedTuple):
    """Some consecutive row groups of one file."""

    file: ParquetFile
    groups: range
    offset: int
    """The rows of the files before it."""

    @property
    def rows(self) -> int:
        return self.file.bounds[self.groups.stop] - self.file.bounds[self.groups.start]


@dataclass(frozen=True)
class Files(Source):
    folder: Folder

    @cached_property
    def rows(self) -> int:
        return sum(file.bounds[-1] for file in self.folder.files)

    def _parts(self) -> Iterator[Part]:
        offset = 0
        for file in self.folder.files:
            # PyArrow holds all of a part in memory, where Polars streams it.
            least, first, bounds = 1 if file.needs_arrow else _PART_ROWS, 0, file.bounds
            for end in range(1, len(bounds)):
                rows = bounds[end] - bounds[first]
                if rows >= least or (rows and end == len(bounds) - 1):
                    yield Part(file, range(first, end), offset)
                    first = end
            offset += bounds[-1]

    def _run(self, work: Pass, threads: int, report: Report) -> list[Sums]:
        parts = list(self._parts())
        if client := active_client():
            from ._dask import reduce

            count = min(len(parts), _TASKS_PER_CORE * cluster_cores(client))
            ends = [len(parts) * place // count for place in range(count + 1)]
            runs = [(tuple(parts[a:b]),) for a, b in pairwise(ends)]
            return reduce(_over_parts, work, runs, report)
        return _on_threads(work, parts, min(threads, _MOST_THREADS), report)


def _batches(part: Part, work: Pass) -> Rows:
    file, groups, offset = part
    with reading(repr(str(file.path))):
        if (where := work.where) is None:
            frames = file.scan(work.schema, groups).collect_batches(engine="streaming")
            first = offset + file.bounds[groups.start]
            yield from numbered(_filled(frames), first, part.rows, "It")
            return
        table = file.scan(work.schema, groups, _INDEX).filter(where)
        for frame in _filled(table.collect_batches(engine="streaming")):
            places = frame.drop_in_place(_INDEX).to_numpy().astype(np.uint64)
            yield frame, places + np.uint64(offset)


def _filled(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same rows, with short frames joined."""
    waiting: list[pl.DataFrame] = []
    for frame in frames:
        waiting += [frame] * bool(frame.height)
        if 2 * sum(frame.height for frame in waiting) >= BATCH_ROWS:
            yield pl.concat(waiting, rechunk=True)
            waiting = []
    if waiting:
        yield pl.concat(waiting, rechunk=True)


def _over_parts(work: Pass, parts: Sequence[Part]) -> list[Sums]:
    return work.over(batch for part in parts for batch in _batches(part, work))


def _on_threads(work: Pass, parts: Sequence[Part], threads: int, report: Report) -> list[Sums]:
    """The parts are added up in their order, so rounding does not depend on the threads."""
    stop = threading.Event()

    def over(part: Part) -> list[Sums]:
        return work.over(takewhile(lambda _: not stop.is_set(), _batches(part, work)))

    whole, done, total = work.over([]), 0, sum(part.rows for part in parts)
    with ThreadPoolExecutor(threads, "corrmine") as pool:
        started = (pool.submit(over, part) for part in parts)
        try:
            running: deque[Future[list[Sums]]] = deque(islice(started, 2 * threads))
            for part in parts:
                # On Windows, a wait without an end does not hear Ctrl-C.
                while not wait([running[0]], _POLL_SECONDS).done:
                    report(done, total)
                running.extend(islice(started, 1))
                whole, done = merged(whole, running.popleft().result()), done + part.rows
                report(done, total)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return whole
