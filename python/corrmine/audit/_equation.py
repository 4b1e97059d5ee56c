"""An equation among columns: its residuals, and how far rounding lets it miss."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..rules import Condition
from ..tables import Floats
from ._rounding import DOUBLE, Rounding

Monomial = tuple[str, ...]
"""Columns to multiply, in the table's order. None at all stand for the constant 1."""
Polynomial = dict[Monomial, float]
Values = Mapping[str, Floats]
"""Columns of equal length, with NaN for a missing value and times in seconds."""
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

    def residuals(self, values: Values) -> Residuals:
        """In the left column's units. They are not finite where a value is missing, or where the
        right side divides by zero. The rule is not applied."""
        slopes = self.slopes(values, self.left) * (self.unit if self.left in self.times else 1)
        return Residuals(self.gaps(values) / slopes, self.allowance(values) / np.abs(slopes))


def columns_of(monomials: Iterable[Monomial]) -> list[str]:
    return list(dict.fromkeys(name for monomial in monomials for name in monomial))


def key_of(terms: Polynomial) -> frozenset[Monomial]:
    """What all equations that differ only in their numbers share."""
    return frozenset(filter(None, terms))


def product(monomial: Monomial, values: Values) -> Floats:
    if not monomial:
        return np.broadcast_to(1.0, next(iter(values.values())).shape)
    return reduce(np.multiply, (values[name] for name in monomial))


def evaluate(polynomial: Polynomial, values: Values) -> Floats:
    shape = next(iter(values.values())).shape
    if not any(polynomial):
        return np.broadcast_to(math.fsum(polynomial.values()), shape)
    total = np.zeros(shape)
    for monomial, coefficient in polynomial.items():
        term = product(monomial, values)
        total += term if coefficient == 1 else coefficient * term
    return total


def derivative(polynomial: Polynomial, name: str) -> Polynomial:
    return {without(m, name): c * m.count(name) for m, c in polynomial.items() if name in m}


def without(monomial: Monomial, name: str) -> Monomial:
    """``monomial`` divided once by one of its columns."""
    place = monomial.index(name)
    return monomial[:place] + monomial[place + 1 :]
