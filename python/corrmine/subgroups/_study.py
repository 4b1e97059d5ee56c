"""A table prepared for searching, and the search of it, which ``mine`` and ``scan`` share."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap

import polars as pl

from .._core.search import order
from .._runtime import ProgressOption, reporting
from ..errors import InputError, LimitError
from ..models._columns import Fields
from ..models._model import Model
from ..models._sample import Sample, Targets
from ..rules import Rule, merge_equalities, readable, text_of
from . import _correction, _dependence, _notes
from ._caution import Caution
from ._copies import near_copies
from ._descriptors import Choice, Descriptor, prepare
from ._fitting import by_targets, fields_of, unpack
from ._identifiers import AN_ID
from ._kinds import Cause, span_of
from ._result import Result
from ._search import Found, Outcome, Search, Workload, best_of
from ._settings import MAX_COLUMNS, MAX_ROWS, Settings
from ._subgroup import Subgroup
from ._workers import Workers

_MOST_EXHAUSTIVE_NANOS = 3600e9
_MOST_EXHAUSTIVE_CANDIDATES = 1e9
_BATCH_ROWS = 8_000_000
"""Searches advance together while their tables have this many rows in all."""
_MOST_IN_BATCH = 64
_MOST_NOTES = 5

More = Callable[[Sequence[Found]], Sequence[Targets]] | None
"""Names further sets of targets to search, given the best findings so far."""


@dataclass(frozen=True)
class Answer:
    """What searching a study gave."""

    subgroups: Sequence[Subgroup]
    evaluated: int
    correction: str
    shuffles: int
    failed: Mapping[Targets, InputError]
    notes: Sequence[str]
    q_values: Sequence[float | None] = ()
    """For each subgroup, where ``p_adjusted`` is the default search's own."""


@dataclass(frozen=True)
class Study:
    """One table with its descriptors, for searches with one or many sets of targets."""

    frame: pl.DataFrame
    descriptors: Sequence[Descriptor]
    skipped: Mapping[str, str]
    notes: Sequence[str]
    search: Search
    threads: int
    ids: Sequence[str]
    """The search's columns after the descriptors. They only give units away."""
    dependence: str | None = None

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
    ) -> Study:
        """``barred`` are the columns that describe no subgroup of any search."""
        if frame.height > MAX_ROWS or frame.width > MAX_COLUMNS:
            raise LimitError(
                f"A search takes at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns."
            )
        settings.resolve(frame.height)
        threads = model.threads(n_jobs)
        choice = choice._replace(roles=model.roles)
        descriptors, skipped = prepare(frame, choice, barred, settings.diverse, threads)
        places = {d.name: [place] for place, d in enumerate(descriptors) if not d.own}
        # With one target, its near copy may be just the rule that the user is after.
        bars = settings.diverse and choice.descriptors is None and len(sample.targets) > 1
        copies = []
        for target, place, coarse in near_copies(sample, descriptors):
            if is_barred := bars and not coarse:
                places.setdefault(target, []).append(place)
            copies.append((descriptors[place].name, target, is_barred))
        notes = _notes.copy_notes(copies)[:_MOST_NOTES] + _notes.stray_words(descriptors)
        named = [name for name, why in skipped.items() if why == AN_ID]
        ids = _dependence.usable(frame, [] if model.roles.independent else named, threads)
        columns, idle = [*descriptors, *ids], range(len(descriptors), len(descriptors) + len(ids))
        arrays, precisions = [d.array for d in columns], [d.precision for d in columns]
        search = Search(
            arrays, precisions, sample, places, model, settings, settings.top, idle=idle
        )
        return cls(frame, descriptors, skipped, notes, search, threads, [c.name for c in ids])

    def checked(self, targets: Targets) -> Study:
        """The study with the dependence that the rows with these targets show."""
        search, roles = self.search, self.search.model.roles
        if roles.independent or not search.settings.diverse or not search.rows(targets):
            return self
        table, rows = search.table(targets, self.threads), search.kept(targets)
        names = [*(descriptor.name for descriptor in self.descriptors), *self.ids]
        sample, sentence = _dependence.look(
            table, names, search.sample, rows, search.model, self.threads
        )
        model = search.model.under(replace(roles, has_units=sample.design.units is not None))
        return replace(self, search=search.under(sample, model), dependence=sentence)

    def run(
        self, target_sets: Sequence[Targets], progress: ProgressOption, more: More = None
    ) -> Answer:
        """The best subgroups of all ``target_sets``, with p-values that allow for the search."""
        search, settings = self.search, self.search.settings
        _, work = self.first_workload(target_sets)
        self._refuse_hopeless(work, len(target_sets))
        exact: dict[Targets, str] = {}

        def without_exact(sets: Sequence[Targets]) -> list[Targets]:
            exact.update({t: note for t in sets if (note := _notes.exact_relation(search, t))})
            return [targets for targets in sets if targets not in exact]

        live = without_exact(target_sets)
        planned = _correction.shuffle_count(search, work, len(live))
        with (
            reporting(progress, "Searching") as report,
            Workers(search, self.threads, report) as workers,
        ):
            batches = self.batches(live, workers.distributed)
            done = 0.5 if more else 1 / (1 + planned)
            outcome = self.find(workers, batches, (0, done))
            while more and (wave := more(outcome.found)):
                # Nobody knows how many waves will come, so each takes half of what is left.
                stage = done, (done := (1 + done) / 2)
                later = self.batches(without_exact(wave), workers.distributed)
                outcome = self.find(workers, later, stage, outcome)
            found, evaluated, failed, equal = outcome
            best = max((finding.evidence for finding in found), default=0)
            maxima = _correction.shuffled_maxima(workers, batches, planned if found else 0, best)

        if planned:
            found = [f._replace(p_adjusted=_correction.by_shuffles(f, maxima)) for f in found]
        elif not settings.diverse:
            found = [
                f._replace(p_adjusted=_correction.by_bound(f, search, work, len(live)))
                for f in found
            ]
        correction = "shuffles" if len(maxima) else "bound"
        notes = [*exact.values(), *starmap(_notes.equal_note, equal.items())][:_MOST_NOTES]
        found = [finding for _, group in by_targets(found) for finding in group.values()]
        rates = _correction.q_values(found) if settings.diverse and not planned else []
        subgroups = self.subgroups(found)
        return Answer(subgroups, evaluated, correction, len(maxima), failed, notes, rates)

    def find(
        self,
        workers: Workers,
        batches: Sequence[Sequence[Targets]],
        stage: tuple[float, float],
        *earlier: Outcome,
    ) -> Outcome:
        pieces = [(batch,) for batch in batches]
        outcomes = [*earlier, *(workers.run(Search.find, pieces, stage) if pieces else [])]
        return Outcome(
            best_of([f for outcome in outcomes for f in outcome.found], self.search.settings),
            sum(outcome.evaluated for outcome in outcomes),
            {targets: error for outcome in outcomes for targets, error in outcome.failed.items()},
            {targets: n for outcome in outcomes for targets, n in outcome.equal_rows.items()},
        )

    def rule(self, finding: Found) -> Rule:
        diverse = self.search.settings.diverse
        rule = merge_equalities(
            [self.descriptors[t[0]].condition(t, diverse) for t in finding.terms]
        )
        return readable(rule, self.frame) if diverse else rule

    def subgroups(self, found: Sequence[Found]) -> list[Subgroup]:
        subgroups, model = [], self.search.model
        for targets, group in by_targets(found):
            complete, present = (
                self.search.complete(targets),
                tuple(model.presence(self.frame, targets)),
            )
            for finding in group.values():
                rule, cause = self.rule(finding), _cause(finding, complete)
                fields: Fields = {"description": text_of(rule)}
                fields |= fields_of(model, complete, finding.cover, finding.fit)
                fields |= {"p_adjusted": finding.p_adjusted} | (
                    {"kind": cause.kind} if cause else {}
                )
                subgroups.append(Subgroup(rule, targets, fields, model, present, self.frame, cause))
        return subgroups

    def result(self, answer: Answer, rows: int, pairs: int | None = None) -> Result:
        skips = [Caution(f"Skipped {' and '.join(t)}: {why}") for t, why in answer.failed.items()]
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
            notes=(*answer.notes, *skips[:_MOST_NOTES], *self.notes),
            has_kinds=bool(self.search.settings.diverse),
            dependence=self.dependence,
        )

    def first_workload(self, target_sets: Iterable[Targets]) -> tuple[Targets, Workload]:
        """The first targets that can be searched, and the work of it."""
        first: InputError | None = None
        for targets in target_sets:
            try:
                return targets, self.search.workload(targets, self.threads)
            except InputError as error:
                first = first or error
        raise first or InputError("There are no targets to search.")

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


def _cause(finding: Found, complete: Sample) -> Cause | None:
    if finding.about is None:
        return Cause(finding.kind, paradox=finding.paradox) if finding.kind else None
    span = span_of(complete.arrays[finding.about], unpack(finding.cover, complete.rows))
    return Cause(finding.kind, finding.targets[finding.about], span)


def _ranked(subgroups: Sequence[Subgroup]) -> tuple[Subgroup, ...]:
    """In the core's order, by the final p-values. Scores that differ by rounding alone go to the
    shorter description."""

    def score(subgroup: Subgroup) -> float:
        return float(f"{subgroup.score:.12g}")

    ranked = sorted(subgroups, key=lambda s: (-score(s), len(s.conditions), s.description))
    standings = [(s.kind, s.cause.paradox, s.p_adjusted, score(s)) for s in ranked if s.cause]
    return tuple(map(ranked.__getitem__, order(standings, len(ranked))) if standings else ranked)
