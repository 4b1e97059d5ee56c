"""Descriptors that nearly repeat a target. A condition on one selects by the target itself."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..models._sample import Sample
from ..tables import Floats
from ._descriptors import Descriptor

_SAMPLE = 1000
_AT_ONCE = 128
"""Descriptors in one product with all the targets of a scan."""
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
    for place, values, explained in _likenesses(descriptors, step, powers):
        descriptor = descriptors[place]
        count = len(descriptor.labels)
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


def _likenesses(
    descriptors: Sequence[Descriptor], step: int, powers: Floats
) -> Iterator[tuple[int, Any, Floats]]:
    """A descriptor's place, its ranks or levels, and the share of each target that it explains."""
    for start in range(0, len(descriptors), _AT_ONCE):
        part = dict(enumerate(descriptors[start : start + _AT_ONCE], start))
        arrays = {p: d.array for p, d in part.items() if len(d.labels) <= _FEW_LEVELS}
        ranks = {p: _ranks(a[::step]) for p, a in arrays.items() if not isinstance(a, tuple)}
        lines = dict(zip(ranks, _by_line(powers, list(ranks.values())), strict=True))
        for place, array in arrays.items():
            if isinstance(array, tuple):
                codes = array[0][::step]
                yield place, codes, _by_levels(powers, codes, len(part[place].labels))
            else:
                yield place, ranks[place], lines[place]


@np.errstate(all="ignore")
def _by_line(powers: Floats, columns: Sequence[Floats]) -> Floats:
    """For each column of ranks and each target, the share of its variance that a line explains."""
    ranks = np.reshape(columns, (len(columns), powers.shape[2]))
    known, x = (~np.isnan(ranks)).astype(float), np.nan_to_num(ranks)
    n, sy, syy = known @ powers.mT
    sx, sxy = x @ powers[:2].mT
    sxx = x**2 @ powers[0].T
    return np.asarray((n * sxy - sx * sy) ** 2 / (n * sxx - sx**2) / (n * syy - sy**2))


@np.errstate(all="ignore")
def _by_levels(powers: Floats, codes: Any, count: int) -> Floats:
    """The same for the means of levels, "missing" among them: the squared correlation ratio."""
    n, sy, syy = powers @ (np.minimum(codes, count)[:, None] == np.arange(count + 1))
    centre = sy.sum(1) ** 2 / n.sum(1)
    return np.asarray(((sy**2 / np.maximum(n, 1)).sum(1) - centre) / (syy.sum(1) - centre))
