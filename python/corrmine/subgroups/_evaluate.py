"""One subgroup that the user names."""

from typing import Any, Literal

import polars as pl

from .._runtime import one_interrupt
from ..errors import InputError
from ..io import as_frame
from ..tables import Table, select
from ._conditions import OwnCondition, all_of
from ._descriptors import mask_of
from ._expressions import label_of
from ._fitting import fit_rules, presence
from ._model import ModelOption, Spec
from ._result import Subgroup
from ._settings import Settings


@one_interrupt()
def evaluate(
    data: Table,
    targets: Any,
    where: pl.Expr | str,
    model: ModelOption = "spearman",
    *,
    reference: Literal["rest", "all"] | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Subgroup:
    """Compare one subgroup with the rest, with no limits on its size.

    Parameters
    ----------
    data, targets, model, reference, seed, n_jobs
        As for :func:`mine`.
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
    spec, frame = Spec.of(model, reference), as_frame(data)
    names = tuple(select(frame, targets, "targets"))
    spec.check_targets(names)
    label = where if isinstance(where, str) else label_of(where)
    try:
        test = pl.sql_expr(where) if isinstance(where, str) else where
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{where!r} is not a condition in SQL: {error}") from error
    present = presence(frame, names)
    members = mask_of(frame, test, "where").filter(mask_of(frame, all_of(present), "where"))
    size = int(members.sum())
    if not size:
        raise InputError(f"No row with a value in every target meets {label}.")
    if size == members.len():
        raise InputError(f"Every row meets {label}, so there is no rest to compare with.")
    settings, rule = Settings(seed=seed), (OwnCondition(label, test),)
    spec = spec.promising(min(settings.min_size, size, members.len() - size))
    [fields] = fit_rules(frame, spec, names, [rule], settings.seed, spec.threads(n_jobs))
    return Subgroup(rule, names, {"description": label} | fields, spec, present, frame)
