"""What a search returns."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, overload

import polars as pl

from .._runtime import one_interrupt
from .._writing import Path
from ..io import as_frame
from ..tables import Table
from . import _display
from ._conditions import Condition, Rule, all_of, code_of, sql_of
from ._fitting import Fields, as_table, fit_rules, flag_reversals, read_targets
from ._model import Spec
from ._search import Targets
from ._settings import Settings
from ._significance import ALPHA, holm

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
    spec: Spec
    presence: tuple[Condition, ...]
    """The conditions that every target has a value."""
    data: pl.DataFrame | None = field(default=None, compare=False)
    """The table that it was found in. A saved or pickled subgroup has none."""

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

    @property
    def sentence(self) -> str:
        """The finding in plain words."""
        return _display.sentence(self)

    def plot(
        self,
        data: Table = None,
        *,
        view: str | None = None,
        ax: "Axes | Sequence[Axes] | None" = None,
    ) -> "Figure":
        """Draw its rows against the rest; see :func:`corrmine.plots.subgroup`."""
        from .. import plots

        return plots.subgroup(self, data, view=view, ax=ax)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"data": None, "spec": _picklable(self.spec)}

    def __repr__(self) -> str:
        return _display.subgroup_text(self)


@dataclass(frozen=True, repr=False)
class Result(Sequence[Subgroup]):
    """The subgroups that a search found, best first. It has a length and iterates, and a
    slice such as ``result[:3]`` is a result too.

    Attributes
    ----------
    targets : tuple of str
        The targets; for a scan, all columns that were paired.
    n_rows, n_dropped : int
        The rows searched, and those left out for a missing target. A scan drops rows pair by pair,
        and counts none here.
    n_evaluated : int
        The candidates that were scored.
    correction : {"shuffles", "bound", "holdout"}
        Where ``p_adjusted`` comes from.
    n_permutations : int
        The shuffled searches that were run.
    n_pairs : int or None
        For a scan, the pairs of columns that were searched.
    skipped : dict
        The reason for each column that could not describe.
    notes : tuple of str
        What else a reader should know.
    """

    subgroups: tuple[Subgroup, ...]
    columns: tuple[str, ...]
    """The columns of ``table``."""
    targets: Targets
    spec: Spec
    settings: Settings
    n_rows: int
    n_dropped: int
    n_evaluated: int
    correction: str
    n_permutations: int
    n_pairs: int | None
    skipped: Mapping[str, str]
    notes: tuple[str, ...]

    @property
    def model(self) -> str:
        return self.spec.name

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row for each subgroup."""
        return as_table([subgroup.fields for subgroup in self], self.columns)

    @property
    def significant(self) -> Self:
        """The part of the result with ``p_adjusted`` below 0.05."""
        return self._part(tuple(filter(_display.stands_out, self)))

    @one_interrupt()
    def validate(self, data: Table, *, n_jobs: int | None = None) -> pl.DataFrame:
        """The same descriptions, tested on fresh rows.

        Returns
        -------
        polars.DataFrame
            The columns of ``table`` for ``data``, in the same order of rows. No search took place
            there, so ``p_adjusted`` corrects for the length of the list alone (Holm). The column
            ``replicated`` says whether that is below 0.05, with the difference on the same side.

        Examples
        --------
        >>> import corrmine as cm
        >>> houses = cm.datasets.housing()
        >>> found = cm.mine(houses[::2], ("lotsize", "price"), top=3)
        >>> found.validate(houses[1::2]).height
        3
        """
        records = retest(
            self.subgroups, as_frame(data), self.settings.seed, self.spec.threads(n_jobs)
        )
        return as_table(records, [*self.columns, "replicated"])

    def plot(self, *, top: int = 20, ax: "Axes | None" = None) -> "Figure":
        """Draw all findings with their intervals; see :func:`corrmine.plots.overview`."""
        from .. import plots

        return plots.overview(self, top=top, ax=ax)

    def to_html(self, path: Path, data: Table = None, *, top: int = 20) -> None:
        """Write a report as one offline file; see :func:`corrmine.report.subgroups_report`."""
        from ..report import subgroups_report

        subgroups_report(self, path, data, top=top)

    def save(self, path: Path) -> None:
        """Write the result as JSON, for :func:`corrmine.load`. The table's rows are not saved."""
        from ._storage import save

        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in self.__dict__.items() if name != "table"}
        return state | {"spec": _picklable(self.spec)}

    def __len__(self) -> int:
        return len(self.subgroups)

    def __iter__(self) -> Iterator[Subgroup]:
        return iter(self.subgroups)

    @overload
    def __getitem__(self, index: int) -> Subgroup: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Subgroup | Self:
        if isinstance(index, slice):
            return self._part(self.subgroups[index])
        return self.subgroups[index]

    def _part(self, subgroups: tuple[Subgroup, ...]) -> Self:
        """Some of the subgroups, and a note that the search found others."""
        known = len(subgroups) == len(self) or _display.PART in self.notes
        notes = self.notes if known else (*self.notes, _display.PART)
        return replace(self, subgroups=subgroups, notes=notes)

    def __repr__(self) -> str:
        return "\n".join([_display.findings_text(self), "", *_display.remarks(self)])

    def _repr_html_(self) -> str:
        return _display.result_html(self)


def _picklable(spec: Spec) -> Spec:
    """``spec``, without its function if pickle cannot refer to that by name."""
    try:
        pickle.dumps(spec.options.get("score"))
    except (pickle.PicklingError, AttributeError, TypeError):
        return replace(spec, options={})
    return spec


def refit(
    subgroups: Sequence[Subgroup], frame: pl.DataFrame, seed: int, threads: int
) -> list[Fields]:
    """The subgroups' fields, fitted again on ``frame``."""
    records = [dict(subgroup.fields) for subgroup in subgroups]
    for targets in dict.fromkeys(subgroup.targets for subgroup in subgroups):
        places = [place for place, s in enumerate(subgroups) if s.targets == targets]
        rules = [subgroups[place].conditions for place in places]
        fits = fit_rules(frame, subgroups[0].spec, targets, rules, seed, threads)
        if "reversal" in records[0]:
            flag_reversals(
                fits, subgroups[0].spec, read_targets(frame, subgroups[0].spec, targets), threads
            )
        for place, fit in zip(places, fits, strict=True):
            records[place] |= fit
    return records


def retest(
    subgroups: Sequence[Subgroup], frame: pl.DataFrame, seed: int, threads: int
) -> list[Fields]:
    """The subgroups' fields on rows that the search has not seen."""
    records = refit(subgroups, frame, seed, threads)
    adjusted = holm([record["p_value"] for record in records])
    for record, p_adjusted, subgroup in zip(records, adjusted, subgroups, strict=True):
        same_side = (record.get("z") or 0) * (subgroup.fields.get("z") or 0) >= 0
        record |= {"p_adjusted": p_adjusted, "replicated": p_adjusted < ALPHA and same_side}
    return records
