"""The base of the model classes, and their registry."""

import copy
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from .._checks import choice
from .._core import search as core
from .._runtime import thread_count
from .._words import listing
from ..errors import InputError, LimitError
from ..rules import Condition
from ..tables import Floats, get_column
from ._columns import COUNT, NUMBER, P_VALUE, SCORE, Columns, Fields, figure
from ._roles import OPTIONS, Roles
from ._sample import Reading, Sample, Targets, is_constant, read_target

MAX_TARGETS = 50
EITHER: tuple[str, ...] = ("rest", "all")
ALL_ROLES: tuple[str, ...] = OPTIONS

Views = dict[str, dict[str, bool]]
"""Names of pictures in ``corrmine.plots``, each with its options."""


@dataclass(frozen=True)
class Model:
    """The base of the model classes."""

    # A class overrides what differs from these, and its dataclass fields are its settings.

    name = ""
    subject = ""
    """What is compared, for titles and sentences. It may use {all}, {first} and {last}."""
    needs = "two targets"
    target_counts = (2, 2)
    references: ClassVar[tuple[str, ...]] = ("rest",)
    """What a subgroup may be compared with; the first is the default."""
    statistic = ""
    """The column of the one number that is compared, if there is one. Its difference has a z."""
    quantity = ""
    """That number's name on an axis."""
    has_interval = False
    has_profile = False
    """Whether the core can estimate the statistic on any part of the rows alone."""
    is_correlation = False
    """Whether the statistic lies within -1 and 1, whatever the targets' units."""
    is_symmetric = True
    """Whether two targets may change places."""
    exact_by = ""
    """The correlation that, at 1 or -1 between two targets, leaves nothing to find."""
    screened_by: ClassVar[str | None] = None
    """The correlation whose differences show which pairs of a scan are worth a search."""
    is_calibrated = False
    """Whether building the model takes hundreds of random splits, again for each shuffle."""
    honours: ClassVar[tuple[str, ...]] = ("groups", "time", "adjust")
    """The settings of a study design that it takes. Weights need an estimator in the core."""

    reference: str = field(default="", init=False, repr=False)
    """What subgroups are compared with, once :meth:`against` has settled it."""
    roles: Roles = field(default=Roles(), init=False, repr=False)
    """The study design, once :meth:`under` has settled it."""

    def against(self, reference: str | None) -> Self:
        if reference is not None and choice("reference", reference, EITHER) not in self.references:
            why = (
                "its test needs two separate sets of rows"
                if reference == "all"
                else "its score is a distance from the whole table's fit"
            )
            raise InputError(f"The {self.name} model cannot take reference={reference!r}: {why}.")
        settled = copy.copy(self)
        object.__setattr__(settled, "reference", reference or self.references[0])
        return settled

    def under(self, roles: Roles) -> Self:
        for name in OPTIONS:
            if getattr(roles, name) and name not in self.honours:
                raise InputError(f"The {self.name} model cannot take {name}.")
        settled = copy.copy(self)
        object.__setattr__(settled, "roles", roles)
        return settled

    @property
    def options(self) -> dict[str, Any]:
        """The settings that a saved result keeps."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.init}

    def picklable(self) -> Model:
        """The model without what pickle cannot hold."""
        return self

    # Targets

    def reading(self, last: bool) -> Reading:
        """How the last target is read, or any other."""
        return "number"

    def read_column(self, series: pl.Series, last: bool) -> Floats:
        return read_target(series, self.reading(last), self.options.get("positive"))

    def read(self, frame: pl.DataFrame, targets: Sequence[str], threads: int = 1) -> Sample:
        columns = {n: self.read_column(get_column(frame, n), n == targets[-1]) for n in targets}
        return self.roles.sample(frame, columns, threads)

    def presence(self, frame: pl.DataFrame, targets: Targets) -> list[Condition]:
        """The conditions that a row counts."""
        own = [Condition.on(get_column(frame, name), "is not null") for name in targets]
        return own + self.roles.presence(frame)

    def signals(self, sample: Sample) -> list[Floats]:
        """The columns in which dependence between rows would matter: in two, or in the only one."""
        return sample.arrays

    def check_targets(self, targets: Sequence[str]) -> None:
        self.roles.check_targets(targets)
        for name in targets:
            if targets.count(name) > 1:
                raise InputError(f"The target {name!r} is given twice; targets must differ.")
        least, most = self.target_counts
        if len(targets) > most > 2:
            raise LimitError(f"The {self.name} model takes at most {most} targets.")
        if not least <= len(targets) <= most:
            raise InputError(f"The {self.name} model needs {self.needs}; got {list(targets)}.")

    def takes_infinity(self) -> bool:
        return self.reading(last=False) == "rank"

    def check_values(self, sample: Sample) -> None:
        """Raise unless the model can be fitted to these complete rows."""
        if sample.rows < 4:
            raise InputError(f"Too few rows: only {sample.rows} have a value in every target.")
        for name, values in sample.targets.items():
            if is_constant(values):
                raise InputError(f"The target {name!r} is constant, so no subgroup can differ.")
            if not self.takes_infinity() and np.isinf(values).any():
                advice = ', or use model="spearman"' * self.is_correlation
                raise InputError(
                    f"The target {name!r} holds an infinite value, which the {self.name} model "
                    f"cannot use. Drop such rows{advice}."
                )

    # The core

    def spec(self, targets: Targets) -> dict[str, Any]:
        """The model as the core's ``Spec`` reads it."""
        either = {"against_all": self.reference == "all"} if self.references == EITHER else {}
        return {"name": self.name} | either

    def callback(self, min_size: int) -> Callable[[Any, Any], float] | None:
        """Python code for the core to call, on no side with fewer than ``min_size`` rows."""
        return None

    def threads(self, n_jobs: int | None) -> int:
        return thread_count(n_jobs)

    def build(self, sample: Sample, seed: int, min_size: int, threads: int) -> core.Model:
        """The core's model of these complete rows."""
        self.check_values(sample)
        spec, function = json.dumps(self.spec(sample.names)), self.callback(min_size)
        return core.Model(
            spec, sample.arrays, seed=seed, threads=threads, function=function, design=sample.design
        )

    def profiler(self, sample: Sample, seed: int, threads: int) -> core.Profiler:
        """What estimates its statistic on any part of these complete rows."""
        spec = json.dumps(self.spec(sample.names))
        return core.Profiler(spec, sample.arrays, sample.design, seed, threads)

    # Fitted values

    def fitted(self) -> Columns:
        """The class's own columns of a result table."""
        return self.paired(self.statistic) if self.statistic else {}

    def values(self, fit: core.Fit, inside: Callable[[], Sample]) -> Sequence[Any]:
        """A value for each of those columns. ``inside()`` gives the subgroup's rows."""
        return list(chain(*zip(fit.own, fit.reference, strict=True)))

    def paired(self, name: str, column: Any = NUMBER) -> Columns:
        """A column for the subgroup, and one for what it is compared with."""
        return {name: column, self.other(name): column}

    def other(self, name: str) -> str:
        return f"{name}_{'all' if self.reference == 'all' else 'complement'}"

    def both(self, fields: Fields, name: str) -> tuple[Any, Any]:
        return fields[name], fields[self.other(name)]

    def columns(self) -> Columns:
        hidden = NUMBER.unprinted()
        return {
            "size": COUNT,
            **dict.fromkeys(["units"] * self.roles.has_units, COUNT),
            "score": SCORE,
            **self.fitted(),
            **dict.fromkeys(["z", "quality"] if self.statistic else [], hidden),
            "p_value": P_VALUE.unprinted(),
            "p_adjusted": P_VALUE,
            **dict.fromkeys(["ci_low", "ci_high"] if self.has_interval else [], hidden),
        }

    def fields(self, fit: core.Fit, inside: Callable[[], Sample], units: int | None) -> Fields:
        """A value for each of :meth:`columns`, as if no search had taken place."""
        low, high = fit.interval or (None, None)
        known = dict(zip(self.fitted(), self.values(fit, inside), strict=True)) | {
            "size": fit.size,
            "units": units,
            "score": fit.score,
            "z": fit.z,
            "quality": math.erf(fit.score / math.sqrt(2)),
            "p_value": fit.p_value,
            "p_adjusted": fit.p_value,
            "ci_low": low,
            "ci_high": high,
        }
        return {name: _defined(known[name]) for name in self.columns()}

    def agrees(self, found: Fields, fresh: Fields, inside: Callable[[], Sample]) -> bool:
        """Whether a subgroup that differs on fresh rows too does so in the same way."""
        if found.get("z") and fresh.get("z"):
            return bool(found["z"] * fresh["z"] > 0)
        return not self.statistic or self.same_side(found, fresh, self.statistic)

    def same_side(self, found: Fields, fresh: Fields, name: str) -> bool:
        (a, b), (c, d) = self.both(found, name), self.both(fresh, name)
        return None not in (a, b, c, d) and (a > b) == (c > d)

    def scan_columns(self) -> Columns:
        """Further columns of a scan, whose reader has not seen each pair in the whole table."""
        return {}

    def scan_fields(self, sample: Sample, records: Sequence[Fields], threads: int) -> list[Fields]:
        """Their values for each of ``records``, which are subgroups of these complete rows."""
        return [{} for _ in records]

    def beside_whole(self, whole: float, rows: int, record: Fields) -> Fields:
        """The same for one record, given the statistic of all ``rows``."""
        return {}

    # Words and pictures

    def labels(self, targets: Targets) -> list[str]:
        """The targets, the last with its class where the user named one."""
        positive = self.options.get("positive")
        return [*targets[:-1], targets[-1] if positive is None else f"{targets[-1]} = {positive}"]

    def phrase(self, targets: Targets) -> str:
        names = self.labels(targets)
        text = self.subject.format(all=listing(names), first=listing(names[:-1]), last=names[-1])
        return text + self.roles.phrase

    def title(self, targets: Targets) -> str:
        text = self.phrase(targets).removeprefix("the ")
        return text[0].upper() + text[1:]

    @property
    def left_out(self) -> str:
        """What a row has that does not count."""
        adjust, weights = bool(self.roles.adjust), bool(self.roles.weights)
        return "a missing target" + " or covariate" * adjust + ", or no weight" * weights

    @property
    def others(self) -> str:
        return "the whole table" if self.reference == "all" else "the other rows"

    def amount(self, value: float) -> str:
        """A fitted number as a sentence or a legend gives it."""
        return figure(value)

    def contrast(self, own: float | None, other: float | None) -> tuple[str, str]:
        """Two amounts, with more digits if they would otherwise read alike."""
        first, second = ("undefined" if v is None else self.amount(v) for v in (own, other))
        for digits in range(3, 18):
            if first == second and own != other:
                first, second = f"{own:,.{digits}g}", f"{other:,.{digits}g}"
        return first, second

    def sentence(self, targets: Targets, fields: Fields) -> str:
        """What a subgroup shows, to follow "Where ..., "."""
        own, other = self.contrast(*self.both(fields, self.statistic))
        return f"{self.phrase(targets)} is {own}, against {other} in {self.others}."

    def views(self, count: int) -> Views:
        """The pictures of a subgroup with ``count`` targets."""
        if count == 2:
            return {"values": {}, "ranks": {}}
        return {"distribution" if count == 1 else "profile": {}}


MODELS: dict[str, Model] = {}
"""The models that a name stands for."""


def register(*models: Model) -> None:
    MODELS.update({model.name: model for model in models})


def _defined(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_defined, value))
    return None if isinstance(value, float) and math.isnan(value) else value
