"""A search of some rows, tested on the others."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._runtime import ProgressOption
from ..errors import InputError
from ..models._columns import Fields
from ..models._model import Model
from ..models._sample import Mask, Sample, Targets
from ._caution import Caution
from ._fitting import by_targets, fit_masks, rows_of
from ._search import Search
from ._settings import Settings
from ._significance import ALPHA, replication
from ._study import Answer, More, Study
from ._subgroup import retest

_TEST = ("p_value", "ci_low", "ci_high")


def run(
    study: Study, target_sets: Sequence[Targets], progress: ProgressOption, more: More = None
) -> Answer:
    """As :meth:`Study.run`. Tests and intervals are those of the held rows. All else is of the
    whole table, as a user's filter would give it."""
    search, threads = study.search, study.threads
    model, settings = search.model, search.settings
    share = settings.holdout or 0
    held = _held(search.sample, share, settings.seed)
    failed = _unfit(search, target_sets)
    live = [targets for targets in target_sets if targets not in failed]
    part = _without(search, held)
    try:
        _unfit(part, live)
    except InputError as error:
        raise InputError(f"In the rows that holdout={share} leaves to search: {error}") from None
    answer = replace(study, search=part).run(live, progress, more)

    subgroups, notes = list(answer.subgroups), list(answer.notes)
    tests: list[Fields] = [dict.fromkeys(_TEST) for _ in subgroups]
    for targets, group in by_targets(answer.subgroups):
        sample = search.sample.select(targets)
        masks = [rows_of(study.frame, subgroup.conditions) for subgroup in group.values()]
        whole = fit_masks(model, sample, masks, settings, threads)
        for place, fields in zip(group, whole, strict=True):
            subgroups[place] = replace(group[place], fields=group[place].fields | fields)
        try:
            model.check_values(sample.take(held).complete())
        except InputError as error:
            names = " and ".join(targets)
            notes.append(Caution(f"{names} cannot be tested on the held rows. {error}"))
        else:
            own, kept_masks = list(group.values()), [mask[held] for mask in masks]
            fresh = retest(own, model, sample.take(held), kept_masks, settings, threads)
            for place, fields in zip(group, fresh, strict=True):
                tests[place] = fields

    verdicts = replication(answer.subgroups, tests, study.frame)
    for subgroup, test, verdict in zip(subgroups, tests, verdicts, strict=True):
        opposed = verdict["p_adjusted"] < ALPHA and not verdict["replicated"]
        subgroup.fields.update({name: test[name] for name in _TEST if name in subgroup.fields})
        subgroup.fields["p_adjusted"] = 1.0 if opposed else verdict["p_adjusted"]
    kept = [
        s for s in subgroups if within_limits(s.fields, model, settings, search.rows(s.targets))
    ]
    return Answer(kept, answer.evaluated, "holdout", 0, {**failed, **answer.failed}, notes)


def searched_part(search: Search) -> Search:
    """The search of the rows that are not held."""
    settings = search.settings
    return _without(search, _held(search.sample, settings.holdout or 0, settings.seed))


def _held(sample: Sample, share: float, seed: int) -> Mask:
    """Rows that depend on each other stay together, in the largest clusters that they have."""
    rng = np.random.default_rng(seed)
    if not sample.design.clusters:
        return rng.permutation(sample.rows) < share * sample.rows
    codes = min((codes for codes, _ in sample.design.clusters), key=lambda codes: codes.max())
    sizes = np.bincount(codes)
    order, held = rng.permutation(len(sizes)), np.empty(len(sizes), bool)
    held[order] = np.cumsum(sizes[order]) - sizes[order] / 2 < share * sample.rows
    return held[codes]


def _unfit(search: Search, target_sets: Sequence[Targets]) -> dict[Targets, InputError]:
    """The targets that cannot be searched. If that is all of them, the first error is raised."""
    failed = {}
    for targets in target_sets:
        try:
            search.check(targets)
        except InputError as error:
            failed[targets] = error
    if len(failed) == len(target_sets):
        raise failed[target_sets[0]]
    return failed


def _without(search: Search, held: Mask) -> Search:
    """The search of the other rows, for subgroups that keep ``max_size`` in the whole table."""
    settings = search.settings
    most = settings.max_size
    if most is not None and most >= 1:
        most = max(1, math.floor(most * (1 - held.mean())))
    return replace(search.take(~held), settings=replace(settings, max_size=most))


def within_limits(fields: Fields, model: Model, settings: Settings, rows: int) -> bool:
    """Whether a subgroup keeps, in the whole table, the limits that it kept in the search."""
    limits = settings.resolve(rows)
    if fields["score"] is None or fields["score"] < limits.min_score:
        return False
    if not limits.min_size <= fields["size"] <= min(limits.max_size, rows - limits.min_size):
        return False
    if not model.statistic:
        return True
    own, other = model.both(fields, model.statistic)
    low, high = limits.corr_range or (-math.inf, math.inf)
    gap = own - other if fields["z"] is None else fields["z"]
    return bool(
        low <= own <= high and {"higher": gap > 0, "lower": gap < 0}.get(limits.direction, True)
    )
