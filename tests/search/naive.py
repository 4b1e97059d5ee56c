"""The search as the thesis writes it down, on SciPy: the twin of the fast one."""

import itertools
import warnings

import numpy as np
import polars as pl
from scipy import stats

MEASURES = {
    "pearson": (stats.pearsonr, 1.0, 3),
    "spearman": (stats.spearmanr, 1.06, 3),
    "kendall": (stats.kendalltau, 0.437, 4),
}


def fisher(model, inside, rest):
    """The two correlations and z, from the (x, y) of each side."""
    measure, factor, lost = MEASURES[model]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # SciPy's Pearson loses digits at a large offset, so that is taken off exactly first.
        shift = (lambda v: v - np.sort(v)[len(v) // 2]) if model == "pearson" else (lambda v: v)
        own, other = (measure(shift(x), shift(y)).statistic for x, y in (inside, rest))
        variance = sum(factor / (len(x) - lost) for x, _ in (inside, rest))
        return own, other, (np.arctanh(own) - np.arctanh(other)) / np.sqrt(variance)


def random_table(seed, rows, targets="normal", nulls=False):
    """Descriptors of several kinds, and targets whose correlation depends on two of them."""
    rng = np.random.default_rng(seed)
    table = {
        "smooth": rng.lognormal(size=rows),
        "steps": rng.integers(0, rng.integers(3, 14), rows),
        "colour": rng.choice(["red", "green", "blue", "grey"], rows, p=[0.4, 0.3, 0.2, 0.1]),
        "flag": rng.random(rows) < 0.4,
    }
    rho = np.where((table["smooth"] > 1) & (table["colour"] != "red"), -0.3, 0.5)
    x, noise = rng.standard_normal((2, rows))
    y = rho * x + np.sqrt(1 - rho**2) * noise
    if targets == "ties":
        x, y = np.round(x), np.round(y * rng.choice([1, 8]))
    elif targets == "shifted":
        y += 1e9
    elif targets == "outlier":
        x[rng.integers(rows)] = rng.choice([1e8, 1e15, 1e200])
    frame = pl.DataFrame(table | {"x": x, "y": y})
    if nulls:
        holes = [pl.when(pl.Series(rng.random(rows) > 0.12)).then(name) for name in frame.columns]
        frame = frame.with_columns(holes).with_columns(
            pl.when(pl.Series(rng.random(rows) > 0.05)).then(name).otherwise(np.nan).alias(name)
            for name in ("smooth", "x")
        )
    return frame


class Twin:
    def __init__(self, frame, model, bins, min_size):
        frame = frame.fill_nan(None).drop_nulls(["x", "y"])
        self.x, self.y = frame["x"].to_numpy(), frame["y"].to_numpy()
        self.columns = frame.drop("x", "y")
        self.model, self.bins, self.min_size = model, bins, min_size
        self.everything = np.ones(frame.height, bool)

    def conditions(self, parent):
        """The mask of each condition, with split points taken within ``parent``."""
        for column in self.columns:
            values = column.filter(parent).drop_nulls().sort()
            tests = [column.is_null(), column.is_not_null()]
            if column.dtype.is_numeric():
                points = values.unique()
                if len(points) > self.bins:
                    points = [values[j * len(values) // self.bins - 1] for j in range(1, self.bins)]
                tests += [test for s in points for test in (column <= s, column >= s)]
            else:
                tests += [test for v in values.unique() for test in (column == v, column != v)]
            yield from (test.fill_null(False).to_numpy() for test in tests)

    def scores(self, masks):
        """The score of each distinct row set that can have one, best first."""
        scored = []
        for mask in {mask.tobytes(): mask for mask in masks}.values():
            if self.min_size <= mask.sum() <= len(mask) - self.min_size:
                sides = [(self.x[side], self.y[side]) for side in (mask, ~mask)]
                z = fisher(self.model, *sides)[2]
                if np.isfinite(z):
                    scored.append((abs(z), mask))
        return sorted(scored, key=lambda pair: -pair[0])

    def beam(self, depth, width):
        """All scores, best first; None if a tie at the edge of a beam leaves them open."""
        parents, refined, found = [self.everything], set(), {}
        for level in range(depth):
            scored = self.scores(p & mask for p in parents for mask in self.conditions(p))
            found |= {mask.tobytes(): score for score, mask in scored}
            fresh = [(score, mask) for score, mask in scored if mask.tobytes() not in refined]
            edge = [score for score, _ in fresh[width - 1 : width + 1]]
            if level + 1 < depth and len(edge) == 2 and edge[0] - edge[1] < 1e-7:
                return None
            parents = [mask for _, mask in fresh[:width]]
            refined |= {mask.tobytes() for mask in parents}
        return sorted(found.values(), reverse=True)

    def exhaustive(self, depth):
        conditions = list(self.conditions(self.everything))
        chosen = (c for n in range(1, depth + 1) for c in itertools.combinations(conditions, n))
        return [score for score, _ in self.scores(np.logical_and.reduce(c) for c in chosen)]
