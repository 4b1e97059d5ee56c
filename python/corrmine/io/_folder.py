"""A folder of Parquet files as one table, partitioned as Spark and Dask write it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl
import polars.selectors as cs

from ..errors import InputError, InputTypeError
from ..tables import col, needs_arrow, to_polars
from ._numbers import plain
from ._source import reading

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
UNNAMED_INDEX = r"^(__index_level_\d+__|__null_dask_index__)$"


@dataclass(frozen=True)
class ParquetFile:
    path: Path
    bounds: Sequence[int]
    """Where each row group starts, and last the number of rows."""
    keys: Mapping[str, Any]
    """The values of the partition columns, which its path gives."""
    needs_arrow: bool

    def scan(
        self, schema: Mapping[str, pl.DataType], groups: range, index: str | None = None
    ) -> pl.LazyFrame:
        """Some row groups in this schema, and under the name ``index`` each row's place in the
        file. A filter can then still skip row groups, which it cannot behind a slice."""
        start, end = self.bounds[groups.start], self.bounds[groups.stop]
        if self.needs_arrow:
            import pyarrow.parquet as pq

            with pq.ParquetFile(self.path) as file:
                # A repeated name has another in the table than in the file.
                names = schema.keys() - self.keys
                named = list(names) if names and names <= {*file.schema_arrow.names} else None
                table = to_polars(file.read_row_groups(groups, named)).lazy()
            table = table.with_row_index(index, start) if index else table
        elif index:
            table = _scan(self.path, index).filter(pl.col(index).is_between(start, end - 1))
        else:
            table = _scan(self.path).slice(start, end - start)
        table = table.with_columns(
            (pl.lit(self.keys[name]) if name in self.keys else col(name)).cast(dtype).alias(name)
            for name, dtype in schema.items()
        )
        return table.select(map(col, [*schema, *filter(None, [index])]))


class Folder:
    """The files under a path, or the one at it. Only their footers are read."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        import pyarrow.parquet as pq

        root = Path(path).expanduser().absolute()
        paths = list(_files(root)) if root.is_dir() else [root]
        if not paths:
            raise InputError(f"The folder {os.fspath(path)!r} holds no files to read.")
        keys = _keys(paths, root)
        self.files: list[ParquetFile] = []
        self._schemas: dict[Path, Mapping[str, pl.DataType]] = {}
        for place, own in enumerate(paths):
            with (
                reading(repr(str(own)), "It may be damaged, or no Parquet file"),
                pq.ParquetFile(own) as file,
            ):
                if not file.metadata.num_rows:
                    continue
                sizes = (file.metadata.row_group(i).num_rows for i in range(file.num_row_groups))
                bounds, by_arrow = [0, *accumulate(sizes)], needs_arrow(file.schema_arrow, True)
                # The levels of ordered categories are not in the footer, but with the rows.
                table = to_polars(next(file.iter_batches(1))) if by_arrow else _scan(own)
                schema = table.collect_schema()
            values = {key.name: key[place] for key in keys if key.name not in schema}
            self._schemas[own] = {**schema, **{name: keys.schema[name] for name in values}}
            self.files.append(ParquetFile(own, bounds, values, by_arrow))
        if not self.files:
            raise InputError(f"Cannot read {os.fspath(path)!r}. It has no rows of data.")

    @property
    def outline(self) -> pl.LazyFrame:
        """A table without rows, with every column in the first type that a file gives it."""
        types: dict[str, pl.DataType] = {}
        for schema in self._schemas.values():
            types |= {n: t for n, t in schema.items() if types.get(n, pl.Null) == pl.Null}
        return pl.LazyFrame(schema=types).drop(cs.matches(UNNAMED_INDEX))

    def schema(self, names: Sequence[str]) -> dict[str, pl.DataType]:
        """For each of these columns, a type that holds its values in every file."""
        return {name: self._dtype(name) for name in names}

    def _dtype(self, name: str) -> pl.DataType:
        holders: dict[pl.DataType, list[Path]] = {}
        for file, schema in self._schemas.items():
            if name not in schema:
                other = next(other for other, own in self._schemas.items() if name in own)
                raise InputError(f"{str(file)!r} lacks the column {name!r} of {str(other)!r}.")
            holders.setdefault(schema[name], []).append(file)
        usual, *others = sorted(holders, key=lambda dtype: -len(holders[dtype]))
        joint = usual
        for dtype in others:
            if (wider := joint_type(joint, dtype)) is None:
                raise InputTypeError(
                    f"The column {name!r} has the type {dtype} in {str(holders[dtype][0])!r}, "
                    f"but {usual} in {str(holders[usual][0])!r}."
                )
            joint = wider
        return joint

    def collect(self, names: Sequence[str]) -> pl.DataFrame:
        schema = self.schema(names)
        frames = []
        for file in self.files:
            with reading(repr(str(file.path))):
                frames.append(file.scan(schema, range(len(file.bounds) - 1)).collect())
        return pl.concat(frames, rechunk=True)


def joint_type(first: pl.DataType, second: pl.DataType) -> pl.DataType | None:
    """The type for a column that has both in its parts, unless their values are of two kinds."""
    both = first, second
    if first == second or pl.Null in both:
        return second if first == pl.Null else first
    if all(dtype.base_type() in (pl.String, pl.Categorical, pl.Enum) for dtype in both):
        return pl.String()
    zones = {getattr(dtype, "time_zone", None) for dtype in both}
    alike = first.base_type() == second.base_type() and not first.is_nested() and len(zones) == 1
    if not (alike or all(dtype.is_numeric() for dtype in both)):
        return None
    frames = [pl.DataFrame(schema={"": dtype}) for dtype in both]
    return pl.concat(frames, how="vertical_relaxed").dtypes[0]


def _scan(file: Path, index: str | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False, row_index_name=index)


def _files(folder: Path) -> Iterator[Path]:
    """In the order of their numbers, and without what a job leaves beside them, as _SUCCESS."""

    def numbered(path: Path) -> list[Any]:
        return [int(t) if t.isdecimal() else t for t in re.split(r"(\d+)", path.name)]

    for path in sorted(folder.iterdir(), key=numbered):
        if path.name[0] != "." and (path.name[0] != "_" or "=" in path.name):
            yield from _files(path) if path.is_dir() else [path]


def _keys(files: Sequence[Path], root: Path) -> pl.DataFrame:
    """A row for each file, from the folders above it that are named ``column=value``."""
    records = [
        {
            unquote(name): None if value == _NULL_KEY else unquote(value)
            for name, equals, value in (step.partition("=") for step in steps[:-1])
            if equals
        }
        for steps in (file.relative_to(root).parts for file in files)
    ]
    names = dict.fromkeys(name for record in records for name in record)
    texts = {name: pl.Series([row.get(name) for row in records], dtype=pl.String) for name in names}
    return pl.DataFrame({name: _typed(text) for name, text in texts.items()})


def _typed(text: pl.Series) -> pl.Series:
    """In the first type that spells each value as it was written. So 007 and 1.10 stay text."""
    if (lower := text.str.to_lowercase()).is_in(["true", "false"]).all():
        return lower == "true"
    for typed in (plain(text), text.str.to_date("%F", strict=False)):
        if typed.cast(pl.String).str.strip_suffix(".0").equals(text.str.strip_suffix(".0")):
            return typed
    return text
