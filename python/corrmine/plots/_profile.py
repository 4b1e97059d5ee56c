"""An estimate along one column, with its intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..errors import InputError, InputTypeError
from ..models._roles import OPTIONS
from ..rules import Condition
from ..subgroups import Profile, Subgroup
from ..subgroups import profile as profile_of
from ..subgroups._fitting import rows_of
from ..subgroups._profile import largest_levels
from ..tables import Floats
from ._axes import logarithmic, mark, positions, quantity
from ._canvas import (
    FAINT,
    OTHER,
    OWN,
    is_skewed,
    label,
    legend,
    list_rows,
    message,
    panels,
    shortened,
    titled,
)
from ._sides import Sides

Entries = list[tuple[Artist, str]]

_MOST_LEVELS = 40
_MOST_POINTS = 4000


def profile(curve: Profile, *, ax: Axes | None = None) -> Figure:
    """Draw what :func:`corrmine.profile` gave: a curve in its 95% band, or a dot for each level.

    Labels without an order are sorted by their estimates, and only the 40 largest are drawn.

    Examples
    --------
    >>> import corrmine as cm
    >>> curve = cm.profile(cm.datasets.wages(), ("education", "wage"), by="age")
    >>> cm.plots.profile(curve).axes[0].get_xlabel()
    'age'
    """
    if not isinstance(curve, Profile):
        raise InputTypeError(f"Expected the result of profile; got {type(curve).__name__}.")
    figure, [axes] = panels(ax, size=size_for(curve))
    draw(axes, curve)
    titled(axes, curve.title, whole=ax is None)
    return figure


def size_for(curve: Profile, width: float = 6.8) -> tuple[float, float]:
    levels = min(curve.table.height, _MOST_LEVELS)
    return width, 4.3 if _has_axis(curve) else 2 + 0.24 * levels


def _has_axis(curve: Profile) -> bool:
    dtype = curve.table["at"].dtype
    return dtype.is_numeric() or dtype.is_temporal()


def draw(ax: Axes, curve: Profile, more: Sequence[tuple[Artist, str]] = ()) -> None:
    entries = (_along if _has_axis(curve) else _levels)(ax, curve)
    if curve.overall is not None:
        style = {"color": FAINT, "linestyle": "--", "linewidth": 1.2}
        line = (ax.axhline if _has_axis(curve) else ax.axvline)(curve.overall, **style)  # type: ignore[arg-type]
        entries.append(
            (line, f"These {curve.n_rows:,} rows together: {curve.spec.amount(curve.overall)}")
        )
    legend(ax, [*more, *entries])


def _numbers(table: pl.DataFrame) -> list[Floats]:
    return [table[name].to_numpy() for name in table.columns[2:]]


def _along(ax: Axes, curve: Profile) -> Entries:
    table = curve.table.gather_every(-(-curve.table.height // _MOST_POINTS))
    x = positions(table["at"])
    values, low, high = (column[np.isfinite(x)] for column in _numbers(table))
    x, dtype, has_band = x[np.isfinite(x)], table["at"].dtype, not np.isnan(low).all()
    if curve.shape == "levels":
        ax.vlines(x, low, high, color=OTHER, linewidth=1.6)
        [line] = ax.plot(x, values, "o-", color=OTHER, linewidth=0.8)
    else:
        ax.fill_between(x, low, high, color=OTHER, alpha=0.2, linewidth=0)
        [line] = ax.plot(x, values, color=OTHER, linewidth=2 if len(x) < 500 else 0.9)
    name = mark(ax.xaxis, dtype, curve.by)
    if dtype.is_numeric() and curve.shape == "smooth" and is_skewed(x):
        name += logarithmic(ax.xaxis, x)
    elif dtype.is_numeric():
        ax.locator_params(axis="x", nbins=6, integer=dtype.is_integer())
    label(ax, name, quantity(ax.yaxis, curve.spec))
    band = "95% interval" if curve.shape == "levels" else "95% band"
    return [(line, curve.method.rstrip(".") + f"; {band}" * has_band)]


def _levels(ax: Axes, curve: Profile) -> Entries:
    table = largest_levels(curve, _MOST_LEVELS)
    if table["at"].dtype not in (pl.Enum, pl.Boolean):
        table = table.sort(curve.spec.statistic, descending=True, nulls_last=True)
    (values, low, high), rows = _numbers(table), np.arange(table.height)
    ax.hlines(rows, low, high, color=OTHER, linewidth=1.6)
    ax.plot(values, rows, "o", color=OTHER)
    names = [
        f"{shortened('null' if level is None else str(level), 22)} ({size:,})"
        for level, size in zip(table["at"], table["size"], strict=True)
    ]
    list_rows(ax, names)
    label(ax, quantity(ax.xaxis, curve.spec), f"{curve.by} (rows)")
    what = "Estimate" + " and 95% interval" * (not np.isnan(low).all())
    if table.height < curve.table.height:
        what += f" of the {table.height} largest of {curve.table.height:,} levels"
    return [(Line2D([], [], color=OTHER, marker="o"), what)]


def followed(subgroup: Subgroup) -> str | None:
    """The column along which a finding is drawn: that of a trend, or its only one if a date."""
    rule = [c for c in subgroup.conditions if isinstance(c, Condition) and c.op in ("<=", ">=")]
    if len(rule) < len(subgroup.conditions) or len({c.column for c in rule}) > 1:
        return None
    is_trend = subgroup.cause is not None and subgroup.cause.kind == "trend"
    wanted = is_trend or rule[0].kind in ("date", "datetime")
    column = rule[0].column
    return (
        column if wanted and subgroup.spec.has_profile and column not in subgroup.targets else None
    )


def along(ax: Axes, sides: Sides) -> None:
    """The profile along a finding's column, with the finding's stretch of it marked."""
    subgroup, roles = sides.subgroup, sides.subgroup.spec.roles
    design: dict[str, Any] = {name: getattr(roles, name) or None for name in OPTIONS}
    design |= {"independent": roles.independent, "progress": False}
    try:
        curve = profile_of(
            sides.frame, subgroup.targets, followed(subgroup), subgroup.spec, **design
        )
    except InputError as error:  # The rows may be another table's, and the other views still work.
        message(ax, str(error))
        return
    draw(ax, curve, [(Patch(color=OWN, alpha=0.15, linewidth=0), sides.captions[0])])
    at = curve.table["at"].alias(curve.by)
    inside = rows_of(at.to_frame(), subgroup.conditions)
    # Each point reaches halfway to its neighbours, and the outer ones to the frame.
    if _has_axis(curve):
        x = positions(at)
        inside, x, limits = inside[np.isfinite(x)], x[np.isfinite(x)], ax.get_xlim()
    else:
        x, limits = np.arange(len(at), dtype=float), ax.get_ylim()
    edges = np.concatenate([[min(limits)], (x[1:] + x[:-1]) / 2, [max(limits)]])
    if len(own := np.flatnonzero(inside)):
        span, limit = (ax.axvspan, ax.set_xlim) if _has_axis(curve) else (ax.axhspan, ax.set_ylim)
        span(edges[own[0]], edges[own[-1] + 1], color=OWN, alpha=0.15, linewidth=0, zorder=0)
        limit(limits)
