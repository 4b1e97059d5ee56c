import numpy as np
import pytest
from sklearn.metrics.cluster import contingency_matrix

import corrmine as cm


@pytest.fixture(scope="session")
def wages():
    return cm.datasets.wages().select("education", "experience", "wage", "age")


@pytest.fixture(scope="session")
def on_elki_file(reference_data):
    """Fits a clusterer to one of ELKI's test files, and gives its pair-counting F1."""

    def score(clusterer, name):
        lines = (reference_data / "elki" / name).read_text().splitlines()
        cells = np.array([line.split() for line in lines if line.strip() and line[0] != "#"])
        shared = contingency_matrix(
            cells[:, -1], clusterer.fit_predict(cells[:, :-1].astype(float))
        )
        pairs = (shared.sum(axis=0) ** 2).sum() + (shared.sum(axis=1) ** 2).sum()
        return 2 * (shared**2).sum() / pairs

    return score
