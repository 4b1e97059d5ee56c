"""The public searches: for given targets, and for every pair of columns."""

import math
from inspect import signature
from itertools import combinations, permutations
from typing import Any, Literal

import polars as pl

from .._checks import whole
from .._runtime import ProgressOption, one_interrupt
from ..errors import InputError, LimitError, unknown
from ..io import as_frame
from ..tables import Table, select
from ._descriptors import OwnConditions, is_constant
from ._model import ModelOption, Spec
from ._result import Result
from ._settings import Settings
from ._study import Columns, investigate

MAX_SCAN_COLUMNS = 1000
_PER_PAIR = 2


@one_interrupt()
def mine(
    data: Table,
    targets: Any,
    model: ModelOption = "spearman",
    *,
    descriptors: Any = None,
    exclude: Any = (),
    conditions: OwnConditions = None,
    reference: Literal["rest", "all"] | None = None,
    top: int = 10,
    depth: int = 3,
    beam_width: int = 50,
    bins: int = 8,
    min_size: float = 20,
    max_size: float | None = None,
    min_conditions: int = 1,
    max_conditions: int | None = None,
    min_quality: float | None = None,
    corr_range: tuple[float, float] | None = None,
    direction: Literal["both", "higher", "lower"] = "both",
    strategy: Literal["beam", "exhaustive"] = "beam",
    diverse: bool = True,
    sets: bool | None = None,
    permutations: int | Literal["auto"] = "auto",
    holdout: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> Result:
    """Find the subgroups in which the targets relate differently than in the other rows.

    Parameters
    ----------
    data : Polars, pandas or Arrow table, dict of columns, or path
    targets : names or a Polars selector
        Two columns for a correlation. A row that is null or NaN in one is left out.
    model : str, model or function
        ``"spearman"``, ``"pearson"``, ``"kendall"`` or any other method of :func:`corr`;
        ``"mean"``, ``"rate"``, ``"slope"``, ``"regression"``, ``"logistic"``, ``"bayes_net"`` or
        ``"hyperplane"``; an instance from :mod:`corrmine.models`; or ``score(inside, outside)``.
    descriptors, exclude : names or Polars selectors
        The columns that conditions may use; by default every other usable one.
    conditions : dict or list of Polars expressions, optional
        Further conditions of your own, by label. Their opposites are tried too.
    reference : {"rest", "all"}, optional
        What a subgroup is compared with; by default the rest, where the model allows.
    top : int
        The most subgroups to report.
    depth : int
        How many times a description is refined.
    beam_width : int
        How many distinct row sets are refined at each step.
    bins : int
        An ordered column is split at ``bins - 1`` quantiles of the rows being refined.
    min_size, max_size : int or float
        Rows, or a fraction below 1. ``min_size`` holds for the rest as well.
    min_conditions, max_conditions : int
        Limits on the length of a reported description.
    min_quality : float, optional
        The least ``quality`` to report.
    corr_range : (float, float), optional
        Limits on a reported subgroup's own correlation.
    direction : {"both", "higher", "lower"}
        On which side of the rest a subgroup must lie.
    strategy : {"beam", "exhaustive"}
        ``"exhaustive"`` scores every conjunction, at split points fixed on the whole table.
    diverse : bool
        Report only findings that add something to the others. False gives the plain top list.
    sets : bool, optional
        Whether to try conditions such as ``region in {north, west}``; by default, if ``diverse``.
    permutations : "auto" or int
        The shuffled searches behind ``p_adjusted``; 0 uses a conservative bound. ``"auto"``
        shuffles where that is cheap.
    holdout : float, optional
        Keep this share of the rows from the search, and take the p-values from them.
    seed : int
        For the shuffles and the holdout.
    n_jobs : int, optional
        Threads; by default every core. It does not change the result.
    progress : bool or function, optional
        By default a bar on long work in a terminal or notebook. A function gets the work done and
        the work planned.

    Returns
    -------
    Result

    Examples
    --------
    >>> import corrmine as cm
    >>> houses = cm.datasets.housing()
    >>> best = cm.mine(houses, ("lotsize", "price"))[0]
    >>> houses.filter(best.expr).height == best.size
    True
    """
    settings = Settings.among(locals())
    spec, frame = Spec.of(model, reference), as_frame(data)
    names = tuple(select(frame, targets, "targets"))
    spec.check_targets(names)
    columns = Columns(descriptors, exclude, conditions)
    return investigate(frame, [names], spec, settings, columns, n_jobs, progress)


@one_interrupt()
def scan(
    data: Table,
    columns: Any = None,
    model: ModelOption = "spearman",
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
        The columns to pair; by default every numeric one that varies. Each may also describe the
        subgroups of the other pairs.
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
    spec, frame = Spec.of(model, given["reference"]), as_frame(data)
    if spec.kind.most < 2 or spec.kind.last:
        raise InputError(
            f"A scan pairs columns, but the {spec.name} model needs {spec.kind.needs}."
        )
    choice = Columns(given["descriptors"], given["exclude"], given["conditions"])
    if columns is None:
        allowed = Columns(exclude=choice.exclude).names(frame, ())
        names = [name for name in allowed if _pairable(frame, name, spec)]
    else:
        names = list(dict.fromkeys(select(frame, columns, "columns")))
    if len(names) < 2:
        raise InputError(f"A scan needs two or more numeric columns that vary; found {names}.")
    if len(names) > MAX_SCAN_COLUMNS:
        raise LimitError(f"A scan pairs at most {MAX_SCAN_COLUMNS:,} columns; got {len(names):,}.")
    pairs = list((combinations if spec.symmetric else permutations)(names, 2))
    if per_pair is None:
        per_pair = max(_PER_PAIR, math.ceil(settings.top / len(pairs)))
    whole("per_pair", per_pair, 1, 100_000)
    return investigate(
        frame, pairs, spec, settings, choice, given["n_jobs"], given["progress"], per_pair
    )


def _pairable(frame: pl.DataFrame, name: str, spec: Spec) -> bool:
    dtype = frame.schema[name]
    if spec.kind.reading == "class":
        fits = dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)
    else:
        fits = dtype.is_numeric()
    return fits and frame.height > 0 and not is_constant(spec.read(frame, name, last=False))
