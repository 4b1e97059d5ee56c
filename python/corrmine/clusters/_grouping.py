"""From the components of a mixture to clusters.

A mixture describes a density, and spends several Gaussians on any shape that is skewed or unevenly
filled. So components on one flat are joined, and those that show no relation become noise.
"""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from ._base import NOISE, Labels, members_of
from ._density import FLOOR, Density
from ._dimension import QUIET, Axes, choose
from ._input import Floats, Indices
from ._moments import Moments, thinned

_BROAD = 0.6
"""A cloud is background if in no direction it is narrower than this share of the table."""

_APART = 1.5
"""Clouds are distinct if their centres are this many times their summed spreads apart."""

_SAME_FLAT = 1.5
"""Components share a flat if each is within this many times its own scatter of it."""

_EXCESS = 1.25
"""A cluster has at least this many times the rows that unrelated columns would put there."""

_SHUFFLED_ROWS = 8192


class _Part:
    """One component of the mixture."""

    def __init__(self, rows: Floats, members: Indices, table: Moments) -> None:
        sample = rows[thinned(members)]
        self.size = len(members)
        self.moments = Moments.of(sample)
        self.dim = choose(self.moments, sample, table, same_units=False)[1]
        self.is_cloud = self.dim >= np.count_nonzero(table.spread)
        self.pins_a_column = (self.moments.spread < QUIET * table.spread).any()
        self.density = Density.round(self.moments, table.unit)
        self.median = np.median(self.density.squares(sample)[:, 1])

    def holds(self, rows: Floats) -> float:
        """The share of ``rows`` in the ellipsoid around the inner half of the members."""
        return float(np.mean(self.density.squares(rows)[:, 1] <= self.median))


def group(rows: Floats, components: list[Indices], table: Moments) -> Labels:
    """A group, or NOISE, for each component, given the rows of each."""
    if not components:
        return np.zeros(0, dtype=np.int32)
    parts = [_Part(rows, members, table) for members in components]
    linked = np.zeros((len(parts), len(parts)), dtype=bool)
    for (i, first), (j, second) in combinations(enumerate(parts), 2):
        if first.is_cloud and second.is_cloud:
            linked[i, j] = _overlap(first.moments, second.moments, table)
        elif first.dim == second.dim:
            linked[i, j] = _share_flat(first.moments, second.moments, first.dim, table)
    groups = np.asarray(connected_components(linked, directed=False)[1])

    real = rows[thinned(np.arange(len(rows)))]
    draws = np.random.default_rng(0).integers(len(real), size=(_SHUFFLED_ROWS, rows.shape[1]))
    shuffled = np.take_along_axis(real, draws, axis=0)
    for members in members_of(groups).values():
        if not _is_cluster([parts[member] for member in members], real, shuffled, len(rows), table):
            groups[members] = NOISE
    return groups


def _is_cluster(
    parts: list[_Part], real: Floats, shuffled: Floats, count: int, table: Moments
) -> bool:
    first, *others = parts
    if first.is_cloud and _is_broad(sum((part.moments for part in others), first.moments), table):
        return False
    # Shuffling keeps each column's own values, and so cannot test an equation in one column.
    if any(part.pins_a_column for part in parts):
        return True
    found = sum(max(count * part.holds(real), part.size / 2) for part in parts)
    expected = count * sum(part.holds(shuffled) for part in parts)
    # The search has picked the best of many clumps, so an equation needs a wide margin.
    margin = 1 if first.is_cloud or first.size == count else 4
    return bool(found > _EXCESS * expected + margin * expected**0.5)


def _share_flat(first: Moments, second: Moments, dim: int, table: Moments) -> bool:
    union = first + second
    normals = Axes.of(union, table.unit).vectors[dim:] / table.unit

    def lies_on_it(part: Moments) -> bool:
        offsets = np.vstack([part.root, part.mean - union.mean]) @ normals.T
        own = np.sqrt(Axes.of(part, table.unit).variances[dim:])
        return bool((np.linalg.svd(offsets, compute_uv=False) <= _SAME_FLAT * own + FLOOR).all())

    return lies_on_it(first) and lies_on_it(second)


def _overlap(first: Moments, second: Moments, table: Moments) -> bool:
    """Whether two clouds run into each other even along Fisher's discriminant."""
    whitening = Density.round(first + second, table.unit).whitening
    direction = whitening @ ((second.mean - first.mean) @ whitening)
    widths = np.linalg.norm(first.root @ direction) + np.linalg.norm(second.root @ direction)
    return bool((second.mean - first.mean) @ direction <= _APART * widths)


def _is_broad(cloud: Moments, table: Moments) -> bool:
    """Whether a cloud is just noise that does not happen to fill a box."""
    widths = np.linalg.svd(
        cloud.root @ Density.round(table, table.unit).whitening, compute_uv=False
    )
    return bool(widths[np.count_nonzero(table.spread) - 1] > _BROAD)
