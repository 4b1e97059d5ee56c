"""Whether an equation that fits is an identity, by minimum description length.

Each row that obeys it saves the bits of the chance that it would have done so anyway. Those must
pay for choosing its columns and stating its numbers, for the whole and for every single column.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..tables import Floats
from ._equation import Equation, Mask
from ._fitting import fit
from ._polynomial import (
    Polynomial,
    Values,
    columns_of,
    key_of,
    product,
)
from ._sample import Rows, Sample, middle, unusual
from ._simple import PLAIN, SHORT, spelled
from ._tolerance import informative_rows

_MARGIN = 16.0
"""The bits that an equation must save beyond its cost: odds of 65,000 to 1 against chance."""
_TERM_MARGIN = 2.0
_SHARP = 0.1
"""A rounded equation must fix a column to within so small a share of its values, given the
other columns but one. Anything looser is only a correlation of coarse columns."""
_PLAIN_SHARP = 0.3
"""The same where every coefficient is 1, and nothing was fitted."""
_FITTED_SHARP = 0.04
"""The same for each column with a fitted coefficient."""
_COARSE_BROKEN = 0.02
"""Columns of few values agree often by being correlated, so their identities may break less."""
_COARSE_PRICE = 2.0
"""And they must save so many times their cost."""
_COPY_BROKEN = 0.03
"""A copy may break less too: a later value often equals an earlier one without having to."""
_MENDED = 0.2
"""A rare term must mend this share of its rows. The others may be errors in that very column."""
_SMALL = 4.0
"""The bits of a whole number up to 8."""
_BITS_A_TERM = 8.0


@dataclass(frozen=True)
class Candidate:
    equation: Equation
    is_exact: bool
    broken: float
    """The share of the rows that break it."""
    rows: int

    @property
    def rank(self) -> tuple[float, ...]:
        """Exact ones first, then those that are shortest with their exceptions."""
        stated = self.equation.stated
        bits = sum(
            _BITS_A_TERM * len(m) + 1.5 * min(spelled(c).bits, 12) for m, c in stated.items()
        )
        return not self.is_exact, round(bits + 30 * self.broken), -self.rows


def candidate(rough: Polynomial, sample: Sample, rows: Rows, bits: float = 0) -> Candidate | None:
    """The identity that ``rough`` leads to in these rows, if any. ``bits`` chose the rows."""
    found, tried = None, set()
    terms: Polynomial | None = rough
    while terms and len(names := columns_of(terms)) > 1 and (key := key_of(terms)) not in tried:
        tried.add(key)
        leading = sample.leading(rows, names)
        values = sample.at(leading, names)
        if len(leading) < 4 or not (equation := fit(terms, sample, values)):
            break
        if len(equation.columns) < len(names):
            # The rows were those that have the idle columns too.
            terms = dict(equation.terms)
            continue
        evidence = _Evidence(equation, sample, values)
        if weakest := evidence.weakest():
            terms = {m: c for m, c in equation.terms if weakest not in m}
            continue
        if evidence.suffices(bits):
            present = sum(np.isnan(sample.values[name][rows]) for name in equation.columns) == 0
            found = Candidate(equation, evidence.is_exact, evidence.broken, int(np.sum(present)))
        terms = _with_rare_term(equation, sample, leading, tried)
    return found


def _with_rare_term(
    equation: Equation, sample: Sample, rows: Rows, tried: set[frozenset[tuple[str, ...]]]
) -> Polynomial | None:
    """The terms with one more, of a column that is mostly zero, if that mends broken rows."""
    values = sample.at(rows, equation.columns)
    gaps, allowance = equation.gaps(values), equation.allowance(values)
    broken = np.abs(gaps) > allowance
    if not broken.any():
        return None
    best: tuple[int, Polynomial | None] = 0, None
    for name in [name for name in sample.values if name not in (*values, *sample.dates)]:
        column = sample.values[name][rows]
        active = (column != 0) & ~np.isnan(column)
        if 2 * active.sum() > np.count_nonzero(column == 0) or not (both := active & broken).any():
            continue
        for slope in (1.0, -1.0, middle(-gaps[both] / column[both])):
            terms = dict(equation.terms) | {(name,): slope}
            left = np.abs(gaps[both] + slope * column[both])
            mended = int(np.sum(left <= 2 * allowance[both] + 1e-3 * np.abs(gaps[both])))
            mended -= abs(slope) != 1
            if mended > best[0] and mended >= _MENDED * active.sum() and key_of(terms) not in tried:
                best = mended, terms
    return best[1]


class _Evidence:
    def __init__(self, equation: Equation, sample: Sample, values: Values) -> None:
        self.equation, self.sample = equation, sample
        values = {name: values[name] for name in equation.columns}
        self.numbers = {m: spelled(c).bits for m, c in equation.stated.items()}
        self.is_plain = all(bits == 1 for m, bits in self.numbers.items() if m)
        gaps = np.abs(equation.gaps(values))
        held, informative = gaps <= equation.allowance(values), informative_rows(equation, values)
        self.is_exact = bool((gaps <= equation.slack(values))[held].all())
        informative |= ~held
        self.broken = float(np.mean(~held[informative]))
        # A wild value is an error. Any other could be the noise of a mere correlation.
        ranges = [
            (v >= v[held].min()) & (v <= v[held].max()) for v in values.values() if held.any()
        ]
        self.doubtful = float(np.mean((~held & np.logical_and.reduce(ranges))[informative]))
        is_small = self.is_exact and all(bits <= _SMALL for m, bits in self.numbers.items() if m)
        if not self.is_plain and not is_small:
            # Numbers that suit one row suit its copies, as in a panel with a value a country.
            table = np.column_stack(list(values.values()))
            first = np.unique(table, axis=0, return_index=True)[1]
            values, held = {name: column[first] for name, column in values.items()}, held[first]
        self.held = held
        design = np.column_stack([product(m, values)[held] for m, _ in equation.terms[1:]])
        leverage = np.sum(np.linalg.qr(design)[0] ** 2, axis=1)
        self.rests_on_one_row = leverage.max(initial=0) > 1 - 1e-9
        self.alone: dict[str, Floats] = {}
        """The bits saved on each column if the others are not taken into account."""
        self.blur: dict[str, float] = {}
        """How far each column is left open, as a share of its spread given the others."""
        self.saved = self._bits_saved(values)

    def _bits_saved(self, values: Values) -> dict[str, Floats]:
        """For each column and row; NaN in the rows that say nothing about that column."""
        equation, held = self.equation, self.held
        reaches = [equation.reach(values, *column) ** 2 for column in equation.rounded.items()]
        allowance = equation.allowance(values)
        used = np.nan_to_num(np.abs(equation.gaps(values)) / allowance)[held]
        width = np.maximum(np.sqrt(sum(reaches)), allowance * np.quantile(used, 0.9))
        width += equation.slack(values)
        in_logs = equation.is_product and not equation.is_linear
        table = np.column_stack(list(values.values()))
        scaled = np.log(np.abs(table)) if in_logs else table
        usable = held & np.isfinite(scaled).all(axis=1)
        if not usable.any():
            return dict.fromkeys(values, np.zeros(len(held)))
        slopes = np.abs(np.column_stack([equation.slopes(values, name) for name in values]))
        stretch = np.abs(table) if in_logs else np.ones_like(table)
        scaled = scaled - scaled[usable].mean(axis=0)
        factor = np.asarray(np.linalg.qr(scaled[usable], mode="r"))
        lengths = np.maximum(np.linalg.norm(factor, axis=0), 1e-300)
        pulls = np.argsort(-lengths * (slopes * stretch)[usable].mean(axis=0))
        saved = {}
        for j, (name, column) in enumerate(values.items()):
            rounding = self.sample.rounding[name].error(column)
            widths = np.maximum(width / slopes[:, j], rounding)
            chance = _density(column, widths, np.ones(len(held), bool))
            active = unusual(column) & (slopes[:, j] > 0)
            self.alone[name] = np.where(active, -np.log2(chance), np.nan)
            rest = scaled[:, j]
            # What the others say anyway. All of them together would be the equation itself.
            if (others := [k for k in pulls if k != j][1:]) and np.ptp(scaled[usable, j]):
                fitted = np.linalg.lstsq(factor[:, others] / lengths[others], factor[:, j])[0]
                rest = scaled[:, j] - scaled[:, others] @ (fitted / lengths[others])
                chance = np.maximum(chance, _density(rest, widths / stretch[:, j], usable))
            self.blur[name] = middle((widths / stretch[:, j])[usable]) / np.std(rest[usable])
            saved[name] = np.where(active, -np.log2(chance), np.nan)
        return saved

    def _net(self, saved: Floats) -> float:
        """The bits saved by the rows that obey, less those that single out the others."""
        active = ~np.isnan(saved)
        count, good = int(active.sum()), int((active & self.held).sum())
        return float(saved[active & self.held].sum()) - math.log2(math.comb(count, good))

    def _chance(self, name: str) -> float:
        """The typical chance that a row's value of this column would fit by luck."""
        saved = self.saved[name][self.held & ~np.isnan(self.saved[name])]
        return float(2 ** -saved.mean()) if len(saved) else 1.0

    def weakest(self) -> str | None:
        """The column that least pays for its place, if any does not."""
        choice = math.log2(len(self.sample.values) / len(self.saved)) + _TERM_MARGIN
        # The terms of a plain sum may all but determine each other, as dummies do.
        gains = {
            name: self._net(saved) - choice - min(b for m, b in self.numbers.items() if name in m)
            for name, saved in (self.saved | (self.alone if self.is_plain else {})).items()
        }
        weakest = min(gains, key=lambda name: gains[name])
        return weakest if gains[weakest] < 0 else None

    def suffices(self, bits: float) -> bool:
        equation, numbers = self.equation, self.numbers
        chances = {name: self._chance(name) for name in self.saved}
        sharpest = min(chances.values())
        fitted = [m for m in numbers if m and numbers[m] > PLAIN]
        is_copy = self.is_plain and equation.is_product and equation.is_linear
        is_coarse = self.sample.counts.issuperset(self.saved)
        most = _COPY_BROKEN if is_copy else 1
        if self.doubtful > (_COARSE_BROKEN if is_coarse or sharpest > _SHARP else most):
            return False
        # With free coefficients, sums of products could mimic any smooth function.
        is_mixed = not (equation.is_linear or equation.is_product)
        if is_mixed and (is_coarse or max(numbers.values()) > SHORT):
            return False
        if fitted and self.rests_on_one_row:
            return False
        if not self.is_exact and (is_coarse or not self._is_sharp(chances, fitted)):
            return False
        width = len(self.sample.values)
        bits += math.log2(math.comb(width, len(self.saved))) + sum(numbers.values())
        bits += sum(2 * max(len(m) - 1, 0) for m in numbers)
        best = np.fmax.reduce(list(self.saved.values()))
        return self._net(best) >= (bits + _MARGIN) * (_COARSE_PRICE if is_coarse else 1)

    def _is_sharp(self, chances: dict[str, float], fitted: list[tuple[str, ...]]) -> bool:
        equation = self.equation
        dates = [c for m, c in equation.terms if self.sample.dates.intersection(m)]
        # A year follows its date to within its rounding, and that is no equation.
        if abs(sum(dates)) > 1e-9 * sum(map(abs, dates)):
            return False
        if any(min(min(chances[n], self.blur[n]) for n in m) > _FITTED_SHARP for m in fitted):
            return False
        if self.is_plain:
            return min(chances.values()) <= _PLAIN_SHARP or min(self.blur.values()) <= _FITTED_SHARP
        return min(chances.values()) <= _SHARP


def _density(values: Floats, widths: Floats, among: Mask) -> Floats:
    """The chance that another of the values lies within each one's width of it: by counting, or
    from the distance to its neighbours where they are too sparse to count."""
    known = np.sort(values[among])
    count = len(known)
    inside = np.searchsorted(known, values + widths, "right")
    inside -= np.searchsorted(known, values - widths)
    place = np.searchsorted(known, values)
    low, high = np.maximum(place - 2, 0), np.minimum(place + 2, count - 1)
    nearby = (high - low) * np.fmin(2 * widths / (known[high] - known[low]), 1)
    chance = np.fmax(inside - 1, nearby) / max(count - 1, 1)
    return np.asarray(np.where(np.isfinite(values), np.clip(chance, 1e-15, 1), 0.0))
