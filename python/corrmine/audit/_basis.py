"""The fewest equations that imply all the others.

Equations are independent if their gradients are, at a point that obeys them. That makes a matroid,
so taking the shortest first gives the shortest basis.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ..tables import Floats
from ._equation import Equation, Mask
from ._evidence import Candidate
from ._polynomial import (
    Polynomial,
    added,
    key_of,
)
from ._sample import Rows, Sample, middle, unusual

_NEWTON_STEPS = 8
_MOSTLY = 0.7
"""A proposal fits three quarters of its rows, so it overlooks a term that is as often constant."""
_CONSTANT = 0.9
"""Within a rule, a column with one value in this share of the rows is constant but for errors."""


class Span:
    """What some equations imply, in some rows."""

    def __init__(self, sample: Sample, rows: Rows, names: Iterable[str], in_rule: bool) -> None:
        self.sample = sample
        self.equations: list[Equation] = []
        self.places = {name: place for place, name in enumerate(names)}
        self.point, self.spreads = np.full((2, len(self.places)), np.nan)
        self.is_rare = np.zeros(len(self.places), bool)
        self.is_blank = np.array(
            [np.isnan(sample.values[n][rows]).mean() > 0.5 for n in self.places]
        )
        for name, place in self.places.items():
            column = sample.values[name][sample.leading(rows, [name])]
            if not len(column):
                continue
            varied = column[unusual(column)]
            distances = np.abs(varied - middle(column))
            self.spreads[place] = middle(distances[distances > 0]) if distances.any() else 0
            self.is_rare[place] = in_rule and len(varied) <= (1 - _CONSTANT) * len(column)
            self.point[place] = middle(column if self.is_rare[place] or not len(varied) else varied)
        self.rows = np.zeros((0, len(self.places)))
        self.allowances = np.zeros(0)

    def _linearised(self, equation: Equation) -> tuple[Floats, float, float]:
        """Its gradient in units of each column's spread, its gap and its allowance, all divided
        by the gradient's length."""
        places = [self.places[name] for name in equation.columns]
        at = {name: self.point[[self.places[name]]] for name in equation.columns}
        gradient = np.zeros(len(self.places))
        gradient[places] = [equation.slopes(at, name)[0] for name in at] * self.spreads[places]
        length = np.linalg.norm(gradient) or 1.0
        return gradient / length, equation.gaps(at)[0] / length, equation.allowance(at)[0] / length

    def add(self, *equations: Equation) -> None:
        """Take in more equations, and move the point onto them by Newton's method."""
        usable = [e for e in equations if np.isfinite(self._linearised(e)[0]).all()]
        self.equations += usable
        self.rows = np.vstack([self.rows, np.zeros((len(usable), len(self.places)))])
        self.allowances = np.append(self.allowances, np.zeros(len(usable)))
        moved = connected(usable[0], self.equations) if len(usable) == 1 else self.equations
        places = [place for place, own in enumerate(self.equations) if any(own is e for e in moved)]
        for _ in range(_NEWTON_STEPS if usable else 0):
            linearised = (self._linearised(self.equations[place]) for place in places)
            rows, gaps, allowances = map(np.array, zip(*linearised, strict=True))
            if not np.isfinite(rows).all() or not np.isfinite(gaps).all():
                break
            self.rows[places], self.allowances[places] = rows, allowances
            if np.abs(gaps).max() < 1e-13 or all(e.is_linear for e in moved):
                break
            self.point -= np.linalg.lstsq(rows, gaps)[0] * np.nan_to_num(self.spreads)

    def about_implies(self, rough: Polynomial, rows: Rows) -> bool:
        """Whether rough terms only restate these equations, in rows where some of their columns
        are mostly constant."""
        if not self.equations:
            return False
        used = np.flatnonzero(self.rows.any(axis=0))
        names = list(self.places)
        table = np.sort([self.sample.values[names[place]][rows] for place in used])
        usual = np.sum(table == table[:, [len(rows) // 2]], axis=1)
        if np.isnan(table[:, 0]).any():
            return False
        constant = np.zeros(len(names), bool)
        constant[used] = usual >= _MOSTLY * np.isfinite(table).sum(axis=1)
        return self.implies(Equation(tuple(rough.items()), max(rough)[0], precision=1), constant)

    def implies(self, equation: Equation, constant: Mask | None = None) -> bool:
        """Whether it cannot fail by more than rounding where the others hold."""
        gradient, _, allowance = self._linearised(equation)
        if not len(self.rows) or not np.isfinite(gradient).all():
            return False
        varying = ~(self.is_rare if constant is None else constant) | (gradient != 0)
        rows, gradient = self.rows[:, varying], gradient[varying]
        parts = np.linalg.lstsq(rows.T, gradient, rcond=1e-12)[0]
        left = np.abs(gradient - parts @ rows)
        limit = min(allowance + np.abs(parts) @ self.allowances, 0.02) + 1e-10
        if np.linalg.norm(left) <= limit:
            return True
        # An equation that differs from the others by one term would make that column constant,
        # unless it is for the rows in which that column is blank.
        both = np.linalg.qr(np.vstack([rows, gradient]).T)[0]
        fixed = ((both**2).sum(axis=1) > 1 - 1e-12) & ~self.is_blank[varying]
        return bool(fixed.any() and np.linalg.matrix_rank(rows) == len(rows))


def connected(equation: Equation, others: Sequence[Equation]) -> list[Equation]:
    """Those of ``others`` that share columns with it, directly or through each other."""
    names: set[str] = set()
    reached = set(equation.columns)
    while reached != names:
        names = reached
        reached = names.union(*(e.columns for e in others if names.intersection(e.columns)))
    return [other for other in others if names.issuperset(other.columns)]


def basis(candidates: Iterable[Candidate], sample: Sample) -> list[Candidate]:
    ranked = sorted(candidates, key=lambda candidate: candidate.rank)
    terms = [key_of(dict(c.equation.terms)) for c in ranked]
    used = sample.ordered({name for c in ranked for name in c.equation.columns})
    span = Span(sample, sample.everywhere, used, in_rule=False)
    chosen: list[Candidate] = []
    for own, candidate in zip(terms, ranked, strict=True):
        # Without its rare term an equation is shorter, and breaks wherever that term counts.
        lacks_a_term = any(
            len(other) == len(own) + 1 and own < other and _extends(rival, candidate)
            for other, rival in zip(terms, ranked, strict=True)
        )
        # Two equations among the same columns would make a shorter one.
        names = set(candidate.equation.columns)
        # But a plain sum stays whole, as a total does with the tax in it.
        is_plain = candidate.equation.is_linear and not length_of(dict(candidate.equation.terms))[1]
        is_idle = not is_plain and any(
            names.issuperset(c.equation.columns) and c.rows <= 2 * candidate.rows for c in chosen
        )
        if not lacks_a_term and not is_idle and not span.implies(candidate.equation):
            span.add(candidate.equation)
            chosen.append(candidate)
    return chosen


def _extends(longer: Candidate, shorter: Candidate) -> bool:
    own, other = dict(shorter.equation.terms), dict(longer.equation.terms)
    ratios = [other[monomial] / coefficient for monomial, coefficient in own.items() if monomial]
    return bool(np.allclose(ratios, ratios[0], atol=0)) and 2 * longer.rows > shorter.rows


def pivots(equations: Sequence[Equation], in_logs: bool) -> set[str]:
    """Columns without which the others obey none of these sums, or none of these products."""
    reduced: list[tuple[str, Polynomial]] = []
    for equation in equations:
        linear = {m: c for m, c in equation.terms if m and equation.is_linear}
        row = powers_of(equation) if in_logs else linear
        for name, earlier in reduced:
            if (name,) in row:
                row = added(row, earlier, -row[name,] / earlier[name,])
        if row:
            reduced.append((equation.left if (equation.left,) in row else max(row)[0], row))
    return {name for name, _ in reduced}


def powers_of(equation: Equation) -> Polynomial:
    """The power of each column, if the equation is a sum in logarithms. Else nothing."""
    if not equation.is_product:
        return {}
    (first, _), (second, _) = equation.terms
    return {(name,): first.count(name) - second.count(name) for name in (*first, *second)}


def length_of(terms: Polynomial) -> tuple[float, float]:
    """The number of factors, and a part of one for each coefficient of an uncommon size."""
    sizes = Counter(f"{abs(c):.6g}" for m, c in terms.items() if m)
    return sum(map(len, terms)), 0.4 * (sizes.total() - max(sizes.values(), default=0))
