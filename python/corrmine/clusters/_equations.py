"""From weak eigenvectors to equations that a person can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10

import numpy as np

from ._dimension import Axes
from ._input import Floats
from ._moments import Moments

_SIGNIFICANT = 4.0
"""A pivot, or a constant, must exceed this many standard errors."""

_PLAUSIBLE = 3.0
"""A printed coefficient may be this many standard errors from the fitted one."""

_NEGLIGIBLE = 1e-9
_PRINTED = 1e-6


@dataclass(frozen=True)
class Equations:
    """``coefficients @ x == constants`` in reduced row echelon form, with standard errors."""

    pivots: list[int]
    coefficients: Floats
    constants: Floats
    coefficient_errors: Floats
    constant_errors: Floats

    @classmethod
    def of(cls, moments: Moments, axes: Axes, dim: int) -> "Equations":
        """The equations of the flat that the first ``dim`` axes span."""
        strong, weak = axes.vectors[:dim], axes.vectors[dim:]
        freedom = max(moments.count - dim - 1, 1)
        # The variance of each weak axis's tilt towards each strong one (Anderson, 1963).
        wide, thin = axes.variances[None, :dim], axes.variances[dim:, None]
        tilt = wide * thin / np.maximum(freedom * (wide - thin) ** 2, wide * thin + 1e-300)

        threshold = _SIGNIFICANT
        while len(pivots := _pivots(strong, weak, tilt, threshold)) < len(weak):
            threshold /= 2
        mixing = np.linalg.inv(weak[:, pivots])
        reduced = mixing @ weak
        reduced[:, pivots] = np.eye(len(pivots))
        # A tilt towards strong axis j moves the reduced rows by a multiple of effect[j].
        effect = (strong - strong[:, pivots] @ reduced) / axes.scale
        pivot_scale = axes.scale[pivots, None]
        weights = mixing**2 @ tilt
        reduced[np.arange(len(axes.scale)) < np.array(pivots)[:, None]] = 0
        reduced[np.abs(reduced) < 1e-14] = 0

        coefficients = reduced * pivot_scale / axes.scale
        scatter = np.linalg.norm(moments.root @ coefficients.T, axis=0)
        from_tilt = np.sqrt(weights @ (effect @ moments.mean) ** 2) * pivot_scale[:, 0]
        return cls(
            pivots,
            coefficients,
            coefficients @ moments.mean,
            np.sqrt(weights @ (effect * axes.scale) ** 2) * pivot_scale / axes.scale,
            np.hypot(scatter / freedom**0.5, from_tilt),
        )

    def text(self, moments: Moments, names: Sequence[str]) -> list[str]:
        """Each equation without its noise terms, and with the digits that the data support."""
        rows = zip(self.pivots, self.coefficients, self.coefficient_errors, strict=True)
        return [_write(*_tidy(*row, moments), names) for row in rows]


def _pivots(strong: Floats, weak: Floats, tilt: Floats, threshold: float) -> list[int]:
    """From the left, each column in which the equations still unused have a real coefficient.

    Plain Gauss-Jordan elimination pivots on noise, and total pivoting picks other columns from
    sample to sample.
    """
    pivots: list[int] = []
    unused, strong = np.eye(len(weak)), strong.copy()  # `unused` projects onto those equations.
    for column in range(weak.shape[1]):
        if len(pivots) == len(weak):
            break
        entries = unused @ weak[:, column]
        size = np.linalg.norm(entries)
        if size <= _NEGLIGIBLE:
            continue
        mix = entries / size
        error = np.sqrt(mix**2 @ tilt @ strong[:, column] ** 2)
        # The largest entry over m equations is the root of a chi-square with m degrees.
        if size > threshold * (3 + (len(weak) - len(pivots)) ** 0.5) / 4 * error:
            pivots.append(column)
            unused -= np.outer(mix, mix)
            strong -= np.outer(strong[:, column], mix @ weak / size)
    return pivots


def _tidy(pivot: int, exact: Floats, errors: Floats, moments: Moments) -> tuple[Floats, float]:
    """Short coefficients that fit the rows nearly as well as ``exact``, and their constant."""
    reach = np.abs(exact) @ moments.spread
    residual = moments.root @ exact
    scatter = float(np.linalg.norm(residual))
    # Terms of columns that move together can be doubtful one by one and needed as a group.
    slack = scatter * (0.1 + _SIGNIFICANT * (len(exact) / moments.count) ** 0.5) + _PRINTED * reach
    short = exact.copy()
    for column in np.flatnonzero(exact):
        if column == pivot:
            continue
        value, error = float(exact[column]), float(errors[column])
        tolerance = max(min(_PLAUSIBLE * error, 0.01 * abs(value)), _PRINTED * abs(value))
        options = [_shortest(value, tolerance), _shortest(value, _PRINTED * abs(value))]
        if abs(value) <= _PLAUSIBLE * error or (
            abs(value) * moments.spread[column] <= _NEGLIGIBLE * reach
        ):
            options.insert(0, 0.0)
        for option in options:
            short[column] = option
            if np.linalg.norm(moments.root @ short) <= scatter + slack:
                break
    # The constant belongs to the printed coefficients, so that the equation holds as printed.
    constant = float(short @ moments.mean)
    error = float(np.linalg.norm(moments.root @ short)) / moments.count**0.5
    least = float(_PRINTED * reach + np.abs(short) @ moments.rounding)
    if abs(constant) <= max(min(_SIGNIFICANT * error, scatter / 2), least):
        return short, 0.0
    return short, _shortest(constant, max(min(_PLAUSIBLE * error, 0.01 * abs(constant)), least))


def _shortest(value: float, tolerance: float) -> float:
    """The number with the fewest digits within ``tolerance`` of ``value``."""
    first = -floor(log10(abs(value)))
    roundings = (round(value, digits) for digits in range(first, first + 17))
    return next((near for near in roundings if abs(near - value) <= tolerance), value)


def _write(coefficients: Floats, constant: float, names: Sequence[str]) -> str:
    terms = []
    for value, name in zip(coefficients, names, strict=True):
        if value:
            factor = "" if abs(value) == 1 else f"{abs(value):.15g} "
            terms.append(f"{'-' if value < 0 else '+'} {factor}{name}")
    return f"{' '.join(terms).removeprefix('+ ')} = {constant:.15g}"
