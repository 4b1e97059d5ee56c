"""A rule in its plainest form that selects the same rows of a table."""

from dataclasses import replace

import numpy as np
import polars as pl

from ..tables import col, get_column
from ._conditions import Condition, OwnCondition, Rule, all_of


def readable(rule: Rule, frame: pl.DataFrame) -> Rule:
    conditions = list(rule)
    for place, condition in enumerate(rule):
        if not isinstance(condition, Condition):
            continue
        others = conditions[:place] + conditions[place + 1 :]
        if condition.op in ("in", "not in") and others:
            conditions[place] = _fewest_levels(condition, others, frame)
        elif condition.op in ("<=", ">=") and condition.kind == "number":
            conditions[place] = _as_switch(condition, get_column(frame, condition.column))
    return tuple(conditions)


def _fewest_levels(
    condition: Condition, others: list[Condition | OwnCondition], frame: pl.DataFrame
) -> Condition:
    """A set without the levels that the other conditions already exclude."""
    levels = col(condition.column).filter(all_of(others)).unique().drop_nulls()
    possible = set(frame.select(levels).to_series())
    listed = [level for level in condition.values if level in possible]
    unlisted = sorted(possible.difference(listed))
    met, unmet = (listed, unlisted) if condition.op == "in" else (unlisted, listed)
    if not met:
        return condition
    if len(met) <= len(listed) or not unmet:
        return replace(condition, op="in" if len(met) > 1 else "=", values=tuple(met))
    return replace(condition, op="not in" if len(unmet) > 1 else "!=", values=tuple(unmet))


def _as_switch(condition: Condition, series: pl.Series) -> Condition:
    """A threshold on a column of zeros and ones as ``= 0`` or ``= 1``."""
    met = [
        v
        for v in (0, 1)
        if (v >= condition.values[0] if condition.op == ">=" else v <= condition.values[0])
    ]
    # The first rows show most other columns for what they are.
    for part in (series.head(64), series):
        values = part.alias("").drop_nulls().cast(pl.Float64).to_numpy()
        if len(met) != 1 or not (np.isnan(values) | (values == 0) | (values == 1)).all():
            return condition
    return replace(condition, op="=", values=tuple(met))
