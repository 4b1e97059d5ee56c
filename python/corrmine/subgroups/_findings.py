"""The contents of a result. Printing and saving stand on this, and ``Result`` on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, overload

import polars as pl

from ..models._columns import Columns, as_table
from ..models._model import Model
from ..models._sample import Targets
from ._caution import Caution
from ._settings import Settings
from ._subgroup import Subgroup, columns_of, is_claim, is_explained, stands_out

PART = "This is a part of the result: the search found other subgroups too."
"""The note that marks a slice. It does so in saved results too, so its words are fixed."""


@dataclass(frozen=True, repr=False)
class Findings(Sequence[Subgroup]):
    subgroups: tuple[Subgroup, ...]
    targets: Targets
    spec: Model
    settings: Settings
    n_rows: int
    n_dropped: int
    n_evaluated: int
    correction: str
    n_permutations: int
    n_pairs: int | None
    skipped: Mapping[str, str]
    notes: tuple[str, ...]
    has_kinds: bool
    dependence: str | None = None

    @property
    def model(self) -> str:
        return self.spec.name

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row for each subgroup."""
        return as_table([subgroup.fields for subgroup in self], columns_in(self))

    @property
    def significant(self) -> Self:
        """The part of the result with ``p_adjusted`` below 0.05."""
        return self._part(tuple(filter(stands_out, self)))

    @property
    def claims(self) -> Self:
        """The significant part whose ``kind`` is ``"relation"`` or ``"trend"``."""
        return self._part(tuple(filter(is_claim, self)))

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in self.__dict__.items() if name != "table"}
        return state | {"spec": self.spec.picklable()}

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
        known = len(subgroups) == len(self) or is_part(self)
        notes = self.notes if known else (*self.notes, PART)
        return replace(self, subgroups=subgroups, notes=notes)


def is_part(findings: Findings) -> bool:
    return PART in findings.notes


def cautions_in(findings: Findings) -> dict[str, str]:
    """The notes that are cautions, each with its brief form."""
    notes = (findings.dependence, *findings.notes)
    return {note: note.brief for note in notes if isinstance(note, Caution)}


def columns_in(findings: Findings) -> Columns:
    return columns_of(findings.spec, findings.n_pairs is not None, findings.has_kinds)


def shown_in(findings: Findings) -> list[Subgroup]:
    """What printing, plots and reports show one by one; they only count the others. A plain list,
    and a part that the user picked, is shown whole."""
    whole = not findings.has_kinds or is_part(findings)
    return [
        subgroup for subgroup in findings if whole or stands_out(subgroup) or is_explained(subgroup)
    ]
