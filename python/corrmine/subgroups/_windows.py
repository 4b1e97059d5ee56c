"""The rows in the order of one column, and the runs of them that a profile estimates."""

import math
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core.search import Profiler
from ..errors import InputError
from ..tables import Floats

Places = NDArray[np.uint32]

FEW_VALUES = 12
"""An ordered column with no more values than this gets an estimate for each."""
_FEWEST_POINTS = 60
_POINTS_IN_WINDOW = 5


class Windows(NamedTuple):
    """Runs of the rows in ``order``, as the core reads them."""

    order: Places
    starts: Places
    stops: Places
    taper: tuple[Floats, Floats, Places, float] | None = None
    """The column's values and midranks, each window's centre, and where a weight falls to 0."""


def overall(profiler: Profiler, rows: Places, threads: int) -> float | None:
    """The estimate on these rows together."""
    windows = Windows(rows, np.zeros(1, np.uint32), np.array([len(rows)], np.uint32))
    value = float(profiler.curve(windows, False, threads, None)[0][0])
    return None if math.isnan(value) else value


def usual_size(rows: int, tapered: bool) -> int:
    """The rows of a window that nobody chose.

    The least squared error would take ``rows ** 0.8``. With a smaller power the bias fades faster
    than the noise, so a band that knows only of the noise holds the true curve. Equal weights carry
    a sudden change to a window's very edge, so their windows are shorter. The factors are from the
    curves of ``benches/models/drivers.py``.
    """
    return min(max(30, round((2 if tapered else 1.2) * math.pow(rows, 2 / 3))), rows // 2 + 1)


@dataclass(frozen=True)
class Axis:
    """Some rows, sorted by a key. Rows with equal keys make a level, and always stay together."""

    order: Places
    keys: NDArray[Any]

    @classmethod
    def of(cls, keys: NDArray[Any], rows: Places | None = None) -> Self:
        """Of these ``rows``, or of all. No key of theirs is NaN."""
        keys = keys if rows is None else keys[rows]
        rows = np.arange(len(keys), dtype=np.uint32) if rows is None else rows
        if np.all(keys[:-1] <= keys[1:]):
            return cls(rows, keys)
        # Within a label the rows keep the table's order, along which they may depend on each other.
        order = np.argsort(keys, kind="stable" if keys.dtype == np.uint32 else None)
        return cls(rows[order], keys[order])

    @cached_property
    def bounds(self) -> Places:
        """Where each level starts, and last the number of rows."""
        changes = np.concatenate([[True], self.keys[1:] != self.keys[:-1], [True]])
        return np.flatnonzero(changes).astype(np.uint32)[: len(self.keys) + 1]

    @property
    def count(self) -> int:
        return len(self.bounds) - 1

    def levels(self) -> Windows:
        return Windows(self.order, self.bounds[:-1], self.bounds[1:])

    def level_at(self, places: NDArray[Any]) -> NDArray[Any]:
        return np.searchsorted(self.bounds, places, "right") - 1

    def spread(self, size: int, points: int | None) -> NDArray[Any]:
        """The levels at evenly spaced ranks: by default, enough for windows of ``size`` to draw a
        smooth line."""
        rows = len(self.keys)
        points = min(points or max(_FEWEST_POINTS, _POINTS_IN_WINDOW * rows // size), rows)
        return np.unique(self.level_at(((np.arange(points) + 0.5) * rows / points).astype(int)))

    def around(self, centres: NDArray[Any], size: int, tapered: bool) -> Windows:
        """The levels whose midranks are within half of ``size`` of each centre's."""
        bounds, reach = self.bounds, size / 2
        ranks = (bounds[:-1] + bounds[1:].astype(float)) / 2
        starts = bounds[np.searchsorted(ranks, ranks[centres] - reach, "right")]
        stops = bounds[np.searchsorted(ranks, ranks[centres] + reach, "left")]
        if not tapered:
            return Windows(self.order, starts, stops)
        ranks = np.repeat(ranks, np.diff(bounds))
        # Halves, as the difference of two huge values can overflow.
        values = self.keys / 2 if np.isfinite(self.keys[[0, -1]]).all() else ranks
        return Windows(self.order, starts, stops, (values, ranks, bounds[centres], reach))

    def of_rows(self, size: int, center: bool) -> tuple[NDArray[Any], Windows]:
        """The levels that have a full window of ``size`` rows, and those windows."""
        bounds, rows = self.bounds, len(self.keys)
        stops = (bounds[:-1] + bounds[1:] - 1) // 2 + (size + 1) // 2 if center else bounds[1:]
        first, last = np.searchsorted(stops, np.array([size, rows + 1], np.uint32))
        if first >= last:
            raise InputError(f"window={size:,} fits nowhere in the {rows:,} rows that count.")
        starts, stops = stops[first:last] - np.uint32(size), stops[first:last]
        if self.count < rows:
            starts, stops = bounds[self.level_at(starts)], bounds[1:][self.level_at(stops - 1)]
        return np.arange(first, last), Windows(self.order, starts, stops)

    def of_time(self, dtype: Any, span: str | timedelta, center: bool) -> Windows:
        """For each level, the rows of the ``span`` that ends with it or lies around it."""
        ends = self.keys[self.bounds[:-1]].astype(np.int64)
        text = span if isinstance(span, str) else f"{span // timedelta(microseconds=1)}us"
        try:
            earlier = pl.Series(ends).cast(dtype).dt.offset_by(f"-{text}").to_physical().to_numpy()
        except pl.exceptions.PolarsError as error:
            cause = str(error).split("\n")[0]
            raise InputError(f'window={span!r} is no duration like "30d": {cause}') from error
        if not np.all(earlier < ends):
            raise InputError(f"window must be a duration above 0; got {span!r}.")
        shift = (ends - earlier) // 2 if center else 0
        # A change of the clocks can make a later window start earlier.
        starts, stops = (
            np.maximum.accumulate(np.searchsorted(self.keys, end + shift, "right"))
            for end in (earlier, ends)
        )
        return Windows(self.order, starts.astype(np.uint32), stops.astype(np.uint32))
