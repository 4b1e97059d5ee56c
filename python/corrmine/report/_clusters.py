"""The report of a clustering."""

from functools import partial
from typing import Any

from .._checks import whole
from .._words import count, listing
from .._writing import Path, check_writable
from ..plots import _clusters
from ..plots._cluster import draw_one
from ..plots._clustering import Clustering
from ..plots._overview import MAX_FINDINGS
from ._filters import near_flat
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
    heading = count(len(laws), "equation") if len(laws) > 3 else "; ".join(laws) or "No equations"
    if not size:
        return Finding(number, heading, sentence, facts, remark="No row of this table is in it.")
    code, sql, selected = near_flat(model, found.rows, inside, found.names)
    how = "fit its equations as closely" if laws else "lie in the same ranges"
    others = count(int((selected & ~inside).sum()), "other row")
    return Finding(
        number,
        heading,
        sentence,
        facts,
        pictures=pictures,
        remark=f"The filter selects the cluster's {count(size, 'row')}, and {others} that {how}.",
        code=code,
        sql=sql,
    )
