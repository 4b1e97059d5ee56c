"""What each setting of a design adds to a search: ``python -m benches.design.costs [ROWS]``."""

import sys
from functools import partial

import numpy as np
import polars as pl

import corrmine as cm
from benches.harness import best_in_turns, print_table

SETTINGS = {
    "`independent=True`": {"independent": True},
    "The default check": {},
    "`groups=`, ten rows a unit": {"groups": "unit"},
    "`time=`": {"time": "u13"},
    "`weights=`": {"weights": "w"},
    "`adjust=`, two numbers and a label": {"adjust": ["u2", "u3", "c0"]},
}


def main(rows="100000"):
    rng, rows = np.random.default_rng(0), int(rows)
    columns = {f"u{i}": rng.random(rows) for i in range(14)}
    columns |= {f"c{i}": rng.choice(list("abcde"), rows) for i in range(6)}
    rho = 0.5 - 0.3 * ((columns["u0"] > 0.56) & (columns["u1"] < 0.44))
    x, noise = rng.normal(size=(2, rows))
    design = {"unit": rng.permutation(rows) // 10, "w": rng.lognormal(0, 0.5, rows)}
    data = pl.DataFrame(columns | design | {"x": x, "y": rho * x + np.sqrt(1 - rho**2) * noise})
    data = data.with_columns(pl.col(pl.String).cast(pl.Categorical))
    cells = []
    for model in ("spearman", "kendall", "pearson"):
        search = partial(cm.mine, data, ("x", "y"), model, descriptors=list(columns), n_jobs=1)
        times = best_in_turns(*(partial(search, **options) for options in SETTINGS.values()))
        cells += [[1000 * time for time in times], [time / times[0] for time in times]]
    header = [title for model in ("spearman", "kendall", "pearson") for title in (model, "Ratio")]
    print_table(
        [f"Milliseconds for {rows:,} rows", *header], list(zip(SETTINGS, *cells, strict=True))
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
