"""A Dask DataFrame as a source: a pass has a task for each partition."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import polars as pl
from dask.dataframe.utils import meta_nonempty

from .._runtime import Report
from ..errors import InputTypeError
from ..io._folder import joint_type
from ..tables import col, to_polars
from . import _dask
from ._sources import BATCH_ROWS, Schema, Source, numbered
from ._tallies import Pass, Sums


@dataclass(frozen=True)
class Partitions(Source):
    table: Any
    labels: Mapping[str, Any]
    """What pandas calls each column."""

    @classmethod
    def of(cls, table: Any) -> Self:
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
        return _dask.lengths(self._partitions(list(self.schema)[:1]))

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
        partitions = self._partitions(work.schema)
        firsts = accumulate(self._lengths, initial=0)
        places = zip(partitions, firsts, self._lengths, range(len(partitions)), strict=False)
        return _dask.reduce(_over_partition, work, list(places), report)


def _over_partition(work: Pass, table: Any, first: int, rows: int, place: int) -> list[Sums]:
    name = f"Partition {place}"
    pieces = (table.iloc[at : at + BATCH_ROWS] for at in range(0, len(table), BATCH_ROWS))
    frames = (_typed(piece, work.schema, name) for piece in pieces)
    return work.over(numbered(frames, first, rows, name))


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
