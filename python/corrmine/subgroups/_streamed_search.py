"""The search of a table that is streamed. docs/large.md tells its passes.

Rules come from the search in memory, run on a sample. Passes over all rows fit their thresholds,
show where the sample should be denser, and give every number that is reported.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import polars as pl

from .._runtime import reporting
from ..errors import InputError
from ..models._model import Model
from ..models._sample import Targets
from ..rules import labelled
from ..streaming import Source, refuse
from ..streaming._axes import Axis
from ..streaming._batch import Batch, Sampling, Sums, Tally
from ..streaming._edges import Edge, Levels, edge_of
from ..streaming._sweep import Hint, Sweep, grown, hints
from . import _notes
from ._candidates import FIRM, Candidate, Candidates
from ._descriptors import Choice
from ._drivers import with_drivers
from ._identifiers import identifier
from ._kinds import Cause
from ._pairs import Pairs
from ._result import Result
from ._settings import USUAL_MIN_SIZE, Resolved, Settings
from ._streamed import Stream
from ._streamed_result import conclude
from ._study import Study

InMemory = Callable[..., Result]
Hints = list[tuple[Targets, Hint]]

_MOST_SWEPT = 10
"""Sets of targets. Each makes the sweep about half a reading of the table longer."""
_MOST_HINTS = 4
"""For each set of targets. One subgroup shows in each of its columns."""
_SHARE_OF_ZONE = 0.5
"""The most rows that are drawn where one hint is, as a share of the sample."""
_DENSER = 1.5
"""A sample that is no denser than this many times the first would show little more."""
_STRETCHES, _FEW_FILES = 100, 0.25
"""A hint lies in few files if it has rows in at most this share of so many parts of the table."""
_MOST_REFITS = 2
"""A second pass is needed where the first has changed a set of levels."""


def search(
    source: Source, model: Model, given: Mapping[str, Any], whole: InMemory, mine: InMemory
) -> Result:
    """``given`` has the arguments of a call of ``whole``, which is ``mine`` or ``scan``; and for a
    scan, how many columns are ``leading``."""
    settings = Settings.among(given)
    unfit = {
        "diverse=False": not settings.diverse,
        'strategy="exhaustive"': settings.strategy == "exhaustive",
        "permutations": settings.permutations not in ("auto", 0),
        "holdout": settings.holdout is not None,
    }
    refuse(source, model, [name for name in unfit if unfit[name]], labelled(given["conditions"]))
    limits = settings.resolve(source.rows)
    options = {name: given[name] for name in list(signature(mine).parameters)[2:]}
    options["streaming"] = False
    whole = partial(whole, targets=given["targets"]) if "targets" in given else whole
    with reporting(given["progress"], "Streaming") as report:
        stream = Stream(source, model, settings.seed, model.threads(given["n_jobs"]), report)
        sample = stream.sample
        if stream.rate == 1:
            return whole(sample.frame, **options | {"progress": stream.stage(1) or False})
        numbers = _row_numbers(sample) if given["descriptors"] is None else []
        options["exclude"] = [*_listed(given["exclude"]), *numbers]
        passes = _Passes(stream, limits, options)
        with stream.in_sample():
            first = whole(sample.frame, **passes.options_for(sample, 0.05))
        choice = Choice(options["descriptors"], options["exclude"], options["conditions"])
        prepare = partial(_study, sample.frame, model, choice, first, stream.threads)
        candidates, swept = _start(prepare(settings), first, sample, given.get("leading"))
        if found := passes.sweep(candidates, swept):
            passes.follow(candidates, found, mine, is_dependent=bool(first.dependence))
        for _ in range(_MOST_REFITS):
            passes.fit_edges(candidates, passes.open_edges(candidates), [], 0.2)
        result = conclude(stream, candidates, first, settings, given.get("per_pair"))
    result = replace(result, skipped={**dict.fromkeys(numbers, "a row number"), **first.skipped})
    return result if result.n_pairs else with_drivers(result, partial(prepare, checked=True))


def _study(
    frame: pl.DataFrame,
    model: Model,
    choice: Choice,
    first: Result,
    threads: int,
    own: Settings,
    checked: bool = False,
) -> Study:
    """The sample as the ``first`` search saw it."""
    names, sample = first.targets, model.read(frame, first.targets)
    barred = () if first.n_pairs is not None and len(names) > 2 else names
    own = replace(own, min_size=first.settings.min_size, max_size=None)
    study = Study.of(frame, sample, model, own, choice, barred, threads)
    return study.checked(names) if checked else study


def _start(
    study: Study, first: Result, sample: Batch, leading: int | None
) -> tuple[Candidates, list[Targets]]:
    """The findings of the sample, and the sets of targets to sweep."""
    names, search = first.targets, study.search
    pairs = Pairs(names, leading or len(names), not search.model.is_symmetric)
    every = [names] if first.n_pairs is None else pairs if len(pairs) <= _MOST_SWEPT else []
    axes, each = [Axis.of(d.series, d.own) for d in study.descriptors], {}
    for targets in [*(subgroup.targets for subgroup in first), *every]:
        excluded = search.excluded(targets)
        each[targets] = [axis for place, axis in enumerate(axes) if place not in excluded]

    def can_differ(targets: Targets) -> bool:
        try:
            search.check(targets)
        except InputError:
            return False
        return not _notes.exact_relation(search, targets)

    rules = [Candidate.of(subgroup, first, sample) for subgroup in first]
    swept = list(filter(can_differ, each))[:_MOST_SWEPT]
    return Candidates(rules, each, study.ids, first.n_pairs or 1), swept


@dataclass
class _Passes:
    """Those between the sample and the last."""

    stream: Stream
    limits: Resolved
    options: Mapping[str, Any]

    def options_for(self, rows: Batch, share: float) -> dict[str, Any]:
        """For a search of the sample, or of a denser one. Sizes are checked again on all rows."""
        limits, stream = self.limits, self.stream
        least = max(min(limits.min_size, USUAL_MIN_SIZE), int(limits.min_size * stream.rate))
        added = rows.frame.height - stream.sample.frame.height
        most = max(least, math.ceil(1.2 * limits.max_size * stream.rate) + added)
        sizes = {"min_size": least, "max_size": self.options["max_size"] and most}
        return {**self.options, **sizes, "progress": stream.stage(share) or False}

    @property
    def longest(self) -> int:
        return int(min(self.limits.depth, self.limits.max_conditions))

    def open_edges(self, candidates: Candidates) -> list[Edge]:
        """The conditions of the claims that have not been fitted on all rows."""
        edges = []
        for claim in (c for c in candidates.rules if c.is_claim and c.cause.kind == "relation"):
            rows, relation = claim.rows, self.stream.relation(claim.targets)
            others = [other.rule for other in candidates.set_aside(claim.targets, claim)]
            # Where the others cover most of its rows, too few are left to say anything.
            taken = rows.in_any(others)[rows.mask(claim.rule)]
            others *= bool(2 * taken.sum() < len(taken))
            nominal = {
                axis.name: axis for axis in candidates.axes[claim.targets] if self.limits.sets
            }
            for place in range(0 if claim.edges else len(claim.rule)):
                if edge := edge_of(relation, claim.rule, place, others, rows, nominal):
                    claim.edges[place] = edge
                    edges.append(edge)
        return edges

    def fit_edges(
        self, candidates: Candidates, edges: Sequence[Edge], more: Iterable[Tally], share: float
    ) -> dict[int, Sums]:
        """A pass, which ``more`` tallies share."""
        sums = self.stream.tally([*edges, *more], share)
        for own in candidates.rules:
            fitted = {p: e.fitted(sums[id(e)]) for p, e in own.edges.items() if id(e) in sums}
            sets = [place for place in fitted if isinstance(own.edges[place], Levels)]
            if len(own.rule) > 1 and any(fitted[place] != own.rule[place] for place in sets):
                own.edges = {}  # The other conditions were fitted on the wrong rows.
            own.rule = own.replaced(fitted)
        return sums

    def sweep(self, candidates: Candidates, target_sets: Sequence[Targets]) -> Hints:
        """The hints in the rows that the claims leave, wherever their thresholds end up."""
        edges, sweeps = self.open_edges(candidates), {}
        for targets in target_sets:
            own = candidates.of(targets)
            gradual = [c for c in own if c.cause.kind == ("trend" if c.is_firm else "range")]
            done = {name for candidate in gradual if candidate.is_told for name in candidate.names}
            axes = [axis for axis in candidates.axes[targets] if axis.name not in done]
            widest = [
                claim.replaced({place: edge.widest for place, edge in claim.edges.items()})
                for claim in candidates.set_aside(targets)
            ]
            sweeps[targets] = Sweep(self.stream.relation(targets), axes, widest)
        sums = self.fit_edges(candidates, edges, sweeps.values(), 0.45)
        each = ((t, self.hints(candidates, sweep, sums)) for t, sweep in sweeps.items())
        return [(targets, hint) for targets, own in each for hint in own[:_MOST_HINTS]]

    def hints(
        self, candidates: Candidates, sweep: Sweep, sums: dict[int, Sums], sign: float = 0.0
    ) -> list[Hint]:
        room, ln_searches = self.longest - len(sweep.within), math.log(candidates.searches)
        found = hints(sweep, sums[id(sweep)], ln_searches, self.limits.sets, room, sign)
        return [hint for hint in found if hint.rows >= self.limits.min_size]

    def follow(
        self, candidates: Candidates, found: Hints, mine: InMemory, is_dependent: bool
    ) -> None:
        """Makes rules of hints. One subgroup shows in each of its columns, so the hints whose
        rows lie in few files go first: they may spare the reading of all."""
        stream, weak = self.stream, []
        drawn: dict[Targets, Batch] = {}
        most = stream.sample.frame.height * min(_SHARE_OF_ZONE, 1 / len(found))
        rates = {id(hint): min(max(most / hint.rows, stream.rate), 1) for _, hint in found}
        stretches = stream.sample.positions * _STRETCHES // stream.source.rows
        waves: tuple[Hints, Hints] = [], []
        for targets, hint in found:
            spread = len(np.unique(stretches[stream.sample.mask(hint.rule)])) / _STRETCHES
            waves[spread > _FEW_FILES].append((targets, hint))
        told: set[tuple[Targets, str]] = set()
        for wave in waves:
            wave = [(t, hint) for t, hint in wave if (t, hint.axes[0].name) not in told]
            # What the sample shows firmly is for the search in memory to claim or refuse. Weak
            # rules rest on all rows alone, so their dependence must be known.
            unseen = [p for p in wave if p[1].worth * rates[id(p[1])] < FIRM and not is_dependent]
            sweeps, samplings = self.within(candidates, unseen), {}
            for targets in dict.fromkeys(targets for targets, _ in wave):
                zones = [(hint.rule, rates[id(hint)]) for own, hint in wave if own == targets]
                if zones := [(rule, rate) for rule, rate in zones if rate > _DENSER * stream.rate]:
                    without = [claim.rule for claim in candidates.set_aside(targets)]
                    names = list(stream.source.schema)
                    samplings[targets] = Sampling(names, zones, stream.rate, without)
            sums = stream.tally([*samplings.values(), *sweeps.values()], 0.25)
            for targets, sampling in samplings.items():
                # Rows that are chosen by their descriptors relate as they do in the table.
                more = sums.pop(id(sampling)).get("batches", [])
                rows = drawn[targets] = Batch.joined([drawn.get(targets, stream.sample), *more])
                result = mine(rows.frame, targets, **self.options_for(rows, 0.1))
                claims = [Candidate.of(subgroup, result, rows) for subgroup in result.claims]
                news = [new for new in candidates.adopt(targets, claims) if new.is_firm]
                told |= {(targets, name) for new in news for name in new.names}
            unseen = [(t, hint) for t, hint in unseen if (t, hint.axes[0].name) not in told]
            weak += self.grow(candidates, unseen, sweeps, sums)
        for targets, hint in sorted(weak, key=lambda pair: -pair[1].worth):
            rule = candidates.in_order(targets, hint.rule)
            cause = Cause("trend" if hint.is_trend else "relation")
            new = Candidate(targets, rule, cause, stream.sample)
            if not any(c.shape == new.shape for c in candidates.of(targets) if c.found is None):
                doubtful = [c for c in candidates.of(targets) if c.is_claim and not c.is_firm]
                replaced = [candidate for candidate in doubtful if candidate.is_like(new)]
                candidates.rules = [*(c for c in candidates.rules if c not in replaced), new]

    def grow(
        self, candidates: Candidates, weak: Hints, sweeps: dict[int, Sweep], sums: dict[int, Sums]
    ) -> Hints:
        """Hints that no sample can show gain a term in each pass, from the ``sweeps`` within."""
        weak = list(weak)
        while sweeps:
            longer = []
            for place, (targets, hint) in enumerate(weak):
                sweep = sweeps.get(id(hint))
                terms = self.hints(candidates, sweep, sums, hint.deviation) if sweep else []
                if better := grown(hint, terms, self.stream.source.rows):
                    weak[place] = targets, better
                    longer.append(weak[place])
            sweeps = self.within(candidates, longer)
            sums = self.stream.tally(list(sweeps.values()), 0.2)
        return weak

    def within(self, candidates: Candidates, weak: Hints) -> dict[int, Sweep]:
        """A sweep of the rows of each hint that may grow, by its ``id``."""
        return {
            id(hint): Sweep(
                self.stream.relation(targets),
                candidates.axes[targets],
                [claim.rule for claim in candidates.set_aside(targets)],
                hint.rule,
            )
            for targets, hint in weak
            if len(hint.rule) < self.longest and not hint.is_trend
        }


def _listed(names: Any) -> list[Any]:
    is_one = isinstance(names, str | pl.Expr) or not isinstance(names, Iterable)
    return [] if names is None else [names] if is_one else list(names)


def _row_numbers(sample: Batch) -> list[str]:
    """The columns that count the rows. In a sample they have gaps."""
    found = []
    for series in sample.frame:
        is_number = series.dtype.is_integer() or series.dtype.is_float()
        if is_number and (start := (series[0] or 0) - int(sample.positions[0])) in (0, 1):
            counts = (sample.numbers(series.name) == sample.positions + start).all()
            found += [series.name] * bool(counts and identifier(pl.Series(series.name, range(99))))
    return found
