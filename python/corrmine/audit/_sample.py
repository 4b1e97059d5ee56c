"""A table's columns as floats, and the rows on which equations are sought."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..tables import Floats
from ._equation import Mask
from ._polynomial import (
    Monomial,
    Values,
)
from ._rounding import DAY, DOUBLE, Rounding, rounding_of, tick_of

Rows = NDArray[np.intp]

_LEADING = 1000
"""The random rows in which equations are proposed and judged."""
_POOL = 20_000
"""The random rows from which a rule, or an equation with many gaps, draws its own."""
_RARE = 24
"""Those include this many rows in which a column is off its usual value, if the table has."""
_SCARCE = 100
"""And this many in which a column is present."""
_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def is_quantity(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean


def floats_of(column: pl.Series) -> Floats:
    """The values, with NaN for missing ones, and times in seconds."""
    column = column.alias("")
    if not column.dtype.is_temporal():
        return column.cast(pl.Float64).to_numpy()
    ticks: Floats = column.to_physical().cast(pl.Float64).to_numpy()
    if column.dtype == pl.Date:
        return ticks * DAY
    return ticks / _PER_SECOND[getattr(column.dtype, "time_unit", "ns")]


def unusual(values: Floats) -> Mask:
    """Where the values differ from one that half of them or more have. Else every present one."""
    present = np.isfinite(values)
    if present.any():
        usual = values == middle(values[present])
        if 2 * np.count_nonzero(usual) >= np.count_nonzero(present):
            return np.asarray(present & ~usual)
    return present


def middle(values: Floats) -> float:
    """A median that is one of the values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


@dataclass(frozen=True)
class Sample:
    """Rows in random order, after those that were added for a rare value."""

    frame: pl.DataFrame
    values: dict[str, Floats]
    """The columns that vary."""
    n_added: int
    rounding: dict[str, Rounding]
    precision: dict[str, float]
    times: frozenset[str]
    dates: frozenset[str]
    """The times that are points of the calendar."""

    @classmethod
    def of(cls, frame: pl.DataFrame, names: list[str]) -> Sample:
        random = np.random.default_rng(0)
        drawn = random.choice(frame.height, min(frame.height, _POOL), replace=False)
        added = np.unique(np.concatenate([drawn[:0], *_rare_rows(frame, names, drawn[:_LEADING])]))
        rows = frame[np.concatenate([added, drawn[~np.isin(drawn, added)]])]
        values, rounding, precision = {}, {}, {}
        for name in names:
            column = floats_of(rows[name])
            column = np.where(np.isfinite(column), column, np.nan)
            varied = column[unusual(column)][:500]
            if not len(varied):
                continue
            values[name] = column
            varied = np.append(varied, middle(column[~np.isnan(column)]))
            is_time = rows.schema[name].is_temporal()
            shown = (tick_of(varied), DOUBLE) if is_time else rounding_of(varied)
            rounding[name], precision[name] = shown
        types = {name: rows.schema[name] for name in values}
        times = frozenset(name for name, dtype in types.items() if dtype.is_temporal())
        dates = frozenset(name for name in times if types[name] in (pl.Date, pl.Datetime))
        return cls(rows, values, len(added), rounding, precision, times, dates)

    @cached_property
    def counts(self) -> frozenset[str]:
        """Whole numbers, mostly within three steps of their median: too coarse to be rounded."""
        found = set()
        for name, rounding in self.rounding.items():
            values = self.values[name][self.leading(self.everywhere, [name])]
            distances = np.abs(values[unusual(values)] - middle(values))
            if rounding.is_whole and len(distances) and middle(distances) <= 3 * rounding.step:
                found.add(name)
        return frozenset(found)

    @property
    def everywhere(self) -> Rows:
        return np.arange(self.frame.height)

    def leading(self, rows: Rows, names: Iterable[str] = ()) -> Rows:
        """The first of ``rows`` that have a value in each of these columns."""
        for name in names:
            rows = rows[~np.isnan(self.values[name][rows])]
        return rows[: np.searchsorted(rows, self.n_added) + _LEADING]

    def at(self, rows: Rows, names: Iterable[str]) -> Values:
        return {name: self.values[name][rows] for name in names}

    def ordered(self, names: Iterable[str]) -> Monomial:
        return tuple(sorted(names, key=self.frame.get_column_index))


def _rare_rows(frame: pl.DataFrame, names: list[str], leading: Rows) -> Iterable[Rows]:
    """For each column that is mostly missing or mostly one value, rows in which it is not."""
    if len(leading) == frame.height:
        return
    first = frame[leading]
    for name in names:
        some = floats_of(first[name])
        present = np.isfinite(some)
        if present.sum() >= _SCARCE and unusual(some).sum() >= _RARE:
            continue
        column = floats_of(frame[name])
        found = np.isfinite(column)
        if present.sum() < _SCARCE:
            yield _spread_out(np.flatnonzero(found), _SCARCE)
            found = unusual(column)
        else:
            found &= column != middle(some[present])
        yield _spread_out(np.flatnonzero(found), _RARE)


def _spread_out(rows: Rows, count: int) -> Rows:
    return rows[:: max(1, len(rows) // count)][:count]
