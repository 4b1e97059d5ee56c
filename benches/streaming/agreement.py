"""How often a streamed search finds what the search in memory does, and claims what is not there.

``python -m benches.streaming.agreement [TABLES]``. The sample is cut to a twentieth of each table,
so that tables which are quick to search in memory take the paths of large ones.
"""

import sys

import numpy as np
import polars as pl

import corrmine as cm
from corrmine.streaming import _opening

from ..harness import print_table
from ..search.tables import descriptors, targets

ROWS = 200_000
_n0, _n1, _c0 = map(pl.col, ("n0", "n1", "c0"))
CASES = {
    "Nothing": (pl.lit(False), 0.5),
    "Three terms, strong": ((_n0 >= 0.5) & (_c0 == "a") & (_n1 <= 0.75), -0.3),
    "Two terms, z of 5 in the sample": ((_n0 >= 0.6) & _c0.is_in(["a", "d"]), 0.39),
    "One term, z of 2.5 in the sample": (_n0 >= 0.7, 0.46),
    "0.2% of the rows": ((_n0 >= 0.95) & (_n1 <= 0.04), -0.6),
}


def compare(rule, rho, seed):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(descriptors(rng, ROWS, 4, 2))
    planted = table.with_columns(planted=rule)["planted"].to_numpy()
    table = table.with_columns(**targets(rng, np.where(planted, rho, 0.5)))
    results = [cm.mine(table, ("x", "y"), streaming=way).claims for way in (True, False)]

    def overlaps(result):
        masks = [table.select(claim.expr).to_series().to_numpy() for claim in result]
        return [(mask & planted).sum() / (mask | planted).sum() for mask in masks]

    streamed, whole = map(overlaps, results)
    same = {s.description for s in results[0]} == {s.description for s in results[1]}
    found = [max(own, default=0) >= 0.8 for own in (streamed, whole)]
    return [same, *found, *(min(own, default=1) < 0.2 for own in (streamed, whole))]


if __name__ == "__main__":
    _opening.SAMPLE_ROWS, count = ROWS // 20, int([*sys.argv[1:], 20][0])
    header = [
        "Planted",
        "Tables",
        "Same rules",
        "Found, streamed",
        "In memory",
        "False, streamed",
        "In memory",
    ]
    rows = [
        [name, count, *map(int, np.sum([compare(*case, seed) for seed in range(count)], axis=0))]
        for name, case in CASES.items()
    ]
    print_table(header, rows)
