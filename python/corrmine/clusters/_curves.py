"""Telling the pieces of one curve from separate flats.

A mixture cuts a curve into short flats. One parabola fits two neighbours among them as well as
their own flats do, which is not so for straight flats that meet at a corner.
"""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import fdtri

from ..tables import Floats
from ._base import members_of
from ._density import FLOOR
from ._dimension import Axes
from ._flat import Flat
from ._moments import Moments

_MOST_DIMS = 4
"""Bends are sought along this many of a flat's widest directions."""

_SMOOTH = 1.3
"""A parabola through two pieces of a curve leaves at most this many times their own variance. At
the slightest corner that a mixture splits, it leaves about 1.4 times."""

_CURVED = 0.3
"""Flats are a curve if a parabola accounts for this share of the scatter about one flat."""


def curves_among(flats: list[Flat], chains: list[list[int]]) -> list[list[int]]:
    """The flats of each curve: the ``chains`` that there are among them, and those that bend."""
    chains = [chain for chain in chains if len(chain) > 1]
    alone = set(range(len(flats))).difference(*chains)
    return chains + [[place] for place in sorted(alone) if _is_bent(flats[place])]


def chains_among(flats: list[Flat]) -> list[list[int]]:
    """The flats of each curve that has several."""
    if len(flats) < 2:
        return []
    bends = np.zeros((len(flats), len(flats)))
    for (i, first), (j, second) in combinations(enumerate(flats), 2):
        if _adjoin(first, second):
            bends[i, j] = _smooth_bend(first, second)
    if bends.max() <= _CURVED:
        return []
    chains = members_of(connected_components(bends > 0, directed=False)[1]).values()
    return [chain.tolist() for chain in chains if bends[chain].max() > _CURVED]


def _parabola(along: Floats, across: Floats) -> tuple[float, float, int]:
    """The sum of squares of ``across`` that a quadratic function of ``along`` leaves, the sum that
    its quadratic terms take, and their number."""
    first, second = np.triu_indices(min(along.shape[1], _MOST_DIMS))
    # The cube lets it be lopsided, as a parabola is in turned axes. That does not help at a corner.
    bends = np.column_stack([along[:, first] * along[:, second], along[:, 0] ** 3])
    fitted = np.linalg.qr(np.column_stack([np.ones(len(along)), along, bends])).Q.T @ across
    rest = float(np.sum(across**2) - np.sum(fitted**2))
    return max(rest, 0), float(np.sum(fitted[1 + along.shape[1] :] ** 2)), bends.shape[1]


def _is_bent(flat: Flat) -> bool:
    rows = flat.few
    if not (flat.relations and flat.dim) or flat.scatter[0] < 10 * FLOOR:
        return False
    # A bend thickens a flat, so it shows most along the thickest normal.
    rest, bent, terms = _parabola(flat.along(rows), flat.across(rows)[:, 0])
    freedom = len(rows) - 1 - flat.dim - terms
    return (
        freedom >= 10
        and bent > _CURVED * (bent + rest)
        and bent / terms > fdtri(terms, freedom, 0.999) * rest / freedom
    )


def _adjoin(first: Flat, second: Flat) -> bool:
    """Whether two flats lie side by side and touch, at an angle below 75 degrees."""
    if not (first.relations and second.relations and first.dim + second.dim):
        return False
    if (np.linalg.svd(first.tangents @ second.tangents.T, compute_uv=False) < 0.25).any():
        return False

    return all(
        0 < one.density.admits(other.few).mean() < 0.75
        for one, other in ((first, second), (second, first))
    )


def _smooth_bend(first: Flat, second: Flat) -> float:
    """The share of the scatter about one flat that a parabola through both takes; 0 if their own
    flats fit better."""
    dim, rows = max(first.dim, second.dim), np.vstack([first.few, second.few])
    union = Moments.of(rows)
    places = (rows - union.mean) / first.unit @ Axes.of(union, first.unit).vectors.T
    rest, bent, _ = _parabola(places[:, :dim], places[:, dim:])
    own = sum(
        sum(_parabola(piece[:, :dim], piece[:, dim:])[:2])
        for piece in np.split(places, [len(first.few)])
    )
    return bent / (bent + rest) if bent and rest <= _SMOOTH * own else 0.0
