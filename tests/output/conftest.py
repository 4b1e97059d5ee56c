import matplotlib
import pytest

import corrmine as cm

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


@pytest.fixture(scope="session")
def houses():
    return cm.datasets.housing()


@pytest.fixture(scope="session")
def found(houses):
    """A plain list, of which every finding is shown."""
    return cm.mine(houses, ("lotsize", "price"), top=3, depth=1, diverse=False, permutations=0)
