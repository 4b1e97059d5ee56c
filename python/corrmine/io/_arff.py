"""Weka's ARFF, dense or sparse."""

import re
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from ..errors import InputError, LimitError
from ..tables import unique_names
from . import _dates, _numbers
from ._cells import narrow, without_sentinels, yes_no
from ._options import Options, shield
from ._source import MAX_CELLS, Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)")
_TOKEN = re.compile(rf"{_QUOTED}|[,{{}}]|%.*|[^\s,{{}}%]+(?: +[^\s,{{}}%'\"]+)*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

Cell = str | None


@dataclass
class _Attribute:
    name: str
    kind: str
    """``numeric``, ``nominal``, ``string`` or ``date``."""
    zero: Cell = None
    """What a sparse row leaves out."""
    date_order: str | None = None


def read_arff(source: Source, options: Options) -> pl.DataFrame:
    text = source.text()
    marker = re.search(r"(?im)^[ \t]*@data\b.*\n?", text)
    if marker is None:
        raise InputError("It has no @data line.")
    header, body = text[: marker.start()].split("\n"), text[marker.end() :]
    attributes = [
        _attribute(line.strip(), number)
        for number, line in enumerate(header, 1)
        if line.lstrip().lower().startswith("@attribute")
    ]
    if not attributes:
        raise InputError("It has no @attribute line.")
    schema = dict.fromkeys(map(shield, unique_names(a.name for a in attributes)), pl.String)
    frame = _split_plain(body, schema)
    if frame is None:
        frame = pl.DataFrame(_split(body, attributes, len(header) + 1), schema, orient="row")
    pairs = zip(frame, attributes, strict=True)
    return pl.DataFrame({text.name: _typed(text, attribute, options) for text, attribute in pairs})


def _attribute(line: str, number: int) -> _Attribute:
    found = _ATTRIBUTE.match(line)
    if found is None:
        raise InputError(f"Line {number} needs a name and a type after @attribute.")
    name, kind = _unquote(found[1]), found[2]
    if kind.startswith("{"):
        return _Attribute(name, "nominal", next(map(_unquote, _TOKEN.findall(kind)[1:]), None))
    if re.match(r"(?i)(numeric|real|integer)\b", kind):
        return _Attribute(name, "numeric", "0")
    if re.match(r"(?i)string\b", kind):
        return _Attribute(name, "string")
    if re.match(r"(?i)date\b", kind):
        order = "".join(dict.fromkeys(re.findall("[dMy]", kind[4:]))).lower()
        return _Attribute(name, "date", None, order if order in ("dmy", "mdy", "ymd") else None)
    raise InputError(f"Line {number} has the type {kind[:40]!r}, which is not that of a column.")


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


def _split(body: str, attributes: list[_Attribute], first_line: int) -> list[list[Cell]]:
    lines = body.split("\n")
    if len(lines) * len(attributes) > MAX_CELLS:
        raise LimitError(f"It has more than {MAX_CELLS:,} cells.")
    zeros = [attribute.zero for attribute in attributes]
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


def _typed(text: pl.Series, attribute: _Attribute, options: Options) -> pl.Series:
    text = without_sentinels(text, options)
    if text.name in options.text_columns or not text.count():
        return text
    if attribute.kind == "numeric":
        if (numbers := _numbers.plain(text)) is not None:
            return narrow(numbers, options)
        row = (text.cast(pl.Float64, strict=False).is_null() & text.is_not_null()).arg_true()[0]
        raise InputError(
            f"The numeric attribute {text.name!r} has {text[row][:40]!r} in data row {row + 1}. "
            "If that means missing, add it to na_values= (--na-values)."
        )
    if attribute.kind == "date":
        dates = _dates.find_dates(text, attribute.date_order or options.date_order)
        if dates is not None and dates.first_misfit() is None:
            return narrow(_dates.settle([dates])[0], options)
        options.notes.append(f"The dates of {text.name!r} have an unusual form, and stay text.")
    answers = yes_no(text, text.unique(), [])
    return text if answers is None else answers
