"""The search of a table that is streamed. docs/large.md tells its passes.

Rules come from the search in memory, run on a sample. Passes over all rows fit their thresholds,
show where the sample should be denser, and give every number that is reported.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any

import polars as pl

from .._runtime import reporting
from ..errors import InputError
from ..models._model import Model
from ..models._sample import Targets
from ..rules import labelled, name_of
from ..streaming import Source, refuse
from ..streaming._axes import Axis
from ..streaming._batch import Batch
from ..streaming._edges import Edge, Levels, edge_of
from ..streaming._tallies import Sums, Tally
from . import _notes
from ._candidates import Candidate, Candidates
from ._descriptors import Choice
from ._drivers import with_drivers
from ._identifiers import identifier
from ._pairs import Pairs
from ._result import Result
from ._settings import USUAL_MIN_SIZE, Resolved, Settings
from ._streamed import Stream
from ._streamed_hints import CloserLook
from ._streamed_result import conclude
from ._study import Study

InMemory = Callable[..., Result]

_MOST_SWEPT = 10
"""Sets of targets. Each makes the sweep about half a reading of the table longer."""
_SIZE_SLACK = 1.2
"""A subgroup may exceed its share of the sample by chance: so much is two standard errors of a
count of 100."""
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
        sampled = _SampleSearch(stream, limits, options)
        with stream.in_sample():
            first = whole(sample.frame, **sampled.options_for(sample, 0.05))
        choice = Choice(options["descriptors"], options["exclude"], options["conditions"])
        prepare = partial(_study, sample.frame, model, choice, first, stream.threads)
        candidates, swept = _start(prepare(settings), first, sample, given.get("leading"))
        claims_in = partial(sampled.claims, mine, candidates)
        look = CloserLook(stream, candidates, limits, claims_in, bool(first.dependence))
        edges = _open_edges(stream, candidates, limits.sets)
        sweeps = list(map(look.sweep, swept))
        sums = stream.tally([*edges, *sweeps], 0.45)
        _refit(candidates, sums)
        look.follow(sweeps, sums)
        for _ in range(_MOST_REFITS):
            _refit(candidates, stream.tally(_open_edges(stream, candidates, limits.sets), 0.2))
        result = conclude(stream, candidates, first, settings, given.get("per_pair"))
    result = replace(result, skipped={**dict.fromkeys(numbers, "a row number"), **result.skipped})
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
class _SampleSearch:
    """The search in memory, with the user's limits scaled to a sample."""

    stream: Stream
    limits: Resolved
    options: Mapping[str, Any]

    def options_for(self, rows: Batch, share: float) -> dict[str, Any]:
        """For a search of the sample, or of a denser one. Sizes are checked again on all rows."""
        limits, stream = self.limits, self.stream
        least = max(min(limits.min_size, USUAL_MIN_SIZE), int(limits.min_size * stream.rate))
        added = rows.frame.height - stream.sample.frame.height
        most = max(least, math.ceil(_SIZE_SLACK * limits.max_size * stream.rate) + added)
        sizes = {"min_size": least, "max_size": self.options["max_size"] and most}
        return {**self.options, **sizes, "progress": stream.stage(share) or False}

    def claims(
        self, mine: InMemory, candidates: Candidates, rows: Batch, targets: Targets
    ) -> list[Candidate]:
        """Those in the ``rows`` of a denser sample that the firm claims leave."""
        left = rows.take(~rows.in_any(candidates.set_aside(targets)))
        try:
            result = mine(left.frame, targets, **self.options_for(rows, 0.1))
        except InputError:  # The options have served once, so too little is left to search.
            return []
        return [Candidate.of(subgroup, result, rows) for subgroup in result.claims]


def _open_edges(stream: Stream, candidates: Candidates, sets: bool) -> list[Edge]:
    """Gives the claims that have not been fitted on all rows their edges, and returns those."""
    edges: list[Edge] = []
    for claim in candidates.rules:
        if claim.edges or not (claim.is_claim and claim.cause.kind == "relation"):
            continue
        relation = stream.relation(claim.targets)
        if (others := candidates.fitted_without(claim, relation)) is None:
            continue
        nominal = {axis.name: axis for axis in candidates.axes[claim.targets] if sets}
        # The sample's search held the trends fixed. An edge cannot, and would follow them.
        trends = [c for c in candidates.of(claim.targets) if c.is_claim and c.cause.kind == "trend"]
        for place, condition in enumerate(claim.rule):
            if any(name_of(condition) in trend.names for trend in trends):
                continue
            if edge := edge_of(relation, claim.rule, place, others, claim.rows, nominal):
                claim.edges[place] = edge
        edges += claim.edges.values()
    return edges


def _refit(candidates: Candidates, sums: Mapping[Tally, Sums]) -> None:
    """Moves each condition whose edge was tallied in this pass."""
    for own in candidates.rules:
        fitted = {place: e.fitted(sums[e]) for place, e in own.edges.items() if e in sums}
        sets = [place for place in fitted if isinstance(own.edges[place], Levels)]
        if len(own.rule) > 1 and any(fitted[place] != own.rule[place] for place in sets):
            own.edges = {}  # The other conditions were fitted on the wrong rows.
        own.rule = own.replaced(fitted)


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
