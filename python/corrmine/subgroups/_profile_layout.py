"""The levels or windows that suit a profile's column and settings."""

from datetime import timedelta
from typing import Any, Literal

import numpy as np
import polars as pl

from .._checks import whole
from .._words import count
from ..errors import InputError, InputTypeError
from ..models._model import Model
from ..models._sample import ordered_values
from ..tables import group, is_text, order_of
from ._windows import FEW_VALUES, Axis, Places, Windows, usual_size

Shape = Literal["levels", "smooth", "rolling"]


def layout(
    series: pl.Series, model: Model, window: Any, center: bool, points: int | None, threads: int
) -> tuple[Places, Windows, Shape, str]:
    """A row with each window's value of ``series``, the windows, their shape, and a sentence."""
    name, dtype = series.name, series.dtype
    if dtype.is_nested() or dtype == pl.Object:
        raise InputTypeError(f"Column {name!r} is nested, so it has neither levels nor an order.")
    is_ordered = dtype.is_numeric() or dtype.is_temporal()
    if window is not None and not is_ordered:
        raise InputError(f"A window needs numbers or dates, and {name!r} holds labels.")
    axis = _ordered(series) if is_ordered else _labelled(series, threads)
    if axis.count < 2:
        raise InputError(f"Column {name!r} has fewer than two values in the rows that count.")
    if window is None and (not is_ordered or axis.count <= FEW_VALUES):
        axis = _labelled(series, threads) if is_ordered else axis
        return axis.order[axis.bounds[:-1]], axis.levels(), "levels", "One estimate a level."

    shape: Shape = "rolling" if window is not None or dtype.is_temporal() else "smooth"
    if window is None:
        tapered = shape == "smooth" and "weights" in model.honours
        size = usual_size(len(axis.order), tapered)
        levels = axis.spread(size, points)
        windows = axis.around(levels, size, tapered)
        how = f"Windows of about {size:,} rows around each value"
        how += ", the nearer ones counting more" * tapered
    else:
        if isinstance(window, str | timedelta):
            if dtype not in (pl.Date, pl.Datetime):
                raise InputError(f"{name!r} holds no dates, so window must be a number of rows.")
            levels, windows = np.arange(axis.count), axis.of_time(dtype, window, center)
        else:
            levels, windows = axis.of_rows(whole("window", window, 2), center)
            window = count(window, "row")
        how = f"Windows of {window} {'around' if center else 'up to'} each value"
        if points and points < len(levels):
            kept = np.linspace(len(levels) - 1, 0, points).round().astype(int)[::-1]
            levels = levels[kept]
            windows = windows._replace(starts=windows.starts[kept], stops=windows.stops[kept])
    return axis.order[axis.bounds[levels]], windows, shape, f"{how}."


def _ordered(series: pl.Series) -> Axis:
    """The rows that have a value. Times keep their whole numbers, which floats would round."""
    plain = series.alias("")
    if plain.dtype.is_temporal():
        keys = plain.to_physical().fill_null(0).to_numpy()
        known = plain.is_not_null().to_numpy() if plain.has_nulls() else np.ones(1, bool)
    else:
        keys = ordered_values(series)
        known = ~np.isnan(keys)
    return Axis.of(keys, None if known.all() else np.flatnonzero(known).astype(np.uint32))


def _labelled(series: pl.Series, threads: int) -> Axis:
    """All rows by their labels, with null last."""
    plain = series.alias("")
    found, labels = group([plain.fill_nan(None) if plain.dtype.is_float() else plain], threads)
    numbers = found.numbers()
    return Axis.of(
        np.argsort(order_of(labels)).astype(np.uint32)[numbers] if is_text(series) else numbers
    )
