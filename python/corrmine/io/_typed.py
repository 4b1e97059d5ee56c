"""Formats that state their own types: Parquet, Arrow IPC and JSON."""

import io
import json
import re
from typing import IO, Any, cast

import polars as pl

from ..errors import InputError, LimitError
from ..tables import only_needed, to_polars, unique_names
from ._cells import type_columns, without_sentinels
from ._options import Options, shield
from ._source import MAX_CELLS, Source


def read_columnar(source: Source, options: Options) -> pl.DataFrame:
    """A Parquet or Arrow file, whose types are taken as they are."""
    if source.format == "arrow stream":
        with source.stream() as stream:
            frame = pl.read_ipc_stream(cast(IO[bytes], stream))
    else:
        scan = pl.scan_parquet if source.format == "parquet" else pl.scan_ipc
        frame = only_needed(scan(source.content, glob=False), options.needed).collect()
    if not options.changes_cells():
        return frame
    columns = (without_sentinels(column, options) for column in _with_text(frame, options))
    return pl.DataFrame({column.name: column for column in columns})


def read_json(source: Source, options: Options) -> pl.DataFrame:
    """One object a line, or an array of objects."""
    whole = source.text()
    text = whole.strip()
    try:
        parse = pl.read_json if text.startswith("[") else pl.read_ndjson
        frame = parse(io.BytesIO(text.encode()), infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, RuntimeError):
        frame = _parse_leniently(re.sub(r"(?m)^(```|//|#).*", "", whole))
    if frame.height == 1 and all(dtype.is_nested() for dtype in frame.dtypes):
        raise InputError(
            "It is one JSON object. A table is one object a line, or an array of them."
        )
    frame.columns = unique_names(name.strip() for name in frame.columns)
    return type_columns(_with_text(frame, options), options)


def _parse_leniently(text: str) -> pl.DataFrame:
    """Slower than Polars, but takes NaN and mixed types, and knows the line of a mistake."""
    records: list[Any] = []
    is_array = text.lstrip().startswith("[")
    for number, part in enumerate([text] if is_array else text.split("\n")):
        try:
            if part.strip():
                records += json.loads(part) if is_array else [json.loads(part)]
        except (ValueError, RecursionError) as error:
            line = number + getattr(error, "lineno", 1)
            raise InputError(f"Line {line} is not JSON: {getattr(error, 'msg', error)}.") from None
    for row, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"Record {row} is not a JSON object.")
    keys = dict.fromkeys(key for record in records for key in record)
    if len(keys) * len(records) > MAX_CELLS:
        raise LimitError(f"Its records make a table of more than {MAX_CELLS:,} cells.")
    return to_polars({key: [record.get(key) for record in records] for key in keys})


def _with_text(frame: pl.DataFrame, options: Options) -> pl.DataFrame:
    frame.columns = [shield(name) for name in frame.columns]
    return frame.with_columns(c.cast(pl.String) for c in frame if c.name in options.text_columns)
