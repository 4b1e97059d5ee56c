"""What each model reports of a subgroup, from the moments of its two sides."""

import math
from collections.abc import Sequence

import numpy as np

from .._core import streaming as core
from .._core.search import Fit
from ..tables import Floats
from ._estimates import Estimate
from ._relation import ROWS, UU, WEIGHT, Relation, U, V

_FEWEST_IN_ARM = 5
"""As in memory: the rows that each arm of each side needs, for its spread to be known."""


@np.errstate(all="ignore")
def fit(
    relation: Relation,
    origins: Sequence[Sequence[float]],
    arms: Floats,
    estimates: Sequence[Estimate],
    whole: Floats,
    test: core.Comparison,
) -> Fit:
    """``arms`` has the moments of each side, for the controls and for the treated. But for an
    effect, all rows are controls."""
    model, sides = relation.model, arms.sum(0)
    is_plain = not (model.roles.weights or model.name == "effect")
    difference = estimates[0].tested - estimates[1].tested
    variance = sum(e.normal_variance if is_plain else e.variance for e in estimates)
    z: float = difference / np.sqrt(variance)
    p_value, interval = test.p_value, np.array(test.interval)
    values = [[estimate.value] for estimate in estimates]
    if relation.statistic == "correlation":
        interval = np.array(test.zou_interval)
    elif relation.statistic == "mean":
        means = [relation.centres[0] + relation.units[0] * e.value for e in estimates]
        values, interval = [[mean] for mean in means], interval * relation.units[0]
        if is_plain:
            rows, total, squares = whole[[WEIGHT, U, UU]]
            variance = (squares - total**2 / rows) / (rows - (model.name == "mean"))
            z = difference / np.sqrt(variance * np.sum(1 / sides[:, ROWS]))
        if is_plain and model.name == "rate" and sides[:, ROWS].all():
            exact, (low, high) = core.compare_rates(means, sides[:, ROWS].tolist())
            if model.roles.groups:
                exact, low, high = max(exact, p_value), min(low, *interval), max(high, *interval)
            p_value, interval = exact, np.array([low, high])
        if model.reference == "all":
            share = sides[1, WEIGHT] / whole[WEIGHT]
            values[1], interval = [means[0] + (means[1] - means[0]) * share], interval * share
            z *= np.sqrt(share) if is_plain else 1
    else:
        unit = relation.units[1] / relation.units[0]
        interval *= unit
        for side, estimate in enumerate(estimates):
            slope = estimate.value * unit
            if model.name == "slope":
                x, y = _means(relation, origins[side], sides[side])
                values[side] = [slope, y - slope * x]
                continue
            control, treated = (_means(relation, origins[side], arm[side])[1] for arm in arms)
            is_known = arms[:, side, ROWS].min() >= _FEWEST_IN_ARM
            margin = test.margins[side] * unit if is_known else math.nan
            sizes = arms[::-1, side, ROWS]
            values[side] = [slope, slope - margin, slope + margin, treated, control, *sizes, 0]
            z = z if is_known else math.nan
    if not np.isfinite(z):
        z, p_value, interval = math.nan, math.nan, interval * math.nan
    is_perfect = model.is_correlation and any(abs(e.value) == 1 for e in estimates)
    size, (low, high) = int(sides[0, ROWS]), interval
    return Fit(size, abs(z), math.nan if is_perfect else z, p_value, (low, high), *values)


def _means(relation: Relation, origin: Sequence[float], moments: Floats) -> Floats:
    scores = moments[[U, V]] / moments[WEIGHT] + origin
    return np.asarray(relation.centres + scores * relation.units)
