"""The search for given targets."""

from typing import Any, Literal

from .._runtime import ProgressOption, one_interrupt
from ..models._option import DEFAULT_MODEL, ModelOption, model_of
from ..models._roles import Roles
from ..rules import OwnConditions
from ..streaming import Streaming, opened
from ..tables import Table, select
from . import _holdout, _streamed_search
from ._descriptors import Choice
from ._drivers import with_drivers
from ._result import Result
from ._settings import Settings
from ._study import Study


@one_interrupt()
def mine(
    data: Table,
    targets: Any,
    model: ModelOption = DEFAULT_MODEL,
    *,
    descriptors: Any = None,
    exclude: Any = (),
    conditions: OwnConditions = None,
    reference: Literal["rest", "all"] | None = None,
    groups: Any = None,
    time: Any = None,
    adjust: Any = None,
    weights: Any = None,
    independent: bool = False,
    top: int = Settings.top,
    depth: int = Settings.depth,
    beam_width: int = Settings.beam_width,
    bins: int = Settings.bins,
    min_size: float | None = Settings.min_size,
    max_size: float | None = Settings.max_size,
    min_conditions: int = Settings.min_conditions,
    max_conditions: int | None = Settings.max_conditions,
    min_quality: float | None = Settings.min_quality,
    corr_range: tuple[float, float] | None = Settings.corr_range,
    direction: Literal["both", "higher", "lower"] = Settings.direction,
    strategy: Literal["beam", "exhaustive"] = Settings.strategy,
    diverse: bool = Settings.diverse,
    sets: bool | None = Settings.sets,
    permutations: int | Literal["auto"] = Settings.permutations,
    holdout: float | None = Settings.holdout,
    seed: int = Settings.seed,
    streaming: Streaming = "auto",
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> Result:
    """Find the subgroups in which the targets relate differently than in the other rows.

    Parameters
    ----------
    data : Polars, pandas or Arrow table, dict of columns, or path
        Also a folder of Parquet files, a LazyFrame or a Dask DataFrame.
    targets : names or a Polars selector
        Two columns for a correlation. A row that is null or NaN in one is left out.
    model : str, model or function
        ``"spearman"``, ``"pearson"``, ``"kendall"`` or any other method of :func:`corr`;
        ``"mean"``, ``"rate"``, ``"slope"``, ``"regression"``, ``"logistic"``, ``"effect"``,
        ``"bayes_net"`` or ``"hyperplane"``; an instance from :mod:`corrmine.models`; or
        ``score(inside, outside)``.
    descriptors, exclude : names or Polars selectors
        The columns that conditions may use; by default every other usable one but ids and near
        copies of a target.
    conditions : dict or list of Polars expressions, optional
        Further conditions of your own, by label. Their opposites are tried too.
    reference : {"rest", "all"}, optional
        What a subgroup is compared with; by default the rest, where the model allows.
    groups : names or a Polars selector, optional
        Rows that share these values are one unit, such as the visits of a patient.
    time : name, optional
        The order of a series; with ``groups``, within each unit.
    adjust : names or a Polars selector, optional
        Numbers or labels to hold fixed. They may still describe subgroups.
    weights : name, optional
        Sampling weights of 0 or more.
    independent : bool
        True promises independent rows. By default, dependence between rows is looked for and
        allowed for, and ``result.dependence`` says what was found.
    top : int
        The most subgroups to report.
    depth : int
        The most conditions in a description. An interval is two.
    beam_width : int
        How many rules are carried from one step of the search to the next.
    bins : int
        Where thresholds are not fitted, as in the plain list, an ordered column is split at
        ``bins - 1`` quantiles of the rows being refined.
    min_size, max_size : int or float
        Rows, or a fraction below 1. ``min_size`` holds for the rest as well. It is 20 by
        default, or a quarter of a small table.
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
        Fit the rules, report each effect once, and tell claims from artefacts. False gives the
        plain beam search and its top list.
    sets : bool, optional
        Whether to try conditions such as ``region in {north, west}``; by default, if ``diverse``.
    permutations : "auto" or int
        The shuffled searches behind ``p_adjusted``; 0 uses a bound. ``"auto"`` shuffles only for
        the plain list, where that is cheap.
    holdout : float, optional
        Keep this share of the rows from the search, and take the p-values from them.
    seed : int
        For the shuffles, the holdout, and the sample of a table that is streamed.
    streaming : "auto" or bool
        Read the table in a few passes, in bounded memory. ``"auto"`` does so if it would not fit.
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
    >>> best = cm.mine(houses, ("stories", "price")).claims[0]
    >>> houses.filter(best.expr).height == best.size
    True
    """
    given = dict(locals())
    settings = Settings.among(given)
    spec, choice = model_of(model, reference), Choice(descriptors, exclude, conditions)
    frame, source = opened(data, [targets, choice.needed, Roles.needed(given)], streaming)
    spec = spec.under(Roles.among(given, frame))
    names = tuple(select(frame, targets, "targets"))
    spec.check_targets(names)
    settings.check_fit(spec)
    if source:
        return _streamed_search.search(source, spec, given, mine, mine)

    def prepare(settings: Settings) -> Study:
        sample = spec.read(frame, names)
        return Study.of(frame, sample, spec, settings, choice, names, n_jobs).checked(names)

    study = prepare(settings)
    answer = (_holdout.run if holdout else Study.run)(study, [names], progress)
    return with_drivers(study.result(answer, study.search.rows(names)), prepare)
