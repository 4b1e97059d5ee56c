"""From the hints of a sweep over all rows to rules: by a denser sample, or else term by term."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..models._sample import Targets
from ..streaming._batch import Batch
from ..streaming._samples import Sampling
from ..streaming._sweep import Hint, Sweep, grown, hints
from ..streaming._tallies import Sums, Tally
from ._candidates import FIRM, Candidate, Candidates
from ._kinds import Cause
from ._settings import Resolved
from ._streamed import Stream

_MOST_HINTS = 4
"""For each set of targets. One subgroup shows in each of its columns."""
_SHARE_OF_HINT = 0.5
"""The most rows that are drawn where one hint is, as a share of the sample."""
_DENSER = 1.5
"""A sample that is no denser than this many times the first would show little more."""
_STRETCHES, _FEW_FILES = 100, 0.25
"""A hint lies in few files if it has rows in at most this share of so many parts of the table."""


@dataclass
class CloserLook:
    """Adds to ``candidates`` what is too small or too weak for the first sample."""

    stream: Stream
    candidates: Candidates
    limits: Resolved
    claims_in: Callable[[Batch, Targets], list[Candidate]]
    """The search in memory, on a denser sample."""
    is_dependent: bool
    _samples: dict[Targets, Batch] = field(default_factory=dict, init=False)

    def sweep(self, targets: Targets) -> Sweep:
        """Of the rows that the firm claims leave, wherever their thresholds end up."""
        own = self.candidates.of(targets)
        gradual = [c for c in own if c.cause.kind == ("trend" if c.is_firm else "range")]
        done = {name for candidate in gradual if candidate.is_shown for name in candidate.names}
        axes = [axis for axis in self.candidates.axes[targets] if axis.name not in done]
        widest = [
            claim.replaced({place: edge.widest for place, edge in claim.edges.items()})
            for claim in self.candidates.firm(targets)
        ]
        return Sweep(self.stream.relation(targets), axes, widest)

    def follow(self, sweeps: Sequence[Sweep], sums: Mapping[Tally, Sums]) -> None:
        """One subgroup shows in each of its columns, so the hints whose rows lie in few files go
        first: they may spare the reading of all."""
        stream, weak = self.stream, []
        found = [hint for own in sweeps for hint in self._hints(own, sums)[:_MOST_HINTS]]
        most = stream.sample.frame.height * min(_SHARE_OF_HINT, 1 / max(len(found), 1))
        rates = {hint: min(max(most / hint.rows, stream.rate), 1) for hint in found}
        local = list(filter(self._lies_in_few_files, found))
        claimed: set[tuple[Targets, str]] = set()

        def unclaimed(some: Sequence[Hint]) -> list[Hint]:
            return [hint for hint in some if (hint.targets, hint.axes[0].name) not in claimed]

        for group in map(unclaimed, (local, [hint for hint in found if hint not in local])):
            # What a sample shows firmly is for the search in memory to claim or refuse. Weak rules
            # rest on all rows alone, so their dependence must be known.
            faint = [h for h in group if h.worth * rates[h] < FIRM and not self.is_dependent]
            inner, samplings = self._within(faint), self._samplings({h: rates[h] for h in group})
            sums = stream.tally([*samplings.values(), *inner.values()], 0.25)
            for targets, sampling in samplings.items():
                # Rows that are chosen by their descriptors relate as they do in the table.
                more = sums.pop(sampling).get("batches", [])
                rows = Batch.joined([self._samples.get(targets, stream.sample), *more])
                self._samples[targets] = rows
                news = self.candidates.adopt(targets, self.claims_in(rows, targets))
                claimed |= {(targets, name) for new in news if new.is_firm for name in new.names}
            weak += self._grown(unclaimed(faint), inner, sums)
        for hint in sorted(weak, key=lambda hint: -hint.worth):
            rule = self.candidates.in_order(hint.targets, hint.rule)
            cause = Cause("trend" if hint.is_trend else "relation")
            self.candidates.add_weak(Candidate(hint.targets, rule, cause, stream.sample))

    @property
    def _longest(self) -> int:
        return int(min(self.limits.depth, self.limits.max_conditions))

    def _hints(self, sweep: Sweep, sums: Mapping[Tally, Sums], sign: float = 0.0) -> list[Hint]:
        room, ln_searches = self._longest - len(sweep.within), math.log(self.candidates.searches)
        found = hints(sweep, sums[sweep], ln_searches, self.limits.sets, room, sign)
        return [hint for hint in found if hint.rows >= self.limits.min_size]

    def _lies_in_few_files(self, hint: Hint) -> bool:
        sample = self.stream.sample
        stretches = sample.positions[sample.mask(hint.rule)] * _STRETCHES // self.stream.source.rows
        return len(np.unique(stretches)) <= _FEW_FILES * _STRETCHES

    def _samplings(self, rates: Mapping[Hint, float]) -> dict[Targets, Sampling]:
        """The further rows to draw for each set of targets, for these rates in the hints' rows."""
        stream, samplings = self.stream, {}
        denser = [hint for hint in rates if rates[hint] > _DENSER * stream.rate]
        for targets in dict.fromkeys(hint.targets for hint in denser):
            own = [(hint.rule, rates[hint]) for hint in denser if hint.targets == targets]
            without = self.candidates.set_aside(targets)
            samplings[targets] = Sampling(list(stream.source.schema), own, stream.rate, without)
        return samplings

    def _within(self, weak: Sequence[Hint]) -> dict[Hint, Sweep]:
        """A sweep of the rows of each hint that may grow."""
        return {
            hint: Sweep(
                self.stream.relation(hint.targets),
                self.candidates.axes[hint.targets],
                self.candidates.set_aside(hint.targets),
                hint.rule,
            )
            for hint in weak
            if len(hint.rule) < self._longest and not hint.is_trend
        }

    def _grown(
        self, weak: list[Hint], sweeps: Mapping[Hint, Sweep], sums: Mapping[Tally, Sums]
    ) -> list[Hint]:
        """Hints that no sample can show gain a term in each pass, from the ``sweeps`` within."""
        while sweeps:
            longer = {}
            for hint in (hint for hint in weak if hint in sweeps):
                terms = self._hints(sweeps[hint], sums, hint.deviation)
                if better := grown(hint, terms, self.stream.source.rows):
                    longer[hint] = better
            weak = [longer.get(hint, hint) for hint in weak]
            sweeps = self._within(list(longer.values()))
            sums = self.stream.tally(list(sweeps.values()), 0.2)
        return weak
