"""The clusterer that needs no settings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from .._checks import whole
from .._core import clusters as core
from .._runtime import ProgressOption, thread_count
from .._words import listing
from ..errors import InputError
from ..tables import Floats
from ._base import NOISE, Clusterer, Labels, Seed, Work, members_of, seed_from
from ._curves import chains_among, curves_among
from ._exact import Law
from ._grouping import Group, Judge
from ._input import Indices
from ._model import CorrelationModel
from ._moments import Moments, blocks, thinned
from ._students import Students
from ._subspaces import NARROW, Subspaces, is_better

_ROWS_PER_COLUMN = 10
"""With fewer rows than this, a cluster's covariance is too uncertain for the Gaussian mixture."""

_MAX_GIVEN = 100


@dataclass(frozen=True)
class _Gaussians:
    """The mixture that the core fits. Its first component is the noise."""

    forms: list[Any]
    offsets: list[float]


class CorrelationClustering(Clusterer):
    """Find the lines, planes and hyperplanes that the rows lie on, with no settings.

    It fits a mixture of Gaussians (of low rank, on wide tables) and uniform noise, adding
    components while the integrated classification likelihood improves. Components on one flat then
    form one cluster, which is kept only if one skewed, correlated population would not explain it.
    With few rows for the columns, spectral subspace clustering competes with the mixture. The
    number of clusters, each one's dimensionality and the noise all come from the data, whatever the
    columns' units.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters, where it is known.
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
        One row a cluster: ``cluster``, ``size``, ``dim``, ``sigma``, ``equations``, their
        ``r_squared``, and ``curve``, its place in ``curves_``.
    curves_ : list of list of int
        For each curve in the data, the clusters that are its pieces.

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
        n_clusters: int | None = None,
        *,
        max_clusters: int = 30,
        random_state: Seed = 0,
        n_jobs: int | None = None,
        progress: ProgressOption = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters among the rows of an array or frame. ``y`` is ignored."""
        super().fit(X)
        self.curves_ = sorted(sorted(self._cluster_of[chain].tolist()) for chain in self._curves)
        curve_of = {label: place for place, chain in enumerate(self.curves_) for label in chain}
        curves = [curve_of.get(label) for label in range(self.n_clusters_)]
        self.table_ = self.table_.with_columns(pl.Series("curve", curves, dtype=pl.Int64))
        return self

    def _find(self, work: Work, table: Moments) -> Labels:
        rows, count = work.rows, self._count(work.rows)
        most = max(whole("max_clusters", self.max_clusters, 1, 1000), count or 0)
        seed, judge = seed_from(self.random_state), Judge(rows, table)
        nearest, forms, offsets = core.mixture(work, most, seed)
        self._mixture: _Gaussians | Students = _Gaussians(forms, offsets)
        components: Labels = nearest - 1
        groups = judge.clusters(members_of(components))
        labels = self._adopt(groups, components, rows)

        sizes = np.bincount(labels + 1)[1:]
        sizes = sizes[sizes > 0]
        width = np.count_nonzero(table.spread)
        is_sure = width <= NARROW or (len(sizes) > 0 and sizes.min() >= _ROWS_PER_COLUMN * width)
        if count is not None and not (is_sure and count == len(sizes)):
            self._mixture = Subspaces(rows, table, count, seed).best([labels, components])
            return self._impose(judge)
        if count is None and not is_sure and len(rows) >= 2 * _ROWS_PER_COLUMN:
            subspaces = Subspaces(rows, table, None, seed)
            if subspaces.is_plain and is_better(
                best := subspaces.best([]), subspaces.fitted(labels)
            ):
                self._mixture = best
                components = self._components(rows)
                return self._adopt(judge.clusters(members_of(components)), components, rows)
        return labels

    def _count(self, rows: Floats) -> int | None:
        if self.n_clusters is None:
            return None
        count = whole("n_clusters", self.n_clusters, 1, _MAX_GIVEN)
        distinct = len(np.unique(rows[thinned(np.arange(len(rows)))], axis=0))
        if distinct < count:
            raise InputError(f"Too few rows: n_clusters is {count}, and only {distinct} differ.")
        return count

    def _adopt(self, groups: list[Group], components: Labels, rows: Floats) -> Labels:
        """Make ``groups`` the clusters, and return each row's."""
        # The last entry is the one that the index NOISE selects.
        self._group_of = np.full(self._size + 1, NOISE, dtype=np.int32)
        for number, group in enumerate(groups):
            self._group_of[group.components] = number
        labels = self._group_of[components]
        strays = rows[thinned(np.flatnonzero(labels == NOISE))]
        # The thinnest flat has the first claim on a row.
        self._laws = [
            (number, Law.of(group.flat, strays))
            for number, group in sorted(enumerate(groups), key=lambda item: -item[1].flat.relations)
            if group.claims_rows
        ]
        self._claim(labels, rows)
        # A flat that only holds other clusters, and a few strays, is no cluster itself.
        sizes = np.bincount(labels + 1, minlength=len(groups) + 1)[1:]
        least = min(2 * (rows.shape[1] + 2), len(rows))
        few = [n for n, group in enumerate(groups) if not group.components and sizes[n] < least]
        if few:
            self._laws = [(number, law) for number, law in self._laws if number not in few]
            labels[np.isin(labels, few)] = NOISE
        self._hosts = {
            number: groups.index(group.host)
            for number, group in enumerate(groups)
            if group.host and group.host.flat.is_tight() and groups.index(group.host) not in few
        }
        numbers = [number for number in range(len(groups)) if number not in few]
        links = [NOISE if (link := groups[n].chain) is None else link for n in numbers]
        chains = [chain.tolist() for chain in members_of(np.array([*links, NOISE])).values()]
        curves = curves_among([groups[number].flat for number in numbers], chains)
        self._curves = [[numbers[place] for place in curve] for curve in curves]
        self._shapes = {
            number: (group.flat.axes.scale, group.flat.dim)
            for number, group in enumerate(groups)
            if sizes[number] == group.flat.size and not len(group.flat.strays)
        }
        return labels

    def _impose(self, judge: Judge) -> Labels:
        """Make each component a cluster, with equations only where they stand out."""
        labels = self._components(judge.rows)
        self._group_of = np.array([*range(self._size), NOISE], dtype=np.int32)
        self._laws, self._hosts = [], {}
        flats = {group: judge.flat(members) for group, members in members_of(labels).items()}
        chains = curves_among([*flats.values()], chains_among([*flats.values()]))
        self._curves = [[list(flats)[place] for place in chain] for chain in chains]
        self._shapes = {
            group: (flat.axes.scale, judge.rows.shape[1])
            for group, flat in flats.items()
            if not any(group in chain for chain in self._curves)
            and not (flat.relations and (flat.is_tight() or judge.evidence(flat, [flat])))
        }
        return labels

    def _new_model(self, group: int, rows: Floats) -> CorrelationModel:
        model = CorrelationModel()
        model._shape = self._shapes.get(group)
        drawn = thinned(np.arange(len(rows)), 512)
        inside = self.labels_[drawn] == self._cluster_of[group]
        if inside.any() and not inside.all():
            sample = rows[drawn]
            alike = sample == np.quantile(sample[inside], 0.5, axis=0, method="lower")
            is_idle = (alike[~inside].mean(axis=0) > 0.5) & (np.ptp(sample, axis=0) > 0)
            model._idle = np.flatnonzero(is_idle).tolist()
        return model

    @property
    def _size(self) -> int:
        """The number of components, noise aside."""
        if isinstance(self._mixture, Students):
            return int(self._mixture.groups.max()) + 1
        return len(self._mixture.forms) - 1

    def _components(self, rows: Floats) -> Labels:
        if isinstance(self._mixture, Students):
            return np.concatenate([self._mixture.predict(block) for block in blocks(rows)])
        work = Work(rows, thread_count(self.n_jobs), None)
        return core.nearest(work, self._mixture.forms, self._mixture.offsets) - 1

    def _claim(self, labels: Labels, rows: Floats) -> None:
        """Make noise of the rows that break their cluster's law, and give each row of the noise to
        the first cluster whose law it obeys."""
        for number, law in self._laws:
            for places in blocks(np.flatnonzero(labels == number)) if law.is_strict else []:
                labels[places[law.is_broken(rows[places])]] = NOISE
        for places in blocks(np.flatnonzero(labels == NOISE)) if self._laws else []:
            block = rows[places]
            for number, law in reversed(self._laws):
                labels[places[law.holds(block)]] = number

    def _predict(self, rows: Floats) -> Indices:
        labels = self._group_of[self._components(rows)]
        self._claim(labels, rows)
        return self._cluster_of[labels]

    def _heading(self, label: int) -> str:
        cluster_of = self._cluster_of.tolist()
        hosts = {cluster_of[group]: cluster_of[host] for group, host in self._hosts.items()}
        return super()._heading(label) + (f", inside {hosts[label]}" if label in hosts else "")

    def _remarks(self) -> list[str]:
        if not self.n_clusters_:
            return ["No flat stands out from one population. CorrelationModel states loose trends."]
        is_short = self.n_clusters_ < (self.n_clusters or 0)
        return [f"No {self.n_clusters} clusters could be told apart."] * is_short + [
            f"Clusters {listing([str(label) for label in chain])} are pieces of one curve: each "
            "equation holds only along its piece."
            if len(chain) > 1
            else f"Cluster {chain[0]} is a curve: its equations only approximate it."
            for chain in self.curves_
        ]
