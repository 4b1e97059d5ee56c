"""Plain functions made into commands: reader's options, lists, help and exit codes."""

import inspect
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from .. import __version__
from .._writing import check_outputs
from ..errors import CorrmineError
from ._shared import Data, note, option

_HELP = """Find where the columns of a table relate differently, and how.

Examples:
  corrmine demo
  corrmine mine houses.csv --targets lotsize price
  corrmine scan houses.xlsx --sheet 2024 --format csv > findings.csv
  corrmine identities ledger.csv --report audit.html
  corrmine clusters wages.csv --columns age education experience
  cat events.csv.gz | corrmine corr - --na-values -999
"""
_EXIT_CODES = """Exit codes:
  0    done, with or without findings
  1    the file or a setting cannot give a result
  2    the command line is malformed
  3    identities: rows break an equation
  70   a fault in corrmine
  130  stopped by Ctrl-C
  141  the output's reader closed the pipe
"""


def _option(name: str, kind: object, metavar: str | None, text: str) -> inspect.Parameter:
    flag = "--" + name.replace("_", "-") + ("/--no-header" if name == "header" else "")
    shown = option(metavar, text, flag, panel="Reading the file")
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, shown]
    )


_FILE = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, Excel, Parquet, Arrow, JSON Lines or ARFF, gzipped or not; "
        "- for standard input.",
    ),
]
_READER = (
    _option("na_values", list[str] | None, "VALUE...", "More spellings of missing, such as -999."),
    _option("text_columns", list[str] | None, "NAME...", "Columns to read as text."),
    _option("separator", str | None, "CHAR", "What divides cells: a character, tab or space."),
    _option("decimal", str | None, "CHAR", "The decimal mark: . or ,"),
    _option("date_order", str | None, "ORDER", "How to read 03/04/05: dmy, mdy or ymd."),
    _option("encoding", str | None, "NAME", "The file's encoding, such as cp1250."),
    _option("skip_rows", int | None, "N", "Lines above the header."),
    _option("skip_footer", int | None, "N", "Rows under the table; 0 keeps totals."),
    _option("header", bool | None, None, "Whether the first row names the columns."),
    _option("sheet", str | None, "NAME", "The workbook's sheet, by name or counted from 1."),
)


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        """``FILE``, where Typer writes ``{FILE}``."""
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List the options by panel, which Typer does only in its boxed style of help."""
        panels: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if not (record := parameter.get_help_record(ctx)):
                continue
            title = getattr(parameter, "rich_help_panel", None) or "Options"
            if parameter.param_type_name == "argument":
                # Typer would add the name of its Python type.
                title, record = "Arguments", (str(parameter.metavar), record[1])
            panels.setdefault(title, []).append(record)
        for title, records in panels.items():
            with formatter.section(title):
                formatter.write_dl(records)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Turn ``--columns a b`` into ``--columns a --columns b``, which the parser expects."""
        options = [p for p in self.params if p.param_type_name == "option"]
        lists = {flag for p in options if p.multiple for flag in p.opts}
        counts = {flag: p.nargs for p in options if not getattr(p, "is_flag", 0) for flag in p.opts}
        spread: list[str] = []
        flag, owed, last_added = "", 0, None
        has_file = len(options) == len(self.params)
        for index, arg in enumerate(args):
            if owed:
                owed -= 1
            elif arg == "--":
                return super().parse_args(ctx, spread + args[index:])
            elif re.match(r"--?[^\W\d]", arg):
                flag, joined, _ = arg.partition("=")
                owed = counts.get(flag, 0) - bool(joined) if flag in counts else 0
            elif flag in lists:
                last_added = len(spread)
                spread.append(flag)
            else:
                has_file = True
            spread.append(arg)
        if not has_file and last_added is not None:
            # In `--columns a b data.csv` the last word is the file.
            word = spread[last_added + 1]
            if word == "-" or os.path.exists(word):
                del spread[last_added]
        return super().parse_args(ctx, spread)


def build(commands: Mapping[str, Callable[..., None]]) -> typer.Typer:
    """The application with these commands."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=_help(_HELP), epilog=_help(_EXIT_CODES))(_root)
    for name, command in commands.items():
        app.command(name, cls=_Command, help=_help(inspect.getdoc(command) or ""))(_wrap(command))
    return app


def _version(asked: bool) -> None:
    if asked:
        print(f"corrmine {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _help(text: str) -> str:
    """``text`` with each paragraph that has indented lines marked to keep its line breaks."""
    return "\n\n".join(
        f"\b\n{part}" if re.search(r"^ ", part, re.MULTILINE) and "\b" not in part else part
        for part in text.split("\n\n")
    )


def _wrap(command: Callable[..., None]) -> Callable[..., None]:
    """``command`` with its ``Data`` parameter opened into FILE and the reader's options."""
    own = inspect.signature(command, eval_str=True).parameters.values()
    table = next((p.name for p in own if p.annotation == Data), None)
    parameters = [p.replace(annotation=_FILE) if p.name == table else p for p in own]
    reader = _READER if table else ()

    def run(**values: Any) -> None:
        with _exit_codes(), _notes():
            outputs = {f"--{name}": values.get(name) for name in ("save", "report")}
            check_outputs(values[table] if table else None, outputs)
            if table:
                from ..io import File

                options = {p.name: values.pop(p.name) for p in reader}
                given = {name: value for name, value in options.items() if value is not None}
                values[table] = File(values[table], given)
            command(**values)
            sys.stdout.flush()

    run.__signature__ = inspect.Signature([*parameters, *reader])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in (*parameters, *reader)}
    return run


@contextmanager
def _notes() -> Iterator[None]:
    """Warnings as notes, once the command has ended, as its error may give the same advice."""
    failure = ""
    with warnings.catch_warnings(record=True) as caught:
        try:
            yield
        except CorrmineError as error:
            failure = str(error)
            raise
        finally:
            for text in (str(warning.message) for warning in caught):
                last_sentence = text.rpartition(". ")[2]
                if not failure.endswith(last_sentence):
                    note(f"Note: {text}")


@contextmanager
def _exit_codes() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(141) from None
    except (CorrmineError, OSError, MemoryError) as error:
        note(f"Error: {str(error) or 'There is not enough memory for this job.'}")
        raise typer.Exit(1) from None
