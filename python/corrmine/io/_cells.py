"""From columns of text to columns of what the text means."""

import datetime as dt
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import polars as pl

from ..tables import stray_word
from ._dates import find_dates, find_uniform
from ._numbers import find_code, find_numbers, is_list
from ._options import Options, Readings, setting, settle

PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
MISSING_AMONG_VALUES = MISSING | {
    spelling
    for word in (*"-–—.:", "--", "..", "...", "na", "n.a.", "none", "null", "nil", "missing")
    for spelling in (word, word.title(), word.upper())
}
"""Spellings that may be labels in a column of text, and nowhere else."""

_YES_NO = dict.fromkeys(("yes", "y", "true", "ja", "oui", "sí", "si", "sim"), "yes")
_YES_NO |= dict.fromkeys(("no", "n", "false", "nein", "nee", "non", "não"), "no")
_TRUTH = dict.fromkeys(("true", "t", "wahr", "vrai"), True)
_TRUTH |= dict.fromkeys(("false", "f", "falsch", "faux"), False)
_SAMPLE = 2000


def type_columns(
    frame: pl.DataFrame, options: Options, separator: str = ",", mark: str = "."
) -> pl.DataFrame:
    """``frame`` with each text column in the type of its content.

    ``separator`` hints at the decimal mark; the columns of floats were written with ``mark``.
    """
    columns = {column.name: column for column in frame}
    texts = [column for column in columns.values() if column.dtype == pl.String]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        distincts = list((pool.map if frame.height > _SAMPLE else map)(_distinct, texts))
    found = [_interpret(*pair, options, separator) for pair in zip(texts, distincts, strict=True)]
    readings = [column for column in found if isinstance(column, Readings)]
    shown = {mark} if pl.Float64 in frame.dtypes else set()
    # Beside decimal points, or where no other column has decimal commas, 1,2 is a list of answers.
    commas = [c.text for c in readings if list(c.values) == [","] and not options.decimal]
    points = "." in shown or any(list(column.values) == ["."] for column in readings)
    if (points and separator == ",") or ("," not in shown and all(map(is_list, commas))):
        for text in commas:
            readings = [column for column in readings if column.text is not text]
            found.append(_as_text(text, f"For decimals, pass {setting('decimal', ',')}.", options))
    columns |= {column.name: column for column in found if isinstance(column, pl.Series)}
    columns |= settle(readings, shown)
    return pl.DataFrame({name: plainest(column, options) for name, column in columns.items()})


def plainest(column: pl.Series, options: Options) -> pl.Series:
    """The plainest type for the values, so that 12 and 12.0 read alike."""
    if column.dtype == pl.Datetime("us", None):
        days = all((part.dt.time() == dt.time()).all() for part in (column.head(100), column))
        return column.dt.date() if days else column
    column = without_sentinels(column, options) if column.dtype.is_numeric() else column
    if column.dtype != pl.Float64:
        return column
    column = _null_where(column, column.is_nan())
    if any(value is not None and not value.is_integer() for value in column.head(20).to_list()):
        return column
    whole = ((column == column.floor()) & (column.abs() <= 2**53)).all()
    return column.cast(pl.Int64) if whole and column.count() else column


def without_sentinels(column: pl.Series, options: Options) -> pl.Series:
    """``column`` with nulls for the user's own spellings of a missing value."""
    words = options.missing(column.name)
    if not words or column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return column
    if not column.dtype.is_numeric():
        return _null_where(column, column.cast(pl.String).is_in(words))
    codes = []
    for word in words:
        with suppress(ValueError):
            codes.append(float(word.replace(",", ".") if options.decimal == "," else word))
    dtype = pl.Float32 if column.dtype == pl.Float32 else pl.Float64
    return _null_where(column, column.cast(dtype).is_in(pl.Series(codes, dtype=dtype).implode()))


def _null_where(column: pl.Series, mask: pl.Series) -> pl.Series:
    return column.set(mask.fill_null(False), None) if mask.any() else column


def _distinct(column: pl.Series) -> pl.Series | None:
    """The distinct values of a column that has few, so that each is looked at only once."""
    head = column.head(_SAMPLE).drop_nulls().unique(maintain_order=True)
    # A few comparisons cost half as much as hashing, and most often account for every row.
    if head.len() <= 8 and sum((column == label).sum() for label in head) == column.count():
        return head
    return column.drop_nulls().unique(maintain_order=True) if 2 * head.len() < _SAMPLE else None


def _tidy(text: pl.Series, missing: set[str], options: Options) -> pl.Series:
    """``text`` without padding and ``missing`` values, and with its accents composed."""
    padded = decomposed = False
    # Searching joined cells, a cacheful at a time, is several times as quick as visiting each.
    for start in range(0, 0 if options.is_tidy else text.len(), 1 << 15):
        joined = f"\1{text.slice(start, 1 << 15).str.join(chr(1)).item()}\1"
        padded |= any(f"{p}\1" in joined or f"\1{p}" in joined for p in PADDING if p in joined)
        decomposed |= not unicodedata.is_normalized("NFC", joined)
    text = text.str.strip_chars(PADDING) if padded else text
    text = text.str.normalize("NFC") if decomposed else text
    # Lengths cost next to nothing, and rule out most long text.
    short = text.filter(text.str.len_bytes() <= max(len(word.encode()) for word in missing))
    return _null_where(text, text.is_in([*missing])) if short.is_in([*missing]).any() else text


def _interpret(
    column: pl.Series, distinct: pl.Series | None, options: Options, separator: str
) -> pl.Series | Readings:
    own = {"", *options.missing(column.name)}
    if column.name in options.text_columns:
        return _tidy(column, own, options)
    if own == {""} and (dates := find_uniform(column, options.date_order)):
        return dates
    probe = column.head(_SAMPLE) if distinct is None else distinct
    sample = _tidy(probe, own | MISSING_AMONG_VALUES, options).drop_nulls()
    if 2 * sample.str.contains(r"(?i)^\W*(\d|inf|pt\d)|\d\D+\d\d").sum() >= sample.len():
        values = _tidy(column, own | MISSING_AMONG_VALUES, options)
        if values.count() and (found := _as_values(values, options, separator)) is not None:
            return found
    # Among codes such as EU and AS, NA is one more.
    is_code = not sample.is_empty() and sample.str.contains("^[A-Z]{2}$").all()
    missing = own | MISSING - {"NA" * is_code}
    labels = _tidy(column if distinct is None else distinct, missing, options)
    if distinct is not None:
        labels = _answers(labels, options) if labels.len() <= 100 else labels
        same = labels.equals(distinct, check_dtypes=True)
        labels = column if same else column.replace_strict(distinct, labels, default=None)
    why = sample.str.contains(r"\d").any() and stray_word(labels)
    return _as_text(labels, why, options) if why else labels


def _as_values(text: pl.Series, options: Options, separator: str) -> pl.Series | Readings | None:
    found = find_numbers(text, options.decimal, separator)
    if found and (code := find_code(text, next(iter(found.values.values())))):
        return _as_text(text, f"As a number, {code!r} would lose digits.", options)
    if found or not (found := find_dates(text, options.date_order)):
        return found
    rows = (next(iter(found.values.values())).is_null() & text.is_not_null()).arg_true()
    if rows.is_empty():
        return found
    why = f"Data row {rows[0] + 1} has {text[rows[0]][:40]!r}, which is not a date like the others."
    return _as_text(text, f"{why} If it means missing, use na_values= (--na-values).", options)


def _as_text(text: pl.Series, why: str, options: Options) -> pl.Series:
    options.notes.append(f"Column {text.name!r} was read as text. {why}")
    return text


def _answers(labels: pl.Series, options: Options) -> pl.Series:
    """Distinct labels as ``yes`` and ``no`` or as Booleans if they are such, or as they are."""
    # Beside yes, "none" is an answer.
    blank = {word for word in MISSING_AMONG_VALUES if word.lower() not in ("none", "nil")}
    folded = [None if label is None or label in blank else label.lower() for label in labels]
    words = set(filter(None, folded))
    for meanings in (_TRUTH, _YES_NO):
        # Alone, N may be north and F female.
        clear = len(set(map(meanings.get, words))) == 2 or words & {"yes", "no", "true", "false"}
        if clear and words <= meanings.keys():
            return pl.Series(labels.name, [meanings.get(word or "") for word in folded])
    # Male and male are not merged, for AA and aa may differ.
    seen: dict[str, str] = {}
    for label in sorted(set(labels.drop_nulls())):
        first = seen.setdefault(label.casefold().rstrip("."), label)
        if first != label and 2 < len(label) <= 40:
            why = f"has both {first!r} and {label!r}, which count as two labels"
            options.notes.append(f"Column {labels.name!r} {why}.")
            break
    return labels
