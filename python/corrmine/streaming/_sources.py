"""The tables that can be streamed. Each runs a pass where its rows are."""

import math
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from .._runtime import Report, active_client
from ..errors import InputError, InputTypeError
from ..io._folder import Folder, Part, joint_type, reading
from ..tables import col, to_polars
from ._batch import Pass, Positions, Sums, Tally, merged

Schema = dict[str, pl.DataType]
Rows = Iterator[tuple[pl.DataFrame, Positions]]

_BATCH_ROWS = 1 << 17
"""A column of a batch fits a core's cache, and Python's share of the work is a few percent."""
_INDEX = "__corrmine_position__"
_MOST_THREADS = 16
"""Each holds some row groups of a file. Polars decodes them on all cores besides."""
_TASKS_PER_CORE = 4
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Source:
    schema: Schema
    """The columns that a call needs."""

    @property
    def rows(self) -> int:
        raise NotImplementedError

    @property
    def outline(self) -> pl.DataFrame:
        """The table without rows."""
        return pl.DataFrame(schema=self.schema)

    def collect(self) -> pl.DataFrame:
        raise NotImplementedError

    def tally(
        self, tallies: Sequence[Tally], seed: int, threads: int, report: Report | None
    ) -> list[Sums]:
        """One pass: the sums of each tally over all rows."""
        needed = {name for tally in tallies for name in tally.columns}
        schema = {name: dtype for name, dtype in self.schema.items() if name in needed}
        return self._run(Pass(tallies, schema, seed), threads, report or _silent)

    def _run(self, work: Pass, threads: int, report: Report) -> list[Sums]:
        raise NotImplementedError


def _silent(done: int, total: int) -> None:
    pass


def _numbered(frames: Iterable[pl.DataFrame], first: int, rows: int, name: str) -> Rows:
    """Batches of consecutive rows from the position ``first`` on. There should be ``rows``."""
    position = first
    for whole in frames:
        for frame in _pieces(whole):
            yield frame, np.arange(position, position := position + frame.height, dtype=np.uint64)
    if position - first != rows:
        raise InputError(
            f"{name} had {rows:,} rows, and now has {position - first:,}. A table is streamed "
            "several times, so it must stay the same."
        )


def _pieces(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    count = max(1, round(frame.height / _BATCH_ROWS))
    return frame.iter_slices(max(1, math.ceil(frame.height / count)))


@dataclass(frozen=True)
class Query(Source):
    table: pl.LazyFrame

    @cached_property
    def rows(self) -> int:
        return int(self.table.select(pl.len()).collect(engine="streaming").item())

    def collect(self) -> pl.DataFrame:
        return self.table.collect()

    def _run(self, work: Pass, threads: int, report: Report) -> list[Sums]:
        def batches() -> Rows:
            frames = self.table.select(map(col, work.schema)).collect_batches(
                chunk_size=_BATCH_ROWS, engine="streaming"
            )
            for frame, positions in _numbered(frames, 0, self.rows, "The LazyFrame"):
                yield frame, positions
                report(int(positions[-1]) + 1, self.rows)

        return work.over(batches())


@dataclass(frozen=True)
class Files(Source):
    folder: Folder

    @property
    def rows(self) -> int:
        return self.folder.rows

    def collect(self) -> pl.DataFrame:
        return self.folder.collect(list(self.schema))

    def _run(self, work: Pass, threads: int, report: Report) -> list[Sums]:
        parts = self.folder.parts
        if client := active_client():
            from ._dask import reduce

            count = min(len(parts), _TASKS_PER_CORE * max(1, sum(client.nthreads().values())))
            ends = [len(parts) * place // count for place in range(count + 1)]
            runs = [(tuple(parts[a:b]),) for a, b in pairwise(ends)]
            return reduce(_over_parts, work, runs, report)
        return _on_threads(work, parts, min(threads, _MOST_THREADS), report)


def _batches(part: Part, work: Pass) -> Rows:
    where = work.where
    with reading(part.path):
        if where is None:
            frames = part.scan(work.schema).collect_batches(engine="streaming")
            yield from _numbered(_filled(frames), part.position, part.rows, repr(str(part.path)))
            return
        table = part.scan(work.schema, _INDEX).filter(where)
        for frame in _filled(table.collect_batches(engine="streaming")):
            places = frame.drop_in_place(_INDEX).to_numpy().astype(np.uint64)
            yield frame, places + np.uint64(part.position - part.start)


def _filled(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same rows, with short frames joined."""
    waiting: list[pl.DataFrame] = []
    for frame in frames:
        waiting += [frame] * bool(frame.height)
        if 2 * sum(frame.height for frame in waiting) >= _BATCH_ROWS:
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
        def batches() -> Rows:
            for batch in _batches(part, work):
                if stop.is_set():
                    return
                yield batch

        return work.over(batches())

    whole, done, total = work.over([]), 0, parts[-1].position + parts[-1].rows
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


@dataclass(frozen=True)
class Partitions(Source):
    """A Dask DataFrame."""

    table: Any
    labels: Mapping[str, Any]
    """What pandas calls each column."""

    @classmethod
    def of(cls, table: Any) -> Self:
        from dask.dataframe.utils import meta_nonempty

        example = to_polars(meta_nonempty(table._meta))
        text = {pl.Categorical: pl.String}
        ordered = [getattr(dtype, "ordered", False) for dtype in table.dtypes]
        unordered = {
            name: pl.String
            for (name, dtype), has_order in zip(example.schema.items(), ordered, strict=True)
            if dtype == pl.Enum and not has_order
        }
        schema = example.cast(text).cast(unordered).schema  # type: ignore[arg-type]
        return cls(dict(schema), table, dict(zip(schema, table.columns, strict=True)))

    @cached_property
    def _lengths(self) -> list[int]:
        from ._dask import lengths

        return lengths(self._partitions(list(self.schema)[:1]))

    def _partitions(self, names: Iterable[str]) -> list[Any]:
        """Dask's whole optimiser would join partitions, the more the fewer columns are read."""
        return list(self._narrow(names).simplify().to_delayed(optimize_graph=False))

    @property
    def rows(self) -> int:
        return sum(self._lengths)

    def narrowed(self, names: Iterable[str]) -> Self:
        return replace(self, schema={name: self.schema[name] for name in names})

    def _narrow(self, names: Iterable[str]) -> Any:
        return self.table[[self.labels[name] for name in names]]

    def collect(self) -> pl.DataFrame:
        return _typed(self._narrow(self.schema).compute(), self.schema, "The Dask DataFrame")

    def _run(self, work: Pass, threads: int, report: Report) -> list[Sums]:
        from ._dask import reduce

        partitions = self._partitions(work.schema)
        firsts = accumulate(self._lengths, initial=0)
        places = zip(partitions, firsts, self._lengths, range(len(partitions)), strict=False)
        return reduce(_over_partition, work, list(places), report)


def _over_partition(work: Pass, table: Any, first: int, rows: int, place: int) -> list[Sums]:
    name = f"Partition {place}"
    pieces = (table.iloc[at : at + _BATCH_ROWS] for at in range(0, len(table), _BATCH_ROWS))
    frames = (_typed(piece, work.schema, name) for piece in pieces)
    return work.over(_numbered(frames, first, rows, name))


def _typed(table: Any, schema: Schema, name: str) -> pl.DataFrame:
    """A pandas frame in the types that its Dask frame promised."""
    frame = to_polars(table)
    for column in frame:
        wanted = schema[column.name]
        if column.null_count() < column.len() and joint_type(column.dtype, wanted) is None:
            raise InputTypeError(
                f"{name} has the type {column.dtype} in the column {column.name!r}, but the Dask "
                f"DataFrame says {wanted}."
            )
    return frame.select(col(name).cast(dtype) for name, dtype in schema.items())
