"""Rows on a flat of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from .._core.search import Fit
from .._words import listing
from ._columns import TEXT, Columns, Fields
from ._model import MAX_TARGETS, Model, Views, register
from ._sample import Sample, Targets


@dataclass(frozen=True)
class Hyperplane(Model):
    """Rows on a line, plane or hyperplane of their own.

    Parameters
    ----------
    dim : "auto", int or float
        The dimensionality of the equations shown, as for :class:`corrmine.CorrelationModel`.
    """

    dim: Literal["auto"] | int | float = "auto"

    name = "hyperplane"
    subject = "the linear equations among {all}"
    needs = "two or more numeric targets"
    target_counts = (2, MAX_TARGETS)

    def fitted(self) -> Columns:
        return self.paired("thickness") | {"equations": TEXT.listed("; ")}

    def values(self, fit: Fit, inside: Callable[[], Sample]) -> list[Any]:
        from ..clusters import CorrelationModel  # It loads scikit-learn.

        rows, equations = pl.DataFrame(inside().targets), []
        if rows.height > rows.width:
            equations = list(CorrelationModel(dim=self.dim).fit(rows).equations_)
        return [*super().values(fit, inside), equations]

    def sentence(self, targets: Targets, fields: Fields) -> str:
        laws = f" The rows follow {listing(fields['equations'])}." if fields["equations"] else ""
        own, other = self.contrast(*self.both(fields, "thickness"))
        return (
            f"{listing(list(targets))} form a layer of "
            f"thickness {own}, against {other} in {self.others}.{laws}"
        )

    def views(self, count: int) -> Views:
        return {"values": {"straight": True}} if count == 2 else {"flat": {}}


register(Hyperplane())
