"""Whether a table is read into memory or streamed, and what streaming cannot do."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from .._runtime import require_polars
from .._words import listing
from ..errors import InputError, InputTypeError
from ..io import File, as_frame
from ..io._folder import Folder
from ..io._options import Options
from ..models._model import Model
from ..tables import Needed, Table, get_column, is_instance, only_needed
from ._files import Files
from ._relation import STATISTICS
from ._sources import Query, Source

Streaming = bool | Literal["auto"]

SAMPLE_ROWS = 1 << 19
"""A difference in correlation of 0.03 in a tenth of so many rows has a z of 6."""
_SAMPLE_CELLS = 1 << 24
"""The most values in a sample, or 128 MiB of floats. A wide table's has fewer rows."""
_LEAST_SAMPLE_ROWS = 1 << 14
"""What the search in memory takes for its own first look at a long table."""
_MOST_IN_MEMORY = 100_000_000
"""The rows past which the search in memory refuses a table."""
_ROW_BYTES, _CELL_BYTES = 150, 24
"""About what the table and a search of it take in memory, for each row and for each value."""
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def sample_rows(source: Source) -> int:
    return min(SAMPLE_ROWS, max(_LEAST_SAMPLE_ROWS, _SAMPLE_CELLS // len(source.schema)))


def opened(data: Table, needed: Needed, streaming: Streaming) -> tuple[pl.DataFrame, Source | None]:
    """The table in memory; or only its outline, and the source to stream it from."""
    if not (isinstance(streaming, bool | np.bool_) or streaming == "auto"):
        raise InputError(f'streaming must be "auto", True or False; got {streaming!r}.')
    require_polars()
    if is_instance(data, "dask.dataframe", "DataFrame"):
        from ._partitions import Partitions

        whole = Partitions.of(data)
        parts = whole.narrowed(_names(whole.outline.lazy(), needed))
        # Nobody knows what its partitions cost, and its rows are meant to stay where they are.
        if not streaming or (streaming == "auto" and parts.rows <= sample_rows(parts)):
            return parts.collect(), None
        return parts.outline, parts
    if streaming == "auto":
        # What is wrong with a table that may well fit is for its reader to tell.
        with suppress(InputError, InputTypeError, pl.exceptions.PolarsError):
            if _may_stream(data) and not _fits(source := _source(data, needed)):
                return source.outline, source
    elif streaming:
        return (source := _source(data, needed)).outline, source
    return as_frame(data, needed), None


def _path(data: Table) -> Path | None:
    path = data.path if isinstance(data, File) else data
    return Path(path).expanduser() if isinstance(path, str | os.PathLike) else None


def _is_parquet(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(4) == b"PAR1"
    return path.is_dir()


def _may_stream(data: Table) -> bool:
    path = _path(data)
    return isinstance(data, pl.LazyFrame) if path is None else _is_parquet(path)


def _names(outline: pl.LazyFrame, needed: Needed) -> list[str]:
    return only_needed(outline, needed).collect_schema().names()


def _source(data: Table, needed: Needed) -> Source:
    if (path := _path(data)) is None:
        table = data if isinstance(data, pl.LazyFrame) else as_frame(data, needed).lazy()
        table = only_needed(table, needed)
        return Query(dict(table.collect_schema()), table)
    if not _is_parquet(path):
        why = "is no Parquet file or folder" if path.exists() else "does not exist"
        raise InputError(
            f"{os.fspath(path)!r} {why}. To stream another format, pass a LazyFrame, such as "
            "that of polars.scan_csv."
        )
    options = Options(**data.options) if isinstance(data, File) else Options()
    if options.all_missing or options.text_columns:
        raise InputError("na_values and text_columns cannot be streamed; pass a LazyFrame.")
    folder = Folder(path)
    return Files(folder.schema(_names(folder.outline, needed)), folder)


def _fits(source: Source) -> bool:
    """Half of the memory is left to the rest of the program, and to the error of the estimate."""
    estimate = source.rows * (_ROW_BYTES + _CELL_BYTES * len(source.schema))
    is_short = source.rows <= sample_rows(source)
    return is_short or (source.rows <= _MOST_IN_MEMORY and 2 * estimate <= usable_memory())


def usable_memory() -> int:
    """The bytes of the machine, or of this process's container or address space if fewer."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in map(Path, _CGROUP_LIMITS):
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    if sys.platform != "win32":
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return int(min(limit for limit in limits if limit > 0))


def refuse(
    source: Source, model: Model, settings: Iterable[str], tests: Iterable[tuple[str, pl.Expr]]
) -> None:
    """Raise for a model, a setting or a labelled condition that needs all rows at once.
    ``settings`` has those of a search that are not at a value which streams."""
    unfit = [*settings, *(name for name in ("adjust", "time") if getattr(model.roles, name))]
    if STATISTICS.get(model.name) is None or model.callback(0) is not None:
        unfit.insert(0, f"the {model.name} model")
    for label, test in tests:
        for name in test.meta.root_names() if isinstance(test, pl.Expr) else ():
            get_column(source.outline, name)
        # What is wrong with the expression itself is told when it is evaluated.
        with suppress(pl.exceptions.PolarsError, AttributeError):
            if not test.meta.is_row_separable(schema=source.schema):
                unfit.append(f"the condition {label!r}, which looks at other rows than its own,")
    if unfit:
        raise InputError(
            f"This table is streamed, and {listing(unfit)} cannot be. Use fewer rows or columns, "
            "or pass streaming=False (--no-streaming) to read it into memory all the same."
        )
