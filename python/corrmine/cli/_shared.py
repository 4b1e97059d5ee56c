"""What every command shares: the file argument, common options and output."""

import sys
from enum import StrEnum
from typing import Annotated

import polars as pl
import typer


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


File = Annotated[str, typer.Argument(help="The table to read.")]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
JobsOption = Annotated[int | None, typer.Option("--jobs", help="Threads; default: every core.")]


def note(text: str) -> None:
    """Tell the user something on standard error."""
    print(text, file=sys.stderr)


def emit(table: pl.DataFrame, text: str, output: Format) -> None:
    """Print a result on standard output: ``text`` for people, or ``table`` for programs."""
    if output is Format.table:
        print(text)
    elif output is Format.csv:
        sys.stdout.write(table.write_csv())
    else:
        print(table.write_json())
