"""The mean and covariance of a set of rows, kept in a form that loses no digits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ._input import Floats, Indices

_BLOCK_ROWS = 4096


def blocks(rows: Floats, members: Indices | None = None) -> Iterator[Floats]:
    """``rows[members]`` in pieces that fit the cache, so that no step copies the whole table."""
    for start in range(0, len(rows if members is None else members), _BLOCK_ROWS):
        piece = slice(start, start + _BLOCK_ROWS)
        yield rows[piece] if members is None else rows[members[piece]]


def by_block(function: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """``function(rows)`` for a function that treats each row alone."""
    return np.concatenate([function(block) for block in blocks(rows)])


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
    def of(cls, rows: Floats, members: Indices | None = None) -> "Moments":
        """The moments of ``rows[members]``."""
        width = rows.shape[1]
        # Measuring from one of the rows makes a constant column exactly zero.
        origin = rows[0 if members is None else members[0]]
        count, triangle = 0, np.zeros((width + 1, width + 1))
        for block in blocks(rows, members):
            # A leading column of ones makes the QR decomposition centre the others.
            stacked = np.ones((width + 1 + len(block), width + 1), order="F")
            stacked[: width + 1] = triangle
            np.subtract(block, origin, out=stacked[width + 1 :, 1:])
            count, triangle = count + len(block), triangle_of(stacked)
        mean = origin + triangle[0, 1:] / triangle[0, 0]
        return cls(count, mean, triangle[1:, 1:] / np.sqrt(count))

    def __add__(self, other: "Moments") -> "Moments":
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
