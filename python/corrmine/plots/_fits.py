"""Pictures of the regression and logistic models."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..tables import Floats
from ._canvas import PLAIN, label, message, shortened
from ._points import explain, line, scatter, slices, trace
from ._sides import Side, Sides

_MOST_TERMS = 15


def fit(ax: Axes, sides: Sides, logistic: bool) -> None:
    """The response against its one predictor, or against what the reference's fit predicts."""
    single = len(sides.names) == 2
    weights = _weights(sides)
    if not single and np.isnan(weights[1]).all():
        message(ax, "The model has no fit on these rows.")
        return

    def along(side: Side) -> Floats:
        if single:
            return side.columns[0]
        start, *slopes = np.nan_to_num(weights[1])
        return np.asarray(start + sum(w * x for w, x in zip(slopes, side.columns, strict=False)))

    if not logistic:
        scatter(ax, [(along(side), side.columns[-1]) for side in (sides.own, sides.rest)])
    for side, (start, slope, *_) in zip(sides.compared, weights, strict=True):
        x, y = along(side), side.columns[-1]
        if not logistic:
            trace(ax, line(x, y), side.colour)
            continue
        shares = np.array([(a.mean(), b.mean()) for a, b in slices(x, y)]).T
        ax.plot(*shares, "o" if single else "o-", color=side.colour, markersize=5)
        if single:
            grid = np.linspace(x.min(), x.max(), 200)
            trace(ax, (grid, (1 + np.tanh((start + slope * grid) / 2)) / 2), side.colour)
    response = sides.names[-1]
    ax.locator_params(axis="x", nbins=5)
    if logistic:
        ax.set_ylim(-0.03, 1.03)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        across = sides.names[0] if single else "log-odds that the rest's fit predicts"
        label(ax, across, f"rate of {response}")
        lines = "logistic fits; dots are observed rates" if single else "observed rates"
        explain(ax, sides, lines, sampled=False)
    else:
        label(ax, sides.names[0] if single else f"{response} by the whole table's fit", response)
        explain(ax, sides, "least squares")


def coefficients(ax: Axes, sides: Sides, logistic: bool) -> None:
    """Each predictor's coefficient on both sides, for one standard deviation of the predictor."""
    spread = [column.std() for column in sides.everything.columns[:-1]]
    effects = _weights(sides)[:, 1:] * spread
    gaps = np.nan_to_num(np.abs(effects[0] - effects[1]))
    shown = np.sort(np.argsort(-gaps, kind="stable")[:_MOST_TERMS])
    rows = np.arange(len(shown))
    ax.axvline(0, color="black", linewidth=0.8)
    ax.hlines(rows, *effects[:, shown], color="lightgrey", linewidth=3)
    for side, effect in zip(sides.compared, effects, strict=True):
        ax.plot(effect[shown], rows, "o", color=side.colour)
    ax.set_yticks(rows, [shortened(sides.names[place], 18) for place in shown], **PLAIN)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=5)
    response = "log-odds of " * logistic + sides.names[-1]
    most = f"the {len(shown)} that differ most" if len(shown) < len(gaps) else ""
    label(ax, f"change in {response} for one SD", most)
    explain(ax, sides, sampled=False)


def _weights(sides: Sides) -> Floats:
    """The intercept and coefficients of each compared side; NaN where there are none."""
    blank = [None] * len(sides.names)
    return np.array([side or blank for side in sides.both("coefficients")], dtype=float)
