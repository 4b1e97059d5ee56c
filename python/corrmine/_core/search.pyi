from collections.abc import Callable, Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from ..measures._design import Design
from ..subgroups._screen import Columns
from ..subgroups._settings import Resolved
from ..subgroups._windows import Windows

__all__ = [
    "Descriptors",
    "Fit",
    "Model",
    "Profiler",
    "count_estimands",
    "drivers",
    "order",
    "screen",
    "screen_nanos",
    "wilson",
]

_Floats = NDArray[np.float64]
_Bits = NDArray[np.uint64]
_Tasks = Sequence[tuple[Model, Sequence[int]]]
_Report = Callable[[int, int], object] | None
_Term = tuple[int, str, list[int], float | None, float | None]
_Found = tuple[list[_Term], _Bits, Fit, str | None, float, float, int | None, bool]

def order(findings: Sequence[tuple[str, bool, float, float]], top: int) -> list[int]: ...
def count_estimands(model: Model, threads: int) -> int: ...
def drivers(
    descriptors: Descriptors,
    model: Model,
    excluded: Sequence[int],
    settings: Resolved,
    terms: Sequence[tuple[int, _Bits, _Bits, float]],
    threads: int,
) -> list[tuple[int, str | None, float, int | None]] | None: ...
def screen(
    descriptors: Descriptors, columns: Columns, threads: int, progress: _Report
) -> NDArray[np.float32]: ...
def screen_nanos(columns: Columns, rows: int, descriptors: int) -> float: ...
def wilson(rate: float, rows: float) -> tuple[float, float]: ...

@final
class Fit:
    def __new__(
        cls,
        size: int,
        score: float,
        z: float,
        p_value: float,
        interval: tuple[float, float] | None,
        own: Sequence[float],
        reference: Sequence[float],
    ) -> Fit: ...
    def __getnewargs__(self) -> tuple[object, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def score(self) -> float: ...
    @property
    def z(self) -> float: ...
    @property
    def p_value(self) -> float: ...
    @property
    def interval(self) -> tuple[float, float] | None: ...
    @property
    def own(self) -> list[float]: ...
    @property
    def reference(self) -> list[float]: ...

@final
class Model:
    def __new__(
        cls,
        spec: str,
        targets: Sequence[_Floats],
        *,
        seed: int,
        threads: int,
        function: Callable[[_Floats, _Floats], float] | None = None,
        design: Design | None = None,
    ) -> Model: ...
    def fit(self, covers: Sequence[_Bits], threads: int) -> list[Fit]: ...

@final
class Profiler:
    def __new__(
        cls, spec: str, targets: Sequence[_Floats], design: Design, seed: int, threads: int
    ) -> Profiler: ...
    def curve(
        self, windows: Windows, band: bool, threads: int, progress: _Report
    ) -> tuple[_Floats, _Floats, _Floats]: ...

@final
class Descriptors:
    def __new__(
        cls,
        columns: Sequence[
            _Floats | tuple[NDArray[np.uint32] | NDArray[np.uint8], NDArray[np.uint32]]
        ],
        precisions: Sequence[int],
        rows: int,
        threads: int,
    ) -> Descriptors: ...
    def dependence(
        self, targets: Sequence[_Floats], known: Design, threads: int
    ) -> list[tuple[str, list[int], NDArray[np.uint32], float]]: ...
    def workload(
        self, model: Model, excluded: Sequence[int], settings: Resolved
    ) -> tuple[float, float, float]: ...
    def search(
        self, tasks: _Tasks, settings: Resolved, threads: int, progress: _Report
    ) -> list[tuple[list[_Found], int, int]]: ...
    def shuffle(
        self,
        tasks: _Tasks,
        settings: Resolved,
        shuffles: tuple[int, int],
        threads: int,
        progress: _Report,
    ) -> list[float]: ...
