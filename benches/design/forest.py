"""The effect model against EconML's causal forest and its tree interpreter, on one thread each.

python -m benches.design.forest [TABLES]
"""

import sys
import time

import numpy as np
from econml.cate_interpreter import SingleTreeCateInterpreter
from econml.dml import CausalForestDML

import corrmine as cm
from benches.design import tables
from benches.harness import print_table

KINDS = ("randomised", "linear confounders", "bent confounders")


def ours(data):
    """The rows of each claim."""
    result = cm.mine(data, ("x", "y"), "effect", adjust=tables.COVARIATES, n_jobs=1)
    return [data.select(s.expr).to_series().to_numpy() for s in result.claims]


def forest(data):
    """The rows of each node of the interpreter's tree whose 95% interval leaves out the average
    effect. That allows for no search, which favours its power."""
    z = data[tables.COVARIATES].to_numpy()
    model = CausalForestDML(discrete_treatment=True, n_jobs=1, random_state=0)
    model.fit(data["y"].to_numpy(), data["x"].to_numpy(), X=z)
    tree = SingleTreeCateInterpreter(
        include_model_uncertainty=True,
        uncertainty_only_on_leaves=False,
        max_depth=2,
        min_samples_leaf=20,
    )
    tree.interpret(model, z)
    average, nodes = tree.node_dict_[0]["mean"], tree.tree_model_.decision_path(z).toarray().T > 0
    intervals = {node: facts["ci"] for node, facts in tree.node_dict_.items() if node}
    return [nodes[node] for node, (low, high) in intervals.items() if not low <= average <= high]


def main(count="20"):
    lines = []
    for kind in KINDS:
        for gain in (0, 0.4, 0.8):
            cells = []
            for search in (ours, forest):
                hits, start = 0, time.process_time()
                for seed in range(int(count)):
                    data, inside = tables.treated(np.random.default_rng(seed), gain, kind)
                    hits += any(not gain or tables.matches(rows, inside) for rows in search(data))
                cells += [hits, (time.process_time() - start) / int(count)]
            lines.append([f"{kind}, {f'{gain} more' if gain else 'one effect'}", *cells])
    header = ["corrmine", "Seconds", "EconML", "Seconds"]
    print_table([f"Findings in {count} tables of 4,000 rows", *header], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
