"""Whether a set of rows is more than one skewed, correlated population would give.

A mixture covers any such population with Gaussians, and some of them are thin. The null model here
is a Gaussian copula: it has the table's own values in each column, and its rank correlations.
"""

from functools import cached_property
from math import sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from ..tables import Floats
from ._density import Density
from ._dimension import QUIET, Axes
from ._moments import Moments

_EXCESS = 1.25
"""A cluster has at least this many times the rows that the null model puts there."""

_DRAWS = (2048, 8192)
"""The fewest and most rows of a null table. The most give a share of 1% to a tenth of itself."""


class Population:
    """A sample of ``count`` rows, and tables like it that hold no clusters."""

    def __init__(self, sample: Floats, count: float, unit: Floats) -> None:
        self.sample, self.count, self.unit = sample, count, unit
        self._draws = int(np.clip(count / 2, *_DRAWS))

    @cached_property
    def _sorted(self) -> Floats:
        return np.sort(self.sample.T, axis=1)

    @cached_property
    def shuffled(self) -> Floats:
        """Rows whose columns are unrelated."""
        size, width = self.sample.shape
        places = np.random.default_rng(0).integers(size, size=(width, self._draws))
        return np.take_along_axis(self._sorted, places, axis=1).T

    @cached_property
    def copula(self) -> Floats:
        """Rows whose columns are related only as rising functions of jointly normal ones are."""
        size, width = self.sample.shape
        variances, axes = np.linalg.eigh(_latent_correlations(self.sample))
        root = axes * np.sqrt(np.maximum(variances, 0))
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        normal = root @ np.random.default_rng(0).standard_normal((width, self._draws))
        places = np.minimum((ndtr(normal) * size).astype(np.intp), size - 1)
        return np.take_along_axis(self._sorted, places, axis=1).T

    def exceeds(self, null: Floats, parts: list[tuple[Floats, int]], margin: float) -> bool:
        """Whether the inner halves of ``parts``, each a sample and its size, hold more rows than
        ``null`` puts there, by ``margin`` standard errors."""
        return self._exceeds(self.sample, null, parts, self.unit, margin)

    def exceeds_across(
        self, null: Floats, own: Floats, size: int, relations: int, margin: float
    ) -> bool:
        """As ``exceeds``, for the whole slab around the thinnest ``relations`` directions of one
        part. Real tables differ from any null model somewhere; this asks it of the equations."""
        normals = (Axes.of(Moments.of(own), self.unit).vectors[-relations:] / self.unit).T
        real, fake, part = ((rows - own[0]) @ normals for rows in (self.sample, null, own))
        return self._exceeds(real, fake, [(part, size)], np.ones(relations), margin)

    def _exceeds(
        self,
        real: Floats,
        null: Floats,
        parts: list[tuple[Floats, int]],
        unit: Floats,
        margin: float,
    ) -> bool:
        ellipsoids, expected = [], 0.0
        for own, size in parts:
            density = Density.round(Moments.of(own), unit)
            edge = float(np.median(density.squares(own)[:, 1]))
            ellipsoids.append((density, edge, size))
            # An ellipsoid fits its own rows best. Had a row been left out, it would lie this far.
            fair = edge * (len(own) + 1) / max(len(own) - 1 - edge, 1)
            expected += self.count * float(np.mean(density.squares(null)[:, 1] <= fair))
        needed = _EXCESS * expected + margin * sqrt(expected * (1 + self.count / len(null)))
        return sum(size for _, size in parts) / 2 > needed or needed < sum(
            max(self.count * float(np.mean(density.squares(real)[:, 1] <= edge)), size / 2)
            for density, edge, size in ellipsoids
        )

    def has_mode_at(self, own: Floats) -> bool:
        """Whether the rows ``own`` make a separate peak in some column.

        Null models that keep each column's values cannot test that. A repeated value is no peak,
        and nor is the pile at the end of a skewed column.
        """
        mean, spread = own.mean(axis=0), own.std(axis=0)
        for column in np.flatnonzero((spread > 0) & (spread < 0.5 * self.unit)):
            ends = mean[column] + spread[column] * np.array([-3.5, -2.5, -0.5, 0.5, 2.5, 3.5])
            below, left, _, top, _, right, above = np.diff(
                np.searchsorted(self._sorted[column], ends), prepend=0, append=len(self.sample)
            )
            # At three standard deviations a bell has fallen to 0.015 of its top, and the middle of
            # Cauchy's distribution to about 0.15. That has a tenth of its rows further out.
            apart = spread[column] < QUIET * self.unit[column] or (
                below + above > 0.2 * len(self.sample)
            )
            if apart and top > 10 * max(left, right, 1) and _is_bell(own[:, column]):
                return True
        return False


def _is_bell(values: Floats) -> bool:
    """Whether ``values`` are about symmetric, and seldom repeat. An exponential distribution's
    median is 0.31 standard deviations below its mean."""
    commonest = np.unique(values, return_counts=True)[1].max()
    lean = abs(np.median(values) - values.mean())
    return bool(commonest < len(values) / 4 and lean < 0.2 * values.std())


def _latent_correlations(rows: Floats) -> Floats:
    """The correlations of the normal variables behind the columns.

    Tied values share their mean normal score. That shrinks a covariance by the variance of each
    column's scores, to first order, which is undone here.
    """
    normal = ndtri((np.arange(len(rows)) + 0.5) / len(rows))
    sums = np.concatenate([[0], np.cumsum(normal / normal.std())])
    scores = np.empty(rows.T.shape)
    for score, column in zip(scores, rows.T, strict=True):
        _, levels, ties = np.unique(column, return_inverse=True, return_counts=True)
        ends = np.cumsum(ties)
        score[:] = ((sums[ends] - sums[ends - ties]) / ties)[levels]
    covariance = scores @ scores.T / len(rows)
    kept = np.maximum(np.diag(covariance), 1e-9)
    correlations = np.clip(covariance / np.outer(kept, kept), -1, 1)
    np.fill_diagonal(correlations, 1)
    return np.asarray(correlations)
