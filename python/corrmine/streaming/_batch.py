"""One batch of a table, and the rows of it that meet a rule."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core import streaming as core
from ..models._sample import Mask
from ..rules import Condition, OwnCondition, Rule, all_of, mask_of, suited
from ..tables import Floats, col, contiguous, get_column

Positions = NDArray[np.uint64]

_CUTS: dict[str, Callable[..., Mask]] = {"<=": np.less_equal, ">=": np.greater_equal}


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows. What is worked out of them is kept for the other tallies of the pass."""

    frame: pl.DataFrame
    positions: Positions
    """Of its rows, in the whole table."""
    seed: int
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        """All their rows, each once, in the order of the table."""
        frame = pl.concat([batch.frame for batch in batches], rechunk=True)
        positions = np.concatenate([batch.positions for batch in batches])
        whole = cls(frame, positions, batches[0].seed)
        is_ordered = (positions[1:] > positions[:-1]).all()
        return whole if is_ordered else whole.take(np.unique(positions, return_index=True)[1])

    def kept[Kept](self, key: Hashable, work: Callable[[], Kept]) -> Kept:
        if key not in self._kept:
            self._kept[key] = work()
        return cast(Kept, self._kept[key])

    @cached_property
    def draws(self) -> Floats:
        """A random number from 0 up to 1 for each row, the same in every pass."""
        return core.draws(self.positions, self.seed)

    def take(self, rows: NDArray[Any]) -> Batch:
        """The rows of a mask, or at some places."""
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Batch(self.frame[places], self.positions[places], self.seed)

    def numbers(self, name: str) -> Floats:
        return self.kept(("numbers", name), lambda: numbers(get_column(self.frame, name)))

    def mask(self, rule: Rule) -> Mask:
        if not rule:
            return np.ones(self.frame.height, bool)
        return reduce(np.logical_and, (self.kept(c, partial(self._meets, c)) for c in rule))

    def _meets(self, condition: Condition | OwnCondition) -> Mask:
        # A query costs ten times this comparison.
        if (
            isinstance(condition, Condition)
            and condition.kind == "number"
            and condition.op in _CUTS
            and get_column(self.frame, condition.column).dtype == pl.Float64
        ):
            return _CUTS[condition.op](self.numbers(condition.column), condition.values[0])
        rule = (condition,)
        return mask_of(suited(self.frame, rule), all_of(rule), "where").to_numpy()

    def in_any(self, rules: Iterable[Rule]) -> Mask:
        found = np.zeros(self.frame.height, bool)
        for rule in rules:
            found |= self.mask(rule)
        return found

    def unit_draws(self, names: tuple[str, ...]) -> Floats:
        """A random number for each row, which those share that agree in these columns."""

        def work() -> Floats:
            keys = self.frame.select(map(col, names)).cast({pl.Categorical: pl.String})
            return core.draws(keys.hash_rows().to_numpy(), self.seed)

        return self.kept(("units", names), work)


def numbers(series: pl.Series) -> Floats:
    """The numbers that Polars stores for an ordered column, with NaN for null."""
    if series.dtype != pl.Float64:
        series = series.alias("").to_physical().cast(pl.Float64)
    return contiguous(series.to_numpy())


def columns_of(rules: Iterable[Rule]) -> Iterator[str]:
    for condition in (condition for rule in rules for condition in rule):
        if isinstance(condition, Condition):
            yield condition.column
        else:
            yield from condition.test.meta.root_names()


def filter_of(rule: Rule) -> pl.Expr:
    """True for the rows of a rule. Unlike ``all_of`` it may be null, and so lets Polars skip row
    groups by their statistics."""
    return pl.all_horizontal(condition.expr for condition in rule)
