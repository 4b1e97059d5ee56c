"""The user's own score."""

import math
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._words import listing
from ..errors import InputError, InputTypeError
from ._columns import NUMBER, Fields
from ._model import EITHER, MAX_TARGETS, Model
from ._sample import Targets


def unsaved(inside: Any, outside: Any) -> float:
    """Stands in for a function that a file or a pickle could not hold."""
    raise InputError("This result's model was a Python function, which is not saved.")


@dataclass(frozen=True)
class Function(Model):
    """Your own score. A plain function passed as ``model=`` is wrapped in this.

    Parameters
    ----------
    score : callable
        ``score(inside, outside)`` gets the target values of a subgroup and of the rest as two
        arrays with one column a target. Higher is more exceptional; NaN skips the subgroup.

    Examples
    --------
    >>> import corrmine as cm
    >>> def wider(inside, outside):
    ...     return len(inside) ** 0.5 * (inside.std() / outside.std() - 1)
    >>> cm.mine(cm.datasets.housing(), "price", wider, depth=1)[0].score > 0
    True
    """

    score: Callable[[Any, Any], float]

    name = "function"
    subject = "your own score of {all}"
    needs = "one or more targets"
    target_counts = (1, MAX_TARGETS)
    references = EITHER
    is_calibrated = True

    @property
    def options(self) -> dict[str, Any]:
        return {}

    def picklable(self) -> Model:
        try:
            pickle.dumps(self.score)
        except pickle.PicklingError, AttributeError, TypeError:
            return Function(unsaved).against(self.reference).under(self.roles)
        return self

    def takes_infinity(self) -> bool:
        return True

    def threads(self, n_jobs: int | None) -> int:
        """Python functions take turns anyway, and need not be safe in threads."""
        return min(super().threads(n_jobs), 1)

    def callback(self, min_size: int) -> Callable[[Any, Any], float]:
        if not callable(self.score):
            raise InputTypeError(f"Function needs a function; got {self.score!r}.")

        def guarded(inside: Any, outside: Any) -> float:
            rest = len(outside) - len(inside) * (self.reference == "all")
            if min(len(inside), rest) < min_size and self.score is not unsaved:
                return math.nan
            value: Any = self.score(inside, outside)
            try:
                return float(value)
            except TypeError, ValueError:
                raise InputTypeError(
                    f"A model function must return one number; got {type(value).__name__}."
                ) from None

        return guarded

    def sentence(self, targets: Targets, fields: Fields) -> str:
        return f"the custom score of {listing(list(targets))} is {NUMBER.text(fields['score'])}."
