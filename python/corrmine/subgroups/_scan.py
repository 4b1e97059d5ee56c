"""The search of every pair of columns."""

import math
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from .._checks import number, whole
from .._runtime import ProgressOption, one_interrupt, reporting, share_of
from ..errors import InputError, LimitError, unknown
from ..models._model import Model
from ..models._option import DEFAULT_MODEL, ModelOption, model_of
from ..models._roles import Roles
from ..models._sample import is_constant
from ..streaming import opened
from ..tables import Table, get_column, select
from . import _holdout, _notes, _screen, _streamed_search
from ._descriptors import Choice
from ._duration import refuse_hours
from ._identifiers import identifier
from ._mine import mine
from ._pairs import Pairs
from ._result import Result
from ._settings import Settings
from ._study import Answer, Study
from ._subgroup import scan_fields

MAX_SCAN_COLUMNS = 5000
_PER_PAIR = 2


@one_interrupt()
def scan(
    data: Table,
    columns: Any = None,
    model: ModelOption = DEFAULT_MODEL,
    *,
    against: Any = None,
    per_pair: int | None = None,
    screen: bool = True,
    max_hours: float = 1.0,
    **options: Any,
) -> Result:
    """Search every pair of columns, and rank all findings in one list.

    ``p_adjusted`` accounts for all pairs, and ``q_value`` is the false discovery rate among them.
    For Pearson, Spearman and Kendall, the column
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
    against : names or a Polars selector, optional
        Take only the pairs with one of these columns, which is then their ``x``.
    per_pair : int, optional
        The most subgroups to report for one pair; by default 2, or more if the pairs are too few
        to fill ``top``.
    screen : bool
        Of many pairs, search only those that a quick look at all of them shows to be promising.
        False searches each one.
    max_hours : float
        A scan that is estimated to take longer is refused before it starts.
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
    needed = [columns, choice.needed, Roles.needed(given)] + [against] * (against is not None)
    frame, source = opened(data, needed, given["streaming"])
    spec = spec.under(roles := Roles.among(given, frame))
    settings.check_fit(spec)
    if spec.target_counts[1] < 2 or spec.reading(last=False) != spec.reading(last=True):
        raise InputError(f"A scan pairs columns, but the {spec.name} model needs {spec.needs}.")
    leading = [] if against is None else list(dict.fromkeys(select(frame, against, "against")))
    if against is not None and not leading:
        raise InputError("against names no column.")
    if source:
        own = {"against": against, "per_pair": per_pair, "screen": screen, "max_hours": max_hours}
        named = None if columns is None else select(frame, columns, "columns")
        again = partial(scan, columns=named, **own)
        given |= {"model": model, "leading": len(leading), "per_pair": per_pair}
        return _streamed_search.search(source, spec, given, again, mine)
    if columns is None:
        allowed = choice._replace(descriptors=None).columns(frame)
        names = [n for n in allowed if n not in roles.columns and _pairable(frame, n, spec)]
        if settings.diverse:
            names = [n for n in names if not identifier(get_column(frame, n), by_name=True)]
    else:
        names = list(dict.fromkeys(select(frame, columns, "columns")))
    names = list(dict.fromkeys([*leading, *names]))
    roles.check_targets(names)
    if len(names) < 2:
        raise InputError(f"A scan needs two or more numeric columns that vary; found {names}.")
    if len(names) > MAX_SCAN_COLUMNS:
        raise LimitError(f"A scan pairs at most {MAX_SCAN_COLUMNS:,} columns; got {len(names):,}.")
    pairs = Pairs(tuple(names), len(leading or names), not spec.is_symmetric)
    if per_pair is None:
        per_pair = max(_PER_PAIR, math.ceil(settings.top / len(pairs)))
    whole("per_pair", per_pair, 1, 100_000)
    if not number("max_hours", max_hours) > 0:
        raise InputError(f"max_hours must be above 0; got {max_hours}.")

    sample = spec.read(frame, names)
    barred = names if len(names) == 2 else []
    # Once woken by the look for near copies, the threads of BLAS would spin beside the core's.
    with threadpool_limits(1, "blas"):
        study = Study.of(frame, sample, spec, settings, choice, barred, given["n_jobs"])
    study = replace(study, search=replace(study.search, per_set=per_pair, searches=len(pairs)))
    study = study.checked(())
    screened = bool(screen) and _screen.applies(study.search, pairs)
    refuse_hours(study, pairs, screened, max_hours)
    answer = _run(study, pairs, screened, given["progress"])
    subgroups = scan_fields(answer.subgroups, sample, study.threads, answer.q_values)
    notes = [*answer.notes, *_notes.discoveries(subgroups)]
    answer = replace(answer, subgroups=subgroups, notes=notes)
    return study.result(answer, frame.height, len(pairs) - len(answer.failed))


def _run(study: Study, pairs: Pairs, screened: bool, progress: ProgressOption) -> Answer:
    search = study.search
    run = _holdout.run if search.settings.holdout else Study.run
    if not screened:
        return run(study, list(pairs), progress)
    with reporting(progress, "Searching") as report:
        seen = _holdout.searched_part(search) if search.settings.holdout else search
        queue = _screen.Queue(seen, pairs, study.threads, share_of(report, 0, 0.5))
        answer = run(study, queue.first, share_of(report, 0.5, 0.5) or False, queue.more)
    note = (
        f"All {len(pairs):,} pairs were screened, and the {queue.n_searched:,} most promising were "
        "searched. screen=False searches them all."
    )
    return replace(answer, notes=[*answer.notes, note])


def _pairable(frame: pl.DataFrame, name: str, spec: Model) -> bool:
    column = get_column(frame, name)
    dtype = column.dtype
    if spec.reading(last=False) == "class":
        fits = dtype.base_type() in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)
    else:
        fits = dtype.is_numeric()
    return fits and frame.height > 0 and not is_constant(spec.read_column(column, True))
