"""The targets' values, and the ways of reading a column as one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError, InputTypeError, unknown
from ..measures._design import Design
from ..tables import Floats, as_numbers, group, require_numeric

Targets = tuple[str, ...]
Mask = NDArray[np.bool_]
Rows = Mask | slice
Reading = Literal["number", "metric", "rank", "yes/no", "class"]
"""A number keeps its value, a metric only its distances, and a rank only its order."""

_YES_NO = [("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("0", "1")]


@dataclass(frozen=True)
class Sample:
    """All that a model knows of each row. Every choice of rows goes through :meth:`take`."""

    targets: Mapping[str, Floats]
    """With NaN where a value is missing."""
    design: Design = field(default_factory=Design)

    @property
    def names(self) -> Targets:
        return tuple(self.targets)

    @property
    def arrays(self) -> list[Floats]:
        return list(self.targets.values())

    @property
    def rows(self) -> int:
        return len(next(iter(self.targets.values())))

    @cached_property
    def present(self) -> Rows:
        """The rows with a value in every target; a slice, which copies nothing, if that is all."""
        missing = np.logical_or.reduce([np.isnan(values) for values in self.arrays])
        return ~missing if missing.any() else slice(None)

    def select(self, names: Sequence[str]) -> Sample:
        return Sample({name: self.targets[name] for name in names}, self.design)

    def take(self, rows: Rows) -> Sample:
        # Positions are several times as quick to index by as a mask.
        at = rows if isinstance(rows, slice) else np.flatnonzero(rows)
        return Sample(
            {name: values[at] for name, values in self.targets.items()}, self.design.take(at)
        )

    def count_units(self, rows: Mask) -> int | None:
        units = self.design.units
        return None if units is None else int(np.count_nonzero(np.bincount(units.compress(rows))))

    def complete(self) -> Sample:
        return self.take(self.present)


def read_target(series: pl.Series, reading: Reading, positive: object = None) -> Floats:
    """One target as floats, with NaN where it is missing. ``positive`` is the class for yes."""
    if reading == "yes/no":
        return _yes_no(series, positive)
    if reading == "class":
        return _classes(series)
    try:
        require_numeric(series, "target", ordered=reading != "number")
    except InputTypeError as error:
        is_text = series.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum)
        advice = " The models for classes are rate, logistic and bayes_net."
        raise InputTypeError(f"{error}{advice * is_text}") from None
    if reading == "rank":
        return ordered_values(series)
    if reading == "number":
        return np.ascontiguousarray(series.alias("").cast(pl.Float64).to_numpy())
    floats, lost = as_numbers(series.alias(""), series.name)
    return floats if lost is None else floats - np.nanmin(floats) + lost


def ordered_values(series: pl.Series) -> Floats:
    """Floats in the order of ``series``, with NaN for missing: ranks where floats would round."""
    floats, lost = as_numbers(series.alias(""), series.name)
    if lost is None:
        return floats
    return np.where(np.isnan(floats), np.nan, group([series], threads=1)[0].numbers())


def is_constant(values: Floats) -> bool:
    """Whether all values are equal, or all missing. Most columns show otherwise at once."""
    same = np.isnan if math.isnan(values[0]) else values[0].__eq__
    return bool(np.all(same(values[:64])) and np.all(same(values)))


def _labels(series: pl.Series) -> pl.Series:
    plain = series.alias("")
    if plain.dtype.is_nested() or plain.dtype == pl.Object:
        raise InputTypeError(f"The target {series.name!r} is nested, so it has no classes.")
    if plain.dtype.base_type() in (pl.Categorical, pl.Enum):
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
