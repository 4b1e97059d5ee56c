"""A scan of 20 columns beside its 190 separate searches, with default settings but no shuffles.

python -m benches.models.scan ROWS MODEL ...

The columns pair up, and describe the subgroups of the other pairs.
"""

import sys
from itertools import combinations

import numpy as np
import polars as pl

import corrmine as cm
from benches.harness import best_time, print_table
from benches.search.tables import descriptors, targets


def table(rows):
    """Ten pairs of related columns. The first reverses where one of six nominal columns is a."""
    rng = np.random.default_rng(0)
    columns = descriptors(rng, rows, numeric=0, nominal=6)
    for pair in range(10):
        rho = np.where((columns["c0"] == "a") & (pair == 0), -0.3, 0.5)
        columns |= {f"{name}{pair}": values for name, values in targets(rng, rho).items()}
    return pl.DataFrame(columns)


def race(frame, model):
    pairs = list(combinations(frame.select(pl.col(pl.Float64)).columns, 2))
    options = {"model": model, "permutations": 0}

    def together():
        found = cm.scan(frame, **options)
        assert (found.n_pairs, found[0].x, found[0].y) == (190, "x0", "y0")

    scan = best_time(together)
    apart = best_time(lambda: [len(cm.mine(frame, pair, **options)) for pair in pairs])
    return [model, frame.height, scan, apart, scan / apart]


if __name__ == "__main__":
    rows, *models = sys.argv[1:]
    frame = table(int(rows))
    header = ["Model", "Rows", "Scan (s)", "190 searches (s)", "Ratio"]
    print_table(header, [race(frame, model) for model in models])
