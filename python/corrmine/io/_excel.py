"""Workbooks: xlsx, xls and ods. Each cell is spelled as text, and read as in a CSV file."""

import datetime as dt
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any
from xml.etree.ElementTree import Element, fromstring
from zipfile import BadZipFile, ZipFile

import polars as pl

from ..errors import InputError, LimitError, unknown
from ._cells import PADDING
from ._layout import SAMPLE_ROWS, Layout
from ._options import Options
from ._source import MAX_CELLS, MAX_UNPACKED, Source
from ._table import make_table

_DAMAGED = SyntaxError, LookupError, OSError, EOFError, ValueError, RuntimeError, zlib.error
_COMMAS = re.compile(r"(?m)^[^\w\n]*[\d. ]+,\d{1,2}[^\w\n]*$")


def read_excel(source: Source, options: Options) -> pl.DataFrame:
    from python_calamine import CalamineError, load_workbook

    try:
        data = source.data[:]
        archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        ods = archive if archive and "content.xml" in _checked_members(archive) else None
        sheet, rows = _choose_sheet(load_workbook(io.BytesIO(data)), options, not ods)
        merges = _open_document(ods, sheet.name, rows) if ods else sheet.merged_cell_ranges
    except InputError:
        raise
    except (CalamineError, BadZipFile, *_DAMAGED) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"It is damaged, has a password, or is no workbook: {cause}") from error
    # One stray cell far to the right brings thousands of empty columns.
    every = enumerate(zip(*rows, strict=True))
    columns = {place: list(cells) for place, cells in every if cells.count("") < len(cells)}
    for (top, left), (bottom, right) in merges:
        if left in columns and top < len(rows):
            # A title or a remark is alone in its row, and stays one cell.
            alone = sum(column[top] != "" for column in columns.values()) == 1
            height = min(bottom + 1, len(rows)) - top
            for place in (p for p in columns if left <= p <= (left if alone else right)):
                columns[place][top : top + height] = [columns[left][top]] * height
    words = "\n".join(cell for cells in columns.values() for cell in cells if type(cell) is str)
    mark = options.decimal or ("," if "," in words and _COMMAS.search(words) else "")
    spelled = {str(place): _spelled(cells, mark, options) for place, cells in columns.items()}
    grid = pl.DataFrame(spelled).slice(min(options.skip_rows or 0, len(rows)))
    head = [[(cell or "").strip(PADDING) for cell in row] for row in grid.head(SAMPLE_ROWS).rows()]
    layout = Layout(head, options)
    grid.columns = layout.names(grid.width)
    return make_table(grid.slice(layout.start), layout, options, ";" if mark == "," else ",")


def _choose_sheet(book: Any, options: Options, merges: bool) -> tuple[Any, list[list[Any]]]:
    """The sheet that was asked for, or the first with a column of nine numbers, or the largest."""
    names = book.sheet_names
    shown = [tab.name for tab in book.sheets_metadata if str(tab.visible).endswith("Visible")]
    if options.sheet is not None:
        known = {str(place): name for place, name in enumerate(names, 1)} | {n: n for n in names}
        if str(options.sheet) not in known:
            raise unknown("sheet", options.sheet, names)
        shown = [known[str(options.sheet)]]
    if not shown:
        raise InputError("It has no visible sheet. Name one with sheet= (--sheet).")
    found = []
    for sheet in (book.get_sheet_by_name(name, load_merged_cells=merges) for name in shown):
        found.append((sheet, rows := sheet.to_python(skip_empty_area=False)))
        columns = zip(*rows[:SAMPLE_ROWS], strict=True)
        numbers = (sum(bool(re.fullmatch(r"\W?[\d.,]+", str(c))) for c in own) for own in columns)
        if sheet.width > 1 and any(count >= 9 for count in numbers):
            del found[:-1]
            break
    sheet, rows = max(found, key=lambda pair: pair[0].height * pair[0].width)
    if len(names) > 1 and options.sheet is None:
        options.notes.append(
            f"Sheet {sheet.name!r} was read, of {len(names)}. Choose another with sheet= (--sheet)."
        )
    return sheet, rows


def _spelled(cells: list[Any], mark: str, options: Options) -> pl.Series:
    def spell(cell: object) -> str | None:
        if isinstance(cell, dt.timedelta):
            return f"{'-' * (cell.days < 0)}PT{abs(cell.total_seconds())}S"
        return str(cell) or None

    numbers = pl.Series([cell if type(cell) is float else None for cell in cells], dtype=pl.Float64)
    text = numbers.cast(pl.String).str.strip_suffix(".0")
    if mark == ",":
        # Some numbers are typed as text, where 2.125 may be 2125. A true one must not be taken so.
        text = text.str.replace(*((r"\.", ",") if options.decimal else (r"\.\d{3}$", "${0}0")))
    others = [None if type(cell) is float else spell(cell) for cell in cells]
    return text.fill_null(pl.Series(others, dtype=pl.String))


def _checked_members(archive: ZipFile) -> list[str]:
    """The files in a workbook. A sheet whose grid would not fit in memory is refused."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise LimitError(f"It unpacks to more than {MAX_UNPACKED >> 30} GiB.")
    for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
        with archive.open(name) as sheet:
            stated = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
        if stated and _cells(stated) <= MAX_CELLS:
            continue
        # The stated range counts cells that are only formatted, which take no memory.
        if _cells(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(name))) > MAX_CELLS:
            raise LimitError(
                f"A sheet spans more than {MAX_CELLS:,} cells. "
                "Delete any stray cells far from the table."
            )
    return archive.namelist()


def _open_document(archive: ZipFile, sheet: str, rows: list[list[Any]]) -> list[Any]:
    """The corners of the merged cells of an ods sheet, whose times are put in ``rows``."""
    parts = [archive.read(n) for n in ("content.xml", "styles.xml") if n in archive.namelist()]
    if not re.search(rb"time-value|-spanned", parts[0]):
        return []
    book = [fromstring(part) for part in parts]
    # Times and durations have one type. The style of a duration lets its hours run past 23.
    styles = [_named(node) for part in book for node in part.iterfind("*/*")]
    spans = {style["name"] for style in styles if style.get("truncate-on-overflow") == "false"}
    spans |= {style["name"] for style in styles if style.get("data-style-name") in spans}
    table = next(t for t in book[0].iterfind(".//{*}table") if _named(t)["name"] == sheet)
    usual = dict(_repeated(table.iterfind(".//{*}table-column"), len(rows[0]) if rows else 0))
    merges = []
    for top, row in _repeated(table.iterfind(".//{*}table-row"), len(rows)):
        for left, node in _repeated(row, len(rows[0])):
            cell = _named(usual.get(left, node)) | _named(node)
            down, across = (int(cell.get(f"number-{k}-spanned", 1)) for k in ("rows", "columns"))
            if down * across > 1:
                merges.append(((top, left), (top + down - 1, left + across - 1)))
            if time := cell.get("time-value"):
                is_span = cell.get("style-name", cell.get("default-cell-style-name")) in spans
                clock = re.sub(r"^(-?)PT(\d+)H(\d\d)M([\d.]+)S$", r"\1\2:\3:\4", time)
                rows[top][left] = time if is_span else clock
    return merges


def _named(node: Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for key, value in node.items()}


def _repeated(nodes: Iterable[Element], most: int) -> Iterator[tuple[int, Element]]:
    """The first rows or columns by their places. One node may stand for many."""
    copies = (repeat(n, int(next((v for k, v in n.items() if "repeated" in k), 1))) for n in nodes)
    return zip(range(most), chain.from_iterable(copies), strict=False)


def _cells(corners: list[tuple[bytes, bytes]]) -> int:
    """The size of a grid that reaches these cells, each given as in AB12."""
    last = max({letters for letters, _ in corners}, key=lambda name: (len(name), name), default=b"")
    width: int = sum((code - 64) * 26**power for power, code in enumerate(reversed(last)))
    return width * max((int(row) for _, row in corners), default=0)
