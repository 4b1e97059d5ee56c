"""For each model, tables of pure noise and tables with one planted subgroup."""

import numpy as np
import polars as pl

from benches.search.tables import descriptors

SHAPES = ("normal", "skewed", "heavy tails", "tied", "rare events")
DEPENDENCE = ("distance", "hoeffding", "hsic", "rdc", "mic", "xi")
CONCORDANCE = ("kendall_a", "kendall_c", "gamma", "somers_d", "somers_d_symmetric")
FITTED = ("mean", "rate", "slope", "regression", "logistic", "bayes_net", "hyperplane")
MODELS = (*FITTED, "function", *DEPENDENCE, *CONCORDANCE)


def mean_gap(inside, outside):
    """A user's own model."""
    return abs(inside.mean() - outside.mean()) * (1 / len(inside) + 1 / len(outside)) ** -0.5


def option(model):
    """What to pass as ``model=``."""
    return mean_gap if model == "function" else model


def draw(rng, shape, *size):
    normal = rng.standard_normal(size)
    return {
        "normal": lambda: normal,
        "skewed": lambda: np.exp(normal),
        "heavy tails": lambda: rng.standard_t(3, size),
        "tied": lambda: np.digitize(normal, [-0.6745, 0, 0.6745]) - 1.5,
        "rare events": lambda: np.maximum(normal - 1.2816, 0) * 4,
    }[shape]()


def targets(rng, model, inside, shape="normal", linked=False):
    """The model's targets, which behave differently in the rows of ``inside``. With ``linked``,
    the targets of a dependence measure are related in the other rows."""
    rows = len(inside)
    a, b, noise = draw(rng, shape, 3, rows)
    rare = shape == "rare events"
    if model in ("mean", "function"):
        return {"y": noise + 1.5 * inside}
    if model == "rate":
        return {"y": rng.random(rows) < (0.02 if rare else 0.2) + 0.6 * inside}
    if model == "slope" or model in CONCORDANCE:
        return {"x": a, "y": np.where(inside, -1.5, 0.5) * a + noise}
    if model == "regression":
        return {"a": a, "b": b, "y": np.where(inside, -1.5, 0.5) * a + b + noise}
    if model == "logistic":
        logit = np.where(inside, -2, 1.5) * a + 0.5 * b - 3 * rare
        return {"a": a, "b": b, "y": rng.logistic(size=rows) < logit}
    if model == "hyperplane":
        return {"a": a, "b": b, "y": np.where(inside, a - b + 0.05 * noise, noise + 0.5 * a)}
    if model == "bayes_net":
        edges = {"skewed": [0.5, 1, 2, 4], "heavy tails": [-3, -1, 0, 1, 3]}.get(shape, [0.1])
        p, q, r, s = np.digitize(draw(rng, shape, 4, rows), edges)
        q = np.where(~inside & (rng.random(rows) < 0.9), p, q)
        return {"p": p, "q": q, "r": r, "s": np.where(rng.random(rows) < 0.6, r, s)}
    parabola = (a**2 - 1) / 1.4 + 0.1 * noise
    return {"x": a, "y": np.where(inside, parabola, noise + linked * a)}


def noise(model, rows, seed, shape="normal"):
    """A table whose five descriptors have nothing to do with the targets, and their names."""
    rng = np.random.default_rng(seed)
    own = targets(rng, model, np.zeros(rows, bool), shape, linked=seed % 2)
    return pl.DataFrame(descriptors(rng, rows, 3, 2) | own), list(own)


def planted(model, rows, seed, numeric=3, nominal=2, shape="normal"):
    """A table, its targets' names, and the fifth of its rows that two conditions pick out."""
    rng = np.random.default_rng(seed)
    table = descriptors(rng, rows, numeric, nominal)
    inside = (table["n0"] >= 0.75) & (table["c0"] != "a")
    own = targets(rng, model, inside, shape)
    return pl.DataFrame(table | own), list(own), inside


def overlap(frame, subgroup, inside):
    """The share of their joint rows that a subgroup and the planted one have in common."""
    found = frame.select(subgroup.expr).to_series().to_numpy()
    return (found & inside).sum() / (found | inside).sum()
