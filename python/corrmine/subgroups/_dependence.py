"""The default look for rows that depend on each other, and what it says of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from .._core import search as core
from .._words import count, listing
from ..models._model import Model
from ..models._sample import Rows, Sample
from ..rules import Condition, Rule
from ..tables import get_column
from ._caution import Caution
from ._descriptors import Descriptor, descriptor_of

_MOST_TARGETS = 12
"""The columns of a scan that are looked at. Rows that depend on each other show it in most."""

_WORDS = {
    "units": ("Rows with the same {names} resemble each other: {units}", "groups={names!r}"),
    "series": ("Rows resemble their neighbours in the order of {names}", "time={names!r}"),
    "places": ("Rows resemble their neighbours in {names}", "groups= with a column of areas"),
    "copies": ("Rows are repeated: {units} differ", "groups= with a column of ids"),
    "position": ("Rows resemble their neighbours in the table's order", "groups= or time="),
}


def usable(frame: pl.DataFrame, names: Sequence[str], threads: int) -> list[Descriptor]:
    """Those of the columns that can line rows up."""
    each = (descriptor_of(get_column(frame, name), threads) for name in names)
    return [descriptor for descriptor in each if not isinstance(descriptor, str)]


def look(
    table: core.Descriptors,
    names: Sequence[str],
    sample: Sample,
    rows: Rows,
    model: Model,
    threads: int,
) -> tuple[Sample, str | None]:
    """``sample`` with the clusters that its ``rows`` show, and a sentence on them.

    ``table`` holds the columns with these ``names``, on those rows.
    """
    part, design = sample.take(rows), sample.design
    targets = model.signals(part)
    found = table.dependence(targets[:: -(-len(targets) // _MOST_TARGETS)], part.design, threads)
    patterns, sentences = [], []
    for kind, columns, codes, effect in found:
        clusters = codes
        if len(codes) < sample.rows:
            clusters = np.zeros(sample.rows, np.uint32)
            clusters[rows] = codes
        has_units = design.units is None and kind in ("units", "copies")
        units = clusters if has_units else design.units
        design = replace(design, clusters=(*design.clusters, (clusters, False)), units=units)
        used = [names[column] for column in columns]
        what, setting = _WORDS["position" if kind == "series" and not used else kind]
        number = np.count_nonzero(np.bincount(codes)) if "{units}" in what else 0
        units_named = count(int(number), "unit" if used else "row")
        patterns.append(f"{what.format(names=listing(used), units=units_named)}.")
        sentences.append(
            f"{patterns[-1]} Variances were widened to match, "
            f"about {effect:,.{int(effect < 10)}f}-fold for a subgroup that follows this pattern. "
            f"To state it, pass {setting.format(names=used[0] if len(used) == 1 else used)}."
        )
    if not found:
        return sample, None
    return replace(sample, design=design), Caution(
        " ".join([*sentences, "independent=True skips this check."]),
        " ".join([*patterns, "The tests allow for that."]),
    )


def along(
    rules: Sequence[Rule], frame: pl.DataFrame, sample: Sample, model: Model, threads: int
) -> tuple[Sample, str | None]:
    """As :func:`look`, in the columns that these rules use. No others can line up with them."""
    rows = sample.present
    complete = sample.take(rows).rows
    if model.roles.independent or not complete:
        return sample, None
    used = (
        [condition.column] if isinstance(condition, Condition) else condition.test.meta.root_names()
        for rule in rules
        for condition in rule
    )
    names = [name for name in dict.fromkeys(n for names in used for n in names) if name in frame]
    descriptors = usable(frame, names, threads)
    arrays = [d.array for d in descriptors]
    arrays = [(a[0][rows], a[1]) if isinstance(a, tuple) else a[rows] for a in arrays]
    table = core.Descriptors(arrays, [0] * len(arrays), complete, threads)
    return look(table, [d.name for d in descriptors], sample, rows, model, threads)
