"""Scans beside their rivals, one thread each: ``python -m benches.models.scan [speed|wide|power]``.

Every column is in the pairs, and describes the subgroups of the other pairs.
"""

import sys
import time
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

import corrmine as cm
from benches.harness import print_table
from benches.search.rival import influence, tree

SUBGROUPS = {
    "one condition": lambda a, b: a > 0.6,
    "two conditions": lambda a, b: (a > 0.1) & (b < -0.4),
    "exclusive or": lambda a, b: (a > 0.1) ^ (b < 0.1),
}


def table(rows, width, rho, subgroup="two conditions", factors=0, seed=0):
    """Normal columns, of which c0 and c1 correlate in a subgroup of c2 and c3. The others are
    independent, or share some ``factors``."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, width))
    inside = rho * SUBGROUPS[subgroup](values[:, 2], values[:, 3])
    values[:, 1] = inside * values[:, 0] + np.sqrt(1 - inside**2) * values[:, 1]
    values[:, 4:] += rng.normal(size=(rows, factors)) @ rng.normal(size=(factors, width - 4))
    return pl.DataFrame(values, [f"c{i}" for i in range(width)])


def seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def is_found(result):
    return any(claim.targets == ("c0", "c1") for claim in result.claims)


def tree_seconds(values, pair):
    own = influence(*values[:, pair].T)
    return seconds(partial(tree, np.ascontiguousarray(np.delete(values, pair, axis=1)), own))[0]


def race(rows, width, rho, factors):
    """Only the trees are timed for the rival, on a sample of the pairs: not the ranks."""
    frame = table(rows, width, rho, factors=factors)
    runs = [seconds(partial(cm.scan, frame, n_jobs=1)) for _ in range(2)]
    assert is_found(runs[0][1])
    pairs, values = list(combinations(range(width), 2)), frame.to_numpy(order="c")
    rival = len(pairs) * float(
        np.median([tree_seconds(values, p) for p in pairs[:: len(pairs) // 15]])
    )
    ours = min(run[0] for run in runs)
    return [width, rows, "3 factors" if factors else "independent", ours, rival, rival / ours]


def speed():
    shapes = [(2000, 30, 0.7), (100_000, 20, 0.15)]
    header = ["Columns", "Rows", "The other columns", "`scan`, s", "A tree a pair, s", "Ratio"]
    print_table(header, [race(*shape, factors) for shape in shapes for factors in (0, 3)])


def wide():
    frame = table(1000, 1000, 0.8, "one condition")
    ours, result = seconds(partial(cm.scan, frame, n_jobs=1))
    assert is_found(result)
    values = frame.to_numpy(order="c")

    def halves(column):
        above = values[:, column] > 0
        return [np.corrcoef(values[side], rowvar=False) for side in (above, ~above)]

    with threadpool_limits(1):
        rival = 1000 * float(np.median([seconds(partial(halves, c))[0] for c in range(30)]))
    header = ["Columns", "Rows", "`scan`, s", "Two `np.corrcoef` a descriptor, s", "Ratio"]
    print_table(header, [[1000, 1000, ours, rival, rival / ours]])


def power(tables=10):
    """The planted pair's own search, at the scan's threshold, is what ``screen=False`` finds."""
    rows = []
    for subgroup, rho in zip(SUBGROUPS, (0.35, 0.5, 0.55), strict=True):
        alone = screened = 0
        for seed in range(tables):
            frame = table(2000, 100, rho, subgroup, factors=3, seed=seed)
            own = cm.mine(frame, ("c0", "c1")).claims
            alone += any(claim.p_adjusted < 0.05 / 4950 for claim in own)
            screened += is_found(cm.scan(frame))
        rows.append([subgroup, rho, tables, alone, screened])
    header = ["Subgroup", "Correlation", "Tables", "Found by its own search", "Found by `scan`"]
    print_table(header, rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "wide", "power"]:
        {"speed": speed, "wide": wide, "power": power}[part]()
