"""Finding the rows that a few strays must not outvote."""

import numpy as np

from ..tables import Floats
from ._density import Density
from ._input import Indices
from ._moments import Moments, by_block, thinned

_SEARCH_ROWS = 20_000
_MAX_STEPS = 30


def stray_chance(count: int) -> float:
    """The tail beyond which a row is a stray: clean data loses one in a tenth of fits."""
    return 0.1 / count


def core_rows(rows: Floats) -> Indices:
    """The tightest three quarters of the rows, and every other row that is like them.

    These are the concentration steps of Rousseeuw and Van Driessen (1999), from two fixed starts.
    """
    count, width = rows.shape
    if count > _SEARCH_ROWS:
        chosen = thinned(np.arange(count), _SEARCH_ROWS)
        return chosen[core_rows(rows[chosen])]
    keep = max(-(-3 * count // 4), 2 * width + 2)
    if keep >= count:
        return np.arange(count)
    deviations = np.abs(rows - np.median(rows, axis=0))
    typical = np.quantile(deviations, 0.75, axis=0)
    unit = np.where(typical > 0, typical, Moments.of(rows).unit)

    def measure(members: Indices) -> tuple[Density, Floats]:
        density = Density.round(Moments.of(rows, members), unit)
        return density, by_block(density.squares, rows)[:, 1]

    def concentrate(members: Indices) -> tuple[Density, Floats]:
        density, squares = measure(members)
        for step in range(_MAX_STEPS):
            before = density.log_height
            density, squares = measure(np.argpartition(squares, keep)[:keep])
            if step and density.log_height < before + 0.01:
                break
        return density, squares

    central = np.argpartition((deviations / unit).max(axis=1), keep)[:keep]
    starts = map(concentrate, [np.arange(count), central])
    density, squares = max(starts, key=lambda fit: fit[0].log_height)
    members = np.arange(0)
    for _ in range(_MAX_STEPS):
        grown = np.flatnonzero(squares <= density.bound(width, stray_chance(count)))
        if len(grown) <= len(members):
            break
        members = grown
        density, squares = measure(members)
    return members
