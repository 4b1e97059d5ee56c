"""How likely a row is under a fitted flat."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri

from ..tables import Floats
from ._moments import Moments, triangle_of

FLOOR = 1e-7
"""The least scatter of a model, as a share of each column's spread in the table."""


@dataclass(frozen=True)
class Density:
    """A Gaussian across a flat, times a bell with heavy tails along it.

    It is a density over all the columns, so flats of different dimensionality compare fairly, in
    any units. The heavy tails let a flat claim rows that lie on it beyond the rows it has seen.
    """

    count: int
    mean: Floats
    whitening: Floats
    across: int
    log_height: float

    @classmethod
    def of(cls, moments: Moments, normals: Floats, unit: Floats) -> Density:
        """``normals`` has a row for each equation, and ``unit`` a yardstick for each column."""
        width = len(unit)
        basis = np.linalg.qr((normals * unit).T, mode="complete").Q
        # So few rows lie on some hyperplane whatever they are, so their thinness means nothing.
        floor = FLOOR if moments.count > width + 1 else 0.1 / moments.count**0.5
        padded = np.vstack([moments.root / unit, np.diag(floor + moments.rounding / unit)])
        triangle = triangle_of(padded @ basis)
        # SciPy's triangular solver wakes its threads for any size, which is slow on busy cores.
        whitening = basis / unit[:, None] @ np.linalg.inv(triangle)
        log_volume = np.log(np.abs(np.diag(triangle))).sum() + np.log(unit).sum()
        log_height = -log_volume - width / 2 * np.log(2 * np.pi)
        return cls(moments.count, moments.mean, whitening, len(normals), float(log_height))

    @classmethod
    def round(cls, moments: Moments, unit: Floats) -> Density:
        """The density without equations, for which every direction is along the flat."""
        return cls.of(moments, np.empty((0, len(unit))), unit)

    def squares(self, rows: Floats) -> Floats:
        """Squared Mahalanobis distances in two columns: across the flat, and along it."""
        white = (rows - self.mean) @ self.whitening
        parts = white[:, : self.across], white[:, self.across :]
        return np.column_stack([np.einsum("ij,ij->i", part, part) for part in parts])

    def log(self, rows: Floats) -> Floats:
        """The logarithm of the density at each row."""
        across, along = np.minimum(self.squares(rows), 1e300).T
        dim = len(self.mean) - self.across
        knee = dim + 3 * (2 * dim) ** 0.5 + 1
        along = np.minimum(along, knee) + knee * np.log(np.maximum(along / knee, 1))
        return np.asarray(self.log_height - (across + along) / 2)

    def admits(self, rows: Floats) -> NDArray[np.bool]:
        """Whether each row is near enough to be a member: across the flat, or if it has no
        equations, in all directions."""
        squares = self.squares(rows)[:, 0 if self.across else 1]
        return squares <= self.bound(self.across or len(self.mean), 1e-4)

    def bound(self, directions: int, chance: float) -> float:
        """The squared distance in ``directions`` that a new member exceeds with ``chance``."""
        freedom = max(self.count - len(self.mean), 1)
        quantile = fdtri(directions, freedom, 1 - chance) if directions else 0.0
        return float(directions * (self.count + 1) / freedom * quantile)
