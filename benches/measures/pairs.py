"""``corr`` beside its peers: ``python -m benches.measures.pairs [METHOD ...]``."""

import sys
from functools import partial

import numpy as np

import corrmine as cm
from benches.harness import best_time, print_table

from .peers import PEERS

# Where a peer follows another convention, its value is not compared.
SAME_VALUE = {"pearson", "spearman", "kendall", "distance", "mic"}
SAME_WITHOUT_TIES = {"somers_d", "hoeffding", "xi"}


def sample(rows, tied):
    """Two normal columns with correlation 0.5, or the same cut into ten levels."""
    x, noise = np.random.default_rng(rows).normal(size=(2, rows))
    columns = x, 0.5 * x + 0.75**0.5 * noise
    return [np.clip(np.floor(2 * v), -5, 4) for v in columns] if tied else columns


def race(method, rows, tied):
    x, y = sample(rows, tied)
    ours = partial(cm.corr, x, y, method)
    time, alone = best_time(ours, 0.3), best_time(partial(ours, n_jobs=1), 0.3)
    peers = []
    for name, peer in PEERS[method].items():
        peer(x[:500], y[:500])  # Compiles, where the peer is Numba code.
        values = []
        try:
            peer_time = best_time(lambda peer=peer, values=values: values.append(peer(x, y)), 0.3)
        except MemoryError:  # hyper-corr's Somers' D builds a table of n² cells.
            continue
        if method in SAME_VALUE or (method in SAME_WITHOUT_TIES and not tied):
            assert abs(values[0] - ours()) < 1e-4, (method, name, values[0], ours())
        peers.append((peer_time, name))
    (best, name), *others = sorted(peers)
    rest = ", ".join(f"{other} {t / time:.1f}x" for t, other in others)
    data = "ten levels" if tied else "continuous"
    return [method, rows, data, 1e3 * time, 1e3 * alone, name, 1e3 * best, best / time, rest]


if __name__ == "__main__":
    header = [
        "Measure",
        "Rows",
        "Data",
        "ms",
        "One thread",
        "Fastest peer",
        "ms",
        "Ratio",
        "Others",
    ]
    results = [
        race(method, rows, tied)
        for method in sys.argv[1:] or PEERS
        for rows in ((10_000,) if method in ("mic", "hsic") else (10_000, 1_000_000))
        for tied in (False, True)
    ]
    print_table(header, results)
    longest = {line[0]: line for line in results if line[2] == "continuous"}.values()
    print_table(
        ["Measure", "ms", "Fastest peer", "Ratio"], [[r[0], r[3], r[5], r[7]] for r in longest]
    )
