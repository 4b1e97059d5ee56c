"""Tables from real kinds of study. Each maker gives a table, and the rows of its planted change."""

import numpy as np
import polars as pl
from scipy import signal, special


def _related(a, b, drop, inside):
    rho = 0.5 - drop * inside
    return {"x": a, "y": rho * a + np.sqrt(1 - rho**2) * b}


def _noise(rng, rows, prefix, count=3):
    return {f"{prefix}{i}": rng.random(rows) for i in range(count)}


def grouped(rng, drop, units, rows=5000):
    """Units of log-normal size make half of the variance. The u columns describe units."""
    sizes = rng.lognormal(0, 1, units)
    unit = np.r_[np.arange(units), rng.choice(units, rows - units, p=sizes / sizes.sum())]
    unit = rng.permutation(unit)
    a, b = (rng.normal(size=(2, units))[:, unit] + rng.normal(size=(2, rows))) / 2**0.5
    columns = {name: v[unit] for name, v in _noise(rng, units, "u").items()} | _noise(
        rng, rows, "v"
    )
    inside = columns["u0"] > 0.5
    return pl.DataFrame(columns | _related(a, b, drop, inside) | {"unit": unit}), inside


def series(rng, drop, memory, rows=5000):
    """Two AR(1) series, or random walks, in shuffled rows. The u columns are series too."""
    a, b, *others = signal.lfilter([1], [1, -memory], rng.normal(size=(4, rows)))
    columns = {"day": np.arange(rows), "u0": others[0], "u1": others[1]} | _noise(rng, rows, "v")
    inside, order = columns["day"] >= 0.6 * rows, rng.permutation(rows)
    return pl.DataFrame(columns | _related(a, b, drop, inside))[order], inside[order]


def weighted(rng, drop, spread, rows=5000):
    """Log-normal weights. Heavy rows have another correlation, and are drawn more often where v0 is
    low; the weights undo that, so that only the planted change is there in the population."""
    columns = _noise(rng, rows, "u") | _noise(rng, rows, "v")
    chance = np.where(columns["v0"] < 0.5, 0.7, 0.3)
    stratum, inside = rng.random(rows) < chance, columns["u0"] > 0.5
    weights = np.where(stratum, 1 / chance, 1 / (1 - chance)) * rng.lognormal(0, spread, rows)
    targets = _related(*rng.normal(size=(2, rows)), 1, drop * inside + np.where(stratum, -0.3, 0.3))
    return pl.DataFrame(columns | targets | {"w": weights}), inside


COVARIATES = [f"z{i}" for i in range(6)]
CONFOUNDERS = {
    "randomised": lambda z: (0 * z[0], z[0] + z[1]),
    "linear confounders": lambda z: (z[0] + 0.5 * z[1], 2 * z[0] + z[1]),
    "bent confounders": lambda z: (z[0] ** 2 - 1 + np.sin(2 * z[1]), z[0] ** 2 + np.abs(z[1])),
    "confounders that interact": lambda z: (z[0] * z[1], z[0] * z[1] + 2 * (z[0] > 0) * (z[1] > 0)),
    "poor overlap": lambda z: (3 * z[0], np.exp(z[0]) + z[1]),
}


def treated(rng, gain, kind, rows=4000):
    """An effect of 1 for all, and of `gain` more in a box. z0 and z1 decide arm and outcome."""
    z = rng.normal(size=(len(COVARIATES), rows))
    log_odds, baseline = CONFOUNDERS[kind](z)
    arm, inside = rng.random(rows) < special.expit(log_odds), (z[1] > -0.5) & (z[2] > 0.25)
    outcome = baseline + arm * (1 + gain * inside) + rng.normal(size=rows)
    return pl.DataFrame(dict(zip(COVARIATES, z, strict=True)) | {"x": arm, "y": outcome}), inside


def matches(found, inside):
    """Whether the found rows, or all the others, are half of their union with the planted ones."""
    return max((side & inside).sum() / (side | inside).sum() for side in (found, ~found)) >= 0.5
