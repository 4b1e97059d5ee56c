"""The fitted values of given rows, as the fields of a result table."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core.search import Fit
from ..models._columns import Fields
from ..models._model import Model
from ..models._sample import Mask, Sample, Targets
from ..rules import Rule, all_of, mask_of, suited
from ._settings import Settings

Bits = NDArray[np.uint64]
"""A set of rows as the core holds it."""


class _Targeted(Protocol):
    @property
    def targets(self) -> Targets: ...


def by_targets[Item: _Targeted](
    items: Sequence[Item],
) -> Iterator[tuple[Targets, dict[int, Item]]]:
    """The items that share their targets, by their places."""
    groups: dict[Targets, dict[int, Item]] = {}
    for place, item in enumerate(items):
        groups.setdefault(item.targets, {})[place] = item
    return iter(groups.items())


def rows_of(frame: pl.DataFrame, rule: Rule) -> Mask:
    return mask_of(suited(frame, rule), all_of(rule), "where").to_numpy()


def fit_masks(
    model: Model, sample: Sample, masks: Sequence[Mask], settings: Settings, threads: int
) -> list[Fields]:
    """The fields of each mask's rows, among those of ``sample`` that have every target."""
    complete = sample.complete()
    built = model.build(complete, settings.seed, settings.least_rows(complete.rows), threads)
    covers = [pack(mask[sample.present]) for mask in masks]
    return list(
        map(partial(fields_of, model, complete), covers, built.fit(covers, threads), strict=True)
    )


def fields_of(model: Model, complete: Sample, cover: Bits, fit: Fit) -> Fields:
    inside = partial(unpack, cover, complete.rows)
    units = complete.count_units(inside()) if model.roles.has_units else None
    return model.fields(fit, lambda: complete.take(inside()), units)


def unpack(cover: Bits, rows: int) -> Mask:
    return np.unpackbits(cover.astype("<u8").view(np.uint8), count=rows, bitorder="little") > 0


def pack(mask: Mask) -> Bits:
    packed = np.packbits(mask, bitorder="little")
    return np.pad(packed, (0, -len(packed) % 8)).view("<u8").astype(np.uint64)
