"""Rows on a flat of their own."""

import re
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

    def agrees(self, found: Fields, fresh: Fields, inside: Callable[[], Sample]) -> bool:
        """Whether it is thin again, and no term of its equations has changed its sign."""

        def signs(equations: list[str], name: str) -> list[list[str]]:
            term = rf" ([-+]) (?:[\d.e+-]+\W)?{re.escape(name)} [-+=]"
            return [re.findall(term, equation) for equation in equations]

        return self.same_side(found, fresh, "thickness") and not any(
            before and after and before != after
            for name in inside().names
            for before, after in zip(
                *(signs(f["equations"], name) for f in (found, fresh)), strict=False
            )
        )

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
