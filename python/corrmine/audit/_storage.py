"""Identities as versioned JSON. docs/identities.md describes the format."""

import json
import math
from dataclasses import asdict, dataclass, fields
from typing import Any

from .._core import __version__
from .._writing import Path, write_text
from ._equation import Equation
from ._identity import Identity
from ._polynomial import (
    columns_of,
)
from ._rounding import UNITS

FORMAT = "corrmine-identities"
VERSION = 1


@dataclass(frozen=True, repr=False)
class Saved:
    """What a file holds."""

    identities: tuple[Identity, ...]
    n_rows: int
    columns: tuple[str, ...]
    skipped: dict[str, str]
    notes: tuple[str, ...]


def write(found: Saved, path: Path) -> None:
    document = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    document |= {part.name: getattr(found, part.name) for part in fields(Saved)}
    document["identities"] = [{"text": str(i), **asdict(i)} for i in found.identities]
    write_text(path, json.dumps(document, allow_nan=False, ensure_ascii=False, indent=1) + "\n")


def parts_of(document: dict[str, Any]) -> dict[str, Any]:
    """The fields of a saved document, or a ValueError if it is damaged."""
    from pydantic import TypeAdapter

    saved = TypeAdapter(Saved).validate_json(json.dumps(document), strict=True)
    for identity in saved.identities:
        _check(identity.equation)
        if len(identity.rows) != len(identity.residuals):
            raise ValueError("an identity's rows and residuals differ in number")
    return vars(saved)


def _check(equation: Equation) -> None:
    names = columns_of(dict(equation.terms))
    sizes = [equation.doubt, *(rounding.step for rounding in equation.rounded.values())]
    if not (
        max(monomial.count(equation.left) for monomial, _ in equation.terms) == 1
        and {*equation.rounded, *equation.times} <= {*names}
        and all(0 < abs(coefficient) < math.inf for _, coefficient in equation.terms)
        and all(0 <= size < math.inf for size in sizes)
        and 0 < equation.precision < 1
        and equation.unit in UNITS
    ):
        raise ValueError(f"the equation for {equation.left!r} is not valid")
    for condition in equation.rule:
        condition.check()
