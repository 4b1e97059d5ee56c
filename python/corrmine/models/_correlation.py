"""An unusual correlation or dependence of two targets, by any method of ``corr``."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._core.measures import Measure
from ..measures import METHODS
from ..measures._methods import takes_labels
from ._columns import FLAG, FRACTION, Columns, Fields
from ._model import ALL_ROLES, EITHER, Model, Views, register
from ._sample import Reading, Sample, Targets

_NAMES = {
    "pearson": "the Pearson correlation",
    "spearman": "the Spearman correlation",
    "kendall": "the Kendall correlation",
    "kendall_a": "Kendall's tau-a",
    "kendall_c": "Kendall's tau-c",
    "gamma": "Goodman and Kruskal's gamma",
    "somers_d": "Somers' D",
    "somers_d_symmetric": "symmetric Somers' D",
    "hoeffding": "Hoeffding's D",
    "distance": "the distance correlation",
    "mic": "the MIC",
    "hsic": "the HSIC",
    "rdc": "the RDC",
    "xi": "Chatterjee's xi",
    "polychoric": "the polychoric correlation",
    "polyserial": "the polyserial correlation",
    "cramers_v": "Cramér's V",
    "eta": "the correlation ratio",
}


@dataclass(frozen=True)
class Dependence(Model):
    """Any measure. Its z comes from random splits, as most have no formula for their spread."""

    method: str

    references = EITHER
    statistic = "corr"
    has_profile = True
    quantity = "correlation"
    is_correlation = True
    is_calibrated = True

    def __post_init__(self) -> None:
        measure = Measure(self.method)
        like = "spearman" if measure.is_ordinal else "pearson"
        vars(self).update(  # Frozen, so it takes no plain assignment.
            name=self.method,
            subject=_NAMES.get(self.method, self.method) + " of {all}",
            is_symmetric=measure.is_symmetric,
            exact_by=like,
            screened_by=like if measure.is_signed else "",
        )

    @property
    def options(self) -> dict[str, Any]:
        return {}

    def reading(self, last: bool) -> Reading:
        if takes_labels(self.method, last):
            return "class"
        return "rank" if Measure(self.method).is_ordinal else "metric"

    def spec(self, targets: Targets) -> dict[str, Any]:
        return super().spec(targets) | {"name": "dependence", "method": self.method}

    def fitted(self) -> Columns:
        return self.paired("corr", FRACTION)

    def amount(self, value: float) -> str:
        return f"{value:z.2f}"

    def views(self, count: int) -> Views:
        measure = Measure(self.method)
        linear = measure.is_signed and not measure.is_ordinal
        values = {"values": {"straight": linear, "ordinal": measure.is_ordinal}}
        ranks = {"ranks": {"straight": measure.is_signed}}
        return values if takes_labels(self.method, 0) else values | ranks


@dataclass(frozen=True)
class Correlation(Dependence):
    """A measure whose z is Fisher's."""

    references = ("rest",)
    has_interval = True
    honours = ALL_ROLES
    is_calibrated = False

    def spec(self, targets: Targets) -> dict[str, Any]:
        return {"name": "correlation", "method": self.method}

    def scan_columns(self) -> Columns:
        return {"corr_all": FRACTION, "reversal": FLAG}

    def scan_fields(self, sample: Sample, records: Sequence[Fields], threads: int) -> list[Fields]:
        pair = [(values, None) for values in sample.arrays]
        values, _ = Measure(self.method).designed(
            pair, [(0, 1)], None, sample.design, threads, None
        )
        return [self.beside_whole(float(values[0]), sample.rows, record) for record in records]

    def beside_whole(self, whole: float, rows: int, record: Fields) -> Fields:
        signs = _sign(whole, rows) * _sign(record["corr"], record["size"])
        return {"corr_all": whole, "reversal": signs < 0}

    def sentence(self, targets: Targets, fields: Fields) -> str:
        text = super().sentence(targets, fields)
        if fields.get("reversal"):
            text += f" Its sign is opposite to the whole table's {fields['corr_all']:.2f}."
        return text


def _sign(r: float | None, rows: int) -> float:
    """0 within two standard errors of no correlation."""
    return 0 if r is None or abs(r) * math.sqrt(rows) < 2 else math.copysign(1, r)


register(*map(Dependence, METHODS), *map(Correlation, ("pearson", "spearman", "kendall")))
