"""The mean and covariance of a set of rows, kept in a form that loses no digits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._core import clusters as core
from ..tables import Floats
from ._input import Indices

_BLOCK_ROWS = 4096
_SAMPLE_ROWS = 4096
"""They give a standard deviation to about 1%."""


def blocks[T: np.generic](rows: NDArray[T]) -> Iterator[NDArray[T]]:
    """``rows`` in pieces that fit the cache, so that no step copies the whole table."""
    return (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS))


def by_block(function: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """``function(rows)`` for a function that treats each row alone."""
    return np.concatenate([function(block) for block in blocks(rows)])


def thinned(members: Indices, most: int = _SAMPLE_ROWS) -> Indices:
    """Enough of ``members`` to show their shape. Every k-th row could fall in step with a cycle."""
    if len(members) <= most:
        return members
    return np.random.default_rng(0).choice(members, most, replace=False)


def triangle_of(matrix: Floats) -> Floats:
    """The upper triangle ``R`` with ``R.T @ R == matrix.T @ matrix``."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


@dataclass(frozen=True)
class Moments:
    """``root.T @ root`` is the covariance, with divisor ``count``.

    Forming the covariance itself would square the condition number, and an exact dependency would
    then show a scatter of 1e-8.
    """

    count: int
    mean: Floats
    root: Floats

    @classmethod
    def of(cls, rows: Floats, members: Indices | None = None) -> Moments:
        """The moments of ``rows[members]``."""
        mean, root = core.moments((rows, 1, None), members)
        return cls(len(rows if members is None else members), mean, root.reshape(len(mean), -1))

    @classmethod
    def typical(cls, rows: Floats) -> Moments:
        """A yardstick for the parts of a table: its moments with the outer 2% of values pulled in.

        Against the plain spread, one wild value would make every cluster look like a point.
        """
        sample = rows[thinned(np.arange(len(rows)))]
        outer = (len(sample) + 40) // 50
        low, high = np.sort(sample, axis=0)[[outer, -1 - outer]]
        return cls.of(np.where(low < high, np.clip(sample, low, high), sample))

    def select(self, columns: NDArray[np.bool]) -> Moments:
        """The moments of some columns."""
        return Moments(self.count, self.mean[columns], self.root[:, columns])

    def __add__(self, other: Moments) -> Moments:
        count = self.count + other.count
        own, others = self.count / count, other.count / count
        shift = other.mean - self.mean
        parts = [self.root * own**0.5, other.root * others**0.5, shift * (own * others) ** 0.5]
        return Moments(count, self.mean + others * shift, triangle_of(np.vstack(parts)))

    @cached_property
    def spread(self) -> Floats:
        """Each column's standard deviation; 0 where it varies by rounding error alone."""
        spread = np.hypot.reduce(self.root, axis=0, initial=0.0)
        return np.where(spread > self.rounding, spread, 0.0)

    @cached_property
    def rounding(self) -> Floats:
        """The error with which each column's values are stored."""
        return 2 * np.spacing(np.abs(self.mean))

    @cached_property
    def unit(self) -> Floats:
        """A positive yardstick for each column: its spread, or its size if it is constant."""
        return np.where(self.spread > 0, self.spread, np.where(self.mean, np.abs(self.mean), 1.0))
