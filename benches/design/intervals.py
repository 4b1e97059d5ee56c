"""The coverage of ``corr_test``'s 95% interval: ``python -m benches.design.intervals``."""

import numpy as np

import corrmine as cm
from benches.harness import print_table

METHODS = ("pearson", "spearman", "kendall")
ROWS, SAMPLES, POPULATION = 500, 4000, 4_000_000


def normal(rng, rows, rho=0.6):
    x = rng.normal(size=rows)
    return np.array([x, rho * x + np.sqrt(1 - rho**2) * rng.normal(size=rows)])


def fanned(rng, rows):
    x = rng.normal(size=rows)
    return np.array([x, x + (0.2 + np.abs(x)) * rng.normal(size=rows)])


SHAPES = {
    "Normal": normal,
    "Normal, ρ = 0.97": lambda rng, rows: normal(rng, rows, 0.97),
    "Log-normal": lambda rng, rows: np.exp(normal(rng, rows)),
    "Student t, 5 degrees": lambda rng, rows: normal(rng, rows) / np.sqrt(rng.chisquare(5, rows)),
    "Four fifths zeros": lambda rng, rows: np.maximum(normal(rng, rows) - 0.84, 0),
    "Heteroscedastic": fanned,
}


def main():
    rng, lines = np.random.default_rng(0), []
    for name, draw in SHAPES.items():
        population, cells = draw(rng, POPULATION), []
        samples = [draw(rng, ROWS) for _ in range(SAMPLES)]
        for method in METHODS:
            truth = cm.corr(*population, method)
            for robust in (True, False):
                ends = np.array([cm.corr_test(*s, method, robust=robust).ci for s in samples])
                cells.append(100 * float(np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))))
        lines.append([name, *cells])
    header = [title for method in METHODS for title in (method, "classical")]
    print_table([f"% of intervals that hold, {ROWS} rows", *header], lines)


if __name__ == "__main__":
    main()
