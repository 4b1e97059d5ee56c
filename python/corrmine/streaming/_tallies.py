"""A pass over a table, which adds every batch to the sums of some tallies."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl

from ..tables import Floats
from ._batch import Batch, Positions

Sums = dict[str, Any]
"""What a tally has seen of some rows. Those of two sets of rows add up, key by key."""

_KEPT_BYTES = 30 << 20
"""Just under 32 MiB, the most to which glibc raises its threshold for mapping fresh pages."""


class Tally:
    """Something that a pass works out. It travels to the workers, so it holds no rows. Its sums
    are looked up by its identity, so a dataclass must keep that with ``eq=False``."""

    @property
    def columns(self) -> Iterable[str]:
        raise NotImplementedError

    @property
    def where(self) -> pl.Expr | None:
        """True at least for the rows that it needs. A source may then skip the others."""
        return None

    def add(self, sums: Sums, batch: Batch) -> None:
        raise NotImplementedError


def zeros(sums: Sums, key: str, *shape: int) -> Floats:
    """The array under ``key``, which starts at 0."""
    if key not in sums:
        # The moments of a cell then fill one cache line, not two halves.
        spare = np.zeros(math.prod(shape) + 8)
        sums[key] = spare[-spare.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)
    return cast(Floats, sums[key])


def merged(*parts: Sequence[Sums]) -> list[Sums]:
    """The sums of each tally over all parts. Dask may need the parts again, so they stay intact."""
    whole = [dict(sums) for sums in parts[0]]
    for part in parts[1:]:
        for sums, more in zip(whole, part, strict=True):
            sums |= {key: sums[key] + new if key in sums else new for key, new in more.items()}
    return whole


@dataclass(frozen=True)
class Pass:
    tallies: Sequence[Tally]
    schema: dict[str, pl.DataType]
    """The columns that they need."""
    seed: int

    @property
    def where(self) -> pl.Expr | None:
        tests = [test for tally in self.tallies if (test := tally.where) is not None]
        return pl.any_horizontal(tests) if len(tests) == len(self.tallies) else None

    def over(self, batches: Iterable[tuple[pl.DataFrame, Positions]]) -> list[Sums]:
        # Once glibc has freed so large a block it keeps smaller ones. Otherwise each array of each
        # batch comes in fresh pages, which takes longer than the sums.
        np.empty(_KEPT_BYTES, np.uint8)
        whole: list[Sums] = [{} for _ in self.tallies]
        for frame, positions in batches:
            batch = Batch(frame, positions, self.seed)
            for tally, sums in zip(self.tallies, whole, strict=True):
                tally.add(sums, batch)
        return whole
