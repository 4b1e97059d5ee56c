import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.datasets import load_iris

import corrmine as cm


@pytest.mark.parametrize("name", ["housing", "wages"])
def test_equal_to_the_reference_copy(name, reference_data):
    assert_frame_equal(getattr(cm.datasets, name)(), pl.read_csv(reference_data / f"{name}.csv"))


def test_housing_keeps_yes_and_no_as_text():
    assert set(cm.datasets.housing()["driveway"]) == {"yes", "no"}


def test_iris_is_that_of_scikit_learn():
    assert (cm.datasets.iris().drop("species").to_numpy() == load_iris().data).all()


def test_penguins_has_the_published_counts():
    penguins = cm.datasets.penguins()
    counts = dict(penguins["species"].value_counts().iter_rows())
    assert counts == {"Adelie": 152, "Chinstrap": 68, "Gentoo": 124}
    assert penguins.null_count().row(0) == (0, 0, 2, 2, 2, 2, 11, 0)
