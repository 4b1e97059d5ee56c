"""In which units to compare the columns, and how many directions are strong.

A direction is weak when a wide gap in the eigenvalues lies above it. The rest of this module
settles the two things that a gap cannot: the units, and which gap counts when there are several.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from ..tables import Floats
from ._moments import Moments

GAP = 6.0
"""The least ratio of a strong eigenvalue to a weak one. Two columns reach it at r = 0.71."""

_CHASM = 200.0
"""Below a gap this wide a direction is no extent, whatever lies further down."""

QUIET = 0.1
"""A column is nearly constant in a cluster below this share of its spread in the table."""

EXACT = 1e-12
"""Scatter below this share of the largest is rounding error."""


@dataclass(frozen=True)
class Axes:
    """Principal axes of the columns divided by ``scale``: one a row, widest first."""

    scale: Floats
    vectors: Floats
    variances: Floats

    @classmethod
    def of(cls, moments: Moments, scale: Floats) -> Axes:
        """The axes of ``moments``. Constant columns come last, each as an axis of its own."""
        varies = moments.spread > 0
        width, count = len(scale), int(varies.sum())
        vectors, variances = np.zeros((width, width)), np.zeros(width)
        vectors[count:, ~varies] = np.eye(width - count)
        if count:
            _, spreads, turned = np.linalg.svd(moments.root[:, varies] / scale[varies])
            vectors[:count, varies] = turned
            variances[:count] = np.maximum(spreads, EXACT * spreads[0]) ** 2
        return cls(scale, vectors, variances)


def choose(
    moments: Moments, sample: Floats, table: Moments | None, same_units: bool
) -> tuple[Axes, int]:
    """The axes and the dimensionality of a set of rows, of which ``sample`` holds some.

    ``table`` describes the whole table, if the rows are one cluster or class of it.
    """
    spread, varies = moments.spread, moments.spread > 0
    if not varies.any():
        return Axes.of(moments, moments.unit), 0
    own = np.full(len(spread), spread.max())
    if same_units:
        axes = Axes.of(moments, own)
        return axes, _strong_count(axes, moments, sample, table)
    quiet, yardstick = _quiet_columns(moments, table)
    axes = Axes.of(moments, np.where(quiet, yardstick, spread))
    dim = 0
    if not quiet.all():
        loud = moments.select(~quiet)
        standard = Axes.of(loud, loud.spread) if quiet.any() else axes
        dim = _strong_count(standard, loud, sample[:, ~quiet], table and table.select(~quiet), 0.5)

    # Standardising inflates a column that a flat barely moves along, and biases the fit when all
    # columns have the same noise. So try the table's units, and then the user's own.
    for scale in [own] if table is None else [table.unit, own]:
        shared = Axes.of(moments, scale)
        count = _strong_count(shared, moments, sample, table)
        scaled = (spread / scale)[varies]
        disparity = scaled.max() / scaled.min()
        if disparity <= 4 and (count == dim or not quiet[varies].any()):
            axes = shared
        if _is_one_noise_level(shared, count, moments, 3 if disparity <= 30 else 10) and (
            disparity <= 30 if count > dim else count < max(dim, int(varies.sum()) - 1)
        ):
            axes, dim = shared, count
    return axes, dim


def _quiet_columns(moments: Moments, table: Moments | None) -> tuple[NDArray[np.bool], Floats]:
    """Which columns are constant or nearly so, and the spread that they are small against."""
    spread = moments.spread
    # A small spread alone may be a matter of units, and a small spread against the mean a matter
    # of the origin. Both together make a column nearly constant.
    steady = spread <= 0.02 * np.abs(moments.mean)
    others = spread[~steady].min() if not steady.all() else np.sort(spread)[(len(spread) - 1) // 2]
    yardstick = np.where(steady & (spread < 0.05 * others), others, 0.0)
    if table is not None:
        yardstick = np.where(spread < QUIET * table.spread, table.spread, yardstick)
    yardstick = np.where(spread > 0, yardstick, moments.unit)
    return yardstick > 0, yardstick


def _strong_count(
    axes: Axes, moments: Moments, sample: Floats, table: Moments | None, ceiling: float = np.inf
) -> int:
    """The place of the first gap with only noise below it, or else of the last gap."""
    variances = axes.variances[axes.variances > 0]
    width = len(variances)
    places = np.arange(1, min(width, moments.count - 1))
    # Few rows open gaps by chance, with a tail that falls as this power of the ratio.
    tail = (width - places) * (moments.count - 1 - places) / 2
    wide = variances[places - 1] >= GAP * 200 ** (1 / tail) * variances[places]
    gaps = [int(place) for place in places[wide & (variances[places] < ceiling)]]
    for place in gaps[:-1]:
        direction = axes.vectors[place] / axes.scale
        along = (sample - moments.mean) @ direction
        # Noise has tails (kurtosis 3), and an extent has edges (1.8).
        has_tails = np.mean(along**4) >= 2.3 * np.mean(along**2) ** 2
        # With so few weak axes, the columns' noise levels can fit almost anything.
        weak = width - place
        telling = weak * (weak + 1) // 2 > width
        if (has_tails or telling) and _is_column_noise(axes, place, width, moments.count):
            return place
        if variances[place] < variances[place - 1] / _CHASM**3:
            return place  # Rounding to cents, say, which has edges and yet is no extent.
        # A column computed from others shares their noise, and opens a further gap below it.
        in_table = np.sum((table.root @ direction) ** 2) if table else 0.0
        if has_tails and variances[place] < max(variances[place - 1] / _CHASM, QUIET**2 * in_table):
            return place
    return gaps[-1] if gaps else width


def _is_column_noise(axes: Axes, start: int, stop: int, count: int) -> bool:
    """Whether independent noise in each column accounts for the axes from ``start`` to ``stop``.

    That tells a line with unequal noise from a long, narrow plane.
    """
    weak = stop - start
    loadings = axes.vectors[start:stop] / np.sqrt(axes.variances[start:stop, None])
    lengths = np.linalg.norm(loadings, axis=0)
    loadings = loadings[:, lengths > 0] / lengths[lengths > 0]
    # Least squares for sum(noise[j] * outer(loadings[:, j])) = identity, by its normal equations.
    gram = (loadings.T @ loadings) ** 2 + 1e-9 * np.eye(loadings.shape[1])
    lower = np.linalg.cholesky(gram)
    noise, _ = nnls(lower.T, np.linalg.solve(lower, np.ones(len(gram))), maxiter=100 * len(gram))
    fitted = np.linalg.eigvalsh((loadings * noise) @ loadings.T)
    return bool(fitted[-1] <= 2 * _chance_ratio(weak, count) * fitted[0])


def _chance_ratio(directions: int, count: int) -> float:
    """The ratio of the extreme eigenvalues of round noise (Marchenko and Pastur, 1967)."""
    edge = min((directions / count) ** 0.5, 0.5)
    return float(((1 + edge) / (1 - edge)) ** 2)


def _is_one_noise_level(axes: Axes, dim: int, moments: Moments, tie: float) -> bool:
    """Whether the weak axes have like scatter, and one of them ties columns together.

    Columns that are merely in small units fail the second test: it asks that an axis have ``tie``
    times less variance than unrelated columns would give it.
    """
    stop = int((axes.variances > 0).sum())
    weak = axes.variances[dim:stop]
    if not len(weak) or (weak[:-1] > 10 * weak[1:]).any():
        return False
    if_unrelated = axes.vectors[dim:stop] * (moments.spread / axes.scale) / np.sqrt(weak[:, None])
    return bool(np.linalg.norm(if_unrelated, 2) ** 2 > tie)
