"""Filters on equations, as Polars source and as SQL: the rows that break an identity, and those
that lie as near a cluster's flat as its members do."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any, NamedTuple

import numpy as np

from ..audit._equation import Equation, Mask
from ..audit._polynomial import Polynomial, derivative
from ..rules import column_code, filter_code, sql_float, sql_name
from ..tables import Floats


class _Language(NamedTuple):
    column: Callable[[str], str]
    """A column in double precision, whatever its type."""
    size: str
    differs: str

    def sum(self, terms: Polynomial) -> str:
        parts = []
        for monomial, coefficient in terms.items():
            front = [sql_float(abs(coefficient))] * (abs(coefficient) != 1 or not monomial)
            factors = " * ".join([*front, *map(self.column, monomial)])
            parts.append(f"{'-' if coefficient < 0 else '+'} {factors}")
        return " ".join(parts).removeprefix("+ ")


_POLARS = _Language(lambda name: f"{column_code(name)}.cast(float)", "abs", "!=")
_SQL = _Language(lambda name: f"CAST({sql_name(name)} AS DOUBLE PRECISION)", "ABS", "<>")


def breaking(equation: Equation) -> tuple[str, str] | None:
    """None for times and for significant digits, which engines do not spell alike."""
    if equation.times or any(rounding.digits for rounding in equation.rounded.values()):
        return None
    code = _tests(equation, _POLARS) + [condition.code for condition in equation.rule]
    sql = _tests(equation, _SQL) + [condition.sql for condition in equation.rule]
    return filter_code(code), " AND ".join(sql)


def _tests(equation: Equation, language: _Language) -> list[str]:
    def size(terms: Polynomial) -> str:
        return f"{language.size}({language.sum(terms)})"

    terms = dict(equation.terms)
    sizes = " + ".join(size({m: abs(c)}) for m, c in terms.items())
    allowed = [f"{sql_float(equation.precision + equation.doubt)} * ({sizes})"]
    for name, rounding in equation.rounded.items():
        slope = {m: c * rounding.step / 2 for m, c in derivative(terms, name).items()}
        allowed += [size(slope)] * (rounding.step > 0)
    divisor = derivative(terms, equation.left)
    tests = [f"{size(terms)} > {' + '.join(allowed)}"]
    return tests + [f"({language.sum(divisor)}) {language.differs} 0"] * any(divisor)


def near_flat(model: Any, rows: Floats, inside: Mask, names: list[str]) -> tuple[str, str, Mask]:
    """The filters of a cluster whose members are ``inside``, and the rows that they select."""
    code, sql, selected = [], [], np.ones(len(rows), bool)
    for weights, low, high in _bands(model, rows[inside]):
        terms: Polynomial = {(names[column],): weight for column, weight in weights.items()}
        code.append(f"({_POLARS.sum(terms)}).is_between({low!r}, {high!r})")
        sql.append(f"{_SQL.sum(terms)} BETWEEN {sql_float(low)} AND {sql_float(high)}")
        sums = _weighted(rows, weights)
        selected &= (low <= sums) & (sums <= high)
    return filter_code(code), " AND ".join(sql), selected


class _Band(NamedTuple):
    """The rows in which a weighted sum of columns lies from ``low`` to ``high``."""

    weights: dict[int, float]
    low: float
    high: float


def _bands(model: Any, members: Floats) -> list[_Band]:
    """For each equation, a narrow band with short numbers that holds every member."""
    equations = model.coefficients_ if len(model.coefficients_) else np.eye(members.shape[1])
    spread, bands = members.std(axis=0), []
    for exact in equations:
        reach = np.abs(exact) * spread
        noise = max(float((members @ exact).std()), 1e-6 * float(reach.max()))
        kept = np.flatnonzero((exact == 1) | (reach > 0.1 * noise))
        # Each weight keeps the digits that move the sum by more than a tenth of its scatter.
        digits = {c: 2 + math.ceil(math.log10(max(reach[c] / (noise or 1), 1))) for c in kept}
        weights = {int(c): float(f"{exact[c]:.{digits[c]}g}") for c in kept}
        sums = _weighted(members, weights)
        # The margin covers an engine that adds in another order.
        magnitude = float(_weighted(np.abs(members), {c: abs(w) for c, w in weights.items()}).max())
        margin = max(0.005 * float(np.ptp(sums)), 1e-5 * reach.max(), 1e-12 * magnitude, 1e-300)
        step = Decimal(1).scaleb(Decimal(margin).adjusted())
        low = Decimal(sums.min() - margin).quantize(step, ROUND_FLOOR)
        high = Decimal(sums.max() + margin).quantize(step, ROUND_CEILING)
        bands.append(_Band(weights, float(low), float(high)))
    return bands


def _weighted(rows: Floats, weights: dict[int, float]) -> Floats:
    return np.asarray(sum(weight * rows[:, column] for column, weight in weights.items()))
