"""A table prepared for searching, and the search of it, which ``mine`` and ``scan`` share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from .._runtime import ProgressOption, reporting
from ..errors import InputError, LimitError
from ..models._columns import Fields
from ..models._model import Model
from ..models._sample import Sample, Targets
from ..rules import Rule, merge_equalities, readable, text_of
from . import _correction, _notes
from ._descriptors import Choice, Descriptor, prepare
from ._fitting import by_targets, fields_of, presence
from ._result import Result
from ._search import Found, Outcome, Search, Workload
from ._settings import MAX_COLUMNS, MAX_ROWS, Settings
from ._significance import ALPHA
from ._subgroup import Subgroup
from ._upstarts import upstarts
from ._workers import Workers

_MOST_EXHAUSTIVE_NANOS = 3600e9
_MOST_EXHAUSTIVE_CANDIDATES = 1e9
_BATCH_ROWS = 8_000_000
"""Searches advance together while their tables have this many rows in all."""
_MOST_IN_BATCH = 64


@dataclass(frozen=True)
class Answer:
    """What searching a study gave."""

    subgroups: Sequence[Subgroup]
    evaluated: int
    correction: str
    shuffles: int
    failed: Mapping[Targets, InputError]
    notes: Sequence[str]


@dataclass(frozen=True)
class Study:
    """One table with its descriptors, for searches with one or many sets of targets."""

    frame: pl.DataFrame
    descriptors: Sequence[Descriptor]
    skipped: Mapping[str, str]
    search: Search
    threads: int

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        sample: Sample,
        model: Model,
        settings: Settings,
        choice: Choice,
        barred: Sequence[str],
        n_jobs: int | None,
    ) -> "Study":
        """``barred`` are the columns that describe no subgroup of any search."""
        if frame.height > MAX_ROWS or frame.width > MAX_COLUMNS:
            raise LimitError(
                f"A search takes at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns."
            )
        settings.resolve(frame.height)
        threads = model.threads(n_jobs)
        descriptors, skipped = prepare(frame, choice, barred, settings.diverse, threads)
        places = {d.name: [place] for place, d in enumerate(descriptors) if not d.own}
        arrays = [descriptor.array for descriptor in descriptors]
        search = Search(arrays, sample, places, model, settings, settings.top)
        return cls(frame, descriptors, skipped, search, threads)

    def run(self, target_sets: Sequence[Targets], progress: ProgressOption) -> Answer:
        """The best subgroups of all ``target_sets``, with p-values that allow for the search."""
        search, settings = self.search, self.search.settings
        exact = {t: note for t in target_sets if (note := _notes.exact_relation(search, t))}
        work = self._first_workload(target_sets)
        live = [targets for targets in target_sets if targets not in exact]
        planned = _correction.shuffle_count(settings, work, search.sample.rows, len(live))
        if search.model.is_calibrated and settings.permutations == "auto":
            planned = 0
        with (
            reporting(progress, "Searching") as report,
            Workers(search, self.threads, report) as workers,
        ):
            batches = self.batches(live, workers.distributed)
            found, evaluated, failed = self.find(workers, batches, 1 / (1 + planned))
            found = sorted(found, key=lambda finding: -finding.score)[: settings.top]
            best = max((abs(finding.strength) for finding in found), default=0)
            maxima = _correction.shuffled_maxima(workers, batches, planned if found else 0, best)

        subgroups = self.subgroups(found)
        for finding, subgroup in zip(found, subgroups, strict=True):
            p_value = 1.0 if subgroup.p_value is None else subgroup.p_value
            subgroup.fields["p_adjusted"] = (
                _correction.by_shuffles(finding, subgroup.p_value or 0.0, maxima)
                if planned
                else _correction.by_bound(finding, p_value, search, work, len(live))
            )
        unfit = upstarts(search, found, [s.p_adjusted < ALPHA for s in subgroups])
        subgroups = [subgroup for place, subgroup in enumerate(subgroups) if place not in unfit]
        correction = "shuffles" if len(maxima) else "bound"
        notes = list(exact.values())[:5]
        return Answer(subgroups, evaluated, correction, len(maxima), failed, notes)

    def find(self, workers: Workers, batches: Sequence[Sequence[Targets]], share: float) -> Outcome:
        outcomes = workers.run(Search.find, [(b,) for b in batches], (0, share)) if batches else []
        return Outcome(
            [finding for outcome in outcomes for finding in outcome.found],
            sum(outcome.evaluated for outcome in outcomes),
            {targets: error for outcome in outcomes for targets, error in outcome.failed.items()},
        )

    def rule(self, finding: Found) -> Rule:
        rule = merge_equalities([self.descriptors[t[0]].condition(t) for t in finding.terms])
        return readable(rule, self.frame) if self.search.settings.diverse else rule

    def fields(self, found: Sequence[Found]) -> list[Fields]:
        records: dict[int, Fields] = {}
        for targets, group in by_targets(found):
            covers = [finding.cover for finding in group.values()]
            fits = self.search.built(targets, self.threads).fit(covers, self.threads)
            complete = self.search.complete(targets)
            records |= zip(group, fields_of(self.search.model, complete, covers, fits), strict=True)
        return [records[place] for place in range(len(found))]

    def subgroups(self, found: Sequence[Found]) -> list[Subgroup]:
        present = {targets: presence(self.frame, targets) for targets, _ in by_targets(found)}
        return [
            Subgroup(
                rule,
                finding.targets,
                {"description": text_of(rule)} | fields,
                self.search.model,
                present[finding.targets],
                self.frame,
            )
            for finding, rule, fields in zip(
                found, map(self.rule, found), self.fields(found), strict=True
            )
        ]

    def result(
        self, answer: Answer, rows: int, notes: Sequence[str], pairs: int | None = None
    ) -> Result:
        skips = (f"Skipped {' and '.join(t)}: {why}" for t, why in list(answer.failed.items())[:5])
        return Result(
            subgroups=_ranked(answer.subgroups),
            targets=self.search.sample.names,
            spec=self.search.model,
            settings=self.search.settings,
            n_rows=rows,
            n_dropped=self.frame.height - rows,
            n_evaluated=answer.evaluated,
            correction=answer.correction,
            n_permutations=answer.shuffles,
            n_pairs=pairs,
            skipped=self.skipped,
            notes=(*answer.notes, *skips, *notes[:5], *_notes.stray_words(self.descriptors)),
        )

    def _first_workload(self, target_sets: Sequence[Targets]) -> Workload:
        """The work of searching the first targets that can be searched."""
        errors = []
        for targets in target_sets:
            try:
                work = self.search.workload(targets, self.threads)
            except InputError as error:
                errors.append(error)
            else:
                self._refuse_hopeless(work, len(target_sets))
                return work
        raise errors[0]

    def _refuse_hopeless(self, work: Workload, searches: int) -> None:
        settings = self.search.settings
        shuffles = 0 if settings.permutations == "auto" else settings.permutations
        nanos = work.nanos * searches * (1 + shuffles)
        if settings.strategy == "exhaustive" and (
            nanos > _MOST_EXHAUSTIVE_NANOS or work.candidates > _MOST_EXHAUSTIVE_CANDIDATES
        ):
            raise LimitError(
                f"An exhaustive search would score about {work.candidates:.1e} candidates, in "
                f"about {nanos / 3600e9:,.1f} hours on one core. Lower depth or bins, choose fewer "
                'descriptors, or use strategy="beam" with a larger beam_width.'
            )

    def batches(self, live: Sequence[Targets], distributed: bool) -> list[Sequence[Targets]]:
        live = sorted(live, key=self.search.gaps)
        most = max(1, min(_MOST_IN_BATCH, _BATCH_ROWS // self.search.sample.rows))
        count = max(math.ceil(len(live) / most), min(len(live), 32) if distributed else 0)
        return [live[len(live) * i // count : len(live) * (i + 1) // count] for i in range(count)]


def _ranked(subgroups: Sequence[Subgroup]) -> tuple[Subgroup, ...]:
    """By falling score. Scores that differ by rounding alone go to the shorter description."""

    def rank(subgroup: Subgroup) -> tuple[float, int, str]:
        return -float(f"{subgroup.score:.12g}"), len(subgroup.conditions), subgroup.description

    return tuple(sorted((s for s in subgroups if s.score is not None), key=rank))
