"""Which descriptors the relation depends on, and how far it ranges along each."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._core import search as core
from ..models._columns import Fields
from ..models._sample import Rows, Targets
from ..rules import Condition, OwnCondition, merge_equalities, text_of
from ..tables import Floats
from ._descriptors import Descriptor, Term
from ._driver_table import COLUMNS, Drivers, LazyDrivers, is_driver
from ._fitting import Bits, pack, rows_of
from ._kinds import CLAIMS
from ._result import Result
from ._settings import Settings
from ._study import Study
from ._subgroup import Subgroup, is_claim, is_explained
from ._windows import FEW_VALUES, Axis, Places, Windows, overall

_PARTS = 5
"""A number is cut into fifths: few enough that chance spreads their estimates little."""
_LEAST_ROWS, _LEAST_SHARE = 30, 0.02
"""A smaller part would be the lowest or the highest by chance alone."""
_SAMPLE_ROWS = 50_000
"""The range along a column that is no driver comes from this many rows: to about 0.01."""


def with_drivers(result: Result, prepare: Callable[[Settings], Study]) -> Result:
    """``result``, able to tell its drivers. Until then it keeps only the way to its table."""
    # The user's limits are on what is reported, and say nothing of which columns matter.
    settings = Settings(min_size=result.settings.min_size, seed=result.settings.seed)
    findings = [subgroup for subgroup in result if subgroup.cause]
    make = partial(_drivers, partial(prepare, settings), result.targets, findings)
    return replace(result, lazy_drivers=LazyDrivers(make))


def _drivers(
    prepare: Callable[[], Study], targets: Targets, found: Sequence[Subgroup]
) -> Drivers | None:
    study = prepare()
    search, threads, descriptors = study.search, study.threads, study.descriptors
    claims, rows = list(filter(is_claim, found)), search.kept(targets)
    verdicts = core.drivers(
        search.table(targets, threads),
        search.built(targets, threads),
        search.excluded(targets),
        search.settings.resolve(search.rows(targets)),
        list(_terms(study, claims, rows)),
        threads,
    )
    if verdicts is None:
        return None
    # Where a finding is about one column alone, the two say the same of it.
    told = {
        name_of(s.conditions[0]): s.kind
        for s in reversed(found)
        if (is_claim(s) or is_explained(s)) and len(set(map(name_of, s.conditions))) == 1
    }
    ranges = _Ranges(study, targets) if search.model.has_profile else None
    records = []
    for place, kind, ln_p, proxy_for in verdicts:
        descriptor = descriptors[place]
        record = dict.fromkeys(COLUMNS) | {"p_adjusted": math.exp(min(ln_p, 0))}
        own = told.get(descriptor.name)
        if proxy_for is not None:
            kind, record["proxy_for"] = "proxy", descriptors[proxy_for].name
        elif own and (own in CLAIMS) == is_driver(record):
            kind = own
        record |= {"column": descriptor.name, "kind": kind}
        record |= ranges.along(descriptor, claims, is_driver(record)) if ranges else {}
        records.append(((not is_driver(record), kind is None, ln_p), record))
    records.sort(key=lambda entry: (entry[1]["p_adjusted"], entry[0]))
    whole = overall(ranges.profiler, ranges.all, threads) if ranges else None
    return Drivers([record for _, record in records], whole, search.rows(targets))


def name_of(condition: Condition | OwnCondition) -> str:
    return condition.column if isinstance(condition, Condition) else condition.label


def _terms(
    study: Study, claims: Sequence[Subgroup], rows: Rows
) -> Iterator[tuple[int, Bits, Bits, float]]:
    """Each column of each claim, with its rows and those that only this column shuts out."""
    places = {descriptor.name: place for place, descriptor in enumerate(study.descriptors)}
    for claim in claims:
        inside = rows_of(study.frame, claim.conditions)[rows]
        for name in places.keys() & map(name_of, claim.conditions):
            others = tuple(c for c in claim.conditions if name_of(c) != name)
            outside = ~inside & (rows_of(study.frame, others)[rows] if others else True)
            yield places[name], pack(inside), pack(outside), claim.p_adjusted


class _Ranges:
    """The model's own estimates in the parts of a descriptor."""

    def __init__(self, study: Study, targets: Targets) -> None:
        search, sample = study.search, study.search.complete(targets)
        self.model, self.threads, self.rows = search.model, study.threads, search.kept(targets)
        self.profiler = self.model.profiler(sample, search.settings.seed, self.threads)
        self.all = self.some = np.arange(sample.rows, dtype=np.uint32)
        if sample.rows > _SAMPLE_ROWS:
            rng = np.random.default_rng(search.settings.seed)
            self.some = np.sort(rng.choice(self.all, _SAMPLE_ROWS, replace=False))

    def along(self, descriptor: Descriptor, claims: Sequence[Subgroup], exact: bool) -> Fields:
        """The lowest and the highest of them. A claim on this column alone is one part more."""
        array, chosen = descriptor.array, self.all if exact else self.some
        keys: Floats = (array[0] if isinstance(array, tuple) else array)[self.rows].astype(float)
        if isinstance(array, tuple):
            keys[keys >= len(descriptor.labels)] = np.nan
        missing = np.isnan(keys[chosen])
        axis = Axis.of(keys, chosen[~missing])
        least = max(min(_LEAST_ROWS, len(chosen) // 4), _LEAST_SHARE * len(chosen))
        is_cut = not isinstance(array, tuple) and axis.count > FEW_VALUES
        bounds = _cuts(axis, least) if is_cut else axis.bounds
        bounds = np.append(bounds, np.uint32(len(chosen)))
        large = np.diff(bounds) >= least
        order = np.concatenate([axis.order, chosen[missing]])
        windows = Windows(order, bounds[:-1][large], bounds[1:][large])
        values = self.profiler.curve(windows, False, self.threads, None)[0]

        def where(part: int) -> str:
            terms = _part(descriptor, axis, int(windows.starts[part]), int(windows.stops[part]))
            rule = merge_equalities([descriptor.condition(term, False) for term in terms])
            return text_of(rule, brief=True)

        known = np.flatnonzero(~np.isnan(values))
        ends = [int(known[find(values[known])]) for find in (np.argmin, np.argmax) if len(known)]
        parts = [(float(values[part]), where(part)) for part in dict.fromkeys(ends)]
        for claim in claims:
            if set(map(name_of, claim.conditions)) == {descriptor.name}:
                own, rest = self.model.both(claim.fields, self.model.statistic)
                text = text_of(claim.conditions, brief=True)
                sides = [(own, text)] + [(rest, f"not ({text})")] * (len(ends) < 2)
                parts += [side for side in sides if side[0] is not None]
        if len(parts) < 2:
            return {}
        (low, low_where), (high, high_where) = min(parts), max(parts)
        return {"low": low, "high": high, "low_where": low_where, "high_where": high_where}


def _cuts(axis: Axis, least: float) -> Places:
    """The bounds between levels that come nearest to cutting the rows into equal parts."""
    rows = len(axis.order)
    ideal = np.linspace(0, rows, int(np.clip(rows // least, 2, _PARTS)) + 1)
    above = np.searchsorted(axis.bounds, ideal).clip(1)
    nearer = ideal - axis.bounds[above - 1] < axis.bounds[above] - ideal
    return np.unique(axis.bounds[above - nearer])


def _part(descriptor: Descriptor, axis: Axis, start: int, stop: int) -> list[Term]:
    """The tests that pick one run of the rows. Those after all others have no value."""
    keys = axis.keys
    if start == len(keys):
        return [(0, "is null", [], None, None)]
    if isinstance(descriptor.array, tuple):
        return [(0, "in", [int(keys[start])], None, None)]
    low, high = float(keys[start]), float(keys[stop - 1])
    if low == high:
        return [(0, op, [], low, None) for op in (">=", "<=")]
    below: list[Term] = [(0, ">=", [], low, float(keys[start - 1]))] * (start > 0)
    above: list[Term] = [(0, "<=", [], high, float(keys[stop]))] if stop < len(keys) else []
    return below + above or [(0, "is not null", [], None, None)]
