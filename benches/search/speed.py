"""The whole ``cm.mine`` call beside its peers: ``python -m benches.search.speed``."""

import polars as pl

import corrmine as cm

from ..harness import best_time, print_table
from .run_peer import run_peer
from .tables import REFERENCE, TARGETS, reference

MODELS = ("spearman", "kendall", "pearson")


def seconds(frame, model, targets=TARGETS, **options):
    return best_time(lambda: cm.mine(frame, targets, model, **options), budget=3)


def against_peers():
    rows = []
    for size in (10_000, 100_000):
        frame = pl.DataFrame(reference(size))
        cases = [*((model, "pysubgroup") for model in MODELS), ("pearson", "subdisc")]
        for model, peer in cases:
            candidates = cm.mine(frame, TARGETS, model, **REFERENCE).n_evaluated
            ours = seconds(frame, model, **REFERENCE)
            timing = run_peer(peer, frame, model, seconds=8 if peer == "subdisc" else 3)
            theirs = timing.scaled_to(candidates)
            how = (
                "whole"
                if timing.finished
                else f"{timing.candidates:,} of {candidates:,} candidates"
            )
            rows.append([size, model, 1000 * ours, peer, theirs, how, theirs / ours])
    print_table(
        ["Rows", "Model", "corrmine, ms", "Peer", "Peer, s", "Peer timed on", "Ratio"], rows
    )


def exhaustive():
    frame, rows = pl.DataFrame(reference(10_000)), []
    options = REFERENCE | {"strategy": "exhaustive"}
    for model in MODELS:
        results = []
        ours = best_time(lambda m=model, r=results: r.append(cm.mine(frame, TARGETS, m, **options)))
        candidates = results[0].n_evaluated
        peer = run_peer("pysubgroup", frame, model, seconds=2)
        ratio = candidates / ours / (peer.candidates / peer.seconds)
        rows.append(
            [model, candidates, ours, candidates / ours, peer.candidates / peer.seconds, ratio]
        )
    print_table(["Exhaustive", "Candidates", "Seconds", "A second", "pysubgroup", "Ratio"], rows)


if __name__ == "__main__":
    against_peers()
    exhaustive()
