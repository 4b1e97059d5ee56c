"""Whatever the user calls a column, as a Polars series."""

import datetime as dt
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import CorrmineError, InputError, InputTypeError

PIECE = 1 << 18
"""Rows for one step of a library that does not hear Ctrl-C."""

_ZONES_AT = {"+04:30": "Asia/Kabul", "+05:30": "Asia/Kolkata", "+05:45": "Asia/Kathmandu"}
_ZONES_AT |= {"+06:30": "Asia/Yangon", "+09:30": "Australia/Darwin", "+03:30": "Asia/Tehran"}
"""Polars has fixed offsets of whole hours only. These zones keep the others all year."""

_DAYS = (-719_162, 2_932_897)
"""The first days of the years 1 and 10000, counted from 1970."""


def pieces[Rows: (pl.Series, Sequence[Any], NDArray[Any])](values: Rows) -> Iterator[Rows]:
    """``values`` in one or more slices of at most ``PIECE`` rows."""
    return (values[row : row + PIECE] for row in range(0, max(len(values), 1), PIECE))


def as_series(values: Any, name: str = "") -> pl.Series:
    """One column, from Polars, pandas, Arrow, NumPy or a list, with missing values as nulls."""
    try:
        return _convert(values, name).alias(name)
    except CorrmineError:
        raise
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise InputTypeError(f"Column {name!r} cannot be used: {error}") from error


def far_dates(series: pl.Series) -> pl.Series | None:
    """For a column with dates such as "infinity": 1 after the year 9999, -1 before 1, or else 0."""
    unit = getattr(series.dtype, "time_unit", "")
    if series.dtype not in (pl.Date, pl.Datetime) or unit == "ns":
        return None
    stored = series.alias("").to_physical()
    per_day = {"ms": 86_400_000, "us": 86_400_000_000}.get(unit, 1)
    sides = (stored >= _DAYS[1] * per_day).cast(pl.Int8) - (stored < _DAYS[0] * per_day).cast(
        pl.Int8
    )
    return sides if (sides != 0).any() else None


def within_calendar(series: pl.Series) -> pl.Series:
    """``series`` with dates that no calendar shows moved to just beyond the others."""
    if (sides := far_dates(series)) is None:
        return series
    stored = series.alias("").to_physical()
    usual = stored.filter(sides == 0).to_numpy()
    low, high = (usual.min(), usual.max()) if usual.size else (0, 0)
    step = {"ms": 1000, "us": 1_000_000}.get(getattr(series.dtype, "time_unit", ""), 1)
    return stored.clip(low - step, high + step).cast(series.dtype).alias(series.name)


def is_instance(value: object, module: str, *classes: str) -> bool:
    """``isinstance`` for the classes of a library that corrmine must not import itself."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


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
        return _from_objects(_listed(pieces(values)))
    if kind == "S":
        return _from_objects(_listed(piece.astype(str) for piece in pieces(values)))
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
        return _in_zone(_from_numpy(values.dt.tz_convert(None).to_numpy(), name), dtype.tz)
    if isinstance(dtype, pandas.PeriodDtype):
        return _from_numpy(values.dt.start_time.to_numpy(), name)
    if hasattr(dtype, "numpy_dtype"):
        filled = values.to_numpy(dtype.numpy_dtype, na_value=0)
        return _from_numpy(np.ma.masked_array(filled, values.isna().to_numpy()), name)
    if dtype.kind == "O":
        return _from_objects(_listed(p.to_numpy(object, na_value=None) for p in pieces(array)))
    series = _from_numpy(values.to_numpy(), name)
    return series.fill_nan(None) if dtype.kind == "f" and values.hasnans else series


def needs_arrow(schema: Any, is_parquet: bool) -> bool:
    """Whether Polars, reading a file with this Arrow schema, would fail or lose an order."""
    types = sys.modules["pyarrow"].types
    by_pandas = b"pandas" in (schema.metadata or {})
    return len(set(schema.names)) < len(schema) or any(
        _is_foreign(field.type)
        # A Parquet interval, as PyArrow shows it.
        or (is_parquet and str(field.type) == "fixed_size_binary[12]")
        or (types.is_dictionary(field.type) and by_pandas and not is_parquet)
        or (getattr(field.type, "ordered", False) and b"_PL_" not in b"".join(field.metadata or ()))
        for field in schema
    )


def _is_foreign(dtype: Any) -> bool:
    """Whether Polars lacks an Arrow type, or one within it."""
    lacking = r"decimal256|\w+_interval|\w+_union|run_end|\w*list_view|timestamp.*tz=[-+]\d\d:[1-5]"
    inner = (dtype.field(place).type for place in range(dtype.num_fields))
    return re.match(lacking, str(dtype)) is not None or any(map(_is_foreign, inner))


def _from_arrow(values: Any) -> pl.Series:
    arrow, dtype = sys.modules["pyarrow"], values.type
    if getattr(dtype, "ordered", False):
        whole = arrow.chunked_array(values).unify_dictionaries().combine_chunks()
        return _from_codes(pl.Series(whole.indices), whole.dictionary.to_pylist(), True)
    if arrow.types.is_dictionary(dtype) and values.null_count:
        # pandas leaves -1 under a missing code, which Polars takes for damage.
        labels = pl.Series(values.cast(dtype.value_type))
        return labels.cast(pl.Categorical) if labels.dtype == pl.String else labels
    if not _is_foreign(dtype):
        return pl.Series(values)
    if arrow.types.is_timestamp(dtype):
        return _in_zone(pl.Series(values.cast(arrow.timestamp(dtype.unit))), dtype.tz)
    cells = values.to_pylist()
    if arrow.types.is_decimal(dtype) and dtype.scale <= 0:
        cells = [None if cell is None else int(cell) for cell in cells]
    nested = any(isinstance(cell, list | tuple | dict) for cell in cells)
    return _from_objects([c if c is None else str(c) for c in cells] if nested else cells)


def _in_zone(utc: pl.Series, zone: Any) -> pl.Series:
    """Naive moments of UTC in a zone of any library, or at a fixed offset."""
    import pyarrow as pa

    name = pa.timestamp("s", zone).tz
    if re.fullmatch(r"[-+]\d\d:\d\d", name) and not (
        name[4:] == "00" and -12 <= int(name[:3]) <= 14
    ):
        name = _ZONES_AT.get(name, "UTC")
    return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(name)


def _from_codes(codes: pl.Series, categories: Iterable[object], ordered: bool) -> pl.Series:
    labels = [str(category) for category in categories]
    dtype = pl.Enum(list(dict.fromkeys(labels))) if ordered else pl.Categorical()
    return pl.Series(labels, dtype=dtype).gather(codes)


def _from_objects(values: list[Any]) -> pl.Series:
    """Python objects as the one type that holds them all, which for a mixture is text."""
    kinds = kinds_of(values) - {type(None)}
    if kinds in ({str}, {float}, {bool}):
        return _from_list(values, next(iter(kinds)))
    blanks = {kind for kind in kinds if kind.__name__ in ("NAType", "NaTType", "MaskedConstant")}
    if blanks or any(issubclass(kind, float | np.floating) for kind in kinds):
        blanks |= {type(None)}
        values = [
            None if type(v) in blanks or (isinstance(v, float | np.floating) and v != v) else v
            for v in values
        ]
        kinds = kinds_of(values) - blanks
    if not kinds:
        return _from_list(values, pl.Float64)
    if kinds == {str}:
        return _from_list(values, pl.String)
    if any(
        all(issubclass(kind, group) for kind in kinds)
        for group in (dt.datetime, dt.time, dt.timedelta)
    ):
        # The first value decides the type and the time zone, so it goes before each piece.
        first = next(v for v in values if v is not None)
        if isinstance(first, dt.datetime) and first.tzinfo:
            utc = [v and v.astimezone(dt.UTC).replace(tzinfo=None) for v in values]
            return _in_zone(_from_list(utc, pl.Datetime("us")), first.tzinfo)
        return pl.concat(pl.Series([first, *piece])[1:] for piece in pieces(values))
    if kinds == {dt.date}:
        return _from_list(values, pl.Date)
    if all(issubclass(kind, dt.date) for kind in kinds):
        return _from_list(values, pl.Datetime("us"), strict=False)
    if kinds <= {np.datetime64} or kinds <= {np.timedelta64}:
        return _from_numpy(np.array(values, dtype=kinds.pop()), "")
    for group, convert, dtype in (
        ((bool, np.bool_), bool, pl.Boolean),
        ((Integral, np.bool_), int, pl.Int64),
        ((Integral, np.bool_), int, pl.Int128),
        ((Real, Decimal, np.bool_), float, pl.Float64),
    ):
        if all(issubclass(kind, group) for kind in kinds):
            plain = (
                values if kinds == {convert} else [v if v is None else convert(v) for v in values]
            )
            try:
                return _from_list(plain, dtype)
            except OverflowError, TypeError:
                continue  # Whole numbers past 128 bits become floats.
    if all(issubclass(kind, list | tuple | dict | set | np.ndarray) for kind in kinds):
        return pl.Series(values, dtype=pl.Object)
    return _from_list([v if v is None else str(v) for v in values], pl.String)


def kinds_of(values: Sequence[Any]) -> set[type]:
    """The types among ``values``."""
    kinds = map(type, values)
    return {kind for _ in range(0, len(values), PIECE) for kind in set(islice(kinds, PIECE))}


def _listed(arrays: Iterable[NDArray[Any]]) -> list[Any]:
    values: list[Any] = []
    for array in arrays:
        values += array.tolist()
    return values


def _from_list(values: list[Any], dtype: Any, strict: bool = True) -> pl.Series:
    return pl.concat(pl.Series(piece, dtype=dtype, strict=strict) for piece in pieces(values))
