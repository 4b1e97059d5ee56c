"""One subgroup that the user names."""

from dataclasses import replace
from typing import Any, Literal

import polars as pl

from .._runtime import ProgressOption, one_interrupt, reporting
from ..errors import InputError
from ..models._option import DEFAULT_MODEL, ModelOption, model_of
from ..models._roles import Roles
from ..rules import OwnCondition, label_of, mask_of
from ..streaming import Streaming, opened, refuse
from ..tables import Table, select
from . import _dependence
from ._fitting import fit_masks
from ._settings import USUAL_MIN_SIZE, Settings
from ._streamed import Stream
from ._subgroup import Subgroup


@one_interrupt()
def evaluate(
    data: Table,
    targets: Any,
    where: pl.Expr | str,
    model: ModelOption = DEFAULT_MODEL,
    *,
    reference: Literal["rest", "all"] | None = None,
    groups: Any = None,
    time: Any = None,
    adjust: Any = None,
    weights: Any = None,
    independent: bool = False,
    seed: int = Settings.seed,
    streaming: Streaming = "auto",
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> Subgroup:
    """Compare one subgroup with the rest, with no limits on its size.

    Parameters
    ----------
    data, targets, model, reference, groups, time, adjust, weights, independent, seed, n_jobs
        As for :func:`mine`.
    streaming, progress
        As for :func:`mine`. Only a table that is streamed has a progress bar.
    where : Polars expression, or a condition in SQL
        True for the subgroup's rows. A row for which it is null belongs to the rest.

    Returns
    -------
    Subgroup
        A value that is undefined on these rows is None. No search took place, so ``p_adjusted``
        equals ``p_value``, and both hold only if the rule was chosen without a look at the data.

    Examples
    --------
    >>> import corrmine as cm, polars as pl
    >>> houses = cm.datasets.housing()
    >>> cm.evaluate(houses, ("lotsize", "price"), pl.col("bathrooms") >= 2).size
    144
    """
    given = dict(locals())
    spec = model_of(model, reference)
    label = where if isinstance(where, str) else label_of(where)
    try:
        test = pl.sql_expr(where) if isinstance(where, str) else where
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{where!r} is not a condition in SQL: {error}") from error
    frame, source = opened(data, [targets, test, Roles.needed(given)], streaming)
    spec, threads = spec.under(Roles.among(given, frame)), spec.threads(n_jobs)
    names = tuple(select(frame, targets, "targets"))
    spec.check_targets(names)
    rule = (OwnCondition(label, test),)
    if source:
        refuse(source, spec, [], [(label, test)])
        with reporting(progress, "Streaming") as report:
            stream = Stream(source, spec, Settings(seed=seed).seed, threads, report)
            if stream.rate < 1:
                found, rows = stream.evaluate(names, rule)
                _check_sides(found.size, rows, label)
                return found
            frame = stream.sample.frame
    sample = spec.read(frame, names, threads)
    mask = mask_of(frame, test, "where").fill_null(False).to_numpy()
    members = mask[sample.present]
    size = int(members.sum())
    _check_sides(size, len(members), label)
    settings = Settings(seed=seed, min_size=min(USUAL_MIN_SIZE, size, len(members) - size))
    sample, dependence = _dependence.along([rule], frame, sample, spec, threads)
    spec = spec.under(replace(spec.roles, has_units=sample.design.units is not None))
    [fields] = fit_masks(spec, sample, [mask], settings, threads)
    fields, presence = {"description": label} | fields, tuple(spec.presence(frame, names))
    return Subgroup(rule, names, fields, spec, presence, frame, dependence=dependence)


def _check_sides(size: int, rows: int, label: str) -> None:
    if not size:
        raise InputError(f"No row with a value in every target meets {label}.")
    if size == rows:
        raise InputError(f"Every row meets {label}, so there is no rest to compare with.")
