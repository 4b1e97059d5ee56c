"""False claims and power under study designs: ``python -m benches.design.error_rates [TABLES]``."""

import sys
from functools import partial

import numpy as np

import corrmine as cm
from benches.design import tables
from benches.harness import print_table


def cases():
    """Name, maker, planted change and the options that state the design."""
    for units in (10, 30, 100, 1000):
        yield f"{units:,} groups", partial(tables.grouped, units=units), 0.7, {"groups": "unit"}
    for name, memory in (("AR(1), 0.5", 0.5), ("AR(1), 0.95", 0.95), ("Random walks", 1)):
        yield name, partial(tables.series, memory=memory), 0.7, {"time": "day"}
    for spread in (0.5, 1, 2):
        maker = partial(tables.weighted, spread=spread)
        yield f"Log-normal weights, σ = {spread}", maker, 0.5, {"weights": "w"}
    for kind in tables.CONFOUNDERS:
        options = {"model": "effect", "adjust": tables.COVARIATES}
        yield f"Treatment, {kind}", partial(tables.treated, kind=kind), 0.8, options


def rates(maker, change, count, options, hidden):
    """The tables with a false claim, and those where the planted change is a claim."""
    false = found = 0
    for seed in range(count):
        data, _ = maker(np.random.default_rng(seed), 0)
        false += bool(cm.mine(data.drop(hidden), ("x", "y"), **options).claims)
        data, inside = maker(np.random.default_rng(seed), change)
        claims = cm.mine(data.drop(hidden), ("x", "y"), **options).claims
        found += any(
            tables.matches(data.select(s.expr).to_series().to_numpy(), inside) for s in claims
        )
    return false, found


def main(count="100", *words):
    lines = []
    for name, maker, change, options in cases():
        if words and not any(word in name for word in words):
            continue
        hidden = [options[role] for role in ("groups", "weights") if role in options]
        untold = {"model": options.get("model", "spearman")}
        told = rates(maker, change, int(count), options, [])
        lines.append([name, *told, *rates(maker, change, int(count), untold, hidden)])
    header = ["Stated: false", "found", "Not stated: false", "found"]
    print_table([f"Claims in {count} tables of a study", *header], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
