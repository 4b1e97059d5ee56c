"""``corr_table``, and the measures for labels and scales: ``python -m benches.measures.levels``."""

from functools import partial

import numpy as np
import ordinalcorr
import pandas as pd
import pingouin
import polars as pl
from dython import nominal
from scipy import stats

import corrmine as cm
from benches.harness import best_time, print_table

random = np.random.default_rng(0)


def counted_v(x, y):
    return stats.contingency.association(np.bincount(5 * x + y).reshape(5, 5))


def grouped_v(x, y):
    counts = pl.DataFrame({"x": x, "y": y}).group_by("x", "y").len().sort("x", "y")["len"]
    return stats.contingency.association(counts.to_numpy().reshape(5, 5))


def counted_eta(x, y):
    y = y - y.mean()
    return np.sqrt((np.bincount(x, y) ** 2 / np.bincount(x)).sum() / (y @ y))


def grouped_eta(x, y):
    groups = pl.DataFrame({"x": x, "y": y}).group_by("x").agg(pl.len(), pl.mean("y"))
    return np.sqrt((groups["len"] * (groups["y"] - y.mean()) ** 2).sum() / len(y) / y.var())


def analysed_eta(x, y):
    ratio = stats.f_oneway(*(y[x == level] for level in range(5))).statistic * 4 / (len(y) - 5)
    return np.sqrt(ratio / (1 + ratio))


def measures(rows):
    x, noise = random.normal(size=(2, rows))
    y = 0.5 * x + 0.75**0.5 * noise
    a, b = (np.digitize(values, [-1.2, -0.4, 0.3, 1.1]) for values in (x, y))
    words = [pl.Series(["never", "seldom", "at times", "often", "always"])[v] for v in (a, b)]
    crossed = lambda *pair: stats.contingency.association(stats.contingency.crosstab(*pair).count)  # noqa: E731
    packaged_v = {"SciPy": crossed, "dython": partial(nominal.cramers_v, bias_correction=False)}
    packaged_eta = {"SciPy": analysed_eta, "dython": nominal.correlation_ratio}
    for method, data, pair, peers in [
        ("polychoric", "", (a, b), {"ordinalcorr": ordinalcorr.polychoric}),
        ("polyserial", "", (x, b), {"ordinalcorr": ordinalcorr.polyserial}),
        ("cramers_v", " of codes", (a, b), packaged_v | {"`np.bincount`": counted_v}),
        ("cramers_v", " of text", words, {"Polars": grouped_v}),
        ("eta", " of codes", (a, y), packaged_eta | {"`np.bincount`": counted_eta}),
        ("eta", " of text", (words[0], y), {"Polars": grouped_eta}),
    ]:
        calls = {name: partial(peer, *pair) for name, peer in peers.items()}
        yield f"{method}{data}, {rows:,} rows", partial(cm.corr, *pair, method), calls


def tables():
    frame = pd.DataFrame(random.normal(size=(10_000, 50)) + random.normal(size=(10_000, 1)))
    frame = frame.add_prefix("c")
    for method in ("pearson", "spearman", "kendall"):
        ours = lambda m=method: cm.corr_table(frame, m)["corr"]  # noqa: E731
        peer = lambda m=method: pingouin.pairwise_corr(frame, method=m, padjust="holm")["r"]  # noqa: E731
        yield f"`corr_table`, {method}, 10,000 × 50", ours, {"pingouin": peer}


if __name__ == "__main__":
    results = []
    for label, ours, peers in [*measures(1000), *measures(1_000_000), *tables()]:
        time, timed = best_time(ours, 0.5), []
        for name, peer in peers.items():
            values = []
            timed.append((best_time(lambda p=peer, v=values: v.append(p()), 0.3), name))
            np.testing.assert_allclose(ours(), values[0], atol=1e-3, err_msg=f"{label}, {name}")
        (best, name), *others = sorted(timed)
        rest = ", ".join(f"{other} {t / time:.1f}x" for t, other in others)
        results.append([label, 1e3 * time, name, 1e3 * best, best / time, rest])
    print_table(["Work", "ms", "Fastest peer", "ms", "Ratio", "Others"], results)
