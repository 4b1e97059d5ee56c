"""Weka's ARFF, dense or sparse."""

import re
from contextlib import suppress

import polars as pl

from ..errors import InputError, LimitError
from ..tables import unique_names
from ._cells import plainest, without_sentinels
from ._dates import find_dates, parse
from ._numbers import plain
from ._options import Options, settle, shield
from ._source import MAX_CELLS, Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]++)(.*)")
_NUMERIC = re.compile("(?i)numeric|real|integer")
_TOKEN = re.compile(rf"{_QUOTED}|[,{{}}]|%.*|[^\s,{{}}%]+(?: +[^\s,{{}}%'\"]+)*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_JAVA_DATES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a"}
_JAVA_DATES |= {"M": "%m", "d": "%d", "D": "%j", "H": "%H", "h": "%I", "m": "%M", "s": "%S"}
_JAVA_DATES |= {"S": "%3f", "a": "%p", "Z": "%#z", "X": "%#z"}

Cell = str | None


def read_arff(source: Source, options: Options) -> pl.DataFrame:
    header, *body = re.split(r"(?im)^[ \t]*@data\b.*\n?", source.text(), maxsplit=1)
    attributes = [(_unquote(name), kind.strip()) for name, kind in _ATTRIBUTE.findall(header)]
    if not (body and attributes):
        raise InputError("It needs @attribute lines and a @data line.")
    for name, kind in attributes:
        if not re.match(r"(?i)\{|(numeric|real|integer|string|date)\b", kind):
            raise InputError(f"{name!r} has the type {kind[:40]!r}, which is not that of a column.")
    names, kinds = zip(*attributes, strict=True)
    schema = dict.fromkeys(map(shield, unique_names(names)), pl.String)
    frame = _split_plain(body[0], schema)
    if frame is None:
        frame = pl.DataFrame(_split(body[0], kinds, header.count("\n") + 2), schema, orient="row")
    pairs = zip(frame, kinds, strict=True)
    return pl.DataFrame({text.name: _typed(text, kind, options) for text, kind in pairs})


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _split_plain(body: str, schema: dict[str, type[pl.String]]) -> pl.DataFrame | None:
    """The cells of data that is plain CSV, as most is."""
    if not any(mark in body for mark in "'\"{}%\t"):
        with suppress(pl.exceptions.PolarsError, OSError):
            frame = pl.read_csv(body.strip().encode(), has_header=False, schema=schema)
            if not any(column.has_nulls() for column in frame):
                return frame.select(pl.all().str.strip_chars().replace("?", None))
    return None


def _split(body: str, kinds: tuple[str, ...], first_line: int) -> list[list[Cell]]:
    lines = body.split("\n")
    if len(lines) * len(kinds) > MAX_CELLS:
        raise LimitError(f"It has more than {MAX_CELLS:,} cells.")
    # A sparse row leaves out a zero, or the first of the declared levels.
    zeros = [_cell(_TOKEN.findall(k + "}")[1]) if k[0] == "{" else None for k in kinds]
    zeros = ["0" if _NUMERIC.match(k) else zero for k, zero in zip(kinds, zeros, strict=True)]
    rows = []
    for number, line in enumerate(lines, first_line):
        tokens = [t for t in _TOKEN.findall(line) if t != "," and not t.startswith("%")]
        if not tokens:
            continue
        if "{" in tokens[1:]:
            raise InputError(f"Line {number} has a weight, and corrmine has no use for weights.")
        if tokens[0] == "{":
            rows.append(_sparse_row(tokens, zeros, number))
        elif len(tokens) == len(zeros):
            rows.append([_cell(token) for token in tokens])
        else:
            raise InputError(f"Line {number} has {len(tokens)} values for {len(zeros)} attributes.")
    return rows


def _cell(token: str) -> Cell:
    return None if token == "?" else _unquote(token)


def _sparse_row(tokens: list[str], zeros: list[Cell], number: int) -> list[Cell]:
    if tokens[-1] != "}":
        raise InputError(f"Line {number} has no closing brace.")
    row = list(zeros)
    entries = iter(tokens[1:-1])
    for entry in entries:
        index, _, value = entry.partition(" ")
        value = value.strip() or next(entries, "")
        if not (re.fullmatch("[0-9]{1,9}", index) and int(index) < len(row) and value):
            raise InputError(f"Line {number} has {entry[:40]!r} for an index and its value.")
        row[int(index)] = _cell(value)
    return row


def _typed(text: pl.Series, kind: str, options: Options) -> pl.Series:
    values = text = without_sentinels(text, options)
    if text.name in options.text_columns or not text.count():
        return text
    if _NUMERIC.match(kind):
        values = plain(text)
    elif found := re.match(rf"(?i)date\s+({_QUOTED}|[^\s%]+)", kind):
        values = parse(text, re.sub(r"'([^']*)'|([a-zA-Z])\2*", _directive, _unquote(found[1])))
    elif kind[0] in "dD" and (dates := find_dates(text, options.date_order)):
        values = settle([dates], set())[text.name]
    if (rows := (values.is_null() & text.is_not_null()).arg_true()).len():
        raise InputError(
            f"The attribute {text.name!r} has {text[rows[0]][:40]!r} in data row "
            f"{rows[0] + 1}. If that means missing, add it to na_values= (--na-values), or else "
            "name the attribute in text_columns= (--text-columns)."
        )
    return plainest(values, options)


def _directive(found: re.Match[str]) -> str:
    """A part of a Java date pattern as ``strptime`` has it."""
    return found[1] or _JAVA_DATES.get(found[0]) or _JAVA_DATES.get(found[0][0], found[0])
