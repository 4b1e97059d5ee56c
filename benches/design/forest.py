"""The effect model against EconML's causal forest and its tree interpreter, on one thread each.

python -m benches.design.forest [TABLES]
"""

import sys
import time
import warnings

import numpy as np
from econml.cate_interpreter import SingleTreeCateInterpreter
from econml.dml import CausalForestDML

import corrmine as cm
from benches.design import tables
from benches.harness import print_table

KINDS = ("randomised", "linear confounders", "bent confounders")


def claims(data, significant=True):
    """The rows of each claim, or of each finding."""
    result = cm.mine(data, ("x", "y"), "effect", adjust=tables.COVARIATES, n_jobs=1)
    found = result.claims if significant else result
    return [data.select(subgroup.expr).to_series().to_numpy() for subgroup in found]


def forest(data):
    """The rows of each node of the interpreter's tree, and whether its 95% interval leaves out the
    average effect. That allows for no search, which favours its power. Intervals are not timed."""
    start, z = time.process_time(), data[tables.COVARIATES].to_numpy()
    model = CausalForestDML(discrete_treatment=True, n_jobs=1, random_state=0)
    model.fit(data["y"].to_numpy(), data["x"].to_numpy(), X=z)
    tree = SingleTreeCateInterpreter(max_depth=2, min_samples_leaf=20).interpret(model, z)
    seconds, average = time.process_time() - start, model.ate(z)

    def stands_out(rows):
        low, high = model.ate_interval(z[rows])
        return not low <= average <= high

    return tree.tree_model_.decision_path(z).toarray().T[1:] > 0, stands_out, seconds


def trial(data, inside):
    """For each of the two: whether the box is a claim, whether it is listed, and the seconds."""
    start, found = time.process_time(), claims(data)
    seconds = time.process_time() - start
    ours = [any(tables.matches(rows, inside) for rows in f) for f in (found, claims(data, False))]
    nodes, stands_out, theirs = forest(data)
    near = [rows for rows in nodes if tables.matches(rows, inside)]
    return *ours, seconds, any(map(stands_out, near)), bool(near), theirs


def main(count="20"):
    warnings.simplefilter("ignore", FutureWarning)
    lines = []
    for kind in KINDS:
        for gain in (0.3, 0.6):
            draws = (
                tables.treated(np.random.default_rng(s), gain, kind) for s in range(int(count))
            )
            sums = np.sum([trial(*draw) for draw in draws], axis=0)
            cells = [float(v) / int(count) if i % 3 == 2 else int(v) for i, v in enumerate(sums)]
            lines.append([f"{kind.capitalize()}, {gain} more", *cells])
    header = [
        t for name in ("corrmine", "EconML") for t in (f"{name}: claimed", "listed", "seconds")
    ]
    print_table([f"A planted effect in {count} tables", *header], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
