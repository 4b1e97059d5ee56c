"""One subgroup against the rest, in the pictures that its model class names."""

from collections.abc import Callable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputTypeError, unknown
from ..subgroups import Subgroup
from ..tables import Table
from . import _effects, _fits, _points, _profile, _summaries
from ._canvas import PANEL, PLAIN, described, message, panels
from ._sides import Sides

_VIEWS: dict[str, Callable[..., None]] = {
    "along": _profile.along,
    "values": _points.values,
    "ranks": _points.ranks,
    "flat": _points.flat,
    "fit": _fits.fit,
    "coefficients": _fits.coefficients,
    "distribution": _summaries.distribution,
    "rate": _summaries.rate,
    "arms": _effects.arms,
    "effects": _effects.effects,
    "profile": _summaries.profile,
    "network": _summaries.network,
}


def views(subgroup: Subgroup) -> tuple[str, ...]:
    """The names of the pictures that :func:`subgroup` draws for this subgroup."""
    if not isinstance(subgroup, Subgroup):
        raise InputTypeError(
            f"Expected one Subgroup, such as result[0]; got {type(subgroup).__name__}."
        )
    along = ["along"] if _profile.followed(subgroup) else []
    return (*along, *subgroup.spec.views(len(subgroup.targets)))


def subgroup(
    subgroup: Subgroup,
    data: Table = None,
    *,
    view: str | None = None,
    ax: Axes | Sequence[Axes] | None = None,
) -> Figure:
    """Draw a subgroup against the rest, in the way that fits its model.

    Parameters
    ----------
    subgroup : Subgroup
    data : table or path, optional
        The rows to draw; by default those it was found in. A loaded result needs this. The numbers
        in the legend are those of the rows drawn.
    view : str, optional
        One of ``views(subgroup)``, such as ``"values"`` or ``"ranks"``; by default all of them.
    ax : Axes or sequence of Axes, optional
        One for each view. A single one gets the first view.

    Examples
    --------
    >>> import corrmine as cm
    >>> best = cm.mine(cm.datasets.housing(), ("lotsize", "price"), depth=1)[0]
    >>> [ax.get_xlabel() for ax in cm.plots.subgroup(best).axes]
    ['lotsize', 'percentile of lotsize in its side']
    """
    names = views(subgroup)
    if view is not None and view not in names:
        raise unknown(f"view of the {subgroup.model} model:", view, names)
    names = (view,) if view else names
    sides = Sides.of(subgroup, data)
    title = described(subgroup, 44 * len(names), 3)
    height = PANEL[1] + 0.2 * (1 + title.count("\n"))
    figure, axes = panels(ax, len(names), (PANEL[0], height))
    for panel, name in zip(axes, names, strict=False):
        draw(panel, sides, name)
    if ax is None:
        figure.suptitle(title, fontsize="medium", fontweight="bold", **PLAIN)
    else:
        axes[0].set_title(described(subgroup, 46, 3), fontsize="medium", **PLAIN)
    return figure


def draw(ax: Axes, sides: Sides, view: str) -> None:
    if not len(sides.own.columns[0]):
        message(ax, "No row of this table is in the subgroup.")
    elif not len(sides.rest.columns[0]):
        message(ax, "Every row of this table is in the subgroup.")
    else:
        _VIEWS[view](ax, sides, **sides.subgroup.spec.views(len(sides.names)).get(view, {}))
