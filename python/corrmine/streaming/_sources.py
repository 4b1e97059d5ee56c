"""A table that can be streamed, which runs a pass where its rows are."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from .._runtime import Report
from ..errors import InputError
from ..tables import col
from ._batch import Positions
from ._tallies import Pass, Sums, Tally

Schema = dict[str, pl.DataType]
Rows = Iterator[tuple[pl.DataFrame, Positions]]

BATCH_ROWS = 1 << 17
"""A column of a batch fits a core's cache, and Python's share of the work is a few percent."""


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


def numbered(frames: Iterable[pl.DataFrame], first: int, rows: int, name: str) -> Rows:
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
    count = max(1, round(frame.height / BATCH_ROWS))
    return frame.iter_slices(max(1, math.ceil(frame.height / count)))


@dataclass(frozen=True)
class Query(Source):
    """A LazyFrame, whose query runs again in each pass."""

    table: pl.LazyFrame

    @cached_property
    def rows(self) -> int:
        return int(self.table.select(pl.len()).collect(engine="streaming").item())

    def _run(self, work: Pass, threads: int, report: Report) -> list[Sums]:
        def batches() -> Rows:
            frames = self.table.select(map(col, work.schema)).collect_batches(
                chunk_size=BATCH_ROWS, engine="streaming"
            )
            for frame, positions in numbered(frames, 0, self.rows, "The LazyFrame"):
                yield frame, positions
                report(int(positions[-1]) + 1, self.rows)

        return work.over(batches())
