"""Small calls, matrices and groups beside their peers: ``python -m benches.measures.tables``."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
from scipy import stats

import corrmine as cm
from benches.harness import best_time, print_table

random = np.random.default_rng(0)


def small_calls():
    x, y = random.normal(size=(2, 100))
    scipy = {
        "pearson": stats.pearsonr,
        "spearman": stats.spearmanr,
        "kendall": stats.kendalltau,
        "xi": stats.chatterjeexi,
    }
    for method, peer in scipy.items():
        theirs = lambda peer=peer: peer(x, y).statistic  # noqa: E731
        yield f"`corr`, {method}, 100 rows", partial(cm.corr, x, y, method), "SciPy", theirs
        test = lambda method=method: cm.corr_test(x, y, method).statistic  # noqa: E731
        yield f"`corr_test`, {method}, 100 rows", test, "SciPy", theirs


def matrices():
    array = random.normal(size=(10_000, 50)) + random.normal(size=(10_000, 1))
    frame, holed = pl.DataFrame(array), pd.DataFrame(array).mask(random.random(array.shape) < 0.05)
    wide = random.normal(size=(200, 2000))
    ranked = lambda: frame.select(pl.all().rank()).corr()  # noqa: E731
    for label, data, method, name, peer in [
        ("10,000 × 50", array, "pearson", "NumPy", partial(np.corrcoef, array, rowvar=False)),
        ("200 × 2,000", wide, "pearson", "NumPy", partial(np.corrcoef, wide, rowvar=False)),
        ("10,000 × 50", frame, "spearman", "Polars", ranked),
        ("10,000 × 50", frame, "kendall", "pandas", partial(pd.DataFrame(array).corr, "kendall")),
        ("the same, 5% missing", holed, "pearson", "pandas", holed.corr),
        ("the same, 5% missing", holed, "spearman", "pandas", partial(holed.corr, "spearman")),
        ("the same, 5% missing", holed, "kendall", "pandas", partial(holed.corr, "kendall")),
    ]:
        yield f"`corr_matrix`, {method}, {label}", partial(cm.corr_matrix, data, method), name, peer


def groups():
    x, y = random.normal(size=(2, 1_000_000))
    frame = pl.DataFrame({"g": random.integers(10_000, size=len(x)), "x": x, "y": x + y})

    def aggregate(expression):
        return frame.group_by("g").agg(corr=expression).sort("g")["corr"]

    def by(method):
        return cm.corr_by(frame, "x", "y", "g", method)["corr"]

    for method, name, expression in [
        ("pearson", "Polars", pl.corr("x", "y")),
        ("spearman", "Polars", pl.corr("x", "y", method="spearman")),
        ("kendall", "polars-ds", polars_ds.kendall_tau("x", "y")),
    ]:
        peer, ours = partial(aggregate, expression), cm.expr.corr("x", "y", method)
        yield f"`corr_by`, {method}, 10,000 groups", partial(by, method), name, peer
        yield f"`expr.corr`, {method}, 10,000 groups", partial(aggregate, ours), name, peer


if __name__ == "__main__":
    results = []
    for label, ours, name, peer in [*small_calls(), *matrices(), *groups()]:
        # Ours goes first: BLAS threads spin for a while after a peer's call.
        time = best_time(ours, 0.4)
        np.testing.assert_allclose(ours(), peer(), atol=1e-10)
        peer_time = best_time(peer, 0.3)
        results.append([label, 1e3 * time, name, 1e3 * peer_time, peer_time / time])
    print_table(["Call", "ms", "Peer", "ms", "Ratio"], results)
