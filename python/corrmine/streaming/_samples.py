"""Random samples of a table's rows. Each row has one draw, so they do not depend on the batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ..models._sample import Mask
from ..rules import Rule
from ..tables import Floats
from ._batch import Batch, filter_of
from ._tallies import Sums, Tally

_RESERVOIR_ROWS = 1 << 18
"""A :class:`Reservoir` ends with this many rows at least, and twice as many at most. The error of a
rank correlation goes by it."""


@dataclass(frozen=True, eq=False)
class Sampling(Tally):
    """The rows of some rules whose draws are at least ``least``, and below that rule's rate."""

    names: Sequence[str]
    rates: Sequence[tuple[Rule, float]]
    least: float = 0.0
    without: Sequence[Rule] = ()

    @property
    def columns(self) -> Iterable[str]:
        return self.names

    @property
    def where(self) -> pl.Expr | None:
        rules = [rule for rule, _ in self.rates]
        return pl.any_horizontal(map(filter_of, rules)) if all(rules) else None

    def add(self, sums: Sums, batch: Batch) -> None:
        drawn = [batch.mask(rule) & (batch.draws < rate) for rule, rate in self.rates]
        rows = np.logical_or.reduce(drawn) & (batch.draws >= self.least)
        part = batch.take(rows & ~batch.in_any(self.without))
        # Text that is merely picked out would keep the buffers of its whole batch alive.
        frame = pl.DataFrame.deserialize(part.frame.serialize())
        sums.setdefault("batches", []).append(Batch(frame, part.positions, part.seed))


@dataclass(frozen=True)
class Reservoir:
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
        return min(1.0, _RESERVOIR_ROWS / max(rows, 1.0))

    def __add__(self, other: Reservoir) -> Reservoir:
        both = Reservoir(min(self.limit, other.limit), self.pieces + other.pieces, self.distinct)
        # Settling copies the rows, so it waits until they are well past the bound.
        is_full = sum(piece.shape[1] for piece in both.pieces) > 3 * _RESERVOIR_ROWS
        return both.settled() if is_full else both

    def settled(self) -> Self:
        rows, limit = np.concatenate(self.pieces, axis=1), self.limit
        rows = np.unique(rows)[None] if self.distinct else rows
        while np.count_nonzero(rows[0] < limit) > 2 * _RESERVOIR_ROWS:
            limit /= 2
        return type(self)(limit, (rows.compress(rows[0] < limit, axis=1),), self.distinct)


def add_to_reservoir(
    sums: Sums, key: str, limit: float, rows: Mask, *columns: Floats, distinct: bool = False
) -> None:
    """Adds ``rows`` to the :class:`Reservoir` under ``key``. The first column holds the draws."""
    known = sums.get(key, Reservoir(limit, (), distinct))
    places = np.flatnonzero(rows & (columns[0] < known.limit))
    sums[key] = known + Reservoir(known.limit, (np.array([column[places] for column in columns]),))
