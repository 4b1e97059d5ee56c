"""ORCLUS and LMCLUS: clusters found from random starts."""

import numpy as np

from .._checks import positive, whole
from .._core import clusters as core
from .._runtime import ProgressOption, thread_count
from ..errors import InputError
from ..tables import Floats
from ._base import Labels, ScalingClusterer, Seed, Work, seed_from
from ._input import Indices, row_count
from ._model import CorrelationModel


def _flat_dim(name: str, value: int, rows: Floats) -> int:
    width = rows.shape[1]
    if whole(name, value, 1) >= width:
        raise InputError(f"{name}={value} needs more columns than that; got {width} feature(s).")
    return int(value)


class ORCLUS(ScalingClusterer):
    """ORCLUS: like k-means, with flats of one dimensionality in place of means.

    Aggarwal and Yu, "Finding Generalized Projected Clusters in High Dimensional Spaces" (SIGMOD
    2000). It labels no row as noise, so its models are robust fits. The fitted attributes are those
    of `CorrelationClustering`.

    Parameters
    ----------
    n_clusters : int, default=2
        At most 100.
    dim : int, default=1
        The dimensionality of the flats: 1 for lines. The paper's l counts the other directions.
    n_init : int, default=6
        Independent runs, of which the one with the rows nearest to their flats is kept.
    scale : bool, default=False
        Search with each column scaled to the range 0 to 1. Equations stay in the columns' units.
    random_state, n_jobs, progress
        As for `CorrelationClustering`.

    Examples
    --------
    >>> import numpy as np
    >>> import corrmine as cm
    >>> x = np.linspace(0, 1, 200)
    >>> rows = np.vstack([np.column_stack([x, x]), np.column_stack([x, 3 - x])])
    >>> [model.equations_ for model in cm.ORCLUS(n_clusters=2, dim=1).fit(rows).models_]
    [['x1 - x2 = 0'], ['x1 + x2 = 3']]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        dim: int = 1,
        *,
        n_init: int = 6,
        scale: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.dim = dim
        self.n_init = n_init
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _find_scaled(self, work: Work) -> Labels:
        labels, flats = core.orclus(
            work,
            row_count("n_clusters", whole("n_clusters", self.n_clusters, 1, 100), 0, work.rows),
            _flat_dim("dim", self.dim, work.rows),
            whole("n_init", self.n_init, 1, 10_000),
            seed_from(self.random_state),
        )
        self._flats = [flats[group] for group in np.flatnonzero(np.bincount(labels))]
        return labels

    def _new_model(self, group: int, rows: Floats) -> CorrelationModel:
        return CorrelationModel(robust=True)

    def _predict(self, rows: Floats) -> Indices:
        work = Work(self._scaled(rows), thread_count(self.n_jobs), None)
        clusters = self._cluster_of[self._cluster_of >= 0]
        return clusters[core.nearest(work, self._flats, [0.0] * len(self._flats))]


class LMCLUS(ScalingClusterer):
    """LMCLUS: flats through random rows, kept when a gap separates near rows from far ones.

    Haralick and Harpaz, "Linear manifold clustering in high dimensional spaces by stochastic
    search" (Pattern Recognition, 2007). The fitted attributes are those of `CorrelationClustering`.

    Parameters
    ----------
    max_dim : int, optional
        The highest dimensionality to look for. By default 2, or 1 for two columns.
    min_size : int, optional
        The fewest rows in a cluster. By default a twentieth of all, and at least 20.
    sensitivity : float, default=1.0
        The least goodness of a separation: its discriminability times its depth.
    sampling_level : int, default=10
        A generous guess at the number of clusters, which sets how many flats are tried.
    scale : bool, default=False
        Search with each column scaled to the range 0 to 1. Equations stay in the columns' units.
    random_state, n_jobs, progress
        As for `CorrelationClustering`.

    Examples
    --------
    >>> import numpy as np
    >>> import corrmine as cm
    >>> x = np.linspace(0, 1, 200)
    >>> rows = np.vstack([np.column_stack([x, x]), np.column_stack([x, x + 1])])
    >>> [model.equations_ for model in cm.LMCLUS().fit(rows).models_]
    [['x1 - x2 = 0'], ['x1 - x2 = -1']]
    """

    def __init__(
        self,
        max_dim: int | None = None,
        min_size: int | None = None,
        *,
        sensitivity: float = 1.0,
        sampling_level: int = 10,
        scale: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.max_dim = max_dim
        self.min_size = min_size
        self.sensitivity = sensitivity
        self.sampling_level = sampling_level
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _find_scaled(self, work: Work) -> Labels:
        count, width = work.rows.shape
        max_dim = (2 if width > 2 else 1) if self.max_dim is None else self.max_dim
        return core.lmclus(
            work,
            _flat_dim("max_dim", max_dim, work.rows),
            row_count("min_size", self.min_size, max(20, count // 20), work.rows),
            positive("sensitivity", self.sensitivity),
            whole("sampling_level", self.sampling_level, 1),
            seed_from(self.random_state),
        )
