"""Numbers as people write them: with either decimal mark, groups of thousands and signs."""

import re
from collections.abc import Iterable

import polars as pl

from ._options import Readings

GROUPED_BY_POINTS = r"[-+]?[1-9]\d{0,2}\.\d{3}"
"""A number that is a thousand times as large if its point is not the decimal mark."""

_WIDE = dict(zip("０１２３４５６７８９．，－−’\xa0\u202f\u2009", "0123456789.,--'   ", strict=True))
_UNIT = r"[\p{Sc}%]"
_GROUPS = {".": ",", ",": "."}
_NUMBER = {
    mark: rf"(?i)^[-+]?((([0-9]+|[1-9][0-9]{{0,2}}([ '{_GROUPS[mark]}][0-9]{{3}})+{lakhs})"
    rf"([{mark}][0-9]*)?|[{mark}][0-9]+)(e[-+]?[0-9]+)?|inf(inity)?)$"
    for mark, lakhs in ((".", "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"), (",", ""))
}


def plain(text: pl.Series) -> pl.Series:
    """The cells that are numbers as a program writes them, and nulls for the others."""
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.count() == text.count() else text.cast(pl.Float64, strict=False)


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that are a number under one mark only."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    fits = ([mark for mark in ".," if re.match(_NUMBER[mark], cell)] for cell in marked)
    return {marks[0] for marks in fits if len(marks) == 1}


def find_numbers(text: pl.Series, decimal: str | None, separator: str) -> Readings | None:
    """The column as numbers, if every cell is one."""
    head = text.drop_nulls().head(20)
    if not head.str.contains(r"(?i)^[^\pL/:]+(e[-+]?\d+)?$|inf").all():
        return None
    if head.str.contains(r"\d-\d|\.\d\d?\.").any() or head.str.ends_with("-").all():
        return None  # Dates, or open ranges such as ages 50- and 55-.
    if (numbers := plain(text)).count() == text.count():
        if numbers.dtype == pl.Int64 or (decimal != "," and marks_shown(head)):
            return Readings(text, {"" if numbers.dtype == pl.Int64 else ".": numbers})
    elif text.str.contains(r"[^-+0-9.,e]|[^e]-").any():
        text = text.str.replace_many(_WIDE)
        units = text.str.extract(f"({_UNIT})").drop_nulls()
        # 5% beside 0.05, or $5 beside €5, are on different scales.
        if units.n_unique() > 1 or ("%" in units and units.len() < text.count()):
            return None
        text = text.str.replace(f" ?{_UNIT} ?", "").str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
    values = {
        mark: plain(text.str.replace_many([" ", "'", _GROUPS[mark], mark], ["", "", "", "."]))
        for mark in decimal or ".,"
        if text.str.contains(_NUMBER[mark]).all()
    }
    if values:
        return Readings(text, values, _usual_mark(text, separator) if len(values) > 1 else None)
    # Typed by hand, a column may use both marks. That is safe if neither could group thousands.
    pointed = text.str.replace(",", ".", literal=True)
    unsafe = decimal or pointed.str.contains(f"^{GROUPED_BY_POINTS}$").any()
    numbers = plain(pointed)
    return None if unsafe or numbers.count() < text.count() else Readings(text, {"": numbers})


def _usual_mark(text: pl.Series, separator: str) -> str | None:
    """The decimal mark that files with this separator have, where the cells bear it out."""
    marked = text.filter(text.str.contains("[.,]"))
    if marked.is_empty() or separator == ",":
        return "." if marked.len() else None
    # Decimals are not written as both 950 and 1.250: a format keeps all zeros at the end, or none.
    # Smaller whole numbers prove nothing, as people type them, and 999 is a code for missing.
    bare = text.str.contains("^[1-9][0-9]{2}$") & (text != "999")
    mixed = bare.any() and marked.str.ends_with("0").any()
    round_sums = marked.len() >= 20 and 2 * marked.str.ends_with("00").sum() > marked.len()
    custom = "," if separator == ";" else "."
    if custom in marked[0]:
        return "." if custom == "." and not mixed else None
    return custom if mixed or round_sums else None


def find_code(text: pl.Series, numbers: pl.Series) -> str | None:
    """A cell that ``numbers`` would change: as 01067, 1.10 beside 1.1, or an id of 20 digits."""
    if may_be_numbering({*text.head(20).drop_nulls()}):
        cells = {*text.drop_nulls().unique()}
        twins = (cell for cell in sorted(cells) if cell.endswith(".10") and cell[:-1] in cells)
        if may_be_numbering(cells) and (twin := next(twins, None)):
            return str(twin)
    padded = text.filter(text.str.starts_with("0")).str.extract(r"^(0\d\d.*)").drop_nulls()
    if padded.len():
        # Instruments pad their readings too, and give each as many decimals.
        decimals = text.drop_nulls().str.extract(r"[.,](\d+)$").str.len_bytes()
        if decimals.has_nulls() or decimals.n_unique() > 1:
            return str(padded[0])
    large = text.filter(numbers.abs() >= 2**53) if numbers.dtype == pl.Float64 else ()
    return next((c for c in large if re.fullmatch(r"-?\d{16,99}", c) and int(c) != float(c)), None)


def may_be_numbering(cells: set[str]) -> bool:
    """Whether the cells are like the sections 1.9, 1.10 and 2.1, of which none is 1.0 or 1.05."""
    return all(re.fullmatch(r"\d+\.[1-9]\d?", cell) for cell in cells)


def is_list(text: pl.Series) -> bool:
    """Whether the cells may be ticked answers, such as 1,3 and 2,4: short, varied and in order."""
    if not text.str.contains(r"^[1-9]\d?(,[1-9]\d?)?$").all():
        return False
    pairs = [tuple(map(int, cell.split(","))) for cell in text.drop_nulls().unique() if "," in cell]
    # Halves are decimals, and so are heights such as 1,6 and 1,8.
    firsts = {a for a, _ in pairs} | set(text.cast(int, strict=False).drop_nulls())
    varied = len({b for _, b in pairs}) > 1 and len(firsts) > 1
    return varied and all(a < b < 20 for a, b in pairs)
