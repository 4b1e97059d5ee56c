"""Each command from start to exit, on a small and a large file: ``python -m benches.cli.commands``.

Start-up, imports and reading the CSV file all count.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benches.harness import best_time, print_table

SIZES = (1000, 1_000_000)
WITHOUT_FILE = ["--help", "demo"]
WITH_FILE = [
    "corr",
    "corr --method kendall --test",
    "mine --targets x y",
    "mine --targets x y --report out.html",
    "scan",
    "clusters",
    "clusters --labels",
    "clusters --report out.html",
]


def table(rows: int) -> pl.DataFrame:
    """Two planes in x, y and z, of which one is that of a single shop."""
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, rows))
    shop = rng.choice(list("abcdef"), rows)
    y = np.where(shop == "d", -x, x + 0.5 * z) + 0.05 * noise
    return pl.DataFrame({"x": x, "y": y, "z": z, "shop": shop, "sale": rng.random(rows) < 0.3})


def seconds(folder: str, line: str, *file: str) -> float:
    command = [sys.executable, "-m", "corrmine", *line.split(), *file]
    run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
    return best_time(run, budget=0.8, most=3)


def main() -> None:
    with TemporaryDirectory() as folder:
        for size in SIZES:
            table(size).write_csv(Path(folder, f"{size}.csv"), float_precision=5)
        rows = [[f"`{line}`", seconds(folder, line)] for line in WITHOUT_FILE]
        print_table(["Command", "Seconds"], rows)
        rows = [
            [f"`{line}`", *(seconds(folder, line, f"{size}.csv") for size in SIZES)]
            for line in WITH_FILE
        ]
        print_table(["Command", *(f"Seconds, {size:,} rows" for size in SIZES)], rows)


if __name__ == "__main__":
    main()
