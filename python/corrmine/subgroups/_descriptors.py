"""Descriptor columns: from a frame to arrays for the core, and from its answers to conditions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ..models._roles import Roles
from ..models._sample import is_constant, ordered_values
from ..rules import Condition, OwnCondition, OwnConditions, labelled, mask_of
from ..tables import Floats, get_column, levels, order_of, select, within_calendar
from ._identifiers import identifier

Codes = NDArray[np.uint32]
Array = Floats | tuple[Codes | NDArray[np.uint8], Codes]
"""An ordered column with NaN for null; or each row's level, and the levels in order."""
Term = tuple[int, str, list[int], float | None, float | None]
"""Column, operator, levels, threshold, and the nearest value that the threshold shuts out."""

_NULL = 255
"""A missing level among few, which take a byte a row."""
_SHORT_NUMBER = 6


@dataclass(frozen=True)
class Descriptor:
    """One usable column, or one of the user's own conditions."""

    series: pl.Series
    array: Array
    labels: Sequence[Any] = ()
    """The value that each level of a nominal column stands for."""
    own: OwnCondition | None = None

    @property
    def name(self) -> str:
        return self.own.label if self.own else self.series.name

    @cached_property
    def precision(self) -> int:
        """The bits of the floats that a threshold may be; 0 if only a value of the column."""
        plain = self.series.alias("")
        if plain.dtype.is_integer():
            return 64 * all(abs(cast(int, end)) < 2**53 for end in (plain.min(), plain.max()))
        return 64 if plain.dtype == pl.Float64 else 32 if plain.dtype == pl.Float32 else 0

    def condition(self, term: Term, rounded: bool) -> Condition | OwnCondition:
        """``rounded`` says that the core has chosen a threshold for its few digits."""
        _, op, named, threshold, outside = term
        if self.own:
            if named:
                return replace(self.own, holds=self.labels[named[0]] == (op == "in"))
            known = OwnCondition(f"({self.own.label}) is null", self.own.test.is_null())
            return replace(known, holds=op == "is null")
        if threshold is not None:
            if rounded and self.precision == 32:
                plain = float(str(np.float32(threshold)))
                threshold = plain if _is_short(plain) else threshold
            return replace(self._comparison, op=op, values=(self._threshold(threshold, outside),))
        if len(named) == 1:
            op = "=" if op == "in" else "!="
        return Condition.on(self.series, op, [self.labels[level] for level in named])

    @cached_property
    def _comparison(self) -> Condition:
        """Any comparison on this column. Making one takes a pass over the rows."""
        return Condition.on(self.series, "<=", [None])

    def _threshold(self, threshold: float, outside: float | None) -> Any:
        dtype = self.series.dtype
        if dtype.is_float():
            narrow = np.float64 if dtype == pl.Float64 else np.float32
            return _short(threshold, outside, np.float16 if dtype == pl.Float16 else narrow)
        if self.precision:
            return int(threshold)
        # The array may hold ranks, so the value comes from a row that has it.
        value = self.series.alias("").slice(int(np.argmax(self.array == threshold)), 1)
        if dtype.is_decimal():
            return f"{value.item():f}"
        return (value.to_physical() if dtype.is_temporal() else value).item()


class Choice(NamedTuple):
    """The user's options for what describes subgroups."""

    descriptors: Any
    exclude: Any
    conditions: OwnConditions
    roles: Roles = Roles()

    @property
    def needed(self) -> list[Any]:
        """What to read of a file, for ``as_frame``."""
        return [self.descriptors, self.exclude, [test for _, test in labelled(self.conditions)]]

    def columns(self, frame: pl.DataFrame) -> list[str]:
        given, exclude = self.descriptors, () if self.exclude is None else self.exclude
        usual = [name for name in frame.columns if name not in self.roles.hidden]
        chosen = usual if given is None else select(frame, given, "descriptors")
        left_out = set(select(frame, exclude, "exclude"))
        return [name for name in dict.fromkeys(chosen) if name not in left_out]


def prepare(
    frame: pl.DataFrame, choice: Choice, targets: Sequence[str], diverse: bool, threads: int
) -> tuple[list[Descriptor], dict[str, str]]:
    """The descriptors among the columns but ``targets``, and why each of the others is skipped."""
    descriptors, ids = [], []
    named = choice.descriptors if isinstance(choice.descriptors, list | tuple) else []
    skipped = {name: "a target" for name in named if isinstance(name, str) and name in targets}
    for series in (get_column(frame, n) for n in choice.columns(frame) if n not in targets):
        found: Descriptor | str | None = None
        is_asked_for = choice.descriptors is not None or series.name == choice.roles.time
        if diverse and not is_asked_for and (found := identifier(series)):
            ids.append(series.name)
        found = found or descriptor_of(series, threads)
        if isinstance(found, str):
            skipped[series.name] = found
        else:
            descriptors.append(found)
    for label, test in labelled(choice.conditions):
        found = _other(mask_of(frame, test, "conditions"))
        if isinstance(found, str):
            skipped[label] = found
        else:
            descriptors.append(replace(found, own=OwnCondition(label, test)))
    if ids and not descriptors:  # The user can have meant nothing else.
        return prepare(frame, choice, targets, False, threads)
    if not descriptors:
        why = "; ".join(f"{name!r} is {why}" for name, why in list(skipped.items())[:5])
        raise InputError(f"No column is left to describe subgroups{why and ': ' + why}.")
    return descriptors, skipped


def descriptor_of(series: pl.Series, threads: int) -> Descriptor | str:
    """A column as a descriptor, or why it can be none."""
    return (
        _text(series, threads)
        if series.dtype.base_type() in (pl.String, pl.Categorical)
        else _other(series)
    )


def _text(series: pl.Series, threads: int) -> Descriptor | str:
    plain = series.alias("")
    present = plain.drop_nulls() if plain.has_nulls() else plain
    codes, labels, largest = levels(present, threads)
    if labels.len() + plain.has_nulls() < 2:
        return "constant" if present.len() else "empty"
    if labels.len() > max(20, present.len() / 2) and largest() < 20:
        return "free text"
    width = np.uint8 if labels.len() < _NULL else np.uint32
    if plain.has_nulls():
        known, codes = codes, np.full(plain.len(), np.iinfo(width).max, width)
        codes[plain.is_not_null().to_numpy()] = known
    array = codes.astype(width, copy=False), order_of([labels])
    return Descriptor(series, array, labels)  # type: ignore[arg-type]


def _other(series: pl.Series) -> Descriptor | str:
    dtype, plain = series.dtype, series.alias("")
    if plain.null_count() == plain.len():
        return "empty"
    if dtype == pl.Boolean:
        if plain.n_unique() < 2:
            return "constant"
        codes = plain.cast(pl.UInt8).fill_null(_NULL).to_numpy()
        return Descriptor(series, (codes, np.arange(2, dtype=np.uint32)), (False, True))
    if not (dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Enum):
        return "nested" if dtype.is_nested() else f"of type {dtype.base_type()}"
    series = within_calendar(series)
    values = ordered_values(series)
    if is_constant(values):
        return "empty" if math.isnan(values[0]) else "constant"
    return Descriptor(series, values)


def _is_short(number: float) -> bool:
    return len(Decimal(repr(number)).normalize().as_tuple().digits) <= _SHORT_NUMBER


def _short(threshold: float, outside: float | None, precision: Any) -> float:
    """A number of few digits from ``threshold`` up to, but not including, ``outside``."""
    exact = Decimal(repr(threshold))
    if outside is None or not exact.is_finite() or _is_short(threshold):
        return threshold
    sign = 1 if outside > threshold else -1
    for digits in range(1, 17):
        short = float(Context(digits, ROUND_CEILING if sign > 0 else ROUND_FLOOR).plus(exact))
        # Polars compares in the column's own precision.
        with np.errstate(over="ignore"):
            if max(sign * short, sign * float(precision(short))) < sign * outside:
                return short
    return threshold
