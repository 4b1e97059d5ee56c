"""Workbooks: xlsx, xls and ods. Each cell is spelled as text, and read as in a CSV file."""

from functools import cache
from typing import Any

import polars as pl

from ..errors import InputError, unknown
from ._cells import PADDING
from ._layout import SAMPLE_ROWS, Layout
from ._numbers import GROUPED_BY_POINTS
from ._options import Options
from ._sheet_xml import check_size, merges_and_times
from ._source import DAMAGED, Source
from ._table import make_table

Columns = dict[int, pl.Series]


def read_excel(source: Source, options: Options) -> pl.DataFrame:
    import fastexcel

    try:
        check_size(source)
        book = fastexcel.read_excel(source.read())
        sheet = _choose_sheet(book, options)
        columns, separator = _spelled(book, sheet, options)
        grid = pl.DataFrame(list(_declared(columns, source, sheet).values()))
    except InputError:
        raise
    except (fastexcel.FastExcelError, SyntaxError, KeyError, *DAMAGED) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"It is damaged, has a password, or is no workbook: {cause}") from error
    grid = grid.slice(min(options.skip_rows or 0, grid.height))
    rows = [[(cell or "").strip(PADDING) for cell in row] for row in grid.head(SAMPLE_ROWS).rows()]
    layout = Layout(rows, options)
    grid.columns = layout.names(grid.width)
    return make_table(grid.slice(layout.start), layout, options, separator)


def _load(book: Any, name: str, dtype: str | None, **more: int) -> Any:
    return book.load_sheet(name, header_row=None, dtypes=dtype, **{"skip_rows": 0} | more)


def _choose_sheet(book: Any, options: Options) -> Any:
    """The sheet that was asked for, or the first with ten rows of numbers, or the largest."""
    names = book.sheet_names
    if options.sheet is not None:
        known = {str(place): name for place, name in enumerate(names, 1)} | {n: n for n in names}
        if str(options.sheet) not in known:
            raise unknown("sheet", options.sheet, names)
        return _load(book, known[str(options.sheet)], "string")
    visible = []
    for sheet in (_load(book, name, "string") for name in names):
        if sheet.visible == "visible":
            visible.append(sheet)
            numbers = (text.str.contains(r"^\W?[\d.,]+$").sum() for text in sheet.to_polars())
            if sheet.width > 1 and any(count >= 9 for count in numbers):
                visible = [sheet]
                break
    if not visible:
        raise InputError("It has no visible sheet. Name one with sheet= (--sheet).")
    best = max(visible, key=lambda sheet: sheet.height * sheet.width)
    if len(names) > 1:
        options.notes.append(
            f"Sheet {best.name!r} was read, of {len(names)}. Choose another with sheet= (--sheet)."
        )
    return best


def _spelled(book: Any, sheet: Any, options: Options) -> tuple[Columns, str]:
    """The cells by column, and the separator of a CSV file that would spell its numbers alike."""
    places = [column.absolute_index for column in sheet.selected_columns]

    @cache
    def load(dtype: str) -> Columns:
        return dict(zip(places, _load(book, sheet.name, dtype).to_polars(), strict=True))

    @cache
    def dtypes_in(row: int) -> dict[int, str]:
        columns = _load(book, sheet.name, None, skip_rows=row, n_rows=1).selected_columns
        return {column.absolute_index: column.dtype for column in columns}

    columns = {}
    # One stray cell far to the right brings thousands of empty columns.
    for place, text in zip(places, sheet.to_polars(), strict=True):
        if not text.count():
            continue
        # As text, a number comes rounded to nine decimals, and a duration as a day near 1900.
        values = load("float")[place]
        differs = text.cast(pl.Float64, strict=False) != values
        if (values.abs() >= 2**53).any():
            differs |= load("boolean")[place].is_not_null() & (values.abs() >= 2**53)
        text = values.cast(pl.String).zip_with(differs.fill_null(False), text)
        early = text.str.contains(r"^(18|19[0-2])\d+-\d\d-\d\d ").arg_true()
        if early.len() and dtypes_in(early[0]).get(place) == "duration":
            spans = load("duration")[place].dt.total_milliseconds() / 1000
            text = ("PT" + spans.cast(pl.String) + "S").str.replace("PT-", "-PT").fill_null(text)
        columns[place] = text.alias(str(place))
    commas = any(text.str.contains(r"^\W*[\d. ]+,\d{1,2}\W*$").any() for text in columns.values())
    if options.decimal == "." or not (options.decimal or commas):
        return columns, ","
    # Some numbers are typed as text, where 2.125 may be 2125. True numbers, the cells that also
    # load as Booleans, are respelled so that they cannot be taken that way.
    old, new = (r"\.", ",") if options.decimal else (f"^{GROUPED_BY_POINTS}$", "${0}0")
    return {
        place: text.str.replace(old, new).zip_with(load("boolean")[place].is_not_null(), text)
        for place, text in columns.items()
    }, ";"


def _declared(columns: Columns, source: Source, sheet: Any) -> Columns:
    """``columns`` with the times of an ods file, and a merged cell's value in all of its cells."""
    merges, times = merges_and_times(source, sheet.name)
    cells = {place: text.to_list() for place, text in columns.items() if merges or times}
    for (row, place), time in times.items():
        cells.setdefault(place, [None] * sheet.height)[row] = time
    for top, left, bottom, right in merges:
        if left in cells and top < sheet.height:
            # A title or a remark is alone in its row, and stays one cell.
            alone = sum(column[top] is not None for column in cells.values()) == 1
            rows = min(bottom + 1, sheet.height) - top
            for place in (p for p in cells if left <= p <= (left if alone else right)):
                cells[place][top : top + rows] = [cells[left][top]] * rows
    return {p: pl.Series(str(p), cells[p], pl.String) for p in sorted(cells)} or columns
