"""The report of a clustering."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._checks import whole
from .._words import count, listing
from .._writing import Path, check_writable
from ..plots import _clusters
from ..plots._canvas import Floats
from ..plots._cluster import draw_one
from ..plots._clustering import Clustering
from ..plots._overview import MAX_FINDINGS
from ..rules import column_code, filter_code, sql_float, sql_name
from ._page import Finding, Page, picture

_MOST_EQUATIONS = 12
_SHAPES = {0: "one point", 1: "a line", 2: "a plane"}
_GLOSSARY = {
    "Cluster": "Rows that obey the same linear equations, and so lie on one line, plane or "
    "hyperplane. Rows that fit no cluster are noise.",
    "Dimension": "How many columns are free to vary. The equations fix the others.",
    "σ": "The typical distance of a cluster's rows from its line or plane, in the columns' units.",
    "± and R²": "How tightly an equation holds: the typical miss, in the units of its first "
    "column, and the share of that column's variance that the other terms account for. Below 0.9 "
    "it is a loose trend, and no law.",
    "Residual": "By how much a row misses an equation. An even band around zero bears the equation "
    "out; an arch or a fan shows where it fails.",
}


class _Band(NamedTuple):
    """The rows in which a weighted sum of columns lies from ``low`` to ``high``."""

    weights: dict[int, float]
    low: float
    high: float


def clusters_report(fitted: Any, X: Any, path: Path, *, top: int = 20) -> None:
    """Write each cluster with a plain sentence, its plot, and a Polars and an SQL filter.

    Parameters
    ----------
    fitted : clusterer or CorrelationModel
    X : table or array
        The rows it was fitted on, or new rows, which get their clusters from ``predict``.
    path : str or path
    top : int
        The most clusters to include, up to 200.
    """
    whole("top", top, 1, MAX_FINDINGS)
    check_writable(path)
    found = Clustering.of(fitted, X)
    total, noise = len(found.models), int((found.labels < 0).sum())
    verdict = (
        f"{count(total, 'cluster')} in {count(len(found.rows), 'row')}; {noise:,} fit no cluster."
        if total
        else f"No cluster was found in {count(len(found.rows), 'row')}."
    )
    verdict = " ".join([verdict, *found.remarks])
    overview = picture(
        lambda ax: _clusters.draw_all(found, None, ax),
        "All clusters, with their lines and planes",
        _clusters.size_for(found),
    )
    notes = [f"Found by {type(fitted).__name__} in the columns {listing(found.names)}."]
    if total > top:
        notes.insert(0, f"These are the {top} largest of {total:,} clusters.")
    findings = [_finding(found, number) for number in range(min(total, top))]
    subject = listing(found.names) if len(found.names) <= 6 else f"{len(found.names)} columns"
    title = f"Linear equations among {subject}"
    glossary = _GLOSSARY if total else {}
    Page(title, verdict, findings, [overview], notes, glossary, "Cluster {}:").write(path)


def _finding(found: Clustering, number: int) -> Finding:
    model, inside = found.models[number], found.labels == number
    size, laws = int(inside.sum()), model.equations_
    shape = _SHAPES.get(model.dim_, f"a flat of {model.dim_} dimensions")
    loose = model._is_loose
    claim = (
        f"{'loosely around' if loose else 'on'} {shape}"
        if laws
        else "together, but obey no equation"
    )
    sentence = (
        f"Cluster {number} has {count(size, 'row')} ({size / len(inside):.1%}) that lie {claim}"
        + (f", where {listing(model._lines(_MOST_EQUATIONS))}." if laws else ".")
    )
    facts = [("Rows", f"{size:,} of {len(inside):,}"), ("Dimension", str(model.dim_))]
    facts += [("σ", f"{model.sigma_:.3g}")] * bool(laws)
    draw = partial(draw_one, found=found, number=number)
    pictures = [picture(draw, f"Cluster {number} against the other rows")]
    if laws:
        pictures.append(picture(partial(draw, residuals=True), f"Residuals of cluster {number}"))
    heading = (
        "; ".join(laws)
        if 0 < len(laws) <= 3
        else count(len(laws), "equation")
        if laws
        else "No equations"
    )
    if not size:
        return Finding(number, heading, sentence, facts, remark="No row of this table is in it.")
    bands = _bands(model, found.rows[inside])
    selected = np.ones(len(inside), bool)
    for band in bands:
        sums = _weighted(found.rows, band.weights)
        selected &= (band.low <= sums) & (sums <= band.high)
    how = "fit its equations as closely" if laws else "lie in the same ranges"
    others = count(int((selected & ~inside).sum()), "other row")
    code = [f"({_sum(b, found, sql=False)}).is_between({b.low!r}, {b.high!r})" for b in bands]
    sql = [
        f"{_sum(b, found, sql=True)} BETWEEN {sql_float(b.low)} AND {sql_float(b.high)}"
        for b in bands
    ]
    return Finding(
        number,
        heading,
        sentence,
        facts,
        pictures=pictures,
        remark=f"The filter selects the cluster's {count(size, 'row')}, and {others} that {how}.",
        code=filter_code(code),
        sql=" AND ".join(sql),
    )


def _bands(model: Any, members: Floats) -> list[_Band]:
    """For each equation, a narrow band with short numbers that holds every member."""
    equations = model.coefficients_ if len(model.coefficients_) else np.eye(members.shape[1])
    spread, bands = members.std(axis=0), []
    for exact in equations:
        reach = np.abs(exact) * spread
        noise = max(float((members @ exact).std()), 1e-6 * float(reach.max()))
        kept = np.flatnonzero((exact == 1) | (reach > 0.1 * noise))
        # Each weight keeps the digits that move the sum by more than a tenth of its scatter.
        digits = 2 + np.ceil(np.log10(np.maximum(reach, noise or 1) / (noise or 1))).astype(int)
        weights = {int(c): float(f"{exact[c]:.{digits[c]}g}") for c in kept}
        sums = _weighted(members, weights)
        # The margin covers an engine that adds in another order.
        magnitude = float(_weighted(np.abs(members), {c: abs(w) for c, w in weights.items()}).max())
        margin = max(0.005 * float(np.ptp(sums)), 1e-5 * reach.max(), 1e-12 * magnitude, 1e-300)
        step = Decimal(1).scaleb(Decimal(margin).adjusted())
        low = Decimal(sums.min() - margin).quantize(step, ROUND_FLOOR)
        high = Decimal(sums.max() + margin).quantize(step, ROUND_CEILING)
        bands.append(_Band(weights, float(low), float(high)))
    return bands


def _weighted(rows: Floats, weights: dict[int, float]) -> Floats:
    return np.asarray(sum(weight * rows[:, column] for column, weight in weights.items()))


def _sum(band: _Band, found: Clustering, sql: bool) -> str:
    """The band's sum as source, in double precision whatever types the columns have."""
    terms = []
    for column, weight in band.weights.items():
        name = found.names[column]
        value = (
            f"CAST({sql_name(name)} AS DOUBLE PRECISION)"
            if sql
            else f"{column_code(name)}.cast(float)"
        )
        factor = "" if abs(weight) == 1 else f"{sql_float(abs(weight))} * "
        terms.append(f"{'-' if weight < 0 else '+'} {factor}{value}")
    return " ".join(terms).removeprefix("+ ")
