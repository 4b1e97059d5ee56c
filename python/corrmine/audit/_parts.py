"""The parts of a table in which an equation of their own is sought."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from ._rules import FEWEST_ROWS, MOST_LEVELS, OFTEN_MISSING, Codes, Descriptor
from ._sample import Rows

PART_ROWS = 96
"""The rows of a part that equations are proposed on."""
_STRETCHES = 8


def parts(columns: list[Descriptor], n_stretches: int) -> Iterator[Rows]:
    """Sets of rows that may share an equation, the likeliest first: levels, missing values,
    stretches of time, pairs of levels, and ``n_stretches`` of other ranges."""
    labels = [column for column in columns if column.is_label]
    labels.sort(key=lambda column: column.codes.max() // 20)
    for column in labels:
        yield from _groups(column.codes)
    for column in columns:
        if not column.is_label and column.missing.mean() >= OFTEN_MISSING:
            yield np.flatnonzero(column.missing)
    ranges = [column for column in columns if column.is_ordered and not column.is_label]
    for column in ranges:
        if column.series.dtype.is_temporal():
            yield from _stretches(column)
    if len(labels) <= 6:
        for first, second in combinations(labels, 2):
            yield from _groups(first.codes * (MOST_LEVELS + 1) + second.codes)
    parts = [_stretches(column) for column in ranges if not column.series.dtype.is_temporal()]
    from_the_ends = (own[place] for place in (-1, 0, -2, 1, -3, 2, -4, 3) for own in parts)
    yield from islice(from_the_ends, n_stretches)


def _groups(codes: Codes) -> Iterator[Rows]:
    for code in np.flatnonzero(np.bincount(codes) >= FEWEST_ROWS):
        yield np.flatnonzero(codes == code)


def _stretches(column: Descriptor) -> list[Rows]:
    rows = np.flatnonzero(~column.missing)[: _STRETCHES * PART_ROWS]
    ordered = rows[np.argsort(column.numbers[rows], kind="stable")]
    return [np.sort(part) for part in np.array_split(ordered, _STRETCHES)]
