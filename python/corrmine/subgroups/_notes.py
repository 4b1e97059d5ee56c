"""What a reader of a result should be told about the table itself."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..measures import METHODS, corr
from ..tables import Floats, stray_word
from ._descriptors import Descriptor
from ._search import Found, Search, Targets

_SAMPLE = 1000
_NEAR_COPY = 0.95
_FEW_LEVELS = 20


def exact_relation(search: Search, targets: Targets) -> str | None:
    """Why these targets can give no finding, if one follows from the other."""
    name = search.spec.name
    if len(targets) != 2 or name not in (*METHODS, "slope", "regression"):
        return None
    method = "spearman" if search.spec.kind.reading == "rank" else "pearson"
    x, y = (search.values[target] for target in targets)
    # A sample settles nearly every table.
    for step in (len(x) // 50 + 1, 1):
        if 1 - abs(corr(x[::step], y[::step], method)) > 1e-10:
            return None
    rows = search.rows(targets)
    # Any two rows are in an exact relation, and the search says that they are too few.
    if rows < 2 * search.settings.least_rows(rows) or not abs(corr(x, y, method)) > 0:
        return None
    kind = "monotone" if method == "spearman" else "linear"
    return f"{targets[0]} and {targets[1]} are in an exact {kind} relation, so no subgroup differs."


def near_copies(
    search: Search, descriptors: Sequence[Descriptor], suspects: Mapping[Targets, Sequence[int]]
) -> list[str]:
    """Notes on the suspect descriptors that nearly repeat one of their targets."""
    notes = {}
    for targets, indices in suspects.items():
        barred = {index for name in targets for index in search.barred.get(name, ())}
        for name in targets:
            step = len(search.values[name]) // _SAMPLE + 1
            ranks = _ranks(search.values[name][::step])
            for index in (index for index in indices if index not in barred):
                descriptor = descriptors[index]
                if _likeness(descriptor, step, ranks) >= _NEAR_COPY:
                    label = descriptor.own.label if descriptor.own else descriptor.series.name
                    notes[name, label] = (
                        f"{label} is a near copy of the target {name}: conditions on it select by "
                        "the target itself. Consider excluding it."
                    )
    return list(notes.values())


def used_by(found: Sequence[Found]) -> dict[Targets, Sequence[int]]:
    """For each set of targets, the descriptors in its findings."""
    used: dict[Targets, set[int]] = {}
    for finding in found:
        used.setdefault(finding.targets, set()).update(term[0] for term in finding.terms)
    return {targets: sorted(indices) for targets, indices in used.items()}


def stray_words(descriptors: Sequence[Descriptor]) -> list[str]:
    """Notes on columns that would be numbers but for a word."""
    return [
        f"{descriptor.series.name} is taken as text, though it is nearly all numbers. {why}"
        for descriptor in descriptors
        if len(descriptor.labels) > _FEW_LEVELS and (why := stray_word(descriptor.series))
    ]


def _ranks(values: Floats) -> Floats:
    order = np.sort(values)
    doubled = order.searchsorted(values) + order.searchsorted(values, "right")
    return np.where(np.isnan(values), np.nan, doubled / 2)


def _likeness(descriptor: Descriptor, step: int, ranks: Floats) -> float:
    """Ranks keep one wild value with a level of its own from deciding it."""
    if not isinstance(descriptor.array, tuple):
        return abs(corr(descriptor.array[::step], ranks, "spearman"))
    count = len(descriptor.labels)
    if count > _FEW_LEVELS:
        return 0.0
    # The correlation ratio: the target against the mean of its level.
    known = ~np.isnan(ranks)
    levels, ranks = np.minimum(descriptor.array[0][::step][known], count), ranks[known]
    means = np.bincount(levels, ranks) / np.maximum(np.bincount(levels), 1)
    return corr(means[levels], ranks)
