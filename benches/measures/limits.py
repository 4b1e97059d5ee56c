"""Tests on long columns: ``python -m benches.measures.limits [TABLES]``."""

import sys
from functools import partial

import numpy as np

import corrmine as cm
from benches.harness import best_time, print_table

random = np.random.default_rng(0)
COLUMNS = {
    "normal": random.standard_normal,
    "lognormal": partial(random.lognormal, 0, 1),
    "t, 3 degrees": partial(random.standard_t, 3),
    "Poisson counts": partial(random.poisson, 1.0),
    "80% zeros": lambda rows: random.exponential(size=rows) * (random.random(rows) < 0.2),
}


# About the fewest rows for which each takes the limit, which is the hardest case.
CASES = [
    ("distance", "normal", 1000),
    ("distance", "t, 3 degrees", 2000),
    ("distance", "Poisson counts", 1000),
    ("distance", "lognormal", 10_000),
    ("distance", "80% zeros", 10_000),
    ("hoeffding", "normal", 1000),
    ("rdc", "normal", 1000),
    ("rdc", "80% zeros", 30_000),
]


def false_alarms(method, column, rows, tables):
    """Among the tables that take the limit. The others are shuffled, which is exact."""
    tests = [cm.corr_test(column(rows), column(rows), method, seed=i) for i in range(tables)]
    p = np.array([test.pvalue for test in tests if test.distribution == "asymptotic"])
    return [len(p), *(f"{np.mean(p <= level):.2%}" for level in (0.05, 0.01, 0.001))]


if __name__ == "__main__":
    tables = int(sys.argv[1]) if sys.argv[1:] else 5000
    print_table(
        ["Test", "Columns", "Rows", "Tables", "p ≤ 0.05", "p ≤ 0.01", "p ≤ 0.001"],
        [[m, name, n, *false_alarms(m, COLUMNS[name], n, tables)] for m, name, n in CASES],
    )
    x, y = random.normal(size=(2, 1_000_000))
    print_table(
        ["Measure, 1,000,000 rows", "`corr`, s", "`corr_test`, s"],
        [
            [method, *(best_time(partial(call, x, y, method)) for call in (cm.corr, cm.corr_test))]
            for method in ("distance", "hoeffding", "rdc")
        ],
    )
