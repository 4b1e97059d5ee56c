from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from . import clusters, measures, search, streaming

__all__ = [
    "__version__",
    "clusters",
    "measures",
    "oddities",
    "search",
    "sparse_sums",
    "streaming",
    "usable_cores",
]
__version__: str

def oddities(bytes: NDArray[np.uint8], separator: int, threads: int) -> list[bool]: ...
def usable_cores() -> int: ...
def sparse_sums(
    columns: Sequence[NDArray[np.float64]],
    noise: Sequence[float],
    parents: Sequence[tuple[int, int]],
    targets: Sequence[int],
    blocks: Sequence[NDArray[np.uint32]],
    most_terms: int,
    threads: int,
) -> list[tuple[int, int, list[tuple[int, float]]]]: ...
