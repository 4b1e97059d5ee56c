"""The conditions of a description, as text, as a Polars expression and as SQL."""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import reduce
from typing import Any

import polars as pl

from .._frames import col

_COMPARE = {"<=": operator.le, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}
_PLAIN_LEVEL = re.compile(r"[^\W\d][\w./+-]*( [\w./+-]+)*")
_KEYWORDS = re.compile(r"\b(and|in|is|not|null|true|false)\b")
_NANOSECONDS = {"ms": 1_000_000, "us": 1000, "ns": 1}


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
    """

    column: str
    op: str
    values: tuple[Any, ...] = ()
    kind: str = "number"
    unit: Any = None
    zone: str | None = None
    order: tuple[str, ...] = ()

    @classmethod
    def on(cls, series: pl.Series, op: str, values: Sequence[Any] = ()) -> "Condition":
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
        return cls(series.name, op, tuple(values), kind, unit, zone, order)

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
    def sql(self) -> str:
        """The condition in standard SQL, where a missing value must be NULL."""
        name = '"' + self.column.replace('"', '""') + '"'
        op, values = self._on_levels()
        literals = ", ".join(map(self._sql_literal, values))
        if op in ("in", "not in"):
            literals = f"({literals})"
        return f"{name} {op.upper().replace('!=', '<>')} {literals}".rstrip()

    def __str__(self) -> str:
        shown = ", ".join(map(self._text, self.values))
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
        dtype: Any = {"date": pl.Date, "time": pl.Time}.get(self.kind) or (
            pl.Duration(self.unit) if self.kind == "duration" else pl.Datetime(self.unit, self.zone)
        )
        return pl.Series(self.values, dtype=pl.Int64).cast(dtype)

    def _literal(self) -> pl.Expr:
        value = self.values[0]
        if self.kind in ("date", "time", "datetime", "duration"):
            return pl.lit(value, dtype=pl.Int64).cast(self._temporal().dtype)
        return pl.lit(Decimal(value) if self.kind == "decimal" else value)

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
            seconds = Decimal(value * _NANOSECONDS[self.unit]).scaleb(-9).normalize()
            return f"INTERVAL '{seconds:f} seconds'"
        if self.kind in ("date", "time", "datetime"):
            stamp = "TIMESTAMP WITH TIME ZONE" if self.zone else "TIMESTAMP"
            return (
                f"{stamp if self.kind == 'datetime' else self.kind.upper()} '{self._text(value)}'"
            )
        if isinstance(value, float) and math.isinf(value):
            return f"CAST('{'-' * (value < 0)}Infinity' AS DOUBLE PRECISION)"
        return self._text(value).upper()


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
    def sql(self) -> None:
        """An arbitrary expression has no SQL form."""

    def __str__(self) -> str:
        return self.label if self.holds else f"not ({self.label})"


Rule = tuple[Condition | OwnCondition, ...]


def merge_equalities(conditions: Sequence[Condition | OwnCondition]) -> Rule:
    """``conditions``, with each ``x >= v and x <= v`` as ``x = v``."""
    merged: list[Condition | OwnCondition] = []
    for condition in conditions:
        last = merged[-1] if merged else None
        if (
            isinstance(last, Condition)
            and isinstance(condition, Condition)
            and (last.column, last.values, last.op) == (condition.column, condition.values, ">=")
        ):
            merged[-1] = replace(last, op="=")
        else:
            merged.append(condition)
    return tuple(merged)


def all_of(conditions: Sequence[Condition | OwnCondition]) -> pl.Expr:
    """True where every condition holds and false elsewhere; never null."""
    return reduce(operator.and_, (condition.expr for condition in conditions)).fill_null(False)


def sql_of(conditions: Sequence[Condition | OwnCondition]) -> str | None:
    """A WHERE clause for all conditions; None if one is the user's own expression."""
    parts = [condition.sql for condition in conditions]
    return None if None in parts else " AND ".join(filter(None, parts))
