"""Rules that pick out the rows of each cluster."""

from typing import Any

import polars as pl

from .._frames import Table, as_frame, as_series, get_column, unique_names
from .._runtime import ProgressOption, reporting
from ..errors import InputError, LimitError
from ._conditions import sql_of
from ._descriptors import OwnConditions
from ._model import Spec
from ._settings import Settings
from ._study import Columns, Study
from ._workers import Workers

MAX_CLUSTERS = 1000
_NOISE = -1


def describe(
    data: Table,
    labels: Any,
    *,
    descriptors: Any = None,
    exclude: Any = (),
    conditions: OwnConditions = None,
    depth: int = 3,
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
    columns = Columns(descriptors, exclude, conditions)
    allowed = columns.names(frame, [labels] if isinstance(labels, str) else [])
    series = series.alias("cluster")
    clusters = series.drop_nulls().unique().sort()
    if series.dtype.is_numeric():
        clusters = clusters.filter(clusters.is_not_nan() & (clusters.cast(pl.Float64) != _NOISE))
    if clusters.is_empty() or series.n_unique() < 2:
        raise InputError("The labels hold no cluster with other rows to tell it from.")
    if clusters.len() > MAX_CLUSTERS:
        raise LimitError(f"{clusters.len():,} clusters are past the limit of {MAX_CLUSTERS:,}.")

    names = unique_names([*frame.columns, *["member"] * clusters.len()])[frame.width :]
    members = [series.eq_missing(clusters.slice(i, 1)).alias(name) for i, name in enumerate(names)]
    settings = Settings(
        top=1, depth=depth, beam_width=beam_width, bins=bins, min_size=1, direction="higher"
    )
    sets = [(name,) for name in names]
    spec = Spec("rule", "rest", {})
    study = Study(
        frame.hstack(members), sets, spec, settings, Columns(allowed, (), conditions), n_jobs
    )
    with (
        reporting(progress, "Describing") as report,
        Workers(study.search, study.threads, report) as workers,
    ):
        found = study.find(workers, study.batches(sets, workers.distributed), 1.0).found
    rules = {rule.targets[0]: rule for rule in study.subgroups(found, scan=False)}

    def column(field: str) -> list[Any]:
        return [rules[name].fields[field] if name in rules else None for name in names]

    return pl.DataFrame(
        [
            clusters,
            pl.Series("size", [member.sum() for member in members], pl.Int64),
            pl.Series("description", column("description"), pl.String),
            pl.Series("precision", column("precision"), pl.Float64),
            pl.Series("recall", column("recall"), pl.Float64),
            pl.Series("f1", column("score"), pl.Float64),
            pl.Series(
                "sql",
                [sql_of(rules[n].conditions) if n in rules else None for n in names],
                pl.String,
            ),
        ]
    )
