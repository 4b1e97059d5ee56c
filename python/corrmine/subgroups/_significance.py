"""Tests of a fixed list of subgroups."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from ..measures._multiple import holm
from ..models._columns import Fields
from ..models._sample import Sample
from ._fitting import rows_of

ALPHA = 0.05


def replication(found: Sequence[Any], fresh: Sequence[Fields], frame: pl.DataFrame) -> list[Fields]:
    """``p_adjusted`` and ``replicated``, given the subgroups ``found``, and their fields on rows of
    ``frame`` that the search has not seen."""
    adjusted = holm([fields["p_value"] for fields in fresh])

    def agrees(subgroup: Any, fields: Fields) -> bool:
        def inside() -> Sample:
            sample: Sample = subgroup.spec.read(frame, subgroup.targets)
            return sample.take(rows_of(frame, subgroup.conditions)).complete()

        return bool(subgroup.spec.agrees(subgroup.fields, fields, inside))

    return [
        {"p_adjusted": p_value, "replicated": p_value < ALPHA and agrees(subgroup, fields)}
        for p_value, subgroup, fields in zip(adjusted, found, fresh, strict=True)
    ]
