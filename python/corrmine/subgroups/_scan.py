"""The search of every pair of columns."""

import math
from dataclasses import replace
from inspect import signature
from itertools import combinations, permutations
from typing import Any

import polars as pl

from .._checks import whole
from .._runtime import one_interrupt
from ..errors import InputError, LimitError, unknown
from ..io import as_frame
from ..models._model import Model
from ..models._option import DEFAULT_MODEL, ModelOption, model_of
from ..models._roles import Roles
from ..models._sample import is_constant
from ..tables import Table, get_column, select
from . import _holdout
from ._descriptors import Choice
from ._identifiers import identifier
from ._mine import mine
from ._result import Result
from ._settings import Settings
from ._study import Study
from ._subgroup import scan_fields

MAX_SCAN_COLUMNS = 1000
_PER_PAIR = 2


@one_interrupt()
def scan(
    data: Table,
    columns: Any = None,
    model: ModelOption = DEFAULT_MODEL,
    *,
    per_pair: int | None = None,
    **options: Any,
) -> Result:
    """Search every pair of columns, and rank all findings in one list.

    ``p_adjusted`` accounts for all pairs. For Pearson, Spearman and Kendall, the column
    ``reversal`` marks a subgroup whose correlation has the other sign than the whole table's.
    Inside ``joblib.parallel_config(backend="dask")`` the work runs on the cluster.

    Parameters
    ----------
    data : table or path
    columns : names or a Polars selector, optional
        The columns to pair; by default every numeric one that varies and is no id. Each may also
        describe the subgroups of the other pairs.
    model : str, model or function
        Any model that takes two targets of one kind. Where their order matters, as for a slope,
        both orders are searched.
    per_pair : int, optional
        The most subgroups to report for one pair; by default 2, or more if the pairs are too few
        to fill ``top``.
    **options
        As for :func:`mine`.

    Returns
    -------
    Result
        Its table starts with the pair, as ``x`` and ``y``.

    Examples
    --------
    >>> import corrmine as cm
    >>> found = cm.scan(cm.datasets.penguins(), ["bill_length_mm", "bill_depth_mm", "body_mass_g"])
    >>> found.table["reversal"].any()
    True
    """
    parameters = signature(mine).parameters.values()
    known = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    for name in options.keys() - known.keys():
        raise unknown("option", name, known)
    given = known | options
    settings = Settings.among(given)
    spec = model_of(model, given["reference"])
    choice = Choice(given["descriptors"], given["exclude"], given["conditions"])
    frame = as_frame(data, [columns, choice.needed, Roles.needed(given)])
    spec = spec.under(roles := Roles.among(given, frame))
    settings.check_fit(spec)
    if spec.target_counts[1] < 2 or spec.reading(last=False) != spec.reading(last=True):
        raise InputError(f"A scan pairs columns, but the {spec.name} model needs {spec.needs}.")
    if columns is None:
        allowed = choice._replace(descriptors=None).columns(frame)
        names = [n for n in allowed if n not in roles.columns and _pairable(frame, n, spec)]
        if settings.diverse:
            names = [n for n in names if not identifier(get_column(frame, n), by_name=True)]
    else:
        names = list(dict.fromkeys(select(frame, columns, "columns")))
    roles.check_targets(names)
    if len(names) < 2:
        raise InputError(f"A scan needs two or more numeric columns that vary; found {names}.")
    if len(names) > MAX_SCAN_COLUMNS:
        raise LimitError(f"A scan pairs at most {MAX_SCAN_COLUMNS:,} columns; got {len(names):,}.")
    pairs = list((combinations if spec.is_symmetric else permutations)(names, 2))
    if per_pair is None:
        per_pair = max(_PER_PAIR, math.ceil(settings.top / len(pairs)))
    whole("per_pair", per_pair, 1, 100_000)

    sample = spec.read(frame, names)
    barred = names if len(names) == 2 else []
    study = Study.of(frame, sample, spec, settings, choice, barred, given["n_jobs"])
    study = replace(study, search=replace(study.search, per_set=per_pair, searches=len(pairs)))
    study = study.checked(())
    answer = (_holdout.run if settings.holdout else Study.run)(study, pairs, given["progress"])
    answer = replace(answer, subgroups=scan_fields(answer.subgroups, sample, study.threads))
    return study.result(answer, frame.height, len(pairs) - len(answer.failed))


def _pairable(frame: pl.DataFrame, name: str, spec: Model) -> bool:
    dtype = frame.schema[name]
    if spec.reading(last=False) == "class":
        fits = dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)
    else:
        fits = dtype.is_numeric()
    return (
        fits
        and frame.height > 0
        and not is_constant(spec.read_column(get_column(frame, name), True))
    )
