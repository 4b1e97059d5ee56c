"""The settings of a search: their checks and limits."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from statistics import NormalDist
from types import SimpleNamespace
from typing import Any, Literal

from .._checks import choice, number, whole
from ..errors import InputError, InputTypeError
from ..models._model import Model

MAX_ROWS = 100_000_000
MAX_COLUMNS = 100_000
MAX_PERMUTATIONS = 1_000_000
USUAL_MIN_SIZE = 20
_FEWEST_ROWS = 5
"""Fewer rows leave Kendall's tau without a variance."""
_RANGES = {
    "top": (1, 100_000),
    "depth": (1, 32),
    "beam_width": (1, 100_000),
    "bins": (2, 1000),
    "min_conditions": (1, 32),
}

Resolved = SimpleNamespace
"""Settings as the core reads them, with sizes in rows and every default filled in."""


@dataclass(frozen=True)
class Settings:
    """What :func:`corrmine.mine` was asked for. Its defaults, and the commands', are these."""

    top: int = 10
    depth: int = 3
    beam_width: int = 50
    bins: int = 8
    min_size: float | None = None
    max_size: float | None = None
    min_conditions: int = 1
    max_conditions: int | None = None
    min_quality: float | None = None
    corr_range: tuple[float, float] | None = None
    direction: Literal["both", "higher", "lower"] = "both"
    strategy: Literal["beam", "exhaustive"] = "beam"
    diverse: bool = True
    sets: bool | None = None
    permutations: int | Literal["auto"] = "auto"
    holdout: float | None = None
    seed: int = 0

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Settings:
        """The settings among the arguments of a call."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            whole(name, getattr(self, name), least, most)
        whole("seed", self.seed, 0, 2**64 - 1)
        if self.permutations != "auto":
            whole("permutations", self.permutations, 0, MAX_PERMUTATIONS, ' or "auto"')
        choice("direction", self.direction, ("both", "higher", "lower"))
        choice("strategy", self.strategy, ("beam", "exhaustive"))
        for name, size in (("min_size", self.min_size), ("max_size", self.max_size)):
            if size is not None:
                _size(name, size)
        if self.max_conditions is not None:
            whole("max_conditions", self.max_conditions, *_RANGES["depth"])
            _not_above("min_conditions", self.min_conditions, "max_conditions", self.max_conditions)
        _not_above("min_conditions", self.min_conditions, "depth", self.depth)
        if self.min_quality is not None and not 0 <= number("min_quality", self.min_quality) < 1:
            raise InputError(f"min_quality must be at least 0 and below 1; got {self.min_quality}.")
        if self.corr_range is not None:
            _check_range(self.corr_range)
        if self.holdout is not None:
            if not 0 < number("holdout", self.holdout) < 1:
                raise InputError(f"holdout must lie between 0 and 1; got {self.holdout}.")
            if self.permutations not in ("auto", 0):
                raise InputError("holdout tests on fresh rows, so it takes no permutations.")

    def check_fit(self, model: Model) -> None:
        """Raise for a setting that ``model`` cannot honour."""
        unfit = {
            "direction": self.direction != "both" and not model.statistic,
            "min_quality": self.min_quality is not None and not model.statistic,
            "corr_range": self.corr_range is not None and not model.is_correlation,
        }
        for setting in filter(unfit.get, unfit):
            raise InputError(f"{setting} has no meaning for the {model.name} model.")
        if model.roles.weights and not self.diverse:
            raise InputError("diverse=False is the plain search of rows, and takes no weights.")

    def least_rows(self, rows: int) -> int:
        """``min_size`` in rows, for a table of ``rows`` complete rows."""
        if self.min_size is not None:
            return _rows(self.min_size, rows, math.ceil)
        if not self.diverse and rows >= 2 * USUAL_MIN_SIZE:
            return USUAL_MIN_SIZE
        # A quarter leaves a small table the cuts at its quartiles.
        return max(_FEWEST_ROWS, min(USUAL_MIN_SIZE, rows // 4))

    def resolve(self, rows: int, searches: int = 1) -> Resolved:
        """These settings for a table of ``rows`` complete rows."""
        least = self.least_rows(rows)
        most = rows if self.max_size is None else _rows(self.max_size, rows, math.floor)
        if rows < 2 * least:
            raise InputError(
                f"Too few rows: a search needs {least:,} in a subgroup and {least:,} in the "
                f"rest, but only {rows:,} have a value in every target."
                + " Lower min_size."
                * (rows >= 2 * _FEWEST_ROWS)
            )
        _not_above("min_size", least, "max_size", most, " rows")
        quality = self.min_quality
        resolved = {
            "searches": searches,
            "min_size": least,
            "max_size": min(most, rows),
            "max_conditions": self.max_conditions or self.depth,
            "min_score": -math.inf if quality is None else -NormalDist().inv_cdf((1 - quality) / 2),
            "corr_range": None if self.corr_range is None else tuple(self.corr_range),
            "diverse": bool(self.diverse),
            "sets": bool(self.diverse if self.sets is None else self.sets),
        }
        return Resolved(**asdict(self) | resolved)


def _size(name: str, value: object) -> None:
    size = number(name, value)
    if not (size > 0 and (size < 1 or size.is_integer())):
        raise InputError(f"{name} must be a number of rows or a fraction below 1; got {value}.")


def _rows(size: float, rows: int, rounding: Any) -> int:
    # Rounded first, as 0.07 * 100 is a hair above 7.
    return int(size) if size >= 1 else max(1, rounding(round(size * rows, 6)))


def _not_above(name: str, value: int, other: str, limit: int, unit: str = "") -> None:
    if value > limit:
        raise InputError(f"{name} ({value:,}{unit}) is above {other} ({limit:,}{unit}).")


def _check_range(limits: Any) -> None:
    if isinstance(limits, str) or not hasattr(limits, "__len__") or len(limits) != 2:
        raise InputTypeError(f"corr_range must be a pair (low, high); got {limits!r}.")
    low, high = (number("corr_range", limit) for limit in limits)
    if not -1 <= low <= high <= 1:
        raise InputError(f"corr_range must run from low to high within -1 and 1; got {limits!r}.")
