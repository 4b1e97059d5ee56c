"""Checks on the rows and the settings that an estimator is given."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import whole
from .._runtime import one_interrupt
from ..errors import CorrmineError, InputError, InputTypeError, LimitError
from ..io import File, as_frame
from ..tables import Floats, Table, require_numeric

Indices = NDArray[np.intp]

# Squares must neither overflow nor underflow.
_MAX_MAGNITUDE = 1e150
_LEAST_RANGE = 1e-150


@contextmanager
def own_errors() -> Iterator[None]:
    """Raise scikit-learn's complaints about input as corrmine's errors."""
    try:
        yield
    except CorrmineError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None
    except TypeError as error:
        raise InputTypeError(str(error)) from None


def training_rows(estimator: Any, X: Any, min_rows: int = 2, max_columns: int = 1000) -> Floats:
    """``X`` as finite floats. Its columns are recorded on ``estimator``."""
    rows = _rows(estimator, X, reset=True)
    if len(rows) < min_rows:
        raise InputError(
            f"Too few rows: {type(estimator).__name__} needs at least {min_rows}, "
            f"and got {len(rows)} sample{'s' * (len(rows) != 1)}."
        )
    if rows.shape[1] > max_columns:
        raise LimitError(f"{rows.shape[1]:,} columns are past the limit of {max_columns:,}.")
    # The first rows clear nearly every column.
    for column in np.flatnonzero(np.ptp(rows[:64], axis=0) < _LEAST_RANGE):
        if 0 < (extent := np.ptp(rows[:, column])) < _LEAST_RANGE:
            raise LimitError(
                f"Column {column_names(estimator)[column]!r} varies by only {extent:.3g}, and the "
                f"least is {_LEAST_RANGE:g}. Multiply it by a large number first."
            )
    return rows


def new_rows(estimator: Any, X: Any) -> Floats:
    """``X`` as finite floats, with the columns that ``estimator`` was fitted on."""
    check_is_fitted(estimator)
    return _rows(estimator, X, reset=False)


def column_names(estimator: Any) -> list[str]:
    """The names of the fitted columns; an array's are x1, x2 and so on."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{index + 1}" for index in range(estimator.n_features_in_)]


@one_interrupt()
def _rows(estimator: Any, X: Any, reset: bool) -> Floats:
    is_pandas = hasattr(X, "iloc") and hasattr(X, "columns")
    if is_pandas and X.columns.is_unique and not any(isinstance(n, str | tuple) for n in X.columns):
        # scikit-learn takes numbered columns for unnamed ones.
        _require_numbers(X.loc[:, [dtype.kind not in "biufc" for dtype in X.dtypes]])
    elif (is_pandas or _is_table(X)) and not issparse(X):
        X = _require_numbers(X).cast(pl.Float64)
        if X.is_empty():
            raise InputError("Too few rows: the table has none.")
    elif isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
    with own_errors(), _naming_text(X):
        rows: Floats = validate_data(
            estimator, X, reset=reset, dtype=np.float64, ensure_all_finite=False
        )
    if not (rows.min() > -_MAX_MAGNITUDE and rows.max() < _MAX_MAGNITUDE):
        raise _not_finite(rows, column_names(estimator))
    return rows if rows.flags.forc and rows.flags.aligned else rows.copy()


def _is_table(X: Any) -> bool:
    return (
        isinstance(X, pl.LazyFrame | Mapping | str | os.PathLike | File)
        or (hasattr(X, "__arrow_c_stream__") and getattr(X, "ndim", 2) == 2)
        or hasattr(X, "schema")
        or (isinstance(X, np.ndarray) and X.dtype.names is not None)
    )


@contextmanager
def _naming_text(array: Any) -> Iterator[None]:
    """If an array cannot be converted because of text, say in which column."""
    try:
        yield
    except ValueError:
        cells = np.asarray(array, dtype=object) if isinstance(array, list | np.ndarray) else None
        if cells is not None and cells.ndim == 2:
            for index, column in enumerate(cells.T):
                if any(isinstance(cell, str) for cell in column):
                    try:
                        column.astype(np.float64)
                    except ValueError:
                        _require_numbers({f"x{index + 1}": column})
        raise


def _require_numbers(data: Table) -> pl.DataFrame:
    frame = as_frame(data)
    for column in frame:
        require_numeric(column)
    return frame


def _not_finite(rows: Floats, names: list[str]) -> InputError:
    bad = ~(np.abs(rows) < _MAX_MAGNITUDE)
    column = int(bad.any(axis=0).argmax())
    row = int(bad[:, column].argmax())
    value = rows[row, column]
    kind = "a missing value (NaN or null)" if np.isnan(value) else f"the value {value}"
    return InputError(
        f"Column {names[column]!r} has {kind} in row {row}. Values must be finite and below "
        f"{_MAX_MAGNITUDE:g} in size: drop or fill such rows first."
    )


def row_count(name: str, value: Any, default: int, rows: Floats, least: int = 1) -> int:
    """The setting ``name``, a number of rows that the table must have. None is ``default``."""
    if value is None:
        return min(default, len(rows))
    if whole(name, value, least) > len(rows):
        raise InputError(f"Too few rows: {name} is {value}, and the table has {len(rows)}.")
    return int(value)
