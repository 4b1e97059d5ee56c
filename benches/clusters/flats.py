"""CorrelationClustering where there are no flats, and where they are wide, thick or real.

The last row needs ``hopkins_third.npz`` in the folder that ``CORRMINE_REFERENCE_DATA`` names:
sequences of Hopkins 155 (Tron and Vidal, 2007), as arrays ``NAME/x`` and ``NAME/label``.
"""

import os
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtr
from scipy.stats import gamma
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture

import corrmine as cm
from benches.clusters.planted import planted
from benches.harness import print_table

POPULATIONS = {
    "log-normal, r = 0.5": (0.5, np.exp),
    "log-normal, r = 0.8": (0.8, np.exp),
    "gamma of shape 0.15, r = 0": (0, lambda normal: gamma(0.15).ppf(ndtr(normal))),
    "half zeros, r = 0": (0, lambda normal: np.maximum(normal, 0)),
    "half zeros, r = 0.6": (0.6, lambda normal: np.maximum(normal, 0)),
    "nine tenths zeros, r = 0.3": (0.3, lambda normal: np.maximum(normal - 1.3, 0).round(2)),
}
WIDE = {
    "300 × 50, three flats of dimension 5": {
        "rows": 300,
        "width": 50,
        "dims": (5, 5, 5),
        "jitter": 0.04,
    },
    "400 × 40, dimensions 2, 3 and 4, thicker": {
        "rows": 400,
        "width": 40,
        "dims": (2, 3, 4),
        "jitter": 0.08,
        "noise": 0,
    },
    "600 × 100, three of dimension 12": {
        "rows": 600,
        "width": 100,
        "dims": (12, 12, 12),
        "jitter": 0.01,
        "noise": 0,
    },
}
METHODS = {
    "No settings": lambda rows, _: cm.CorrelationClustering().fit_predict(rows),
    "Count given": lambda rows, count: cm.CorrelationClustering(count).fit_predict(rows),
    "PCA and `GaussianMixture`, count given": lambda rows, count: GaussianMixture(
        count, random_state=0
    ).fit_predict(PCA(4 * count, random_state=0).fit_transform(rows)),
}


def population(name, seed, rows=1000, width=4):
    """One population without flats: a function of each of some equally correlated normals."""
    correlation, shape = POPULATIONS[name]
    covariance = correlation + (1 - correlation) * np.eye(width)
    return shape(np.random.default_rng(seed).multivariate_normal(np.zeros(width), covariance, rows))


def has_equations(table):
    return any(model.equations_ for model in cm.CorrelationClustering().fit(table).models_)


def misplaced(truth, labels):
    """The share of rows outside their cluster under the best matching. Noise is misplaced."""
    if labels.max() < 0:
        return 1.0
    shared = contingency_matrix(truth[labels >= 0], labels[labels >= 0])
    return 1 - shared[linear_sum_assignment(-shared)].sum() / len(truth)


def motions(folder):
    """Each sequence's tracked points, and their motions."""
    stored = np.load(Path(folder, "hopkins_third.npz"))
    names = [key.removesuffix("/x") for key in stored if key.endswith("/x")]
    return [(stored[f"{name}/x"].astype(float), stored[f"{name}/label"]) for name in names]


def scores(tables, score):
    return [
        np.mean([score(truth, method(rows, int(truth.max()) + 1)) for rows, truth in tables])
        for method in METHODS.values()
    ]


def main():
    alarms = [
        [name, sum(has_equations(population(name, seed)) for seed in range(30))]
        for name in POPULATIONS
    ]
    print_table(["One population, 1,000 × 4", "Tables of 30 with an equation"], alarms)
    rows = []
    for name, shape in WIDE.items():
        tables = [planted(seed=seed, **shape) for seed in range(5)]
        rows.append([name, *(f"{ari:.2f}" for ari in scores(tables, adjusted_rand_score))])
    if folder := os.environ.get("CORRMINE_REFERENCE_DATA"):
        videos = motions(folder)
        shares = (f"{share:.1%}" for share in scores(videos, misplaced))
        rows.append([f"{len(videos)} Hopkins sequences: rows misplaced", *shares])
    print_table(["Flats", *METHODS], rows)


if __name__ == "__main__":
    main()
