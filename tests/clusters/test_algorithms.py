"""4C, COPAC, ERiC, ORCLUS and LMCLUS."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import corrmine as cm
from benches.clusters.planted import planted


@pytest.mark.parametrize(
    ("clusterer", "name", "f1", "sizes"),
    [
        (cm.FourC(0.3, 50, delta=0.5, max_dim=1), "hierarchical-3d2d1d.csv", 0.7052, [218, 382]),
        (
            cm.FourC(3, 50, delta=0.5, max_dim=3),
            "correlation-overlap-3-5d.ascii",
            0.9074,
            [200, 202, 248],
        ),
        (cm.COPAC(15, 0.02, 50), "correlation-hierarchy.csv", 0.8484, [54, 196, 200]),
    ],
)
def test_elkis_known_answers(on_elki_file, clusterer, name, f1, sizes):
    assert on_elki_file(clusterer, name) == pytest.approx(f1, abs=5e-5)
    assert sorted(np.bincount(clusterer.labels_ + 1)) == sizes


def test_copac_finds_the_published_wage_equations(wages):
    found = cm.COPAC(n_neighbors=11, eps=0.01, min_samples=12, scale=True).fit(wages)
    assert found.table_.select("size", "equations").rows() == [
        (185, ["education = 12", "experience - age = -18"]),
        (122, ["education + experience - age = -6"]),
        (16, ["education = 16", "experience - age = -22"]),
    ]


def test_the_first_wage_cluster_as_a_line(wages):
    labels = cm.COPAC(n_neighbors=11, eps=0.01, min_samples=12, scale=True).fit_predict(wages)
    model = cm.CorrelationModel(dim=1).fit(wages.filter(labels == 0))
    np.testing.assert_allclose(model.coefficients_[2], [0, 0, 1, -0.0654], atol=5e-5)
    assert model.constants_[2] == pytest.approx(5.337, abs=5e-4)
    assert model.equations_[2] == "wage - 0.065 age = 5.4"


def test_eric_links_each_cluster_to_its_nearest_containers():
    rng = np.random.default_rng(0)
    parts = [
        rng.random((1500, 4)) * [1, 1, 1, 0],
        rng.random((900, 4)) * [1, 1, 0, 0] + [1.5, 0, 0.5, 0],
        rng.random((500, 4)) * [1, 0, 0, 0] + [-1.5, 0.5, 0.5, 0],
        rng.random((300, 4)) * [0, 0, 0, 1] + [0.5, 2, 0.5, -0.5],
    ]
    found = cm.ERiC(tau=0.01).fit(np.vstack(parts))
    assert found.table_["dim"].to_list() == [3, 2, 1, 1]
    assert found.hierarchy_ == {0: [], 1: [0], 2: [1], 3: []}
    assert found.table_["parents"].to_list() == [[], [0], [1], []]
    assert "inside 1" in str(found)


@pytest.mark.parametrize("clusterer", [cm.FourC(), cm.COPAC(), cm.ERiC(), cm.LMCLUS()], ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_defaults_find_planted_flats(clusterer, seed):
    X, y = planted(4000, 8, seed)
    assert adjusted_rand_score(y, clusterer.fit_predict(X)) > 0.85


@pytest.mark.parametrize("dim", [1, 2, 4])
def test_orclus_finds_flats_of_its_dimensionality(dim):
    X, y = planted(3000, 6, dims=[dim] * 3, noise=0)
    found = cm.ORCLUS(3, dim).fit(X)
    assert adjusted_rand_score(y, found.labels_) > 0.98
    assert found.table_["dim"].to_list() == [dim] * 3
    np.testing.assert_array_equal(found.predict(X), found.labels_)


def test_lmclus_keeps_the_last_cluster_of_a_table_without_noise():
    X, y = planted(3000, 5, noise=0)
    labels = cm.LMCLUS().fit_predict(X)
    assert adjusted_rand_score(y, labels) > 0.95
    assert (labels >= 0).mean() > 0.99


def test_lmclus_finds_nothing_in_noise():
    assert cm.LMCLUS().fit(np.random.default_rng(0).random((2000, 4))).n_clusters_ == 0


@pytest.mark.parametrize("kind", [cm.FourC, cm.COPAC, cm.ERiC, cm.ORCLUS, cm.LMCLUS])
def test_scaling_removes_the_units(kind):
    X, _ = planted(1500, 3)
    expected = kind(scale=True).fit_predict(X)
    np.testing.assert_array_equal(kind(scale=True).fit_predict(X * [1024, 1, 1]), expected)


def test_predict_calls_far_rows_noise():
    X, y = planted(3000, 5)
    found = cm.COPAC().fit(X[:2000])
    assert adjusted_rand_score(y[2000:], found.predict(X[2000:])) > 0.95
    assert (found.predict(X[y == -1]) == -1).mean() > 0.98


@pytest.mark.parametrize("kind", [cm.FourC, cm.COPAC, cm.ERiC])
def test_identical_rows_share_a_cluster(kind):
    assert kind().fit(np.repeat([[0.1, 0.1, 0.1], [1, 2, 3]], 300, axis=0)).n_clusters_ <= 2
    rng = np.random.default_rng(0)
    for _ in range(5):
        points = rng.permutation(np.repeat(np.arange(30), rng.integers(1, 40, 30)))
        labels = kind().fit_predict((rng.random((30, 3)).round(2))[points])
        assert len(set(zip(points, labels, strict=True))) == 30
