"""The rounding that a column shows."""

from dataclasses import dataclass

import numpy as np

from ..tables import Floats

DOUBLE = 4e-14
"""The relative error allowed to 64-bit floats. Files hold 15 digits, and sums lose a little."""
SINGLE = 2.0**-22
"""The same for 32-bit floats: two steps of their last bit."""
DAY = 86_400.0
UNITS = {
    1e-3: "milliseconds",
    1.0: "seconds",
    60.0: "minutes",
    3600.0: "hours",
    DAY: "days",
    7 * DAY: "weeks",
    365.25 * DAY: "years",
}
"""The units in which an equation may state times, by their seconds."""
_TICKS = (DAY, 3600.0, 60.0, 1.0, 1e-3)
_MOST_DIGITS = 12
_WIDE = 5
_NEARLY_ALL = 0.9
"""Nine in ten rounded values show their last digit, so a few stray ones decide nothing."""


@dataclass(frozen=True)
class Rounding:
    """Values are multiples of ``step``, or have so many significant ``digits`` if that is coarser.

    A step of 0 and no digits stand for a column that is not rounded.
    """

    step: float = 0.0
    digits: int | None = None

    def error(self, values: Floats) -> Floats:
        """How far rounding may have moved each value."""
        if self.digits is None:
            return np.broadcast_to(self.step / 2, values.shape)
        with np.errstate(divide="ignore"):
            last_place = 10 ** (np.floor(np.log10(np.abs(values))) + 1 - self.digits)
        return np.asarray(np.maximum(self.step, last_place) / 2)

    @property
    def is_whole(self) -> bool:
        return self.step >= 1


def rounding_of(values: Floats) -> tuple[Rounding, float]:
    """The rounding of some finite values other than zero, and the relative error of their type."""
    values = np.abs(values[(np.abs(values) > 1e-290) & (np.abs(values) < 1e290)])
    if not len(values):
        return Rounding(), DOUBLE
    precision = DOUBLE
    narrow = values.astype(np.float32)
    if np.mean(np.abs(narrow - values) <= DOUBLE * values) >= _NEARLY_ALL:
        shortest = narrow.astype(str).astype(np.float64)
        if (np.abs(shortest - values) > DOUBLE * values).any() and (values % 0.25).any():
            values, precision = shortest[np.isfinite(shortest) & (shortest > 0)], SINGLE
    first = np.floor(np.log10(values * (1 + DOUBLE)))
    steps: Floats = np.power(10.0, first[:, None] - np.arange(_MOST_DIGITS))
    # A small difference of larger numbers keeps their error.
    slack = DOUBLE / 4 * np.maximum(values, np.median(values))[:, None]
    fits = _is_multiple(values[:, None], steps, slack)
    digits = np.where(fits.any(axis=1), fits.argmax(axis=1) + 1, 17)
    places = first + 1 - digits
    most = int(np.quantile(digits, _NEARLY_ALL, method="higher"))
    if most > _MOST_DIGITS:
        return Rounding(float((values % 1 == 0).all())), precision
    place = np.quantile(places, 1 - _NEARLY_ALL, method="lower")
    if np.mean(digits == most) > np.mean(places == place) + 0.05 and most > 1:
        return Rounding(float(f"1e{int(places[digits <= most].min())}"), most), precision
    step = float(f"1e{int(place)}")
    # A file of fixed width gives its largest values fewer decimals.
    most = int(digits[places >= place].max())
    if most >= _WIDE and np.count_nonzero(first - place >= most) >= (1 if most > 7 else 3):
        return Rounding(step, most), precision
    fives = np.mean(_is_multiple(values, 5 * step, slack[:, 0])) >= _NEARLY_ALL
    return Rounding(step * (5 if fives else 1)), precision


def tick_of(seconds: Floats) -> Rounding:
    """The rounding of times: to days, hours, minutes, seconds or less."""
    for tick in _TICKS:
        if not len(seconds) or np.mean(_is_multiple(seconds, tick, 1e-6)) >= _NEARLY_ALL:
            return Rounding(tick)
    return Rounding()


def _is_multiple(values: Floats, step: Floats | float, slack: Floats | float) -> Floats:
    return np.asarray(np.abs(values - np.round(values / step) * step) <= slack)
