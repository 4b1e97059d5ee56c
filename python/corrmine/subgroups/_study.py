"""The path from a frame to a result, which ``mine`` and ``scan`` share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from .._runtime import ProgressOption, reporting
from ..errors import InputError, LimitError
from ..tables import select
from . import _notes, _significance
from ._conditions import merge_equalities
from ._descriptors import OwnConditions, prepare
from ._fitting import Fields, fit_covers, flag_reversals, presence
from ._model import Spec
from ._result import Result, Subgroup, refit, retest
from ._search import Found, Outcome, Search, Targets, Workload
from ._settings import MAX_COLUMNS, MAX_ROWS, Settings
from ._upstarts import upstarts
from ._workers import Workers

_MOST_EXHAUSTIVE_NANOS = 3600e9
_MOST_EXHAUSTIVE_CANDIDATES = 1e9
_BATCH_ROWS = 8_000_000
"""Searches advance together while their tables have this many rows in all."""
_MOST_IN_BATCH = 64


@dataclass(frozen=True)
class Columns:
    """The user's choice of descriptors."""

    descriptors: Any = None
    exclude: Any = ()
    conditions: OwnConditions = None

    def names(self, frame: pl.DataFrame, targets: Sequence[str]) -> list[str]:
        chosen = (
            frame.columns
            if self.descriptors is None
            else select(frame, self.descriptors, "descriptors")
        )
        left_out = {
            *targets,
            *select(frame, () if self.exclude is None else self.exclude, "exclude"),
        }
        return [name for name in dict.fromkeys(chosen) if name not in left_out]


class Study:
    """One table, prepared once for searches with one or many sets of targets."""

    def __init__(
        self,
        frame: pl.DataFrame,
        target_sets: Sequence[Targets],
        spec: Spec,
        settings: Settings,
        columns: Columns,
        n_jobs: int | None,
        per_pair: int | None = None,
    ) -> None:
        if frame.height > MAX_ROWS or frame.width > MAX_COLUMNS:
            raise LimitError(
                f"A search takes at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns."
            )
        spec.check_settings(settings)
        self.frame, self.target_sets = frame, target_sets
        self.threads = spec.threads(n_jobs)
        lasts = {targets[-1] for targets in target_sets}
        names = dict.fromkeys(name for targets in target_sets for name in targets)
        values = {name: spec.read(frame, name, name in lasts) for name in names}
        settings.resolve(frame.height)
        in_every_set = [name for name in target_sets[0] if all(name in t for t in target_sets)]
        self.descriptors, self.skipped = prepare(
            frame, columns.names(frame, in_every_set), columns.conditions, self.threads
        )
        if not self.descriptors:
            why = "; ".join(f"{name!r} is {why}" for name, why in list(self.skipped.items())[:5])
            raise InputError(f"No column is left to describe subgroups{why and ': ' + why}.")
        barred = {d.series.name: [i] for i, d in enumerate(self.descriptors) if not d.own}
        arrays, spec = [d.array for d in self.descriptors], spec.promising(settings.min_size)
        self.search = Search(arrays, values, barred, spec, settings, per_pair)

    def run(self, progress: ProgressOption) -> Result:
        search, settings = self.search, self.search.settings
        scan = search.per_pair is not None
        exact = {t: note for t in self.target_sets if (note := _notes.exact_relation(search, t))}
        sample, work = self._first_workload()
        live = sorted((t for t in self.target_sets if t not in exact), key=search.gaps)
        planned = _significance.shuffle_count(settings, work, self.frame.height, len(live))
        if search.spec.calibrated and settings.permutations == "auto":
            planned = 0
        with (
            reporting(progress, "Searching") as report,
            Workers(search, self.threads, report) as workers,
        ):
            batches = self.batches(live, workers.distributed)
            found, evaluated, failed = self.find(workers, batches, 1 / (1 + planned))
            found = sorted(found, key=lambda finding: -finding.score)[: settings.top]
            best = max((abs(finding.strength) for finding in found), default=0)
            maxima = _significance.shuffled_maxima(workers, batches, planned if found else 0, best)

        subgroups = []
        for finding, subgroup in zip(found, self.subgroups(found, scan), strict=True):
            p_value = 1.0 if subgroup.p_value is None else subgroup.p_value
            subgroup.fields["p_adjusted"] = (
                _significance.by_shuffles(finding, subgroup.p_value or 0.0, maxima)
                if planned
                else _significance.by_bound(finding, p_value, search, work, len(live))
            )
            subgroups.append(subgroup)
        unfit = upstarts(search, found, [s.p_adjusted < _significance.ALPHA for s in subgroups])
        subgroups = [subgroup for place, subgroup in enumerate(subgroups) if place not in unfit]
        suspects = _notes.used_by(found) if scan else {sample: range(len(self.descriptors))}
        notes = [
            *list(exact.values())[:5],
            *(f"Skipped {' and '.join(t)}: {error}" for t, error in list(failed.items())[:5]),
            *_notes.near_copies(search, self.descriptors, suspects)[:5],
            *_notes.stray_words(self.descriptors),
        ]
        rows = self.frame.height if scan else search.rows(sample)
        template = subgroups[0].fields if subgroups else self._blank_fields(sample, rows, scan)
        return Result(
            subgroups=_ranked(subgroups),
            columns=tuple(template),
            targets=tuple(search.values),
            spec=search.spec,
            settings=settings,
            n_rows=rows,
            n_dropped=self.frame.height - rows,
            n_evaluated=evaluated,
            correction="shuffles" if len(maxima) else "bound",
            n_permutations=len(maxima),
            n_pairs=len(self.target_sets) - len(failed) if scan else None,
            skipped=self.skipped,
            notes=tuple(notes),
        )

    def find(self, workers: Workers, batches: Sequence[Sequence[Targets]], share: float) -> Outcome:
        outcomes = workers.run(Search.find, [(b,) for b in batches], (0, share)) if batches else []
        return Outcome(
            [finding for outcome in outcomes for finding in outcome.found],
            sum(outcome.evaluated for outcome in outcomes),
            {targets: error for outcome in outcomes for targets, error in outcome.failed.items()},
        )

    def subgroups(self, found: Sequence[Found], scan: bool) -> list[Subgroup]:
        """The findings with their descriptions and fitted values."""
        subgroups = {}
        for targets in dict.fromkeys(finding.targets for finding in found):
            places = [place for place, finding in enumerate(found) if finding.targets == targets]
            fits = self._fit(targets, [found[place].cover for place in places], scan)
            present = presence(self.frame, targets)
            for place, fields in zip(places, fits, strict=True):
                rule = merge_equalities(
                    [self.descriptors[term[0]].condition(term) for term in found[place].terms]
                )
                fields["description"] = " and ".join(map(str, rule))
                subgroups[place] = Subgroup(
                    rule, targets, fields, self.search.spec, present, self.frame
                )
        return [subgroups[place] for place in range(len(found))]

    def _fit(self, targets: Targets, covers: Sequence[Any], scan: bool) -> list[Fields]:
        spec, threads = self.search.spec, self.threads
        model, arrays = self.search.model(targets, threads), self.search.complete(targets)
        fits = fit_covers(model, spec, targets, arrays, covers, threads)
        if scan:
            flag_reversals(fits, spec, arrays, threads)
        pair = dict(zip("xy", targets, strict=True)) if scan else {}
        return [pair | {"description": ""} | fit for fit in fits]

    def _blank_fields(self, targets: Targets, rows: int, scan: bool) -> Fields:
        """The fields of some half of the rows, for the columns of an empty table."""
        return self._fit(
            targets, [np.full(rows // 64 + 1, 0x5555_5555_5555_5555, np.uint64)], scan
        )[0]

    def _first_workload(self) -> tuple[Targets, Workload]:
        """The first targets that can be searched, and the work of that."""
        errors = []
        for targets in self.target_sets:
            try:
                work = self.search.workload(targets, self.threads)
            except InputError as error:
                errors.append(error)
            else:
                self._refuse_hopeless(work)
                return targets, work
        raise errors[0]

    def _refuse_hopeless(self, work: Workload) -> None:
        settings = self.search.settings
        shuffles = 0 if settings.permutations == "auto" else settings.permutations
        nanos = work.nanos * len(self.target_sets) * (1 + shuffles)
        if settings.strategy == "exhaustive" and (
            nanos > _MOST_EXHAUSTIVE_NANOS or work.candidates > _MOST_EXHAUSTIVE_CANDIDATES
        ):
            raise LimitError(
                f"An exhaustive search would score about {work.candidates:.1e} candidates, in "
                f"about {nanos / 3600e9:,.1f} hours on one core. Lower depth or bins, choose fewer "
                'descriptors, or use strategy="beam" with a larger beam_width.'
            )

    def batches(self, live: Sequence[Targets], distributed: bool) -> list[Sequence[Targets]]:
        most = max(1, min(_MOST_IN_BATCH, _BATCH_ROWS // self.frame.height))
        count = max(math.ceil(len(live) / most), min(len(live), 32) if distributed else 0)
        return [live[len(live) * i // count : len(live) * (i + 1) // count] for i in range(count)]


def investigate(
    frame: pl.DataFrame,
    target_sets: Sequence[Targets],
    spec: Spec,
    settings: Settings,
    columns: Columns,
    n_jobs: int | None,
    progress: ProgressOption,
    per_pair: int | None = None,
) -> Result:
    """Search ``frame``; with a holdout, search one part and test on the other. A scan gives
    ``per_pair``."""
    if settings.holdout is None:
        return Study(frame, target_sets, spec, settings, columns, n_jobs, per_pair).run(progress)
    order = np.random.default_rng(settings.seed).permutation(frame.height)
    held = pl.Series(order < settings.holdout * frame.height)
    study = Study(frame.filter(~held), target_sets, spec, settings, columns, n_jobs, per_pair)
    result, threads = study.run(progress), study.threads
    # Sizes and fitted values are those of the whole table, as a user's filter would give them.
    whole = refit(result, frame, settings.seed, threads)
    tested = retest(result, frame.filter(held), settings.seed, threads)
    subgroups = []
    for subgroup, fields, test in zip(result, whole, tested, strict=True):
        fields |= {
            name: test[name]
            for name in ("p_value", "p_adjusted", "ci_low", "ci_high")
            if name in test
        }
        if not test["replicated"] and test["p_adjusted"] < _significance.ALPHA:
            fields["p_adjusted"] = 1.0
        subgroups.append(replace(subgroup, fields=fields, data=frame))
    present = [] if per_pair else [condition.expr for condition in presence(frame, target_sets[0])]
    rows = frame.filter(present).height if present else frame.height
    return replace(
        result,
        subgroups=_ranked(subgroups),
        correction="holdout",
        n_rows=rows,
        n_dropped=frame.height - rows,
    )


def _ranked(subgroups: Sequence[Subgroup]) -> tuple[Subgroup, ...]:
    """By falling score. Scores that differ by rounding alone go to the shorter description."""

    def rank(subgroup: Subgroup) -> tuple[float, int, str]:
        return -float(f"{subgroup.score:.12g}"), len(subgroup.conditions), subgroup.description

    return tuple(sorted((s for s in subgroups if s.score is not None), key=rank))
