"""Tests of a fixed list of subgroups."""

from collections.abc import Sequence

from ..measures._multiple import holm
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
