"""Results as versioned JSON. docs/reports.md describes the format.

Every release must open every earlier version: add fields with defaults, and raise ``VERSION``
only for a change that an older reader would get wrong.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from .._core import __version__
from .._writing import Path, check_writable, write_text
from ..rules import Condition, OwnCondition, UnsavedCondition, tree_of
from ._driver_table import LazyDrivers
from ._findings import Findings, cautions_in, columns_in

FORMAT = "corrmine-result"
VERSION = 1
SUMMARY = (
    *("targets", "n_rows", "n_dropped", "n_evaluated", "correction", "n_permutations"),
    *("n_pairs", "skipped", "notes", "has_kinds", "dependence"),
)
"""The attributes of a result that are saved as they are."""


def write(result: Findings, drivers: LazyDrivers, path: Path) -> None:
    check_writable(path)
    model = result.spec
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "model": {"name": model.name, "reference": model.reference, "options": model.options},
        "design": asdict(model.roles),
        "settings": asdict(result.settings),
        **{name: getattr(result, name) for name in SUMMARY},
        "cautions": cautions_in(result),
        # Release 0.1.0 would take a column that it does not know for one of numbers.
        "columns": [name for name in columns_in(result) if name not in ("kind", "units")],
        "subgroups": [
            {
                "targets": subgroup.targets,
                "fields": subgroup.fields,
                "conditions": list(map(_record, subgroup.conditions)),
                "cause": subgroup.cause and asdict(subgroup.cause),
                "presence": list(map(_record, subgroup.presence)),
            }
            for subgroup in result
        ],
        "drivers": (found := drivers.get()) and found._asdict(),
    }
    text = json.dumps(_strict(document), allow_nan=False, ensure_ascii=False, indent=1)
    write_text(path, text + "\n")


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


def _record(condition: Condition | OwnCondition) -> dict[str, Any]:
    if isinstance(condition, Condition):
        return {name: value for name, value in asdict(condition).items() if value}
    lost = isinstance(condition, UnsavedCondition)
    tree = None if lost else tree_of(condition.test)
    return {"label": condition.label, "holds": condition.holds, "expression": tree}
