"""Least squares on the rows that suit an equation, and coefficients made as simple as it allows."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..tables import Floats
from ._equation import Equation, Mask
from ._polynomial import (
    Monomial,
    Polynomial,
    Values,
    product,
)
from ._sample import Sample, middle
from ._simple import simplest, spelled

MOST_BROKEN = 0.1
"""No identity is broken in a larger share of its rows."""
_ERRORS = 4.0
"""A coefficient may move by so many standard errors to become simple."""
_SUITED = 5.0
"""Rows within so many median residuals are fitted: over three standard deviations."""


@dataclass(frozen=True)
class Regression:
    monomials: list[Monomial]
    units: Floats
    """What each term was divided by, to have its times in the equation's unit."""
    factor: Floats
    """The triangular factor of the weighted rows."""
    coefficients: Floats
    errors: Floats
    """The standard errors for a scatter of 1."""
    rows: int
    scatter: float
    rounding: float
    """How far rounding may move the sum in a typical row; 0 if the fit is exact."""
    _snaps: dict[tuple[int, float], Floats] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, draft: Equation, sample: Sample, values: Values, informative: Mask
    ) -> Regression | None:
        """The fit that starts from ``draft``. The rows that ``informative`` marks set the scale."""
        terms = dict(draft.terms)
        if draft.is_linear and () not in terms:
            terms[()] = -middle(draft.gaps(values))
        monomials = sorted(terms, key=lambda m: (not m, [*map(sample.frame.get_column_index, m)]))
        units = np.array([draft.unit ** sum(n in draft.times for n in m) for m in monomials])
        design = np.column_stack([product(m, values) for m in monomials]) / units
        coefficients = np.array([terms[m] for m in monomials]) * units
        reaches = np.array([draft.reach(values, n, sample.rounding[n]) for n in draft.columns])
        slack = draft.slack(values)
        finest = reaches[reaches.sum(axis=1).argmin()] + slack
        # Whole numbers are mostly counts, and would give the rows of a product wrong weights.
        counts = np.array([sample.rounding[name].is_whole for name in draft.columns])
        sizes = reaches[~counts | counts.all() | draft.is_linear].sum(axis=0) + slack
        informative = informative & (sizes > 0)
        if informative.sum() < 2:
            return None
        sizes = np.maximum(sizes, 0.1 * middle(sizes[informative]))
        spans = np.abs(design - np.median(design, axis=0)) * np.abs(coefficients)
        free = np.arange(len(monomials)) != np.sqrt(spans).sum(axis=0).argmax()
        # The first coefficients are good to eight digits.
        for floor in (finest + 1e-8 * spans.sum(axis=1), finest, finest):
            misses = np.abs(design @ coefficients)
            suited = misses <= np.maximum(
                _SUITED * middle((misses / sizes)[informative]) * sizes, floor
            )
            weighted = design[suited] / sizes[suited, None]
            if len(weighted) < len(monomials) or not np.isfinite(weighted).all():
                return None
            factor = np.asarray(np.linalg.qr(weighted, mode="r"))
            coefficients, errors = _least_squares(factor, coefficients, free)
        rows, least = len(weighted), middle((slack / sizes)[informative]) / 2
        scatter = float(np.linalg.norm(factor @ coefficients)) / math.sqrt(rows - free.sum())
        near = np.abs(design @ coefficients) <= _SUITED * (reaches.sum(axis=0) + least * sizes)
        if np.count_nonzero(informative & ~(near | suited)) > max(
            MOST_BROKEN * informative.sum(), 1
        ):
            return None
        rounding = middle(reaches.sum(axis=0)) * (scatter > least)
        return cls(
            monomials, units, factor, coefficients, errors, rows, max(scatter, least), rounding
        )

    def is_within_rounding(self, terms: Polynomial) -> bool:
        """Whether there is a constant, and rounding could account for it."""
        return () in terms and abs(self.coefficients[-1]) <= 1.1 * self.rounding

    def simplified(self, trusted: int, alone: str | None = None) -> Polynomial:
        """The simplest terms within the standard errors of at most ``trusted`` rows. The term of
        the column ``alone`` gets the coefficient 1."""
        noise = self.scatter * math.sqrt(max(self.rows / trusted, 1))
        # Only a term that is well determined can set the scale of the others.
        sizes = {
            place: f"{abs(c):.2g}"
            for place, (m, c) in enumerate(zip(self.monomials, self.coefficients, strict=True))
            if m and abs(c) > 5 * _ERRORS * noise * self.errors[place] and alone in (None, *m)
        }
        firsts = {size: place for place, size in reversed(sizes.items())}
        commonest = Counter(sizes.values()).most_common(4)
        keys = [(firsts[size], noise) for size, _ in commonest]
        self._snaps.update({key: self._snapped(*key) for key in keys if key not in self._snaps})
        options = [self._snaps[key] for key in keys]
        best = min(options, key=lambda o: sum(spelled(c).bits for c in o), default=0 * self.units)
        return {m: float(c) for m, c in zip(self.monomials, best / self.units, strict=True) if c}

    def _snapped(self, unit: int, noise: float) -> Floats:
        """Each coefficient in turn becomes the simplest number that the data allow, the simplest
        first, and the others are refitted. That of ``unit`` is 1."""
        coefficients: Floats = self.coefficients / self.coefficients[unit]
        noise /= abs(self.coefficients[unit])
        free = np.arange(len(coefficients)) != unit
        while free.any():
            coefficients, errors = _least_squares(self.factor, coefficients, free)
            widths = _ERRORS * noise * errors + 1e-15 * np.abs(coefficients)
            numbers = {j: simplest(coefficients[j], widths[j]) for j in np.flatnonzero(free)}
            first = min(numbers, key=lambda j: numbers[j].bits)
            for j, number in numbers.items():
                if j == first or (abs(number.value) == 1 and widths[j] < 0.1):
                    coefficients[j], free[j] = number.value, False
        return coefficients


def _least_squares(factor: Floats, start: Floats, free: Mask) -> tuple[Floats, Floats]:
    """The coefficients with the free ones refitted, and their standard errors for unit noise."""
    lengths = np.maximum(np.linalg.norm(factor[:, free], axis=0), 1e-300)
    inverse = np.linalg.pinv(factor[:, free] / lengths, rcond=1e-14) / lengths[:, None]
    fitted, errors = start.copy(), np.zeros(len(start))
    fitted[free] -= inverse @ (factor @ start)
    errors[free] = np.linalg.norm(inverse, axis=1)
    return fitted, errors
