"""How often each model raises a false alarm, and how often it finds a planted subgroup first.

python -m benches.models.error_rates bound|shuffles|power ROWS TABLES [MODEL ...]
"""

import sys

import corrmine as cm
from benches.harness import print_table
from benches.models import cases

# With 40 shuffles an exact test alarms in 2 tables of 41. The search is small, for speed.
SHUFFLES = {"permutations": 40, "depth": 2, "beam_width": 3, "top": 3}


def alarms(model, rows, tables, shape, **options):
    """In how many tables of noise a subgroup is called significant."""
    count = 0
    for seed in range(tables):
        frame, targets = cases.noise(model, rows, seed, shape)
        count += bool(cm.mine(frame, targets, cases.option(model), **options).significant)
    return count


def finds(model, rows, tables, shape):
    """In how many tables the planted subgroup comes first, and in how many also significant."""
    first = significant = 0
    for seed in range(tables):
        frame, targets, inside = cases.planted(model, rows, seed, shape=shape)
        found = cm.mine(frame, targets, cases.option(model), permutations=0)
        if found and cases.overlap(frame, found[0], inside) >= 0.7:
            first += 1
            significant += found[0].p_adjusted < 0.05
    return f"{first}, {significant}"


def main(kind, rows, tables, *models):
    rows, tables = int(rows), int(tables)
    options = {"permutations": 0} if kind == "bound" else SHUFFLES
    lines = []
    for model in models or cases.MODELS:
        if kind == "power":
            counts = [finds(model, rows, tables, shape) for shape in cases.SHAPES]
        else:
            counts = [alarms(model, rows, tables, shape, **options) for shape in cases.SHAPES]
        lines.append([model, *counts])
    counted = "First, and also significant," if kind == "power" else "Alarms"
    print_table([f"{counted} in {tables} tables of {rows:,} rows", *cases.SHAPES], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
