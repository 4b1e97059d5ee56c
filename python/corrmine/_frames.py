"""Whatever the user calls a table, as a Polars frame."""

import datetime as dt
import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from ._runtime import one_interrupt, require_polars
from .errors import CorrmineError, InputError, InputTypeError, unknown

Table = Any
"""A Polars or pandas frame, an Arrow table, a dict of columns, or a path."""

_NEARLY_ALL = 0.8
_SAMPLE = 1000


def as_frame(data: Table) -> pl.DataFrame:
    """``data`` as an eager Polars frame. A pandas index is left out."""
    require_polars()
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        with one_interrupt():
            return data.collect()
    if isinstance(data, str | os.PathLike):
        from .io import read

        return read(data)
    if isinstance(data, Mapping) or is_instance(data, "pandas", "DataFrame"):
        return _from_columns(list(data.items()))
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        return _from_columns(list(zip(data.column_names, data.columns, strict=True)))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_columns([(name, data[name]) for name in data.dtype.names])
    one_column = isinstance(data, pl.Series) or is_instance(data, "pandas", "Series")
    if hasattr(data, "__arrow_c_stream__") and not one_column:
        return pl.DataFrame(data)
    raise InputTypeError(
        "Expected a Polars or pandas frame, an Arrow table, a dict of columns or a path; "
        f"got {type(data).__name__}."
    )


def as_series(values: Any, name: str = "") -> pl.Series:
    """One column, from Polars, pandas, Arrow, NumPy or a list, with missing values as nulls."""
    try:
        return _convert(values, name).alias(name)
    except CorrmineError:
        raise
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise InputTypeError(f"Column {name!r} cannot be used: {error}") from error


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
                chosen += as_frame(table).lazy().select(name).collect_schema().names()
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


def is_instance(value: object, module: str, *classes: str) -> bool:
    """``isinstance`` for the classes of a library that corrmine must not import itself."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


def _from_columns(items: Sequence[tuple[object, Any]]) -> pl.DataFrame:
    names = unique_names(label for label, _ in items)
    columns = [as_series(values, name) for name, (_, values) in zip(names, items, strict=True)]
    for column in columns:
        if column.len() != columns[0].len():
            raise InputError(
                f"Columns differ in length: {names[0]!r} has {columns[0].len():,} values "
                f"and {column.name!r} has {column.len():,}."
            )
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _convert(values: Any, name: str) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if is_instance(values, "pandas", "Series", "Index") or is_instance(
        values, "pandas.api.extensions", "ExtensionArray"
    ):
        return _from_pandas(sys.modules["pandas"].Series(values, copy=False), name)
    if is_instance(values, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(values)
    if isinstance(values, np.ndarray):
        return _from_numpy(values, name)
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise InputTypeError(
            f"Column {name!r} must be an array or a list; got {type(values).__name__}."
        )
    return _from_objects(list(values))


def _from_numpy(values: Any, name: str) -> pl.Series:
    if values.ndim != 1:
        raise InputError(f"Column {name!r} must have one dimension; its shape is {values.shape}.")
    kind = values.dtype.kind
    if kind == "c":
        raise InputTypeError(f"Column {name!r} holds complex numbers, which have no order.")
    if kind in "OUT":
        return _from_objects(values.tolist())
    if kind == "S":
        return _from_objects(values.astype(str).tolist())
    plain = np.asarray(values)
    if kind == "f" and plain.itemsize not in (4, 8):
        plain = plain.astype(np.float64)
    elif kind in "mM":
        unit = np.datetime_data(plain.dtype)[0]
        if kind == "M" and unit in ("Y", "M", "W", "D"):
            plain = plain.astype("M8[D]")
        elif unit not in ("ms", "us", "ns"):
            plain = plain.astype(f"{kind}8[ms]")
    series = pl.Series(plain.astype(plain.dtype.newbyteorder("="), copy=False))
    if np.ma.is_masked(values):
        return series.clone().scatter(np.flatnonzero(values.mask), None)
    return series


def _from_pandas(values: Any, name: str) -> pl.Series:
    pandas = sys.modules["pandas"]
    dtype, array = values.dtype, values.array
    if isinstance(dtype, pandas.CategoricalDtype):
        codes = pl.Series(array.codes)
        return _from_codes(codes.set(codes < 0, None), dtype.categories, dtype.ordered)
    if isinstance(array, pandas.arrays.ArrowExtensionArray):
        return _from_arrow(array.__arrow_array__())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        utc = _from_numpy(values.dt.tz_convert(None).to_numpy(), name).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(getattr(dtype.tz, "key", "UTC"))
    if isinstance(dtype, pandas.PeriodDtype):
        return _from_numpy(values.dt.start_time.to_numpy(), name)
    if hasattr(dtype, "numpy_dtype"):
        filled = values.to_numpy(dtype.numpy_dtype, na_value=0)
        return _from_numpy(np.ma.masked_array(filled, values.isna().to_numpy()), name)
    if dtype.kind == "O":
        return _from_objects(values.to_numpy(object, na_value=None).tolist())
    series = _from_numpy(values.to_numpy(), name)
    return series.fill_nan(None) if dtype.kind == "f" and values.hasnans else series


def _from_arrow(values: Any) -> pl.Series:
    if getattr(values.type, "ordered", False):
        whole = sys.modules["pyarrow"].chunked_array(values).unify_dictionaries().combine_chunks()
        return _from_codes(pl.Series(whole.indices), whole.dictionary.to_pylist(), True)
    return pl.Series(values)


def _from_codes(codes: pl.Series, categories: Iterable[object], ordered: bool) -> pl.Series:
    labels = [str(category) for category in categories]
    dtype = pl.Enum(list(dict.fromkeys(labels))) if ordered else pl.Categorical()
    return pl.Series(labels, dtype=dtype).gather(codes)


def _from_objects(values: list[Any]) -> pl.Series:
    """Python objects as the one type that holds them all, which for a mixture is text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({str}, {float}, {bool}):
        return pl.Series(values)
    blanks = {kind for kind in kinds if kind.__name__ in ("NAType", "NaTType", "MaskedConstant")}
    if blanks or any(issubclass(kind, float | np.floating) for kind in kinds):
        blanks |= {type(None)}
        values = [
            None if type(v) in blanks or (isinstance(v, float | np.floating) and v != v) else v
            for v in values
        ]
        kinds = set(map(type, values)) - blanks
    if not kinds:
        return pl.Series(values, dtype=pl.Float64)
    if kinds == {str} or any(
        all(issubclass(kind, group) for kind in kinds)
        for group in (dt.datetime, dt.time, dt.timedelta)
    ):
        return pl.Series(values)
    if kinds == {dt.date}:
        return pl.Series(values, dtype=pl.Date)
    if all(issubclass(kind, dt.date) for kind in kinds):
        return pl.Series(values, dtype=pl.Datetime("us"), strict=False)
    if kinds <= {np.datetime64} or kinds <= {np.timedelta64}:
        return _from_numpy(np.array(values, dtype=kinds.pop()), "")
    for group, convert, dtype in (
        ((bool, np.bool_), bool, pl.Boolean),
        ((Integral, np.bool_), int, pl.Int64),
        ((Real, Decimal, np.bool_), float, pl.Float64),
    ):
        if all(issubclass(kind, group) for kind in kinds):
            plain = (
                values if kinds == {convert} else [v if v is None else convert(v) for v in values]
            )
            try:
                return pl.Series(plain, dtype=dtype)
            except (OverflowError, TypeError):
                continue  # Whole numbers past 64 bits become floats.
    if all(issubclass(kind, list | tuple | dict | set | np.ndarray) for kind in kinds):
        return pl.Series(values, dtype=pl.Object)
    return pl.Series([v if v is None else str(v) for v in values], dtype=pl.String)
