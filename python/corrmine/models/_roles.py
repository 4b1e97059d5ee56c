"""The columns that say how a table was collected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from .._words import listing
from ..errors import InputError, InputTypeError
from ..measures._design import Design
from ..rules import Condition
from ..tables import Floats, get_column, select
from ._sample import Sample

OPTIONS = ("groups", "time", "adjust", "weights")


@dataclass(frozen=True)
class Roles:
    """The study design that :func:`corrmine.mine` was given, as names of columns."""

    groups: tuple[str, ...] = ()
    time: str | None = None
    adjust: tuple[str, ...] = ()
    weights: str | None = None
    independent: bool = False
    has_units: bool = False
    """Whether the rows come in units, named or found, which each finding then counts."""

    @staticmethod
    def needed(arguments: Mapping[str, Any]) -> list[Any]:
        """What the arguments of a call say of these columns."""
        given = {name: arguments[name] for name in OPTIONS if arguments[name] is not None}
        for name, value in given.items():
            if not isinstance(value, str | int | pl.Expr | list | tuple):
                raise InputTypeError(f"{name} takes names of columns; got {type(value).__name__}.")
        return list(given.values())

    @classmethod
    def among(cls, arguments: Mapping[str, Any], frame: pl.DataFrame) -> Self:
        names = {
            name: tuple(dict.fromkeys(select(frame, given, name)))
            for name in OPTIONS
            if (given := arguments[name]) is not None
        }
        for name in ("time", "weights"):
            if len(names.get(name, "1")) != 1:
                raise InputError(f"{name} takes one column; got {list(names[name])}.")
        groups, independent = names.get("groups", ()), arguments["independent"]
        time, weights = (names.get(name, [None])[0] for name in ("time", "weights"))
        if not isinstance(independent, bool | np.bool_):
            raise InputTypeError(f"independent must be True or False; got {independent!r}.")
        if independent and (groups or time):
            raise InputError("independent=True contradicts groups and time; leave one out.")
        return cls(groups, time, names.get("adjust", ()), weights, bool(independent), bool(groups))

    @property
    def columns(self) -> list[str]:
        return [*self.groups, *self.adjust, *filter(None, (self.time, self.weights))]

    @property
    def hidden(self) -> list[str]:
        """The columns that describe no subgroups, unless ``descriptors`` names them."""
        return [*self.groups, *filter(None, [self.weights])]

    def check_targets(self, targets: Sequence[str]) -> None:
        for option, names in (("adjust", self.adjust), ("groups", self.groups)):
            if both := [name for name in names if name in targets]:
                raise InputError(f"The target {both[0]!r} cannot also be in {option}.")

    def sample(self, frame: pl.DataFrame, targets: dict[str, Floats], threads: int) -> Sample:
        """The ``targets`` under this design. A row that cannot count loses its values."""
        if not self.columns:
            return Sample(targets)
        weights, adjust, groups = (
            {name: get_column(frame, name) for name in names if name}
            for names in ([self.weights], self.adjust, self.groups)
        )
        design = Design.of(frame.height, weights, adjust, groups, threads)
        if masks := design.unusable():
            unusable = np.logical_or.reduce(masks)
            targets = {name: np.where(unusable, np.nan, v) for name, v in targets.items()}
        if self.time:
            time = get_column(frame, self.time)
            design = design.in_series(time, self.time, list(targets.values()), threads)
        return Sample(targets, design)

    def presence(self, frame: pl.DataFrame) -> list[Condition]:
        """The conditions that a row can count."""
        conditions = [Condition.on(get_column(frame, name), "is not null") for name in self.adjust]
        if self.weights and (weights := get_column(frame, self.weights)).alias("").min() == 0:
            zero = {pl.Boolean: False, pl.Decimal: "0"}.get(weights.dtype.base_type(), 0)
            conditions.append(Condition.on(weights, "!=", [zero]))
        return conditions

    @property
    def phrase(self) -> str:
        """What the estimates allow for, to follow their name."""
        parts = [f"adjusted for {listing(list(self.adjust))}"] * bool(self.adjust)
        parts += [f"weighted by {self.weights}"] * bool(self.weights)
        return f" ({'; '.join(parts)})" if parts else ""
