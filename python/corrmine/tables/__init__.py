"""Every kind of table and column in memory, as Polars and as arrays for the core."""

from ._frames import (
    Table,
    col,
    get_column,
    known_name,
    require_numeric,
    select,
    stray_word,
    to_pandas,
    to_polars,
    unique_names,
)
from ._groups import gather, group, is_text, levels, order_of
from ._needed import Needed, only_needed
from ._numbers import Floats, Numbers, as_numbers, contiguous, fits_floats
from ._series import as_series, far_dates, is_instance, needs_arrow, pieces, within_calendar

__all__ = [
    "Floats",
    "Needed",
    "Numbers",
    "Table",
    "as_numbers",
    "as_series",
    "col",
    "contiguous",
    "far_dates",
    "fits_floats",
    "gather",
    "get_column",
    "group",
    "is_instance",
    "is_text",
    "known_name",
    "levels",
    "needs_arrow",
    "only_needed",
    "order_of",
    "pieces",
    "require_numeric",
    "select",
    "stray_word",
    "to_pandas",
    "to_polars",
    "unique_names",
    "within_calendar",
]
