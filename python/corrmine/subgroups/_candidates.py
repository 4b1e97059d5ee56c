"""The rules of a streamed search, on their way to its last pass."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from .._core import streaming as core
from ..models._sample import Targets
from ..rules import Condition, Rule, name_of
from ..streaming._axes import Axis
from ..streaming._batch import Batch
from ..streaming._edges import Edge, contrast_of
from ..streaming._relation import Relation
from ._kinds import Cause
from ._result import Result
from ._subgroup import Subgroup, is_claim, is_explained

FIRM = 64.0
"""From this z² on, a sample shows a rule beyond doubt. One that only just stands out there is
exaggerated, and may owe a term to chance."""
_ALIKE = 0.5
"""Two rules are about one effect if they share this much of their joint rows."""
MOSTLY = 0.5
"""As in memory, a claim is judged again on the rows that the others leave only if those are over
this share of its own. Otherwise too few are left to say anything."""


@dataclass(eq=False)
class Candidate:
    targets: Targets
    rule: Rule
    cause: Cause
    rows: Batch
    """The sample that it was found in."""
    found: Subgroup | None = None
    """As the search in memory gave it. Without that it is *weak*: only all rows show it."""
    is_dependent: bool = False
    edges: dict[int, Edge] = field(default_factory=dict)
    """What fits each condition on all rows, by its place in the rule."""

    @classmethod
    def of(cls, subgroup: Subgroup, result: Result, rows: Batch) -> Self:
        cause, is_dependent = subgroup.cause or Cause("relation"), bool(result.dependence)
        return cls(subgroup.targets, subgroup.conditions, cause, rows, subgroup, is_dependent)

    @property
    def is_claim(self) -> bool:
        """Whether the search in memory made it one."""
        return self.found is not None and is_claim(self.found)

    @property
    def is_firm(self) -> bool:
        return self.found is not None and self.is_claim and self.found.score**2 >= FIRM

    @property
    def is_shown(self) -> bool:
        """Whether the sample's result prints it: as a claim, or as a range or a shift."""
        return self.is_claim or (self.found is not None and is_explained(self.found))

    @property
    def names(self) -> set[str]:
        return set(map(name_of, self.rule))

    @property
    def shape(self) -> set[object]:
        """Its conditions, but for their thresholds."""
        return {
            (c.column, c.op) if isinstance(c, Condition) and c.op in ("<=", ">=") else c
            for c in self.rule
        }

    def replaced(self, conditions: Mapping[int, Condition]) -> Rule:
        return tuple(conditions.get(place, own) for place, own in enumerate(self.rule))

    def is_like(self, other: Candidate) -> bool:
        if "trend" in (self.cause.kind, other.cause.kind) and self.names == other.names:
            return True
        first, second = (other.rows.mask(own.rule) for own in (self, other))
        return bool(np.count_nonzero(first & second) > _ALIKE * np.count_nonzero(first | second))


@dataclass
class Candidates:
    """All rules so far, and what they were chosen from."""

    rules: list[Candidate]
    axes: Mapping[Targets, Sequence[Axis]]
    ids: Sequence[str]
    """The columns that may name units."""
    searches: int
    """The sets of targets that ``p_adjusted`` accounts for."""

    def of(self, targets: Targets) -> list[Candidate]:
        return [candidate for candidate in self.rules if candidate.targets == targets]

    def firm(self, targets: Targets) -> list[Candidate]:
        """The firm claims but for trends, which have no rows of their own."""
        return [c for c in self.of(targets) if c.is_firm and c.cause.kind == "relation"]

    def set_aside(self, targets: Targets, but: Candidate | None = None) -> list[Rule]:
        """The rules whose rows the others must do without, so that no effect is reported twice."""
        return [claim.rule for claim in self.firm(targets) if claim is not but]

    def fitted_without(self, claim: Candidate, relation: Relation) -> list[Rule] | None:
        """The rules to set aside while a claim is fitted, lest it drift to their effects. As in
        memory these are all others, or else the earlier ones. None if it needs their rows."""
        rows, others = claim.rows, self.set_aside(claim.targets, claim)
        if 1 - rows.in_any(others)[rows.mask(claim.rule)].mean() > MOSTLY:
            return others
        before = self.rules[: self.rules.index(claim)]
        earlier = [other.rule for other in self.firm(claim.targets) if other in before]
        contrast = contrast_of(relation, claim.rule, earlier, rows)
        return earlier if contrast and contrast.squared_z >= FIRM else None

    def adopt(self, targets: Targets, claims: Sequence[Candidate]) -> list[Candidate]:
        """Takes the claims of a denser sample, and returns those that are new. Of two that are
        alike, the earlier stays only if it is firm."""
        earlier, news = [c for c in self.of(targets) if c.is_claim], []
        for new in claims:
            alike = [old for old in earlier if old.is_like(new)]
            if not any(old.is_firm for old in alike):
                self.rules = [candidate for candidate in self.rules if candidate not in alike]
                news.append(new)
        self.rules += news
        return news

    def add_weak(self, new: Candidate) -> None:
        """Takes a rule that only all rows show, in place of any like claim that is not firm."""
        own = self.of(new.targets)
        if not any(c.found is None and c.shape == new.shape for c in own):
            replaced = [c for c in own if c.is_claim and not c.is_firm and c.is_like(new)]
            self.rules = [*(c for c in self.rules if c not in replaced), new]

    def in_order(self, targets: Targets, rule: Rule) -> Rule:
        """As the search in memory lists conditions: by their columns."""
        order = {axis.name: place for place, axis in enumerate(self.axes[targets])}
        return tuple(sorted(rule, key=lambda condition: order.get(name_of(condition), len(order))))

    def ln_tries(self, candidate: Candidate) -> float:
        """The bound is over all descriptions, so it holds however a rule was come by."""
        counts = {axis.name: len(axis.labels) for axis in self.axes[candidate.targets]}
        terms = []
        for name in sorted(candidate.names):
            own = [condition for condition in candidate.rule if name_of(condition) == name]
            # A column may vary in the denser sample alone.
            levels, named = counts.get(name, 0), len(getattr(own[0], "values", [None]))
            terms.append((levels, named) if levels and named else (0, len(own)))
        return core.ln_tries(len(counts), terms) + math.log(self.searches)
