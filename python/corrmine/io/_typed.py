"""Formats that state their own types: Parquet, Arrow IPC and JSON."""

import json
import re
from typing import Any

import polars as pl
import polars.selectors as cs

from ..errors import InputError, LimitError
from ..tables import needs_arrow, only_needed, to_polars, unique_names
from ._cells import type_columns, without_sentinels
from ._folder import UNNAMED_INDEX, Folder
from ._options import Options, shield
from ._source import MAX_CELLS, Source
from ._table import without_blank_rows


def read_columnar(source: Source, options: Options) -> pl.DataFrame:
    """A Parquet or Arrow file. Polars is the quicker reader, and PyArrow knows every type."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    content, needed = source.content, [options.needed, options.named_columns]
    opener = {"parquet": pq.ParquetFile, "arrow": pa.ipc.open_file}.get(source.format)
    with pa.BufferReader(content) if isinstance(content, bytes) else pa.OSFile(str(content)) as raw:
        try:
            file = (opener or pa.ipc.open_stream)(raw)
            schema = file.schema_arrow if source.format == "parquet" else file.schema
            if needs_arrow(schema, source.format == "parquet"):
                frame = to_polars(file.read() if opener is pq.ParquetFile else file.read_all())
            else:
                frame = _scan(source, needed)
            index = (schema.pandas_metadata or {}).get("index_columns", ())
            for name in (n for n in index if n in frame.columns and not re.match(UNNAMED_INDEX, n)):
                options.notes.append(f"Column {name!r} was pandas' index, and is read as data.")
        except pa.ArrowNotImplementedError:  # Polars' own 128-bit integers.
            frame = _scan(source, needed)
    return _as_asked(frame.drop(cs.matches(UNNAMED_INDEX)), options)


def read_folder(path: Any, options: Options) -> pl.DataFrame:
    folder = Folder(path)
    outline = only_needed(folder.outline, [options.needed, options.named_columns])
    return _as_asked(folder.collect(outline.collect_schema().names()), options)


def _as_asked(frame: pl.DataFrame, options: Options) -> pl.DataFrame:
    if not (options.all_missing or options.text_columns):
        return frame
    columns = (without_sentinels(column, options) for column in _with_text(frame, options))
    return pl.DataFrame({column.name: column for column in columns})


def _scan(source: Source, needed: Any) -> pl.DataFrame:
    if source.format == "arrow stream":
        return pl.read_ipc_stream(source.content)
    scan = pl.scan_parquet if source.format == "parquet" else pl.scan_ipc
    return only_needed(scan(source.content, glob=False), needed).collect()


def read_json(source: Source, options: Options) -> pl.DataFrame:
    """One object a line, or an array of objects."""
    parse: Any = pl.read_json if source.head.lstrip().startswith("[") else pl.read_ndjson
    try:
        data = source.data[:] if source.is_plain else source.text().encode()
        frame = parse(data, infer_schema_length=None)
    except pl.exceptions.PolarsError, pl.exceptions.PanicException, RuntimeError:
        text, remarks = source.text(), r"(?m)^(?:```|//|#).*"
        options.left_out(([line] for line in re.findall(remarks, text)), "of comments")
        frame = _parse_leniently(re.sub(remarks, "", text))
    if frame.height == 1 and all(dtype.is_nested() for dtype in frame.dtypes):
        raise InputError(
            "It is one JSON object. A table is one object a line, or an array of them."
        )
    frame.columns = unique_names(name.strip() for name in frame.columns)
    return without_blank_rows(type_columns(_with_text(frame, options), options))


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
