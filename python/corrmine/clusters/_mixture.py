"""The clusterer that needs no settings."""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._core import clusters as core
from .._runtime import ProgressOption, thread_count
from ._base import NOISE, Clusterer, Labels, Seed, Work, members_of, seed_from
from ._density import Density
from ._dimension import Axes, choose
from ._input import Floats, Indices, whole
from ._moments import Moments, thinned

_BROAD = 0.6
"""A component is background if in no direction it is narrower than this share of the table."""

_SAME_FLAT = 1.5
"""Components share a flat if each is within this many times its own scatter of it."""


class CorrelationClustering(Clusterer):
    """Find the lines, planes and hyperplanes that the rows lie on, with no settings.

    It fits a mixture of Gaussians and uniform noise, adding components while the integrated
    classification likelihood improves. Components on one flat then form one cluster. The number
    of clusters, each one's dimensionality and the noise all come from the data, and the labels do
    not depend on the columns' units.

    Parameters
    ----------
    max_clusters : int, default=30
        The most components to fit.
    random_state : int, Generator, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads; ``None`` uses every core. The result is the same for any number.
    progress : bool, callable or None, default=None
        ``None`` draws a bar for long work in a terminal or notebook. A function receives the work
        done and planned.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, the largest being 0. Noise is -1.
    n_clusters_ : int
    models_ : list of CorrelationModel
        One for each cluster.
    table_ : polars.DataFrame
        One row a cluster: ``cluster``, ``size``, ``dim``, ``sigma`` and ``equations``.

    Examples
    --------
    >>> import numpy as np
    >>> import corrmine as cm
    >>> x = np.linspace(1, 10, 300)
    >>> y = np.where(np.arange(300) % 3, 2 * x + 1, 30 - x)
    >>> found = cm.CorrelationClustering().fit({"y": y, "x": x})
    >>> found.table_["equations"].to_list()
    [['y - 2 x = 1'], ['y + x = 30']]
    """

    def __init__(
        self,
        *,
        max_clusters: int = 30,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _find(self, work: Work, table: Moments) -> Labels:
        most = whole("max_clusters", self.max_clusters, 1, 1000)
        nearest, self._forms, self._offsets = core.mixture(work, most, seed_from(self.random_state))
        self._group_of = np.full(len(self._forms), NOISE, dtype=np.int32)
        parts = {}
        for component, members in members_of(nearest - 1).items():
            sample = work.rows[thinned(members)]
            moments = Moments.of(sample)
            dim = choose(moments, sample, table, same_units=False)[1]
            if not _is_background(moments, dim, table):
                parts[component + 1] = moments, dim
        self._group_of[list(parts)] = _join(list(parts.values()), table)
        return self._group_of[nearest]

    def _predict(self, rows: Floats) -> Indices:
        work = Work(rows, thread_count(self.n_jobs), None)
        return self._cluster_of[self._group_of[core.nearest(work, self._forms, self._offsets)]]


def _is_background(moments: Moments, dim: int, table: Moments) -> bool:
    """Whether a component is just noise that does not happen to fill a box."""
    varies = table.spread > 0
    if dim < varies.sum():
        return False
    whitening = Density.of(table, np.empty((0, len(varies))), table.unit).whitening
    widths = np.linalg.svd(moments.root @ whitening, compute_uv=False)
    return bool(widths[dim - 1] > _BROAD)


def _join(parts: list[tuple[Moments, int]], table: Moments) -> Labels:
    """A group for each component, the same for those that lie on one flat."""
    linked = np.zeros((len(parts), len(parts)), dtype=bool)
    for (i, (first, dim)), (j, (second, other_dim)) in combinations(enumerate(parts), 2):
        if dim == other_dim < (table.spread > 0).sum():
            union = first + second
            normals = Axes.of(union, table.unit).vectors[dim:] / table.unit
            linked[i, j] = all(
                _lies_on(part, union.mean, normals, table) for part in (first, second)
            )
    return np.asarray(connected_components(linked, directed=False)[1])


def _lies_on(part: Moments, point: Floats, normals: Floats, table: Moments) -> bool:
    offsets = np.vstack([part.root, part.mean - point]) @ normals.T
    own = np.sqrt(Axes.of(part, table.unit).variances[-len(normals) :])
    return bool((np.linalg.svd(offsets, compute_uv=False) <= _SAME_FLAT * own + 1e-7).all())
