"""Reading a saved result, which may be damaged or hostile."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, Field, ValidationError

from .._core import __version__
from .._writing import Path
from ..audit import Identities
from ..audit import _storage as identity_files
from ..errors import InputError, InputTypeError
from ..models._model import Model
from ..models._option import model_of, saved_model
from ..models._roles import Roles
from ..rules import Condition, OwnCondition, OwnConditions, UnsavedCondition, expr_of, labelled
from ._caution import Caution
from ._driver_table import Drivers
from ._findings import Findings
from ._kinds import Cause, Kind
from ._settings import Settings
from ._storage import FORMAT, SUMMARY, VERSION
from ._subgroup import Subgroup

_VERSIONS = {FORMAT: VERSION, identity_files.FORMAT: identity_files.VERSION}
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


class _Model(BaseModel):
    name: str
    reference: str
    options: dict[str, Any]


class _Own(BaseModel):
    label: str
    holds: bool
    expression: list[Any] | None

    def restored(self, own: Mapping[str, pl.Expr]) -> OwnCondition:
        if self.label in own:
            return OwnCondition(self.label, own[self.label], self.holds)
        if self.expression is None:
            return UnsavedCondition(self.label, pl.lit(None), self.holds)
        return OwnCondition(self.label, expr_of(self.expression), self.holds)


class _Subgroup(BaseModel):
    targets: tuple[str, ...]
    fields: dict[str, bool | int | float | str | list[float | str | None] | None]
    conditions: list[_Own | Condition] = Field(min_length=1)
    presence: tuple[Condition, ...]
    cause: Cause | None = None

    def restored(self, model: Model, own: Mapping[str, pl.Expr]) -> Subgroup:
        model.check_targets(self.targets)
        rule = tuple(c.restored(own) if isinstance(c, _Own) else c for c in self.conditions)
        for condition in (*rule, *self.presence):
            if isinstance(condition, Condition):
                condition.check()
        return Subgroup(rule, self.targets, self.fields, model, self.presence, cause=self.cause)


class _Driver(BaseModel):
    column: str
    kind: Kind | Literal["proxy"] | None
    low: float | None
    high: float | None
    p_adjusted: float
    low_where: str | None
    high_where: str | None
    proxy_for: str | None


class _Drivers(BaseModel):
    columns: list[_Driver]
    overall: float | None
    rows: int


class _Document(BaseModel):
    model: _Model
    settings: dict[str, Any]
    targets: tuple[str, ...]
    n_rows: int
    n_dropped: int
    n_evaluated: int
    correction: str
    n_permutations: int
    n_pairs: int | None
    skipped: dict[str, str]
    notes: tuple[str, ...]
    has_kinds: bool = False
    design: Roles = Roles()
    dependence: str | None = None
    subgroups: list[_Subgroup]
    drivers: _Drivers | None = None
    cautions: dict[str, str] = {}

    def summary(self) -> dict[str, Any]:
        """The attributes that were saved as they are, with the cautions marked again."""
        marked = {text: Caution(text, brief) for text, brief in self.cautions.items()}
        return {name: getattr(self, name) for name in SUMMARY} | {
            "notes": tuple(marked.get(note, note) for note in self.notes),
            "dependence": self.dependence and marked.get(self.dependence, self.dependence),
        }


@contextmanager
def _checking(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, pl.exceptions.PolarsError) as error:
        raise InputError(f"{os.fspath(path)!r} is damaged: {_cause(error)}.") from error


def read_identities(document: dict[str, Any], path: Path) -> Identities:
    with _checking(path):
        found = Identities(**identity_files.parts_of(document))
        _ = found.table, repr(found)
    return found


def read[Loaded: Findings](
    kind: type[Loaded],
    document: dict[str, Any],
    path: Path,
    conditions: OwnConditions,
    function: Callable[[Any, Any], float] | None,
) -> tuple[Loaded, Drivers | None]:
    own = dict(labelled(conditions))
    for test in own.values():
        if not isinstance(test, pl.Expr):
            raise InputTypeError(f"conditions takes Polars expressions; got {type(test).__name__}.")
    own |= {f"({label}) is null": test.is_null() for label, test in own.items()}
    given = None if function is None else model_of(function, None)
    with _checking(path):
        saved = _Document.model_validate_json(json.dumps(document), strict=True)
        model = saved_model(**dict(saved.model))
        if given is not None and given.name == model.name:
            model = given.against(model.reference)
        model = model.under(saved.design)
        known = {f.name: saved.settings.get(f.name, f.default) for f in fields(Settings)}
        result = kind(
            subgroups=tuple(record.restored(model, own) for record in saved.subgroups),
            spec=model,
            settings=Settings.among(known | {"corr_range": _pair(known["corr_range"])}),
            **saved.summary(),
        )
        # Building these proves that each of the model's fields is there and of its type.
        _ = result.table, repr(result), [(s.sentence, repr(s)) for s in result]
    if given is not None and (isinstance(function, str) or given.name != model.name):
        raise InputError(f"model= takes back a function; this result's model is {model.name}.")
    return result, None if saved.drivers is None else Drivers(**saved.drivers.model_dump())


def _pair(limits: Any) -> Any:
    return limits and tuple(limits)


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'its text'}: {first['msg']}"
    why = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
    return why.rstrip(".")


def document_at(path: Path) -> dict[str, Any]:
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
        if not any(name.encode() in start for name in _VERSIONS):
            raise stranger from error
        raise InputError(f"{name} is damaged or cut short: {error}.") from error
    if not isinstance(document, dict) or document.get("format") not in list(_VERSIONS):
        raise stranger
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"{name} is damaged: its format version is {version!r}.")
    if version > (newest := _VERSIONS[document["format"]]):
        raise InputError(
            f"{name} has format version {version}, and corrmine {__version__} reads up to version "
            f"{newest}. Upgrade corrmine."
        )
    return document


def _loose(record: dict[str, Any]) -> Any:
    if "op" in record and "kind" in record:
        return {"column": ""} | record  # A condition's empty parts are not written.
    special = len(record) == 1 and record.get("$float") in ("inf", "-inf", "nan")
    return float(record["$float"]) if special else record
