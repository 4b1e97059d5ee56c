"""The reader's options and notes, and the columns that only an option or a neighbour settles."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from .._checks import choice, whole
from .._words import count
from ..errors import InputError, unknown
from ..tables import Needed

BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": BLANKS, "comma": ",", "semicolon": ";"}


@dataclass
class Options:
    """The arguments of ``read``."""

    na_values: object = ()
    text_columns: Iterable[str] = ()
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    header: bool | None = None
    sheet: str | int | None = None
    needed: Needed = None
    is_tidy: bool = False  # Whether all cells are known to be ASCII without padding.
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.separator is not None:
            mark = self.separator = _SEPARATORS.get(str(self.separator), str(self.separator))
            if len(mark) != 1 or mark in '"\r\n\0':
                raise InputError(
                    f"separator must be one character, 'tab' or 'space'; got {mark!r}."
                )
        for name, choices in (("decimal", (".", ",")), ("date_order", ("dmy", "mdy", "ymd"))):
            if (value := getattr(self, name)) is not None:
                choice(name, value, choices)
        for name in ("skip_rows", "skip_footer"):
            whole(name, getattr(self, name) or 0, 0)
        try:
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except LookupError, TypeError, ValueError:
            raise unknown("encoding", self.encoding, ("utf-8", "utf-16", "cp1252")) from None
        by_column = self.na_values if isinstance(self.na_values, Mapping) else {}
        self._missing = [] if by_column else _words(self.na_values)
        self._missing_in = {shield(str(name)): _words(words) for name, words in by_column.items()}
        self.all_missing = set(self._missing).union(*self._missing_in.values())
        self.text_columns = [shield(name) for name in _words(self.text_columns)]
        self.named_columns = [unshield(name) for name in (*self._missing_in, *self.text_columns)]

    def missing(self, column: str) -> list[str]:
        """The user's own spellings of a missing value in ``column``."""
        return self._missing_in.get(shield(column), self._missing)

    def left_out(self, rows: Iterable[Sequence[object]], where: str, advice: str = "") -> None:
        """Name in a note the rows that are not in the table. Blank ones go without saying."""
        filled = ([repr(str(c).strip()[:40]) for c in row if c not in ("", None)] for row in rows)
        if shown := [", ".join(cells[:3]) for cells in filled if cells]:
            listed = "; ".join(shown if len(shown) <= 8 else [*shown[:6], "...", shown[-1]])
            self.notes.append(f"Left out {count(len(shown), 'row')} {where}: {listed}.{advice}")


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


def shield(name: str) -> str:
    """The name that a column has while it is read: Polars takes ``^...$`` for a pattern."""
    return f"{name} " if name.startswith("^") and name.endswith("$") else name


def unshield(name: str) -> str:
    return name[:-1] if name.startswith("^") and name.endswith("$ ") else name


def setting(name: str, value: object) -> str:
    """An option as it is written in Python and on the command line."""
    return f"{name}={value!r} (--{name.replace('_', '-')} {value})"


def _words(values: object) -> list[str]:
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [str(value).strip() for value in several if value is not None]
