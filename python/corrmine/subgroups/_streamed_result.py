"""The last pass of a streamed search, and the result that it gives."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._core import streaming as core
from .._core.search import Fit
from ..models._sample import Targets
from ..rules import Rule, merge_equalities, readable, text_of
from ..streaming._axes import Axis
from ..streaming._explanations import Explanations
from ..streaming._fits import Measure, Measured, Summary
from ..tables import get_column
from . import _correction, _notes
from ._candidates import MOSTLY, Candidate, Candidates
from ._holdout import within_limits
from ._result import Result
from ._search import Found, best_of
from ._settings import Settings
from ._streamed import DEPENDENT, Stream, no_sharper, of_sample
from ._subgroup import Subgroup, is_claim, is_explained


def conclude(
    stream: Stream, candidates: Candidates, first: Result, settings: Settings, per_pair: int | None
) -> Result:
    """``first`` is the result of the sample."""
    # As in memory, a long table lists what does not stand out only for want of claims.
    has_claims = any(candidate.is_claim for candidate in candidates.rules)
    kept = [c for c in candidates.rules if not has_claims or c.found is None or c.is_shown]
    measures = [_measure(stream, candidates, candidate) for candidate in kept]
    checks = {
        candidate: _explanations(stream, candidates, candidate, measure.others)
        for candidate, measure in zip(kept, measures, strict=True)
        if candidate.found is None
    }
    is_scan = first.n_pairs is not None
    target_sets = [candidate.targets for candidate in kept] if is_scan else [first.targets]
    measured, wholes, sums = stream.measured(target_sets, measures, *checks.values())

    subgroups, found = {}, []
    for candidate, own in zip(kept, measured, strict=True):
        check, whole = checks.get(candidate), wholes[candidate.targets]
        z = check.least_z(sums[check]) if check else math.inf
        ln_tries = candidates.ln_tries(candidate)
        test = [_ln_p(candidate, own, z, ln_tries), ln_tries]
        subgroup, finding = _finding(stream, candidate, own, test, whole, is_scan)
        is_wanted = is_claim(subgroup) and len(candidate.rule) >= settings.min_conditions
        if (candidate.found or is_wanted) and within_limits(
            subgroup.fields, stream.model, settings, whole.rows
        ):
            subgroups[id(finding)] = subgroup
            found.append(finding)
    if any(finding.is_claim for finding in found):
        found = [f for f in found if f.is_claim or is_explained(subgroups[id(f)])]
    found = _few_a_pair(best_of(found, settings), per_pair or len(found))
    listed = [subgroups[id(finding)] for finding in found]
    for subgroup, rate in zip(listed, _correction.q_values(found), strict=True):
        subgroup.fields.update({"q_value": rate} if is_scan else {})

    note = (
        f"The table was streamed. Rules were proposed on a sample of "
        f"{stream.sample.frame.height:,} rows, which plots show, and then fitted and tested on all "
        f"rows. {stream.note}"
    )
    is_dependent = bool(first.dependence) or any(candidate.is_dependent for candidate in kept)
    # What the sample's notes count or name are its own rows.
    others = [own for own in first.notes if own not in _notes.discoveries(first)]
    others[:0] = ["The notes that follow are of the sample."] * bool(others)
    skipped = {
        name: f"{why} in the sample" if why in ("constant", "empty") else why
        for name, why in first.skipped.items()
    }
    rows = stream.source.rows if is_scan else wholes[first.targets].rows
    return replace(
        first,
        subgroups=tuple(listed),
        spec=stream.model,
        settings=settings,
        skipped=skipped,
        dependence=first.dependence and of_sample(first.dependence),
        n_rows=rows,
        n_dropped=stream.source.rows - rows,
        notes=(note, *[DEPENDENT] * is_dependent, *others),
    )


def _earlier(candidates: Candidates, candidate: Candidate) -> list[Candidate]:
    """The rules that were come by in the same way as this one, and before it."""
    own = candidates.of(candidate.targets)
    return [c for c in own[: own.index(candidate)] if bool(c.found) == bool(candidate.found)]


def _measure(stream: Stream, candidates: Candidates, candidate: Candidate) -> Measure:
    targets, rule = candidate.targets, candidate.rule
    others = candidates.set_aside(targets, candidate)
    if candidate.found and not candidate.is_firm:
        rivals = [c for c in candidates.of(targets) if c.found is None]
        rivals += [c for c in _earlier(candidates, candidate) if c.is_claim and not c.is_firm]
        others += [rival.rule for rival in rivals if rival.cause.kind == "relation"]
    if candidate.found:
        return stream.measure(targets, rule, others=others * (candidate.cause.kind == "relation"))
    others += [c.rule for c in _earlier(candidates, candidate) if c.cause.kind == "relation"]
    # A thin sample can miss dependence that would make a weak difference out of nothing.
    unstated = [(), *((name,) for name in candidates.ids)] * (not stream.model.roles.independent)
    return stream.measure(targets, rule, others=others, clusterings=unstated)


def _explanations(
    stream: Stream, candidates: Candidates, candidate: Candidate, without: Sequence[Rule]
) -> Explanations:
    """A difference in a mean is what that model looks for, so only a trend explains one."""
    targets, frame = candidate.targets, stream.sample.frame
    relation, axes = stream.relation(targets), candidates.axes[targets]
    own = [axis for axis in axes if axis.name in candidate.names]
    others = [axis for axis in axes if axis not in own]
    if relation.statistic == "mean":
        known = [c for c in candidates.of(targets) if c.is_claim] + _earlier(candidates, candidate)
        trends = [c.names for c in known if c.cause.kind == "trend"]
        own, others = [], [axis for axis in others if {axis.name} in trends]
    count = 2 if relation.statistic == "correlation" else int(relation.model.name == "slope")
    ranges = [Axis.of(get_column(frame, name), None) for name in targets[:count]]
    return Explanations(relation, candidate.rule, without, own, others, ranges)


def _ln_p(candidate: Candidate, measured: Measured, z: float, ln_tries: float) -> float:
    """The least favourable p-value. ``z`` is what the explanations leave of a weak rule."""
    is_covered = candidate.is_firm and measured.share_left <= MOSTLY
    ln_p = measured.ln_p if is_covered else max(measured.ln_p, measured.ln_p_left)
    if math.isfinite(z):
        ln_p = max(ln_p, math.log(max(math.erfc(z / math.sqrt(2)), 1e-300)))
    # Only the sample has tested a covered claim apart from the others. And what the sample could
    # not tell from an artefact is, if it is real, a weak rule too.
    if candidate.found and (is_covered or not candidate.is_shown):
        ln_p = max(ln_p, math.log(max(candidate.found.p_adjusted, 1e-300)) - ln_tries)
    return min(ln_p, 0)


def _finding(
    stream: Stream,
    candidate: Candidate,
    measured: Measured,
    test: Sequence[float],
    whole: Summary,
    is_scan: bool,
) -> tuple[Subgroup, Found]:
    """``test`` has the logarithms of its p-value and of the tries."""
    model, fit, cause, rows = stream.model, measured.fit, candidate.cause, candidate.rows
    frame, targets, rule = stream.sample.frame, candidate.targets, merge_equalities(candidate.rule)
    rule = rule if candidate.found else readable(rule, frame)
    difference, interval = fit.own[0] - fit.reference[0], fit.interval or (math.nan, math.nan)
    p_adjusted, evidence, interval = core.selected(difference, fit.p_value, interval, test)
    fit = Fit(fit.size, fit.score, fit.z, fit.p_value, interval, fit.own, fit.reference)
    fields = {"description": text_of(rule)} | stream.fields(measured._replace(fit=fit))
    fields |= {"p_adjusted": p_adjusted, "kind": cause.kind}
    if candidate.found and candidate.is_dependent:
        fields = no_sharper(fields, candidate.found.fields)
        p_adjusted = fields["p_adjusted"]
        evidence = min(evidence, math.log1p(1 / max(p_adjusted, 1e-300)))
    if is_scan:
        beside = model.beside_whole(whole.estimate.value, whole.rows, fields)
        fields = {"x": targets[0], "y": targets[1]} | fields | beside
    if rows is not stream.sample:
        # A small subgroup is drawn with all of its rows that were read.
        frame = rows.frame.filter((rows.draws < stream.rate) | rows.mask(rule))
    presence, cover = tuple(model.presence(frame, targets)), np.empty(0, np.uint64)
    return (
        Subgroup(rule, targets, fields, model, presence, frame, cause),
        Found(targets, [], cover, fit, cause.kind, p_adjusted, evidence, None, cause.paradox),
    )


def _few_a_pair(found: Sequence[Found], most: int) -> list[Found]:
    kept, counts = [], Counter[Targets]()
    for finding in found:
        counts[finding.targets] += 1
        kept += [finding] * (counts[finding.targets] <= most)
    return kept
