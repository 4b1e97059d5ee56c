"""An unusual fit of the last target on the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.search import Fit
from .._words import listing
from ..errors import InputError, unknown
from ..tables import Floats
from ._columns import NUMBER, Columns, Fields
from ._model import ALL_ROLES, MAX_TARGETS, Model, Views, register
from ._sample import Reading, Sample, Targets


@dataclass(frozen=True)
class Slope(Model):
    name = statistic = quantity = "slope"
    subject = "the slope of {last} on {first}"
    needs = "a predictor and a response"
    has_interval = has_profile = True
    honours = ALL_ROLES
    is_symmetric = False
    exact_by = "pearson"

    def fitted(self) -> Columns:
        return self.paired("slope") | self.paired("intercept", NUMBER.unprinted())

    def views(self, count: int) -> Views:
        return {"values": {"straight": True}}


@dataclass(frozen=True)
class _Coefficients(Model):
    target_counts = (2, MAX_TARGETS)
    is_symmetric = False
    log_odds = False
    honours = ALL_ROLES

    def signals(self, sample: Sample) -> list[Floats]:
        """The intercept is a mean of the response."""
        return sample.arrays[-1:]

    def fitted(self) -> Columns:
        numbers = NUMBER.listed()
        other = numbers.unprinted() if self.reference == "all" else numbers
        return {"coefficients": numbers, self.other("coefficients"): other}

    def values(self, fit: Fit, inside: Callable[[], Sample]) -> list[list[float]]:
        return [fit.own, fit.reference]

    def agrees(self, found: Fields, fresh: Fields, inside: Callable[[], Sample]) -> bool:
        """Whether both changes of the coefficients move the subgroup's predictions one way."""
        rows = inside()
        terms = np.column_stack([np.ones(rows.rows), *list(rows.targets.values())[:-1]])
        if chosen := self.spec(rows.names).get("coefficients"):
            terms *= np.isin(range(terms.shape[1]), chosen)
            terms -= 0 if 0 in chosen else terms.mean(axis=0)
        sides = (np.array(self.both(fields, "coefficients"), float) for fields in (found, fresh))
        first, second = (terms @ (own - other) for own, other in sides)
        return bool(first @ second > 0)

    def sentence(self, targets: Targets, fields: Fields) -> str:
        *predictors, response = self.labels(targets)
        terms = zip(
            ["the intercept", *predictors], *self.both(fields, "coefficients"), strict=False
        )
        effects = ["{1} for {0} (against {2})".format(n, *self.contrast(a, b)) for n, a, b in terms]
        return (
            f"the fit of {'the log-odds of ' * self.log_odds}{response} has these coefficients, "
            f"against those in {self.others}: {listing(effects) or 'none'}."
        )

    def views(self, count: int) -> Views:
        names = ["fit"] if count == 2 else ["fit", "coefficients"]
        return {name: {"logistic": self.log_odds} for name in names}


@dataclass(frozen=True)
class Regression(_Coefficients):
    """Unusual least-squares coefficients, by Cook's distance from the whole table's.

    Parameters
    ----------
    coefficients : sequence of str, optional
        The predictors whose coefficients count, and ``"intercept"``; by default all.
    """

    coefficients: Sequence[str] | None = None

    name = "regression"
    subject = "the regression of {last} on {first}"
    needs = "predictors, then a response"
    references = ("all",)
    exact_by = "pearson"

    def spec(self, targets: Targets) -> dict[str, Any]:
        terms, given = ["intercept", *targets[:-1]], self.coefficients
        chosen = [] if given is None else [given] if isinstance(given, str) else list(given)
        if given is not None and not chosen:
            raise InputError(f"coefficients is empty; name some of {terms}, or leave it out.")
        for name in chosen:
            if name not in terms:
                raise unknown("coefficient", name, terms)
        places = [place for place, name in enumerate(terms) if name in chosen]
        return {"name": self.name, "coefficients": places}


@dataclass(frozen=True)
class Logistic(_Coefficients):
    """An unusual logistic classifier, by the Wald statistic against the rest's.

    Parameters
    ----------
    positive : optional
        The class to predict. A Boolean, 0/1 or yes/no response needs none.
    """

    positive: object = None

    name = "logistic"
    subject = "the logistic regression of {last} on {first}"
    needs = "predictors, then a yes/no response"
    log_odds = True

    def reading(self, last: bool) -> Reading:
        return "yes/no" if last else "number"


register(Slope(), Regression(), Logistic())
