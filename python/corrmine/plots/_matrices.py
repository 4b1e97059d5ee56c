"""Heat maps over pairs of columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError
from ..io import as_frame
from ..subgroups import Result, _display
from ..subgroups._findings import shown_in
from ..subgroups._subgroup import is_claim
from ..tables import Floats, require_numeric
from ._canvas import PLAIN, message, panels, shortened
from ._overview import check

_MOST_NAMES = 40
_MOST_NUMBERS = 14
_MOST_SCANNED = 24


def matrix(matrix: Any, names: Sequence[str] | None = None, *, ax: Axes | None = None) -> Figure:
    """Draw a correlation matrix, with undefined entries in grey.

    Parameters
    ----------
    matrix : square frame or array
        As :func:`corrmine.corr_matrix` returns it.
    names : sequence of str, optional
        By default a frame's columns, or x1, x2 and so on.
    ax : Axes, optional

    Examples
    --------
    >>> import corrmine as cm
    >>> flowers = cm.datasets.iris().drop("species")
    >>> len(cm.plots.matrix(cm.corr_matrix(flowers, "kendall")).axes[0].texts)
    16
    """
    if not isinstance(matrix, np.ndarray):
        frame = as_frame(matrix)
        _require_square(frame.shape)
        for column in frame:
            require_numeric(column)
        matrix, names = frame.to_numpy(), frame.columns if names is None else names
    _require_square(matrix.shape)
    values = np.asarray(matrix, dtype=float)
    labels = [f"x{place + 1}" for place in range(len(values))] if names is None else list(names)
    if len(labels) != len(values):
        raise InputError(f"There are {len(labels):,} names for {len(values):,} columns.")
    if (np.abs(values) > 1 + 1e-6).any():
        raise InputError("Correlations lie between -1 and 1. Pass cm.corr_matrix(data).")
    figure, [axes] = panels(ax, size=size_for(len(values)))
    _heat(axes, values, labels, "RdBu_r", (-1, 1), "correlation")
    if len(values) <= _MOST_NUMBERS:
        for row, place in np.argwhere(~np.isnan(values)).tolist():
            _write(axes, row, place, f"{values[row, place]:z.2f}", abs(values[row, place]) > 0.6)
    return figure


def scan(result: Result, *, ax: Axes | None = None) -> Figure:
    """Draw which pairs of columns a scan's findings concern, by the best score of each pair.

    A cell holds that finding's place in the result, counted from 1, and a star if it is a claim.
    ``result.plot()`` draws the findings themselves.

    Examples
    --------
    >>> import corrmine as cm
    >>> found = cm.scan(cm.datasets.iris(), top=1, depth=1, diverse=False)
    >>> cm.plots.scan(found).axes[0].texts[0].get_text()
    '1*'
    """
    check(result)
    if result.n_pairs is None:
        raise InputError("This is not the result of a scan. Use result.plot().")
    if not (shown := shown_in(result)):
        figure, [axes] = panels(ax, size=(6, 2))
        message(axes, _display.verdict(result))
        return figure
    involved = list(dict.fromkeys(name for subgroup in shown for name in subgroup.targets))
    kept = set(result.targets if len(result.targets) <= 10 else involved[:_MOST_SCANNED])
    names = [name for name in result.targets if name in kept]
    figure, [axes] = panels(ax, size=size_for(len(names)))
    scores = np.full((len(names), len(names)), np.nan)
    most = max((s.score for s in shown if np.isfinite(s.score)), default=1)
    for number, subgroup in enumerate(shown, 1):
        if kept.issuperset(subgroup.targets):
            x, y = map(names.index, subgroup.targets)
            if np.isnan(scores[x, y]):
                scores[x, y] = scores[y, x] = min(subgroup.score, most)
                mark = f"{number}{'*' * is_claim(subgroup)}"
                for row, place in ((x, y), (y, x)):
                    _write(axes, row, place, mark, subgroup.score > 0.6 * most)
    _heat(axes, scores, names, "Oranges", (0, most), "best score")
    axes.set_xlabel("numbers: findings; * is a claim", fontsize="small")
    return figure


def size_for(count: int) -> tuple[float, float]:
    side = float(np.clip(2.2 + 0.42 * count, 4, 8.5))
    return side + 1.1, side


def _require_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1] or not shape[0]:
        raise InputError(f"Expected a square matrix, such as cm.corr_matrix(data); got {shape}.")


def _heat(
    ax: Axes, values: Floats, names: list[str], colours: str, ends: tuple[float, float], unit: str
) -> None:
    ax.set_facecolor("0.93")
    image = ax.imshow(values, cmap=colours, vmin=ends[0], vmax=ends[1], aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=unit, shrink=0.75)
    places = range(0, len(names), -(-len(names) // _MOST_NAMES))
    shown = [shortened(str(names[place]), 18) for place in places]
    style = {"fontsize": "small", **PLAIN}
    ax.set_xticks(places, shown, rotation=45, ha="right", rotation_mode="anchor", **style)
    ax.set_yticks(places, shown, **style)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _write(ax: Axes, row: int, place: int, text: str, dark: bool) -> None:
    colour = "white" if dark else "black"
    ax.text(place, row, text, ha="center", va="center", fontsize="small", color=colour)
