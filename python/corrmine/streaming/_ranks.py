"""A rank correlation of rows that are too many to sort.

All rows are counted in a table of 256 by 256 buckets. What the buckets hide, such as ties, is
measured on a sample of them: their exact correlation, less that of their own table. That leaves a
standard error of about 1 / (180 √rows drawn), or 1e-5; and none if all are drawn.
"""

import math

import numpy as np

from .._core import streaming as core
from ..measures import corr
from ..tables import Floats
from ._estimates import Estimate, effective_size
from ._relation import Relation, bucketed
from ._samples import Reservoir

ERROR = 1e-4
"""What is promised: nine standard errors, and over four for the rest of half a target's range."""
_ALMOST_PERFECT = 1 - 1e-12


def estimate(
    relation: Relation, moments: Floats, tables: Floats, edges: tuple[Floats, ...], drawn: Reservoir
) -> Estimate:
    """``tables`` and ``drawn`` are of the same rows as ``moments``."""
    method, drawn = relation.model.name, drawn.settled()
    _, x, y, *rest = drawn.pieces[0]
    weights = rest[0] if rest else None
    value, influence = _of_table(method, tables[0])
    exact = corr(x, y, method, weights=weights) if len(x) > 1 else math.nan
    if drawn.limit == 1:
        value = exact
    else:
        own = np.zeros_like(tables)
        core.add_pairs(bucketed([x, y], edges), weights, own)
        if math.isfinite(hidden := exact - _of_table(method, own[0])[0]):
            value = float(np.clip(value + hidden, -1, 1))
    r = np.clip(value, -_ALMOST_PERFECT, _ALMOST_PERFECT)
    with np.errstate(all="ignore"):
        sandwich = np.nansum(tables[-1] * influence**2) / (tables[0].sum() * (1 - r * r)) ** 2
    normal = core.fisher_variance(method, float(effective_size(moments)))
    return Estimate.known(relation, moments, (value, float(np.arctanh(r))), sandwich, normal)


def _balance(values: Floats, axis: int) -> Floats:
    """The sum before each place, less that after it."""
    return np.asarray(2 * values.cumsum(axis) - values - values.sum(axis, keepdims=True))


@np.errstate(all="ignore")
def _of_table(method: str, table: Floats) -> tuple[float, Floats]:
    """The correlation in a contingency table, and the influence of a row in each cell."""
    shares = table / table.sum()
    rows, columns = shares.sum(1, keepdims=True), shares.sum(0, keepdims=True)
    # Each measure is a ratio of three means over the rows. Kendall's are of pairs of rows.
    if method == "kendall":
        product, first, second = _balance(_balance(shares, 0), 1), 1 - rows, 1 - columns
    else:
        u, v = _balance(rows, 0), _balance(columns, 1)
        product, first, second = u * v, u * u, v * v
    a, b, c = (np.sum(shares * terms) for terms in (product, first, second))
    value = a / np.sqrt(b * c)
    influence = product / np.sqrt(b * c) - value / 2 * (first / b + second / c)
    if method == "kendall":
        return float(value), 2 * influence
    # A row also moves the ranks of the others.
    for axis, own, other, squares in ((0, u, v, b), (1, v, u, c)):
        pull = shares * (other / np.sqrt(b * c) - value * own / squares)
        influence = influence - _balance(pull.sum(1 - axis, keepdims=True), axis)
    return float(value), influence - np.sum(shares * influence)
