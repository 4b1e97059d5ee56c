"""Polynomials in a table's columns."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import reduce

import numpy as np

from ..tables import Floats

Monomial = tuple[str, ...]
"""Columns to multiply, in the table's order. None at all stand for the constant 1."""
Polynomial = dict[Monomial, float]
Values = Mapping[str, Floats]
"""Columns of equal length, with NaN for a missing value and times in seconds."""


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
    return {_without(m, name): c * m.count(name) for m, c in polynomial.items() if name in m}


def _without(monomial: Monomial, name: str) -> Monomial:
    """``monomial`` divided once by one of its columns."""
    place = monomial.index(name)
    return monomial[:place] + monomial[place + 1 :]


def added(first: Polynomial, second: Polynomial, factor: float) -> Polynomial:
    """``first + factor * second``, without the terms that cancel."""
    sums = {m: first.get(m, 0.0) + factor * second.get(m, 0.0) for m in first | second}
    return {m: c for m, c in sums.items() if abs(c) > 1e-9 * abs(first.get(m, 0.0))}


def multiplied(
    first: Polynomial, second: Polynomial, ordered: Callable[[Monomial], Monomial]
) -> Polynomial:
    """``first * second``, where ``ordered`` puts columns in the table's order."""
    total: Polynomial = {}
    for monomial, coefficient in second.items():
        total = added(total, {ordered(m + monomial): c for m, c in first.items()}, coefficient)
    return total


def signature_of(terms: Polynomial) -> tuple[str, ...]:
    """What proposals of one equation share: the terms, with three digits of each coefficient."""
    monomials = sorted(key_of(terms))
    return tuple(f"{m} {terms[m] / terms[monomials[0]]:.3g}" for m in monomials)
