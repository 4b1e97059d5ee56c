"""A mixture of Student's t distributions that is fitted to given groups, and can score them.

Unlike the Gaussian mixture it needs few rows: it reads only the table's leading principal
components, keeps a floor under every variance, and judges each row as if it had been left out.
Rows far from their flat, as tracked points that drift are, do not bend the fit.
"""

from dataclasses import dataclass
from math import lgamma

import numpy as np
from numpy.typing import NDArray

from ..tables import Floats
from ._base import NOISE, Labels
from ._input import Indices

_FREEDOM = 4.0
"""The usual choice for a robust fit (Lange, Little and Taylor, 1989)."""

_MAX_STEPS = 10


@dataclass(frozen=True)
class View:
    """Leading principal components of the standardised columns."""

    mean: Floats
    reach: Floats
    """Values further than this from the mean are pulled in."""
    axes: Floats
    """Turns a row, less the mean, into its components."""
    floor: Floats
    """A covariance that is added to every group's."""
    rest: Floats
    limit: float
    """A row is noise if its squared length along ``rest`` is beyond this."""

    def of(self, rows: Floats) -> Floats:
        """The components of ``rows``."""
        return np.asarray(self._offsets(rows) @ self.axes)

    def shuts_out(self, rows: Floats) -> NDArray[np.bool]:
        """Which rows are noise, whatever their components."""
        return np.asarray(np.sum((self._offsets(rows) @ self.rest) ** 2, axis=1) > self.limit)

    def _offsets(self, rows: Floats) -> Floats:
        return np.clip(rows - self.mean, -self.reach, self.reach)


@dataclass(frozen=True)
class _Student:
    mean: Floats
    whitening: Floats
    log_height: float

    @classmethod
    def fit(cls, points: Floats, floor: Floats, share: float) -> tuple[_Student, Floats]:
        """The distribution, and each point's squared distance had it been left out."""
        count, width = points.shape
        weights = np.ones(count)
        for step in range(2):
            mean = weights @ points / weights.sum()
            offsets = points - mean
            lower = np.linalg.cholesky(offsets.T * weights @ offsets / count + floor)
            whitening = np.linalg.inv(lower).T
            squares = np.sum((offsets @ whitening) ** 2, axis=1)
            if not step:
                weights = (_FREEDOM + squares.mean()) / (_FREEDOM + squares)
        constant = lgamma((_FREEDOM + width) / 2) - lgamma(_FREEDOM / 2)
        height = constant - width / 2 * np.log(_FREEDOM * np.pi) - np.log(np.diag(lower)).sum()
        left_out = squares / np.maximum(1 - weights * (squares + 1) / count, 1e-3)
        return cls(mean, whitening, float(height + np.log(share))), left_out

    def squares(self, points: Floats) -> Floats:
        return np.asarray(np.sum(((points - self.mean) @ self.whitening) ** 2, axis=1))

    def log(self, squares: Floats) -> Floats:
        return self.log_height - (_FREEDOM + len(self.mean)) / 2 * np.log1p(squares / _FREEDOM)


class Students:
    """One distribution for each group of ``labels``. Rows labelled as noise count as one more."""

    def __init__(self, view: View, points: Floats, labels: Labels) -> None:
        self.view, self.labels = view, labels
        self.groups, self.sizes = np.unique(labels, return_counts=True)
        self.students, logs = [], []
        for group in self.groups:
            inside = labels == group
            # The noise is as wide as the table, or it would be one more cluster for free.
            fitted = inside | (group == NOISE)
            student, left_out = _Student.fit(points[fitted], view.floor, float(inside.mean()))
            squares = student.squares(points)
            squares[fitted] = left_out
            self.students.append(student)
            logs.append(student.log(squares))
        self._next = self.groups[np.argmax(logs, axis=0)]
        own = np.searchsorted(self.groups, labels)
        self.likelihood = float(np.array(logs)[own, np.arange(len(labels))].mean())
        """The mean log density of a row in its own group."""

    @property
    def entropy(self) -> float:
        """The entropy of the groups' shares."""
        shares = self.sizes / self.sizes.sum()
        return float(-shares @ np.log(shares))

    def settled(self, points: Floats, least: int = 1) -> Students:
        """The mixture with each row in its likeliest group, as long as all keep ``least`` rows."""
        mixture = self
        for _ in range(_MAX_STEPS):
            labels = mixture._next
            sizes = [np.sum(labels == group) for group in mixture.groups if group != NOISE]
            if min(sizes, default=0) < max(least, 1) or np.array_equal(labels, mixture.labels):
                break
            mixture = Students(self.view, points, labels)
        return mixture

    def predict(self, rows: Floats) -> Indices:
        """Each row's likeliest group."""
        return np.where(self.view.shuts_out(rows), NOISE, self.nearest(self.view.of(rows)))

    def nearest(self, points: Floats) -> Indices:
        """As ``predict``, for rows that are seen through the view already."""
        logs = [student.log(student.squares(points)) for student in self.students]
        return np.asarray(self.groups[np.argmax(logs, axis=0)], dtype=np.intp)
