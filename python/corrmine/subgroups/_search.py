"""Searches of one table for any number of target sets, on plain arrays.

A :class:`Search` pickles without the frame that it came from, so it is what a worker receives.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.search import Descriptors, Model
from .._runtime import Report
from ..errors import InputError
from ..measures import corr
from ..tables import Floats
from ._descriptors import Array, Term
from ._model import FISHER, Spec, complete_rows
from ._settings import Resolved, Settings

Targets = tuple[str, ...]
Bits = NDArray[np.uint64]

_LEAST_REVERSAL = 0.1
_MOST_OVERLAP = 0.7


class Found(NamedTuple):
    targets: Targets
    terms: list[Term]
    cover: Bits
    """The rows, among those that have every target."""
    score: float
    strength: float

    def repeats(self, other: "Found") -> bool:
        """Whether the two have most of their joint rows in common."""
        shared, joint = self.cover & other.cover, self.cover | other.cover
        return bool(np.bitwise_count(shared).sum() > _MOST_OVERLAP * np.bitwise_count(joint).sum())


class Outcome(NamedTuple):
    found: list[Found]
    evaluated: int
    failed: dict[Targets, InputError]


class Workload(NamedTuple):
    choices: float
    candidates: float
    nanos: float


@dataclass
class Search:
    columns: Sequence[Array]
    values: Mapping[str, Floats]
    """Each column that is a target of some search, with NaN where it is missing."""
    barred: Mapping[str, Sequence[int]]
    """For a target, the descriptors that are made from it."""
    spec: Spec
    settings: Settings
    per_pair: int | None = None
    """In a scan, the most findings for one pair."""
    _cache: dict[str, tuple[Any, Any]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self._holed = {name for name, values in self.values.items() if np.isnan(values).any()}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}

    def gaps(self, targets: Targets) -> Targets:
        """The targets with missing values. Searches with equal gaps have the same rows."""
        return tuple(sorted(self._holed.intersection(targets)))

    def complete(self, targets: Targets) -> list[Floats]:
        """The targets' values in the rows that have them all."""
        keep = self._kept(targets)
        return [self.values[name][keep] for name in targets]

    def rows(self, targets: Targets) -> int:
        keep = self._kept(targets)
        return len(self.values[targets[0]]) if isinstance(keep, slice) else int(keep.sum())

    def model(self, targets: Targets, threads: int) -> Model:
        def build() -> Model:
            arrays = self.complete(targets)
            self._resolved(targets)
            self.spec.check_values(targets, arrays)
            return self.spec.build(targets, arrays, self.settings.seed, threads)

        return self._latest("model", targets, build)  # type: ignore[no-any-return]

    def workload(self, targets: Targets, threads: int) -> Workload:
        task = self._task(targets, threads)
        return Workload(*self._table(targets, threads).workload(*task, self._resolved(targets)))

    def find(self, batch: Sequence[Targets], threads: int, report: Report | None) -> Outcome:
        """The best subgroups for each set of targets."""
        found: list[Found] = []
        evaluated = 0
        failed: dict[Targets, InputError] = {}
        for group, tasks in self._groups(batch, threads, failed):
            table, settings = self._table(group[0], threads), self._resolved(group[0])
            outcomes = table.search(tasks, settings, threads, report)
            reversals = self._reversals(group, tasks, threads)
            for targets, (findings, count) in zip(group, outcomes, strict=True):
                own = [Found(targets, *f) for f in findings if self.spec.is_finding(f[2])]
                if plain := reversals.get(targets):
                    kept = own[: max(1, settings.top - 1)]
                    if not any(map(plain.repeats, kept)):
                        own = [*kept, plain][: settings.top]
                found += own
                evaluated += count
        if self.per_pair:
            found = sorted(found, key=lambda finding: -finding.score)[: self.settings.top]
        return Outcome(found, evaluated, failed)

    def _reversals(
        self, group: Sequence[Targets], tasks: Sequence[tuple[Model, list[int]]], threads: int
    ) -> dict[Targets, Found]:
        """For each pair of a scan, the best single condition under which its correlation changes
        sign. Longer descriptions outscore it, but Simpson's paradox is told by the plain one."""
        given = self.settings
        free = given.diverse and given.corr_range is None and given.min_conditions == 1
        if not (self.per_pair and free and self.spec.name in FISHER):
            return {}
        rows = self.rows(group[0])
        overall = np.array(
            [corr(self.values[x], self.values[y], self.spec.name, n_jobs=threads) for x, y in group]
        )
        reversals = {}
        for sign, limits in ((1, (-1.0, -_LEAST_REVERSAL)), (-1, (_LEAST_REVERSAL, 1.0))):
            places = np.flatnonzero(sign * overall * rows**0.5 >= 2).tolist()
            settings = replace(given, depth=1, top=1, corr_range=limits).resolve(rows)
            outcomes = self._table(group[0], threads).search(
                [tasks[place] for place in places], settings, threads, None
            )
            for place, (findings, _) in zip(places, outcomes, strict=True):
                if findings:
                    reversals[group[place]] = Found(group[place], *findings[0])
        return reversals

    def shuffle(
        self, batch: Sequence[Targets], shuffles: range, threads: int, report: Report | None
    ) -> Floats:
        """For each shuffle, the greatest strength that any search of ``batch`` reports."""
        maxima = np.zeros(len(shuffles))
        for group, tasks in self._groups(batch, threads, {}):
            table, settings = self._table(group[0], threads), self._resolved(group[0])
            more = table.shuffle(tasks, settings, (shuffles.start, shuffles.stop), threads, report)
            maxima = np.maximum(maxima, more)
        return maxima

    def _groups(
        self, batch: Sequence[Targets], threads: int, failed: dict[Targets, InputError]
    ) -> Iterator[tuple[list[Targets], list[tuple[Model, list[int]]]]]:
        for _, group in groupby(batch, self.gaps):
            tasks = {}
            for targets in group:
                try:
                    tasks[targets] = self._task(targets, threads)
                except InputError as error:
                    failed[targets] = error
            if tasks:
                yield list(tasks), list(tasks.values())

    def _task(self, targets: Targets, threads: int) -> tuple[Model, list[int]]:
        barred = [index for name in targets for index in self.barred.get(name, ())]
        return self.model(targets, threads), barred

    def _kept(self, targets: Targets) -> Any:
        gaps = self.gaps(targets)
        if not gaps:
            return slice(None)
        return self._latest("rows", gaps, lambda: complete_rows([self.values[n] for n in gaps]))

    def _resolved(self, targets: Targets) -> Resolved:
        top = min(self.settings.top, self.per_pair or self.settings.top)
        return replace(self.settings, top=top).resolve(self.rows(targets))

    def _table(self, targets: Targets, threads: int) -> Descriptors:
        def build() -> Descriptors:
            keep = self._kept(targets)
            columns = [
                (c[0][keep], c[1]) if isinstance(c, tuple) else c[keep] for c in self.columns
            ]
            return Descriptors(columns, self.rows(targets), threads)

        return self._latest("table", self.gaps(targets), build)  # type: ignore[no-any-return]

    def _latest(self, kind: str, key: Targets, build: Any) -> Any:
        """``build()``, remembered until another key of this kind is asked for."""
        entry = self._cache.get(kind)
        if entry is None or entry[0] != key:
            entry = self._cache[kind] = key, build()
        return entry[1]
