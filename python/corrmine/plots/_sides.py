"""A subgroup's rows and the rest, ready to draw."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axis import Axis

from .._words import count
from ..errors import InputError
from ..io import as_frame
from ..models._columns import Fields
from ..rules import mask_of, suited
from ..subgroups import Subgroup
from ..subgroups._settings import Settings
from ..subgroups._subgroup import refit
from ..tables import Floats, Table, get_column, is_text
from ._axes import mark, positions
from ._canvas import OTHER, OWN


class Side(NamedTuple):
    columns: list[Floats]
    """One array for each target."""
    colour: str
    name: str


@dataclass(frozen=True)
class Sides:
    """The targets' values in the subgroup and in the rest."""

    subgroup: Subgroup
    frame: pl.DataFrame
    fields: Fields
    """The subgroup's fitted values on these rows."""
    dtypes: list[Any]
    own: Side
    rest: Side

    @classmethod
    def of(cls, subgroup: Subgroup, data: Table) -> Sides:
        frame = (
            subgroup.data if data is None else as_frame(data, [None, subgroup.spec.roles.columns])
        )
        if frame is None:
            raise InputError("A saved or pickled result keeps no rows. Pass the table as data=.")
        spec, fields = subgroup.spec, subgroup.fields
        sample = spec.read(frame, subgroup.targets)
        series = [get_column(frame, name).alias("") for name in subgroup.targets]
        inside = mask_of(suited(frame, subgroup.conditions), subgroup.expr, "where").to_numpy()
        outside = ~inside if isinstance(sample.present, slice) else sample.present & ~inside
        if frame is not subgroup.data and spec.fitted():
            [fields] = refit([subgroup], frame, Settings(), spec.threads(None))
        # The search may hold ranks or shifted values, and the axes need the real ones.
        changed = spec.is_correlation or spec.reading(last=False) in ("rank", "metric")
        series = [_as_levels(c) if changed and is_text(c) else c for c in series]
        arrays = list(map(positions, series)) if changed else sample.arrays

        # Of a table that was streamed, only a sample is at hand.
        is_part = np.count_nonzero(inside) < fields["size"]

        def side(mask: Any, colour: str, name: str) -> Side:
            rows = np.flatnonzero(mask)
            title = f"{name}, {count(len(rows), 'sampled row' if is_part else 'row')}"
            return Side([values[rows] for values in arrays], colour, title)

        dtypes = [column.dtype for column in series]
        own, rest = side(inside, OWN, "Subgroup"), side(outside, OTHER, "Rest")
        return cls(subgroup, frame, fields, dtypes, own, rest)

    @property
    def names(self) -> list[str]:
        return self.subgroup.spec.labels(self.subgroup.targets)

    def both(self, name: str) -> tuple[Any, Any]:
        """A fitted value on each of the compared sides."""
        return self.subgroup.spec.both(self.fields, name)

    @cached_property
    def everything(self) -> Side:
        columns = [np.concatenate(p) for p in zip(self.own.columns, self.rest.columns, strict=True)]
        return Side(columns, OTHER, f"Whole table, {count(len(columns[0]), 'row')}")

    @property
    def compared(self) -> tuple[Side, Side]:
        """The subgroup, and what its model compares it with."""
        return self.own, self.everything if self.subgroup.spec.reference == "all" else self.rest

    @property
    def captions(self) -> list[str]:
        """The names of the compared sides, each with its statistic if the model has one."""
        names, model = [side.name for side in self.compared], self.subgroup.spec
        if not model.statistic:
            return names
        amounts = model.contrast(*self.both(model.statistic))
        return [f"{n}: {model.name} {v}" for n, v in zip(names, amounts, strict=True)]

    def scale(self, axis: Axis, target: int) -> str:
        """Mark ``axis`` in the target's own terms, and return its label."""
        return mark(axis, self.dtypes[target], self.names[target])


def _as_levels(labels: pl.Series) -> pl.Series:
    text = labels.cast(pl.String)
    return text.cast(pl.Enum(text.drop_nulls().unique().sort()))
