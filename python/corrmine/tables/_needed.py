"""Which columns of a table a call needs, so that the others are neither read nor converted."""

from collections.abc import Collection, Iterator
from typing import Any

import polars as pl

Needed = Any
"""Column names, Polars selectors and expressions, in lists or tuples of any depth.

``None``, at any depth, stands for every column. So does a mistake, such as an unknown name: the
caller then finds it in the whole table, and can word the error.
"""


def needed_names(names: Collection[str], needed: Needed) -> Collection[str]:
    """Those of ``names`` that are ``needed``. With no types to go by, a selector needs all."""
    wanted = list(inputs(needed))
    if wanted and all(isinstance(name, str) and name in names for name in wanted):
        return set(wanted)
    return names


def only_needed(table: pl.LazyFrame, needed: Needed) -> pl.LazyFrame:
    """``table`` without the columns that are not ``needed``."""
    if needed is None:
        return table
    names = table.collect_schema().names()
    wanted = list(inputs(needed))
    selectors = [item for item in wanted if isinstance(item, pl.Expr)]
    selected = _selected(table, selectors)
    kept = needed_names(
        set(names), [selected, [item for item in wanted if not isinstance(item, pl.Expr)]]
    )
    narrow = table.select(pl.nth([place for place, name in enumerate(names) if name in kept]))
    # A selector that goes by position would take other columns from the narrow table.
    return narrow if _selected(narrow, selectors) == selected else table


def inputs(needed: Needed) -> Iterator[Any]:
    """The names and selectors in ``needed``, and anything else in it that is no expression."""
    if isinstance(needed, list | tuple):
        for item in needed:
            yield from inputs(item)
    elif not isinstance(needed, pl.Expr):
        yield needed
    elif needed.meta.is_column():
        yield needed.meta.output_name()
    elif needed.meta.is_column_selection():
        yield needed
    else:
        yield from inputs(needed.meta.pop())


def _selected(table: pl.LazyFrame, selectors: list[pl.Expr]) -> list[list[str]] | None:
    try:
        return [table.select(selector).collect_schema().names() for selector in selectors]
    except pl.exceptions.PolarsError:
        return None
