"""Whatever the user calls a table, as a Polars frame."""

import os
from collections.abc import Mapping
from typing import Any

import polars as pl

from .errors import InputTypeError, unknown

Table = Any
"""A Polars or pandas frame, an Arrow table, a dict of columns, or a path."""


def as_frame(data: Table) -> pl.DataFrame:
    """``data`` as an eager Polars frame."""
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if isinstance(data, str | os.PathLike):
        from .io import read

        return read(data)
    if isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    raise InputTypeError(f"Expected a table or a path, got {type(data).__name__}.")


def get_column(frame: pl.DataFrame, name: str) -> pl.Series:
    """The column called ``name``, or an error with the nearest name."""
    if name not in frame.schema:
        raise unknown("column", name, frame.columns)
    return frame.get_column(name)


def col(name: str) -> pl.Expr:
    """The column called exactly ``name``; ``pl.col`` reads ``*`` and ``^...$`` as patterns."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)
