"""Whether the claims of each model are true: the right rule, once, and nothing where nothing is.

python -m benches.models.claims ROWS TABLES [MODEL ...]
"""

import sys

import numpy as np
import polars as pl

import corrmine as cm
from benches.harness import print_table
from benches.models import cases
from benches.search.tables import descriptors

MODELS = ("mean", "rate", "slope", "regression", "logistic", "distance", "xi")
SHAPES = ("normal", "heavy tails", "tied", "unequal spread", "rare events")


def table(model, rows, seed, shape, plant):
    """A table, its targets and the planted rows: an interval of one column, within some levels of
    another. With an unequal spread, the noise is three times as large where ``n1`` is high."""
    rng = np.random.default_rng(seed)
    columns = descriptors(rng, rows, 4, 2)
    inside = plant & (columns["n0"] > 0.3) & (columns["n0"] < 0.55) & (columns["c0"] != "a")
    drawn = "normal" if shape == "unequal spread" else shape
    own = cases.targets(rng, model, inside, drawn, linked=seed % 2)
    if shape == "unequal spread":
        own = widened(rng, model, own, inside, columns["n1"] > 0.7)
    return pl.DataFrame(columns | own), list(own), inside


def widened(rng, model, own, inside, where):
    """The targets with more spread in some rows, but the same model there."""
    if model in ("distance", "xi"):
        return {name: np.where(where, 3, 1) * values for name, values in own.items()}
    if model == "rate":
        return own
    if model == "logistic":
        # A wider predictor, and a response drawn anew from the same logit.
        a, b = np.where(where, 3, 1) * own["a"], own["b"]
        logit = np.where(inside, -2, 1.5) * a + 0.5 * b
        return {"a": a, "b": b, "y": rng.logistic(size=len(a)) < logit}
    return own | {"y": own["y"] + where * 8**0.5 * rng.standard_normal(len(where))}


def artefact(model, rows, seed, kind):
    """One relation everywhere, and a group whose means move."""
    rng = np.random.default_rng(seed)
    columns = descriptors(rng, rows, 4, 2)
    group, (x, noise) = columns["c0"] == "a", rng.standard_normal((2, rows))
    x, y = {
        "parallel lines": (x, x + noise + 3 * group),
        "shifted group": (x + 2 * group, x + noise - 2 * group),
        "narrower range": (narrow := np.where(group, 0.4, 1) * x, narrow + noise),
    }[kind]
    return pl.DataFrame(columns | {"x": x, "y": y})


def planted(model, rows, tables, shape):
    """The mean overlap of the best claim with the planted rows, and the further claims a table."""
    overlaps, extra = [], 0
    for seed in range(tables):
        frame, targets, inside = table(model, rows, seed, shape, True)
        claims = [cases.overlap(frame, s, inside) for s in cm.mine(frame, targets, model).claims]
        overlaps.append(max(claims, default=0))
        extra += len(claims) - (overlaps[-1] > 0.3)
    return f"{np.mean(overlaps):.2f}, {extra / tables:.2f}"


def alarms(model, frames):
    return sum(bool(cm.mine(frame, targets, model).claims) for frame, targets, *_ in frames)


def main(rows, tables, *models):
    rows, tables, models = int(rows), int(tables), models or MODELS
    size = f"{tables} tables of {rows:,} rows"
    print_table(
        [f"Overlap, and extra claims a table; {size}", *SHAPES],
        [[m, *(planted(m, rows, tables, shape) for shape in SHAPES)] for m in models],
    )

    def noise(model, shape):
        return (table(model, rows, seed, shape, False) for seed in range(2 * tables))

    print_table(
        [f"Claims in {2 * tables} tables of noise", *SHAPES],
        [[m, *(alarms(m, noise(m, shape)) for shape in SHAPES)] for m in models],
    )
    kinds = ("parallel lines", "shifted group", "narrower range")

    def artefacts(model, kind):
        return ((artefact(model, rows, seed, kind), ("x", "y")) for seed in range(tables))

    print_table(
        [f"Claims in {tables} tables of one relation", *kinds],
        [
            [m, *(alarms(m, artefacts(m, kind)) for kind in kinds)]
            for m in ("spearman", "pearson", "slope", "distance", "xi")
        ],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
