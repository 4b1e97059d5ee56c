"""The model of a search: which targets each class takes, and how they reach the core."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, cast

import numpy as np
import polars as pl

from .. import models
from .._checks import choice
from .._core.search import Model
from .._runtime import thread_count
from ..errors import InputError, InputTypeError, LimitError, unknown
from ..measures import METHODS
from ..tables import Floats, as_numbers, get_column, require_numeric
from ._descriptors import is_constant, ordered_values
from ._function import Guarded
from ._settings import Settings

ModelOption = str | models.Model | Callable[[Any, Any], float]
Reading = Literal["number", "metric", "rank", "yes/no", "class"]

MAX_TARGETS = 50
_YES_NO = [("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("0", "1")]


@dataclass(frozen=True)
class Kind:
    """What a model class asks for."""

    needs: str
    least: int = 2
    most: int = 2
    reading: Reading = "number"
    last: Reading | None = None
    """How the last target is read, where that differs."""
    references: tuple[str, ...] = ("rest",)
    """What a subgroup may be compared with; the first is the default."""
    signed: bool = True


_EITHER = ("rest", "all")
_METRIC = ("pearson", "distance", "hsic")
FISHER = ("pearson", "spearman", "kendall")
KINDS = {
    method: Kind(
        "two targets",
        reading="metric" if method in _METRIC else "rank",
        references=("rest",) if method in FISHER else _EITHER,
    )
    for method in METHODS
} | {
    "mean": Kind("one numeric target", 1, 1, references=_EITHER),
    "rate": Kind("one yes/no target", 1, 1, "yes/no", references=_EITHER),
    "slope": Kind("a predictor and a response"),
    "regression": Kind(
        "predictors, then a response", 2, MAX_TARGETS, references=("all",), signed=False
    ),
    "logistic": Kind(
        "predictors, then a yes/no response", 2, MAX_TARGETS, last="yes/no", signed=False
    ),
    "bayes_net": Kind(
        "two or more nominal targets", 2, 10, "class", references=("all",), signed=False
    ),
    "hyperplane": Kind("two or more numeric targets", 2, MAX_TARGETS, signed=False),
}
_UNLISTED = {
    "function": Kind("one or more targets", 1, MAX_TARGETS, references=_EITHER, signed=False),
    "rule": Kind("one yes/no target", 1, 1, "yes/no"),
}


@dataclass(frozen=True)
class Spec:
    """A model class with its settings."""

    name: str
    reference: str
    options: Mapping[str, Any]
    """The fields of the class in :mod:`corrmine.models`."""

    @classmethod
    def of(cls, model: ModelOption, reference: str | None) -> "Spec":
        if isinstance(model, type) and issubclass(model, models.Model):
            raise InputTypeError(f"model needs an instance: write {model.__name__}().")
        if callable(model):
            model = models.Function(cast(Any, model))
        if isinstance(model, models.Function) and not callable(model.score):
            raise InputTypeError(f"Function needs a function; got {model.score!r}.")
        if isinstance(model, models.Model):
            spec = cls(model.name, "", {f.name: getattr(model, f.name) for f in fields(model)})
        elif not isinstance(model, str):
            raise InputTypeError(f"model must be a name, a model or a function; got {model!r}.")
        elif model.lower() in KINDS:
            spec = cls(model.lower(), "", {})
        else:
            raise unknown("model", model, KINDS)
        references = spec.kind.references
        if reference is not None:
            choice("reference", reference, _EITHER)
            if reference not in references:
                why = (
                    "its test needs two separate sets of rows"
                    if reference == "all"
                    else "its score is a distance from the whole table's fit"
                )
                raise InputError(
                    f"The {spec.name} model cannot take reference={reference!r}: {why}."
                )
        return replace(spec, reference=reference or references[0])

    @property
    def kind(self) -> Kind:
        return KINDS.get(self.name) or _UNLISTED[self.name]

    def promising(self, min_size: float) -> "Spec":
        """The same model, whose function (if it has one) sees no side below ``min_size``."""
        if "score" not in self.options:
            return self
        score = Guarded(self.options["score"], min_size, self.reference == "all")
        return replace(self, options={"score": score})

    @property
    def symmetric(self) -> bool:
        """Whether two targets may change places."""
        return self.name not in ("slope", "regression", "somers_d", "xi")

    @property
    def calibrated(self) -> bool:
        """Whether building the model takes hundreds of random splits, again for each shuffle."""
        return self.name == "function" or (self.name in METHODS and self.name not in FISHER)

    def is_finding(self, score: float) -> bool:
        """A network like the whole table's only guides the search, with a score next to 0."""
        return self.name != "bayes_net" or score > 1e-6

    def threads(self, n_jobs: int | None) -> int:
        """Python functions take turns anyway, and need not be safe in threads."""
        return min(thread_count(n_jobs), 1) if self.name == "function" else thread_count(n_jobs)

    def check_settings(self, settings: Settings) -> None:
        unfit = {
            "direction": settings.direction != "both" and not self.kind.signed,
            "min_quality": settings.min_quality is not None and not self.kind.signed,
            "corr_range": settings.corr_range is not None and self.name not in METHODS,
        }
        for setting in filter(unfit.get, unfit):
            raise InputError(f"{setting} has no meaning for the {self.name} model.")

    def check_targets(self, targets: Sequence[str]) -> None:
        for name in targets:
            if targets.count(name) > 1:
                raise InputError(f"The target {name!r} is given twice; targets must differ.")
        kind = self.kind
        if len(targets) > kind.most > 2:
            raise LimitError(f"The {self.name} model takes at most {kind.most} targets.")
        if not kind.least <= len(targets) <= kind.most:
            raise InputError(f"The {self.name} model needs {kind.needs}; got {list(targets)}.")

    def read(self, frame: pl.DataFrame, name: str, last: bool) -> Floats:
        """One target as floats, with NaN where it is missing."""
        series = get_column(frame, name)
        reading = (self.kind.last if last else None) or self.kind.reading
        if reading == "yes/no":
            return _yes_no(series, self.options.get("positive"))
        if reading == "class":
            return _classes(series)
        try:
            require_numeric(series, "target", ordered=reading != "number")
        except InputTypeError as error:
            is_text = series.dtype in (pl.String, pl.Categorical, pl.Enum)
            advice = " The models for classes are rate, logistic and bayes_net."
            raise InputTypeError(f"{error}{advice * is_text}") from None
        if reading == "rank":
            return ordered_values(series)
        if reading == "number":
            return np.ascontiguousarray(series.alias("").cast(pl.Float64).to_numpy())
        floats, lost = as_numbers(series.alias(""), name)
        return floats if lost is None else floats - np.nanmin(floats) + lost

    def check_values(self, targets: Sequence[str], arrays: Sequence[Floats]) -> None:
        """Raise unless the model can be fitted to these complete rows."""
        if len(arrays[0]) < 4:
            raise InputError(f"Too few rows: only {len(arrays[0])} have a value in every target.")
        for name, values in zip(targets, arrays, strict=True):
            if is_constant(values):
                raise InputError(f"The target {name!r} is constant, so no subgroup can differ.")
            if self.kind.reading != "rank" and self.name != "function" and np.isinf(values).any():
                advice = ', or use model="spearman"' if self.name in METHODS else ""
                raise InputError(
                    f"The target {name!r} holds an infinite value, which the {self.name} model "
                    f"cannot use. Drop such rows{advice}."
                )

    def build(
        self, targets: Sequence[str], arrays: Sequence[Floats], seed: int, threads: int
    ) -> Model:
        terms = ["intercept", *targets[:-1]]
        given = self.options.get("coefficients")
        chosen = [] if given is None else [given] if isinstance(given, str) else list(given)
        if given is not None and not chosen:
            raise InputError(f"coefficients is empty; name some of {terms}, or leave it out.")
        for name in chosen:
            if name not in terms:
                raise unknown("coefficient", name, terms)
        if self.name == "function" and "score" not in self.options:
            raise InputError("This result's model was a Python function, which is not saved.")
        family = "correlation" if self.name in FISHER else "dependence"
        spec = {
            "name": family if self.name in METHODS else self.name,
            "method": self.name,
            "against_all": self.reference == "all",
            "coefficients": [place for place, name in enumerate(terms) if name in chosen],
        }
        score = self.options.get("score")
        return Model(json.dumps(spec), arrays, seed=seed, threads=threads, function=score)


def complete_rows(arrays: Sequence[Floats]) -> Any:
    """A mask of the rows with a value in every array, or None if that is all of them."""
    missing = np.logical_or.reduce([np.isnan(values) for values in arrays])
    return ~missing if missing.any() else None


def _labels(series: pl.Series) -> pl.Series:
    plain = series.alias("")
    if plain.dtype.is_nested() or plain.dtype == pl.Object:
        raise InputTypeError(f"The target {series.name!r} is nested, so it has no classes.")
    if plain.dtype in (pl.Categorical, pl.Enum):
        return plain.cast(pl.String)
    return plain.fill_nan(None) if plain.dtype.is_float() else plain


def _classes(series: pl.Series) -> Floats:
    """Each row's place among the sorted classes. Ranking would sort all rows for it."""
    labels = _labels(series)
    if labels.null_count() == labels.len():
        return np.full(labels.len(), np.nan)
    places = labels.drop_nulls().unique().sort().search_sorted(labels)
    return np.where(labels.is_null().to_numpy(), np.nan, places.to_numpy())


def _yes_no(series: pl.Series, positive: object) -> Floats:
    labels = _labels(series)
    classes = labels.drop_nulls().unique().sort().to_list()
    if positive is not None:
        # The command line gives every class as text.
        ones = [label for label in classes if label == positive or str(label) == positive]
        if not ones:
            raise unknown(f"class of {series.name!r}:", positive, map(str, classes))
    else:
        spelled = [str(label).strip().lower().removesuffix(".0") for label in classes]
        yes = next((pair[1] for pair in _YES_NO if set(spelled) <= set(pair)), None)
        if yes is None:
            shown = ", ".join(map(repr, classes[:6])) + ", ..." * (len(classes) > 6)
            raise InputError(
                f"The target {series.name!r} is not yes/no: it holds {shown}. Name the class with "
                f"positive={classes[0]!r} in cm.models.Rate or Logistic (--positive)."
            )
        ones = [label for label, text in zip(classes, spelled, strict=True) if text == yes]
    return labels.is_in(pl.Series(ones, dtype=labels.dtype).implode()).cast(pl.Float64).to_numpy()
