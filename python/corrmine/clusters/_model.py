"""The quantitative model of one correlation cluster."""

from collections.abc import Sequence
from itertools import compress
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._checks import positive, whole
from .._words import count, printable
from ..errors import InputError
from ..tables import Floats
from ._density import Density
from ._dimension import EXACT, Axes, choose
from ._equations import Equations
from ._input import Indices, column_names, new_rows, training_rows
from ._moments import Moments, by_block, thinned
from ._robust import core_rows, stray_chance

Dim = int | float | str


class CorrelationModel(BaseEstimator):  # type: ignore[misc]
    """The line, plane or hyperplane that a set of rows lies on, as equations.

    The model is that of Achtert, Böhm, Kriegel, Kröger and Zimek, "Deriving Quantitative Models
    for Correlation Clusters" (KDD 2006).

    Parameters
    ----------
    dim : "auto", int or float, default="auto"
        The number of strong directions, or the share of the variance that they must cover, such
        as 0.85. ``"auto"`` looks for a gap in the eigenvalues; rows without one get no equations.
    robust : bool, default=False
        Leave out stray rows, up to a quarter of all, so that they do not bend the fit.
    same_units : bool, default=False
        Promise that the columns share one unit, so that a narrow column is nearly constant. By
        default it may just be in smaller units, and the data decide.

    Attributes
    ----------
    dim_ : int
        The dimensionality: 1 for a line, 2 for a plane.
    mean_ : ndarray of shape (n_features,)
    strong_ : ndarray of shape (dim_, n_features)
        Orthonormal directions along the flat, widest first.
    weak_ : ndarray of shape (n_features - dim_, n_features)
        Orthonormal directions across it.
    sigma_ : float
        The root mean square distance of the fitted rows from the flat; 0 if only rounding error.
    coefficients_, constants_ : ndarray
        ``coefficients_ @ x == constants_`` in reduced row echelon form, in the columns' units.
    coefficient_errors_, constant_errors_ : ndarray
        Their standard errors.
    equations_ : list of str
        The equations, rounded to what the data support and without terms that are only noise.
    scatter_ : ndarray
        For each equation, the standard deviation of its left side; 0 if it holds exactly.
    r_squared_ : ndarray
        For each equation, the share of its first column's variance that the other terms account
        for; NaN if it has no others.
    n_samples_ : int
        The number of rows fitted.
    inliers_ : ndarray of bool
        With ``robust=True``, which rows those were.

    Examples
    --------
    >>> import corrmine as cm
    >>> people = {"school": [12, 16, 9, 12, 18, 11], "work": [3, 20, 31, 14, 2, 8]}
    >>> people["age"] = [21, 42, 46, 32, 26, 25]
    >>> cm.CorrelationModel().fit(people).equations_
    ['school + work - age = -6']
    """

    _idle: Sequence[int] = ()
    """Columns that get no equation of their own, since most rows outside have the same value."""

    _shape: tuple[Floats, int] | None = None
    """The columns' scales and the dimensionality, if a clusterer has chosen them already."""

    def __init__(
        self, dim: Dim = "auto", *, robust: bool = False, same_units: bool = False
    ) -> None:
        self.dim = dim
        self.robust = robust
        self.same_units = same_units

    def fit(self, X: Any, y: object = None) -> Self:
        """Fit the model to the rows of an array or frame. ``y`` is ignored."""
        rows = training_rows(self, X)
        return self._fit_rows(rows, np.arange(len(rows)), None)

    def distance(self, X: Any) -> Floats:
        """Each row's Euclidean distance from the flat."""
        return by_block(self._distance, new_rows(self, X))

    def score_samples(self, X: Any) -> Floats:
        """The logarithm of the model's density at each row."""
        rows = new_rows(self, X)
        return by_block(self._density.log, rows)

    def score(self, X: Any, y: object = None) -> float:
        """The mean of ``score_samples``. ``y`` is ignored."""
        return float(self.score_samples(X).mean())

    def __str__(self) -> str:
        if not hasattr(self, "equations_"):
            return repr(self)
        head = f"{self.n_samples_:,} rows, dimension {self.dim_}, σ = {self.sigma_:.3g}"
        return "\n  ".join([head, *self._lines()])

    @property
    def _is_loose(self) -> bool:
        """Whether it has equations, and most are loose trends."""
        return 2 * sum(statement.is_loose for statement in self._statements) > len(self._statements)

    def _lines(self, most: int | None = None) -> list[str]:
        """The first ``most`` equations, each with its tightness."""
        lines = [printable(str(statement)) for statement in self._statements[:most]]
        if more := len(self._statements) - len(lines):
            lines.append(f"... and {count(more, 'more equation')}")
        return lines or ["no equations"]

    def _fit_part(self, owner: Any, rows: Floats, members: Indices, table: Moments) -> Self:
        """Fit one cluster or class of the table that ``owner`` has checked."""
        self.n_features_in_ = owner.n_features_in_
        if hasattr(owner, "feature_names_in_"):
            self.feature_names_in_ = owner.feature_names_in_
        return self._fit_rows(rows, members, table)

    def _fit_rows(self, rows: Floats, members: Indices, table: Moments | None) -> Self:
        if not self.robust:
            return self._fit_members(rows, members, table)
        own = rows if len(members) == len(rows) else rows[members]
        self._fit_members(own, core_rows(own), table)
        # A row far along the flat is no stray: only the distance across it counts.
        bound = self._density.bound(len(self.weak_), stray_chance(len(own)))
        self.inliers_ = by_block(self._density.squares, own)[:, 0] <= bound
        return self._fit_members(own, np.flatnonzero(self.inliers_), table)

    def _fit_members(self, rows: Floats, members: Indices, table: Moments | None) -> Self:
        moments = Moments.of(rows, members)
        axes, found = (
            (Axes.of(moments, self._shape[0]), self._shape[1])
            if self._shape
            else choose(moments, rows[thinned(members)], table, self.same_units)
        )
        dim = self._dimension(axes, found, moments.count)
        equations = Equations.of(moments, axes, dim)
        statements = equations.stated(moments, column_names(self), axes.scale)
        pivots = np.array(equations.pivots, dtype=np.intp)
        levels = np.isnan([statement.r_squared for statement in statements])
        idle = levels & np.isin(pivots, self._idle)
        equations, self._statements = equations.only(~idle), list(compress(statements, ~idle))
        self._pivots = pivots[~idle]

        self.dim_, self.mean_, self.n_samples_ = dim + int(idle.sum()), moments.mean, moments.count
        free = np.eye(len(axes.scale))[pivots[idle]]
        self.strong_ = _principal(np.vstack([axes.vectors[:dim] * axes.scale, free]), moments)
        self.weak_ = _principal(equations.coefficients, moments)
        sigma = float(np.linalg.norm(moments.root @ self.weak_.T))
        rounding = np.linalg.norm(np.abs(self.weak_) @ (moments.rounding + EXACT * moments.spread))
        self.sigma_ = sigma if sigma > rounding else 0.0
        self.coefficients_, self.constants_ = equations.coefficients, equations.constants
        self.coefficient_errors_ = equations.coefficient_errors
        self.constant_errors_ = equations.constant_errors
        self.equations_ = [statement.text for statement in self._statements]
        self.scatter_ = np.array([statement.scatter for statement in self._statements])
        self.r_squared_ = np.array([statement.r_squared for statement in self._statements])
        self._idle, self._shape = (), None  # They do not hold for a later fit to other rows.
        self._density = Density.of(moments, self.coefficients_, (table or moments).unit)
        return self

    def _dimension(self, axes: Axes, found: int, rows: int) -> int:
        if isinstance(self.dim, str):
            if self.dim != "auto":
                raise InputError(f'dim must be "auto", a count or a share; got {self.dim!r}.')
            return found
        if isinstance(self.dim, Integral):
            dim = whole("dim", self.dim, 0, len(axes.scale))
            if rows <= dim:
                raise InputError(f"Too few rows: dim={dim} needs {dim + 1}, and got {rows}.")
            return dim
        share = positive("dim, as a share of the variance,", self.dim, below=1)
        covered = np.cumsum([0, *axes.variances])
        return int(np.searchsorted(covered, share * covered[-1]))

    def _distance(self, rows: Floats) -> Floats:
        return np.asarray(np.linalg.norm((rows - self.mean_) @ self.weak_.T, axis=1))


def _principal(span: Floats, moments: Moments) -> Floats:
    """An orthonormal basis of the rows of ``span``, by falling variance, with fixed signs."""
    if not len(span):
        return span
    # Householder's method keeps the small entries accurate if the large ones come first.
    order = np.argsort(-np.abs(span).max(axis=0), kind="stable")
    basis = np.linalg.qr(span[:, order].T).Q[np.argsort(order)].T
    basis = np.linalg.svd(moments.root @ basis.T, full_matrices=False).Vh @ basis
    largest = np.take_along_axis(basis, np.abs(basis).argmax(axis=1)[:, None], axis=1)
    return np.asarray(basis * np.sign(largest))
