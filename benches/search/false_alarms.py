"""How often a default search is wrong, and right: ``python -m benches.search.false_alarms``.

Each table has three uniform and two five-level descriptors. Name parts to run only those.
"""

import sys

import numpy as np
import polars as pl
from scipy import stats

import corrmine as cm

from ..harness import print_table
from .tables import DISTRIBUTIONS, TARGETS, descriptors, targets

MODELS = ("pearson", "spearman", "kendall")


def table(seed, rows, rho=lambda t: 0.5, distribution="normal", numeric=3, nominal=2):
    rng = np.random.default_rng(seed)
    columns = descriptors(rng, rows, numeric, nominal)
    return pl.DataFrame(columns | targets(rng, np.broadcast_to(rho(columns), rows), distribution))


def quarter(t):
    return (t["n0"] > 0.5) & (t["n1"] > 0.5)


def planted(t):
    return np.where(quarter(t), -0.2, 0.5)


def jaccard(frame, subgroup, rows):
    found, rows = frame.select(subgroup.expr).to_series().to_numpy(), np.asarray(rows)
    return (found & rows).sum() / (found | rows).sum()


def noise(rows, tables):
    lines = []
    for index, distribution in enumerate(DISTRIBUTIONS):
        frames = [table([index, seed], rows, distribution=distribution) for seed in range(tables)]
        alarms = [
            sum(bool(cm.mine(f, TARGETS, m, seed=s).significant) for s, f in enumerate(frames))
            for m in MODELS
        ]
        lines.append([distribution, *alarms])
    most = int(stats.binom.ppf(0.99, tables, 0.05))
    print(f"A true rate of 5% gives at most {most} in 99 of 100 cells.")
    print_table([f"Alarms in {tables} noise tables of {rows:,} rows", *MODELS], lines)


def power(tables=100):
    numeric = [table(seed, 400, rho=planted) for seed in range(tables)]
    designs = {
        "two thresholds": numeric,
        "two yes/no columns": [
            f.with_columns((pl.col("n0", "n1") > 0.5).cast(int)) for f in numeric
        ],
    }
    lines = []
    for name, frames in designs.items():
        found = {m: [(f, cm.mine(f, TARGETS, m).significant) for f in frames] for m in MODELS}
        for label, least in [("any finding", 0), ("a match", 0.5)]:
            hits = [
                sum(any(jaccard(f, s, quarter(f)) >= least for s in r) for f, r in found[m])
                for m in MODELS
            ]
            lines.append([f"{name}: {label}", *hits])
    print_table([f"Significant in {tables} planted tables of 400 rows", *MODELS], lines)


def first(tables=20):
    lines = []
    for distribution in DISTRIBUTIONS:
        frames = [table(seed, 5000, planted, distribution) for seed in range(tables)]
        hits = [
            sum(jaccard(f, cm.mine(f, TARGETS, m)[0], quarter(f)) >= 0.8 for f in frames)
            for m in MODELS
        ]
        lines.append([distribution, *hits])
    print_table([f"First in {tables} planted tables of 5,000 rows", *MODELS], lines)


PARTS = {
    "small": lambda: noise(400, 200),
    "large": lambda: noise(50_000, 50),
    "power": power,
    "first": first,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
