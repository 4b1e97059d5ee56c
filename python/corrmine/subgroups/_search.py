"""Searches of one table for any number of target sets, on plain arrays.

A :class:`Search` pickles without the frame that it came from, so it is what a worker receives.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np

from .._core import search as core
from .._runtime import Report
from ..errors import InputError
from ..models._model import Model
from ..models._sample import Rows, Sample, Targets
from ..tables import Floats
from ._descriptors import Array, Term
from ._fitting import Bits
from ._kinds import CLAIMS
from ._settings import Resolved, Settings
from ._significance import ALPHA

Task = tuple[core.Model, list[int]]
"""A model, and the descriptors that may not describe its subgroups."""


class Found(NamedTuple):
    targets: Targets
    terms: list[Term]
    cover: Bits
    """The rows, among those that have every target."""
    fit: core.Fit
    kind: Any
    """None in the plain list, whose ``p_adjusted`` is still to be made."""
    p_adjusted: float
    evidence: float
    about: int | None
    """For a range: the target whose range differs."""
    paradox: bool

    @property
    def is_explained(self) -> bool:
        return self.kind is not None and self.kind not in CLAIMS

    @property
    def is_claim(self) -> bool:
        return self.p_adjusted < ALPHA and not self.is_explained


def best_of(found: Sequence[Found], settings: Settings) -> list[Found]:
    """The first ``top`` findings of several searches."""
    if not settings.diverse:
        return sorted(found, key=lambda finding: -finding.fit.score)[: settings.top]
    standings = [(f.kind, f.paradox, f.p_adjusted, f.fit.score) for f in found]
    return [found[place] for place in core.order(standings, settings.top)]


class Outcome(NamedTuple):
    found: list[Found]
    evaluated: int
    failed: dict[Targets, InputError]
    equal_rows: dict[Targets, int]


class Workload(NamedTuple):
    choices: float
    candidates: float
    nanos: float


@dataclass
class Search:
    columns: Sequence[Array]
    precisions: Sequence[int]
    sample: Sample
    """Each column that is a target of some search."""
    barred: Mapping[str, Sequence[int]]
    """For a target, the descriptors that are it, or a near copy of it."""
    model: Model
    settings: Settings
    per_set: int
    """The most findings for one set of targets."""
    searches: int = 1
    """The sets of targets that ``p_adjusted`` accounts for."""
    idle: Sequence[int] = ()
    """The columns that describe no subgroup of any search."""
    _cache: dict[str, tuple[Any, Any]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self._holed = {
            name for name, values in self.sample.targets.items() if np.isnan(values).any()
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}

    def gaps(self, targets: Targets) -> Targets:
        """The targets with missing values. Searches with equal gaps have the same rows."""
        return tuple(sorted(self._holed.intersection(targets)))

    def take(self, rows: Rows) -> Search:
        """The same search of some of the rows."""
        return replace(self, columns=self._columns(rows), sample=self.sample.take(rows))

    def under(self, sample: Sample, model: Model) -> Search:
        """The search of the same rows under another design. It keeps their coded descriptors."""
        search = replace(self, sample=sample, model=model)
        search._cache = {kind: entry for kind, entry in self._cache.items() if kind != "model"}
        return search

    def complete(self, targets: Targets) -> Sample:
        """The rows that have all these targets."""
        return self.sample.select(targets).take(self.kept(targets))

    def rows(self, targets: Targets) -> int:
        keep = self.kept(targets)
        return self.sample.rows if isinstance(keep, slice) else int(keep.sum())

    def check(self, targets: Targets) -> None:
        """Raise unless these targets can be searched."""
        self._resolved(targets)
        self.model.check_values(self.complete(targets))

    def built(self, targets: Targets, threads: int) -> core.Model:
        def build() -> core.Model:
            least = self._resolved(targets).min_size
            return self.model.build(self.complete(targets), self.settings.seed, least, threads)

        return self._latest("model", targets, build)

    def workload(self, targets: Targets, threads: int) -> Workload:
        task = self._task(targets, threads)
        return Workload(*self.table(targets, threads).workload(*task, self._resolved(targets)))

    def find(self, batch: Sequence[Targets], threads: int, report: Report | None) -> Outcome:
        """The best subgroups for each set of targets."""
        found: list[Found] = []
        evaluated, equal_rows = 0, {}
        failed: dict[Targets, InputError] = {}
        for group, tasks in self._groups(batch, threads, failed):
            table, settings = self.table(group[0], threads), self._resolved(group[0])
            outcomes = table.search(tasks, settings, threads, report)
            for targets, (findings, count, equal) in zip(group, outcomes, strict=True):
                found += (Found(targets, *finding) for finding in findings)
                evaluated += count
                if equal:
                    equal_rows[targets] = equal
        return Outcome(best_of(found, self.settings), evaluated, failed, equal_rows)

    def shuffle(
        self, batch: Sequence[Targets], shuffles: range, threads: int, report: Report | None
    ) -> Floats:
        """For each shuffle, the greatest evidence that any search of ``batch`` reports."""
        maxima = np.zeros(len(shuffles))
        for group, tasks in self._groups(batch, threads, {}):
            table, settings = self.table(group[0], threads), self._resolved(group[0])
            more = table.shuffle(tasks, settings, (shuffles.start, shuffles.stop), threads, report)
            maxima = np.maximum(maxima, more)
        return maxima

    def _groups(
        self, batch: Sequence[Targets], threads: int, failed: dict[Targets, InputError]
    ) -> Iterator[tuple[list[Targets], list[Task]]]:
        for _, group in groupby(batch, self.gaps):
            tasks = {}
            for targets in group:
                try:
                    tasks[targets] = self._task(targets, threads)
                except InputError as error:
                    failed[targets] = error
            if tasks:
                yield list(tasks), list(tasks.values())

    def _task(self, targets: Targets, threads: int) -> Task:
        return self.built(targets, threads), self.excluded(targets)

    def excluded(self, targets: Targets) -> list[int]:
        """The columns that may not describe the subgroups of these targets."""
        return [*(index for name in targets for index in self.barred.get(name, ())), *self.idle]

    def kept(self, targets: Targets) -> Rows:
        gaps = self.gaps(targets)
        if not gaps:
            return slice(None)
        return self._latest("rows", gaps, lambda: self.sample.select(gaps).present)

    def _resolved(self, targets: Targets) -> Resolved:
        top = min(self.settings.top, self.per_set)
        return replace(self.settings, top=top).resolve(self.rows(targets), self.searches)

    def _columns(self, rows: Rows) -> list[Array]:
        return [(c[0][rows], c[1]) if isinstance(c, tuple) else c[rows] for c in self.columns]

    def table(self, targets: Targets, threads: int) -> core.Descriptors:
        def build() -> core.Descriptors:
            columns = self._columns(self.kept(targets))
            return core.Descriptors(columns, self.precisions, self.rows(targets), threads)

        return self._latest("table", self.gaps(targets), build)

    def _latest[Cached](self, kind: str, key: Targets, build: Callable[[], Cached]) -> Cached:
        """``build()``, remembered until another key of this kind is asked for."""
        entry = self._cache.get(kind)
        if entry is None or entry[0] != key:
            entry = self._cache[kind] = key, build()
        return cast(Cached, entry[1])
