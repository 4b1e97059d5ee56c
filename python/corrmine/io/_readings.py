"""A column that can be read in two ways follows the rest of its file, or stops the read."""

from dataclasses import dataclass

import polars as pl

from ..errors import InputError
from ._options import setting


@dataclass
class Readings:
    """A column under each decimal mark or order of dates that fits it; ``""`` if it needs none."""

    text: pl.Series
    values: dict[str, pl.Series]
    usual: str | None = None
    """The convention to take if no column of the file shows one."""


def settle(columns: list[Readings], shown: set[str]) -> dict[str, pl.Series]:
    """The values of ``columns`` by name, given the conventions that other columns have shown."""
    shown = shown | {key for column in columns if len(column.values) == 1 for key in column.values}
    usual, settled = {column.usual for column in columns}, {}
    for column in columns:
        text, values = column.text, column.values
        first, *others = sorted(values.keys() & shown or values.keys() & usual or values)
        for other in others:
            if (rows := values[first].ne_missing(values[other]).arg_true()).len():
                option = "decimal" if other == "." else "date_order"
                raise InputError(
                    f"In column {text.name!r}, data row {rows[0] + 1}, {text[rows[0]]!r} can be "
                    f"read in two ways. Pass {setting(option, first or 'dmy')} or "
                    f"{setting(option, other)}."
                )
        settled[text.name] = values[first].alias(text.name)
    return settled
