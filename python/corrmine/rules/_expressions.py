"""The user's own Polars expressions as trees of plain values, for saving and for showing.

Polars' serialised form changes between its versions and can hold pickled functions. A tree names
only the operations listed here, so it stays readable and rebuilding it runs no foreign code.
"""

import datetime as dt
import math
from contextlib import suppress
from operator import attrgetter
from typing import Any

import polars as pl

from ..tables import col

Tree = list[Any]
"""``["col", name]``, ``["lit", value]``, ``["date", text]`` or ``[method, *operands]``."""

_METHODS = {
    1: "not_ neg abs sqrt is_null is_not_null is_nan is_not_nan is_finite str.len_chars "
    "str.to_lowercase str.to_uppercase dt.year dt.quarter dt.month dt.week dt.day dt.weekday "
    "dt.hour dt.minute dt.date dt.time mean median min max std",
    2: "eq ne lt le gt ge and_ or_ xor add sub mul truediv floordiv mod pow is_in fill_null "
    "str.contains str.starts_with str.ends_with",
    3: "is_between",
}
_MOMENTS: dict[str, Any] = {"date": dt.date, "datetime": dt.datetime, "time": dt.time}
_PLAIN = (bool, int, float, str)
_MAX_DEPTH = 50
_OPERATORS = {
    method: (sign, binding)
    for binding, signs in enumerate(
        [
            {"or_": "or", "xor": "xor"},
            {"and_": "and"},
            {"eq": "=", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "is_in": "in"},
            {"add": "+", "sub": "-"},
            {"mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
        ]
    )
    for method, sign in signs.items()
}
"""For each operation that is written between its operands: its sign, and how tightly it binds."""
_AND, _TEST = _OPERATORS["and_"][1], _OPERATORS["eq"][1]


def tree_of(expr: pl.Expr, depth: int = 0) -> Tree | None:
    """A tree that rebuilds exactly ``expr``, or None if it uses other operations."""
    if depth > _MAX_DEPTH:
        return None
    expr = expr.meta.undo_aliases()
    operands = expr.meta.pop()[::-1]
    if not operands:
        return next((leaf for leaf in _leaves(expr) if expr_of(leaf).meta.eq(expr)), None)
    for method in _METHODS.get(len(operands), "").split():
        if attrgetter(method)(operands[0])(*operands[1:]).meta.eq(expr):
            trees = [tree_of(operand, depth + 1) for operand in operands]
            return None if None in trees else [method, *trees]
    return None


def expr_of(tree: Tree) -> pl.Expr:
    """The expression of a tree, which may come from a file. A bad tree is a ValueError."""
    match tree:
        case ["col", str(name)]:
            return col(name)
        case ["lit", value] if _is_plain(value):
            return pl.lit(value)
        case [kind, str(text)] if kind in _MOMENTS:
            return pl.lit(_MOMENTS[kind].fromisoformat(text))
        case [method, *trees] if method in _METHODS.get(len(trees), "").split():
            first, *others = map(expr_of, trees)
            built: pl.Expr = attrgetter(method)(first)(*others)
            return built
    raise ValueError("an expression has an unknown operation")


def code_of(tree: Tree) -> str:
    """Python source for the expression of a tree."""
    head, first, *others = tree
    if head == "col":
        return column_code(first)
    if head == "lit":
        return f"pl.lit({value_code(first)})"
    if head in _MOMENTS:
        return f"pl.lit({first!r}).str.to_{head}()"
    return f"{code_of(first)}.{head}({', '.join(map(code_of, others))})"


def label_of(test: Any, *, joined: bool = False) -> str:
    """The alias of an expression, or else its text. ``joined`` makes that safe beside an "and"."""
    if not isinstance(test, pl.Expr):
        return str(test)
    if not test.meta.undo_aliases().meta.eq(test):
        return test.meta.output_name()
    if tree := tree_of(test):
        return _text_of(tree, _AND * joined)
    return str(test).replace("dyn int: ", "").replace("dyn float: ", "")


def _text_of(tree: Tree, around: int = 0) -> str:
    """A tree as a description reads, in brackets if it binds less tightly than ``around``."""
    head, first, *others = tree
    if head == "col" or head in _MOMENTS:
        return str(first)
    if head == "lit":
        if isinstance(first, list):
            return f"{{{', '.join(_text_of(['lit', item]) for item in first)}}}"
        return repr(first) if isinstance(first, str) else str(first).lower()
    if head == "not_":
        binding, text = _AND, f"not ({_text_of(first)})"
    elif head in _OPERATORS:
        sign, binding = _OPERATORS[head]
        left = _text_of(first, binding + (binding == _TEST))
        text = f"{left} {sign} {_text_of(others[0], binding + (head != 'and_'))}"
    elif head.startswith("is_"):
        binding = _TEST
        subject, *ends = (_text_of(operand, _TEST + 1) for operand in tree[1:])
        text = f"{subject} {head.replace('_', ' ')} {' and '.join(ends)}".rstrip()
    else:
        return f"{head.rpartition('.')[2]}({', '.join(map(_text_of, tree[1:]))})"
    return f"({text})" if binding < around else text


def column_code(name: str) -> str:
    """Python source for the column called exactly ``name``."""
    return f"pl.col({name if col(name).meta.is_column() else f'^{pl.escape_regex(name)}$'!r})"


def value_code(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(value_code, value))}]"
    unwritable = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if unwritable else repr(value)


def _leaves(expr: pl.Expr) -> list[Tree]:
    """What a column or a literal might be as a tree."""
    if expr.meta.is_column():
        return [["col", expr.meta.output_name()]]
    if expr.meta.is_literal():
        with suppress(pl.exceptions.PolarsError, ValueError):
            [value] = pl.select(expr).to_series().to_list()
            if _is_plain(value):
                return [["lit", value]]
            if type(value) in _MOMENTS.values():
                return [[type(value).__name__, value.isoformat()]]
    return []


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(item is None or type(item) in _PLAIN for item in items)
