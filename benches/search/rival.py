"""The default search beside its strongest rival: ``python -m benches.search.rival``.

That is one LightGBM tree on each row's influence on the rank correlation. Both have one thread and
get their nominal columns coded already. Times are processor times.
"""

import time
from functools import partial

import lightgbm
import numpy as np
import polars as pl
from scipy import special, stats

import corrmine as cm

from ..harness import best_in_turns, print_table
from . import memory
from .real import TABLES, load
from .tables import TARGETS, descriptors, reference, targets

MODELS = ("spearman", "kendall", "pearson")
MORE_TABLES = [
    ("dslabs", "movielens", ("year", "rating"), None),
    ("ggplot2movies", "movies", ("votes", "rating"), None),
    ("stevedata", "TV16", ("age", "ideo"), None),
    ("stevedata", "gss_abortion", ("age", "educ"), None),
    ("mosaicData", "Birthdays", ("year", "births"), None),
]


def influence(x, y):
    u, v = np.empty((2, len(x)))
    u[np.argsort(x)] = v[np.argsort(y)] = special.ndtri((np.arange(len(x)) + 0.5) / len(x))
    return u * v - np.mean(u * v) / 2 * (u * u + v * v)


def tree(features, values, nominal=()):
    """A split must gain what a Bonferroni bound over a hundred cuts a column asks."""
    gain = values.var() * stats.chi2.isf(0.05 / (100 * features.shape[1]), 1)
    settings = {"objective": "l2", "num_threads": 1, "verbose": -1, "force_col_wise": True}
    settings |= {"num_leaves": 16, "min_data_in_leaf": 40, "min_gain_to_split": gain}
    settings |= {"learning_rate": 1, "bin_construct_sample_cnt": 20_000}
    settings |= {"cat_l2": 0, "cat_smooth": 0}
    data = lightgbm.Dataset(features, values, categorical_feature=list(nominal))
    return lightgbm.train(settings, data, 1)


def race(frame, pair, models, rounds):
    """The tree's seconds, and its time over that of each model. They take turns."""
    frame = frame.with_columns(pl.col(pl.String).cast(pl.Categorical))
    others = frame.drop(pair)
    nominal = [place for place, dtype in enumerate(others.dtypes) if dtype == pl.Categorical]
    features = others.select(pl.all().to_physical().cast(pl.Float64)).to_numpy(order="c")
    x, y = (frame[name].to_numpy() for name in pair)
    works = [lambda: tree(features, influence(x, y), nominal)]
    works += [partial(cm.mine, frame, pair, model, n_jobs=1) for model in models]
    rival, *ours = best_in_turns(*works, rounds=rounds, clock=time.process_time)
    return [rival, *(rival / own for own in ours)]


def speed():
    lines = []
    for rows, rounds in ((100_000, 5), (1_000_000, 3), (5_000_000, 1)):
        frame = pl.DataFrame(reference(rows))
        lines.append(["reference", rows, *race(frame, TARGETS, MODELS, rounds)])
    for package, name, pair, columns in [*TABLES, *MORE_TABLES]:
        frame = load(package, name, pair, columns)
        lines.append([name, frame.height, *race(frame, pair, MODELS, 3)])
    print_table(["Table", "Rows", "The tree, s", *MODELS], lines)


def threads_and_memory(rows=1_000_000):
    frame, lines = pl.DataFrame(reference(rows)), []
    for model in MODELS:
        works = (partial(cm.mine, frame, TARGETS, model, n_jobs=count) for count in (1, 2))
        one, two = best_in_turns(*works, rounds=4)
        _, added, size = memory.measure(rows, model, "defaults")
        lines.append([model, two, one / two, added / size])
    print_table(["Model", "Two threads, s", "Against one", "Memory added / table"], lines)


def needle(rows=5_000_000):
    rng = np.random.default_rng(0)
    table = descriptors(rng, rows)
    inside = (table["n0"] > 0.95) & (table["n1"] < 0.04)
    frame = pl.DataFrame(table | targets(rng, np.where(inside, 0.1, 0.5)))
    [claim] = cm.mine(frame, TARGETS).claims
    found = frame.select(claim.expr).to_series().to_numpy()
    overlap = float((found & inside).sum() / (found | inside).sum())
    print_table(["Rows", "Planted rows", "Overlap"], [[rows, int(inside.sum()), overlap]])


if __name__ == "__main__":
    speed()
    threads_and_memory()
    needle()
