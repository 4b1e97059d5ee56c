"""An equation among columns: its residuals, and how far rounding lets it miss."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..rules import Condition
from ..tables import Floats
from ._polynomial import Monomial, Polynomial, Values, columns_of, derivative, evaluate
from ._rounding import DOUBLE, Rounding

Mask = NDArray[np.bool_]


class Residuals(NamedTuple):
    """For each row, the left side less the right, and the most that rounding accounts for."""

    misses: Floats
    tolerances: Floats

    @property
    def checked(self) -> Mask:
        return np.isfinite(self.misses)

    @property
    def broken(self) -> Mask:
        return self.checked & (np.abs(self.misses) > self.tolerances)


@dataclass(frozen=True)
class Equation:
    """The ``terms`` add up to zero, in the rows that meet the ``rule``.

    Attributes
    ----------
    terms : tuple of (tuple of str, float)
        Each product of columns, with its coefficient.
    left : str
        The column that it is solved for, which is never squared.
    rounded : dict
        The columns whose rounding the equation must allow for.
    precision : float
        The relative error of the arithmetic.
    times : tuple of str
        Those of its columns that hold dates, times or durations.
    unit : float
        The seconds in the unit that times are stated in.
    doubt : float
        The relative error of coefficients that were fitted.
    """

    terms: tuple[tuple[Monomial, float], ...]
    left: str
    rounded: dict[str, Rounding] = field(default_factory=dict)
    precision: float = DOUBLE
    times: tuple[str, ...] = ()
    unit: float = 1.0
    rule: tuple[Condition, ...] = ()
    doubt: float = 0.0

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.left, *columns_of(dict(self.terms))]))

    @property
    def is_rounded(self) -> bool:
        return bool(self.rounded or self.doubt)

    @property
    def is_linear(self) -> bool:
        return all(len(monomial) <= 1 for monomial, _ in self.terms)

    @property
    def is_product(self) -> bool:
        """Whether one product equals another, so that it is linear in logarithms."""
        return len(self.terms) == 2

    @property
    def stated(self) -> Polynomial:
        """The terms, with times in ``unit``."""
        return {m: c * self.unit ** sum(name in self.times for name in m) for m, c in self.terms}

    def gaps(self, values: Values) -> Floats:
        """The sum of the terms."""
        return evaluate(dict(self.terms), values)

    def slopes(self, values: Values, name: str) -> Floats:
        """How the sum of the terms changes with one column."""
        return evaluate(derivative(dict(self.terms), name), values)

    def slack(self, values: Values) -> Floats:
        """How far the arithmetic of floats may move the sum."""
        sizes = {name: np.abs(values[name]) for name in self.columns}
        return self.precision * evaluate({m: abs(c) for m, c in self.terms}, sizes)

    def reach(self, values: Values, name: str, rounding: Rounding) -> Floats:
        """How far the rounding of one column may move the sum."""
        return np.asarray(np.abs(self.slopes(values, name)) * rounding.error(values[name]))

    def allowance(self, values: Values) -> Floats:
        """How far the sum may be from zero."""
        reaches = (self.reach(values, *column) for column in self.rounded.items())
        return sum(reaches, self.slack(values) * (1 + self.doubt / self.precision))

    def relative_allowance(self, values: Values) -> Floats:
        """The same as a share of the terms' sizes, and so alike for every multiple of them."""
        return self.allowance(values) / self.slack(values) * self.precision

    def residuals(self, values: Values) -> Residuals:
        """In the left column's units. They are not finite where a value is missing, or where the
        right side divides by zero. The rule is not applied."""
        slopes = self.slopes(values, self.left) * (self.unit if self.left in self.times else 1)
        return Residuals(self.gaps(values) / slopes, self.allowance(values) / np.abs(slopes))
