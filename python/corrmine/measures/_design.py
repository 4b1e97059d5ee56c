"""Weights, covariates and clusters of rows, as arrays for the core."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core.measures import stretches
from .._words import count
from ..errors import InputError, InputTypeError
from ..tables import (
    Floats,
    as_numbers,
    as_series,
    contiguous,
    group,
    is_instance,
    is_text,
    require_numeric,
    to_polars,
)

Codes = NDArray[np.uint32]
Named = Mapping[str, Any]
"""Columns by the names that messages give them."""


@dataclass(frozen=True)
class Design:
    """How the rows were collected."""

    weights: Floats | None = None
    covariates: tuple[tuple[Floats, bool], ...] = ()
    """Each with NaN where it is missing, and whether it holds labels."""
    clusters: tuple[tuple[Codes, bool], ...] = ()
    """Each row's cluster in each way that rows depend on each other, and whether it was stated."""
    units: Codes | None = None
    """Those clusters that are units, and no mere stretches of an order."""
    bends: bool = True

    @classmethod
    def of(cls, rows: int, weights: Named, adjust: Named, groups: Named, threads: int) -> Self:
        """The design of a table with this many ``rows``. There is at most one column of weights."""
        scaled = [_weights(_column(values, name, rows)) for name, values in weights.items()]
        covariates = [_covariate(_column(v, name, rows), threads) for name, v in adjust.items()]
        keys = [_label(_column(values, name, rows)) for name, values in groups.items()]
        units = group(keys, threads)[0].numbers() if keys else None
        if units is not None and rows and not units.any():
            raise InputError("All rows are in one group, so there are no units to compare.")
        clusters = () if units is None else ((units, True),)
        return cls(scaled[0] if scaled else None, tuple(covariates), clusters, units)

    def in_series(self, time: Any, name: str, targets: Sequence[Floats], threads: int) -> Self:
        """The design of rows in this order. A unit already takes in all that its rows share."""
        series = _column(time, name, len(targets[0]))
        require_numeric(series, "time", ordered=True)
        floats, lost = as_numbers(series, name)
        if gaps := int(np.isnan(floats).sum()):
            raise InputError(f"The time {name!r} is missing in {count(gaps, 'row')}.")
        if self.clusters or not len(floats):
            return self
        if floats.min() == floats.max() and lost is None:
            raise InputError(f"The time {name!r} is constant, so it puts the rows in no order.")
        order = floats if lost is None else contiguous(group([series], threads)[0].numbers())
        return replace(self, clusters=((stretches(order, targets, threads)[2], False),))

    def unusable(self) -> list[NDArray[np.bool_]]:
        """Masks of the rows that cannot count: those that lack a covariate, or weigh nothing."""
        masks = [np.isnan(values) for values, _ in self.covariates]
        masks += [] if self.weights is None else [self.weights == 0]
        return [mask for mask in masks if mask.any()]

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp] | slice) -> Self:
        return replace(
            self,
            weights=None if self.weights is None else self.weights[rows],
            covariates=tuple((values[rows], is_label) for values, is_label in self.covariates),
            clusters=tuple((codes[rows], stated) for codes, stated in self.clusters),
            units=None if self.units is None else self.units[rows],
        )


def columns_of(values: Any, option: str) -> Named:
    """An option that holds one column, a list of columns, a table or a two-dimensional array."""
    if values is None:
        return {}
    if isinstance(values, str | pl.Expr) or (
        option == "adjust" and isinstance(values, list | tuple) and _are_names(values)
    ):
        raise InputTypeError(f"There is no table to find a name in: {option} needs the values.")
    if isinstance(values, Mapping | pl.DataFrame) or is_instance(values, "pandas", "DataFrame"):
        return to_polars(values).to_dict()
    if isinstance(values, np.ndarray) and values.ndim == 2:
        values = list(values.T)
    if isinstance(values, list | tuple) and (not values or np.ndim(values[0]) > 0):
        return {f"{option}[{place}]": column for place, column in enumerate(values)}
    return {option: values}


def _are_names(values: Sequence[Any]) -> bool:
    """A column of labels that are all different would leave nothing to correlate."""
    return (
        bool(values) and all(isinstance(v, str) for v in values) and len({*values}) == len(values)
    )


def _column(values: Any, name: str, rows: int) -> pl.Series:
    series = as_series(values, name)
    if series.len() != rows:
        raise InputError(f"Column {name!r} has {series.len():,} values for {rows:,} rows.")
    return series


def _label(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Object or series.dtype.is_nested():
        raise InputTypeError(f"Column {series.name!r} is nested, so it holds no labels.")
    return series


def _weights(series: pl.Series) -> Floats:
    """On a scale where their squares can be summed."""
    require_numeric(series, "weight")
    weights = contiguous(series.alias("").cast(pl.Float64).to_numpy())
    if not len(weights):
        return weights
    if not (weights.min() >= 0 and (most := weights.max()) < np.inf):
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        fault = (
            "missing" if np.isnan(weights[row]) else "negative" if weights[row] < 0 else "infinite"
        )
        raise InputError(
            f"The weight {series.name!r} is {fault} in data row {row + 1}. Every row needs a "
            "weight of 0 or more; 0 leaves it out."
        )
    if not most:
        raise InputError(f"Every weight in {series.name!r} is 0.")
    return contiguous(weights / most)


def label_codes(series: pl.Series, threads: int) -> Floats:
    """A number for each label, and NaN for null."""
    codes = contiguous(group([series], threads)[0].numbers())
    if series.has_nulls():
        codes[series.alias("").is_null().to_numpy()] = np.nan
    return codes


def _covariate(series: pl.Series, threads: int) -> tuple[Floats, bool]:
    if is_text(_label(series)) or series.dtype in (pl.Enum, pl.Boolean):
        return label_codes(series, threads), True
    floats, lost = as_numbers(series, series.name)
    if np.isinf(floats).any():
        raise InputError(f"Column {series.name!r} holds an infinite value, so it cannot adjust.")
    return (floats if lost is None else floats - np.nanmin(floats) + lost), False
