"""The user's own conditions: their labels, and the rows that they select."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from ..errors import InputError, InputTypeError
from ..tables import get_column
from ._expressions import label_of

OwnConditions = Mapping[str, pl.Expr] | Iterable[pl.Expr] | pl.Expr | None


def labelled(conditions: OwnConditions) -> list[tuple[str, pl.Expr]]:
    if isinstance(conditions, Mapping):
        return [(str(label), test) for label, test in conditions.items()]
    if conditions is None:
        return []
    tests: list[Any] = list(conditions) if isinstance(conditions, list | tuple) else [conditions]
    return [(label_of(test, joined=True), test) for test in tests]


def mask_of(frame: pl.DataFrame, test: object, option: str) -> pl.Series:
    """The user's expression, evaluated to one Boolean for each row."""
    if not isinstance(test, pl.Expr):
        raise InputTypeError(f"{option} takes Polars expressions; got {type(test).__name__}.")
    for root in test.meta.root_names():
        get_column(frame, root)
    try:
        result = frame.select(test)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{test} fails on this table: {str(error).splitlines()[0]}") from error
    if result.dtypes != [pl.Boolean] or result.height != frame.height:
        raise InputTypeError(f"{option} must give true or false for each row, and {test} does not.")
    return result.to_series().alias("")
