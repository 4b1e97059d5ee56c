"""One batch of a table, and a pass that adds every batch to some tallies."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core import streaming as core
from ..models._sample import Mask
from ..rules import Condition, OwnCondition, Rule, all_of, mask_of, suited
from ..tables import Floats, col, contiguous, get_column

Positions = NDArray[np.uint64]
Sums = dict[str, Any]
"""What a tally has seen of some rows. Those of two sets of rows add up, key by key."""

_CUTS: dict[str, Callable[..., Mask]] = {"<=": np.less_equal, ">=": np.greater_equal}
_KEPT_BYTES = 30 << 20
_PER_DRAW = 1 << 18
"""A :class:`Draw` ends with this many rows at least, and twice as many at most."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows. What is worked out of them is kept for the other tallies of the pass."""

    frame: pl.DataFrame
    positions: Positions
    """In the whole table."""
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
            and (condition.kind, condition.op in _CUTS) == ("number", True)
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


class Tally:
    """Something that a pass works out. It travels to the workers, so it holds no rows."""

    @property
    def columns(self) -> Iterable[str]:
        raise NotImplementedError

    @property
    def where(self) -> pl.Expr | None:
        """True at least for the rows that it needs. A source may then skip the others."""
        return None

    def add(self, sums: Sums, batch: Batch) -> None:
        raise NotImplementedError


def zeros(sums: Sums, key: str, *shape: int) -> Floats:
    """The array under ``key``, which starts at 0."""
    if key not in sums:
        # The moments of a cell then fill one cache line, not two halves.
        spare = np.zeros(math.prod(shape) + 8)
        sums[key] = spare[-spare.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)
    return cast(Floats, sums[key])


def merged(*parts: Sequence[Sums]) -> list[Sums]:
    """The sums of each tally over all parts. Dask may need the parts again, so they stay intact."""
    whole = [dict(sums) for sums in parts[0]]
    for part in parts[1:]:
        for sums, more in zip(whole, part, strict=True):
            sums |= {key: sums[key] + new if key in sums else new for key, new in more.items()}
    return whole


@dataclass(frozen=True)
class Pass:
    tallies: Sequence[Tally]
    schema: dict[str, pl.DataType]
    """The columns that they need."""
    seed: int

    @property
    def where(self) -> pl.Expr | None:
        tests = [test for tally in self.tallies if (test := tally.where) is not None]
        return pl.any_horizontal(tests) if len(tests) == len(self.tallies) else None

    def over(self, batches: Iterable[tuple[pl.DataFrame, Positions]]) -> list[Sums]:
        # Once glibc has freed so large a block it keeps smaller ones. Otherwise each array of each
        # batch comes in fresh pages, which takes longer than the sums.
        np.empty(_KEPT_BYTES, np.uint8)
        whole: list[Sums] = [{} for _ in self.tallies]
        for frame, positions in batches:
            batch = Batch(frame, positions, self.seed)
            for tally, sums in zip(self.tallies, whole, strict=True):
                tally.add(sums, batch)
        return whole


@dataclass(frozen=True)
class Sampling(Tally):
    """The rows of some zones whose draws are at least ``least``, and below that zone's rate."""

    names: Sequence[str]
    zones: Sequence[tuple[Rule, float]]
    least: float = 0.0
    without: Sequence[Rule] = ()

    @property
    def columns(self) -> Iterable[str]:
        return self.names

    @property
    def where(self) -> pl.Expr | None:
        rules = [rule for rule, _ in self.zones]
        return pl.any_horizontal(map(filter_of, rules)) if all(rules) else None

    def add(self, sums: Sums, batch: Batch) -> None:
        drawn = [batch.mask(rule) & (batch.draws < rate) for rule, rate in self.zones]
        rows = np.logical_or.reduce(drawn) & (batch.draws >= self.least)
        part = batch.take(rows & ~batch.in_any(self.without))
        # Text that is merely picked out would keep the buffers of its whole batch alive.
        frame = pl.DataFrame.deserialize(part.frame.serialize())
        sums.setdefault("batches", []).append(Batch(frame, part.positions, part.seed))


@dataclass(frozen=True)
class Draw:
    """A bounded sample of some numbers of each row: those whose draw is below ``limit``. The limit
    is halved while they are too many, so the outcome does not depend on the order of the rows."""

    limit: float
    pieces: tuple[Floats, ...]
    """Matrices with a column for each row, and its draw first."""
    distinct: bool = False
    """Whether rows with one draw are one row."""

    @classmethod
    def limit_for(cls, rows: float) -> float:
        """A limit to start from, for about this many rows or more."""
        return min(1.0, _PER_DRAW / max(rows, 1.0))

    def __add__(self, other: Draw) -> Draw:
        both = Draw(min(self.limit, other.limit), self.pieces + other.pieces, self.distinct)
        return both.settled() if sum(p.shape[1] for p in both.pieces) > 3 * _PER_DRAW else both

    def settled(self) -> Self:
        rows, limit = np.concatenate(self.pieces, axis=1), self.limit
        rows = np.unique(rows)[None] if self.distinct else rows
        while np.count_nonzero(rows[0] < limit) > 2 * _PER_DRAW:
            limit /= 2
        return type(self)(limit, (rows.compress(rows[0] < limit, axis=1),), self.distinct)


def draw(sums: Sums, key: str, limit: float, rows: Mask, *columns: Floats, **how: bool) -> None:
    """Adds ``rows`` to the :class:`Draw` under ``key``. The first column holds the draws."""
    known = sums.get(key, Draw(limit, (), **how))
    places = np.flatnonzero(rows & (columns[0] < known.limit))
    sums[key] = known + Draw(known.limit, (np.array([column[places] for column in columns]),))
