"""Flats in a table with many columns and few rows, or of a known number.

Rows on independent flats have orthogonal rows in the table's left singular vectors (Costeira and
Kanade, 1998). Ji, Salzmann and Li ("Shape Interaction Matrix Revisited and Robustified", ICCV 2015)
normalise those, raise their products to a power, and cluster that affinity spectrally at several
ranks. Here those clusterings are proposals, among which a likelihood chooses.
"""

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter

import numpy as np
from scipy.linalg import eigh, qr

from ..tables import Floats
from ._base import NOISE, Labels, members_of
from ._dimension import GAP
from ._input import Indices
from ._moments import Moments, thinned
from ._students import Students, View

NARROW = 12
"""Up to this many columns, the Gaussian mixture needs no help."""

_AFFINITY_ROWS = 320
"""The rows of the affinity matrix, whose eigenvectors take time as their cube."""

_FARTHEST = 20.0
"""Values are held within this many spreads, so that a wild one is no principal component."""

_ROWS_PER_CLUSTER = 20
_LEAST_ROWS = 12
_RANKS = 10
_MOST_FOUND = 8
"""The most flats that are looked for, if their number is not given."""

_SEPARATE = 0.4
"""An affinity has k blocks if the Laplacian's kth eigenvalue is under this share of the next.
Tables of one cloud or one flat stay above 0.5."""

_ENTROPY_PRICE = 5.0
"""A finer split must gain this many times the entropy that it adds. Halving a curved or uneven
flat gains a few times that, and parting two flats the logarithm of their extent over their
thickness, for each direction in which they differ."""

_HEAD_START = 1.0
"""The likelihood for each row by which other groups must beat plainly separate ones. Halving a
large, uneven flat gains about that much, and can outweigh a small flat beside it."""

Merit = tuple[int, int, float]
"""The number of groups, the number that are not tiny, and the likelihood."""


class Subspaces:
    """Spectral clusterings of a sample of the rows, into ``count`` groups if that is given."""

    def __init__(self, rows: Floats, table: Moments, count: int | None, seed: int) -> None:
        drawn = thinned(np.arange(len(rows)))
        scaled = np.clip((rows[drawn] - table.mean) / table.unit, -_FARTHEST, _FARTHEST)
        rest, limit = _outliers(scaled)
        inliers = np.sum((scaled @ rest) ** 2, axis=1) <= limit
        self.places, scaled = drawn[inliers], scaled[inliers]
        sample = rows[self.places]
        left, spreads, axes = np.linalg.svd(scaled - scaled.mean(axis=0), full_matrices=False)
        full = max(int(np.sum(spreads > 1e-9 * spreads[0])), 1)
        size = min(max(_AFFINITY_ROWS, _ROWS_PER_CLUSTER * (count or 0)), len(sample))
        self._chosen = np.random.default_rng(seed).permutation(len(sample))[:size]
        # The constant turns flats into subspaces through the origin.
        basis = np.column_stack([np.full(len(left), len(left) ** -0.5), left])[self._chosen]
        most = min(count or _MOST_FOUND, size - 1)
        ranks = _ranks(spreads[:full], len(sample), count or 2)
        self._spectra = [_spectrum(basis[:, : rank + 1], most + 1) for rank in ranks]

        counts = range(2, most + 1) if count is None else [min(count, most)]
        options = sorted(
            (values[k - 1] / values[k], k, place)
            for place, (values, _) in enumerate(self._spectra)
            for k in counts
        )

        def is_supported(option: tuple[float, int, int]) -> bool:
            """A few rows lie on a flat of their own in any view with more directions than that."""
            _, k, place = option
            sizes = np.bincount(_rounded(self._spectra[place][1][:, :k]), minlength=k)
            return bool(k <= ranks[place] < sizes.min() / 2)

        plain = next(filter(is_supported, (o for o in options if count or o[0] < _SEPARATE)), None)
        self.is_plain = plain is not None
        _, found, place = plain or min(options, key=lambda option: option[2])
        self.count, rank = count or found, int(ranks[place])

        kept = axes[: min(2 * rank, full)]
        tail = (left * spreads)[:, rank:full] ** 2
        # Only where they are most of the table are the last components noise.
        noise = float(np.median(tail.mean(axis=1))) if 2 * rank < full else 0.0
        floor = kept * (noise + _rounding(scaled) + 1e-10) @ kept.T
        self.view = View(
            table.mean,
            _FARTHEST * table.unit,
            (kept / table.unit).T,
            floor,
            rest / table.unit[:, None],
            limit,
        )
        self.points = self.view.of(sample)

    def fitted(self, labels: Labels) -> Students:
        """The mixture of the groups that ``labels`` gives all rows of the table."""
        return Students(self.view, self.points, labels[self.places])

    def best(self, rivals: list[Labels]) -> Students:
        """The likeliest of the spectral clusterings and of ``rivals``, which label all rows."""
        few = self.points[self._chosen]
        mixtures = [Students(self.view, few, labels) for labels in self._proposals()]
        mixtures.sort(key=lambda mixture: -mixture.likelihood)
        starts = [mixture.settled(few) for mixture in mixtures[:2]]
        # A handful of rows split off costs almost no likelihood, and is no answer.
        least = min(_LEAST_ROWS, len(self.points) // (4 * self.count))

        def winner(labelings: Iterable[Labels], bonus: float) -> tuple[Merit, Students]:
            distinct = {labels.tobytes(): labels for labels in labelings}.values()
            fits = [Students(self.view, self.points, labels) for labels in distinct]
            fits = [fit.settled(self.points, least) for fit in fits]
            return max(((merit(fit, bonus), fit) for fit in fits), key=itemgetter(0))

        def merit(fit: Students, bonus: float) -> Merit:
            sizes = [len(members) for members in members_of(fit.nearest(self.points)).values()]
            return len(sizes), sum(size >= least for size in sizes), fit.likelihood + bonus

        bonus = _HEAD_START if self.is_plain and len(self.view.mean) > NARROW else 0.0
        winners = [winner((start.nearest(self.points) for start in starts), bonus)]
        for labels in rivals:
            resized = (self._resized(labels[self.places], cut) for cut in (_along, _across))
            winners.append(winner(resized, 0))
        return max(winners, key=itemgetter(0))[1]

    def _resized(self, labels: Labels, cut: Callable[[Floats], Floats]) -> Labels:
        """``labels`` with the right number of groups: the smallest are merged into those that suit
        them best, or the widest are halved by the value that ``cut`` gives each row."""
        labels = labels.astype(np.intp) if labels.max() > NOISE else np.zeros_like(labels, np.intp)
        while len(groups := members_of(labels)) != self.count:
            if len(groups) > self.count:
                least = min(groups, key=lambda group: len(groups[group]))
                others = labels != least
                mixture = Students(self.view, self.points[others], labels[others])
                labels[~others] = mixture.nearest(self.points[~others])
                continue
            groups[NOISE] = np.flatnonzero(labels == NOISE)
            widest = max(
                (members for members in groups.values() if len(members) > 1),
                key=lambda members: len(members) * self.points[members].var(axis=0).sum(),
            )
            offsets = self.points[widest] - self.points[widest].mean(axis=0)
            order = np.argsort(cut(offsets))
            labels[widest[order[len(order) // 2 :]]] = labels.max() + 1
        return labels

    def _proposals(self) -> Iterator[Labels]:
        found = (_rounded(vectors[:, : self.count]) for _, vectors in self._spectra)
        yield from {labels.tobytes(): labels for labels in found}.values()


def _along(offsets: Floats) -> Floats:
    """Each row's place along the widest direction."""
    return np.asarray(offsets @ np.linalg.svd(offsets, full_matrices=False).Vh[0])


def _across(offsets: Floats) -> Floats:
    """Each row's standardised distance from the rows' flat, which parts a thin flat from a thick
    one around it."""
    left, spreads, _ = np.linalg.svd(offsets, full_matrices=False)
    return np.asarray(np.sum(left[:, GAP * spreads**2 <= spreads[0] ** 2] ** 2, axis=1))


def is_better(spectral: Students, other: Students) -> bool:
    """Whether the ``spectral`` groups are likelier, once the other pays for any finer split."""
    finer = max(other.entropy - spectral.entropy, 0)
    return spectral.likelihood > other.likelihood - (_ENTROPY_PRICE - 1) * finer


def _outliers(scaled: Floats) -> tuple[Floats, float]:
    """Directions that few rows have much of, and the squared length there that makes a row noise.

    Noise in many columns would take up the leading components, a direction for each row.
    """
    width = scaled.shape[1]
    if width <= NARROW:
        return np.zeros((width, 0)), np.inf
    rest = np.linalg.eigh(scaled.T @ scaled).eigenvectors[:, : width - width // 4]
    squares = np.sum((scaled @ rest) ** 2, axis=1)
    # Three times as far out as most rows, and half as far as the columns spread.
    limit = max(9 * float(np.median(squares)), rest.shape[1] / 4)
    return rest, limit if np.mean(squares > limit) < 0.25 else np.inf


def _ranks(spreads: Floats, rows: int, count: int) -> Indices:
    """Ranks from the least that ``count`` flats span to the last that stands above noise."""
    width = len(spreads)
    shape = min(width / rows, 1)
    # Gavish and Donoho's (2014) threshold for noise of unknown size.
    threshold = np.polyval([0.56, -0.95, 1.82, 1.43], shape) * np.median(spreads)
    signal = int(np.sum(spreads > threshold))
    last = min(max(signal, 4 * count), width)
    spaced = np.geomspace(min(count + 1, last), last, _RANKS).round()
    return np.unique([*spaced, max(min(signal, last), spaced[0])]).astype(np.intp)


def _spectrum(basis: Floats, count: int) -> tuple[Floats, Floats]:
    """The least eigenvalues of the affinity's normalised Laplacian, and their vectors."""
    unit = (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)
    # The floor keeps the powers clear of subnormal numbers, which are slow.
    affinity = np.maximum(np.square(unit @ unit.T), 1e-2)
    for _ in range(2):
        np.square(affinity, out=affinity)
    np.fill_diagonal(affinity, 0)
    scale = affinity.sum(axis=1) ** -0.5
    affinity *= scale * scale[:, None]
    values, vectors = eigh(affinity, subset_by_index=[len(basis) - count, len(basis) - 1])
    # Single precision cannot tell smaller values apart.
    return np.maximum(1 - values[::-1], 1e-5).astype(float), vectors[:, ::-1].astype(float)


def _rounded(vectors: Floats) -> Labels:
    """Groups from eigenvectors, by pivoted QR (Damle, Minden and Ying, 2019), then k-means."""
    count = vectors.shape[1]
    pivots = qr(vectors.T, mode="r", pivoting=True)[1][:count]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    labels = np.abs(vectors @ left @ right).argmax(axis=1)
    unit = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)
    for _ in range(5):
        centres = np.eye(count)[labels].T @ unit
        labels = (unit @ centres.T / (np.linalg.norm(centres, axis=1) + 1e-300)).argmax(axis=1)
    return np.asarray(labels)


def _rounding(rows: Floats) -> Floats:
    """The variance of rounding each column to its least step. Without it a level would be the
    thinnest of flats."""
    gaps = np.diff(np.sort(rows, axis=0), axis=0)
    steps = np.min(gaps, axis=0, where=gaps > 0, initial=np.inf)
    return np.asarray(np.where(np.isfinite(steps), steps, 0) ** 2 / 8)
