"""From weak eigenvectors to equations that a person can read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from math import floor, isnan, log10, nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..tables import Floats
from ._dimension import Axes
from ._input import Indices
from ._moments import Moments

_SIGNIFICANT = 4.0
"""A pivot, or a constant, must exceed this many standard errors."""

_PLAUSIBLE = 3.0
"""A printed coefficient may be this many standard errors from the fitted one."""

TIGHT = 0.9
"""Below this R² an equation is called a loose trend: it leaves a third of its column's spread."""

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
    def of(cls, moments: Moments, axes: Axes, dim: int) -> Equations:
        """The equations of the flat that the first ``dim`` axes span."""
        strong, weak = axes.vectors[:dim], axes.vectors[dim:]
        freedom = max(moments.count - dim - 1, 1)
        # The variance of each weak axis's tilt towards each strong one (Anderson, 1963).
        wide, thin = axes.variances[None, :dim], axes.variances[dim:, None]
        tilt = wide * thin / np.maximum(freedom * (wide - thin) ** 2, wide * thin + 1e-300)

        threshold, noise, spreads = _SIGNIFICANT, thin[:, 0], moments.spread / axes.scale
        pivots, ends = _pivots(strong, weak, tilt, threshold, noise, spreads)
        while len(pivots) < len(weak):
            # Without noise no column is passed over, so this ends.
            pivots, ends = _pivots(strong, weak, tilt, threshold, 0 * noise, spreads)
            threshold /= 2
        mixing = np.linalg.inv(weak[:, pivots])
        reduced = mixing @ weak
        reduced[:, pivots] = np.eye(len(pivots))
        # A tilt towards strong axis j moves the reduced rows by a multiple of effect[j].
        effect = (strong - strong[:, pivots] @ reduced) / axes.scale
        pivot_scale = axes.scale[pivots, None]
        weights = mixing**2 @ tilt
        reduced[np.arange(len(weak))[:, None] >= ends] = 0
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

    def only(self, kept: NDArray[np.bool]) -> Equations:
        """Some of the equations."""
        arrays = self.coefficients, self.constants, self.coefficient_errors, self.constant_errors
        return Equations(list(compress(self.pivots, kept)), *(array[kept] for array in arrays))

    def stated(self, moments: Moments, names: Sequence[str], scale: Floats) -> list[Statement]:
        """Each equation without its noise terms, and with the digits that the data support.

        An equation in one column is loose or tight against that column's ``scale``.
        """
        statements = []
        for pivot, *row in zip(
            self.pivots, self.coefficients, self.coefficient_errors, strict=True
        ):
            short, constant = _tidy(pivot, row[0], row[1], moments)
            scatter = float(np.linalg.norm(moments.root @ short))
            if scatter <= np.abs(short) @ (moments.rounding + _PRINTED * moments.spread):
                scatter = 0.0
            alone = np.count_nonzero(short) == 1 or not moments.spread[pivot]
            spread = scale[pivot] if alone else moments.spread[pivot]
            share = max(1 - float(scatter / spread) ** 2, 0.0)
            text = _write(pivot, short, constant, names)
            statements.append(Statement(text, scatter, nan if alone else share, share < TIGHT))
        return statements


class Statement(NamedTuple):
    """An equation as it is printed, and how tightly that holds."""

    text: str
    scatter: float
    r_squared: float
    is_loose: bool

    @property
    def tightness(self) -> str:
        """In words, such as ``± 0.02, R² = 0.9996``."""
        if not self.scatter:
            return "exact"
        words = f"± {float(f'{self.scatter:.2g}'):.15g}"
        if self.r_squared > 0.9999:
            words += ", R² > 0.9999"
        elif not isnan(self.r_squared):
            # A loose trend is not rounded up to the bound that it misses.
            shown = min(self.r_squared, TIGHT - 0.01) if self.is_loose else self.r_squared
            words += f", R² = {shown:.{max(2, -floor(log10(1 - shown)))}f}"
        return words + ": a loose trend" * self.is_loose

    def __str__(self) -> str:
        return f"{self.text}   ({self.tightness})"


def _pivots(
    strong: Floats, weak: Floats, tilt: Floats, threshold: float, noise: Floats, spreads: Floats
) -> tuple[list[int], Indices]:
    """From the left, each column in which the equations still unused have a real coefficient; and
    for each column, the first equation from which on its coefficients are zero but for noise.

    Plain Gauss-Jordan elimination pivots on noise, and total pivoting picks other columns from
    sample to sample. A column that the equations barely involve is passed over too, as in threshold
    pivoting, unless they fix it tightly: solving for it would magnify their scatter.
    """
    ends = np.full(weak.shape[1], len(weak))
    pivots: list[int] = []
    unused, strong = np.eye(len(weak)), strong.copy()  # `unused` projects onto those equations.
    for column in range(weak.shape[1]):
        if len(pivots) == len(weak):
            break
        entries = unused @ weak[:, column]
        size = float(np.linalg.norm(entries))
        mix = entries / max(size, _NEGLIGIBLE)
        error = np.sqrt(mix**2 @ tilt @ strong[:, column] ** 2)
        # The largest entry over m equations is the root of a chi-square with m degrees.
        doubt = threshold * (3 + (len(weak) - len(pivots)) ** 0.5) / 4 * error
        if size <= max(doubt, _NEGLIGIBLE):
            ends[column] = len(pivots)
            continue
        terms = np.abs(mix @ weak[:, column:]) * spreads[column:]
        if mix**2 @ noise > (1 - TIGHT) * terms[0] ** 2 and terms[0] < 0.5 * terms.max():
            continue
        pivots.append(column)
        unused -= np.outer(mix, mix)
        strong -= np.outer(strong[:, column], mix @ weak / size)
    return pivots, ends


def _tidy(pivot: int, exact: Floats, errors: Floats, moments: Moments) -> tuple[Floats, float]:
    """Short coefficients that fit the rows nearly as well as ``exact``, and their constant."""
    reach = float(np.abs(exact) @ moments.spread)
    residual = moments.root @ exact
    scatter = float(np.linalg.norm(residual))
    # Terms of columns that move together can be doubtful one by one and needed as a group.
    slack = scatter * (0.1 + _SIGNIFICANT * (len(exact) / moments.count) ** 0.5) + _PRINTED * reach
    short = exact.copy()
    spreads, changes = moments.spread.tolist(), moments.root.T
    for column in np.flatnonzero(exact).tolist():
        if column == pivot:
            continue
        value, error = float(exact[column]), float(errors[column])
        negligible = abs(value) * spreads[column] <= _NEGLIGIBLE * reach
        for option in _options(value, error, negligible):
            changed = residual + (option - value) * changes[column]
            if changed @ changed <= (scatter + slack) ** 2:
                break
        short[column], residual = option, changed
    # The constant belongs to the printed coefficients, so that the equation holds as printed.
    constant = float(short @ moments.mean)
    error = float(np.linalg.norm(moments.root @ short)) / moments.count**0.5
    least = float(_PRINTED * reach + np.abs(short) @ moments.rounding)
    if abs(constant) <= max(min(_SIGNIFICANT * error, scatter / 2), least):
        return short, 0.0
    return short, _shortest(constant, max(min(_PLAUSIBLE * error, 0.01 * abs(constant)), least))


def _options(value: float, error: float, negligible: bool) -> Iterator[float]:
    """What a coefficient may be printed as, shortest first."""
    if negligible or abs(value) <= _PLAUSIBLE * error:
        yield 0.0
    least = _PRINTED * abs(value)
    yield _shortest(value, max(min(_PLAUSIBLE * error, 0.01 * abs(value)), least))
    yield _shortest(value, least)


def _shortest(value: float, tolerance: float) -> float:
    """The number with the fewest digits within ``tolerance`` of ``value``."""
    first = -floor(log10(abs(value)))
    roundings = (round(value, digits) for digits in range(first, first + 17))
    return next((near for near in roundings if abs(near - value) <= tolerance), value)


def _write(pivot: int, coefficients: Floats, constant: float, names: Sequence[str]) -> str:
    terms = []
    for column in sorted(np.flatnonzero(coefficients).tolist(), key=lambda c: c != pivot):
        value = float(coefficients[column])
        factor = "" if abs(value) == 1 else f"{abs(value):.15g} "
        terms.append(f"{'-' if value < 0 else '+'} {factor}{names[column]}")
    return f"{' '.join(terms).removeprefix('+ ')} = {constant:.15g}"
