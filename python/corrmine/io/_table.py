"""From the cells under a header to the table: without footers, totals and row numbers."""

import re
from functools import cache

import polars as pl
import polars.selectors as cs

from ._cells import PADDING, type_columns
from ._layout import Layout, filled
from ._options import Options, setting

_MOST_FOOTER_ROWS = 50
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totaal|totale|average|mean):?")
_REMARK = re.compile(r"(?i)#[# ]|```|\*|(source|note)s?:|\(\d+ rows")
_KEEP = f" To keep every row, pass {setting('skip_footer', 0)}."


def make_table(
    cells: pl.DataFrame, layout: Layout, options: Options, separator: str, mark: str = "."
) -> pl.DataFrame:
    """The table in its types. Each row that is not in it is blank, or named in a note."""
    cells = _without_repeated_headers(_without_flags(cells, options), layout, options)
    if options.skip_footer is None:
        end = _footer(cells, layout)
        options.left_out(cells[end:].rows(), "under the table", _KEEP)
    else:
        end = max(0, cells.height - options.skip_footer)
    cells, noted = cells.head(end), len(options.notes)
    table = type_columns(cells, options, separator, mark)
    if options.skip_footer is None and (totals := _totals(table)):
        # Their labels may have kept a column from being numbers.
        del options.notes[noted:]
        options.left_out(cells[totals].rows(), "of totals", _KEEP)
        kept = cells.filter(~pl.int_range(pl.len()).is_in(totals))
        table = type_columns(kept, options, separator, mark)
    labels = zip(table, [*layout.header, *[""] * table.width], strict=False)
    idle = [column.name for column, label in labels if not label and not column.count()]
    table = without_blank_rows(table)
    if layout.header[:1] == [""] and _is_index(index := table.to_series(0)):
        idle.append(index.name)
        if index[0] > 1 or (index.diff() != 1).any():
            options.notes.append("The unnamed first column was left out, as it numbers the rows.")
    return table.drop(cs.by_name(idle)) if idle else table


def without_blank_rows(table: pl.DataFrame) -> pl.DataFrame:
    if table.width and all(column.has_nulls() for column in table):
        return table.filter(pl.any_horizontal(pl.all().is_not_null()))
    return table


def _without_flags(cells: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Eurostat's values without their flags, as in "7.2 p". Its header names the format."""
    if not cells.width or not re.search(r"(?i)\\time(_period)?$", cells.columns[0]):
        return cells
    options.notes.append("Eurostat's flags, such as p for provisional, were left out.")
    return cells.with_columns((cs.string() - cs.first()).str.replace(r" [@a-zA-Z]+ *$", ""))


def _without_repeated_headers(
    cells: pl.DataFrame, layout: Layout, options: Options
) -> pl.DataFrame:
    named = [(column, name) for column, name in zip(cells, layout.header, strict=False) if name]
    if len(named) < 2 or any(column.dtype != pl.String for column, _ in named):
        return cells
    repeats = pl.select(pl.all_horizontal(c.eq_missing(name) for c, name in named)).to_series()
    options.left_out(cells.filter(repeats).rows(), "with the header again")
    return cells.filter(~repeats)


def _footer(cells: pl.DataFrame, layout: Layout) -> int:
    """Where the footer starts: among the last rows that are unlike data, at the first sure sign."""

    @cache
    def row_at(index: int) -> list[str]:
        return ["" if cell is None else str(cell).strip(PADDING) for cell in cells.row(index)]

    end = cells.height
    for index in reversed(range(max(1, end - _MOST_FOOTER_ROWS), end)):
        if not any(row := row_at(index)):
            continue
        column, lead = next((column, cell) for column, cell in enumerate(row) if cell)
        is_summary = (
            _SUMMARY.fullmatch(lead)
            and index > 1
            and sum(map(layout.is_word, row)) == 1
            and (cells.to_series(column) == lead).sum() < 2
        )
        sparse = 2 * filled(row) <= layout.usual or filled(row) == 1
        if not (is_summary or sparse or (layout.typed and not layout.values(row))):
            break
        if not any(map(layout.is_word, row)) or (layout.values(row[: column + 1]) and sparse):
            break
        above = layout.rows[layout.start :][:index]
        longest = max((len(r[column].split()) for r in above if column < len(r)), default=0)
        is_remark = filled(row) == 1 and (column in layout.typed or len(lead.split()) > longest + 1)
        set_off = layout.usual > 1 and (is_remark or not any(row_at(index - 1)))
        if is_summary or set_off or _REMARK.match(lead):
            end = index
    return end


def _totals(table: pl.DataFrame) -> list[int]:
    """The rows that add up others, whatever their label, and any few rows beside a last total.

    A total is the largest value of a column. Small counts can add up by chance, so the sum must
    hold in half of the row's columns, or else dwarf its parts. Rounding may shift it by 0.1%.
    """
    columns = [column for column in table if column.dtype.is_numeric()][:20]
    # A total outweighs its parts, so the sum of a column's first rows soon rules out most.
    starts = [(column, column.head(2000).sum()) for column in columns if column.count()]
    peaks = [(c, (c.arg_min() if s < 0 else c.arg_max()) or 0, s) for c, s in starts]
    for row in sorted({row for c, row, start in peaks if abs(start) < 4 * abs(c[row])}):
        present = [c.cast(pl.Float64) for c in columns if c[row] is not None]
        # The parts are all other rows, or those above the summaries that end the table.
        ends = range(row, max(row - 4, 0), -1) if table.height - row <= 4 else ()
        for rows in ([row], *(list(range(end, table.height)) for end in ends)):
            parts = [c[: rows[0]].append(c[rows[-1] + 1 :]) for c in present]
            sizes = [_excess(c[row], part) for c, part in zip(present, parts, strict=True)]
            adding = sum(size > 1 for size in sizes)
            if max(sizes) > 3 or (adding > 1 and 2 * adding >= len(sizes)):
                return rows
        # With subtotals, the other rows add up to twice the total.
        for column in (c for c in present if _excess(2 * c[row], c[:row]) > 2):
            if len(subtotals := _subtotals(column[:row])) > 1 and subtotals[-1] >= row - 2:
                return [*subtotals, row]
    return []


def _subtotals(column: pl.Series) -> list[int]:
    rows, running, count = [], 0.0, 0
    for row, value in enumerate(column.fill_null(0)):
        if count > 2 and value and abs(running / value - 1) < 1e-9:
            rows.append(row)
        running, count = (0, 0) if rows[-1:] == [row] else (running + value, count + 1)
    return rows


def _excess(total: float, parts: pl.Series) -> float:
    """``total`` over the largest of three or more ``parts`` if it is their sum, and else 0."""
    if parts.count() < 3 or not 0 < abs(total) < float("inf"):
        return 0
    adds_up = abs(float(parts.sum()) / total - 1) < 1e-3
    return abs(total) / float(parts.abs().top_k(1)[0]) if adds_up else 0


def _is_index(column: pl.Series) -> bool:
    """Whether the column is the row number that pandas and R write, and not a year."""
    if column.dtype != pl.Int64 or column.len() < 2 or column.has_nulls() or (column < 0).any():
        return False
    return column.n_unique() == column.len() and not column.is_between(1500, 2200).all()
