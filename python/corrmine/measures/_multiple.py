"""The correction of a fixed list of tests."""

from collections.abc import Sequence

import numpy as np


def holm(p_values: Sequence[float | None]) -> list[float]:
    """Holm's correction for a fixed list of tests. One that could not be made counts as 1."""
    raw = np.array([1.0 if p is None else p for p in p_values])
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]
