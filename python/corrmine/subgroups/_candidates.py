"""The rules of a streamed search, on their way to its last pass."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from .._core import streaming as core
from ..models._sample import Targets
from ..rules import Condition, OwnCondition, Rule
from ..streaming._axes import Axis
from ..streaming._batch import Batch
from ..streaming._edges import Edge
from ._kinds import Cause
from ._result import Result
from ._subgroup import Subgroup, is_claim, is_explained

FIRM = 64.0
"""From this z² on, a sample shows a rule beyond doubt. One that only just stands out there is
exaggerated, and may owe a term to chance."""
_ALIKE = 0.5
"""Two rules are about one effect if they share this much of their joint rows."""


def name_of(condition: Condition | OwnCondition) -> str:
    return condition.column if isinstance(condition, Condition) else condition.label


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
    def is_told(self) -> bool:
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
    searches: int

    def of(self, targets: Targets) -> list[Candidate]:
        return [candidate for candidate in self.rules if candidate.targets == targets]

    def set_aside(self, targets: Targets, but: Candidate | None = None) -> list[Candidate]:
        """The firm claims whose rows the other rules must do without."""
        own = (c for c in self.of(targets) if c is not but)
        return [c for c in own if c.is_firm and c.cause.kind == "relation"]

    def adopt(self, targets: Targets, claims: Sequence[Candidate]) -> list[Candidate]:
        """Takes the claims of a denser sample, and returns those that are new. A firm claim stays
        as it was fitted if it is found again, and any gives way to another with its rows."""
        earlier, news = [c for c in self.of(targets) if c.is_claim], []
        for new in claims:
            alike = [old for old in earlier if old.is_like(new)]
            firm = [old for old in alike if old.is_firm]
            if not any(old.shape == new.shape or old.cause.kind == "trend" for old in firm):
                self.rules = [candidate for candidate in self.rules if candidate not in alike]
                news.append(new)
        self.rules += news
        return news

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
