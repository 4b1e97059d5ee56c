"""Any column as floats for the core, with no digit lost."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ._frames import require_numeric
from ._series import as_series, is_instance, kinds_of, pieces

Floats = NDArray[np.float64]
Numbers = tuple[Floats, Floats | None]
"""Floats with NaN for missing values, and, where those had to be rounded, what was left over."""

_FLOAT = np.dtype(np.float64)
_EXACT = 2**53
_SHORT = 4096
"""Up to this length argmax is quicker than max. It copies an array that Polars has lent."""
_LOW_BITS = 2**11 - 1
_NUMPY_INTEGERS = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}
_FINE = (int, np.integer, Fraction, Decimal, np.longdouble)


def as_numbers(values: Any, name: str) -> Numbers:
    """``values`` up to a shift and a positive factor, which change no measure.

    Contiguous 64-bit floats are not copied.
    """
    if type(values) is np.ndarray and values.dtype is _FLOAT and values.ndim == 1:
        return contiguous(values), None
    if isinstance(values, pl.Series):
        if values.dtype != pl.Object:
            return _from_series(values, name)
        values = values.to_list()
    if is_instance(values, "pandas", "Series") and isinstance(values.dtype, np.dtype):
        values = values.to_numpy()
    if isinstance(values, np.ndarray) and values.ndim == 1:
        if values.dtype.kind in "biufmM":
            masked = np.ma.getmaskarray(values) if isinstance(values, np.ma.MaskedArray) else None
            return _from_array(np.asarray(values), masked)
        if values.dtype.kind == "O":
            values = values.tolist()
    if isinstance(values, list | tuple | range):
        return _from_objects(values, name)
    return _from_series(as_series(values, name), name)


def contiguous(values: NDArray[Any]) -> Floats:
    floats = np.ascontiguousarray(values, _FLOAT)
    return floats if floats.flags.aligned else floats.copy()


def _from_series(series: pl.Series, name: str) -> Numbers:
    if series.dtype.is_float():
        return contiguous(series.to_numpy()), None
    if series.dtype in _NUMPY_INTEGERS and not series.has_nulls():
        return _from_array(series.to_numpy(), None)
    require_numeric(series.alias(name), ordered=True)
    whole = series.alias("").to_physical()
    narrow = whole if whole.dtype == pl.UInt64 else whole.cast(pl.Int64, strict=False)
    if narrow.null_count() > whole.null_count():
        return _from_objects(whole.to_list(), name)
    if not narrow.has_nulls():
        return _from_array(narrow.to_numpy(), None)
    return _from_array(narrow.fill_null(0).to_numpy(), narrow.is_null().to_numpy())


def _from_array(values: NDArray[Any], missing: NDArray[np.bool_] | None) -> Numbers:
    if values.dtype.kind in "mM":
        missing = np.isnat(values) if missing is None else missing | np.isnat(values)
        values = values.astype(np.int64)
    if missing is not None and missing.any():
        values = np.where(missing, values.dtype.type(0), values)
    else:
        missing = None
    residuals = None
    if values.dtype.kind == "f" and values.itemsize > 8:
        finite = np.isfinite(values)
        values = np.ldexp(values, 1000 - np.frexp(np.abs(values[finite]).max(initial=0))[1])
        rest = np.subtract(values, values.astype(_FLOAT), out=np.zeros_like(values), where=finite)
        residuals = contiguous(rest)
    elif values.dtype.kind != "f" and values.itemsize == 8 and not fits_floats(values):
        low = values & _LOW_BITS
        values, residuals = values - low, contiguous(low)
    floats = contiguous(values)
    if missing is not None:
        floats[missing] = np.nan
    return floats, residuals


def fits_floats(whole: NDArray[Any]) -> bool:
    if whole.size > _SHORT:
        return bool(whole.max() < _EXACT and whole.min() > -_EXACT)
    return not whole.size or bool(
        whole.item(whole.argmax()) < _EXACT and whole.item(whole.argmin()) > -_EXACT
    )


def _from_objects(values: Sequence[Any], name: str) -> Numbers:
    kinds = kinds_of(values)
    if kinds <= {float, type(None)}:
        return _array(values, _FLOAT), None
    if kinds <= {int, bool} and (array := _array(values, None)).dtype.kind in "biu":
        return _from_array(array, None)
    if kinds <= {int, bool, float, type(None)}:
        with suppress(OverflowError):
            floats = _array(values, _FLOAT)
            if not (np.abs(floats) >= _EXACT).any():
                return floats, None
    fine: tuple[Any, ...] = tuple(k for k in kinds if issubclass(k, _FINE))
    if not fine:
        return _from_series(as_series(values, name), name)
    # Only what a float cannot hold is kept back from the usual conversion.
    exact = {
        row: Fraction(int(v)) if isinstance(v, np.integer) else Fraction(*v.as_integer_ratio())
        for row, v in enumerate(values)
        if isinstance(v, fine) and _needs_more(v)
    }
    others = [0 if row in exact else v for row, v in enumerate(values)] if exact else values
    floats, _ = _from_series(as_series(others, name), name)
    if not exact:
        return floats, None
    rows = np.flatnonzero(np.isfinite(floats)).tolist()
    parts = _split([exact.get(row) or Fraction(floats[row]) for row in rows], name)
    floats, residuals = floats.copy(), np.zeros(len(floats))
    floats[rows], residuals[rows] = zip(*parts, strict=True)
    return floats, residuals


def _array(values: Sequence[Any], dtype: np.dtype[Any] | None) -> NDArray[Any]:
    return np.concatenate([np.array(piece, dtype) for piece in pieces(values)])


def _needs_more(value: Any) -> bool:
    if isinstance(value, int | np.integer):
        return not -_EXACT < value < _EXACT
    if isinstance(value, Decimal):
        return value.is_finite()
    return isinstance(value, Fraction) or bool(np.isfinite(value))


def _split(values: list[Fraction], name: str) -> list[tuple[float, float]]:
    """Each value as the sum of two floats, which hold some 32 digits between them."""
    distinct = set(values)
    for origin in (min(values), 0):
        reach = max(abs(value - origin) for value in distinct) or Fraction(1)
        scale = Fraction(2) ** (
            1000 - reach.numerator.bit_length() + reach.denominator.bit_length()
        )
        scaled = {value: (value - origin) * scale for value in distinct}
        parts = {value: (float(v), float(v - Fraction(float(v)))) for value, v in scaled.items()}
        if len(set(parts.values())) == len(distinct):
            return [parts[value] for value in values]
    raise InputError(f"Column {name!r} has values that 32 digits cannot tell apart at its scale.")
