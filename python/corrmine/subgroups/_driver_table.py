"""The table of drivers as a result holds it: made on first use, and then kept."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..models._columns import NUMBER, P_VALUE, TEXT, Columns, Fields
from ._significance import ALPHA

COLUMNS: Columns = {
    "column": TEXT,
    "kind": TEXT,
    "low": NUMBER,
    "high": NUMBER,
    "p_adjusted": P_VALUE,
    "low_where": TEXT,
    "high_where": TEXT,
    "proxy_for": TEXT,
}


class Drivers(NamedTuple):
    columns: list[Fields]
    """A row for each descriptor."""
    overall: float | None
    """The estimate on all rows, which their ranges lie around."""
    rows: int
    """How many those are. Of a table that was streamed, they are a sample."""


class LazyDrivers:
    """All slices of a result share one. It pickles as its rows."""

    def __init__(self, source: Callable[[], Drivers | None] | Drivers | None = None) -> None:
        self._source = source

    def get(self) -> Drivers | None:
        """None where there is no telling."""
        source = self._source
        drivers = self._source = source() if callable(source) else source
        return drivers

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyDrivers, (self.get(),)


def is_driver(record: Fields) -> bool:
    return bool(record["p_adjusted"] < ALPHA)
