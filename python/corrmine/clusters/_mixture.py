"""The clusterer that needs no settings."""

import numpy as np

from .._checks import whole
from .._core import clusters as core
from .._runtime import ProgressOption, thread_count
from ._base import NOISE, Clusterer, Labels, Seed, Work, members_of, seed_from
from ._grouping import group
from ._input import Floats, Indices
from ._moments import Moments


class CorrelationClustering(Clusterer):
    """Find the lines, planes and hyperplanes that the rows lie on, with no settings.

    It fits a mixture of Gaussians (of low rank, on wide tables) and uniform noise, adding
    components while the integrated classification likelihood improves. Components on one flat then
    form one cluster. The number of clusters, each one's dimensionality and the noise all come from
    the data, whatever the columns' units.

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
        # The noise is component 0. If it is all there is, the rows may be too few or too coarse for
        # a component to pay, and yet lie on a flat.
        components = members_of(
            np.where(nearest, nearest, NOISE) if self._has_components else nearest
        )
        groups = group(work.rows, list(components.values()), table)
        self._group_of = np.full(len(self._forms), NOISE, dtype=np.int32)
        self._group_of[list(components)] = groups
        return self._group_of[nearest]

    @property
    def _has_components(self) -> bool:
        return len(self._forms) > 1

    def _predict(self, rows: Floats) -> Indices:
        if not self._has_components:
            return super()._predict(rows)
        work = Work(rows, thread_count(self.n_jobs), None)
        return self._cluster_of[self._group_of[core.nearest(work, self._forms, self._offsets)]]
