"""From columns of text to columns of what the text means."""

import math
import unicodedata
from contextlib import suppress

import polars as pl

from ..tables import col, stray_word
from . import _dates, _numbers
from ._options import Options

PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
MISSING_AMONG_VALUES = MISSING | {
    spelling
    for word in ("-", "--", "–", "—", ".", "..", "na", "n.a.", "none", "null", "nil", "missing")
    for spelling in (word, word.title(), word.upper())
}
"""Spellings that may be labels in a column of text, and nowhere else."""

_YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "ja", "oui", "sí", "si", "sim"), "yes"),
    **dict.fromkeys(("no", "n", "false", "nein", "nee", "non", "não"), "no"),
}
_TRUTH = {
    **dict.fromkeys(("true", "t", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "f", "falsch", "faux"), False),
}
_SAMPLE = 2000
_FEW = 8
_BATCH = 1 << 15
_MOST_LABELS = 100


def type_columns(
    frame: pl.DataFrame, options: Options, separator: str = ",", mark: str = "."
) -> pl.DataFrame:
    """``frame`` with each text column in the type of its content, and without empty rows.

    ``separator`` hints at the decimal mark. With a comma, 1.234 is never a thousand. ``mark``
    is the one that the columns of floats were written with.
    """
    columns = {column.name: column for column in frame}
    texts = [column for column in columns.values() if column.dtype == pl.String]
    shown = {mark} if pl.Float64 in frame.dtypes else set()
    numbers: list[_numbers.Numbers] = []
    quick = {
        column.name: _dates.find_uniform(column, options.date_order)
        for column in texts
        if column.name not in options.text_columns and not options.missing(column.name)
    }
    dates = [found for found in quick.values() if found]
    texts = [column for column in texts if not quick.get(column.name)]
    for column, distinct in zip(texts, _distinct(texts), strict=True):
        found = _interpret(column, distinct, options, separator)
        if isinstance(found, _numbers.Numbers):
            numbers.append(found)
        elif isinstance(found, _dates.Dates):
            dates.append(found)
        else:
            columns[column.name] = found
            shown |= {"."} if found.dtype == pl.Float64 else set()
    if separator == "," and "." in shown:
        # Beside decimal points, 1,2 is a list of answers.
        numbers = [found for found in numbers if "." in found.marks or options.decimal]
    for column in (*_numbers.settle(numbers, shown, separator), *_dates.settle(dates)):
        columns[column.name] = column
    frame = pl.DataFrame({name: narrow(column, options) for name, column in columns.items()})
    if frame.width and all(column.has_nulls() for column in frame):
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    for name in (column.name for column in texts):
        if name not in options.text_columns and (why := stray_word(frame.get_column(name))):
            options.notes.append(f"Column {name!r} was read as text. {why}")
    return frame


def without_sentinels(column: pl.Series, options: Options) -> pl.Series:
    """``column`` with nulls for the user's own spellings of a missing value."""
    words = options.missing(column.name)
    if not words or column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return column
    if not column.dtype.is_numeric():
        return _null_where(column, column.cast(pl.String).is_in(words))
    sentinels = []
    for word in words:
        with suppress(ValueError):
            sentinels.append(float(word.replace(",", ".") if options.decimal == "," else word))
    dtype = pl.Float32 if column.dtype == pl.Float32 else pl.Float64
    return _null_where(
        column, column.cast(dtype).is_in(pl.Series(sentinels, dtype=dtype).implode())
    )


def yes_no(column: pl.Series, distinct: pl.Series, missing: list[str]) -> pl.Series | None:
    """The column as ``yes`` and ``no``, or as Booleans, if its ``distinct`` values are such."""
    if distinct.len() > 50:
        return None
    folded = {
        label: label.strip(PADDING).lower()
        for label in distinct.drop_nulls()
        if label.strip(PADDING) not in MISSING_AMONG_VALUES.union(missing)
    }
    words = set(folded.values())
    for meanings, dtype in ((_TRUTH, pl.Boolean), (_YES_NO, pl.String)):
        if not words or not words <= meanings.keys():
            continue
        # Alone, N may be north and F female.
        if len({meanings[word] for word in words}) == 2 or words & {"yes", "no", "true", "false"}:
            mapping = {label: meanings[word] for label, word in folded.items()}
            if len(mapping) == distinct.count() and all(k == v for k, v in mapping.items()):
                return column
            return column.replace_strict(mapping, default=None, return_dtype=dtype)
    return None


def _null_where(column: pl.Series, mask: pl.Series) -> pl.Series:
    if not mask.any():
        return column
    return pl.select(pl.when(~mask).then(column)).to_series().alias(column.name)


def _distinct(columns: list[pl.Series]) -> list[pl.Series | None]:
    """The distinct values of each column that has few, so that each is looked at only once."""
    checks = []
    heads = {}
    for column in columns:
        head = column.head(_SAMPLE).unique()
        if column.len() <= _SAMPLE:
            heads[column.name] = head
        elif head.len() <= _FEW:
            # A few comparisons cost half as much as hashing, and most often account for every row.
            heads[column.name] = head
            counts = [(col(column.name) == label).sum() for label in head.drop_nulls()]
            checks.append(pl.sum_horizontal(pl.lit(0), *counts).alias(column.name))
        elif 2 * head.len() < _SAMPLE:
            checks.append(col(column.name).unique().implode())
    frame = pl.DataFrame({column.name: column for column in columns})
    for result in frame.select(checks):
        column = frame.get_column(result.name)
        if result.dtype == pl.List:
            heads[column.name] = result[0]
        elif result[0] != column.count():
            heads[column.name] = column.unique()
    return [heads.get(column.name) for column in columns]


def _strip(text: pl.Series) -> pl.Series:
    """``text`` without padding, and with accents composed, as they are everywhere but on macOS."""
    padded = decomposed = False
    # Searching joined cells, a cacheful at a time, is several times as quick as visiting each.
    for start in range(0, text.len(), _BATCH):
        joined = text.slice(start, _BATCH).str.join("\1").item()
        padded = padded or any(
            pad in (joined[0], joined[-1]) or f"{pad}\1" in joined or f"\1{pad}" in joined
            for pad in PADDING
            if pad in joined
        )
        decomposed = decomposed or not unicodedata.is_normalized("NFC", joined)
    text = text.str.strip_chars(PADDING) if padded else text
    return text.str.normalize("NFC") if decomposed else text


def _interpret(
    column: pl.Series, distinct: pl.Series | None, options: Options, separator: str
) -> pl.Series | _numbers.Numbers | _dates.Dates:
    name = column.name
    own = ["", *options.missing(name)]

    def blanked(text: pl.Series, spellings: frozenset[str] = frozenset()) -> pl.Series:
        words = [*own, *spellings]
        if text.len() > _SAMPLE:
            # Lengths cost next to nothing, and rule out most long text.
            short = text.str.len_bytes() <= max(len(word.encode()) for word in words)
            if not (short.any() and text.filter(short).is_in(words).any()):
                return text
        return _null_where(text, text.is_in(words))

    # The distinct values stand for the column until it is clear that the column must change.
    probe = column if distinct is None else distinct
    stripped = _strip(probe)

    def whole() -> pl.Series:
        return stripped if distinct is None else _strip(column)

    if name in options.text_columns:
        return blanked(whole())
    sample = blanked(stripped.head(_SAMPLE), MISSING_AMONG_VALUES).drop_nulls()
    if distinct is not None and (answers := yes_no(column, distinct, own)) is not None:
        return answers
    if sample.is_empty() or 2 * sample.str.contains(r"(?i)\d|^[-+]?inf").sum() >= sample.len():
        values = blanked(whole(), MISSING_AMONG_VALUES)
        if values.count() and (found := _as_values(values, options, separator)) is not None:
            return found

    # Among codes such as EU and AS, NA is one more.
    is_code = not sample.is_empty() and sample.str.contains("^[A-Z]{2}$").all()
    missing = MISSING - {"NA"} if is_code else MISSING
    labels = blanked(stripped, missing)
    if distinct is None:
        return labels
    if labels.len() <= _MOST_LABELS:
        _note_spellings(name, labels, options)
    return column if labels.equals(distinct) else column.replace_strict(distinct, labels)


def _as_values(
    text: pl.Series, options: Options, separator: str
) -> pl.Series | _numbers.Numbers | _dates.Dates | None:
    plain = _numbers.plain(text)
    if plain is not None and (
        plain.dtype == pl.Int64
        or _numbers.is_decimal(".", text.drop_nulls().head(100), options.decimal, separator)
    ):
        return plain
    if (numbers := _numbers.find_numbers(text, options.decimal)) is not None:
        return numbers
    if (dates := _dates.find_dates(text, options.date_order)) is None:
        return None
    if (row := dates.first_misfit()) is None:
        return dates
    options.notes.append(
        f"Column {text.name!r} was read as text. Data row {row + 1} has {text[row][:40]!r}, which "
        "is not a date like the others. If it means missing, add it to na_values= (--na-values)."
    )
    return None


def _note_spellings(name: str, labels: pl.Series, options: Options) -> None:
    """Point out labels such as Male and male. They are not merged, for AA and aa may differ."""
    seen: dict[str, str] = {}
    for label in sorted(set(labels.drop_nulls())):
        first = seen.setdefault(label.casefold().rstrip("."), label)
        if first != label and 2 < len(label) <= 40:
            options.notes.append(
                f"Column {name!r} has both {first!r} and {label!r}, which count as two labels."
            )
            return


def narrow(column: pl.Series, options: Options) -> pl.Series:
    """The plainest type for the values, so that 12 and 12.0 read alike."""
    if column.dtype.is_numeric():
        column = without_sentinels(column, options)
    if column.dtype == pl.Datetime("us") and not getattr(column.dtype, "time_zone", None):
        return _dates.narrow(column)
    if column.dtype != pl.Float64:
        return column
    if math.isnan(column.sum()):
        column = _null_where(column, column.is_nan())
    if any(value is not None and not value.is_integer() for value in column.head(20).to_list()):
        return column
    whole = ((column == column.floor()) & (column.abs() <= 2**53)).all()
    return column.cast(pl.Int64) if whole and column.count() else column
