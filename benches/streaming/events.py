"""An event log of 12 columns in the order of time, as a folder of Parquet files."""

from pathlib import Path

import numpy as np
import polars as pl

from ..search.tables import targets

FILE_ROWS = 1_000_000
START, DAYS = np.datetime64("2024-01-01", "ms"), 1000

LARGE = (pl.col("n0") >= 0.5) & (pl.col("c0") == "a") & (pl.col("n1") <= 0.75)
"""7.5% of the rows, with a correlation of -0.3 where the others have 0.5."""
SMALL = (pl.col("time") >= pl.datetime(2026, 9, 7)) & (pl.col("c1") == "shop 7")
"""0.05% of the rows, all in the last 2% of the files, with a correlation of 0."""


def part(index, parts, rows=FILE_ROWS):
    """One of so many ``parts``, each with this many ``rows``."""
    rng = np.random.default_rng([index, parts])
    when = (index + np.sort(rng.random(rows))) / parts * DAYS * 86_400_000
    table = pl.DataFrame(
        {
            "time": START + when.astype("timedelta64[ms]"),
            **{f"n{i}": rng.random(rows) for i in range(4)},
            "amount": rng.lognormal(3, 1, rows).round(2),
            "age": rng.integers(18, 90, rows),
            "c0": pl.Series(list("abcde")).gather(rng.integers(0, 5, rows)),
            "c1": pl.Series([f"shop {i}" for i in range(40)]).gather(rng.integers(0, 40, rows)),
            "flag": rng.random(rows) < 0.3,
        }
    )
    rho = table.select(pl.when(SMALL).then(0).when(LARGE).then(-0.3).otherwise(0.5))
    return table.with_columns(**targets(rng, rho.to_series().to_numpy()))


def write(folder, parts, only=None):
    """Write the files that ``folder`` lacks, or ``only`` some of them."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index in range(parts) if only is None else only:
        if not (path := Path(folder, f"part-{index:05}.parquet")).exists():
            part(index, parts).write_parquet(path)
