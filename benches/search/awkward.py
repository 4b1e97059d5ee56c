"""Default searches of tables that nothing was tuned for: ``python -m benches.search.awkward``."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import corrmine as cm

from ..harness import print_table
from .speed import MODELS
from .tables import TARGETS, reference


def cases():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(reference(100_000))
    others = frame.columns[:-2]
    holes = [pl.when(pl.Series(rng.random(frame.height) < 0.5)).then(name) for name in others]
    words = {
        f"w{i}": np.char.add("a longer label ", rng.integers(0, 30, 100_000).astype(str))
        for i in range(20)
    }
    yield "reference, 100,000 rows", frame, {}
    yield "half the cells null", frame.with_columns(holes), {}
    yield "sorted targets", frame.sort("x"), {}
    yield "targets with five values", frame.with_columns(pl.col(TARGETS).round().clip(-2, 2)), {}
    yield "targets in small ties", frame.with_columns(pl.col(TARGETS).round(4)), {}
    yield "log-normal descriptors", frame.with_columns((pl.col("^n.*$") * 30).exp()), {}
    yield "pandas, 20 text columns", frame.select(*TARGETS, **words).to_pandas(), {}
    yield "2,000 columns, 10,000 rows", pl.DataFrame(reference(10_000, 0, 1400, 600)), {}
    levels = pl.Series(rng.integers(0, 100_000, 1_000_000)).cast(pl.String)
    yield (
        "100,000 levels, 1,000,000 rows",
        pl.DataFrame(reference(1_000_000, 0, 2, 1)).with_columns(shop=levels),
        {},
    )
    yield "depth 6, width 1,000, 10,000 rows", frame.head(10_000), {"depth": 6, "beam_width": 1000}
    if folder := os.environ.get("CORRMINE_REFERENCE_DATA"):
        higgs = cm.read(Path(folder) / "higgs_sample.csv", na_values=[-999]).drop("Label")
        # The thesis caps subgroups at 2,000 of 250,000 events.
        yield (
            "Higgs sample",
            higgs.rename({"PRI_tau_pt": "x", "PRI_tau_eta": "y"}),
            {"max_size": 0.008},
        )


if __name__ == "__main__":
    rows = []
    for name, data, options in cases():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        times = []
        for model in MODELS:
            start = time.perf_counter()
            result = cm.mine(data, TARGETS, model, **options)
            times.append(time.perf_counter() - start)
        rows.append([name, result.n_evaluated, *times])
    print_table(["Table", "Candidates", *(f"{model}, s" for model in MODELS)], rows)
