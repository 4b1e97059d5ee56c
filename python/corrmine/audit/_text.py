"""An equation as people write it."""

import re
from collections import Counter
from collections.abc import Callable
from functools import reduce
from operator import and_

from ..rules import text_of
from ._equation import Equation
from ._polynomial import (
    Monomial,
    Polynomial,
    derivative,
)
from ._rounding import UNITS
from ._simple import spelled

Spelling = Callable[[str], str]
_BARE_NAME = re.compile(r"[^\W\d][\w.]*")


class _Spelled(str):
    """A factor that is text already, and no column's name."""


def _quoted(name: str) -> str:
    return name if isinstance(name, _Spelled) or _BARE_NAME.fullmatch(name) else f"`{name}`"


def _sides(equation: Equation) -> tuple[Polynomial, Polynomial]:
    """The numerator and the denominator of the right side, with times in the equation's unit."""
    terms = equation.stated
    below = derivative(terms, equation.left)
    sign = 1 if max(below.values()) > 0 else -1
    if len(below) > 1 and all(c > 0 for m, c in terms.items() if equation.left not in m):
        sign = -1 if min(below.values()) < 0 else sign
    above = {m: -sign * c for m, c in terms.items() if equation.left not in m}
    below = {m: sign * c for m, c in below.items()}
    size = max(below.values())
    divided = [{m: c / size for m, c in side.items()} for side in (above, below)]
    if any(below) or _bits(divided[0]) <= _bits(above) + _bits(below) + 2:
        return divided[0], divided[1]
    return above, below


def _bits(terms: Polynomial) -> float:
    return sum(spelled(coefficient).bits for coefficient in terms.values())


def text(equation: Equation) -> str:
    where = f" where {text_of(equation.rule)}" if equation.rule else ""
    return formula(equation) + where


def formula(equation: Equation) -> str:
    unit = UNITS.get(equation.unit, "seconds")
    only_times = len(equation.times) == len(equation.columns)

    def name(column: str) -> str:
        plain = _quoted(column)
        return f"{unit}({plain})" if column in equation.times and not only_times else plain

    above, below = _sides(equation)
    if () in above and below == {(): 1} and all(c < 0 for m, c in above.items() if m):
        parts = {m: abs(c) for m, c in equation.stated.items() if m}
        if len(parts) > 2 or set(parts.values()) == {1}:
            return f"{_sum(parts, name)} = {_term((), above[()], name)}"
    if not only_times:
        above, below = (_with_spans(side, equation.times, unit) for side in (above, below))
    right = _quotient(above, below, name)
    if only_times and () in above and below == {(): 1}:
        right += " " + (unit[:-1] if abs(above[()]) == 1 else unit)
    return f"{name(equation.left)} = {right}"


def _with_spans(side: Polynomial, times: tuple[str, ...], unit: str) -> Polynomial:
    """``side`` with each difference of two times as one factor."""
    side = dict(side)
    for later, weight in list(side.items()):
        for earlier in list(side):
            ends, starts = Counter(later) - Counter(earlier), Counter(earlier) - Counter(later)
            pair = [*ends.elements(), *starts.elements()]
            opposite = later in side and weight > 0 and side[earlier] == -weight
            if opposite and len(ends) == len(starts) == 1 and all(n in times for n in pair):
                end, start = map(_quoted, pair[:2])
                shared = (Counter(later) & Counter(earlier)).elements()
                del side[later], side[earlier]
                side[*shared, _Spelled(f"{unit}({end} - {start})")] = weight
    return side


def _quotient(above: Polynomial, below: Polynomial, name: Spelling) -> str:
    top = _factored(above, name, enclose=below != {(): 1})
    if below == {(): 1}:
        return top
    bottom = _factored(below, name, enclose=True)
    is_single = len(below) > 1 and bottom.startswith("(")
    is_single |= len(below) == 1 and all(
        not m or (len({*m}), c) == (1, 1) for m, c in below.items()
    )
    return f"{top} / {bottom if is_single and ' / ' not in bottom else f'({bottom})'}"


def _factored(terms: Polynomial, name: Spelling, enclose: bool) -> str:
    """A sum with what its terms share in front, and in brackets if it is to be a factor."""
    if len(terms) == 1:
        return _sum(terms, name)
    shared = reduce(and_, map(Counter, terms))
    sizes = {abs(coefficient) for coefficient in terms.values()}
    size = sizes.pop() if len(sizes) == 1 else 1.0
    if not shared and size == 1:
        return f"({_sum(terms, name)})" if enclose else _sum(terms, name)
    rest = {tuple((Counter(m) - shared).elements()): c / size for m, c in terms.items()}
    if shared and rest.get((), 0) > 0:
        rest = {(): rest[()]} | rest
    return _term((*shared.elements(), _Spelled(f"({_sum(rest, name, bool(shared))})")), size, name)


def _sum(terms: Polynomial, name: Spelling, in_order: bool = False) -> str:
    """What is added comes before what is taken away, and the constant last."""
    ordered = list(terms) if in_order else sorted(terms, key=lambda m: (not m, terms[m] < 0))
    if terms[ordered[0]] < 0 < terms[ordered[-1]]:
        ordered.insert(0, ordered.pop())
    parts = [f"{'-' if terms[m] < 0 else '+'} {_term(m, abs(terms[m]), name)}" for m in ordered]
    return re.sub(r"^- ", "-", " ".join(parts).removeprefix("+ "))


def _term(monomial: Monomial, coefficient: float, name: Spelling) -> str:
    number = spelled(coefficient)
    factors = [name(n) + f"^{power}" * (power > 1) for n, power in Counter(monomial).items()]
    front = [f"{number.top:.15g}"] * (number.top != 1 or not factors)
    over = f" / {number.bottom:.15g}" * (number.bottom != 1)
    return " ".join([*front, " * ".join(factors)]).strip() + over
