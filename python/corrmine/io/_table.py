"""From the cells under a header to the table: without footers, totals and row numbers."""

import math
import re
from collections import Counter
from decimal import Decimal
from functools import cache
from itertools import product
from typing import Any

import polars as pl
import polars.selectors as cs

from ._cells import PADDING, type_columns
from ._layout import Layout, filled
from ._options import Options, setting

_MOST_FOOTER_ROWS = 50
_LAST = 4  # The most rows of summaries that end a table.
_ROUNDING = 1e-3  # How far rounding may move a total from the sum of its parts.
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
        last = [cell for row in cells[:end].tail(1).rows() for cell in row if cell is not None]
        if last and 2 * len(last) < layout.usual and layout.is_word(str(last[0])):
            advice = f"If it is a remark, pass {setting('skip_footer', cells.height - end + 1)}."
            options.notes.append(f"The last row, {str(last[0])[:40]!r}, has few values. {advice}")
    else:
        end = max(0, cells.height - options.skip_footer)
    cells, noted = cells.head(end), len(options.notes)
    table = type_columns(cells, options, separator, mark)
    if options.skip_footer is None and (totals := _summaries(table)):
        # Their labels may have kept a column from being numbers.
        del options.notes[noted:]
        options.left_out(cells[totals].rows(), "of totals or means", _KEEP)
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
    may_have = table.width and all(column.has_nulls() for column in table)
    return table.filter(pl.any_horizontal(pl.all().is_not_null())) if may_have else table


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
        is_short = lead in layout.short_lines
        sparse = 2 * filled(row) <= layout.usual or filled(row) == 1 or is_short
        if not (is_summary or sparse or (layout.typed and not layout.values(row))):
            break
        if not any(map(layout.is_word, row)) or (layout.values(row[: column + 1]) and sparse):
            break
        above = layout.rows[layout.start :][:index]
        longest = max((len(r[column].split()) for r in above if column < len(r)), default=0)
        is_remark = filled(row) == 1 and (column in layout.typed or len(lead.split()) > longest + 1)
        set_off = layout.usual > 1 and (is_remark or is_short or not any(row_at(index - 1)))
        if is_summary or set_off or _REMARK.match(lead):
            end = index
    return end


def _summaries(table: pl.DataFrame) -> list[int]:
    """The rows of totals, subtotals and means, known by their arithmetic whatever their label."""
    columns = [column for column in table if column.dtype.is_numeric() and column.count()][:20]
    return (_subtotals(columns) or _total(columns) or _means(columns)) if columns else []


def _is_sure(sizes: list[float]) -> bool:
    """Small counts can add up by chance, so a sum must hold in half of the columns, or dwarf its
    parts. ``sizes`` has its ratio to the largest part, and 0 for a column that does not add up."""
    adding = sum(size > 1 for size in sizes)
    return max(sizes) > 3 or (adding > 1 and 2 * adding >= len(sizes))


def _total(columns: list[pl.Series]) -> list[int]:
    # A total outweighs its parts, so the sum of a column's first rows soon rules out most.
    starts, height = [(column, column.head(2000).sum()) for column in columns], len(columns[0])
    peaks: Any = [(c, c.min() if start < 0 else c.max(), start) for c, start in starts]
    for row in sorted({c.index_of(p) or 0 for c, p, start in peaks if abs(start) < 4 * abs(p)}):
        present = [c.cast(pl.Float64) for c in columns if c[row] is not None]
        # The parts are all other rows, or those above the summaries that end the table.
        ends = range(row, max(row - _LAST, height // 2), -1) if height - row <= _LAST else ()
        for rows in ([row], *(list(range(end, height)) for end in ends)):
            if _is_sure([_excess(c[row], c[: rows[0]].append(c[rows[-1] + 1 :])) for c in present]):
                return rows
    return []


def _excess(total: float, parts: pl.Series) -> float:
    adds_up = parts.count() > 2 and abs(float(parts.sum()) - total) < _ROUNDING * abs(total)
    return abs(total) / float(parts.abs().top_k(1)[0]) if adds_up else 0


def _subtotals(columns: list[pl.Series]) -> list[int]:
    rows = range(len(columns[0]))
    for order, has_total in product((rows[::-1], rows), (True, False)):
        found = [_runs(column, order, has_total) for column in columns]
        [(heads, _)] = Counter(own for own, _ in found if own).most_common(1) or [((), 0)]
        if heads and _is_sure([size * (own == heads) for own, size in found]):
            return sorted(heads)
    return []


def _runs(column: pl.Series, order: range, has_total: bool) -> tuple[tuple[int, ...], float]:
    """If the whole column is subtotals that are each followed by their parts, perhaps after a
    grand total: their rows and their size. An ordinary column fails within a few rows."""
    heads: dict[int, float] = {}
    left = slack = largest = parts = 0.0
    for row, value in ((row, value) for row in order if (value := column[row])):
        if 0 < value <= left + slack:
            left, largest, parts = left - value, max(largest, value), parts + 1
        elif 0 < value < math.inf and left <= slack:
            left, slack = (0, 0) if has_total and not heads else (value, _ROUNDING * value)
            heads[row] = value
        else:
            return (), 0
        if len(heads) > 8 + parts / 2:
            return (), 0
    sums = [*heads.values()][has_total:]
    # The doses 1, 2 and 3 add up in every block of an experiment, but always alike.
    adds_up = abs(sum(heads.values()) - 2 * sum(sums)) < _ROUNDING * sum(sums)
    whole = adds_up if has_total else 2 * len({*sums}) > len(sums)
    fits = whole and left <= slack and parts >= 2 * len(sums) > 2
    return (tuple(heads), (max(sums) / largest) ** (len(sums) / 2)) if fits else ((), 0)


def _means(columns: list[pl.Series]) -> list[int]:
    """The last rows from one that has each mean above it, as 1 in 10,000 others would by chance."""
    height = len(columns[0])
    for row in range(max(3, height - _LAST), height):
        chance = 1.0
        for value, above in ((c[row], c[:row]) for c in columns if c[row] is not None):
            digits = Decimal(f"{value:.12g}").as_tuple().exponent if math.isfinite(value) else 0
            unit = 10.0 ** int(digits)
            if not (count := above.count()) or not abs(above.sum() / count - value) <= unit * 0.51:
                break
            # A common value proves nothing: some people tick the middle answer throughout.
            if (share := (above == value).sum() / count) < 0.05:
                chance *= min(1, max(share, 0.4 * unit / (above.to_frame().std().item() or unit)))
        else:
            if chance < 1e-4:
                return list(range(row, height))
    return []


def _is_index(column: pl.Series) -> bool:
    """Whether the column is the row number that pandas and R write, and not a year."""
    if column.dtype != pl.Int64 or column.len() < 2 or column.has_nulls() or (column < 0).any():
        return False
    return column.n_unique() == column.len() and not column.is_between(1500, 2200).all()
