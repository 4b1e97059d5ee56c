"""What all the estimators promise alike."""

import pickle
import signal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import corrmine as cm
from benches.clusters.planted import planted

CLUSTERERS = [
    cm.CorrelationClustering(),
    cm.FourC(),
    cm.COPAC(),
    cm.ERiC(),
    cm.ORCLUS(),
    cm.LMCLUS(),
]
ESTIMATORS = [
    *CLUSTERERS,
    cm.CorrelationModel(),
    cm.CorrelationModel(robust=True),
    cm.CorrelationClassifier(),
    cm.CorrelationClassifier(clusterer=cm.CorrelationClustering()),
]
each_clusterer = pytest.mark.parametrize("clusterer", CLUSTERERS, ids=repr)
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


@each_estimator
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(estimator):
    expected = {}
    if isinstance(estimator, cm.FourC | cm.COPAC | cm.ERiC | cm.LMCLUS):
        expected["check_clustering"] = "it wants round blobs found, and they lie on no flat"
    check_estimator(estimator, expected_failed_checks=expected)


@each_clusterer
def test_fitted_attributes_agree(clusterer):
    X, _ = planted(2000, 4, dims=(1, 1))
    frame = pl.DataFrame(X, schema=list("abcd"))
    found = clone(clusterer).fit(frame)
    sizes = np.bincount(found.labels_ + 1)[1:].tolist()
    assert found.table_["size"].to_list() == sizes == sorted(sizes, reverse=True)
    assert found.table_["equations"].to_list() == [model.equations_ for model in found.models_]
    assert found.n_clusters_ == len(found.models_) >= 2
    assert found.models_[0].equations_[0] in str(found)
    assert found.models_[0].equations_[0].startswith("a ")
    assert np.median(found.models_[0].distance(frame)[found.labels_ == 0]) < 0.01
    assert adjusted_rand_score(found.labels_, found.predict(frame)) > 0.9
    restored = pickle.loads(pickle.dumps(found))
    np.testing.assert_array_equal(restored.predict(frame), found.predict(frame))


@each_clusterer
def test_threads_and_memory_layout_change_nothing(clusterer):
    X, _ = planted(4000, 3)
    expected = clone(clusterer).set_params(n_jobs=1).fit_predict(X)
    for rows in (X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2]):
        labels = clone(clusterer).set_params(n_jobs=3).fit_predict(rows)
        np.testing.assert_array_equal(labels, expected)


@each_clusterer
@pytest.mark.parametrize(
    "X",
    [
        np.ones((300, 3)),
        np.eye(3)[:2],
        np.repeat(np.eye(3), 100, axis=0),
        planted(300, 3)[0] * [1e140, 1, 1e-140],
        planted(300, 3)[0] * 1e-145,
        np.random.default_rng(0).random((10, 40)),
    ],
    ids=["constant", "two rows", "three points", "vast", "tiny", "wide"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_tables_give_finite_models(clusterer, X):
    found = clone(clusterer).fit(X)
    assert found.predict(X).shape == found.labels_.shape == (len(X),)
    assert all(np.isfinite(model.coefficients_).all() for model in found.models_)


@each_estimator
@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame, dict])
@pytest.mark.parametrize(
    ("bad", "cause"), [(np.nan, "NaN"), (None, "missing"), (np.inf, "inf"), ("text", "numbers")]
)
def test_bad_values_name_their_column(estimator, kind, bad, cause):
    column = ["a", "b", bad] if isinstance(bad, str) else [1.0, 2.0, bad]
    with pytest.raises(cm.CorrmineError, match=f"'weight'.*{cause}"):
        clone(estimator).fit(kind({"height": [1.0, 2, 3], "weight": column}), [0, 1, 0])


@pytest.mark.parametrize(
    "X",
    [
        [[1, "a"], [2, "b"]],
        np.array([[1, "a"], [2, "b"]]),
        np.ma.masked_array(np.ones((2, 2)), [[0, 0], [0, 1]]),
        pd.DataFrame({"x1": [1, 2], "x2": pd.to_timedelta([1, 2], "D")}),
    ],
)
def test_other_unusable_columns_are_named(X):
    with pytest.raises(cm.CorrmineError, match="'x2'"):
        cm.CorrelationModel().fit(X)


@each_estimator
def test_too_few_rows(estimator):
    with pytest.raises(cm.InputError, match="Too few rows"):
        clone(estimator).fit([[1.0, 2.0]], [0])


@pytest.mark.parametrize(
    ("clusterer", "setting"),
    [
        (cm.CorrelationClustering(max_clusters=0), "max_clusters"),
        (cm.CorrelationClustering(n_clusters=0), "n_clusters"),
        (cm.CorrelationClustering(random_state="a"), "seed"),
        (cm.FourC(eps=0), "eps"),
        (cm.FourC(kappa=0.5), "kappa"),
        (cm.FourC(min_samples=101), "min_samples"),
        (cm.COPAC(alpha=1), "alpha"),
        (cm.COPAC(n_neighbors=101), "n_neighbors"),
        (cm.ERiC(tau=float("nan")), "tau"),
        (cm.ORCLUS(dim=3), "dim"),
        (cm.ORCLUS(n_clusters=2.5), "n_clusters"),
        (cm.LMCLUS(max_dim=3), "max_dim"),
        (cm.LMCLUS(n_jobs=0), "n_jobs"),
    ],
)
def test_bad_settings_are_named(clusterer, setting):
    with pytest.raises((cm.InputError, cm.InputTypeError), match=setting):
        clusterer.fit(planted(100, 3)[0])


def test_too_many_columns_are_refused():
    with pytest.raises(cm.LimitError, match="201 columns"):
        cm.CorrelationClustering().fit(np.zeros((5, 201)))


def test_plot_takes_options(wages):
    figure = cm.CorrelationClustering().fit(wages).plot(wages, columns=["age", "experience"])
    assert figure.axes[0].get_xlabel() == "age"


def test_pipeline_and_grid_search():
    X, y = planted(600, 3, noise=0)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), cm.CorrelationClassifier()),
        {"correlationclassifier__posterior": ["distance", "density"]},
    ).fit(X, y)
    assert search.best_score_ > 0.98
    search = GridSearchCV(
        make_pipeline(StandardScaler(), cm.ORCLUS(dim=2)),
        {"orclus__n_clusters": [1, 3]},
        scoring="adjusted_rand_score",
    ).fit(*planted(600, 3, dims=(2, 2, 2), noise=0))
    assert search.best_params_ == {"orclus__n_clusters": 3}


@pytest.fixture(scope="module")
def slow_table():
    return planted(60_000, 40, dims=(3, 5, 20, 30))[0]


@pytest.mark.parametrize(
    "clusterer", [*CLUSTERERS[:4], cm.ORCLUS(20, n_init=100), cm.LMCLUS(30, 100)], ids=repr
)
def test_ctrl_c_stops_a_fit_that_reports_progress(clusterer, slow_table):
    reports = []

    def report(done, total):
        reports.append((done, total))
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        clone(clusterer).set_params(progress=report, n_jobs=1).fit(slow_table)
    assert len(reports) == 1
