"""The mean, rate and slope models beside pysubgroup and SubDisc, at the reference settings.

python -m benches.models.peers [ROWS]
"""

import sys
from functools import partial

import corrmine as cm
from benches.harness import best_time, print_table
from benches.models import cases
from benches.search.run_peer import run_peer
from benches.search.tables import REFERENCE

PEERS = {
    "mean": ("pysubgroup", "subdisc"),
    "rate": ("pysubgroup", "subdisc"),
    "slope": ("subdisc",),
}


def main(rows=100_000):
    lines = []
    for model, peers in PEERS.items():
        frame, targets, inside = cases.planted(model, int(rows), 0, numeric=14, nominal=6)
        search = partial(cm.mine, frame, targets, model, **REFERENCE)
        assert cases.overlap(frame, search()[0], inside) > 0.9
        one, every = (best_time(partial(search, n_jobs=n_jobs), 0.5) for n_jobs in (1, None))
        for peer in peers:
            seconds = run_peer(peer, frame, model, targets, seconds=2).seconds
            lines.append([model, peer, seconds, every, seconds / every, one, seconds / one])
    header = ["Model", "Peer", "Peer (s)", "corrmine (s)", "Ratio", "One thread (s)", "Ratio"]
    print_table(header, lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
