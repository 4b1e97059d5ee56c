"""A rule on another table than the one that it was found in."""

import polars as pl

from ..errors import InputTypeError
from ..tables import get_column
from ._conditions import Condition, Rule


def suited(frame: pl.DataFrame, rule: Rule) -> pl.DataFrame:
    """``frame`` with each column in the type that its condition expects.

    Equal values in another type or time zone are converted, and another kind is refused.
    """
    for condition in (c for c in rule if isinstance(c, Condition)):
        column = get_column(frame, condition.column)
        plain = column.alias("")
        converted = _converted(plain, condition)
        if converted is None:
            raise InputTypeError(
                f"The condition {condition.text(brief=True)!r} needs {_need(condition)}, but "
                f"column {column.name!r} has the type {column.dtype}. Convert it first."
            )
        if converted is not plain:
            frame = frame.with_columns(converted.alias(column.name))
    return frame


def _converted(column: pl.Series, condition: Condition) -> pl.Series | None:
    dtype, kind = column.dtype, condition.kind
    if column.null_count() == column.len():
        return pl.Series([None] * column.len(), dtype=condition.dtype)
    if kind == "number":
        if dtype.is_decimal() or dtype == pl.Boolean:
            return column.cast(pl.Float64)
        return column if dtype.is_numeric() else None
    if not condition.values:
        return column.fill_nan(None) if dtype.is_float() else column
    if kind == "decimal" and dtype.is_numeric():
        return column.fill_nan(None) if dtype.is_float() else column
    if kind == "boolean" and (dtype == pl.Boolean or dtype.is_numeric()):
        is_flag = dtype == pl.Boolean or column.cast(pl.Float64).is_in([0.0, 1.0]).all()
        return column.cast(pl.Boolean) if is_flag else None
    if kind in ("text", "enum"):
        codes = dtype.is_integer() and all(v.lstrip("-").isdecimal() for v in condition.values)
        return column if codes or isinstance(dtype, pl.String | pl.Categorical | pl.Enum) else None
    if kind in ("date", "datetime") and dtype in (pl.Date, pl.Datetime):
        zone = getattr(dtype, "time_zone", None)
        if kind == "date":
            return column if dtype == pl.Date else column.dt.date()
        return column.cast(condition.dtype) if bool(zone) == bool(condition.zone) else None
    same = kind in ("time", "duration") and dtype.base_type() == condition.dtype.base_type()
    return column.cast(condition.dtype) if same else None


def _need(condition: Condition) -> str:
    if condition.kind == "datetime":
        return f"times {'with' if condition.zone else 'without'} a time zone"
    return {"text": "text", "enum": "text"}.get(condition.kind, f"{condition.kind}s")
