"""Pictures that sum up each side: histograms, rates, quartiles and networks."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import PercentFormatter

from .._core.search import wilson
from ._axes import logarithmic
from ._canvas import PLAIN, bulk, fitted, is_skewed, label, shortened
from ._points import explain
from ._sides import Sides

_MOST_TARGETS = 20


def distribution(ax: Axes, sides: Sides) -> None:
    """A histogram of each side, in shares so that their sizes do not matter."""
    columns = [side.columns[0][np.isfinite(side.columns[0])] for side in sides.compared]
    pooled = np.concatenate(columns)
    count = int(np.clip(2 * min(map(len, columns)) ** (1 / 3), 10, 50))
    skewed = is_skewed(pooled)
    cut = None if skewed else bulk(pooled)
    low, high = cut or ((pooled.min(), pooled.max()) if len(pooled) else (0, 1))
    name = sides.names[0] + " (far values are in the end bars)" * bool(cut)
    if skewed:
        name += logarithmic(ax.xaxis, pooled)
        edges = np.geomspace(low, high, count + 1)
    elif high - low <= 2 * count and np.array_equal(pooled, pooled.round()):
        edges = np.arange(np.floor(low) - 0.5, np.ceil(high) + 1)
    else:
        edges = np.linspace(low, high, count + 1)
    for side, column in zip(sides.compared[::-1], columns[::-1], strict=True):
        if len(column):
            shares = np.histogram(column.clip(low, high), edges)[0] / len(column)
            ax.stairs(shares, edges, fill=True, color=side.colour, alpha=0.3)
            ax.stairs(shares, edges, color=side.colour)
            ax.axvline(column.mean(), color=side.colour, linewidth=2)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if not skewed:
        ax.locator_params(axis="x", nbins=5)
    label(ax, name, "share of rows")
    explain(ax, sides, "means", sampled=False)


def rate(ax: Axes, sides: Sides) -> None:
    """Each side's rate, with Wilson's 95% interval."""
    for place, side in enumerate(sides.compared):
        size, share = len(side.columns[0]), float(side.columns[0].mean())
        low, high = wilson(share, size)
        ax.bar(place, share, 0.55, color=side.colour, alpha=0.8)
        ax.vlines(place, low, high, color="black")
        ax.annotate(
            sides.subgroup.spec.amount(share),
            (place, high),
            (0, 3),
            textcoords="offset points",
            ha="center",
            **PLAIN,
        )
    ax.set_xticks([0, 1], [side.name.replace(", ", "\n") for side in sides.compared])
    ax.margins(x=0.2, y=0.1)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    label(ax, "lines: 95% intervals", f"rate of {sides.names[0]}")


def profile(ax: Axes, sides: Sides) -> None:
    """The quartiles of each target on each side, as percentiles of the whole table."""
    names = sides.names[:_MOST_TARGETS]
    for row, column in enumerate(sides.everything.columns[: len(names)]):
        ordered = np.sort(column)
        for side, shift in zip(sides.compared, (-0.15, 0.15), strict=True):
            quartiles = np.quantile(side.columns[row], [0.25, 0.5, 0.75], method="lower")
            ends = [np.searchsorted(ordered, quartiles, end) for end in ("left", "right")]
            places = 100 * np.mean(ends, axis=0) / len(ordered)
            ax.plot(places, [row + shift] * 3, "o-", markevery=[1], color=side.colour)
    ax.set_yticks(range(len(names)), [shortened(name, 18) for name in names], **PLAIN)
    ax.set(xlim=(0, 100), ylim=(len(names) - 0.5, -0.5))
    first = f"the first {len(names)} targets" if len(names) < len(sides.names) else ""
    label(ax, "percentile in the whole table", first)
    explain(ax, sides, "middle half; dots are medians", sampled=False)


def network(ax: Axes, sides: Sides) -> None:
    """The targets on a circle, with the arrows of both Bayesian networks."""
    names = sides.subgroup.targets
    angles = 2 * np.pi * np.arange(len(names)) / len(names)
    places = dict(zip(names, zip(np.sin(angles), np.cos(angles), strict=True), strict=True))
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": "grey"}
    style = {"ha": "center", "va": "center", "fontsize": "small", "bbox": box, **PLAIN}
    nodes = {name: ax.text(x, y, fitted(name, 14, 2), **style) for name, (x, y) in places.items()}
    pairs = {f"{start} -> {end}": (start, end) for start in names for end in names}
    for side, edges, bend in zip(sides.compared, sides.both("edges"), (1, -1), strict=True):
        for start, end in map(pairs.__getitem__, edges):
            # The two sides bend apart, whichever way their arrows point.
            turn = 0.12 * bend * (1 if names.index(start) < names.index(end) else -1)
            ax.add_patch(
                FancyArrowPatch(
                    places[start],
                    places[end],
                    arrowstyle="-|>",
                    connectionstyle=f"arc3,rad={turn}",
                    patchA=nodes[start].get_bbox_patch(),
                    patchB=nodes[end].get_bbox_patch(),
                    mutation_scale=14,
                    color=side.colour,
                    linewidth=1.6,
                    zorder=4,
                )
            )
    ax.set(xlim=(-1.4, 1.4), ylim=(-1.2, 1.2))
    ax.set_axis_off()
    explain(ax, sides, "dependencies", sampled=False)
