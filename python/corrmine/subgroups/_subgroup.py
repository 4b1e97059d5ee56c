"""One subgroup: its rule, its fitted values and its filters."""

# Keeps `inspect.signature` from evaluating the names that only type checkers import.
from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from .._words import count, printable
from ..errors import InputError
from ..io import as_frame
from ..models._columns import P_VALUE, TEXT, Columns, Fields
from ..models._model import Model
from ..models._sample import Mask, Sample, Targets
from ..rules import Condition, Rule, all_of, code_of, sql_of, text_of
from ..tables import Table
from . import _dependence
from ._fitting import by_targets, fit_masks, rows_of
from ._kinds import CLAIMS, Cause
from ._settings import Settings
from ._significance import ALPHA

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Subgroup:
    """One subgroup. Each column of the result table is an attribute, such as ``size``, ``corr``
    and ``p_adjusted``.

    Attributes
    ----------
    conditions : tuple
        The parts of its description.
    targets : tuple of str
    fields : dict
        Its row of the result table.
    """

    conditions: Rule
    targets: Targets
    fields: Fields
    spec: Model
    presence: tuple[Condition, ...]
    """The conditions that every target has a value."""
    data: pl.DataFrame | None = field(default=None, compare=False)
    """The table that it was found in. A saved or pickled subgroup has none."""
    cause: Cause | None = None
    """Why it differs. Only the diverse list tells."""
    dependence: str | None = None
    """From :func:`corrmine.evaluate`, a sentence on any dependence that it found between rows."""
    note: str | None = None
    """From :func:`corrmine.evaluate` on a table that was streamed, what is exact."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["fields"][name]
        except KeyError:
            raise AttributeError(f"This subgroup has no attribute {name!r}.") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.fields]

    def __hash__(self) -> int:
        return hash((self.conditions, self.targets))

    @property
    def model(self) -> str:
        return self.spec.name

    @property
    def expr(self) -> pl.Expr:
        """A Polars expression that is true for exactly its rows, and never null."""
        return all_of([*self.conditions, *self.presence])

    @property
    def rest_expr(self) -> pl.Expr:
        """The same for the rest: the other rows that have every target."""
        return all_of(self.conditions).not_() & all_of(self.presence)

    @property
    def sql(self) -> str | None:
        """A WHERE clause for its rows; None if a condition is the user's own expression."""
        return sql_of([*self.conditions, *self.presence])

    @property
    def code(self) -> str | None:
        """Python source for a Polars filter of its rows; None if a condition has no such form."""
        return code_of([*self.conditions, *self.presence])

    def mask(self, data: Table = None) -> Mask:
        """A NumPy array that is true for its rows, as in ``frame[subgroup.mask(frame)]``.

        ``data`` is any table with its columns; by default the one that it was found in.

        Examples
        --------
        >>> import corrmine as cm
        >>> houses = cm.datasets.housing()
        >>> best = cm.mine(houses, ("lotsize", "price"), depth=1)[0]
        >>> int(best.mask(houses).sum()) == best.size
        True
        """
        frame = self.data if data is None else as_frame(data, [self.expr])
        if frame is None:
            raise InputError("A saved or pickled result keeps no rows. Pass the table as data.")
        return np.array(rows_of(frame, (*self.conditions, *self.presence)))

    @property
    def sentence(self) -> str:
        """The finding in plain words."""
        units = self.fields.get("units")
        rows = count(self.size, "row") + ("" if units is None else f" in {count(units, 'unit')}")
        where = f"Where {text_of(self.conditions, brief=True)} ({rows})"
        text = f"{where}, {self.spec.sentence(self.targets, self.fields)}"
        if not (stands_out(self) or is_explained(self)):
            # The diverse list tests a rule beyond what its other findings already say.
            echo = ", or follow from another one" if self.cause else ""
            return f"{text} The difference could be chance{echo}."
        why = self.cause.sentence(self.targets, self.conditions) if self.cause else ""
        return f"{text} {why}".rstrip()

    def plot(
        self,
        data: Table = None,
        *,
        view: str | None = None,
        ax: Axes | Sequence[Axes] | None = None,
    ) -> Figure:
        """Draw its rows against the rest; see :func:`corrmine.plots.subgroup`."""
        from .. import plots

        return plots.subgroup(self, data, view=view, ax=ax)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"data": None, "spec": self.spec.picklable()}

    def __repr__(self) -> str:
        columns = columns_of(self.spec, scan=True, kinds=True)
        names = [name for name in self.fields if name in columns and name != "description"]
        width = max(map(len, names))
        lines = [f"  {name:{width}}  {columns[name].text(self.fields[name])}" for name in names]
        return "\n".join(
            map(
                printable,
                [
                    f"Subgroup: {self.description}",
                    *lines,
                    *filter(None, [self.dependence, self.note]),
                ],
            )
        )


def stands_out(subgroup: Subgroup) -> bool:
    return subgroup.p_adjusted is not None and subgroup.p_adjusted < ALPHA


def is_claim(subgroup: Subgroup) -> bool:
    return stands_out(subgroup) and (subgroup.cause is None or subgroup.cause.kind in CLAIMS)


def is_explained(subgroup: Subgroup) -> bool:
    """Whether it is a range or a shift that is worth telling. A paradox is even where the subgroup
    is like the rest, as both are then unlike the whole table."""
    cause = subgroup.cause
    return (
        cause is not None and cause.kind not in CLAIMS and (cause.paradox or stands_out(subgroup))
    )


def columns_of(model: Model, scan: bool, kinds: bool) -> Columns:
    """The columns of a result table."""
    columns = {"description": TEXT} | model.columns() | ({"kind": TEXT} if kinds else {})
    if not scan:
        return columns
    rate = {"q_value": P_VALUE.unprinted()} if kinds else {}
    return {"x": TEXT, "y": TEXT} | columns | model.scan_columns() | rate


def refit(
    subgroups: Sequence[Subgroup], frame: pl.DataFrame, settings: Settings, threads: int
) -> list[Fields]:
    """What the model gives for each subgroup's rule on ``frame``."""
    records: dict[int, Fields] = {}
    for targets, group in by_targets(subgroups):
        model = subgroups[0].spec
        sample = model.read(frame, targets, threads)
        if settings.diverse:
            rules = [subgroup.conditions for subgroup in group.values()]
            sample, _ = _dependence.along(rules, frame, sample, model, threads)
        masks = [rows_of(frame, subgroup.conditions) for subgroup in group.values()]
        fits = retest(list(group.values()), model, sample, masks, settings, threads)
        records |= zip(group, fits, strict=True)
    return [records[place] for place in range(len(subgroups))]


def retest(
    subgroups: Sequence[Subgroup],
    model: Model,
    fresh: Sample,
    masks: Sequence[Mask],
    settings: Settings,
    threads: int,
) -> list[Fields]:
    """Each subgroup's fields on fresh rows. One that did not stand out in the search must differ
    outside the claims too, as any rule that overlaps a real effect echoes it."""
    tests = fit_masks(model, fresh, masks, settings, threads)
    claimed = [mask for mask, s in zip(masks, subgroups, strict=True) if s.cause and is_claim(s)]
    if claimed and not all(map(stands_out, subgroups)):
        rest = ~np.logical_or.reduce(claimed)
        try:
            fits = fit_masks(model, fresh.take(rest), [m[rest] for m in masks], settings, threads)
            beyond = [fields["p_value"] for fields in fits]
        except InputError:  # The claims leave too little to fit.
            beyond = [None] * len(tests)
        for subgroup, test, p_value in zip(subgroups, tests, beyond, strict=True):
            if not stands_out(subgroup):
                weaken(test, p_value)
    return tests


def weaken(fields: Fields, p_value: float | None) -> None:
    """Let a second test count too. One that could not be made counts as 1."""
    if fields["p_value"] is not None:
        fields["p_value"] = max(fields["p_value"], 1.0 if p_value is None else p_value)


def scan_fields(
    subgroups: Sequence[Subgroup],
    sample: Sample,
    threads: int,
    q_values: Sequence[float | None] = (),
) -> list[Subgroup]:
    """The subgroups with the columns that only a scan has."""
    done = {}
    for (x, y), group in by_targets(subgroups):
        records = [subgroup.fields for subgroup in group.values()]
        added = subgroups[0].spec.scan_fields(sample.select((x, y)).complete(), records, threads)
        for (place, subgroup), more in zip(group.items(), added, strict=True):
            rate = {"q_value": q_values[place] if q_values else None} if subgroup.cause else {}
            done[place] = replace(subgroup, fields={"x": x, "y": y} | subgroup.fields | more | rate)
    return [done[place] for place in range(len(subgroups))]
