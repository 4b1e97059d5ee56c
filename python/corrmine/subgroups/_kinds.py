"""Why a subgroup differs, and the words for it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._words import listing
from ..models._sample import Mask, Targets
from ..rules import Condition, Rule
from ..tables import Floats

Kind = Literal["relation", "trend", "range", "shift"]
CLAIMS = ("relation", "trend")

Span = Literal["less", "more", "higher values", "lower values"]
_OTHER_WIDTH = 1.25
"""From this ratio of two spreads on, the width is what a reader sees. It decides words alone."""
_SAMPLE = 5000


@dataclass(frozen=True)
class Cause:
    kind: Kind
    target: str | None = None
    """For a range: the target whose range differs."""
    span: Span | None = None
    paradox: bool = False
    """For a shift: whether it reverses the sign of the relation in the whole table."""

    def sentence(self, targets: Targets, rule: Rule) -> str:
        names = (c.column if isinstance(c, Condition) else c.label for c in rule)
        columns = listing(list(dict.fromkeys(names)))
        shift = f"the means of {listing(list(targets))} shift with {columns}"
        span = f"{self.span} of {self.target}"
        return {
            "relation": "",
            "trend": f"The change is gradual along {columns}, and this is the best single cut.",
            "range": f"The relation is the same: these rows only span {span}.",
            "shift": f"This is Simpson's paradox: {shift}, which reverses the whole table's sign."
            if self.paradox
            else f"The relation is the same with {columns} held fixed: only {shift}.",
        }[self.kind]


def span_of(values: Floats, inside: Mask) -> Span:
    """How the range of ``values`` in a subgroup differs from that in the rest."""
    sides = (np.flatnonzero(side) for side in (inside, ~inside))
    own, rest = (
        np.quantile(values[rows[:: len(rows) // _SAMPLE + 1]], [0.1, 0.5, 0.9], method="nearest")
        for rows in sides
    )
    width, other = (float(high) - float(low) for low, _, high in (own, rest))
    if max(width, other) > _OTHER_WIDTH * min(width, other):
        return "less" if width < other else "more"
    return "higher values" if own[1] > rest[1] else "lower values"
