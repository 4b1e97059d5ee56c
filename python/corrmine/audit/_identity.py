"""An equation, checked against every row of a table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from .._words import count
from ..errors import InputTypeError
from ..rules import suited
from ..tables import Floats, get_column, require_numeric
from ._equation import Equation, Residuals, Values
from ._rounding import SINGLE
from ._rules import selected
from ._sample import floats_of
from ._text import text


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
    def of(cls, equation: Equation, frame: pl.DataFrame) -> "Identity":
        found = residuals_in(equation, frame)
        checked, rows = found.checked, np.flatnonzero(found.broken)
        tolerance = 0.0
        if (equation.rounded or equation.precision > SINGLE) and checked.any():
            tolerance = float(
                f"{np.median(found.tolerances[checked][:: 1 + len(checked) // 9999]):.3g}"
            )
        # The last digits of a residual are the arithmetic's.
        misses = pl.Series(found.misses[rows]).round_sig_figs(10)
        return cls(equation, int(checked.sum()), tolerance, tuple(rows.tolist()), tuple(misses))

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


def residuals_in(equation: Equation, frame: pl.DataFrame) -> Residuals:
    """The residuals of every row, with NaN outside the equation's rule."""
    with np.errstate(all="ignore"):
        found = equation.residuals(values_in(equation, frame))
    if equation.rule:
        found.misses[~selected(equation.rule, suited(frame, equation.rule))] = np.nan
    return found
