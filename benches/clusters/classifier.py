"""The classifier's accuracy beside QDA, nearest neighbours and an SVM, by 5-fold validation."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import corrmine as cm
from benches.harness import print_table


def crossing_flats(width, spans, jitter, rows=500):
    """Flats of side 1 through one point, each along the given axes of one random rotation."""
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(width, width))).Q
    parts = [rng.uniform(-0.5, 0.5, (rows, len(span))) @ axes[list(span)] for span in spans]
    table = np.vstack(parts) + rng.normal(0, jitter, (rows * len(spans), width))
    return table, np.repeat(np.arange(len(spans)), rows)


def two_lines_a_class():
    rng = np.random.default_rng(0)
    angles = np.repeat([0, 2, 1, 3], 250) * np.pi / 4
    table = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(-1, 1, (1000, 1))
    order = rng.permutation(1000)
    return (table + rng.normal(0, 0.01, table.shape))[order], np.repeat([0, 1], 500)[order]


PROBLEMS = {
    "line against plane": lambda: crossing_flats(3, [[0], [1, 2]], 0.01),
    "line inside a plane": lambda: crossing_flats(3, [[0], [0, 1]], 0.01),
    "line against hyperplane": lambda: crossing_flats(10, [[0], range(1, 10)], 0.01),
    "two lines a class": two_lines_a_class,
    "iris": lambda: load_iris(return_X_y=True),
    "wine": lambda: load_wine(return_X_y=True),
    "breast cancer": lambda: load_breast_cancer(return_X_y=True),
}


def main():
    classifiers = {
        "Default": cm.CorrelationClassifier(),
        "Distance": cm.CorrelationClassifier(posterior="distance", clusterer=None),
        "One model a class": cm.CorrelationClassifier(clusterer=None),
        "QDA": QuadraticDiscriminantAnalysis(tol=1e-12),
        "5 neighbours": KNeighborsClassifier(),
        "SVM": SVC(),
    }
    pipelines = [make_pipeline(StandardScaler(), each) for each in classifiers.values()]
    rows = [
        [name, *(f"{cross_val_score(each, *make()).mean():.3f}" for each in pipelines)]
        for name, make in PROBLEMS.items()
    ]
    print_table(["Problem", *classifiers], rows)


if __name__ == "__main__":
    main()
