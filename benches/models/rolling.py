"""A rolling correlation at each of a million rows, beside the fastest ways in Polars and pandas.

Neither has a rolling rank correlation. Polars can run ``pl.corr`` in each window. pandas can only
call a function for each, so its user does better by ranking strided views in NumPy. The peers take
equal time for each window, and are timed on a tenth of the rows.
"""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

import corrmine as cm

from ..harness import best_time, print_table

ROWS, PEER_ROWS = 1_000_000, 100_000


def by_polars(table, window):
    windows = table.with_row_index().rolling("index", period=f"{window}i")
    return windows.agg(pl.corr("x", "y", method="spearman"))["x"].to_numpy()[window - 1 :]


def by_numpy(table, window, block=2000):
    """It knows of no ties, which spares it most of ``scipy.stats.rankdata``."""
    x, y = (sliding_window_view(table[name].to_numpy(), window) for name in "xy")
    ranks, parts = np.arange(window) - (window - 1) / 2, []
    for start in range(0, len(x), block):
        order = x[start : start + block].argsort(axis=1)
        parts.append(
            ranks[np.take_along_axis(y[start : start + block], order, 1).argsort(1)] @ ranks
        )
    return np.concatenate(parts) / (ranks @ ranks)


def by_corrmine(table, window):
    return cm.profile(table, ("x", "y"), "time", window=window).table["corr"].to_numpy()


if __name__ == "__main__":
    x, own = np.random.default_rng(0).normal(size=(2, ROWS))
    time = pl.Series(np.arange(ROWS) * 60_000).cast(pl.Datetime("ms"))
    table = pl.DataFrame({"time": time, "x": x, "y": x + own})
    part, rows = table.head(PEER_ROWS), []
    for window in (30, 250, 1000):
        few = table.head(3000)
        for peer in (by_polars, by_numpy):
            np.testing.assert_allclose(by_corrmine(few, window), peer(few, window), atol=1e-12)
        ours = best_time(lambda w=window: by_corrmine(table, w), budget=2)
        peers = [
            best_time(lambda w=window, peer=peer: peer(part, w)) * ROWS / PEER_ROWS
            for peer in (by_polars, by_numpy)
        ]
        rows.append([window, ours, *(f"{peer / ours:,.1f}x" for peer in peers)])
    print_table(["Window", "corrmine, with its band (s)", "Polars takes", "NumPy takes"], rows)
