"""The rule that names the part of a table in which an equation holds."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..rules import Condition, all_of
from ..tables import Floats, group, is_text, order_of
from ._equation import Equation, Mask
from ._polynomial import Values
from ._regression import MOST_BROKEN
from ._sample import Rows, floats_of, is_quantity
from ._tolerance import informative_rows

FEWEST_ROWS = 12
"""A rule selects at least so many rows, and leaves out as many."""
MOST_LEVELS = 250
_ROWS_A_LEVEL = 12
_FEW_NUMBERS = 12
"""A column of numbers with no more values than this is also taken level by level."""
OFTEN_MISSING = 0.1
"""A blank that stands for zero is at least so common."""
_MOST_CONDITIONS = 3
_EXCLUDED = 0.2
"""A condition may give up one row that obeys to shut out five that do not, so that it stays wide
enough for a second condition to narrow it."""
_COVERED = 0.95
"""A rule selects this share of the rows that obey. An equation that also holds here and there
outside a rule is not explained by it."""
_BY_LUCK = 0.01
"""Unless that is in so few of the other rows: small amounts often round to the right value."""
_CIRCULAR = 0.05
"""A test of the equation's own columns must do better than another by this share of the rows."""

Codes = NDArray[np.intp]


class Descriptor:
    """A column that rules may test."""

    def __init__(self, series: pl.Series) -> None:
        self.series = series
        column = series.alias("")
        self.is_ordered = is_quantity(column.dtype) and column.dtype != pl.Boolean
        self.levels: NDArray[Any] | None = None
        if self.is_ordered:
            self.numbers = floats_of(column)
            self.missing = np.isnan(self.numbers)
            few = len(np.unique(self.numbers[:200])) <= 2 * _FEW_NUMBERS
            if not few or column.dtype.is_temporal() or column.dtype.is_decimal():
                return
            column = column.fill_nan(None) if column.dtype.is_float() else column
        else:
            self.missing = column.is_null().to_numpy()
            column = column if column.dtype == pl.Boolean else column.cast(pl.String)
        groups, [labels] = group([column], 1)
        numbers = groups.numbers()
        is_level = labels.is_not_null().to_numpy()
        if self.is_ordered:
            is_level = is_level & (np.bincount(numbers) >= FEWEST_ROWS)
        # With few rows to a level, a set of levels could list any rows at all.
        most = min(len(column) // _ROWS_A_LEVEL, _FEW_NUMBERS if self.is_ordered else MOST_LEVELS)
        if 0 < np.count_nonzero(is_level) <= most:
            order = order_of([labels])
            order = order[is_level[order]]
            self.levels = np.array(labels.to_list(), object)[order]
            places = np.full(len(labels), len(order))
            places[order] = np.arange(len(order))
            self.codes: Codes = places[numbers]
            """Each row's level, and one past the last for a missing value or a stray number."""

    @property
    def is_label(self) -> bool:
        return self.levels is not None and len(self.levels) > 1

    @property
    def names_a_kind(self) -> bool:
        """Whether it can single out a small group of rows by more than their being extreme."""
        is_blank = self.missing.mean() >= OFTEN_MISSING
        return self.is_label or self.series.dtype.is_temporal() or bool(is_blank)

    def conditions(self, gains: Floats) -> Iterator[tuple[float, tuple[Condition, ...]]]:
        """For each form of condition, the largest sum of ``gains`` that its rows can have."""
        if self.levels is not None:
            sums = np.bincount(self.codes, gains, len(self.levels) + 1)[:-1]
            inside, outside = (self.levels[part].tolist() for part in (sums > 0, sums < 0))
            gain = sums[sums > 0].sum()
            has_sets = not is_quantity(self.series.dtype)
            if 0 < len(inside) <= (max(len(outside), 3) if has_sets else 1):
                yield gain, (self._condition("in" if inside[1:] else "=", inside),)
            elif inside and outside and has_sets:
                yield gain, (self._condition("not in" if outside[1:] else "!=", outside),)
        if self.missing.any():
            absent = gains[self.missing].sum()
            op = "is null" if absent > 0 else "is not null"
            yield absent if absent > 0 else gains.sum() - absent, (self._condition(op, []),)
        if self.is_ordered:
            yield from self._interval(gains)

    def _condition(self, op: str, values: list[Any]) -> Condition:
        return Condition.on(self.series, op, values)

    @cached_property
    def _order(self) -> Rows:
        return np.argsort(self.numbers)[: np.count_nonzero(~self.missing)]

    def _interval(self, gains: Floats) -> Iterator[tuple[float, tuple[Condition, ...]]]:
        rows = self._order[gains[self._order] != 0]
        if len(rows) < 2:
            return
        ends = np.append(np.flatnonzero(np.diff(self.numbers[rows])) + 1, len(rows))
        sums = np.append(0, np.cumsum(gains[rows])[ends - 1])
        stop = int((sums - np.minimum.accumulate(sums)).argmax())
        start = int(sums[: stop + 1].argmin())
        gain = sums[stop] - sums[start]
        # A few errors at an end of the column make no second threshold.
        spare = 1 + 0.01 * gain
        cuts = [(">=", ends[start - 1], -1)] * bool(start and -sums[start] > spare)
        cuts += [("<=", ends[stop - 1] - 1, 1)] * bool(stop and sums[stop] - sums[-1] > spare)
        if cuts:
            yield gain, tuple(self._cut(op, rows[at], rows[at + step]) for op, at, step in cuts)

    def _cut(self, op: str, inside: int, outside: int) -> Condition:
        """The roundest threshold that parts these two rows."""
        column = self.series.alias("")
        if column.dtype.is_temporal():
            return self._condition(op, [column.to_physical()[int(inside)]])
        last, beyond = self.numbers[[inside, outside]]
        value = column[int(inside)]
        # Tiers mostly start at a round number, which then belongs to the upper one alone.
        for digits in range(15 if op == ">=" else 0):
            near = float(f"{(last + beyond) / 2:.{digits}e}")
            if near != beyond and min(last, beyond) <= near <= max(last, beyond):
                whole = column.dtype.is_integer()
                value = near if not whole else int(near) if near.is_integer() else value
                break
        return self._condition(op, [str(value) if column.dtype.is_decimal() else value])


def descriptors(frame: pl.DataFrame, names: Iterable[str]) -> list[Descriptor]:
    """Labels first, so that they win a tie."""
    usable = [frame[name] for name in names]
    found = [
        Descriptor(c) for c in usable if is_quantity(c.dtype) or is_text(c) or c.dtype == pl.Enum
    ]
    return sorted(found, key=lambda descriptor: descriptor.is_ordered)


def selected(rule: Iterable[Condition], frame: pl.DataFrame) -> Mask:
    if not (conditions := tuple(rule)):
        return np.ones(frame.height, bool)
    return frame.select(all_of(conditions).alias("")).to_series().to_numpy()


def _price(conditions: tuple[Condition, ...]) -> float:
    """The rows that a longer form must gain over a shorter one."""
    return sum(0.5 * max(len(condition.values), 1) for condition in conditions)


def rule_for(
    obeying: Mask,
    breaking: Mask,
    columns: list[Descriptor],
    frame: pl.DataFrame,
    own: Collection[str] = (),
) -> tuple[Condition, ...]:
    """A rule that parts the rows that obey from those that break; empty if there is none."""
    rule: tuple[Condition, ...] = ()
    inside = np.ones(frame.height, bool)
    while len(rule) < _MOST_CONDITIONS:
        gains = inside * (obeying - _EXCLUDED * breaking)
        options = [
            (gain * (1 - _CIRCULAR * (column.series.name in own)), option)
            for column in columns
            for gain, option in column.conditions(gains)
        ]
        if not options:
            break
        _, best = max(options, key=lambda option: round(option[0] - _price(option[1]), 6))
        mask = selected(best, frame)
        left_out = np.count_nonzero(inside & breaking & ~mask)
        # A further condition must shut out a kind of row, and not a few errors.
        if left_out < max(FEWEST_ROWS, np.count_nonzero(inside & breaking) / 2 * bool(rule)):
            break
        rule, inside = rule + best, inside & mask
    good, bad, obey = (int(mask.sum()) for mask in (inside & obeying, inside & breaking, obeying))
    strays = max((1 - _COVERED) * obey, _BY_LUCK * np.sum(breaking & ~inside), 1)
    explained = good >= FEWEST_ROWS and obey - good <= strays
    return (
        rule if explained and bad <= MOST_BROKEN * (good + bad) and 2 * bad < breaking.sum() else ()
    )


def sides(equation: Equation, values: Values) -> tuple[Mask, Mask]:
    """The rows that obey an equation and say something by it, and the rows that break it."""
    residuals = equation.residuals(values)
    broken = residuals.broken
    nonzero = np.logical_or.reduce([values[name] != 0 for name in equation.columns])
    return residuals.checked & ~broken & nonzero & informative_rows(equation, values), broken


def with_exact_rule(equation: Equation, values: Values, frame: pl.DataFrame) -> Equation:
    """``equation`` with its rule's thresholds and levels fitted to every row of the table."""
    columns = descriptors(frame, dict.fromkeys(condition.column for condition in equation.rule))
    return replace(
        equation, rule=rule_for(*sides(equation, values), columns, frame) or equation.rule
    )
