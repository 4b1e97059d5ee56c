"""Numbers as people write them: with either decimal mark, groups of thousands and signs."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import polars as pl

from ..errors import InputError
from ._options import setting

GROUPED_BY_POINTS = r"[-+]?[1-9]\d{0,2}\.\d{3}"
"""A number that is a thousand times as large if its point is not the decimal mark."""

_WIDE = dict(zip("０１２３４５６７８９．，－−’\xa0\u202f\u2009", "0123456789.,--'   ", strict=True))
_UNIT = r"[\p{Sc}%]"
_NAME = {".": "point", ",": "comma"}


def _pattern(mark: str) -> str:
    group = "," if mark == "." else r"\."
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}([ '{group}][0-9]{{3}})+"
    if mark == ".":
        whole += r"|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    return rf"(?i)^[-+]?((({whole})([{mark}][0-9]*)?|[{mark}][0-9]+)(e[-+]?[0-9]+)?|inf(inity)?)$"


@dataclass
class Numbers:
    """A column of numbers whose decimal mark may depend on the rest of the file."""

    text: pl.Series
    marks: str
    """The decimal marks under which every cell is a number."""

    def parse(self, mark: str) -> pl.Series:
        """The values, with ``mark`` as the decimal mark."""
        groups = [" ", "'", "," if mark == "." else "."]
        bare = self.text.str.replace_many([*groups, mark], ["", "", "", "."])
        numbers = plain(bare)
        assert numbers is not None
        return numbers

    def marked(self) -> pl.Series:
        """The cells that have a point or a comma."""
        return self.text.filter(self.text.str.contains("[.,]"))

    def shown_mark(self) -> str | None:
        """The decimal mark that this column gives away, if it does."""
        if len(self.marks) == 1:
            return self.marks if self.text.str.contains("[.,]").any() else None
        marked = self.marked()
        # No format writes both 950 and 1.250 for decimals: it keeps all zeros at the end, or none.
        bare = self.text.str.contains(r"^[-+]?[1-9][0-9]{0,2}$")
        if bare.any() and marked.str.ends_with("0").any():
            return "," if "." in marked[0] else "."
        return None


def plain(text: pl.Series) -> pl.Series | None:
    """The column as numbers, if every cell is one as a program writes it."""
    for dtype in (pl.Int64, pl.Float64):
        head = text.head(100)
        if head.cast(dtype, strict=False).null_count() == head.null_count():
            numbers = text.cast(dtype, strict=False)
            if numbers.null_count() == text.null_count():
                return numbers
    return None


def is_decimal(mark: str, cells: Iterable[str], decimal: str | None, separator: str) -> bool:
    """Whether ``mark`` is surely the decimal mark of ``cells``, numbers with no other mark."""
    if decimal:
        return mark == decimal
    return (mark, separator) == (".", ",") or any(
        mark in cell and not re.fullmatch(GROUPED_BY_POINTS, cell.replace(mark, "."))
        for cell in cells
    )


def has_only_decimal_commas(cells: Collection[str]) -> bool:
    """Whether a cell is a number with a decimal comma, and none is one with a decimal point."""

    def shows(mark: str) -> bool:
        marked = (cell for cell in cells if mark in cell)
        numbers = (cell for cell in marked if re.match(_pattern(mark), cell))
        return is_decimal(mark, numbers, None, ";")

    return shows(",") and not shows(".")


def find_numbers(text: pl.Series, decimal: str | None) -> Numbers | None:
    """The column as numbers, if every cell is one as a person writes it."""
    head = text.drop_nulls().head(20)
    if not head.str.contains(r"(?i)^[^\pL/:]+(e[-+]?\d+)?$|inf").all():
        return None
    if head.str.contains(r"\d-\d|\.\d\d?\.").any():
        return None  # Dates, which should not pay for the passes below.
    if text.str.contains(r"[^-+0-9.,e]|[^e]-").any():
        text = text.str.replace_many(_WIDE)
        units = text.str.extract(f"({_UNIT})")
        if text.str.ends_with("-").all():
            return None  # Open ranges, such as ages 50- and 55-.
        # 5% beside 0.05, or $5 beside €5, are on different scales.
        if units.drop_nulls().n_unique() > 1 or (
            (units == "%").any() and units.null_count() > text.null_count()
        ):
            return None
        text = text.str.replace(f" ?{_UNIT} ?", "").str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
    marks = "".join(mark for mark in decimal or ".," if text.str.contains(_pattern(mark)).all())
    if marks:
        return Numbers(text, marks)
    # Typed by hand, a column may use both marks. That is safe if neither could group thousands.
    pointed = text.str.replace(",", ".", literal=True)
    if decimal or pointed.str.contains(f"^{GROUPED_BY_POINTS}$").any() or plain(pointed) is None:
        return None
    return Numbers(pointed, ".")


def settle(columns: list[Numbers], shown: set[str], separator: str) -> list[pl.Series]:
    """The values of ``columns``. One that fits both marks follows the marks ``shown``."""
    own = [column.shown_mark() for column in columns]
    shown = shown | {mark for mark in own if mark}
    shown = shown or {mark for column in columns if (mark := _usual_mark(column, separator))}
    settled = []
    for column, mark in zip(columns, own, strict=True):
        if not mark and column.marked().is_empty():
            mark = column.marks[0]
        elif not mark and len(shown) != 1:
            row = column.text.str.contains("[.,]").arg_true()[0]
            cell = column.text[row]
            raise InputError(
                f"In column {column.text.name!r}, data row {row + 1}, the "
                f"{_NAME['.' if '.' in cell else ',']} of {cell!r} may be a decimal mark or may "
                f"group thousands. Name the decimal mark: {setting('decimal', '.')} or "
                f"{setting('decimal', ',')}."
            )
        settled.append(column.parse(mark or next(iter(shown))))
    return settled


def _usual_mark(column: Numbers, separator: str) -> str | None:
    """The decimal mark that files with this separator have, where the cells bear it out."""
    marked = column.marked()
    if marked.is_empty():
        return None
    points = "." in marked[0]
    if separator == "," or (points and separator != ";"):
        return "."
    round_sums = marked.len() >= 20 and 2 * marked.str.ends_with("00").sum() > marked.len()
    if round_sums and points == (separator == ";"):
        return "," if points else "."
    return None
