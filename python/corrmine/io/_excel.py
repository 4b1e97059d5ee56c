"""Workbooks: xlsx, xls and ods."""

import re
import zipfile
from typing import TYPE_CHECKING, Literal

import polars as pl

from ..errors import InputError, LimitError, unknown
from ._cells import PADDING, type_columns
from ._layout import SAMPLE_ROWS, find_layout, trim
from ._numbers import GROUPED_BY_POINTS
from ._options import Options
from ._source import DAMAGED, MAX_CELLS, MAX_UNPACKED, Source

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_LEAST_TABLE = (10, 2)


def read_excel(source: Source, options: Options) -> pl.DataFrame:
    import fastexcel

    try:
        _check_size(source)
        book = fastexcel.read_excel(source.read())
        grid, separator = _grid(book, _choose_sheet(book, options), options)
    except InputError:
        raise
    except (fastexcel.FastExcelError, *DAMAGED) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"It is damaged, has a password, or is no workbook: {cause}") from error
    grid = grid.slice(min(options.skip_rows or 0, grid.height))
    rows = [[(cell or "").strip(PADDING) for cell in row] for row in grid.head(SAMPLE_ROWS).rows()]
    layout = find_layout(rows, options)
    grid.columns = layout.names(grid.width)
    return type_columns(trim(grid.slice(layout.start), layout, options), options, separator)


def _choose_sheet(book: "ExcelReader", options: Options) -> "ExcelSheet":
    """The sheet that was asked for, or else the first that holds a table."""

    def load(name: str) -> "ExcelSheet":
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    names = book.sheet_names
    if options.sheet is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        asked = str(options.sheet)
        if asked not in names and asked not in by_position:
            raise unknown("sheet", options.sheet, names)
        return load(asked if asked in names else by_position[asked])
    best = None
    for sheet in map(load, names):
        if sheet.visible != "visible":
            continue
        is_table = sheet.height >= _LEAST_TABLE[0] and sheet.width >= _LEAST_TABLE[1]
        if best is None or is_table or sheet.height * sheet.width > best.height * best.width:
            best = sheet
        if is_table:
            break
    if best is None:
        raise InputError("It has no visible sheet. Name one with sheet= (--sheet).")
    if len(names) > 1:
        options.notes.append(
            f"Sheet {best.name!r} was read, of {len(names)}. Choose another with sheet= (--sheet)."
        )
    return best


def _grid(book: "ExcelReader", sheet: "ExcelSheet", options: Options) -> tuple[pl.DataFrame, str]:
    """Every cell as text, and the separator of a CSV file that would spell its numbers alike."""
    # One stray cell far to the right brings thousands of empty columns.
    filled = {index: text for index, text in enumerate(sheet.to_polars()) if text.count()}
    if not filled:
        return pl.DataFrame(), ","

    def load(dtype: Literal["float", "boolean"]) -> list[pl.Series]:
        typed = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        return [typed.to_series(index) for index in filled]

    # As text, a number comes rounded to nine decimals, so the sheet is loaded both ways.
    columns = [
        values.cast(pl.String).zip_with(
            (text.cast(pl.Float64, strict=False) != values).fill_null(False), text
        )
        for text, values in zip(filled.values(), load("float"), strict=True)
    ]
    commas = any(text.str.contains(r"^\W*[\d. ]+,\d{1,2}\W*$").any() for text in columns)
    if options.decimal == "." or not (options.decimal or commas):
        return pl.DataFrame(columns), ","
    # Some numbers are typed as text, where 2.125 may be 2125. True numbers, the cells that also
    # load as Booleans, are respelled so that they cannot be taken that way.
    old, new = (r"\.", ",") if options.decimal else (f"^{GROUPED_BY_POINTS}$", "${0}0")
    pairs = zip(columns, load("boolean"), strict=True)
    respelled = [text.str.replace(old, new).zip_with(t.is_not_null(), text) for text, t in pairs]
    return pl.DataFrame(respelled), ";"


def _check_size(source: Source) -> None:
    """Refuse a sheet with cells so far apart that its grid would not fit in memory."""
    if source.read(2) != b"PK":
        return
    with source.stream() as stream, zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise LimitError(f"It unpacks to more than {MAX_UNPACKED >> 30} GiB.")
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as sheet:
                stated = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if stated and _cells([stated.groups()]) <= MAX_CELLS:
                continue
            # The stated range counts cells that are only formatted, which take no memory.
            filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(name))
            if _cells(filled) > MAX_CELLS:
                raise LimitError(
                    f"A sheet spans more than {MAX_CELLS:,} cells. "
                    "Delete any stray cells far from the table."
                )


def _cells(corners: list[tuple[bytes, ...]]) -> int:
    letters = max({corner[0] for corner in corners}, key=lambda x: (len(x), x), default=b"")
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(width * max((int(corner[1]) for corner in corners), default=0))
