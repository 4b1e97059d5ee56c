"""The columns of a result table: their types, and how their values read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

Fields = dict[str, Any]
"""One row of a result table, with None for what is undefined."""


def figure(value: float) -> str:
    """Any number, to about four digits."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def _score(value: float) -> str:
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 else figure(value)


def _p_value(value: float) -> str:
    return "<1e-99" if value < 1e-99 else f"{value:.1e}" if value < 0.001 else f"{value:.3f}"


@dataclass(frozen=True)
class Column:
    dtype: Any = pl.Float64
    show: Callable[[Any], str] = figure
    printed: bool = True
    """Whether a printed result has it. A printed subgroup has every column."""
    left: bool = False

    def text(self, value: Any) -> str:
        return "-" if value is None else self.show(value)

    def unprinted(self) -> Column:
        return Column(self.dtype, self.show, False, self.left)

    def listed(self, separator: str = ", ") -> Column:
        """A column of lists of such values."""

        def show(items: list[Any]) -> str:
            return separator.join(map(self.text, items)) or "none"

        return Column(pl.List(self.dtype), show, self.printed, self.left)


NUMBER = Column()
FRACTION = Column(show="{:z.3f}".format)
COUNT = Column(pl.Int64, "{:,}".format)
SCORE = Column(show=_score)
P_VALUE = Column(show=_p_value)
TEXT = Column(pl.String, str, left=True)
FLAG = Column(pl.Boolean, lambda value: "yes" if value else "", left=True)

Columns = dict[str, Column]


def as_table(records: Sequence[Fields], columns: Mapping[str, Column]) -> pl.DataFrame:
    return pl.DataFrame(
        [pl.Series(name, [r[name] for r in records], c.dtype) for name, c in columns.items()]
    )
