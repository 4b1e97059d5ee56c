"""A fitted clusterer with its rows, and what the pictures of clusters share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._words import count
from ..errors import InputError, InputTypeError
from ..io import as_frame
from ..tables import Floats, get_column
from ._canvas import OTHER, OWN, sample

COLOURS = (OWN, OTHER, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#8C510A", "#A6B800")


@dataclass(frozen=True)
class Clustering:
    """The rows of a table, each with its cluster under a fitted estimator."""

    rows: Floats
    labels: Any
    models: list[Any]
    names: list[str]
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, estimator: Any, X: Any) -> Clustering:
        from ..clusters import CorrelationModel
        from ..clusters._base import Clusterer
        from ..clusters._input import column_names, new_rows, own_errors

        single = isinstance(estimator, CorrelationModel)
        if not single and not isinstance(estimator, Clusterer):
            raise InputTypeError(
                "Expected one of corrmine's clusterers or a CorrelationModel; "
                f"got {type(estimator).__name__}."
            )
        if hasattr(estimator, "feature_names_in_") and not isinstance(X, np.ndarray | list):
            frame = as_frame(X, list(estimator.feature_names_in_))
            X = pl.DataFrame([get_column(frame, name) for name in estimator.feature_names_in_])
        with own_errors():
            rows = new_rows(estimator, X)
        if rows.shape[1] < 2:
            raise InputError("A picture of clusters needs at least two columns.")
        if single:
            return cls(rows, np.zeros(len(rows), np.intp), [estimator], column_names(estimator))
        labels = estimator.labels_ if _was_fitted_on(estimator, rows) else estimator.predict(X)
        return cls(rows, labels, estimator.models_, column_names(estimator), estimator._remarks())

    def members(self, number: int, most: int = 50_000) -> Floats:
        """The rows of one cluster, or a sample of them."""
        places = np.flatnonzero(self.labels == number)
        return self.rows[places[sample(len(places), most)]]

    @cached_property
    def spread(self) -> Floats:
        """Each column's standard deviation, with far values pulled in; 1 if it is constant."""
        from ..clusters._moments import Moments

        spread = Moments.typical(self.rows).spread
        return np.where(spread > 0, spread, 1)

    def title(self, number: int) -> str:
        return f"Cluster {number}, {count(int((self.labels == number).sum()), 'row')}"


def _was_fitted_on(estimator: Any, rows: Floats) -> bool:
    """Whether ``labels_`` belongs to these rows: as many, and the first cluster where it was."""
    if len(rows) != len(estimator.labels_) or not estimator.models_:
        return len(rows) == len(estimator.labels_)
    model, members = estimator.models_[0], rows[estimator.labels_ == 0]
    members = members[getattr(model, "inliers_", slice(None))]
    slack = 1e-6 * members.std(axis=0) + 1e-9 * np.abs(model.mean_)
    return bool((np.abs(members.mean(axis=0) - model.mean_) <= slack).all())


def relates_columns(model: Any) -> bool:
    return bool(np.isfinite(model.r_squared_).any())


def main_equation(model: Any) -> int:
    """The first equation that relates columns tightly, or else the tightest."""
    shares = np.nan_to_num(model.r_squared_, nan=-1)
    return int(np.minimum(shares, 0.99).argmax()) if len(shares) else 0


def fit_axis(ax: Axes, axis: str, values: Floats, wanted: list[Floats]) -> str:
    """Fit an axis to ``values``, without the few far ones that would squeeze the others, unless
    ``wanted`` sets of values lie there. Returns what its label must then say."""
    if not len(values):
        return ""
    ends = [
        np.quantile(each, [0.01, 0.99], method="nearest") for each in [values, *wanted] if len(each)
    ]
    low, high = np.min(ends), np.max(ends)
    cut = bool(0 < 2 * (high - low) < np.ptp(values))
    reach = (high - low) / 4 if cut else np.inf
    low, high = max(low - reach, values.min()), min(high + reach, values.max())
    if low < high:
        ax.set(**{f"{axis}lim": (low - (high - low) / 25, high + (high - low) / 25)})
    return " (far values cut off)" * cut


def marker(colour: str) -> Line2D:
    return Line2D([], [], color=colour, marker="o", markersize=5, linestyle="")
