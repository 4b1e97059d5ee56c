"""Claiming the rows that obey a cluster's equations exactly, wherever on its flat they lie."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..tables import Floats
from ._flat import GROSS, Flat
from ._moments import Moments

_LEAST_WITNESSES = 3
"""The rows that must agree on the coefficient of a rare term."""


@dataclass(frozen=True)
class Law:
    """The relations of an exact flat, with the terms that are constant in all of its own rows."""

    moments: Moments
    across: Floats
    """Turns a row, less the mean, into its standardised distances from the flat."""
    along: Floats
    bound: float
    is_strict: bool
    """Whether the mixture has let in rows that break it, which a coarse column can make it do."""

    @classmethod
    def of(cls, flat: Flat, strays: Floats) -> Law:
        """``strays`` are rows outside all clusters. Those that leave a level of the flat, such as
        the few invoices with a discount, give that column's coefficients."""
        across = (flat.normals / flat.unit).T / flat.scatter
        along = (flat.tangents / flat.unit).T
        along /= np.linalg.norm(flat.moments.root @ along, axis=0)
        law = cls(
            flat.moments,
            across,
            along,
            flat.density.bound(flat.relations, 1e-4),
            len(flat.strays) > 0,
        )
        strays = np.vstack([strays, flat.strays])
        offsets = strays - flat.moments.mean
        moved = flat.levels & (np.abs(offsets) > 1e-9 * flat.unit)
        for column in np.argsort(-moved.sum(axis=0), kind="stable")[: flat.levels.sum()]:
            alone = moved[:, column] & (moved.sum(axis=1) == 1)
            if alone.sum() < _LEAST_WITNESSES:
                continue
            slopes = offsets[alone] @ across / offsets[alone, column, None]
            across[column] = -np.median(slopes, axis=0)
            if law.holds(strays[alone]).mean() > 0.5:
                moved[:, column] = False
            else:
                across[column] = 0
        return law

    def is_broken(self, rows: Floats) -> NDArray[np.bool]:
        """Which rows are far from obeying it. ``holds`` allows about four standard deviations."""
        return ~self.holds(rows, (GROSS / 4) ** 2)

    def holds(self, rows: Floats, slack: float = 1) -> NDArray[np.bool]:
        """Which rows obey it. The fit's own error grows with the distance along the flat."""
        offsets = rows - self.moments.mean
        with np.errstate(over="ignore"):
            across, along = (
                np.sum((offsets @ to) ** 2, axis=1) for to in (self.across, self.along)
            )
        # Past a hundred times the flat's extent, that error would let in any row.
        return np.asarray(
            across <= slack * self.bound * (1 + np.minimum(along, 1e4) / self.moments.count)
        )
