"""Tests of a fixed list of subgroups."""

from collections.abc import Sequence

import numpy as np

from ..models._columns import Fields

ALPHA = 0.05


def replication(found: Sequence[Fields], fresh: Sequence[Fields]) -> list[Fields]:
    """``p_adjusted`` and ``replicated``, given each subgroup's fields in the search and on rows
    that it has not seen."""
    adjusted = holm([fields["p_value"] for fields in fresh])
    same = ((a.get("z") or 0) * (b.get("z") or 0) >= 0 for a, b in zip(found, fresh, strict=True))
    return [
        {"p_adjusted": p_value, "replicated": p_value < ALPHA and same_side}
        for p_value, same_side in zip(adjusted, same, strict=True)
    ]


def holm(p_values: Sequence[float | None]) -> list[float]:
    """Holm's correction for a fixed list of tests. One that could not be made counts as 1."""
    raw = np.array([1.0 if p is None else p for p in p_values])
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]
