"""Descriptors that nearly repeat a target. A condition on one selects by the target itself."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..models._sample import Sample
from ..tables import Floats
from ._descriptors import Descriptor

_SAMPLE = 1000
_NEAR_COPY = 0.95
_FEW_LEVELS = 20
_LEAST_ROWS = 30
"""With this many rows, a true correlation of 0.8 passes for a near copy once in 10,000 times."""


class Copy(NamedTuple):
    target: str
    place: int
    """Of the descriptor."""
    coarse: bool
    """Whether it has few values. Those may be real groups that lie apart: Simpson's paradox."""


def near_copies(sample: Sample, descriptors: Sequence[Descriptor]) -> Iterator[Copy]:
    """Ranks keep one wild value with a level of its own from deciding it."""
    if not sample.targets:
        return
    step = sample.rows // _SAMPLE + 1
    ranks = np.array([_ranks(values[::step]) for values in sample.arrays])
    filled = np.nan_to_num(ranks)
    powers = np.stack([~np.isnan(ranks), filled, filled**2])
    for place, descriptor in enumerate(descriptors):
        array, count = descriptor.array, len(descriptor.labels)
        if count > _FEW_LEVELS:
            continue
        values: Any = array[0][::step] if isinstance(array, tuple) else _ranks(array[::step])
        with np.errstate(all="ignore"):
            explained = _by_levels(powers, values, count) if count else _by_line(powers, values)
        for target in np.flatnonzero(explained >= _NEAR_COPY**2):
            name, known = sample.names[target], ~np.isnan(ranks[target]) & ~np.isnan(values)
            # Rows at the target's commonest value agree with anything, as does a level's only row.
            ties = np.unique_counts(ranks[target][known]).counts
            if name != descriptor.name and known.sum() - ties.max() >= _LEAST_ROWS + count:
                yield Copy(name, place, len(np.unique(values[known])) <= _FEW_LEVELS + 1)


def _ranks(values: Floats) -> Floats:
    order = np.sort(values)
    doubled = order.searchsorted(values) + order.searchsorted(values, "right")
    return np.where(np.isnan(values), np.nan, doubled)


def _by_line(powers: Floats, ranks: Floats) -> Floats:
    """For each target, the share of its variance that a line in ``ranks`` explains."""
    x = np.nan_to_num(ranks)
    sums = powers @ np.array([~np.isnan(ranks), x, x**2]).T
    (n, sx, sxx), (sy, sxy, _), (syy, _, _) = sums.transpose(0, 2, 1)
    return np.asarray((n * sxy - sx * sy) ** 2 / (n * sxx - sx**2) / (n * syy - sy**2))


def _by_levels(powers: Floats, codes: Floats, count: int) -> Floats:
    """The same for the means of levels, "missing" among them: the squared correlation ratio."""
    n, sy, syy = powers @ (np.minimum(codes, count)[:, None] == np.arange(count + 1))
    centre = sy.sum(1) ** 2 / n.sum(1)
    return np.asarray(((sy**2 / np.maximum(n, 1)).sum(1) - centre) / (syy.sum(1) - centre))
