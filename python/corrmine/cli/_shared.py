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
from ..tables import Table, unique_names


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
    body = spreadsheet_csv(table) if output is Format.csv else table.write_json() + "\n"
    sys.stdout.flush()
    sys.stdout.buffer.write(body.encode())


def spreadsheet_csv(table: pl.DataFrame) -> str:
    """``table`` as CSV, with an apostrophe before text that a spreadsheet would run as a formula.

    The items of a list share one cell, with semicolons between them.
    """
    flat = table.with_columns(
        (cs.list() | cs.array()).cast(pl.List(pl.String)).list.join("; "),
        (cs.categorical() | cs.enum()).cast(pl.String),
        cs.duration().dt.to_string(),
    ).with_columns(cs.string().str.replace(_FORMULA, "'$1"))
    flat.columns = unique_names(re.sub(_FORMULA, r"'\1", name) for name in flat.columns)
    return flat.write_csv()


def _for_terminal(text: str) -> str:
    """``text`` with control characters spelled out, so that a cell cannot drive the terminal."""
    return printable(text, keep="\n\t")
