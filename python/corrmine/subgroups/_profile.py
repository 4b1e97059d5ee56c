"""The relation along one column."""

# Keeps `inspect.signature` from evaluating the names that only type checkers import.
from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from .._checks import whole
from .._runtime import ProgressOption, one_interrupt, reporting
from .._words import aligned, count, printable
from .._writing import Path
from ..errors import InputError
from ..io import as_frame
from ..models._columns import COUNT, figure
from ..models._model import Model
from ..models._option import DEFAULT_MODEL, ModelOption, model_of
from ..models._roles import Roles
from ..models._sample import Targets
from ..rules import Condition
from ..tables import Table, gather, get_column, is_text, select, within_calendar
from . import _dependence
from ._profile_layout import Shape, layout
from ._settings import Settings
from ._windows import overall

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PRINTED_WINDOWS, _PRINTED_LEVELS = 15, 60
_FEW_ROWS = 10
"""With fewer, the interval of a correlation of 0 reaches past 0.6."""


@dataclass(frozen=True, repr=False, eq=False)
class Profile:
    """A model's estimate along one column.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each level or window: ``at``, ``size``, the estimate under the model's own name
        for it, such as ``corr``, and the ends of its 95% interval, ``ci_low`` and ``ci_high``.
        What is undefined is null.
    targets : tuple of str
    by : str
    shape : {"levels", "smooth", "rolling"}
    method : str
        How the rows were taken, in words.
    overall : float or None
        The estimate on all these rows together.
    n_rows, n_dropped : int
        The rows that count, and the others.
    dependence : str or None
        What was found of dependence between the rows. The intervals allow for it.
    """

    table: pl.DataFrame
    targets: Targets
    by: str
    spec: Model
    shape: Shape
    method: str
    overall: float | None
    n_rows: int
    n_dropped: int
    dependence: str | None

    @property
    def title(self) -> str:
        return f"{self.spec.title(self.targets)}, by {self.by}"

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Draw the curve with its band; see :func:`corrmine.plots.profile`."""
        from .. import plots

        return plots.profile(self, ax=ax)

    def to_html(self, path: Path) -> None:
        """Write the plot and its remarks as one offline file."""
        from ..report import profile_report

        profile_report(self, path)

    def __repr__(self) -> str:
        return "\n".join([profile_text(self), "", *map(printable, profile_remarks(self))])


def largest_levels(profile: Profile, most: int) -> pl.DataFrame:
    return profile.table.filter(pl.col("size").rank("ordinal", descending=True) <= most)


def profile_text(profile: Profile) -> str:
    """Its title, and a table of the largest levels, or of evenly spaced windows."""
    table, model = profile.table, profile.spec
    if profile.shape == "levels":
        rows = largest_levels(profile, _PRINTED_LEVELS)
        part = f"the {rows.height} largest of {table.height:,} levels"
    else:
        places = np.linspace(0, table.height - 1, _PRINTED_WINDOWS).round().astype(int)
        rows = table[np.unique(places)]
        part = f"{rows.height} of {table.height:,} windows"
    at = rows["at"]
    labels = [figure(v) if at.dtype.is_float() else str(v) for v in at.drop_nulls()]
    number = model.columns()[model.statistic]
    columns = [
        [printable(profile.by), *map(printable, labels), *["null"] * at.null_count()],
        ["size", *map(COUNT.text, rows["size"])],
        *([name, *map(number.text, rows[name])] for name in table.columns[2:]),
    ]
    lines = aligned(columns, [True, False, False, False, False])
    more = [f"These are {part}."] * (rows.height < table.height)
    return "\n".join([printable(profile.title), "", *lines, *more])


def profile_remarks(profile: Profile) -> list[str]:
    value = "undefined" if profile.overall is None else profile.spec.amount(profile.overall)
    lines = [f"{profile.method} In all {profile.n_rows:,} rows it is {value}."]
    sizes = profile.table["size"]
    if is_text(profile.table["at"]) and 2 * sizes.filter(sizes < _FEW_ROWS).sum() > profile.n_rows:
        lines.append(
            f"Most rows are in levels of under {_FEW_ROWS}, which say little. If {profile.by} "
            "holds dates or numbers as text, convert it to get a curve."
        )
    if profile.n_dropped:
        own = f", or no {profile.by}" * (profile.shape != "levels")
        lines.append(
            f"Left out {count(profile.n_dropped, 'row')} with {profile.spec.left_out}{own}."
        )
    return lines + list(filter(None, [profile.dependence]))


@one_interrupt()
def profile(
    data: Table,
    targets: Any,
    by: Any,
    model: ModelOption = DEFAULT_MODEL,
    *,
    window: int | str | timedelta | None = None,
    center: bool = False,
    points: int | None = None,
    groups: Any = None,
    time: Any = None,
    adjust: Any = None,
    weights: Any = None,
    independent: bool = False,
    seed: int = Settings.seed,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> Profile:
    """Estimate the relation along one column, with 95% intervals.

    Labels, and numbers with few values, get one estimate a level. Other numbers get a smooth curve,
    and dates a rolling estimate in windows around them.

    Parameters
    ----------
    data, targets, groups, time, adjust, weights, independent, seed, n_jobs, progress
        As for :func:`mine`.
    by : name
    model : str or model
        Any that compares one number: a method of :func:`corr`, ``"slope"``, ``"mean"``, ``"rate"``
        or ``"effect"``. Of the measures, Pearson's, Spearman's and Kendall's have intervals.
    window : int, str or timedelta, optional
        Roll a window of this many rows, or of a duration such as ``"90d"``, to every value of
        ``by``. As in pandas and Polars, it ends there. Rows of one value stay together.
    center : bool
        Put that window around each value instead.
    points : int, optional
        The most windows to estimate.

    Returns
    -------
    Profile

    Examples
    --------
    >>> import corrmine as cm
    >>> curve = cm.profile(cm.datasets.wages(), ("education", "wage"), by="age")
    >>> curve.table.columns
    ['at', 'size', 'corr', 'ci_low', 'ci_high']
    """
    given = dict(locals())
    spec = model_of(model, None)
    if not spec.has_profile:
        why = "cannot be fitted to a window" if spec.statistic else "has no single number"
        raise InputError(f"The {spec.name} model {why}, so it has no profile.")
    points = None if points is None else whole("points", points, 1)
    seed = whole("seed", seed, 0, 2**64 - 1)
    frame = as_frame(data, [targets, by, Roles.needed(given)])
    names, chosen = tuple(select(frame, targets, "targets")), select(frame, by, "by")
    if len(chosen) != 1:
        raise InputError(f"by takes one column; got {list(chosen)}.")
    roles, [by] = Roles.among(given, frame), chosen
    spec.under(roles).check_targets(names)
    if by in names:
        raise InputError(f"by={by!r} is a target. Holding it fixed leaves no relation to measure.")
    series, threads = within_calendar(get_column(frame, by)), spec.threads(n_jobs)
    # Within one unit there are no others to compare, and a profile holds its own column fixed.
    units = () if roles.groups == (by,) else roles.groups
    spec = spec.under(
        replace(roles, groups=units, adjust=tuple(n for n in roles.adjust if n != by))
    )
    sample = spec.read(frame, names, threads)
    spec.check_values(sample.complete())
    rule = (Condition.on(series, "is not null"),)
    sample, dependence = _dependence.along([rule], frame, sample, spec, threads)
    if not isinstance(sample.present, slice):
        series = series.alias("").filter(sample.present).alias(by)
    sample = sample.complete()
    at, windows, shape, method = layout(series, spec, window, center, points, threads)

    profiler, rows = spec.profiler(sample, seed, threads), len(windows.order)
    with reporting(progress, "Estimating") as report:
        curve = profiler.curve(windows, True, threads, report)
    numbers = zip((spec.statistic, "ci_low", "ci_high"), curve, strict=True)
    table = pl.DataFrame(
        [
            gather(series.alias(""), at).alias("at"),
            pl.Series("size", windows.stops - windows.starts).cast(pl.Int64),
            *(pl.Series(name, values, nan_to_null=True) for name, values in numbers),
        ]
    )
    if np.isnan(curve[0]).all():
        part = "level" if shape == "levels" else "window"
        raise InputError(
            f"In every {part} of {by!r} the rows are too few or too alike to estimate."
        )
    known = overall(profiler, windows.order, threads)
    return Profile(
        table, names, by, spec, shape, method, known, rows, frame.height - rows, dependence
    )
