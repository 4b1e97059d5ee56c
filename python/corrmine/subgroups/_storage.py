"""Results as versioned JSON. docs/reports.md describes the format.

Every release must open every earlier version: add fields with defaults, and raise ``VERSION``
only for a change that an older reader would get wrong.
"""

import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, replace
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from .._core import __version__
from .._writing import Path, write_text
from ..errors import InputError, InputTypeError
from . import _expressions
from ._conditions import TEMPORAL, Condition, OwnCondition, UnsavedCondition
from ._descriptors import OwnConditions, _labelled
from ._model import KINDS, Spec
from ._result import Result, Subgroup
from ._settings import Settings

FORMAT = "corrmine-result"
VERSION = 1

_SUMMARY: dict[str, Any] = {
    "n_rows": int,
    "n_dropped": int,
    "n_evaluated": int,
    "correction": str,
    "n_permutations": int,
    "n_pairs": int | None,
    "skipped": dict,
}
_VALUES: dict[str, Any] = {
    "number": int | float,
    "boolean": bool,
    **dict.fromkeys(("decimal", "text", "enum"), str),
    **dict.fromkeys(TEMPORAL, int),
}
_OPERANDS = {"is null": 0, "is not null": 0, "<=": 1, ">=": 1, "=": 1, "!=": 1}
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def save(result: Result, path: Path) -> None:
    options = {name: value for name, value in result.spec.options.items() if name != "score"}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "model": {"name": result.model, "reference": result.spec.reference, "options": options},
        "settings": asdict(result.settings),
        **{name: getattr(result, name) for name in ("targets", *_SUMMARY, "notes", "columns")},
        "subgroups": [
            {
                "targets": subgroup.targets,
                "fields": subgroup.fields,
                "conditions": list(map(_record, subgroup.conditions)),
                "presence": list(map(_record, subgroup.presence)),
            }
            for subgroup in result
        ],
    }
    text = json.dumps(_strict(document), allow_nan=False, ensure_ascii=False, indent=1)
    write_text(path, text + "\n")


def load(
    path: Path,
    *,
    conditions: OwnConditions = None,
    model: Callable[[Any, Any], float] | None = None,
) -> Result:
    """Open a result that :meth:`Result.save` wrote. Loading never runs code from the file.

    Parameters
    ----------
    path : str or path
    conditions : dict or list of Polars expressions, optional
        Your own conditions, as they were given to :func:`mine`. Only those that the file could not
        hold, such as one with ``map_batches``, are needed, and only for ``expr`` and ``validate``.
    model : function, optional
        The score, if the model was a Python function. Only ``validate`` needs it.

    Returns
    -------
    Result
        It has no rows: pass the table as ``data`` to plot a subgroup.

    Examples
    --------
    >>> import corrmine as cm, pathlib, tempfile
    >>> found = cm.mine(cm.datasets.housing(), ("lotsize", "price"), depth=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     found.save(pathlib.Path(folder, "result.json"))
    ...     cm.load(pathlib.Path(folder, "result.json")).table.equals(found.table)
    True
    """
    document, own = _document(path), dict(_labelled(conditions))
    for test in own.values():
        if not isinstance(test, pl.Expr):
            raise InputTypeError(f"conditions takes Polars expressions; got {type(test).__name__}.")
    own |= {f"({label}) is null": test.is_null() for label, test in own.items()}
    try:
        json.dumps(document, ensure_ascii=False).encode()  # JSON can spell half a character.
        result = _result(document, own)
    except (*_DAMAGE, pl.exceptions.PolarsError) as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"{os.fspath(path)!r} is damaged: {why.rstrip('.')}.") from error
    if model is None:
        return result
    spec = Spec.of(model, result.spec.reference).promising(result.settings.min_size)
    if not spec.name == result.model == "function":
        raise InputError(f"model= takes back a function; this result's model is {result.model}.")
    return replace(result, spec=spec, subgroups=tuple(replace(s, spec=spec) for s in result))


def _document(path: Path) -> dict[str, Any]:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"Expected the path of a saved result; got {type(path).__name__}.")
    name = repr(os.fspath(path))
    stranger = InputError(f"{name} is not a result saved by corrmine. For a table, use cm.read.")
    try:
        with open(os.path.expanduser(path), "rb") as file:
            # A large table passed by mistake is refused by its first bytes.
            start = file.read(64)
            if b"{" not in start:
                raise stranger if start else InputError(f"{name} is empty.")
            body = start + file.read()
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    try:
        document = json.loads(body, object_hook=_loose)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() not in start:
            raise stranger from error
        raise InputError(f"{name} is damaged or cut short: {error}.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise stranger
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"{name} is damaged: its format version is {version!r}.")
    if version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and corrmine {__version__} reads up to version "
            f"{VERSION}. Upgrade corrmine."
        )
    return document


def _strict(value: Any) -> Any:
    """``value`` in strict JSON, which has no infinity."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _strict(item) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | pl.Series):
        return list(map(_strict, value))
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    # What is left is a class given as `positive`, which is also matched by its text.
    return value if isinstance(value, str | int | float | None) else str(value)


def _loose(record: dict[str, Any]) -> Any:
    special = len(record) == 1 and record.get("$float") in ("inf", "-inf", "nan")
    return float(record["$float"]) if special else record


def _record(condition: Condition | OwnCondition) -> dict[str, Any]:
    if isinstance(condition, Condition):
        return {name: value for name, value in asdict(condition).items() if value}
    lost = isinstance(condition, UnsavedCondition)
    tree = None if lost else _expressions.tree_of(condition.test)
    return {"label": condition.label, "holds": condition.holds, "expression": tree}


def _result(document: dict[str, Any], own: Mapping[str, pl.Expr]) -> Result:
    model, settings = document["model"], document["settings"]
    spec = Spec(model["name"], model["reference"], _typed(model, "options", dict))
    known = spec.name in (*KINDS, "function") and spec.reference in spec.kind.references
    if not known or "score" in spec.options:
        raise ValueError(f"the model {spec.name!r} is unknown, or has unknown settings")
    chosen = {f.name: settings[f.name] for f in fields(Settings) if f.name in settings}
    if chosen.get("corr_range"):
        chosen["corr_range"] = tuple(chosen["corr_range"])
    result = Result(
        subgroups=tuple(
            _subgroup(record, spec, own) for record in _typed(document, "subgroups", list)
        ),
        spec=spec,
        settings=Settings(**chosen),
        **{name: _texts(document, name) for name in ("targets", "columns", "notes")},
        **{name: _typed(document, name, kind) for name, kind in _SUMMARY.items()},
    )
    # Building these proves that each field is there and of its type.
    _ = result.table, repr(result), [(s.sentence, repr(s)) for s in result]
    return result


def _subgroup(record: dict[str, Any], spec: Spec, own: Mapping[str, pl.Expr]) -> Subgroup:
    targets = _texts(record, "targets")
    spec.check_targets(targets)
    rule = tuple(
        _own_condition(part, own) if "label" in part else _condition(part)
        for part in record["conditions"]
    )
    if not rule:
        raise ValueError("a subgroup has no conditions")
    presence = tuple(map(_condition, record["presence"]))
    return Subgroup(rule, targets, _typed(record, "fields", dict), spec, presence)


def _condition(record: dict[str, Any]) -> Condition:
    """Checked strictly, as its parts are written into SQL and Python source."""
    parts = {"column": ""} | {f.name: record[f.name] for f in fields(Condition) if f.name in record}
    lists = {
        name: tuple(_typed(parts, name, list)) for name in ("values", "order") if name in parts
    }
    condition = Condition(**parts | lists)  # type: ignore[arg-type]
    op, values, kind = condition.op, condition.values, condition.kind
    if not (
        isinstance(condition.column, str)
        and isinstance(condition.has_nan, bool)
        and kind in _VALUES
        and (len(values) > 0 if op in ("in", "not in") else len(values) == _OPERANDS.get(op))
        and all(isinstance(value, _VALUES[kind]) for value in values)
        and all(isinstance(level, str) for level in condition.order)
        and (kind != "decimal" or all(Decimal(value).is_finite() for value in values))
    ):
        raise ValueError(f"the condition on {condition.column!r} is not valid")
    _ = condition.expr, condition.sql
    return condition


def _own_condition(record: dict[str, Any], own: Mapping[str, pl.Expr]) -> OwnCondition:
    label, holds = _typed(record, "label", str), _typed(record, "holds", bool)
    if label in own:
        return OwnCondition(label, own[label], holds)
    if record["expression"] is None:
        return UnsavedCondition(label, pl.lit(None), holds)
    return OwnCondition(label, _expressions.expr_of(record["expression"]), holds)


def _typed(record: Mapping[str, Any], name: str, kind: Any) -> Any:
    if not isinstance(record[name], kind):
        raise TypeError(f"{name!r} has a value of the wrong type")
    return record[name]


def _texts(record: Mapping[str, Any], name: str) -> Any:
    if not all(isinstance(text, str) for text in _typed(record, name, list)):
        raise TypeError(f"{name!r} must hold text")
    return tuple(record[name])
