"""The user's own score, as the core calls it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import InputTypeError


@dataclass(frozen=True)
class Guarded:
    """Keeps from ``score`` every split with a side below ``min_size``, rows or a fraction."""

    score: Callable[[Any, Any], float]
    min_size: float
    against_all: bool

    def __call__(self, inside: Any, outside: Any) -> float:
        rows = len(outside) + (0 if self.against_all else len(inside))
        least = self.min_size if self.min_size >= 1 else round(self.min_size * rows, 6)
        if min(len(inside), rows - len(inside)) < least:
            return math.nan
        value: Any = self.score(inside, outside)
        try:
            return float(value)
        except (TypeError, ValueError):
            raise InputTypeError(
                f"A model function must return one number; got {type(value).__name__}."
            ) from None
