"""Classifying rows by the flat that they lie on."""

from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from .._checks import choice
from .._words import printable
from ..errors import InputError, InputTypeError
from ..tables import Floats, pieces
from ._base import MAX_COLUMNS, members_of
from ._density import FLOOR
from ._input import Indices, new_rows, own_errors, training_rows
from ._mixture import CorrelationClustering
from ._model import CorrelationModel, Dim
from ._moments import Moments, by_block, thinned

_POSTERIORS = ("density", "distance")

_CLEARLY = 3.0
"""Classes are split if McNemar's statistic on the training rows exceeds this. It is above the usual
2, since more models always fit their own rows a little better."""


class CorrelationClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fit a flat to each class, and classify a row by how well it lies on each.

    Parameters
    ----------
    dim, robust
        As for `CorrelationModel`.
    posterior : {"density", "distance"}, default="density"
        ``"density"`` uses a Gaussian over all of a model's weak directions, a heavy-tailed bell
        over its strong ones, and the classes' sizes. ``"distance"`` is the formula of Achtert et
        al. (KDD 2006): one Gaussian of the Euclidean distance with the model's σ. It is biased
        between flats of different dimensionality, and depends on the columns' units.
    clusterer : "auto", estimator or None, default="auto"
        Splits each class into several models. ``"auto"`` takes the flats that
        `CorrelationClustering` finds in a class, if they classify the training rows clearly better.
        An estimator's clusters are always taken, and the rows that it calls noise get one more
        model. ``None`` keeps one model a class.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    models_ : list of CorrelationModel
        In the order of ``classes_``; one for each class, unless the ``clusterer`` splits it.
    model_classes_ : ndarray of shape (n_models,)
        The class of each model.

    Examples
    --------
    >>> import corrmine as cm
    >>> rows = [[x, 2 * x] for x in range(1, 7)] + [[x, 10 - x] for x in range(1, 7)]
    >>> classifier = cm.CorrelationClassifier().fit(rows, ["rising"] * 6 + ["falling"] * 6)
    >>> classifier.predict([[50, 100], [50, -40]]).tolist()
    ['rising', 'falling']
    """

    def __init__(
        self,
        dim: Dim = "auto",
        *,
        robust: bool = False,
        posterior: str = "density",
        clusterer: Any = "auto",
    ) -> None:
        self.dim = dim
        self.robust = robust
        self.posterior = posterior
        self.clusterer = clusterer

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the models of each class in ``y``."""
        choice("posterior", self.posterior, _POSTERIORS)
        automatic = isinstance(self.clusterer, str) and self.clusterer == "auto"
        if not (automatic or self.clusterer is None or hasattr(self.clusterer, "fit_predict")):
            raise InputTypeError(
                f'clusterer must be "auto" or None, or have fit_predict; got {self.clusterer!r}.'
            )
        rows = training_rows(self, X)
        self.classes_, codes = _classes(y, rows)
        table = Moments.typical(rows)
        self._least_sigma = FLOOR * table.unit.min()
        classes = list(members_of(codes).values())

        def models(parts: list[Indices]) -> list[CorrelationModel]:
            return [self._model(rows, part, table) for part in parts]

        self._adopt([models(self._split(rows, members)) for members in classes])
        if not automatic or rows.shape[1] > MAX_COLUMNS:
            return self
        judged = thinned(np.arange(len(rows)))

        def mistakes() -> NDArray[np.bool]:
            return np.asarray(self._log_posteriors(rows[judged]).argmax(axis=1) != codes[judged])

        plain, before = [[model] for model in self.models_], mistakes()
        if before.sum() <= _CLEARLY**2:
            return self
        flats = [_flats(rows, members) for members in classes]
        self._adopt([models(p) if p else own for p, own in zip(flats, plain, strict=True)])
        after = mistakes()
        if before.sum() - after.sum() <= _CLEARLY * (before != after).sum() ** 0.5:
            self._adopt(plain)
        return self

    def _adopt(self, models: list[list[CorrelationModel]]) -> None:
        """Take these models, a list for each class."""
        self.models_ = [model for own in models for model in own]
        counts = [len(own) for own in models]
        self.model_classes_ = np.repeat(self.classes_, counts)
        self._first_models = np.cumsum([0, *counts[:-1]])

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return by_block(self._log_posteriors, new_rows(self, X))

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class, in the order of ``classes_``."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's most probable class."""
        likeliest = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __str__(self) -> str:
        if not hasattr(self, "models_"):
            return repr(self)
        models = zip(self.model_classes_, self.models_, strict=True)
        return "\n\n".join(f"Class {printable(str(label))}: {model}" for label, model in models)

    def _split(self, rows: Floats, members: Indices) -> list[Indices]:
        if not hasattr(self.clusterer, "fit_predict") or len(members) < 2:
            return [members]
        labels = np.asarray(clone(self.clusterer).fit_predict(rows[members]))
        return [members[part] for part in members_of(labels + 1).values()]

    def _model(self, rows: Floats, members: Indices, table: Moments) -> CorrelationModel:
        model = CorrelationModel(self.dim, robust=self.robust)._fit_part(self, rows, members, table)
        if self.posterior == "distance" and not len(model.weak_):
            # Every row is at distance zero from a model without equations.
            model.set_params(dim=model.dim_ - 1)._fit_part(self, rows, members, table)
        return model

    def _log_posteriors(self, rows: Floats) -> Floats:
        scores = np.column_stack([self._score(model, rows) for model in self.models_])
        by_class = np.logaddexp.reduceat(scores, self._first_models, axis=1)
        return np.asarray(log_softmax(by_class, axis=1))

    def _score(self, model: CorrelationModel, rows: Floats) -> Floats:
        if self.posterior == "density":
            return np.asarray(model._density.log(rows) + np.log(model.n_samples_))
        sigma = max(model.sigma_, self._least_sigma)
        return np.asarray(
            -np.log(sigma) - np.minimum(model._distance(rows) / sigma, 1e150) ** 2 / 2
        )


def _flats(rows: Floats, members: Indices) -> list[Indices]:
    """The rows of each flat in a class, and then its other rows; nothing if there is no flat."""
    if len(members) < 2:
        return []
    found = CorrelationClustering(progress=False).fit(rows[members])
    is_flat = np.array([bool(model.equations_) for model in found.models_] + [False])
    if not is_flat.any():
        return []
    parts = members_of(np.where(is_flat[found.labels_], found.labels_, found.n_clusters_))
    return [members[part] for part in parts.values() if len(part) > 1]


def _classes(y: Any, rows: Floats) -> tuple[NDArray[Any], Indices]:
    """The sorted classes, and each row's place among them."""
    if y is None:
        raise InputError("CorrelationClassifier requires y to be passed, but the target y is None.")
    if isinstance(y, pl.Series):
        y = np.concatenate([np.asarray(piece) for piece in pieces(y)])
    with own_errors():
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(rows, y)
        parts = list(pieces(np.asarray(y)))
        for part in parts:
            check_classification_targets(part)
        classes = np.unique(np.concatenate([np.unique(part) for part in parts]))
    return classes, np.concatenate([classes.searchsorted(part) for part in parts])
