"""The search for identities beside NumPy's SVD of the same array."""

import numpy as np

import corrmine as cm
from benches.harness import best_in_turns, print_table
from benches.identities.ledgers import ledger, unrelated


def row(label, table):
    array = np.nan_to_num(table.to_numpy(order="c"))
    found = []
    ours, thin, values = best_in_turns(
        lambda: found.append(cm.identities(table).table.height),
        lambda: np.linalg.svd(array, full_matrices=False),
        lambda: np.linalg.svd(array, compute_uv=False),
        rounds=2,
    )
    size = f"{label}, {table.height:,} × {table.width}"
    return [size, found[0], ours, thin, ours / thin, values, ours / values]


def main():
    rows = [
        row("Ledgers", ledger(0, 1_000_000, 50).table),
        row("Correlated", unrelated(0, "log-normal cents", 1_000_000, 50)),
        row("Ledgers", ledger(0, 100_000, 200).table),
        row("Ledgers", ledger(0, 1000).table),
    ]
    header = ["Table", "Identities", "Seconds", "SVD", "Ratio", "Singular values only", "Ratio"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
