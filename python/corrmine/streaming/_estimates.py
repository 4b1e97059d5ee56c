"""One side's estimate and its variance, from its moments."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core import streaming as core
from ..tables import Floats
from ._relation import MOMENTS, ROWS, SQUARED_WEIGHT, WEIGHT, Relation

_EXPONENTS = np.array([(0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)])
"""Of u and v, in each term of an influence."""
_OF_U, _OF_V = np.moveaxis(_EXPONENTS[:, None] + _EXPONENTS, -1, 0)
_PRODUCTS = MOMENTS + (_OF_U + _OF_V) * (_OF_U + _OF_V + 1) // 2 + _OF_V
"""For two terms of an influence, the place of their product among the moments of a side."""
_PERFECT = 1 - 2e-10
"""The core keeps a correlation of moments just short of 1."""


def effective_size(moments: Floats) -> Floats:
    """Kish's, for each row of moments."""
    return moments[..., WEIGHT] ** 2 / np.maximum(moments[..., SQUARED_WEIGHT], 1e-300)


@dataclass(frozen=True)
class Estimate:
    value: float
    tested: float
    """The value on the scale of its test: Fisher's z for a correlation."""
    variance: float
    """For independent rows."""
    normal_variance: float
    """The same under normal theory, and the least that is believed."""
    freedom: float
    """The degrees of freedom of the variance."""

    @classmethod
    def of(cls, relation: Relation, moments: Floats, origin: float = 0.0) -> Self:
        """The statistic of the scores, of which the first was measured from ``origin``."""
        form, size = relation.linearise(moments), effective_size(moments)
        value, tested = float(form.value), float(form.tested)
        with np.errstate(all="ignore"):
            variance = form.polynomial @ moments[_PRODUCTS] @ form.polynomial / moments[WEIGHT] ** 2
            if relation.statistic == "mean":
                return cls.known(relation, moments, (value + origin,) * 2, variance, 0.0)
            # To first order, what the leverage of normal rows adds to a jackknife.
            variance *= 1 + 5 / size
            normal = float(form.normal_variance / np.maximum(size - 2, 0))
        if relation.statistic == "correlation":
            value = round(value) if abs(value) > _PERFECT else value
            normal = core.fisher_variance("pearson", float(size))
        return cls.known(relation, moments, (value, tested), variance, normal)

    @classmethod
    def known(
        cls,
        relation: Relation,
        moments: Floats,
        values: tuple[float, float],
        sandwich: float,
        normal: float,
    ) -> Self:
        """Satterthwaite's degrees of freedom need eighth powers, so they go by the sample's."""
        size, rows = effective_size(moments), moments[ROWS]
        with np.errstate(all="ignore"):
            variance = np.maximum(sandwich, 0) * size / (size - 1)
            freedom = np.clip(2 * rows / np.float64(relation.kurtosis - 1), 1, max(rows - 1, 1))
        least = 0.0 if relation.model.name == "effect" else normal
        return cls(*values, float(np.maximum(variance, least)), float(normal), float(freedom))


def pooling(inside: Floats, rest: Floats) -> float:
    """How many times the variance of a difference between two sides is that of their whole."""
    with np.errstate(all="ignore"):
        apart = 1 / effective_size(inside) + 1 / effective_size(rest)
        return float(apart * effective_size(inside[:MOMENTS] + rest[:MOMENTS]))
