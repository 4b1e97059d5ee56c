"""CSV and its relatives.

The first rows show the separator, the layout and the columns of plain numbers. Polars splits a
regular file, and the ``csv`` module one with stray quotes, ragged rows or runs of blanks.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby, islice, zip_longest
from typing import Any

import numpy as np
import polars as pl

from .._core import oddities
from .._runtime import thread_count
from ..errors import InputError
from ._cells import MISSING, PADDING
from ._layout import SAMPLE_ROWS, Layout, is_value
from ._numbers import marks_shown, may_be_numbering
from ._options import BLANKS, Options
from ._source import HEAD, Source
from ._table import make_table

_SAMPLE_CELLS = 20_000
_PREAMBLE = re.compile(r'(?i)(?:```\w*\n)?(?:"?sep=(.)"?[,;\t]*\n)?')
_WHOLE = r"(?!0\d\d)[-+]?\d{1,18}"
_REAL = r"(?!0\d\d)[-+]?(?:\d{1,15}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_OPEN_QUOTE = (
    "The row at line {} opens a quote that does not close at the end of its cell. "
    'A quote inside a quoted cell is written twice: "".'
)


def read_delimited(source: Source, options: Options) -> pl.DataFrame:
    # The default of 128 KiB is less than a cell may hold. The setting is process-wide.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        plain = source.is_plain and source.head
        frame = _Text(source.head, options).parse(source) if plain else None
        if frame is None:
            options.notes.clear()
            whole = _Text(source.text(), options)
            frame = whole.parse(Source(io.StringIO(whole.text), options))
        return whole.split() if frame is None else frame
    finally:
        csv.field_size_limit(limit)


class _Text:
    """A delimited text, or its first lines, and what they show."""

    def __init__(self, text: str, options: Options) -> None:
        self.text, self.options = text, options
        preamble = _PREAMBLE.match(text)
        assert preamble is not None
        skipped = options.skip_rows or preamble[0].count("\n")
        comments = []
        for line in _lines(text, skipped) if options.skip_rows is None else ():
            if line.strip() and not re.match(r"#[#\s!]|#$", line):
                break
            comments.append(line.strip())
        skipped += len(comments)
        self.separator = options.separator or preamble[1] or _find_separator(_lines(text, skipped))
        rows, ends = [], [skipped]
        reader = _reader(_lines(text, skipped), self.separator)
        for row in islice(reader, SAMPLE_ROWS):
            rows.append([cell.strip(PADDING) for cell in row])
            ends.append(skipped + reader.line_num)
            if len(rows) >= 20 and len(rows) * len(row) > _SAMPLE_CELLS:
                break
        # NumPy writes the header as a comment.
        if comments and rows and options.header is not False and any(map(is_value, rows[0])):
            [names] = _reader([re.sub("^#+ (?!of )", "", comments[-1])], self.separator)
            if len(names) == len(rows[0]) > 1:
                rows.insert(0, [name.strip(PADDING) for name in names])
                ends.insert(0, skipped)
                comments.pop()
        options.left_out(([line] for line in comments), "of comments")
        self.layout = Layout(rows, options)
        for row, end in zip(rows[: self.layout.start], ends, strict=False):
            # A stray quote puts rows of data into one cell of a title or of the header.
            lines = (line for cell in row for line in cell.split("\n")[1:] if line[:1] != "(")
            inner = [line.split(self.separator) for line in lines]
            is_long = sum(len(cells) >= max(len(row), 2) for cells in inner) > 5
            if is_long or any(len(cells) > 1 and all(map(is_value, cells)) for cells in inner):
                raise InputError(_OPEN_QUOTE.format(end + 1))
        self.skipped, self.sample = ends[self.layout.start], rows[self.layout.start :]
        header, used = self.layout.header, [row for row in self.sample if any(row)]
        named = {row[0] for row in used if len(row) == len(header) + 1}
        if header and len(named) == len(used) > 1 and any(row[-1] for row in used):
            header.insert(0, "")  # R gives its column of row names no header cell.
        self.names = self.layout.names(len(header) or max(map(len, used), default=0))

    def parse(self, source: Source) -> pl.DataFrame | None:
        """The table, or None if the content is too irregular for Polars."""
        separator, data = self.separator, source.data
        if min(map(len, filter(any, self.sample[:-5])), default=0) >= len(self.names):
            tail = _reader(data[-4096:].decode(errors="ignore").splitlines()[-20:], separator)
            self.layout.short_lines = {row[0] for row in tail if 0 < len(row) < len(self.names)}
        padded_quote = re.search(f'{re.escape(separator)} +"', self.text[:HEAD])
        if separator == BLANKS or not separator.isascii() or padded_quote:
            return None
        sample = zip_longest(*self.sample, fillvalue="")
        columns = dict(zip(self.names, map(set, sample), strict=False))
        shown = marks_shown(cell for row in self.sample[:20] for cell in row[:100])
        mark = self.options.decimal or (max(shown) if shown else "." * (separator == ","))
        # Polars would take a late 1.234 among decimal commas for a decimal too.
        grouped = mark == "," and data.find(b".") >= 0 and re.search(rb"\.\d{3}(?!\d)", data)
        # A column of lists, such as 1,3 and 2,4, must be looked at as text.
        short = mark == "," and not re.search(r",\d{3}|\b0,\d|\d{3},\d", self.text[:HEAD])
        mark = "" if grouped or short or mark == separator else mark
        plain = {name: self._plain_type(name, columns.get(name), mark) for name in self.names}
        zeros, untidy = oddities(np.frombuffer(data, "u1"), ord(separator), thread_count(None))
        wholes = [name for name in columns if plain[name] == pl.Int64]
        if zeros and any(len(cell) > 2 for name in wholes for cell in columns[name]):
            plain |= dict.fromkeys(wholes, pl.String)  # Polars would read 01067 as 1067.
        numeric = (name for name in columns if plain[name] != pl.String)
        nulls = {name: min(found) for name in numeric if (found := columns[name] & MISSING - {""})}
        how: dict[str, Any] = {"separator": separator, "skip_lines": self.skipped, "glob": False}
        how |= {"has_header": False, "decimal_comma": mark == ","}
        for schema, missing in ((plain, nulls or None), (dict.fromkeys(plain, pl.String), None)):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
                cells = pl.read_csv(source.content, schema=schema, null_values=missing, **how)
                break
        else:
            return None
        if data.find(b'"') >= 0:
            # A cell that spans lines and holds a row's separators may come of a stray quote.
            texts = (column for column in cells if column.dtype == pl.String)
            for tall in (text.filter(text.str.contains("\n", literal=True)) for text in texts):
                if (tall.str.count_matches(separator, literal=True) >= cells.width - 1).any():
                    return None
                untidy |= not tall.is_empty()
        self.options.is_tidy = not untidy
        return make_table(cells, self.layout, self.options, separator, mark)

    def _plain_type(self, name: str, cells: set[str] | None, mark: str) -> type[pl.DataType]:
        cells = (cells or set()) - MISSING
        joined = "\n".join(cells).translate({ord("."): "!", ord(mark or "!"): "."}) + "\n"
        if name in self.options.text_columns or (mark == "." and may_be_numbering(cells)):
            return pl.String
        if re.fullmatch(f"(?a:{_WHOLE}\n)++", joined):
            return pl.Int64
        return pl.Float64 if mark and re.fullmatch(f"(?a:{_REAL}\n)++", joined) else pl.String

    def split(self) -> pl.DataFrame:
        """The table, from a text that holds the whole file."""
        schema, width, parts = dict.fromkeys(self.names, pl.String), len(self.names), []
        rows = ((row + [""] * width)[:width] for row in self._rows())
        while batch := list(islice(rows, 1 + 500_000 // max(width, 1))):
            parts.append(pl.DataFrame(batch, schema, orient="row"))
        cells = pl.concat([pl.DataFrame(schema=schema), *parts])
        return make_table(cells, self.layout, self.options, self.separator)

    def _rows(self) -> Iterator[list[str]]:
        layout, separator, width = self.layout, self.separator, len(self.names)
        lines = list(_lines(self.text, self.skipped))
        if separator == BLANKS:
            self.options.left_out(([line] for line in lines if line[0] == "#"), "of comments")
        elif re.search(f'" +{re.escape(separator)} +"', self.text[:HEAD]):
            lines = [re.sub(f'" +(?={re.escape(separator)}|$)', '"', line) for line in lines]
        reader, done = _reader(lines, separator, strict=True), 0
        try:
            for row in reader:
                own, place = lines[done : reader.line_num], self.skipped + done + 1
                done = reader.line_num
                apart = [line.rstrip("\n").split(separator) for line in own if len(own) > 1]
                are_rows = all(len(r) == width > 1 and not layout.words(r) for r in apart)
                if are_rows and len(apart) > (1 if layout.typed else 2):
                    self.options.notes.append(f"The quote at line {place} was taken as text.")
                    yield from apart
                elif not any(cell.strip(PADDING) for cell in row[width:]):
                    yield row
                elif len(lines) - done < 20 and layout.typed and not layout.values(row):
                    yield [separator.join(row)]  # A remark under the table.
                else:
                    raise InputError(
                        f"Line {place} has {len(row)} cells, and the table has {width} columns. "
                        f"Put quotes around any cell that holds {separator!r}, or set "
                        "separator= (--separator) or skip_rows= (--skip-rows)."
                    )
        except csv.Error:
            raise InputError(_OPEN_QUOTE.format(self.skipped + done + 1)) from None


def _lines(text: str, skipped: int) -> Iterator[str]:
    return islice((found[0] for found in re.finditer(r".*\n|.+", text)), skipped, None)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == BLANKS:
        lines = ("" if line.startswith("#") else line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(text: Iterator[str]) -> str:
    """The separator that gives the longest run of rows of one width; at a tie, the rarer one."""
    lines = list(islice(filter(str.strip, text), SAMPLE_ROWS))
    lines = lines[:20] if sum(map(len, lines)) > HEAD // 2 else lines
    if re.fullmatch(r"[^\W\d][^,;|\t\n]*(\n-?\d+(,\d+)?)+\n?", "".join(lines)):
        return ";"  # One column, perhaps with decimal commas.

    def evenness(mark: str) -> tuple[int, int]:
        rows = _reader(lines, mark) if any(mark in line for line in lines) else ()
        runs = [len(list(run)) for width, run in groupby(map(len, rows)) if width > 1]
        return max(runs, default=0), sum(runs)

    scores = {mark: evenness(mark) for mark in "\t;|,"}
    best = max(scores, key=scores.__getitem__)
    if 2 * scores[best][1] > len(lines) or not lines:
        return best
    # R's header is one cell short, and ELKI's labels are optional.
    cells = [cell for line in lines[-20:] for cell in line.split()[:50]]
    share = sum(map(is_value, cells)) / len(cells)
    is_even = evenness(BLANKS)[0] >= 0.8 * (len(lines) - 1)
    several = len(lines[0].split()) > 1 or lines[0].startswith('"')
    if several and (share > 0.5 or (share and is_even)):
        return BLANKS
    return best if scores[best][0] else ","
