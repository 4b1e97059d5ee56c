"""The conditions of a description, as text, as Polars expressions and their source, and as SQL."""

import datetime as dt
import math
import operator
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import reduce
from typing import Any

import polars as pl

from ..errors import InputError
from ..tables import col
from . import _expressions
from ._expressions import column_code, value_code

_COMPARE = {"<=": operator.le, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}
_PLAIN_LEVEL = re.compile(r"[^\W\d][\w./+-]*( [\w./+-]+)*")
_KEYWORDS = re.compile(r"\b(and|in|is|not|null|true|false)\b")
_MIDNIGHT = re.compile(r" 00:00:00([+-][\d:]+)?$")
_MOST_SHOWN = 6
_NANOSECONDS = {"ms": 1_000_000, "us": 1000, "ns": 1}
_INTERVALS = {"seconds": 10**9, "milliseconds": 10**6, "microseconds": 1000}
_EXACT_DIGITS = 6
"""An SQL decimal of this many digits becomes the nearest float, even in single precision."""

_TEMPORAL = ("date", "time", "datetime", "duration")
_VALUES: dict[str, Any] = {
    "number": int | float,
    "boolean": bool,
    **dict.fromkeys(("decimal", "text", "enum"), str),
    **dict.fromkeys(_TEMPORAL, int),
}
_OPERANDS = {"is null": 0, "is not null": 0, "<=": 1, ">=": 1, "=": 1, "!=": 1}


@dataclass(frozen=True)
class Condition:
    """One test of one column, in plain values.

    Attributes
    ----------
    column : str
    op : str
        ``<=``, ``>=``, ``=``, ``!=``, ``in``, ``not in``, ``is null`` or ``is not null``.
    values : tuple
        The threshold or the levels. A decimal is a string, and a date, time or duration is the
        whole number that Polars stores.
    kind : str
        ``number``, ``decimal``, ``text``, ``boolean``, ``enum``, ``date``, ``time``, ``datetime``
        or ``duration``.
    unit, zone : str or None
        The time unit and time zone.
    order : tuple of str
        The levels of an ``enum``, lowest first.
    has_nan : bool
        Whether the column is of floats, whose NaN ``code`` and ``sql`` must shut out by name.
    is_narrow : bool
        Whether those floats have 32 bits, to which Polars rounds a threshold and SQL does not.
    """

    column: str
    op: str
    values: tuple[Any, ...] = ()
    kind: str = "number"
    unit: Any = None
    zone: str | None = None
    order: tuple[str, ...] = ()
    has_nan: bool = False
    is_narrow: bool = False

    @classmethod
    def on(cls, series: pl.Series, op: str, values: Sequence[Any] = ()) -> Condition:
        """A condition on ``series``, with ``values`` in their stored form."""
        dtype: Any = series.dtype
        kinds = {
            pl.Decimal: "decimal",
            pl.Boolean: "boolean",
            pl.Enum: "enum",
            pl.Date: "date",
            pl.Time: "time",
            pl.Datetime: "datetime",
            pl.Duration: "duration",
        }
        kind = kinds.get(dtype.base_type(), "number" if dtype.is_numeric() else "text")
        order = tuple(dtype.categories) if kind == "enum" and values else ()
        unit, zone = getattr(dtype, "time_unit", None), getattr(dtype, "time_zone", None)
        floats = dtype.is_float(), dtype == pl.Float32
        return cls(series.name, op, tuple(values), kind, unit, zone, order, *floats)

    @property
    def dtype(self) -> pl.DataType:
        """A type that holds the column's values."""
        if self.kind in ("datetime", "duration"):
            is_span = self.kind == "duration"
            return pl.Duration(self.unit) if is_span else pl.Datetime(self.unit, self.zone)
        types = {"date": pl.Date, "time": pl.Time, "boolean": pl.Boolean}
        return (types | dict.fromkeys(("text", "enum"), pl.String)).get(self.kind, pl.Float64)()

    def check(self) -> None:
        """Raise a ValueError unless every part is safe to write into SQL and Python source."""
        count = len(self.values)
        if not (
            (count > 0 if self.op in ("in", "not in") else count == _OPERANDS.get(self.op))
            and self.kind in _VALUES
            and all(isinstance(value, _VALUES[self.kind]) for value in self.values)
            and (self.kind != "decimal" or all(Decimal(v).is_finite() for v in self.values))
        ):
            raise ValueError(f"the condition on {self.column!r} is not valid")
        _ = self.expr, self.sql

    @property
    def expr(self) -> pl.Expr:
        """True for the rows that meet the condition, and false or null for the others."""
        column = col(self.column)
        # Polars puts NaN above every number; here it is as missing as null.
        present = column.is_not_nan() if self.kind == "number" else column.is_not_null()
        op, values = self._on_levels()
        if op in ("is null", "is not null"):
            return present if op == "is not null" else present.not_().fill_null(True)
        if op in ("in", "not in"):
            listed = column.cast(pl.String).is_in(list(values))
            return listed if op == "in" else listed.not_()
        if self.kind in ("text", "enum"):
            column = column.cast(pl.String)
        compared: pl.Expr = _COMPARE[op](column, self._literal())
        return compared & present if self.kind == "number" and op == ">=" else compared

    @property
    def code(self) -> str:
        """Python source for a filter with the same rows, given ``import polars as pl``."""
        column = column_code(self.column)
        op, values = self._on_levels()
        if op == "is null":
            return f"{column}{'.fill_nan(None)' * self.has_nan}.is_null()"
        if op == "is not null":
            return f"{column}.is_not_{'nan' if self.has_nan else 'null'}()"
        if op in ("in", "not in"):
            return f"{'~' * (op != 'in')}{column}.is_in({list(values)!r})"
        column += ".fill_nan(None)" * (self.has_nan and op == ">=")
        return f"{column} {'==' if op == '=' else op} {self._literal_code()}"

    @property
    def sql(self) -> str:
        """The condition in standard SQL."""
        name = sql_name(self.column)
        op, values = self._on_levels()
        if self.kind == "datetime" and values and not self.zone:
            return self._sql_as_text(name, op)
        if self.kind == "time" and values:
            return self._sql_time(name, op)
        if values and self._is_repeated():
            return self._sql_repeated(name, op.replace("!=", "<>"))
        literals = ", ".join(map(self._sql_literal, values))
        if op in ("in", "not in"):
            literals = f"({literals})"
        test = f"{name} {op.upper().replace('!=', '<>')} {literals}".rstrip()
        if values and values[0] in (math.inf, -math.inf):
            test, op = self._sql_infinite(name, op), ">="
        if not self.has_nan or op in ("<=", "="):
            return test
        # Engines that have NaN make it equal to itself, and greater than every number. SQLite has
        # none, and reads this one as 0.
        nan = "CAST('NaN' AS DOUBLE PRECISION)"
        if op == "is null":
            return f"({test} OR ({name} = {nan} AND {name} <> 0))"
        if op == ">=" and 0 < values[0] < math.inf:
            return f"{test} AND {name} <> {nan}"
        return f"{test} AND ({name} <> {nan} OR {name} = 0)"

    def _sql_as_text(self, name: str, op: str) -> str:
        """SQLite has no literal for a timestamp, and Polars takes no bare text for one. All engines
        spell it alike but for zeros at the end, so its spellings lie between these two."""
        whole, _, part = self._text(self.values[0]).partition(".")
        low, high = repr(f"{whole}.{part.rstrip('0')}".rstrip(".")), repr(f"{whole}.{part:0<9}")
        tests = {">=": f">= {low}", "<=": f"<= {high}", "=": f"BETWEEN {low} AND {high}"}
        return f"CAST({name} AS TEXT) {tests.get(op, 'NOT ' + tests['='])}"

    def _sql_time(self, name: str, op: str) -> str:
        """SQLite casts a time to its hour, and Polars spells one without its fraction. So SQLite
        compares text, and the others times. DuckDB needs the cast for Polars' nanoseconds."""
        is_sqlite = "CAST('00:01:00' AS TIME) = CAST('00:00:00' AS TIME)"
        limit = f"CAST('{self._text(self.values[0])}' AS TIME)"
        typed = f"CAST({name} AS TIME) {op.replace('!=', '<>')} {limit}"
        return f"CASE WHEN {is_sqlite} THEN {self._sql_as_text(name, op)} ELSE {typed} END"

    def _sql_repeated(self, name: str, op: str) -> str:
        """SQLite orders times as text, and so by the clock. In an hour that the clock shows twice,
        each row meets the threshold as spelled with its own offset; elsewhere both are the same."""
        clock = self._temporal().dt.replace_time_zone(None)
        utc = self._temporal().dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        spellings = []
        for turn in ("earliest", "latest"):
            zoned = clock.dt.replace_time_zone(self.zone, ambiguous=turn)
            local = (utc + zoned.dt.base_utc_offset() + zoned.dt.dst_offset()).dt.to_string(
                "%F %T%.f"
            )
            spellings.append((_as_python_writes(local.item()), zoned.dt.to_string("%:z").item()))
        first, second = (f"{name} {op} '{text}{offset}'" for text, offset in spellings)
        is_first = f"CAST({name} AS TEXT) LIKE '%{spellings[0][1]}'"
        return f"CASE WHEN {is_first} THEN {first} ELSE {second} END"

    def _sql_infinite(self, name: str, op: str) -> str:
        """A comparison with infinity, for which the engines share no literal."""
        sign = "+" if self.values[0] > 0 else "-"
        if op == {"+": "<=", "-": ">="}[sign]:
            return f"{name} IS NOT NULL"
        beyond = {"+": "> ", "-": "< -"}[sign] + sql_float(sys.float_info.max)
        return f"CAST({name} AS DOUBLE PRECISION) {beyond}"

    def __str__(self) -> str:
        return self.text()

    def text(self, brief: bool = False) -> str:
        """The condition in words. ``brief`` counts the levels of a long set past its first few."""
        values = self.values
        cut = brief and len(values) > _MOST_SHOWN
        shown = ", ".join(map(self._text, values[: _MOST_SHOWN - 2] if cut else values))
        if cut:
            shown += f", ... {len(values) - _MOST_SHOWN + 2:,} more"
        if self.kind == "datetime":
            shown = _MIDNIGHT.sub("", shown)
        if self.op in ("in", "not in"):
            shown = f"{{{shown}}}"
        return f"{self.column} {self.op} {shown}".rstrip()

    def _on_levels(self) -> tuple[str, tuple[Any, ...]]:
        """A threshold on an Enum as a list of levels, which holds wherever they are plain text."""
        if self.kind != "enum" or self.op not in ("<=", ">="):
            return self.op, self.values
        place = self.order.index(self.values[0])
        return "in", self.order[: place + 1] if self.op == "<=" else self.order[place:]

    def _temporal(self) -> pl.Series:
        return pl.Series(self.values, dtype=pl.Int64).cast(self.dtype)

    def _literal(self) -> pl.Expr:
        value = self.values[0]
        if self.kind in _TEMPORAL:
            return pl.lit(value, dtype=pl.Int64).cast(self.dtype)
        return pl.lit(Decimal(value) if self.kind == "decimal" else value)

    def _literal_code(self) -> str:
        value = self.values[0]
        if self.kind == "decimal":
            return f"pl.lit({value!r}).cast(pl.Decimal(38, {_scale(value)}))"
        if self.kind not in _TEMPORAL:
            return value_code(value)
        stored = self._temporal()
        whole_microseconds = self.kind == "date" or self._nanoseconds() % 1000 == 0
        if self.kind == "duration" and whole_microseconds:
            count, unit = self._interval()
            return f"pl.duration({unit}={count}, time_unit={self.unit!r})"
        # A local time can be ambiguous, so a zoned one keeps its stored form.
        if whole_microseconds and not self.zone and self._in_python_range():
            plain: dt.date | dt.time = stored.item()
            return f"pl.{self.kind}({repr(plain).partition('(')[2]}"
        return f"pl.lit({value}, pl.Int64).cast(pl.{stored.dtype!r})"

    def _in_python_range(self) -> bool:
        return self.kind == "time" or 1 <= self._temporal().dt.year().item() <= 9999

    def _is_repeated(self) -> bool:
        if not self.zone:
            return False
        return self._temporal().dt.replace_time_zone(self.zone, ambiguous="null").has_nulls()

    def _nanoseconds(self) -> int:
        return int(self.values[0] * _NANOSECONDS[self.unit or "ns"])

    def _interval(self) -> tuple[int, str]:
        """A duration as a whole number of the largest unit that allows it."""
        nanoseconds = self._nanoseconds()
        whole = ((nanoseconds // n, unit) for unit, n in _INTERVALS.items() if nanoseconds % n == 0)
        return next(whole, (nanoseconds, "nanoseconds"))

    def _text(self, value: Any) -> str:
        if self.kind in ("text", "enum"):
            plain = _PLAIN_LEVEL.fullmatch(value) and not _KEYWORDS.search(value)
            return str(value) if plain else repr(value)
        if self.kind == "duration":
            return str(self._temporal().dt.to_string("polars").item())
        if self.kind in ("date", "time", "datetime"):
            zone = "%:z" if self.zone else ""
            form = {"date": "%F", "time": "%T%.f", "datetime": f"%F %T%.f{zone}"}[self.kind]
            return str(self._temporal().dt.to_string(form).item())
        return str(value).lower().removesuffix(".0")

    def _sql_literal(self, value: Any) -> str:
        if self.kind in ("text", "enum"):
            return "'" + str(value).replace("'", "''") + "'"
        if self.kind == "duration":
            return "INTERVAL '{} {}'".format(*self._interval())
        if self.kind == "date":
            return f"DATE('{self._text(value)}')"
        if self.kind == "datetime":
            return f"'{_as_python_writes(self._text(value))}'"
        if self.is_narrow:
            value = pl.Series([float(value)]).cast(pl.Float32).item()
        return sql_float(value) if isinstance(value, float) else self._text(value).upper()


@dataclass(frozen=True)
class OwnCondition:
    """A condition that the user gave as a Polars expression, or its opposite."""

    label: str
    test: pl.Expr = field(compare=False)
    holds: bool = True

    @property
    def expr(self) -> pl.Expr:
        return self.test if self.holds else self.test.not_()

    @property
    def code(self) -> str | None:
        """Python source for the expression; None unless it is made of common operations."""
        tree = _expressions.tree_of(self.test)
        return _expressions.code_of(tree if self.holds else ["not_", tree]) if tree else None

    @property
    def sql(self) -> None:
        """An arbitrary expression has no SQL form."""

    def __str__(self) -> str:
        return self.text()

    def text(self, brief: bool = False) -> str:
        return self.label if self.holds else f"not ({self.label})"


class UnsavedCondition(OwnCondition):
    """The user's own condition, loaded from a file that could not hold its expression."""

    @property
    def expr(self) -> pl.Expr:
        raise InputError(
            f"The expression behind {self.label!r} could not be saved. Pass it again: "
            f"cm.load(path, conditions={{{self.label!r}: ...}})."
        )

    @property
    def code(self) -> None:
        """There is no expression to show."""


Rule = tuple[Condition | OwnCondition, ...]


def name_of(condition: Condition | OwnCondition) -> str:
    """Its column, or the label of the user's own."""
    return condition.column if isinstance(condition, Condition) else condition.label


def merge_equalities(conditions: Sequence[Condition | OwnCondition]) -> Rule:
    """``conditions``, with each ``x >= v and x <= v`` as ``x = v``."""
    merged: list[Condition | OwnCondition] = []
    for condition in conditions:
        last = merged[-1] if merged else None
        if (
            isinstance(last, Condition)
            and isinstance(condition, Condition)
            and (last.op, condition.op) == (">=", "<=")
            and (last.column, last.values) == (condition.column, condition.values)
        ):
            merged[-1] = replace(last, op="=")
        else:
            merged.append(condition)
    return tuple(merged)


def text_of(conditions: Sequence[Condition | OwnCondition], brief: bool = False) -> str:
    return " and ".join(condition.text(brief) for condition in conditions)


def all_of(conditions: Sequence[Condition | OwnCondition]) -> pl.Expr:
    """True where every condition holds and false elsewhere; never null."""
    return reduce(operator.and_, (condition.expr for condition in conditions)).fill_null(False)


def sql_of(conditions: Sequence[Condition | OwnCondition]) -> str | None:
    """A WHERE clause for all conditions; None if one is the user's own expression."""
    parts = [condition.sql for condition in conditions]
    return None if None in parts else " AND ".join(filter(None, parts))


def code_of(conditions: Sequence[Condition | OwnCondition]) -> str | None:
    """The source of a Polars filter for all conditions; None if one has none."""
    parts = [condition.code for condition in conditions]
    return None if None in parts else filter_code(list(filter(None, parts)))


def filter_code(tests: Sequence[str]) -> str:
    return "\n".join(["data.filter(", *(f"    {test}," for test in tests), ")"])


def sql_name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def sql_float(value: float) -> str:
    """A literal that an engine reads as exactly ``value``."""
    if math.isinf(value):
        return f"CAST('{'-' * (value < 0)}Infinity' AS DOUBLE PRECISION)"
    text = repr(float(value)).upper().removesuffix(".0")
    # Without an exponent it is a decimal, whose conversion to a float may be off by one step.
    inexact = "." in text and len(Decimal(text).as_tuple().digits) > _EXACT_DIGITS
    return text + "E0" * (inexact and "E" not in text)


def _as_python_writes(time: str) -> str:
    """With six decimals or none, since SQLite compares times as text."""
    return re.sub(r"\.\d{3}(?!\d)", r"\g<0>000", time)


def _scale(decimal: str) -> int:
    return len(decimal.partition(".")[2])
