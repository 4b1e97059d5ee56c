"""4C, COPAC and ERiC: clusters of rows that are connected through like neighbourhoods."""

from typing import Any, Self

import numpy as np
import polars as pl

from .._checks import positive, whole
from .._core import clusters as core
from .._runtime import ProgressOption
from ..errors import InputError
from ..tables import Floats
from ._base import Labels, ScalingClusterer, Work
from ._input import row_count


def _min_samples(value: int | None, rows: Floats) -> int:
    default = max(2 * rows.shape[1] + 1, min(len(rows) // 200, 50))
    return row_count("min_samples", value, default, rows)


def _distance(name: str, value: float | None) -> float | None:
    return None if value is None else positive(name, value)


class FourC(ScalingClusterer):
    """4C: DBSCAN with each row's neighbourhood flattened along its local principal axes.

    Böhm, Kailing, Kröger and Zimek, "Computing Clusters of Correlation Connected Objects"
    (SIGMOD 2004). The fitted attributes are those of `CorrelationClustering`, and ``eps_``.

    Parameters
    ----------
    eps : float, optional
        The radius of a neighbourhood. By default it gives most rows ``3 * min_samples``
        neighbours, and is wide enough for the clusters' scatter.
    min_samples : int, optional
        The neighbours that a core row needs, itself included. By default it grows with the table.
    delta : float, default=0.1
        An eigenvalue is strong from this share of the largest.
    max_dim : int, optional
        The most strong directions that a core row may have; by default one less than the columns.
    kappa : float, default=20
        The weight of the weak directions in the squared distance.
    scale : bool, default=False
        Search with each column scaled to the range 0 to 1. Equations stay in the columns' units.
    n_jobs, progress
        As for `CorrelationClustering`.

    Examples
    --------
    >>> import numpy as np
    >>> import corrmine as cm
    >>> x = np.linspace(0, 1, 200)
    >>> rows = np.vstack([np.column_stack([x, x]), np.column_stack([x, x + 1])])
    >>> [model.equations_ for model in cm.FourC(eps=0.1).fit(rows).models_]
    [['x1 - x2 = 0'], ['x1 - x2 = -1']]
    """

    def __init__(
        self,
        eps: float | None = None,
        min_samples: int | None = None,
        *,
        delta: float = 0.1,
        max_dim: int | None = None,
        kappa: float = 20.0,
        scale: bool = False,
        n_jobs: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.delta = delta
        self.max_dim = max_dim
        self.kappa = kappa
        self.scale = scale
        self.n_jobs = n_jobs
        self.progress = progress

    def _find_scaled(self, work: Work) -> Labels:
        if positive("kappa", self.kappa) < 1:
            raise InputError(f"kappa must be at least 1; got {self.kappa!r}.")
        labels, self.eps_ = core.four_c(
            work,
            _distance("eps", self.eps),
            _min_samples(self.min_samples, work.rows),
            positive("delta", self.delta, below=1),
            work.rows.shape[1] - 1 if self.max_dim is None else whole("max_dim", self.max_dim, 1),
            float(self.kappa),
        )
        return labels


class _LocalFlats(ScalingClusterer):
    """A clusterer that gives each row the flat of its nearest neighbours."""

    n_neighbors: int | None
    min_samples: int | None
    alpha: float

    def _connect(self, work: Work, eps: float | None, tilt: float | None) -> tuple[Labels, float]:
        count, width = work.rows.shape
        default = max(3 * width, min(count // 30, 100))
        labels, self.local_dims_, eps = core.copac(
            work,
            row_count("n_neighbors", self.n_neighbors, default, work.rows, least=2),
            positive("alpha", self.alpha, below=1),
            eps,
            tilt,
            _min_samples(self.min_samples, work.rows),
        )
        return labels, eps


class COPAC(_LocalFlats):
    """COPAC: rows of one local dimensionality are joined if each is near the other's flat.

    Achtert, Böhm, Kriegel, Kröger and Zimek, "Robust, Complete, and Efficient Correlation
    Clustering" (SDM 2007). The fitted attributes are those of `CorrelationClustering`, ``eps_``,
    and ``local_dims_``, the dimensionality of each row's neighbourhood.

    Parameters
    ----------
    n_neighbors : int, optional
        The nearest rows that give a row its flat, itself included. By default it grows with the
        table, up to 100.
    eps : float, optional
        How far a row may be from a neighbour's flat. By default twice the neighbourhoods' median
        scatter.
    min_samples : int, optional
        The neighbours that a core row needs, itself included. By default it grows with the table.
    alpha : float, default=0.85
        The share of the local variance that the strong directions cover.
    scale : bool, default=False
        Search with each column scaled to the range 0 to 1. Equations stay in the columns' units.
    n_jobs, progress
        As for `CorrelationClustering`.

    Examples
    --------
    >>> import corrmine as cm
    >>> wages = cm.datasets.wages().select("education", "experience", "wage", "age")
    >>> found = cm.COPAC(n_neighbors=11, eps=0.01, min_samples=12, scale=True).fit(wages)
    >>> found.models_[0].equations_
    ['education = 12', 'experience - age = -18']
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        eps: float | None = None,
        min_samples: int | None = None,
        *,
        alpha: float = 0.85,
        scale: bool = False,
        n_jobs: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.eps = eps
        self.min_samples = min_samples
        self.alpha = alpha
        self.scale = scale
        self.n_jobs = n_jobs
        self.progress = progress

    def _find_scaled(self, work: Work) -> Labels:
        labels, self.eps_ = self._connect(work, _distance("eps", self.eps), None)
        return labels


class ERiC(_LocalFlats):
    """ERiC: as COPAC, but neighbours' flats must be parallel too, and clusters form a hierarchy.

    Achtert, Böhm, Kriegel, Kröger and Zimek, "On Exploring Complex Relationships of Correlation
    Clusters" (SSDBM 2007).

    Parameters
    ----------
    n_neighbors, min_samples, alpha, scale, n_jobs, progress
        As for `COPAC`.
    delta : float, default=0.1
        How far a strong direction, of length 1, may leave the other flat.
    tau : float, optional
        How far a row may be from the other flat. By default twice the neighbourhoods' median
        scatter.

    Attributes
    ----------
    hierarchy_ : dict of int to list of int
        Each cluster's parents: the clusters of higher dimensionality whose flats contain it,
        without those that contain it through another. It is also the column ``parents`` of
        ``table_``.
    tau_ : float
        The ``tau`` used. The other attributes are those of `COPAC`.

    Examples
    --------
    >>> import numpy as np
    >>> import corrmine as cm
    >>> rng = np.random.default_rng(0)
    >>> plane = rng.random((600, 3)) * [1, 1, 0]
    >>> line = rng.random((300, 1)) * [1, 0, 0] + [2, 0.5, 0]
    >>> cm.ERiC(tau=0.01).fit(np.vstack([plane, line])).hierarchy_
    {0: [], 1: [0]}
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        min_samples: int | None = None,
        *,
        delta: float = 0.1,
        tau: float | None = None,
        alpha: float = 0.85,
        scale: bool = False,
        n_jobs: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.min_samples = min_samples
        self.delta = delta
        self.tau = tau
        self.alpha = alpha
        self.scale = scale
        self.n_jobs = n_jobs
        self.progress = progress

    def _find_scaled(self, work: Work) -> Labels:
        tilt = positive("delta", self.delta)
        labels, self.tau_ = self._connect(work, _distance("tau", self.tau), tilt)
        return labels

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters and their hierarchy. ``y`` is ignored."""
        super().fit(X)
        dims = np.array([model.dim_ for model in self.models_])
        centres = np.array([model.mean_ / self._extent for model in self.models_])
        spans = [np.linalg.qr((model.strong_ / self._extent).T).Q for model in self.models_]
        inside = np.zeros((len(dims), len(dims)), dtype=bool)
        for parent, span in enumerate(spans):
            across = np.eye(len(span)) - span @ span.T
            near = np.linalg.norm((centres - centres[parent]) @ across, axis=1) <= self.tau_
            for child in np.flatnonzero(near & (dims < dims[parent])):
                tilts = np.linalg.norm(across @ spans[child], axis=0)
                inside[child, parent] = (tilts <= self.delta).all()
        self.hierarchy_ = {
            child: np.flatnonzero(above & ~inside[above].any(axis=0)).tolist()
            for child, above in enumerate(inside)
        }
        parents = pl.Series("parents", list(self.hierarchy_.values()), dtype=pl.List(pl.Int64))
        self.table_ = self.table_.with_columns(parents)
        return self

    def _heading(self, label: int) -> str:
        parents = " and ".join(map(str, self.hierarchy_[label]))
        return super()._heading(label) + (f", inside {parents}" if parents else "")
