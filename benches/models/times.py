"""The time of one search with each model, on the descriptors of the reference workload.

python -m benches.models.times ROWS [MODEL ...]
"""

import sys
from functools import partial

import corrmine as cm
from benches.harness import best_time, print_table
from benches.models import cases
from benches.search.tables import REFERENCE


def main(rows, *models):
    lines = []
    for model in models or cases.MODELS:
        frame, targets, inside = cases.planted(model, int(rows), 0, numeric=14, nominal=6)
        search = partial(cm.mine, frame, targets, cases.option(model))
        assert cases.overlap(frame, search(permutations=0)[0], inside) > 0.7, model
        times = [best_time(work, 0.3) for work in (partial(search, **REFERENCE, n_jobs=1), search)]
        lines.append([model, *times])
    print_table(["Model", "Reference settings, one thread (s)", "Defaults (s)"], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
