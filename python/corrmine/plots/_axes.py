"""Axes in a column's own terms: dates, levels, percentages and powers of ten."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib import dates, ticker
from matplotlib.axis import Axis

from ..models import Rate
from ..models._model import Model
from ..tables import Floats
from ._canvas import FEW_LEVELS, PLAIN, shortened

_CALENDAR = np.array(["0001-01-03", "9999-12-30"], "datetime64[D]").astype(float)


def positions(series: pl.Series) -> Floats:
    """Where each value goes on an axis; matplotlib counts dates in days."""
    if series.dtype == pl.Datetime:
        series = series.dt.epoch("us") / 86_400e6
    elif series.dtype == pl.Duration:
        series = series.dt.total_seconds(fractional=True)
    elif series.dtype == pl.Time:
        series = series.to_physical() / 3600e9
    elif series.dtype in (pl.Date, pl.Enum):
        series = series.to_physical()
    return series.cast(pl.Float64).to_numpy()


def mark(axis: Axis, dtype: Any, name: str) -> str:
    """Mark ``axis`` for the :func:`positions` of a column, and return its label."""
    if dtype in (pl.Date, pl.Datetime):
        # The margin around a placeholder such as 9999-12-31 would leave the calendar.
        adjust(axis, lim=np.clip(axis.get_view_interval(), *_CALENDAR))
        zone = getattr(dtype, "time_zone", None)
        locator = dates.AutoDateLocator(tz=zone, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=zone))  # type: ignore[no-untyped-call]
    elif dtype in (pl.Boolean, pl.Enum):
        levels = list(dtype.categories) if dtype == pl.Enum else ["false", "true"]
        places = range(0, len(levels), 1 + len(levels) // FEW_LEVELS)
        axis.set_ticks(places, [shortened(levels[place], 12) for place in places], **PLAIN)
    return name + {pl.Time: " (hours)", pl.Duration: " (seconds)"}.get(dtype.base_type(), "")


def adjust(axis: Axis, **settings: Any) -> None:
    """Set ``lim`` or ``scale`` of whichever axis this is."""
    letter = "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{letter + name: value for name, value in settings.items()})


def logarithmic(axis: Axis, values: Floats) -> str:
    """Make ``axis`` logarithmic for these positive values, and return what its label gains."""
    low, high = values.min(), values.max()
    decades = np.log10(high) - np.log10(low)
    adjust(axis, scale="log")
    adjust(axis, lim=(low / 10 ** (decades / 25), high * 10 ** (decades / 25)))
    axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if decades < 2.5 else (1,), numticks=6))
    axis.set_major_formatter(lambda value, _: _plain(value))
    axis.set_minor_formatter(ticker.NullFormatter())
    return " (log scale)"


def _plain(value: float) -> str:
    if 1e6 <= value < 1e12:
        return f"{value / 1e6:,g}M"
    return f"{value:,g}"


def quantity(axis: Axis, model: Model) -> str:
    """Mark ``axis`` for the model's statistic, and return its label."""
    if isinstance(model, Rate):
        axis.set_major_formatter(ticker.PercentFormatter(1))
    return model.quantity
