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
from ..tables import pieces
from ._base import members_of
from ._density import FLOOR
from ._input import Floats, Indices, new_rows, own_errors, training_rows
from ._model import CorrelationModel, Dim
from ._moments import Moments, by_block

_POSTERIORS = ("density", "distance")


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
    clusterer : estimator, optional
        Splits each class into several models, as ``CorrelationClustering()`` does. The rows that
        it calls noise get one more model.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    models_ : list of CorrelationModel
        In the order of ``classes_``; one for each class, unless there is a ``clusterer``.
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
        clusterer: Any = None,
    ) -> None:
        self.dim = dim
        self.robust = robust
        self.posterior = posterior
        self.clusterer = clusterer

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the models of each class in ``y``."""
        choice("posterior", self.posterior, _POSTERIORS)
        if not (self.clusterer is None or hasattr(self.clusterer, "fit_predict")):
            raise InputTypeError(f"clusterer must have fit_predict; got {self.clusterer!r}.")
        rows = training_rows(self, X)
        self.classes_, codes = _classes(y, rows)
        table = Moments.typical(rows)
        parts = [
            (code, part)
            for code, members in members_of(codes).items()
            for part in self._split(rows, members)
        ]
        self.models_ = [self._model(rows, members, table) for _, members in parts]
        owners = np.array([code for code, _ in parts])
        self.model_classes_ = self.classes_[owners]
        self._first_models = np.searchsorted(owners, np.arange(len(self.classes_)))
        self._least_sigma = FLOOR * table.unit.min()
        return self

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
        if self.clusterer is None or len(members) < 2:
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
