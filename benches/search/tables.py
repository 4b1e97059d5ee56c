"""The synthetic tables of the search benchmarks. It needs NumPy alone, as the peers run it too."""

import numpy as np

TARGETS = ("x", "y")
REFERENCE = {
    "depth": 3,
    "beam_width": 20,
    "bins": 8,
    "min_size": 50,
    "diverse": False,
    "permutations": 0,
}
DISTRIBUTIONS = ("normal", "log-normal", "student t", "four levels", "80% zeros")


def descriptors(rng, rows, numeric=14, nominal=6):
    """Uniform columns n0, n1, ... and five-level columns c0, c1, ..."""
    table = {f"n{i}": rng.random(rows) for i in range(numeric)}
    return table | {f"c{i}": rng.choice(list("abcde"), rows) for i in range(nominal)}


def targets(rng, rho, distribution="normal"):
    """Two targets whose underlying normal variables have correlation ``rho`` in each row."""
    x, noise = rng.standard_normal((2, len(rho)))
    pair = np.array([x, rho * x + np.sqrt(1 - rho**2) * noise])
    if distribution == "log-normal":
        pair = np.exp(pair)
    elif distribution == "student t":
        pair = pair / np.sqrt(rng.chisquare(3, len(rho)) / 3)
    elif distribution == "four levels":
        pair = np.digitize(pair, [-0.6745, 0, 0.6745]).astype(float)
    elif distribution == "80% zeros":
        pair = np.maximum(pair - 0.8416, 0)
    return dict(zip(TARGETS, pair, strict=True))


def planted_rows(table):
    return (table["n0"] >= 0.5) & (table["c0"] == "a") & (table["n1"] <= 0.75)


def reference(rows, seed=0, numeric=14, nominal=6):
    """The reference workload: correlation 0.5, but -0.3 in a subgroup of three conditions."""
    rng = np.random.default_rng(seed)
    table = descriptors(rng, rows, numeric, nominal)
    return table | targets(rng, np.where(planted_rows(table), -0.3, 0.5))
