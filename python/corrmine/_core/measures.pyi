from collections.abc import Callable, Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..measures._design import Design

__all__ = ["METHODS", "Groups", "Measure", "fisher_interval", "stretches", "zou_interval"]

type _Floats = NDArray[np.float64]
type _Counts = NDArray[np.uint32]
type _Numbers = tuple[_Floats, _Floats | None]
type _Progress = Callable[[int, int], object] | None

type _Spread = tuple[float, float]
type _Tested = tuple[float, int, str, tuple[float, float], _Spread | None]

METHODS: list[str]

@final
class Groups:
    def __new__(cls, keys: Sequence[NDArray[Any]], rows: int, threads: int) -> Self: ...
    @property
    def firsts(self) -> _Counts: ...
    def numbers(self) -> _Counts: ...
    def largest(self) -> int: ...

@final
class Measure:
    def __new__(
        cls,
        method: str,
        *,
        alpha: float | None = None,
        c: float | None = None,
        mic_e: bool = False,
        k: int | None = None,
        s: float | None = None,
        seed: int = 0,
    ) -> Self: ...
    @property
    def is_signed(self) -> bool: ...
    @property
    def is_ordinal(self) -> bool: ...
    @property
    def is_symmetric(self) -> bool: ...
    def fisher_variance(self, n: float, r: float = 0.0) -> float | None: ...
    def pair(self, x: _Numbers, y: _Numbers, threads: int) -> float: ...
    def test(
        self,
        x: _Numbers,
        y: _Numbers,
        permutations: int | None,
        jackknife: bool,
        threads: int,
        progress: _Progress,
    ) -> _Tested: ...
    def tests(
        self,
        columns: Sequence[_Numbers],
        pairs: Sequence[Sequence[int]],
        permutations: int | None,
        jackknife: bool,
        threads: int,
        progress: _Progress,
    ) -> list[_Tested]: ...
    def estimate(
        self, x: _Numbers, y: _Numbers, design: Design, threads: int
    ) -> tuple[float, int, float, _Spread]: ...
    def designed(
        self,
        columns: Sequence[_Numbers],
        pairs: Sequence[Sequence[int]],
        groups: Groups | None,
        design: Design,
        threads: int,
        progress: _Progress,
    ) -> tuple[_Floats, _Counts]: ...
    def matrix(self, columns: Sequence[_Numbers], threads: int, progress: _Progress) -> _Floats: ...
    def matrix_of_rows(
        self, table: _Floats, width: int, threads: int, progress: _Progress
    ) -> _Floats: ...
    def by_group(
        self,
        pair: tuple[_Numbers, _Numbers],
        sizes: _Counts,
        threads: int,
        progress: _Progress,
    ) -> tuple[_Floats, _Counts]: ...
    def by_key(
        self,
        pair: tuple[_Numbers, _Numbers],
        groups: Groups,
        threads: int,
        progress: _Progress,
    ) -> tuple[_Floats, _Counts]: ...

def fisher_interval(r: float, variance: _Spread, confidence: float) -> tuple[float, float]: ...
def zou_interval(
    r1: float, first: _Spread, r2: float, second: _Spread, confidence: float
) -> tuple[float, float]: ...
def stretches(
    time: _Floats, targets: Sequence[_Floats], threads: int
) -> tuple[str, list[int], _Counts, float]: ...
