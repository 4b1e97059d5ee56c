"""The other packages' functions for each measure, asked for the value alone where they allow it."""

import dcor
import fast_mine
import hyper_corr
import numpy as np
import polars as pl
import polars_statistics
import pyvinecopulib
from causallearn.search.FCMBased.lingam import hsic
from fastwoe.metrics import somersd_yx
from scipy import stats


def in_polars(expression):
    return lambda x, y: pl.DataFrame({"x": x, "y": y}).select(expression).item()


def fast_mic(x, y):
    problem = fast_mine.MineProblem(x=x, y=y, n=len(x))
    return fast_mine.mine_mic(fast_mine.mine_compute_score(problem, fast_mine.MineParameter()))


def causal_learn_hsic(x, y):
    columns = x[:, None], y[:, None]
    centred = [hsic.get_gram_matrix(v, hsic.get_kernel_width(v))[1] for v in columns]
    return hsic.hsic_teststat(*centred, len(x))


def numpy_rdc(x, y, k=20, s=1 / 6):
    """RDC has no package, so this is its definition in NumPy."""
    waves = np.random.default_rng(0).normal(scale=s / 2, size=(2, k))

    def space(values):
        features = np.sin(np.outer(stats.rankdata(values) / len(values), waves[0]) + waves[1])
        basis, sizes, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
        return basis[:, sizes > 1e-7 * sizes[0]]

    return np.linalg.norm(space(x).T @ space(y), 2)


def hyper(function):
    return lambda x, y: function(x, y, pvals=False)[0]


KENDALL = {
    "hyper-corr": hyper(hyper_corr.kendalltau),
    "SciPy": lambda x, y: stats.kendalltau(x, y).statistic,
}
SOMERS = {
    "hyper-corr": hyper(hyper_corr.somersd),
    "fastwoe": lambda x, y: somersd_yx(y, x).statistic,
}
PEERS = {
    "pearson": {"pl.corr": in_polars(pl.corr("x", "y")), "hyper-corr": hyper(hyper_corr.pearsonr)},
    "spearman": {
        "hyper-corr": hyper(hyper_corr.spearmanr),
        "polars-statistics": in_polars(polars_statistics.spearman("x", "y").struct[0]),
        "pl.corr": in_polars(pl.corr("x", "y", method="spearman")),
        "SciPy": lambda x, y: stats.spearmanr(x, y).statistic,
    },
    "kendall": KENDALL,
    "somers_d": SOMERS,
    "hoeffding": {"pyvinecopulib": lambda x, y: pyvinecopulib.utils.wdm(x, y, "hoeffding")},
    "distance": {"dcor": lambda x, y: dcor.distance_correlation(x, y, method="mergesort")},
    "xi": {"hyper-corr": hyper(hyper_corr.chatterjeexi)},
    "rdc": {"NumPy": numpy_rdc},
    "mic": {"fast-mine": fast_mic},
    "hsic": {"causal-learn": causal_learn_hsic},
}
