"""Rules that pick out the rows of each cluster."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from .._runtime import ProgressOption, Report, one_interrupt, reporting, share_of
from ..errors import InputError, LimitError
from ..io import as_frame
from ..models._mean import Membership
from ..models._sample import Sample
from ..rules import OwnConditions, sql_of, text_of
from ..tables import Table, as_series, get_column
from ._descriptors import Choice
from ._settings import Settings
from ._study import Study
from ._workers import Workers

MAX_CLUSTERS = 1000
_NOISE = -1
_MOST_MEMBERSHIPS = 32_000_000
"""Rows times clusters that are searched at once. Each takes eight bytes."""
_SCHEMA = {
    "size": pl.Int64,
    "description": pl.String,
    "precision": pl.Float64,
    "recall": pl.Float64,
    "f1": pl.Float64,
    "sql": pl.String,
}


@one_interrupt()
def describe(
    data: Table,
    labels: Any,
    *,
    descriptors: Any = None,
    exclude: Any = (),
    conditions: OwnConditions = None,
    depth: int = Settings.depth,
    beam_width: int = 20,
    bins: int = 32,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> pl.DataFrame:
    """For each cluster, the rule that best picks out its rows, by F1 score.

    Parameters
    ----------
    data : table or path
    labels : column name, or one label for each row
        Such as a clusterer's ``labels_``. Rows labelled -1 or null are in no cluster.
    descriptors, exclude, conditions, depth, beam_width, bins, n_jobs, progress
        As for :func:`mine`.

    Returns
    -------
    polars.DataFrame
        One row for each cluster: ``cluster``, its ``size``, the rule's ``description``,
        ``precision``, ``recall`` and ``f1``, and the rule in ``sql``, which ``pl.sql_expr`` reads.

    Examples
    --------
    >>> import corrmine as cm
    >>> cm.describe(cm.datasets.iris(), "species").row(0, named=True)["f1"]
    1.0
    """
    frame = as_frame(data)
    series = get_column(frame, labels) if isinstance(labels, str) else as_series(labels, "labels")
    if series.len() != frame.height:
        raise InputError(f"There are {series.len():,} labels for {frame.height:,} rows.")
    own = [labels] if isinstance(labels, str) else []
    choice = Choice(descriptors, exclude, conditions)
    series = series.alias("cluster")
    clusters = series.drop_nulls().unique().sort()
    if series.dtype.is_numeric():
        numbers = clusters.cast(pl.Float64)
        clusters = clusters.filter(numbers.is_not_nan() & (numbers != _NOISE))
    if clusters.is_empty() or series.n_unique() < 2:
        raise InputError("The labels hold no cluster with other rows to tell it from.")
    if clusters.len() > MAX_CLUSTERS:
        raise LimitError(f"{clusters.len():,} clusters are past the limit of {MAX_CLUSTERS:,}.")

    settings = Settings(
        top=MAX_CLUSTERS,
        depth=depth,
        beam_width=beam_width,
        bins=bins,
        min_size=1,
        direction="higher",
    )
    step = max(1, _MOST_MEMBERSHIPS // frame.height)
    model = Membership().against(None)
    study = Study.of(frame, Sample({}), model, settings, choice, own, n_jobs)
    records: list[tuple[Any, ...]] = []
    with reporting(progress, "Describing") as report:
        for start in range(0, clusters.len(), step):
            batch = clusters.slice(start, step)
            members = [series.eq_missing(batch.slice(place, 1)) for place in range(batch.len())]
            part = share_of(report, start / clusters.len(), batch.len() / clusters.len())
            records += _rules(study, members, part)
    return pl.DataFrame(records, schema=_SCHEMA, orient="row").insert_column(0, clusters)


def _rules(
    study: Study, members: list[pl.Series], report: Report | None
) -> Iterator[tuple[Any, ...]]:
    """A row of ``_SCHEMA`` for each mask in ``members``."""
    marks = {str(place): mask.cast(pl.Float64).to_numpy() for place, mask in enumerate(members)}
    study = replace(study, search=replace(study.search, sample=Sample(marks), barred={}, per_set=1))
    with Workers(study.search, study.threads, report) as workers:
        batches = study.batches([(name,) for name in marks], workers.distributed)
        found = study.find(workers, batches, (0, 1)).found
    best = {finding.targets[0]: finding for finding in found}
    for name, mask in zip(marks, members, strict=True):
        if finding := best.get(name):
            rule, fit = study.rule(finding), finding.fit
            yield mask.sum(), text_of(rule), *fit.own, fit.score, sql_of(rule)
        else:
            yield mask.sum(), None, None, None, None, None
