"""Groups of rows with equal keys of any type, in steps short enough to hear Ctrl-C."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._child import isolated
from .._series import PIECE, pieces
from ._numbers import Floats

Codes = list[NDArray[Any]]
"""Arrays of 64-bit numbers, which the core compares one after the other."""
Counts = NDArray[np.uint32]

_HASHED = (pl.String, pl.Binary)
_BITS_LOST_IN_A_FLOAT = 11


def by_keys(
    keys: list[pl.Series], measure: Callable[[Codes], tuple[Counts, Counts, tuple[Floats, Counts]]]
) -> pl.DataFrame:
    """The keys, ``n`` and ``corr`` of each group, sorted by the keys with nulls last."""
    # Numbered stand-ins keep the users' names from clashing with ours or reading as patterns.
    table = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
    codes = [array for key in table for array in _codes(key)]
    hashed = [key for key in table if key.dtype in _HASHED]
    for seed in count(1):
        groups, firsts, (values, counts) = measure(codes)
        result = pl.concat(table[rows] for rows in pieces(firsts))
        clashing = [key for key in hashed if not _holds(key, result[key.name], groups)]
        if not clashing:
            break
        codes += [_hashes(key, seed) for key in clashing]
    result = result.hstack([pl.Series("n", counts), pl.Series("corr", values)])
    if hashed or pl.Categorical in table.dtypes:
        return _in_one_step(_sorted, result)
    return result


def _codes(key: pl.Series) -> Codes:
    """Codes that are equal where the key is, and in its order unless it is text."""
    if key.dtype in _HASHED:
        return [_hashes(key, 0)]
    if key.dtype.is_float():
        values = np.ascontiguousarray(key.to_numpy(), np.float64)
        if not (gaps := np.isnan(values)).any():
            return [values]
        return [np.add(gaps, key.is_null().to_numpy(), dtype=np.int64), np.where(gaps, 0, values)]
    if key.dtype.is_temporal() or key.dtype in (pl.Enum, pl.Categorical, pl.Decimal):
        key = key.to_physical()
    if key.dtype.is_integer() or key.dtype in (pl.Boolean, pl.Null):
        whole = key.cast(pl.Int64, strict=False)
        if whole.null_count() == key.null_count():
            parts = [whole.is_null(), whole.fill_null(0)] if whole.has_nulls() else [whole]
            return [np.ascontiguousarray(part.to_numpy(), np.int64) for part in parts]
    return _codes(_in_one_step(_ranks, key.to_frame()).to_series())


def _hashes(key: pl.Series, seed: int) -> Floats:
    hashes = np.empty(key.len())
    for piece, out in zip(pieces(key), pieces(hashes), strict=True):
        out[:] = (piece.hash(seed).to_numpy() >> _BITS_LOST_IN_A_FLOAT).view(np.int64)
    return hashes


def _holds(key: pl.Series, labels: pl.Series, groups: Counts) -> bool:
    """Whether every row has the label of its group, as it does unless two labels share a hash."""
    labels = labels.rechunk()
    pairs = zip(pieces(key), pieces(groups), strict=True)
    return all(piece.eq_missing(labels.gather(numbers)).all() for piece, numbers in pairs)


def _in_one_step(step: Callable[[pl.DataFrame], pl.DataFrame], frame: pl.DataFrame) -> pl.DataFrame:
    return isolated(step, frame) if frame.height > PIECE else step(frame)


def _ranks(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(pl.first().rank("dense"))


def _sorted(result: pl.DataFrame) -> pl.DataFrame:
    return result.sort(result.columns[:-2], nulls_last=True)
