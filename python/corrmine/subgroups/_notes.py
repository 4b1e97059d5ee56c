"""What a reader of a result should be told about the table itself."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..measures import corr
from ..models._sample import Targets
from ..rules import Condition
from ..tables import Floats, stray_word
from ._descriptors import Descriptor
from ._search import Search
from ._subgroup import Subgroup

_SAMPLE = 1000
_NEAR_COPY = 0.95
_FEW_LEVELS = 20
_LEAST_ROWS = 30
"""With this many rows, a true correlation of 0.8 passes for a near copy once in 10,000 times."""


def exact_relation(search: Search, targets: Targets) -> str | None:
    """Why these targets can give no finding, if one follows from the other."""
    method = search.model.exact_by
    if len(targets) != 2 or not method:
        return None
    x, y = search.sample.select(targets).arrays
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


def near_copies(search: Search, suspects: Mapping[Targets, Sequence[Descriptor]]) -> list[str]:
    """Notes on the suspect descriptors that nearly repeat one of their targets."""
    notes = {}
    step = search.sample.rows // _SAMPLE + 1
    for targets, descriptors in suspects.items():
        for name in targets:
            ranks = _ranks(search.sample.targets[name][::step])
            for descriptor in descriptors:
                if _likeness(descriptor, step, ranks) >= _NEAR_COPY:
                    notes[name, descriptor.name] = (
                        f"{descriptor.name} is a near copy of the target {name}: conditions on it "
                        "select by the target itself. Consider excluding it."
                    )
    return list(notes.values())


def used_by(descriptors: Sequence[Descriptor], subgroups: Iterable[Subgroup]) -> list[Descriptor]:
    rules = (subgroup.conditions for subgroup in subgroups)
    used = {c.column if isinstance(c, Condition) else c.label for rule in rules for c in rule}
    return [descriptor for descriptor in descriptors if descriptor.name in used]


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
    count = len(descriptor.labels)
    if count > _FEW_LEVELS:
        return 0.0
    array = descriptor.array
    values = np.minimum(array[0][::step], count) if isinstance(array, tuple) else array[::step]
    known = ~np.isnan(ranks) & ~np.isnan(values)
    values, ranks = values[known], ranks[known]
    # Rows that share the target's commonest value agree with anything, as does a level's only row.
    if len(ranks) - np.unique_counts(ranks).counts.max(initial=0) < _LEAST_ROWS + count:
        return 0.0
    if not count:
        return abs(corr(values, ranks, "spearman"))
    # The correlation ratio: the target against the mean of its level.
    means = np.bincount(values, ranks) / np.maximum(np.bincount(values), 1)
    return corr(means[values.astype(int)], ranks)
