"""Where the table is in a grid of cells: below titles, above totals, and under which names."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median_high

import polars as pl

from ..tables import unique_names
from ._cells import MISSING_AMONG_VALUES, PADDING
from ._options import Options, setting, shield

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_MOST_FOOTER_ROWS = 20
_VALUE = re.compile(r"(?i)[-+−($€£¥ ]*[.,]?\d[-+\d.,:/'’\s%)$€£¥etz]*|[-+]?inf(inity)?")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totaal|totale):?")
_AVERAGE = re.compile(r"(?i)(average|mean|median):?")
_REMARK = re.compile(r"(?i)#[# ]|```|\*|(source|note)s?:|\(\d+ rows")

Row = Sequence[str]


@dataclass
class Layout:
    """The header's cells, if there is a header, and the index of the first row of data."""

    header: list[str] | None
    start: int

    def names(self, width: int) -> list[str]:
        """A distinct name for each of ``width`` columns."""
        labels = [*(self.header or ()), *[""] * width][:width]
        tidy = (unicodedata.normalize("NFC", " ".join(label.split())) for label in labels)
        return [shield(name) for name in unique_names(tidy)]


def is_value(cell: str) -> bool:
    """Whether ``cell`` looks like a number, a date or a time."""
    return _VALUE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return cell not in MISSING_AMONG_VALUES and not is_value(cell)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def find_layout(rows: Sequence[Row], options: Options) -> Layout:
    """The layout that the first rows show. Their cells come stripped, and empty ones as ``""``."""
    used = [index for index, row in enumerate(rows) if any(row)]
    if not used:
        return Layout(None, len(rows))
    lower = [rows[index] for index in used[len(used) // 2 :][-15:]]
    # The columns of numbers and dates. A header shows itself by having words in them.
    typed = [
        column
        for column in range(min(max(map(len, lower)), 200))
        if (cells := [row[column] for row in lower if column < len(row)])
        and sum(map(is_value, cells)) > sum(map(_is_word, cells))
    ]

    def count(index: int, test: Callable[[str], bool] = _is_word) -> int:
        row = rows[index]
        return sum(test(row[c]) for c in typed if c < len(row))

    first = used[0]
    if options.skip_rows is None:
        usual = median_high(map(_filled, lower))
        first = next(index for index in used if 2 * _filled(rows[index]) > usual)
        # In a narrow table, lines such as "Source,survey" are as wide as the header.
        for index in used[1 : min(_MOST_TITLE_ROWS, (len(used) + 1) // 2)]:
            set_off = not any(rows[index - 1]) and _filled(rows[index]) >= max(usual, 2)
            if index > first and set_off and typed and count(index) == len(typed):
                first = index
                break
    if options.header is False or (
        options.header is None and typed and not count(first) and not _counts_up(rows[first], typed)
    ):
        if options.header is None:
            options.notes.append(
                "The first row looks like data, so the columns are named column_1, column_2 and "
                "so on. If it is the header, pass header=True (--header)."
            )
        above = (index for index in used if index < first and count(index, is_value))
        return Layout(None, next((index for index in above if not count(index)), first))

    below = [index for index in used if index > first]
    layout = Layout(list(rows[first]), first + 1)
    if len(below) < 3 or not count(below[0]) or count(below[0], is_value):
        return layout
    upper, second = rows[first], rows[below[0]]
    recurs = any(
        a == b and a not in MISSING_AMONG_VALUES
        for index in below[1:]
        for a, b in zip(second, rows[index], strict=False)
    )
    if recurs or options.skip_rows is not None:
        return layout
    if count(below[0]) == len(typed) and len(set(upper) - {""}) < len(set(second) - {""}):
        return Layout(list(second), below[0] + 1)  # The upper row names groups of columns.
    if len(typed) > 1:
        options.notes.append(
            f"The row under the header ({_excerpt(second)}) holds no numbers and was left out. "
            f"To keep it, pass {setting('skip_rows', first)}."
        )
        layout.start = below[0] + 1
    return layout


def _counts_up(row: Row, typed: list[int]) -> bool:
    """Whether the row is a header of rising years, or of 0, 1, 2 as pandas writes."""
    cells = [row[column] for column in typed if column < len(row) and row[column]]
    years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    return len(cells) > 1 and (
        (years and cells == sorted(set(cells))) or cells == [str(n) for n in range(len(cells))]
    )


def trim(frame: pl.DataFrame, layout: Layout, options: Options) -> pl.DataFrame:
    """``frame`` without the remarks and totals under it, nor unnamed columns that say nothing."""

    @cache
    def cells(index: int) -> list[str]:
        return ["" if cell is None else str(cell).strip(PADDING) for cell in frame.row(index)]

    end = frame.height
    top = max(0, end - _MOST_FOOTER_ROWS)
    for index in reversed(range(top + 1, end)):
        row = cells(index)
        if not any(row):
            continue
        column, lead = next((column, cell) for column, cell in enumerate(row) if cell)
        if not _is_word(lead):
            break
        alone = _filled(row) == 1
        set_off = not any(cells(index - 1)) or is_value(cells(top)[column])
        remark = alone and (_REMARK.match(lead) or (set_off and _filled(cells(top)) > 2))
        total = (
            (_TOTAL.fullmatch(lead) or (set_off and _AVERAGE.fullmatch(lead)))
            and sum(map(_is_word, row)) == 1
            and (frame.to_series(column).cast(pl.String) == lead).sum() < 2
        )
        if not (remark or total):
            break
        end = index
        options.notes.append(f"A row under the table ({_excerpt(row)}) was left out.")
    frame = frame.head(end) if end < frame.height else frame
    labels = [*(layout.header or ()), *[""] * frame.width]
    unnamed = [frame.to_series(index) for index in range(frame.width) if not labels[index]]
    idle = {column.name for column in unnamed if _is_blank(column)}
    if layout.header and not labels[0] and _is_counter(unnamed[0]):
        idle.add(unnamed[0].name)
    return frame[[name for name in frame.columns if name not in idle]] if idle else frame


def _is_blank(column: pl.Series) -> bool:
    present = column.drop_nulls()
    if column.dtype != pl.String:
        return present.is_empty()
    return (present.str.strip_chars(PADDING) == "").all()


def _is_counter(column: pl.Series) -> bool:
    """Whether the column is the row number that pandas and R write."""
    numbers = column.drop_nulls().cast(pl.String).cast(pl.Int64, strict=False)
    if numbers.len() < 2 or numbers.has_nulls():
        return False
    return numbers[0] in (0, 1) and (numbers.diff() == 1).all()


def _excerpt(row: Row) -> str:
    return ", ".join([repr(cell[:30]) for cell in row if cell][:3])
