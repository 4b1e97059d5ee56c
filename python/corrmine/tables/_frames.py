"""Whatever the user calls a table, as a Polars frame, and the choice of its columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from .._runtime import one_interrupt, require_polars
from ..errors import InputError, InputTypeError, unknown
from ._needed import Needed, inputs, needed_names, only_needed
from ._series import as_series, is_instance

Table = Any
"""A Polars or pandas frame, an Arrow table, a dict of columns, or a path."""

_NEARLY_ALL = 0.8
_SAMPLE = 1000


def to_polars(data: Table, needed: Needed = None) -> pl.DataFrame:
    """A table in memory as an eager Polars frame. A pandas index is left out, unless ``needed``
    names it; one without a name is called ``index``.

    Columns that are not ``needed`` are left out too, where that saves work.
    Where the user may also give a path, call ``io.as_frame``.
    """
    require_polars()
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        with one_interrupt():
            return only_needed(data, needed).collect()
    if isinstance(data, Mapping) or is_instance(data, "pandas", "DataFrame"):
        return _from_columns([*data.items(), *_index_levels(data, needed)], needed)
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        return _from_columns(list(zip(data.column_names, data.columns, strict=True)), needed)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_columns([(name, data[name]) for name in data.dtype.names], needed)
    one_column = isinstance(data, pl.Series) or is_instance(data, "pandas", "Series")
    if hasattr(data, "__arrow_c_stream__") and not one_column:
        import pyarrow as pa

        return to_polars(pa.table(data), needed)
    raise InputTypeError(
        "Expected a Polars or pandas frame, an Arrow table, a dict of columns or a path; "
        f"got {type(data).__name__}."
    )


def to_pandas(frame: pl.DataFrame) -> Any:
    """A table of results as a pandas frame. Polars' own conversion goes through PyArrow."""
    import pandas

    # A column of lists would come as one array of two dimensions, or as arrays in an array.
    columns = {c.name: c.to_list() if c.dtype.is_nested() else c.to_numpy() for c in frame}
    return pandas.DataFrame(columns)


def get_column(frame: pl.DataFrame, name: str) -> pl.Series:
    """The column called ``name``, or an error with the nearest name.

    Most methods of a Series fail if its name has the form ``^...$``: call ``alias("")`` first.
    """
    column: pl.Series | None = (
        frame.get_column(name, default=None) if isinstance(name, str) else None
    )
    if column is None:
        raise unknown("column", name, frame.columns)
    return column


def select(table: Table, names: Any, option: str) -> list[str]:
    """The columns that ``names`` stands for: names, Polars selectors, or a list of both.

    ``table`` is a Polars frame, or a dict of columns, which only a selector makes into a frame.
    """
    known = dict.fromkeys(table.columns) if isinstance(table, pl.DataFrame) else table
    if isinstance(names, str | pl.Expr) or not isinstance(names, Iterable):
        names = [names]
    chosen: list[str] = []
    for name in names:
        if not isinstance(name, pl.Expr):
            chosen.append(known_name(known, name))
        elif not name.meta.is_column_selection():
            raise InputTypeError(f"{option} takes column names or selectors; got {name}.")
        else:
            for root in name.meta.root_names():
                known_name(known, root)
            try:
                chosen += to_polars(table).lazy().select(name).collect_schema().names()
            except pl.exceptions.ColumnNotFoundError as error:
                raise InputError(str(error).splitlines()[0]) from error
    return chosen


def known_name(known: Collection[str], name: object) -> str:
    """``name``, if it is ``known``. A whole number stands for its text, as pandas labels do."""
    if not isinstance(name, str | Integral):
        raise InputTypeError(f"Expected the name of a column; got {type(name).__name__}.")
    if str(name) not in known:
        raise unknown("column", name, known)
    return str(name)


def col(name: str) -> pl.Expr:
    """The column called exactly ``name``; ``pl.col`` reads ``*`` and ``^...$`` as patterns."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def require_numeric(series: pl.Series, role: str = "column", *, ordered: bool = False) -> None:
    """Raise unless ``series`` holds numbers or Booleans; ``role`` is a noun such as "target".

    With ``ordered``, dates, times, durations and Enums pass too.
    """
    dtype = series.dtype
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        return
    if ordered and (dtype.is_temporal() or dtype == pl.Enum):
        return
    need = f"The {role} {series.name!r} must hold numbers"
    if why := stray_word(series):
        raise InputError(f"{need}. {why}")
    present = series.alias("").drop_nulls()
    if dtype != pl.String or present.is_empty():
        raise InputTypeError(f"{need}, but its type is {dtype.base_type()}.")
    advice = " Cast it to a numeric type." if _look_numeric(present.head(_SAMPLE)).all() else ""
    raise InputTypeError(f"{need}, but it holds text such as {present[0][:40]!r}.{advice}")


def stray_word(series: pl.Series) -> str | None:
    """For text that is nearly all numbers: where the first word is, and what to do about it."""
    if series.dtype != pl.String or series.null_count() == series.len():
        return None
    series = series.alias("")
    present = series.drop_nulls()
    sample = _look_numeric(present.gather_every(1 + present.len() // _SAMPLE))
    if sample.sum() < max(2, min(_NEARLY_ALL * sample.len(), sample.len() - 1)):
        return None
    rows = (~_look_numeric(series)).arg_true()
    if rows.is_empty():
        return None
    word = series[rows[0]][:40]
    others = f" ({rows.len():,} rows have no number)" if rows.len() > 1 else ""
    return (
        f"Data row {rows[0] + 1} has {word!r}{others}. If that means missing, read the file "
        f"with na_values=[{word!r}] (--na-values {word!r})."
    )


def unique_names(labels: Iterable[object]) -> list[str]:
    """Labels as distinct names: a second ``x`` is ``x_2``, and a blank third is ``column_3``."""
    names = [
        ("_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label))
        or f"column_{position}"
        for position, label in enumerate(labels, 1)
    ]
    taken = set(names)
    copies: dict[str, int] = {}
    for position, name in enumerate(names):
        if name in copies:
            while names[position] in taken:
                copies[name] += 1
                names[position] = f"{name}_{copies[name]}"
            taken.add(names[position])
        else:
            copies[name] = 1
    return names


def _look_numeric(text: pl.Series) -> pl.Series:
    return text.str.contains(
        r"^\s*[-+−(]?\p{Sc}?\s?[-−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?[%\p{Sc}]?\)?\s*$"
    )


def _index_levels(data: Any, needed: Needed) -> list[tuple[str, Any]]:
    if isinstance(data, Mapping):
        return []
    wanted = {name for name in inputs(needed) if isinstance(name, str)} - {*map(str, data.columns)}
    names = ["index" if name is None else str(name) for name in data.index.names]
    return [(n, data.index.get_level_values(at)) for at, n in enumerate(names) if n in wanted]


def _from_columns(items: Sequence[tuple[object, Any]], needed: Needed) -> pl.DataFrame:
    given = dict(zip(unique_names(label for label, _ in items), items, strict=True))
    kept = needed_names(given, needed)
    columns = [as_series(values, name) for name, (_, values) in given.items() if name in kept]
    for column in columns:
        if column.len() != columns[0].len():
            raise InputError(
                f"Columns differ in length: {columns[0].name!r} has {columns[0].len():,} values "
                f"and {column.name!r} has {column.len():,}."
            )
    return pl.DataFrame({column.name: column for column in columns})
