"""For whom a treatment works."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from .._core.search import Fit
from .._words import count
from ..errors import InputError
from ..rules import Condition
from ..tables import Floats, get_column, is_text
from ._columns import COUNT, NUMBER, Columns, Fields
from ._model import ALL_ROLES, Model, Views, register
from ._sample import Reading, Sample, Targets, read_target


@dataclass(frozen=True)
class Effect(Model):
    """An unusual effect of a treatment: the targets are the arm, then the outcome.

    The effect is the mean outcome of the treated less that of the controls. It is causal if the
    arms were assigned at random, or if ``adjust`` holds all that decides both arm and outcome.

    Parameters
    ----------
    treated, control : optional
        The two arms; rows of any other are left out. With one of them, all other rows make the
        other arm. A Boolean, 0/1 or yes/no treatment needs neither.

    Examples
    --------
    >>> import corrmine as cm, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> age, arm = rng.integers(20, 80, 2000), rng.choice(["drug", "placebo"], 2000)
    >>> gain = rng.normal(size=2000) + (arm == "drug") * (age >= 60)
    >>> trial = {"age": age, "arm": arm, "gain": gain}
    >>> best = cm.mine(trial, ("arm", "gain"), cm.models.Effect("drug", "placebo"))[0]
    >>> round(abs(best.effect - best.effect_complement))
    1
    """

    treated: object = None
    control: object = None

    name = statistic = quantity = "effect"
    subject = "the effect of {first} on {last}"
    needs = "a treatment, then an outcome"
    has_interval = has_profile = True
    is_symmetric = False
    honours = ALL_ROLES

    def reading(self, last: bool) -> Reading:
        return "number" if last else "yes/no"

    def read_column(self, series: pl.Series, last: bool) -> Floats:
        if last:
            return read_target(series, "yes/no" if is_text(series) else "number")
        if self.control is None:
            try:
                return read_target(series, "yes/no", self.treated)
            except InputError as error:
                advice = "Name the arms with cm.models.Effect(treated=, control=) or --treated."
                text = str(error).partition("Name the class")[0]
                raise InputError(text + advice * (self.treated is None)) from None
        control = read_target(series, "yes/no", self.control)
        if self.treated is None:
            return 1 - control
        treated = read_target(series, "yes/no", self.treated)
        if np.any(treated + control == 2):
            raise InputError(f"treated and control are the same arm, {self.treated!r}.")
        return np.where(treated + control == 1, treated, np.nan)

    def presence(self, frame: pl.DataFrame, targets: Targets) -> list[Condition]:
        series = get_column(frame, targets[0])
        others = series.alias("").filter(np.isnan(self.read_column(series, last=False)))
        others = others.fill_nan(None) if others.dtype.is_float() else others
        if others.dtype.is_temporal():
            others = others.to_physical()
        elif others.dtype.is_decimal():
            others = others.cast(pl.String)
        left_out = [
            Condition.on(series, "!=", [arm]) for arm in others.drop_nulls().unique().sort()
        ]
        return super().presence(frame, targets) + left_out

    def signals(self, sample: Sample) -> list[Floats]:
        """An effect is a difference of the outcome's means."""
        return sample.arrays[-1:]

    def fitted(self) -> Columns:
        number, size = NUMBER.unprinted(), COUNT.unprinted()
        columns = self.paired("effect")
        for name in ("effect_low", "effect_high", "mean_treated", "mean_control"):
            columns |= self.paired(name, number)
        for name in ("n_treated", "n_control", "n_unmatched"):
            columns |= self.paired(name, size)
        return columns

    def values(self, fit: Fit, inside: object) -> Sequence[float]:
        values = [value for pair in zip(fit.own, fit.reference, strict=True) for value in pair]
        return [*values[:-6], *map(int, values[-6:])]

    def arms(self, targets: Targets) -> tuple[str, str]:
        """What the treated and the controls are called."""
        treated, control = self.treated, self.control
        if treated is None and control is None:
            return "treated", "control"
        return (
            f"not {control}" if treated is None else str(treated),
            f"not {treated}" if control is None else str(control),
        )

    @property
    def left_out(self) -> str:
        return "another arm, or " * (None not in (self.treated, self.control)) + super().left_out

    def labels(self, targets: Targets) -> list[str]:
        if self.treated is None and self.control is None:
            return list(targets)
        return ["{} ({} against {})".format(targets[0], *self.arms(targets)), targets[1]]

    def sentence(self, targets: Targets, fields: Fields) -> str:
        own, other = self.contrast(*self.both(fields, "effect"))
        low, high = self.contrast(fields["effect_low"], fields["effect_high"])
        means = self.contrast(fields["mean_treated"], fields["mean_control"])
        sizes = (count(fields[name], "row") for name in ("n_treated", "n_control"))
        arms = map("{} for {} ({})".format, means, self.arms(targets), sizes, strict=True)
        text = (
            f"{self.phrase(targets)} is {own} (95% interval {low} to {high}), against {other} in "
            f"{self.others}. The mean is {' and '.join(arms)}."
        )
        if unmatched := sum(self.both(fields, "n_unmatched")):
            text += f" Left out, with no counterpart in the other arm: {count(unmatched, 'row')}."
        return text

    def views(self, count: int) -> Views:
        return {"arms": {}, "effects": {}}


register(Effect())
