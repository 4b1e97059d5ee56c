"""An unusual mean or rate of one target."""

from dataclasses import dataclass

from ._columns import FRACTION, Columns
from ._model import ALL_ROLES, EITHER, Model, Views, register
from ._sample import Reading


@dataclass(frozen=True)
class Mean(Model):
    name = statistic = quantity = "mean"
    subject = "the mean of {all}"
    needs = "one numeric target"
    target_counts = (1, 1)
    references = EITHER
    has_interval = has_profile = True
    honours = ALL_ROLES


@dataclass(frozen=True)
class Rate(Mean):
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

    positive: object = None

    name = statistic = quantity = "rate"
    subject = "the rate of {all}"
    needs = "one yes/no target"

    def reading(self, last: bool) -> Reading:
        return "yes/no"

    def fitted(self) -> Columns:
        return self.paired("rate", FRACTION)

    def amount(self, value: float) -> str:
        return f"{value:.1%}" if value == 0 or value >= 0.001 else f"{100 * value:.2g}%"

    def views(self, count: int) -> Views:
        return {"rate": {}}


@dataclass(frozen=True)
class Membership(Model):
    """The rule that best picks out the rows marked 1, by F1 score. It serves ``describe``,
    and its fit holds the precision and the recall."""

    name = "rule"
    target_counts = (1, 1)


register(Mean(), Rate())
