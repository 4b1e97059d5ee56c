"""CorrelationClustering with no settings."""

import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import corrmine as cm
from benches.clusters.planted import planted


def fit(X):
    return cm.CorrelationClustering().fit(X)


def agreement(X, y):
    return adjusted_rand_score(y, fit(X).labels_)


@pytest.mark.parametrize("seed", range(3))
def test_wages(wages, seed):
    found = cm.CorrelationClustering(random_state=seed).fit(wages)
    assert found.models_[0].equations_ == ["education + experience - age = -6"]
    assert found.table_["size"][0] > 500


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("correlation-hierarchy.csv", 0.99),
        ("correlation-overlap-3-5d.ascii", 0.99),
        ("hierarchical-3d2d1d.csv", 0.9),
    ],
)
def test_elkis_files(on_elki_file, name, least):
    assert on_elki_file(cm.CorrelationClustering(), name) >= least


@pytest.mark.parametrize("factor", [1, 1000])
@pytest.mark.parametrize("width", [3, 5, 10])
def test_planted_lines_and_planes(width, factor):
    for seed in range(10):
        X, y = planted(2000, width, seed)
        X[:, seed % width] *= factor
        found = fit(X)
        assert adjusted_rand_score(y, found.labels_) >= 0.95
        assert sorted(found.table_["dim"]) == [1, 1, 2, 2]


@pytest.mark.parametrize(
    "shape",
    [
        {"rows": 3000, "width": 10, "dims": (9, 9, 9)},
        {"rows": 3000, "width": 10, "dims": (1, 3, 5, 9)},
        {"rows": 6000, "width": 4, "dims": (1, 2) * 6},
        {"rows": 200, "width": 3},
        {"rows": 3000, "width": 5, "noise": 0.7},
        {"rows": 3000, "width": 5, "noise": 0},
        {"rows": 3000, "width": 4, "jitter": 0},
        {"rows": 2000, "width": 30, "dims": (3, 10, 20, 29)},
        {"rows": 300, "width": 30},
        {"rows": 400, "width": 80},
    ],
    ids=str,
)
def test_other_shapes(shape):
    X, y = planted(**shape)
    found = fit(X)
    assert adjusted_rand_score(y, found.labels_) >= 0.95
    assert sorted(found.table_["dim"]) == sorted(shape.get("dims", [1, 1, 2, 2]))
    np.testing.assert_array_equal(found.predict(X), found.labels_)


@pytest.mark.parametrize(
    "shape", [(20, 2), (50, 3), (30, 10), (500, 3), (5000, 2), (5000, 10), (300, 40)]
)
def test_uniform_noise_has_no_clusters(shape):
    for seed in range(5):
        assert (fit(np.random.default_rng(seed).random(shape)).labels_ == -1).all()


@pytest.mark.parametrize("rows", [300, 5000])
@pytest.mark.parametrize(
    ("law", "options"),
    [
        ("normal", {}),
        ("lognormal", {}),
        ("exponential", {}),
        ("standard_cauchy", {}),
        ("integers", {"low": 5}),
        ("binomial", {"n": 1, "p": 0.2}),
        ("poisson", {}),
    ],
)
def test_unrelated_columns_give_no_equations(law, options, rows):
    for seed in range(3):
        X = getattr(np.random.default_rng(seed), law)(size=(rows, 4), **options)
        assert not any(model.equations_ for model in fit(X).models_)


def test_repeated_rows_are_no_new_evidence():
    assert fit(np.repeat(np.random.default_rng(0).random((60, 3)), 10, axis=0)).n_clusters_ == 0
    X, y = planted(400, 3)
    copies = np.random.default_rng(0).integers(1, 20, 400)
    assert agreement(np.repeat(X, copies, axis=0), np.repeat(y, copies)) >= 0.95


@pytest.mark.parametrize("jitter", [0.002, 0.01])
def test_a_dependency_of_the_whole_table_and_a_constant_column(jitter):
    X, y = planted(2000, 3, dims=(1, 1), jitter=jitter)
    found = fit(np.column_stack([X, X[:, 0] + X[:, 1], np.full(2000, 7)]))
    assert adjusted_rand_score(y, found.labels_) >= 0.95
    assert found.table_["dim"].to_list() == [1, 1, 3]
    assert found.models_[2].equations_ == ["x1 + x2 - x4 = 0", "x5 = 7"]


def test_a_wild_row_and_a_large_offset_change_nothing():
    X, y = planted(2000, 3)
    X[np.argmin(y)] = 1e12
    assert agreement(X + 1e8, y) >= 0.95


def test_a_skewed_line_is_one_cluster():
    rng = np.random.default_rng(0)
    steep, x = rng.random(4000) < 0.6, rng.lognormal(size=4000)
    X = np.column_stack([np.where(steep, 2 * x + 1, -x - 1), x]) + rng.normal(0, 0.02, (4000, 2))
    assert fit(X).table_["equations"].to_list() == [["x1 - 2 x2 = 1"], ["x1 + x2 = -1"]]


def test_a_bell_shaped_background_is_noise():
    X, y = planted(3000, 4, noise=0.3)
    X[y < 0] = np.random.default_rng(0).normal(0.5, 0.3, ((y < 0).sum(), 4))
    assert (fit(X).labels_[y < 0] == -1).mean() > 0.98


def test_flats_along_the_axes():
    rng = np.random.default_rng(0)
    X = rng.random((1500, 3))
    X[:700, 2] = rng.normal(0.5, 0.002, 700)
    X[700:1200, :2] = rng.normal([0.2, 0], 0.002, (500, 2))
    assert fit(X).table_["equations"].to_list() == [["x3 = 0.5"], ["x1 = 0.2", "x2 = 0"]]


def test_a_rare_cluster_in_a_large_table_without_copying_it():
    X, _ = planted(300_000, 10, dims=(1, 2), noise=0.05)
    X[:450] = planted(450, 10, seed=1, dims=(1,), noise=0)[0]
    tracemalloc.start()
    found = fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.n_clusters_ == 3
    assert (found.labels_[:450] == 2).mean() > 0.95
    assert peak < X.nbytes


def test_a_whole_table_that_is_too_small_or_coarse_for_a_component():
    x = np.array([1, 2, 4, 7, 8, 13.0])
    found = fit(np.column_stack([2 * x, x]))
    assert found.table_["equations"].to_list() == [["x1 - 2 x2 = 0"]]
    assert found.predict([[40, 20], [40, 1]]).tolist() == [0, -1]
    one_hot = np.eye(3)[np.random.default_rng(0).integers(3, size=500)]
    assert fit(one_hot).table_["equations"].to_list() == [["x1 + x2 + x3 = 1"]]
