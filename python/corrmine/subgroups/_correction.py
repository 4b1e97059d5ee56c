"""P-values for the plain list, and from shuffles. The diverse list has its own from the core."""

import math
from collections.abc import Sequence

import numpy as np

from ..models._sample import Targets
from ..tables import Floats
from ._fitting import by_targets
from ._search import Found, Search, Workload
from ._significance import ALPHA
from ._workers import Workers

_AUTO_COUNTS = (499, 199)
_AUTO_NANOS = 2e9
"""The estimated work that ``permutations="auto"`` may spend."""
_NANOS_PER_SHUFFLED_ROW = 150
_SHUFFLES_PER_PIECE = 10


def shuffle_count(search: Search, work: Workload, searches: int) -> int:
    """How many shuffled searches to run. It depends on the job, and never on a clock."""
    settings, rows = search.settings, search.sample.rows
    if settings.holdout is not None:
        return 0
    if settings.permutations != "auto":
        return int(settings.permutations)
    if settings.diverse or search.model.is_calibrated:
        return 0
    nanos = (work.nanos + _NANOS_PER_SHUFFLED_ROW * rows) * searches
    return next((count for count in _AUTO_COUNTS if count * nanos <= _AUTO_NANOS), 0)


def shuffled_maxima(
    workers: Workers, batches: Sequence[Sequence[Targets]], count: int, best: float
) -> Floats:
    """The greatest evidence in each of ``count`` shuffled searches.

    Automatic shuffling ends early once chance has matched the ``best`` finding so often that it
    could not be significant after all ``count`` (Besag and Clifford 1991).
    """
    automatic = workers.search.settings.permutations == "auto"
    maxima = np.empty(0)
    while len(maxima) < count and not (automatic and (maxima >= best).sum() >= ALPHA * (count + 1)):
        done = len(maxima)
        shuffles = range(done, min(count, done + max(20, done // 2)) if automatic else count)
        step = max(_SHUFFLES_PER_PIECE, count // 200) if workers.distributed else count
        parts = [shuffles[start : start + step] for start in range(0, len(shuffles), step)]
        stage = (1 + done) / (1 + count), (1 + shuffles.stop) / (1 + count)
        pieces = workers.run(Search.shuffle, [(b, part) for b in batches for part in parts], stage)
        more = np.concatenate(pieces).reshape(len(batches), -1).max(axis=0)
        maxima = np.concatenate([maxima, more])
    return maxima


def by_shuffles(found: Found, maxima: Floats) -> float:
    """Westfall and Young's p-value. A shuffle also evens out each target's spread, which the
    subgroup's own test does not assume, so that test has the last word."""
    matched = int((maxima >= found.evidence * (1 - 1e-9)).sum())
    return float(np.fmax(found.fit.p_value, (1 + matched) / (1 + len(maxima))))


def by_bound(found: Found, search: Search, work: Workload, searches: int) -> float:
    """Bonferroni's bound over every description that the searches could have reached."""
    tries = searches * sum(work.choices**length for length in range(1, search.settings.depth + 1))
    for column, _, levels, *_ in found.terms:
        if len(levels) > 1:
            known = len(search.columns[column][1])
            tries *= max(1.0, math.comb(known, len(levels)) / known)
    return float(np.fmin(1.0, found.fit.p_value * tries))


def q_values(found: Sequence[Found]) -> list[float | None]:
    """Benjamini and Hochberg's false discovery rate over the sets of targets, for all findings
    that no range or shift explains.

    A set's p-value is that of its best finding, after its own search. A set with none in the list
    counts as 1, which can only raise the others' rates. As with ``p_adjusted``, no rate is below
    the subgroup's own p-value.
    """

    def bound(finding: Found) -> float:
        """The p-value times the number of sets: ``p_adjusted``, before it is capped at 1."""
        return math.exp(-finding.evidence) / max(-math.expm1(-finding.evidence), 1e-300)

    bounds = np.array([np.inf if f.is_explained else bound(f) for f in found])
    best = np.sort([bounds[list(group)].min() for _, group in by_targets(found)])
    later = np.minimum.accumulate((best / np.arange(1, len(best) + 1))[::-1])[::-1]
    ranks = np.searchsorted(best, bounds, "right")
    rates = np.minimum(bounds / ranks, np.append(later, 1.0).clip(max=1)[ranks])
    rates = np.fmax(rates, [finding.fit.p_value for finding in found])
    return [None if f.is_explained else float(q) for f, q in zip(found, rates, strict=True)]
