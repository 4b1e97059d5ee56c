"""One correlation cluster edge-on, and its residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._checks import choice, whole
from .._words import count
from ..errors import InputError
from ..tables import Floats
from ._canvas import FAINT, MOST_POINTS, dots, label, legend, panels, sample
from ._clustering import COLOURS, Clustering, fit_axis, main_equation, marker, relates_columns
from ._points import Points


def cluster(
    fitted: Any, X: Any, number: int = 0, *, view: str = "edge", ax: Axes | None = None
) -> Figure:
    """Draw how well one cluster obeys an equation, against all other rows.

    It is the first equation that relates columns tightly, or else the tightest.

    Parameters
    ----------
    view : {"edge", "residuals"}
        ``"edge"`` draws the equation's first column over the value that the equation gives it, so
        the cluster lies on the diagonal however many columns there are. ``"residuals"`` draws the
        difference between the two, which shows bends, fans and stray rows.

    Examples
    --------
    >>> import corrmine as cm
    >>> people = cm.datasets.wages().select("education", "experience", "age")
    >>> cm.plots.cluster(cm.CorrelationModel().fit(people), people).axes[0].get_ylabel()
    'education'
    """
    choice("view", view, ("edge", "residuals"))
    found = Clustering.of(fitted, X)
    if not found.models:
        raise InputError("There is no cluster to draw: every row is noise.")
    whole("number", number, 0, len(found.models) - 1)
    if view == "residuals" and not found.models[number].equations_:
        raise InputError(f"Cluster {number} has no equations, and so no residuals.")
    figure, [axes] = panels(ax)
    draw_one(axes, found, number, view == "residuals")
    return figure


def draw_one(ax: Axes, found: Clustering, number: int, residuals: bool = False) -> None:
    model, others = found.models[number], np.flatnonzero(found.labels != number)
    groups = [found.members(number, MOST_POINTS), found.rows[others[sample(len(others))]]]
    equation, related = main_equation(model), relates_columns(model)
    pivot = int(model._pivots[equation]) if model.equations_ else 1
    # An equation such as "x = 3" has no other column to draw it over.
    other = int(pivot == 0)

    def points(rows: Floats) -> Points:
        if not model.equations_:
            return rows[:, other], rows[:, pivot]
        residual = rows @ model.coefficients_[equation] - model.constants_[equation]
        x = rows[:, pivot] - residual if related else rows[:, other]
        return x, residual if residuals else rows[:, pivot]

    own, rest = map(points, groups)
    colour = COLOURS[number] if number < len(COLOURS) else "black"
    look = dots(len(own[0]) + len(rest[0]))
    ax.scatter(*rest, color=FAINT, **look | {"alpha": 0.7 * look["alpha"]})
    ax.scatter(*own, color=colour, **dots(len(own[0])))
    name, x_name = found.names[pivot], found.names[other]
    if related:
        law = model.equations_[equation]
        x_name = f"{name}, solved from {law if len(name + law) <= 64 else 'its equation'}"
    # The picture is of this cluster, so the other rows do not set its scale.
    everything = [np.concatenate(pair) for pair in zip(own, rest, strict=True)]
    x_cut = fit_axis(ax, "x", own[0] if related and len(own[0]) else everything[0], [])
    if residuals:
        # Where the equation is exact, the rows that break it are all there is to see.
        reach = 5 * model.scatter_[equation] or _usual_miss(rest[1], found.spread[pivot])
        ax.set_ylim(-reach, reach)
        # A few other rows are the exceptions to it, and must show.
        if 10 * len(others) < len(found.rows):
            for side, arrow in ((1, "^"), (-1, "v")):
                beyond = rest[0][side * rest[1] > reach]
                edge = np.full(len(beyond), 0.97 * side * reach)
                ax.scatter(beyond, edge, color=FAINT, marker=arrow, s=16, linewidths=0)
        ax.axhline(0, color="black", linewidth=0.8)
        name = f"{name} less what the equation gives"
    elif related and len(own[0]):
        low, high = ax.get_xlim()
        ax.plot([low, high], [low, high], color="black", linewidth=0.8)
        reach = 3 * model.scatter_[equation]
        ax.set_ylim(low - reach, high + reach)
    else:
        name += fit_axis(ax, "y", everything[1], [own[1]])
    label(ax, x_name + x_cut, name)
    ax.locator_params(axis="x", nbins=5)
    title = found.title(number)
    if model.equations_:
        title += f" ({model._statements[equation].tightness})"
    entries = [(marker(colour), title), (marker(FAINT), count(len(others), "other row"))]
    legend(ax, entries[: 1 + bool(len(others))], 44)


def _usual_miss(residuals: Floats, spread: float) -> float:
    misses = np.abs(residuals[np.abs(residuals) > 1e-6 * spread])
    return 1.2 * float(np.quantile(misses, 0.9)) if len(misses) else 0.01 * spread
