"""Pictures of a treatment's effect."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes

from ..models import Effect
from ._canvas import PLAIN, label, shortened
from ._points import explain
from ._sides import Sides


def arms(ax: Axes, sides: Sides) -> None:
    """The mean outcome of each arm on each side. Lines that are not parallel show the finding."""
    means = np.array([sides.both("mean_control"), sides.both("mean_treated")], dtype=float)
    for side, column in zip(sides.compared, means.T, strict=True):
        ax.plot([0, 1], column, "o-", color=side.colour, linewidth=2)
    subgroup = sides.subgroup
    names = cast(Effect, subgroup.spec).arms(subgroup.targets)[::-1]
    ax.set_xticks([0, 1], [shortened(name, 18) for name in names], **PLAIN)
    ax.margins(x=0.25, y=0.15)
    adjusted = "adjusted " * bool(subgroup.spec.roles.adjust)
    label(ax, subgroup.targets[0], f"{adjusted}mean of {subgroup.targets[1]}")
    explain(ax, sides, "means", sampled=False)


def effects(ax: Axes, sides: Sides) -> None:
    """Each side's effect, with its 95% interval."""
    values = np.array([sides.both(f"effect{end}") for end in ("", "_low", "_high")], dtype=float)
    ax.axhline(0, color="grey", linewidth=1)
    for place, (side, (effect, low, high)) in enumerate(zip(sides.compared, values.T, strict=True)):
        ax.vlines(place, low, high, color=side.colour, linewidth=2)
        ax.plot(place, effect, "o", color=side.colour, markersize=8)
    ax.set_xticks([0, 1], [side.name.replace(", ", "\n") for side in sides.compared])
    ax.set_xlim(-0.6, 1.6)
    label(ax, "lines: 95% intervals", f"effect on {sides.subgroup.targets[1]}")
