"""Time and memory as rows and columns grow: ``python -m benches.search.scaling [MODEL ...]``."""

import sys

from ..harness import print_table
from .memory import measure
from .speed import MODELS

SHAPES = [(100_000, 14, 6), (1_000_000, 14, 6), (10_000_000, 14, 6), (100_000, 140, 60)]

if __name__ == "__main__":
    rows = []
    for model in sys.argv[1:] or MODELS:
        runs = [
            min(measure(n, model, "reference", a, b) for _ in range(3 if n < 10**6 else 1))
            for n, a, b in SHAPES
        ]
        for (size, numeric, nominal), run, base in zip(
            SHAPES, runs, [None, *runs[:2], runs[0]], strict=True
        ):
            seconds, added, table = run
            growth = [seconds / base[0], added / base[1]] if base else ["", ""]
            rows.append(
                [model, size, numeric + nominal, seconds, added / 1e6, added / table, *growth]
            )
    header = ["Model", "Rows", "Descriptors", "Seconds", "MB added", "Added / table"]
    print_table([*header, "Time against a tenth", "Memory against a tenth"], rows)
