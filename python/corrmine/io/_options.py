"""The reader's options, checked once."""

from collections.abc import Iterable, Mapping
from numbers import Integral

from ..errors import InputError, unknown
from ..tables import Needed

BLANKS = " "
"""The separator that stands for any run of spaces and tabs."""

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": BLANKS, "comma": ",", "semicolon": ";"}


class Options:
    """What the user asked of one read, and the notes that it gathers for them."""

    def __init__(
        self,
        na_values: object = (),
        text_columns: object = (),
        separator: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        encoding: str | None = None,
        skip_rows: int | None = None,
        header: bool | None = None,
        sheet: str | int | None = None,
        needed: Needed = None,
    ) -> None:
        if separator is not None:
            separator = _SEPARATORS.get(str(separator), str(separator))
            if len(separator) != 1 or separator in '"\r\n\0':
                raise InputError(
                    f"separator must be one character, 'tab' or 'space'; got {separator!r}."
                )
        if decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ','; got {decimal!r}.")
        if date_order not in (None, "dmy", "mdy", "ymd"):
            raise unknown("date_order", date_order, ("dmy", "mdy", "ymd"))
        if skip_rows is not None and (not isinstance(skip_rows, Integral) or skip_rows < 0):
            raise InputError(f"skip_rows must be a whole number from 0 up; got {skip_rows!r}.")
        if encoding is not None:
            try:
                "".encode(encoding)
            except (LookupError, TypeError, ValueError):
                raise unknown("encoding", encoding, ("utf-8", "utf-16", "cp1252")) from None
        by_column = na_values if isinstance(na_values, Mapping) else {}
        self._missing = [] if by_column else _words(na_values)
        self._missing_in = {shield(str(name)): _words(values) for name, values in by_column.items()}
        self.text_columns = [shield(name) for name in _words(text_columns)]
        self.separator = separator
        self.decimal = decimal
        self.date_order = date_order
        self.encoding = encoding
        self.skip_rows = skip_rows
        self.header = header
        self.sheet = sheet
        self.needed = None if needed is None else [needed, self.named_columns()]
        self.notes: list[str] = []

    def missing(self, column: str) -> list[str]:
        """The user's own spellings of a missing value in ``column``."""
        return self._missing_in.get(shield(column), self._missing)

    def changes_cells(self) -> bool:
        """Whether the options ask for more than the values that a typed file states."""
        return bool(self._missing or self._missing_in or self.text_columns)

    def named_columns(self) -> list[str]:
        """The columns that the options name, which the file must have."""
        return [unshield(name) for name in (*self._missing_in, *self.text_columns)]


def shield(name: str) -> str:
    """The name that a column has while it is read: Polars takes ``^...$`` for a pattern."""
    return f"{name} " if name.startswith("^") and name.endswith("$") else name


def unshield(name: str) -> str:
    """The name that ``shield`` was given."""
    return name[:-1] if name.startswith("^") and name.endswith("$ ") else name


def setting(name: str, value: object) -> str:
    """An option as it is written in Python and on the command line."""
    return f"{name}={value!r} (--{name.replace('_', '-')} {value})"


def _words(values: object) -> list[str]:
    if values is None:
        return []
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [str(value).strip() for value in several]
