from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from ..streaming._estimates import Estimate

__all__ = [
    "CONFIDENCE",
    "LARGEST_SET",
    "LEAST_SHARE",
    "SLACK",
    "Comparison",
    "add_moments",
    "add_pairs",
    "add_sides",
    "buckets",
    "compare_rates",
    "draws",
    "fisher_variance",
    "linearise",
    "ln_tries",
    "places",
    "selected",
]

CONFIDENCE: float
SLACK: float
LEAST_SHARE: float
LARGEST_SET: int

_Floats = NDArray[np.float64]
_Codes = NDArray[np.uint16]
_Interval = tuple[float, float]

def draws(positions: NDArray[np.uint64], seed: int) -> _Floats: ...
def buckets(values: _Floats, edges: _Floats) -> _Codes: ...
def places(hashes: NDArray[np.uint64], known: NDArray[np.uint64]) -> _Codes: ...
def add_moments(
    scores: Sequence[_Floats], weights: _Floats | None, histograms: Sequence[tuple[_Codes, _Floats]]
) -> None: ...
def add_sides(
    scores: Sequence[_Floats],
    weights: _Floats | None,
    cells: _Codes,
    origins: Sequence[Sequence[float]],
    sums: _Floats,
) -> None: ...
def add_pairs(codes: Sequence[_Codes], weights: _Floats | None, tables: _Floats) -> None: ...
def linearise(statistic: str, moments: _Floats) -> _Floats: ...
def fisher_variance(method: str, rows: float) -> float: ...
def compare_rates(rates: Sequence[float], sizes: Sequence[float]) -> tuple[float, _Interval]: ...
def ln_tries(columns: int, terms: Sequence[tuple[int, int]]) -> float: ...
def selected(
    difference: float, p_value: float, interval: _Interval, test: Sequence[float]
) -> tuple[float, float, _Interval]: ...

@final
class Comparison:
    def __new__(
        cls,
        estimates: Sequence[Estimate],
        pooled: float,
        clusters: Sequence[Sequence[Sequence[float]]],
    ) -> Comparison: ...
    @property
    def p_value(self) -> float: ...
    @property
    def ln_tail(self) -> float: ...
    @property
    def interval(self) -> _Interval: ...
    @property
    def zou_interval(self) -> _Interval: ...
    @property
    def margins(self) -> list[float]: ...
