import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

import corrmine as cm
from benches.clusters.classifier import PROBLEMS, two_lines_a_class


def test_the_corrected_formula_of_the_slides():
    # Two level lines with σ = 0.1 and 1, and a row at distances 0.1 and 0.5 from them.
    along = np.repeat([-50, 50], 2)
    X = np.vstack(
        [np.column_stack([along, [0.1, -0.1] * 2]), np.column_stack([along, [1.6, -0.4] * 2])]
    )
    X = X @ np.array([[1, 1], [-1, 1]]) / 2**0.5
    classifier = cm.CorrelationClassifier(1, posterior="distance").fit(X, [0] * 4 + [1] * 4)
    row = np.array([[-0.1, 0.1]]) / 2**0.5
    np.testing.assert_allclose(classifier.predict_proba(row), [[0.873, 0.127]], atol=5e-4)


@pytest.mark.parametrize(
    ("problem", "least"),
    [("line against plane", 0.981), ("line inside a plane", 0.941), ("line against hyperplane", 1)],
)
def test_the_default_is_right_between_dimensionalities(problem, least):
    X, y = PROBLEMS[problem]()
    default, slides = (
        cross_val_score(cm.CorrelationClassifier(posterior=kind), X, y).mean()
        for kind in ("density", "distance")
    )
    assert default >= least
    assert default > slides


@pytest.mark.parametrize("posterior", ["density", "distance"])
@pytest.mark.filterwarnings("error")
def test_exact_dependencies_and_far_rows_give_probabilities(posterior):
    x = np.arange(1.0, 21)
    X = np.vstack([np.column_stack([x, 2 * x]), np.column_stack([x, -x])])
    classifier = cm.CorrelationClassifier(posterior=posterior).fit(X, ["up"] * 20 + ["down"] * 20)
    rows = [[1000, 2000], [1000, -1000], [5, 9], [1e100, 0]]
    np.testing.assert_allclose(classifier.predict_proba(rows).sum(axis=1), 1)
    assert classifier.predict(rows)[:3].tolist() == ["up", "down", "up"]


def test_units_do_not_change_the_posteriors():
    X, y = PROBLEMS["line inside a plane"]()
    plain = cm.CorrelationClassifier().fit(X, y).predict_proba(X)
    X = X * [1e6, 1, 1e-3]
    np.testing.assert_allclose(
        cm.CorrelationClassifier().fit(X, y).predict_proba(X), plain, atol=0.01
    )


def test_several_models_for_one_class():
    X, y = two_lines_a_class()
    classifier = cm.CorrelationClassifier(clusterer=cm.CorrelationClustering())
    assert cross_val_score(classifier, X, y).mean() > 0.95
    assert cross_val_score(cm.CorrelationClassifier(), X, y).mean() > 0.95
    assert cross_val_score(cm.CorrelationClassifier(clusterer=None), X, y).mean() < 0.9
    classifier.fit(X, y)
    lines = [model.dim_ == 1 for model in classifier.models_]
    assert classifier.model_classes_[lines].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("problem", ["line inside a plane", "iris", "breast cancer"])
def test_the_default_keeps_one_model_a_class_where_more_do_not_help(problem):
    classifier = cm.CorrelationClassifier().fit(*PROBLEMS[problem]())
    assert classifier.model_classes_.tolist() == classifier.classes_.tolist()


def test_classes_without_equations_are_still_told_apart():
    assert cross_val_score(cm.CorrelationClassifier(), *load_iris(return_X_y=True)).mean() > 0.96


def test_a_class_of_one_row():
    classifier = cm.CorrelationClassifier().fit([[0, 0], [1, 1], [2, 2], [0, 5]], list("aaab"))
    assert classifier.predict([[3, 3], [0.1, 4.9]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("y", [None, [0, 1], [0.5, 1.5, 2.25], [0, 1, np.nan], ["a", None, "b"]])
def test_bad_classes_are_refused(y):
    with pytest.raises(cm.CorrmineError):
        cm.CorrelationClassifier().fit(np.eye(3), y)
