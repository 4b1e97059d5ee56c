"""An equation, checked against every row of a table."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from .._words import count
from ..errors import InputTypeError
from ..rules import suited
from ..tables import Floats, get_column, require_numeric
from ._equation import Equation, Mask, Residuals
from ._polynomial import (
    Values,
)
from ._rules import selected
from ._sample import floats_of
from ._text import text

_CHUNK = 32_768
"""The rows checked at a time, so that their arithmetic stays in the cache."""


@dataclass(frozen=True)
class Identity:
    """An equation, with how it fared in one table."""

    equation: Equation
    n_rows: int
    tolerance: float
    rows: tuple[int, ...]
    """The rows that break it."""
    residuals: tuple[float, ...]

    @classmethod
    def of(cls, equation: Equation, frame: pl.DataFrame, *, tighten: bool = False) -> Identity:
        """With ``tighten``, it allows for no rounding if no row of the table needs that."""
        n_rows, is_exact = 0, tighten
        rows, misses, tolerances = [], [], [np.zeros(0)]
        unrounded = replace(equation, rounded={}, doubt=0.0)
        for start in range(0, max(frame.height, 1), _CHUNK):
            values, inside = _read(equation, frame.slice(start, _CHUNK))
            found = _residuals(equation, values, inside)
            checked, broken = found.checked, found.broken
            n_rows += int(np.count_nonzero(checked))
            rows += (start + np.flatnonzero(broken)).tolist()
            misses += found.misses[broken].tolist()
            tolerances.append(found.tolerances[checked][:: 1 + frame.height // _CHUNK])
            if is_exact:
                is_exact = np.array_equal(_residuals(unrounded, values, inside).broken, broken)
        equation = unrounded if is_exact else equation
        is_rounded = n_rows and equation.is_rounded
        tolerance = float(f"{np.median(np.concatenate(tolerances)):.3g}") if is_rounded else 0.0
        # The last digits of a residual are the arithmetic's.
        residuals = tuple(pl.Series(misses, dtype=pl.Float64).round_sig_figs(10))
        return cls(equation, n_rows, tolerance, tuple(rows), residuals)

    def __str__(self) -> str:
        return text(self.equation)

    @property
    def verdict(self) -> str:
        """How closely it holds, and in how many rows."""
        if not self.n_rows:
            return "No row has all its values."
        how = f"to within {self.tolerance:g}" if self.tolerance else "exactly"
        good = f"{self.n_rows - len(self.rows):,} of" if self.rows else "all"
        return f"Holds {how} in {good} {count(self.n_rows, 'row')}."

    def worst(self, most: int) -> list[tuple[int, float]]:
        """The broken rows with the largest residuals."""
        order = np.argsort(-np.abs(self.residuals), kind="stable")[:most]
        return [(self.rows[place], self.residuals[place]) for place in order]


def values_in(equation: Equation, frame: pl.DataFrame) -> Values:
    values: dict[str, Floats] = {}
    for name in equation.columns:
        column = get_column(frame, name)
        if name not in equation.times:
            require_numeric(column)
        elif not column.dtype.is_temporal() and column.null_count() < len(column):
            raise InputTypeError(
                f"The column {name!r} must hold dates, times or durations, "
                f"but its type is {column.dtype.base_type()}."
            )
        values[name] = floats_of(column)
    return values


def _read(equation: Equation, frame: pl.DataFrame) -> tuple[Values, Mask]:
    """The equation's columns, and the rows of its rule."""
    return values_in(equation, frame), selected(equation.rule, suited(frame, equation.rule))


def _residuals(equation: Equation, values: Values, inside: Mask) -> Residuals:
    with np.errstate(all="ignore"):
        found = equation.residuals(values)
    found.misses[~inside] = np.nan
    return found


def residuals_in(equation: Equation, frame: pl.DataFrame) -> Residuals:
    """The residuals of every row, with NaN outside the equation's rule."""
    return _residuals(equation, *_read(equation, frame))
