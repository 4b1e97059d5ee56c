'''What every command shares: the table argument, common options and output.

A command is a plain function, and its docstring is its help::

    def command(
        data: Data,
        columns: Annotated[Names, option("NAME...", "The columns to use.")] = None,
        output: FormatOption = Format.table,
    ) -> None:
        """One line for the list of commands.

        Examples:
          corrmine corr houses.csv --columns price lotsize
        """
        emit(table, text, output)

- A parameter of type ``Data`` becomes the FILE argument and all the reader's options, and the
  function receives an ``io.File``. It passes that on as a table, or to ``as_frame`` with the
  columns that it needs: once only, since the file may be standard input.
- A list option takes several values at once, as in ``--columns a b c``.
- The paths of ``save`` and ``report`` are checked before the function runs. It writes them before
  it prints, so that a closed pipe loses no file.
- A ``CorrmineError`` is printed as one message, with exit code 1. Commands catch nothing.
- Import heavy modules inside the function: ``corrmine --help`` imports every command.
'''

import re
import sys
from enum import StrEnum
from typing import Annotated, Any

import polars as pl
import polars.selectors as cs
import typer

from .._words import printable
from ..tables import Table, far_dates, unique_names, within_calendar


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def option(metavar: str | None, text: str, *flags: str, panel: str | None = None) -> Any:
    """An option whose help shows its value as ``metavar``, which is None for a switch."""
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


OUTPUT = "Output"
Names = list[str] | None
Data = Annotated[Table, "FILE, with the reader's options"]
FormatOption = Annotated[
    Format, option("|".join(Format), "How to print the result.", "--format", panel=OUTPUT)
]
ReportOption = Annotated[str | None, option("PATH", "Also write an HTML report.", panel=OUTPUT)]
JobsOption = Annotated[int | None, option("N", "Threads; default: every core.", "--jobs")]
DESIGN = "Study design"
GroupsOption = Annotated[
    Names, option("NAME...", "Rows that share these are one unit.", panel=DESIGN)
]
TimeOption = Annotated[str | None, option("NAME", "The order of a series.", panel=DESIGN)]
AdjustOption = Annotated[Names, option("NAME...", "Hold these columns fixed.", panel=DESIGN)]
WeightsOption = Annotated[str | None, option("NAME", "Sampling weights.", panel=DESIGN)]

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def note(text: str) -> None:
    """Tell the user something on standard error."""
    print(_for_terminal(text), file=sys.stderr)


def emit(table: pl.DataFrame, text: str, output: Format) -> None:
    """Print a result on standard output: ``text`` for people, or ``table`` for programs."""
    if output is Format.table:
        print(_for_terminal(text))
        return
    # Programs get UTF-8 whatever the terminal's encoding is.
    body = spreadsheet_csv(table) if output is Format.csv else _json(table) + "\n"
    sys.stdout.flush()
    sys.stdout.buffer.write(body.encode())


def spreadsheet_csv(table: pl.DataFrame) -> str:
    """``table`` as CSV, with an apostrophe before text that a spreadsheet would run as a formula.

    The items of a list share one cell, with semicolons between them.
    """
    flat = pl.DataFrame({column.name: _flat(column.alias("")) for column in table})
    flat = flat.with_columns(
        (cs.categorical() | cs.enum()).cast(pl.String),
        cs.duration().dt.to_string(),
    ).with_columns(cs.string().str.replace(_FORMULA, "'$1"))
    flat.columns = unique_names(re.sub(_FORMULA, r"'\1", name) for name in flat.columns)
    return flat.write_csv()


def _flat(column: pl.Series) -> pl.Series:
    """``column`` in a type that CSV has: a list as its items, and other nested values as JSON."""
    column = writable(column)
    if isinstance(column.dtype, pl.List | pl.Array) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join("; ")
    if not column.dtype.is_nested():
        return column
    text = column.to_frame("v").to_struct().struct.json_encode()
    return text.str.strip_prefix('{"v":').str.strip_suffix("}").set(column.is_null(), None)


def _json(table: pl.DataFrame) -> str:
    return pl.DataFrame({column.name: writable(column.alias("")) for column in table}).write_json()


def writable(column: pl.Series) -> pl.Series:
    """``column`` with text for bytes and for infinite dates: Polars' writers panic on them."""

    def spelled(values: pl.Expr, dtype: Any) -> pl.Expr:
        if isinstance(dtype, pl.Array):
            return spelled(values.arr.to_list(), pl.List(dtype.inner))
        if isinstance(dtype, pl.List):
            return values.list.eval(spelled(pl.element(), dtype.inner))
        if isinstance(dtype, pl.Struct) and dtype.fields:
            fields = (spelled(pl.field(field.name), field.dtype) for field in dtype.fields)
            return values.struct.with_fields(fields)
        return values.bin.encode("hex") if dtype == pl.Binary else values

    if (far := far_dates(column)) is not None:
        text = within_calendar(column).dt.to_string()
        return text.set((far > 0).fill_null(False), "infinity").set(
            (far < 0).fill_null(False), "-infinity"
        )
    return column.to_frame("v").select(spelled(pl.col("v"), column.dtype)).to_series()


def _for_terminal(text: str) -> str:
    """``text`` with control characters spelled out, so that a cell cannot drive the terminal."""
    return printable(text, keep="\n\t")
