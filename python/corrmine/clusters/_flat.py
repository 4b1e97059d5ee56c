"""The flat of a set of rows, told apart from the columns that merely stay at one level there."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

from ..tables import Floats
from ._density import FLOOR, Density
from ._dimension import QUIET, Axes, choose
from ._equations import TIGHT
from ._input import Indices
from ._moments import Moments, thinned

SAME_FLAT = 1.5
"""Rows lie on a flat if they are within this many times a flat's own scatter of it."""

GROSS = 8.0
"""A row breaks a relation from this many standard deviations of the other rows."""

_MOST_BROKEN = 0.05
_MAX_TRIMS = 4
_FEW = 512

_LAW = 0.97
"""The R² of a law. Pieces of log-normal tables stay below it, up to a correlation of 0.95."""

_EVEN = 2.5
"""Scatter is even if its variance differs by less than this between thirds of a flat. Correlated
log-normal columns give 10 and more."""

_THIN = 1e-3
"""A flat is exact if it takes up less than this share of the table's volume, so that a row does
not lie on it by chance."""


class Flat:
    """Some rows of a table. Directions and distances are in units of the table's spreads."""

    def __init__(self, rows: Floats, members: Indices, table: Moments) -> None:
        self.members, self.size, self.unit = members, len(members), table.unit
        drawn = rows[thinned(members)]
        self._fit(drawn, table)
        self.strays = drawn[:0]
        """The few rows that break relations which all others obey."""
        for _ in range(_MAX_TRIMS):
            broken = self._broken()
            if not 0 < broken.sum() <= _MOST_BROKEN * len(drawn) - len(self.strays):
                break
            self.strays = np.vstack([self.strays, self.sample[broken]])
            self._fit(self.sample[~broken], table)

    def _fit(self, sample: Floats, table: Moments) -> None:
        self.sample, self.moments = sample, Moments.of(sample)
        self.few = sample[thinned(np.arange(len(sample)), _FEW)]
        """Enough rows to show its shape."""
        self.varies = self.moments.spread > 0
        self.levels = ~self.varies & (table.spread > 0)
        self.axes, self.dim = choose(self.moments, sample, table, same_units=False)
        self.relations = max(int(self.varies.sum()) - self.dim, 0)
        """The number of its equations among columns that vary."""
        self.principal = Axes.of(self.moments, self.unit)
        weak = slice(self.dim, self.dim + self.relations)
        self.tangents = self.principal.vectors[: self.dim]
        """Orthonormal directions along the flat."""
        self.normals = self.principal.vectors[weak]
        """Orthonormal directions across it, one a relation, thickest first."""
        self.scatter = np.sqrt(self.principal.variances[weak]) + FLOOR
        """The standard deviation along each normal."""

    def _broken(self) -> NDArray[np.bool]:
        """The rows far outside the others, along normals whose scatter is nearly all theirs."""
        across = self.across(self.sample)
        squares = across * across
        # Errors in a twentieth of the rows give a kurtosis of at least 20, and noise has 3.
        suspect = across[:, np.einsum("ij,ij->j", squares, squares) > 15 * len(across)]
        if not suspect.size:
            return np.zeros(len(across), dtype=bool)
        sizes = np.abs(suspect - np.median(suspect, axis=0))
        usual = np.quantile(sizes, 0.9, axis=0) / 1.645
        return np.asarray(((sizes > GROSS * usual) & (usual < 0.2)).any(axis=1))

    @cached_property
    def density(self) -> Density:
        """The Gaussian of its rows."""
        return Density.round(self.moments, self.unit)

    @property
    def thickness(self) -> float:
        """The geometric mean of ``scatter``."""
        return float(np.exp(np.log(self.scatter).mean()))

    @property
    def is_exact(self) -> bool:
        """Whether four standard deviations to either side are next to nothing."""
        return bool(np.prod(np.minimum(8 * self.scatter, 1)) < _THIN)

    def along(self, rows: Floats) -> Floats:
        """The places of ``rows`` along the flat, in standard deviations."""
        places = (rows - self.moments.mean) @ (self.tangents / self.unit).T
        return np.asarray(places / np.sqrt(self.principal.variances[: self.dim]))

    def across(self, rows: Floats) -> Floats:
        """The distances of ``rows`` from the flat along each normal, in standard deviations."""
        return np.asarray((rows - self.moments.mean) @ (self.normals / self.unit).T / self.scatter)

    def holds(self, other: Flat) -> bool:
        """Whether nearly all rows of ``other`` lie on this flat."""
        squares = np.mean(self.across(other.few) ** 2, axis=1)
        # Nine tenths of a normal variable's squares are below 2.7, and more with more directions.
        return bool(np.quantile(squares, 0.9) <= 2.7 * SAME_FLAT**2)

    def is_thicker_than(self, other: Flat) -> bool:
        """Whether ``other`` has under half the scatter, or has along one of this flat's thickest
        normals. Scatter that may be mere rounding does not count."""
        if other.relations == self.relations and self.scatter[0] > max(2 * other.scatter[0], _THIN):
            return True
        across = self.across(other.few)[:, self.scatter > _THIN][:, :3]
        spreads = np.linalg.svd(across - across.mean(axis=0), compute_uv=False)
        return bool((spreads < 0.5 * len(across) ** 0.5).any())

    def is_tight(self) -> bool:
        """Whether most of its relations are no loose trends, or pin a column."""
        pinned = (self.moments.spread < QUIET * self.unit)[self.varies]
        return bool(0 < self.relations < 2 * (self._as_tight_as(TIGHT) + pinned.sum()))

    def ties_columns(self) -> bool:
        """Whether some relation is tight by more than pinning a column."""
        return self._as_tight_as(TIGHT) > 0

    def is_law(self) -> bool:
        """Whether it is too tight and even for a piece of a skewed population."""
        return self.relations < 2 * self._as_tight_as(_LAW) and (self.is_exact or self.is_even())

    def _as_tight_as(self, r_squared: float) -> int:
        """The number of its relations that are as tight as two columns with this R².

        The outer rows are left out, since a few can make a skewed cloud look like a line.
        """
        reach = np.linalg.norm(self.along(self.few), axis=1)
        inner = self.few[reach <= np.quantile(reach, 0.95, method="higher")] / self.axes.scale
        weak = self.axes.vectors[self.dim : self.dim + self.relations]
        unrelated = weak**2 @ inner.var(axis=0)
        # For two columns this ratio is 1 - r.
        return int(np.sum((inner @ weak.T).var(axis=0) < (1 - r_squared**0.5) * unrelated))

    def is_even(self) -> bool:
        """Whether its rows scatter alike all along it. In a skewed population they fan out."""
        if not (self.relations and self.dim):
            return False
        squares = np.sum(self.across(self.sample) ** 2, axis=1)
        thirds = np.array_split(squares[np.argsort(self.along(self.sample)[:, 0])], 3)
        variances = [third.mean() for third in thirds if len(third)]
        return bool(max(variances) <= _EVEN * min(variances))

    def has_few_points(self) -> bool:
        """Whether its relations tie only columns with so few joint values, as those of three towns
        are, that these would lie on such a flat whatever they were."""
        involved = (np.abs(self.normals) > 1e-6).any(axis=0)
        points = len({row.tobytes() for row in self.few[:, involved]})
        return bool(self.relations and points <= involved.sum() - self.relations + 2)

    def fixed_columns(self, among: NDArray[np.bool]) -> Indices:
        """One of the columns ``among`` for each relation, such that the others determine them."""
        order = qr(self.normals * among, mode="r", pivoting=True)[1]
        return np.asarray(order[: self.relations], dtype=np.intp)
