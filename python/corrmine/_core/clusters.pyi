from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

type _Work = tuple[NDArray[np.float64], int, Callable[[int, int], object] | None]
type _Labels = NDArray[np.int32]
type _Form = tuple[list[float], list[float], float, float]

__all__ = ["copac", "four_c", "lmclus", "mixture", "moments", "nearest", "orclus"]

def moments(
    work: _Work, members: NDArray[np.intp] | None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def mixture(work: _Work, most: int, seed: int) -> tuple[_Labels, list[_Form], list[float]]: ...
def nearest(work: _Work, forms: list[_Form], offsets: list[float]) -> _Labels: ...
def four_c(
    work: _Work, eps: float | None, min_samples: int, delta: float, max_dim: int, kappa: float
) -> tuple[_Labels, float]: ...
def copac(
    work: _Work,
    neighbours: int,
    alpha: float,
    eps: float | None,
    tilt: float | None,
    min_samples: int,
) -> tuple[_Labels, _Labels, float]: ...
def orclus(
    work: _Work, clusters: int, dim: int, runs: int, seed: int
) -> tuple[_Labels, list[_Form]]: ...
def lmclus(
    work: _Work, max_dim: int, min_size: int, sensitivity: float, sampling_level: int, seed: int
) -> _Labels: ...
