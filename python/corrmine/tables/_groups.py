"""Groups of rows with equal keys of any type.

Text is numbered by its Polars hash, which for a few labels or for distinct ones takes less than
half the time of a cast to Categorical.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core.measures import Groups
from ._series import pieces

Codes = list[NDArray[Any]]
"""Arrays of 64-bit numbers, which the core compares one after the other."""

_HASHED = (pl.String, pl.Binary)
_FIRST_ROWS = 4096
_FEW_LABELS = 1000
"""Among this many, two share a hash once in ten trillion columns."""


def group(keys: Sequence[pl.Series], threads: int) -> tuple[Groups, list[pl.Series]]:
    """The groups, and each key's value in them. They are in the order of the keys, with nulls
    last, unless a key ``is_text``."""
    keys = [key.alias("") for key in keys]
    codes = [array for key in keys for array in _codes(key)]
    seed = 0
    while True:
        groups = Groups(codes, keys[0].len(), threads)
        labels = [gather(key, groups.firsts) for key in keys]
        pairs = zip(keys, labels, strict=True)
        clashing = [key for key, own in pairs if key.dtype in _HASHED and _clash(key, own, groups)]
        if not clashing:
            return groups, labels
        seed += 1
        codes += [_hashes(key, seed) for key in clashing]


def levels(key: pl.Series, threads: int) -> tuple[NDArray[np.uint32], pl.Series, Callable[[], int]]:
    """Text without nulls as each row's level, the levels' labels, and a count of the commonest."""
    dtype = key.dtype
    if isinstance(dtype, pl.Categorical) and key.len():
        codes = key.to_physical().cast(pl.UInt32).to_numpy()
        low = int(codes.min())
        # Polars' codes serve, unless the categories are shared with far longer columns.
        if (span := int(codes.max()) + 1 - low) <= len(codes):
            codes, rows = codes - np.uint32(low) if low else codes, np.full(span, -1)
            # A row of each level. The first rows mostly show them all.
            for part in (codes[:_FIRST_ROWS], codes):
                rows[part] = np.arange(len(part))
                if (used := rows >= 0).all():
                    break
            else:
                codes = (used.cumsum(dtype=np.uint32) - np.uint32(1)).take(codes)
            return codes, key[rows[used]].cast(pl.String), lambda: int(np.bincount(codes).max())
    groups, [labels] = group([key], threads)
    return groups.numbers(), labels, groups.largest


def is_text(key: pl.Series) -> bool:
    return key.dtype.base_type() in (*_HASHED, pl.Categorical)


def order_of(labels: Sequence[pl.Series]) -> NDArray[np.uint32]:
    """The places of the labels that ``group`` gave, sorted by them with nulls last."""
    table = pl.DataFrame({str(place): label for place, label in enumerate(labels)})
    order = pl.arg_sort_by(table.columns, nulls_last=True).cast(pl.UInt32)
    return table.select(order).to_series().to_numpy()


def gather(column: pl.Series, rows: NDArray[np.uint32]) -> pl.Series:
    """``column[rows]``."""
    return pl.concat(column[piece] for piece in pieces(rows))


def _codes(key: pl.Series) -> Codes:
    """Codes that are equal where the key is, and in its order unless it is text."""
    if key.dtype in _HASHED:
        return [_hashes(key, 0)]
    if key.dtype.is_float():
        values = np.ascontiguousarray(key.to_numpy(), np.float64)
        if not (gaps := np.isnan(values)).any():
            return [values]
        return [np.add(gaps, key.is_null().to_numpy(), dtype=np.int64), np.where(gaps, 0, values)]
    if key.dtype.is_temporal() or key.dtype.base_type() in (pl.Enum, pl.Categorical, pl.Decimal):
        key = key.to_physical()
    if key.dtype.is_integer() or key.dtype in (pl.Boolean, pl.Null):
        whole = key.cast(pl.Int64, strict=False)
        if whole.null_count() == key.null_count():
            parts = [whole.is_null(), whole.fill_null(0)] if whole.has_nulls() else [whole]
            return [np.ascontiguousarray(part.to_numpy(), np.int64) for part in parts]
    return _codes(key.rank("dense"))


def _hashes(key: pl.Series, seed: int) -> NDArray[np.uint64]:
    hashes = [piece.hash(seed).to_numpy() for piece in pieces(key)]
    return np.concatenate(hashes) if len(hashes) > 1 else hashes[0]


def _clash(key: pl.Series, labels: pl.Series, groups: Groups) -> bool:
    """Whether some row lacks the label of its group, as happens where two labels share a hash."""
    if labels.len() <= _FEW_LABELS or labels.len() == key.len():
        return False
    labels = labels.rechunk()
    pairs = zip(pieces(key), pieces(groups.numbers()), strict=True)
    return not all(piece.eq_missing(labels.gather(numbers)).all() for piece, numbers in pairs)
