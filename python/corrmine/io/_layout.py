"""Where the table starts in a grid of cells, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, takewhile, zip_longest
from statistics import median_high

from ..tables import unique_names
from ._cells import MISSING_AMONG_VALUES
from ._options import Options, shield

SAMPLE_ROWS = 200
_VALUE = re.compile(
    r"(?i)[-+−($€£¥ ]*[.,]?\d[-+\d.,:/'’\s%)$€£¥etz]*|[-+]?inf(inity)?|-?PT\d[\d.HMS]+"
)
_PERIOD = re.compile(r"(19|20)\d\d([-/ ]?[QMW]?\d\d?(-\d\d)?)?")
_ABSENT = re.compile(r"(?i)(n[./]?[ad]\.?|unknown|not \w+|< ?lo[dq])$")

Row = Sequence[str]


def is_value(cell: str) -> bool:
    """Whether ``cell`` looks like a number, a date or a time."""
    return _VALUE.fullmatch(cell) is not None


def filled(row: Row) -> int:
    return len(row) - row.count("")


class Layout:
    """What the first rows show. Their cells come stripped, and empty ones as ``""``.

    ``typed`` lists the columns of numbers and dates: a header shows itself by having words in
    them. ``usual`` is the number of filled cells in a row of data, and ``start`` the first such.
    """

    def __init__(self, rows: Sequence[Row], options: Options) -> None:
        self.rows, self._missing = rows, MISSING_AMONG_VALUES | options.all_missing
        used = [index for index, row in enumerate(rows) if any(row)]
        lower = [rows[index] for index in used[len(used) // 3 :][-25:]][len(used) in (2, 3) :]
        self.typed = [
            column
            for column, cells in zip(range(200), zip_longest(*lower, fillvalue=""), strict=False)
            if sum(map(is_value, cells)) > sum(map(self.is_word, cells))
        ]
        self.usual = median_high(map(filled, lower or [[]]))
        self.header: list[str] = []
        self.start = len(rows)
        self.short_lines: set[str] = set()  # The first cells of last lines that lack separators.
        if not used:
            return
        first = used[0] if options.skip_rows is not None else self._first(used)
        is_header = not self.typed or self.words(rows[first]) or self._names_periods(first)
        if options.header is None and not is_header:
            options.notes.append(
                "The first row looks like data, so the columns are named column_1, column_2 and "
                "so on. If it is the header, pass header=True (--header)."
            )
        if not (is_header if options.header is None else options.header):
            sparse = (i for i in used if self.values(rows[i]) and not self.words(rows[i]))
            first = self.start = min(first, next(sparse, first))
        else:
            self.header, self.start = list(rows[first]), first + 1
            if options.skip_rows is None:
                first = self._join_headers(first, [i for i in used if i > first], options)
        options.left_out(rows[:first], "above the table", " See skip_rows= (--skip-rows).")

    def is_word(self, cell: str) -> bool:
        return cell not in self._missing and not is_value(cell)

    def words(self, row: Row) -> int:
        return sum(self.is_word(row[column]) for column in self.typed if column < len(row))

    def values(self, row: Row) -> int:
        return sum(is_value(row[column]) for column in self.typed if column < len(row))

    def names(self, width: int) -> list[str]:
        """A distinct name for each of ``width`` columns."""
        labels = [*self.header, *[""] * width][:width]
        tidy = (unicodedata.normalize("NFC", " ".join(label.split())) for label in labels)
        return [shield(name) for name in unique_names(tidy)]

    def _first(self, used: list[int]) -> int:
        """The first row as wide as the table, but for a block of lines such as "Year,2024"."""
        rows = self.rows
        first = next(index for index in used if 2 * filled(rows[index]) > self.usual)
        for index in used[used.index(first) + 1 : max(2, 3 * len(used) // 4)]:
            row = rows[index]
            if (
                (not any(rows[index - 1]) or len(rows[first]) < len(row))
                and self.words(row) == len(self.typed) > 0
                and len(set(row) - {""}) >= max(self.usual, 2)
                and row != rows[first]
                and sum(map(bool, map(self.values, rows[first:index])))
                < (5 if self.words(rows[first]) else min(30, len(used) / 2))
            ):
                first = index
        return first

    def _names_periods(self, first: int) -> bool:
        """Whether the row is a header of years or months in order, or pandas' 0, 1, 2."""
        cells = [cell for cell in self.rows[first] if is_value(cell)]
        below = [cell for cell in self.rows[-1] if is_value(cell)]
        in_order = sorted(set(cells)) in (cells, cells[::-1])
        periods = all(map(_PERIOD.fullmatch, cells)) and not any(map(_PERIOD.fullmatch, below[:1]))
        counts = cells == [str(number) for number in range(len(cells))]
        return len(cells) > 1 and ((periods and in_order) or counts)

    def _join_headers(self, first: int, below: list[int], options: Options) -> int:
        """Take in a header of several rows, and give the index of the topmost."""
        rows, header = self.rows, self.header
        above = rows[first - 1] if first else []
        fills_gap = any(self.is_word(a) and not b for a, b in zip(above, header, strict=False))
        if fills_gap and 1 < filled(above) == sum(map(self.is_word, above)):
            self.header = _joined(above, header)
            return first - 1
        later = [rows[index] for index in below[3:]]

        def is_heading(index: int) -> bool:
            """Whether the row has no value, nor a word that the data has too, such as ND."""
            row = rows[index]
            own = [c for c in self.typed if c < len(row) and self.is_word(row[c])]
            recurs = any(row[c] == other[c] for other in later for c in own if c < len(other))
            return bool(self.typed) and not (
                self.values(row) or recurs or any(map(_ABSENT.match, row))
            )

        extra = list(takewhile(is_heading, below[: min(3, len(below) - 2)]))
        second = rows[extra[0]] if extra else []
        names_more = any(b and not a for a, b in zip(header[1:], second[1:], strict=False))
        if names_more or len(set(second) - {""}) > len(set(header) - {""}):
            self.start = extra.pop(0) + 1
            if len(set(second) - {""}) < self.usual:
                self.header = _joined(header, second)
            else:  # The upper row only names groups of columns.
                self.header, first = list(second), self.start - 1
        # Units or questions. A label beside one word throughout is a case without measurements.
        for index in extra:
            row = rows[index]
            words = {row[c] for c in self.typed if c < len(row) and self.is_word(row[c])}
            labelled = sum(map(self.is_word, row)) > self.words(row)
            if len(self.typed) < 2 or len(words) <= labelled:
                break
            options.left_out([row], "under the header", " To keep it, set skip_rows=.")
            self.start = index + 1
        return first


def _joined(upper: Row, lower: Row) -> list[str]:
    """Names from a row of questions, each over one or more columns, and a row of their options."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    groups = list(accumulate(pairs, lambda left, pair: pair[0] or left, initial=""))[1:]
    spans = Counter(groups)
    return [
        f"{group}: {option}" if group and option and spans[group] > 1 else top or option
        for group, (top, option) in zip(groups, pairs, strict=True)
    ]
