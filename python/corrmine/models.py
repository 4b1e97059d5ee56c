"""Model classes that take settings. Pass one as ``model=``; a name gives its defaults."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

__all__ = ["Function", "Hyperplane", "Logistic", "Model", "Rate", "Regression"]


@dataclass(frozen=True)
class Model:
    """The base of the model classes with settings."""

    name: ClassVar[str]


@dataclass(frozen=True)
class Rate(Model):
    """An unusual share of one class.

    Parameters
    ----------
    positive : optional
        The class. A Boolean, 0/1 or yes/no target needs none.

    Examples
    --------
    >>> import corrmine as cm
    >>> found = cm.mine(cm.datasets.penguins(), "species", cm.models.Rate("Gentoo"))
    >>> found[0].rate > 0.95
    True
    """

    name: ClassVar[str] = "rate"
    positive: object = None


@dataclass(frozen=True)
class Regression(Model):
    """Unusual least-squares coefficients, by Cook's distance from the whole table's.

    Parameters
    ----------
    coefficients : sequence of str, optional
        The predictors whose coefficients count, and ``"intercept"``; by default all.
    """

    name: ClassVar[str] = "regression"
    coefficients: Sequence[str] | None = None


@dataclass(frozen=True)
class Logistic(Model):
    """An unusual logistic classifier, by the Wald statistic against the rest's.

    Parameters
    ----------
    positive : optional
        The class to predict. A Boolean, 0/1 or yes/no response needs none.
    """

    name: ClassVar[str] = "logistic"
    positive: object = None


@dataclass(frozen=True)
class Hyperplane(Model):
    """Rows on a line, plane or hyperplane of their own.

    Parameters
    ----------
    dim : "auto", int or float
        The dimensionality of the equations shown, as for :class:`corrmine.CorrelationModel`.
    """

    name: ClassVar[str] = "hyperplane"
    dim: Literal["auto"] | int | float = "auto"


@dataclass(frozen=True)
class Function(Model):
    """Your own score. A plain function passed as ``model=`` is wrapped in this.

    Parameters
    ----------
    score : callable
        ``score(inside, outside)`` gets the target values of a subgroup and of the rest as two
        arrays with one column a target. Higher is more exceptional; NaN skips the subgroup.

    Examples
    --------
    >>> import corrmine as cm
    >>> def wider(inside, outside):
    ...     return len(inside) ** 0.5 * (inside.std() / outside.std() - 1)
    >>> cm.mine(cm.datasets.housing(), "price", wider, depth=1)[0].score > 0
    True
    """

    name: ClassVar[str] = "function"
    score: Callable[[Any, Any], float]
