"""Precision and recall on ledgers, and identities in tables that have none."""

import sys
from itertools import product

import numpy as np

import corrmine as cm
from benches.harness import print_table
from benches.identities.ledgers import KINDS, ledger, unrelated


def overlap(found, true):
    return len(found & true), len(found), len(true)


def scores(planted):
    """For equations and for rows: those that are right, those found and those planted."""
    found = cm.identities(planted.table)
    equations = {frozenset(names) for names in found.table["columns"]}
    return overlap(equations, planted.equations), overlap(
        {*found.violations["row"]}, planted.broken
    )


def main(seeds=12):
    rows = []
    for size in [(200, 10), (2000, 10), (50_000, 10), (5000, 50)]:
        sums = np.sum([scores(ledger(seed, *size)) for seed in range(seeds)], axis=0)
        shares = [f"{right / count:.4f}" for right, *counts in sums for count in counts]
        rows.append([f"{size[0]:,} × {size[1]}", *shares])
    header = ["Ledgers", "Equations: precision", "Recall", "Rows: precision", "Recall"]
    print_table(header, rows)

    rows = []
    for kind in KINDS:
        cases = list(product(range(seeds // 4), [(8, 30), (30, 60), (300, 20), (5000, 10)]))
        stated = sum(bool(cm.identities(unrelated(seed, kind, *size))) for seed, size in cases)
        rows.append([kind, len(cases), stated])
    print_table(["Correlated columns", "Tables", "With an identity"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
