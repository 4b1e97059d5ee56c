"""CSV and its relatives.

The first rows show the separator, the layout and the likely types. Polars then parses the file
straight into those types. If a later row disagrees, it parses the file as text; and what it
rejects even so (stray quotes, ragged rows) goes through the lenient ``csv`` module.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from mmap import ACCESS_READ, mmap
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import polars as pl

from ..errors import InputError
from ._cells import MISSING, PADDING, type_columns
from ._layout import SAMPLE_ROWS, find_layout, is_value, trim
from ._numbers import has_only_decimal_commas, is_decimal
from ._options import BLANKS, Options
from ._source import HEAD, Source

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = "\t;|,"
_SAMPLE_CELLS = 20_000
_SAMPLE_CHARACTERS = 8192
_DETECTING = Lock()  # CleverCSV sets a process-wide limit while it works.
_PREAMBLE = re.compile(r'(?i)(?:```\w*\n)?(?:"?sep=(.)"?[,;\t]*\n)?')
_NATIVE: dict[str, pl.DataType] = {
    r"[-+]?\d{1,18}": pl.Int64(),
    r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?": pl.Float64(),
    r"\d{4}-\d\d-\d\d": pl.Date(),
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?": pl.Datetime("us"),
}


def read_delimited(source: Source, options: Options) -> pl.DataFrame:
    # The default of 128 KiB is less than a cell may hold. The setting is process-wide.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        head = _plain_head(source)
        frame = None if head is None else _Text(head, options).parse(source.content)
        if frame is None:
            options.notes.clear()
            whole = _Text(source.text(), options)
            frame = whole.parse(whole.text.encode())
            if frame is None:
                frame = whole.parse_leniently()
        return frame
    finally:
        csv.field_size_limit(limit)


def _plain_head(source: Source) -> str | None:
    """The first lines, if they show a file that Polars can take as it is."""
    if source.encoding not in ("utf-8", "utf-8-sig"):
        return None
    size = HEAD
    while len(head := source.read(size)) == size:
        if head.count(b"\n") > 40:
            head = head[: head.rindex(b"\n") + 1]
            break
        size *= 4
    try:
        text = head.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        return None
    return None if "\r" in text else text


class _Text:
    """A delimited text, or its first lines, and what they show."""

    def __init__(self, text: str, options: Options) -> None:
        self.text, self.options = text, options
        preamble = _PREAMBLE.match(text)
        assert preamble is not None
        skipped = options.skip_rows or preamble[0].count("\n")
        lines = _lines(text, skipped)
        comments = []
        for line in lines if options.skip_rows is None else ():
            if line.strip() and not re.match(r"#[#\s!]|#$", line):
                break
            comments.append(line)
        skipped += len(comments)
        sample = list(islice(_lines(text, skipped), 30))
        self.separator = options.separator or preamble[1] or _find_separator(sample)

        rows, ends = [], [skipped]
        reader = _reader(_lines(text, skipped), self.separator)
        for row in islice(reader, SAMPLE_ROWS):
            rows.append([cell.strip(PADDING) for cell in row])
            ends.append(skipped + reader.line_num)
            if len(rows) >= 20 and len(rows) * len(row) > _SAMPLE_CELLS:
                break
        # NumPy writes the header as a comment.
        if comments and rows and options.header is not False and any(map(is_value, rows[0])):
            last = re.sub("^#+ (?!of )", "", comments[-1])
            names = next(_reader(iter([last]), self.separator), [])
            if len(names) == len(rows[0]) > 1:
                rows.insert(0, [name.strip(PADDING) for name in names])
                ends.insert(0, skipped)
        self.layout = find_layout(rows, options)
        self.skipped = ends[self.layout.start]
        self.sample = rows[self.layout.start :]
        header = self.layout.header
        widths = {len(row) for row in self.sample if any(row)}
        if header and widths == {len(header) + 1} and text.startswith('"'):
            labels = {row[0] for row in self.sample if row and row[-1]}
            if len(labels) == len(self.sample):
                header.insert(0, "")  # R gives its column of row names no header cell.
        self.width = len(header) if header else max(widths, default=0)
        self.names = self.layout.names(self.width)
        # Google Sheets separates with commas even where 1.250 is a thousand and "0,5" a half.
        cells = {cell for row in self.sample for cell in row}
        continental = self.separator == "," and has_only_decimal_commas(cells)
        self.hint = ";" if continental else self.separator

    def parse(self, content: Path | bytes) -> pl.DataFrame | None:
        """The table, or None if the content is too irregular for Polars."""
        padded_quote = re.search(f'{re.escape(self.separator)} +"', self.text[:HEAD])
        if self.separator == BLANKS or not self.separator.isascii() or padded_quote:
            return None
        sample = islice(zip_longest(*self.sample, fillvalue=""), self.width)
        columns = dict(zip(self.names, map(set, sample), strict=False))
        mark = "," if self._has_decimal_commas(columns.values(), content) else "."
        as_text = dict.fromkeys(self.names, pl.String())
        native: dict[str, pl.DataType] = dict(as_text)
        nulls: dict[str, str] = {}
        for name, distinct in columns.items():
            native[name] = self._native_type(name, distinct - MISSING, mark)
            if native[name] != pl.String and (spellings := distinct & MISSING - {""}):
                nulls[name] = min(spellings)
        for schema, null_values in ((native, nulls), (as_text, {})):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
                frame = pl.read_csv(
                    content,
                    has_header=False,
                    separator=self.separator,
                    skip_lines=self.skipped,
                    schema=schema,
                    null_values=null_values or None,
                    decimal_comma=mark == ",",
                    glob=False,
                )
                break
        else:
            return None
        return self._finish(frame, mark)

    def _has_decimal_commas(self, columns: Iterable[set[str]], content: Path | bytes) -> bool:
        """Whether Polars may parse decimal commas. It would take a late 1.234 for a decimal too."""
        if self.separator == "," or not any(
            re.fullmatch(r"-?\d+,\d+", cell) for cells in columns for cell in islice(cells, 5)
        ):
            return False
        if isinstance(content, bytes):
            return not _may_group_by_points(content)
        with content.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
            return not _may_group_by_points(data)

    def _native_type(self, name: str, cells: set[str], mark: str) -> pl.DataType:
        if not cells or name in self.options.text_columns:
            return pl.String()
        joined = "\n".join(cells) + "\n"
        if mark == ",":
            joined = joined.replace(".", "!").replace(",", ".")
        for pattern, dtype in _NATIVE.items():
            if re.fullmatch(f"(?a:{pattern}\n)++", joined):
                if dtype == pl.Float64 and not is_decimal(
                    mark, cells, self.options.decimal, self.hint
                ):
                    break
                if dtype.is_temporal() and self.options.missing(name):
                    break
                return dtype
        return pl.String()

    def parse_leniently(self) -> pl.DataFrame:
        """The table, from a text that holds the whole file."""
        mark = re.escape(self.separator)
        try:
            frame = self._split(self.text)
        except InputError:
            frame = self._split(re.sub(f'(?m)" +(?={mark}|$)', '"', self.text))
        return self._finish(frame)

    def _split(self, text: str) -> pl.DataFrame:
        reader = _reader(_lines(text, self.skipped), self.separator, strict=True)
        schema = dict.fromkeys(self.names, pl.String)
        parts, rows, line = [], [], self.skipped + 1
        try:
            for row in reader:
                if any(cell.strip(PADDING) for cell in row[self.width :]):
                    raise InputError(
                        f"Line {line} has {len(row)} cells, and the table has {self.width} "
                        f"columns. Put quotes around any cell that holds {self.separator!r}, or "
                        "set separator= (--separator) or skip_rows= (--skip-rows)."
                    )
                if row:
                    rows.append(row[: self.width] + [""] * (self.width - len(row)))
                if len(rows) * self.width > 500_000:
                    parts.append(pl.DataFrame(rows, schema, orient="row"))
                    rows = []
                line = self.skipped + reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"The row at line {line} opens a quote that does not close at the end of its "
                'cell. A quote inside a quoted cell is written twice: "".'
            ) from None
        return pl.concat([*parts, pl.DataFrame(rows, schema, orient="row")])

    def _finish(self, frame: pl.DataFrame, mark: str = ".") -> pl.DataFrame:
        table = trim(frame, self.layout, self.options)
        return type_columns(table, self.options, self.hint, mark)


def _may_group_by_points(data: bytes | mmap) -> bool:
    first = data.find(b".")
    return first >= 0 and re.compile(rb"\.\d{3}(?!\d)").search(data, first) is not None


def _lines(text: str, skipped: int) -> Iterator[str]:
    return islice((found[0] for found in re.finditer(r".*\n|.+", text)), min(skipped, 2**62), None)


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> "Reader":
    if separator == BLANKS:
        lines = ("" if line.startswith("#") else line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """The separator that the first lines show."""
    filled = [line.strip() for line in lines if line.strip()]
    if re.fullmatch(r"[^\W\d][^,;|\t\n]*(\n-?\d+(,\d+)?)+", "\n".join(filled)):
        return ";"  # One column, perhaps with decimal commas.

    def is_even(separator: str, lines: list[str]) -> bool:
        widths = {len(row) for row in _reader(iter(lines), separator) if "".join(row).strip()}
        return len(widths) == 1 and widths != {1}

    # CleverCSV knows no runs of blanks. R's header is one cell short.
    counts = {mark: sum(mark in line for line in filled) for mark in _SEPARATORS}
    if (
        2 * max(counts.values()) <= len(filled)
        and any(is_value(cell) for line in filled for cell in line.split()[:50])
        and is_even(BLANKS, filled[filled[0].startswith('"') :])
    ):
        return BLANKS
    # Left to itself, CleverCSV splits a column of lists, such as a;b;c;d, rather than the table.
    marks = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    for rows in (lines, lines[len(lines) // 2 :]):
        marks = [mark for mark in marks if is_even(mark, rows)] or marks
    if len(marks) < 2:
        return marks[0] if marks else ","
    import clevercsv

    # It refuses NUL, and the comma of a name such as "Weight, kg" would mislead it.
    sample = re.sub("\0|, ", " ", "".join(lines)[:_SAMPLE_CHARACTERS])
    with _DETECTING:
        dialect = clevercsv.Detector().detect(sample, marks, method="consistency")
    return dialect.delimiter if dialect and dialect.delimiter else marks[0]
