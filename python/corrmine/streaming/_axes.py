"""A descriptor as a code for each row of any batch, and round numbers to cut it at."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core import streaming as core
from ..rules import Condition, OwnCondition, mask_of, name_of
from ..tables import Floats, get_column, is_text
from ._batch import Batch, columns_of, numbers
from ._relation import MOST_EDGES, Codes, bucketed

Places = NDArray[np.intp]

_MOST_LEVELS = 60_000
"""Codes have 16 bits. Rarer levels share one, which no condition names."""
_PER_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9}


def round_cuts(knots: Floats, dtype: pl.DataType) -> tuple[Floats, Places]:
    """The roundest number between each two of the rising ``knots`` that a column can be cut at, in
    its stored form, and its rank: 0 for the roundest kind."""
    knots = knots[np.isfinite(knots)]
    low, high = knots[:-1], knots[1:]
    cuts, ranks = np.full(len(low), np.nan), np.zeros(len(low), np.intp)
    for rank, (step, divisor) in enumerate(_steps(np.abs(knots).max(initial=1e-300), dtype)):
        with np.errstate(all="ignore"):
            nearest = np.round((low + high) / 2 / step * divisor) * step / divisor + 0.0
        is_new = np.isnan(cuts) & (low <= nearest) & (nearest <= high)
        cuts[is_new], ranks[is_new] = nearest[is_new], rank
    if dtype.is_float():
        ranks[np.isnan(cuts)] = ranks.max(initial=0) + 1
        cuts = np.where(np.isnan(cuts), low, cuts)
    order = np.lexsort((ranks, cuts))[: np.count_nonzero(~np.isnan(cuts))]
    cuts, firsts = np.unique(cuts[order], return_index=True)
    return cuts, ranks[order][firsts]


def _steps(largest: float, dtype: pl.DataType) -> Iterator[tuple[float, float]]:
    """What round numbers are multiples of, from the roundest down, as exact fractions."""
    if dtype in (pl.Date, pl.Enum):
        yield 1, 1
        return
    if dtype.is_temporal():
        largest = _PER_SECOND[getattr(dtype, "time_unit", "ns")]
        yield from ((seconds * largest, 1) for seconds in (86_400, 3600, 600, 60, 10))
    highest = min(22, math.ceil(math.log10(largest)))
    for power in range(highest, max(highest - 17, -22) - 1, -1):
        for digit in (1, 0.5):
            if dtype.is_float() or digit * 10.0**power >= 1:
                yield digit * 10.0 ** max(power, 0), 10.0 ** max(-power, 0)


def as_compared(cuts: Floats, dtype: pl.DataType) -> Floats:
    """Polars compares in the column's own precision."""
    is_narrow = dtype.is_float() and dtype != pl.Float64
    return numbers(pl.Series(cuts).cast(dtype)) if is_narrow else cuts


def stored(cut: float, dtype: Any) -> Any:
    """A number that Polars stores for the column, as the value of a condition."""
    if dtype == pl.Enum:
        return dtype.categories[int(cut)]
    if dtype.is_decimal():
        return f"{Decimal(int(cut)).scaleb(-dtype.scale):f}"
    return float(cut) if dtype.is_float() else int(cut)


@dataclass(frozen=True, eq=False)
class Axis:
    """The codes of an ordered column are its buckets. Those of another are its levels, and then one
    for all that the sample lacks. The last code is for null."""

    template: Condition | OwnCondition
    """Any condition on the column, to make others from."""
    dtype: Any
    labels: tuple[Any, ...] = ()
    cuts: Floats | None = None
    """The least value of each bucket but the first."""
    ranks: Places | None = None
    """How round each cut is: 0 for the roundest kind."""
    below: Floats | None = None
    """For each cut, the threshold of the rows below it."""

    @classmethod
    def of(cls, series: pl.Series, own: OwnCondition | None) -> Self:
        template, dtype = own or Condition.on(series, "<=", [None]), series.dtype
        if dtype == pl.Boolean:
            return cls(template, dtype, (False, True))
        if is_text(series):
            counts = series.alias("").drop_nulls().cast(pl.String).value_counts()
            commonest = counts.sort("count", "", descending=[True, False]).head(_MOST_LEVELS)
            labels = commonest.to_series().sort()
            return cls(template, pl.String(), tuple(labels))
        values = np.sort(numbers(series)[:: len(series) // (1 << 16) + 1])
        values = values[np.isfinite(values)]
        knots = np.unique(values)
        if len(knots) > MOST_EDGES:
            knots = values[np.arange(MOST_EDGES + 1) * (len(values) - 1) // MOST_EDGES]
            cuts, ranks = round_cuts(knots, dtype)
        else:
            each, ranks = round_cuts(np.repeat(knots, 2), dtype)
            cuts, ranks = knots[1:], ranks.take(each.searchsorted(knots[1:]), mode="clip")
        compared = as_compared(cuts, dtype)
        places = values.searchsorted(compared)
        is_value = values.searchsorted(compared, "right") > places
        below = np.where(is_value, values[np.maximum(places - 1, 0)], cuts)
        return cls(template, dtype, (), cuts, ranks, below)

    @property
    def name(self) -> str:
        return name_of(self.template)

    @property
    def columns(self) -> list[str]:
        return list(columns_of([(self.template,)]))

    @property
    def count(self) -> int:
        return 2 + len(self.labels if self.cuts is None else self.cuts)

    @cached_property
    def _hashes(self) -> NDArray[np.uint64]:
        return pl.Series(self.labels, dtype=self.dtype).hash().to_numpy()

    @cached_property
    def _edges(self) -> Floats:
        assert self.cuts is not None
        return as_compared(self.cuts, self.dtype)

    def codes(self, batch: Batch) -> Codes:
        return batch.kept(self, lambda: self._codes(batch))

    def _codes(self, batch: Batch) -> Codes:
        if self.cuts is not None:
            return bucketed([batch.numbers(self.name)], [self._edges])[0]
        if isinstance(self.template, OwnCondition):
            series = mask_of(batch.frame, self.template.test, "conditions")
        else:
            series = get_column(batch.frame, self.name).alias("")
        if self.dtype == pl.Boolean and not series.has_nulls():
            return series.cast(pl.UInt16).to_numpy()
        # Hashes take a third of the time of a cast to Enum.
        codes = core.places(series.cast(self.dtype).hash().to_numpy(), self._hashes.copy())
        return codes + series.is_null().to_numpy() if series.has_nulls() else codes

    def at_least(self, cut: int) -> Condition:
        """The condition that a row is past the bucket with this code."""
        return self._compared(">=", self.cuts, cut)

    def at_most(self, cut: int) -> Condition:
        return self._compared("<=", self.below, cut)

    def _compared(self, op: str, thresholds: Any, cut: int) -> Condition:
        assert isinstance(self.template, Condition)
        value = thresholds[cut]
        if self.dtype == pl.Float32:
            value = float(str(np.float32(value)))
        return replace(self.template, op=op, values=(stored(value, self.dtype),))

    def among(self, codes: Places) -> Condition | OwnCondition:
        """The condition that a row has one of these levels."""
        labels = tuple(self.labels[code] for code in sorted(codes))
        if isinstance(self.template, OwnCondition):
            return replace(self.template, holds=labels[0])
        return replace(self.template, op="in" if len(labels) > 1 else "=", values=labels)
