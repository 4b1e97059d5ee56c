"""One step past each limit in docs/limits.md is refused. The reader's are in tests/io."""

import numpy as np
import polars as pl
import pytest

import corrmine as cm

XY = ("x", "y")


def noise(rows, width):
    return np.random.default_rng(0).random((rows, width))


def table(rows=100, width=4):
    return pl.DataFrame(noise(rows, width), [*XY, *map(str, range(width - 2))])


def mine(**settings):
    return cm.mine(table(), XY, **settings)


def leading(count, model, data):
    return cm.mine(data, data.columns[:count], model)


def levels(rows, width, count):
    return table(rows, width).select((pl.all() * count).floor())


def pair(function, rows, method, **options):
    return function(*noise(rows, 2).T, method, **options)


def constant(rows, names):
    """Polars stores a repeated value once."""
    column = pl.select(pl.repeat(True, rows)).to_series()
    return pl.DataFrame(dict.fromkeys(names, column))


PAST = {
    "n_jobs": (lambda: mine(n_jobs=1025), "1,024"),
    "rows": (lambda: cm.mine(constant(100_000_001, XY), XY), "100,000,000 rows"),
    "columns": (lambda: cm.mine(constant(2, map(str, range(100_001))), (0, 1)), "100,000 col"),
    "depth": (lambda: mine(depth=33), "32"),
    "min_conditions": (lambda: mine(min_conditions=33), "32"),
    "max_conditions": (lambda: mine(max_conditions=33), "32"),
    "beam_width": (lambda: mine(beam_width=100_001), "100,000"),
    "top": (lambda: mine(top=100_001), "100,000"),
    "per_pair": (lambda: cm.scan(table(), per_pair=100_001), "100,000"),
    "bins": (lambda: mine(bins=1001), "1,000"),
    "shuffled searches": (lambda: mine(permutations=1_000_001), "1,000,000"),
    "exhaustive": (lambda: cm.mine(table(500, 50), XY, strategy="exhaustive", depth=6), "hours"),
    "targets": (lambda: leading(51, "regression", table(100, 52)), "50 targets"),
    "nodes": (lambda: leading(11, "bayes_net", levels(100, 12, 2)), "10 targets"),
    "levels": (lambda: leading(2, "bayes_net", levels(2000, 3, 51)), "50 levels"),
    "combinations": (lambda: leading(4, "bayes_net", levels(21_000, 5, 50)), "20,?000 distinct"),
    "scanned columns": (lambda: cm.scan(table(5, 5001)), "5,000 columns"),
    "described clusters": (lambda: cm.describe(table(1001), range(1001)), "1,000"),
    "rows for mic": (lambda: pair(cm.corr, 200_001, "mic"), "200,?000 rows"),
    "rows for hsic": (lambda: pair(cm.corr, 200_001, "hsic"), "200,?000 rows"),
    "matrix": (lambda: cm.corr_matrix(noise(3, 30_001)), "30,?000 columns"),
    "permutations": (lambda: pair(cm.corr_test, 9, "xi", permutations=10**7 + 1), "10,000,000"),
    "test of hsic": (lambda: pair(cm.corr_test, 30_100, "hsic"), "at most 993 permutations"),
    "work for mic": (lambda: pair(cm.corr, 200_000, "mic", c=40), "limit on work"),
    "c": (lambda: pair(cm.corr, 9, "mic", c=1001), "1000"),
    "k": (lambda: pair(cm.corr, 9, "rdc", k=201), "200"),
    "s": (lambda: pair(cm.corr, 9, "rdc", s=1001), "1000"),
    "clustered columns": (lambda: cm.CorrelationClustering().fit(noise(9, 201)), "200"),
    "modelled columns": (lambda: cm.CorrelationModel().fit(noise(9, 1001)), "1,000"),
    "classified columns": (
        lambda: cm.CorrelationClassifier().fit(noise(4, 1001), [0, 0, 1, 1]),
        "1,000",
    ),
    "vast value": (lambda: cm.COPAC().fit(noise(9, 2) + 1e150), r"1e\+150"),
    "tiny range": (lambda: cm.COPAC().fit(noise(99, 2) * [1, 1e-150]), "'x2'.*1e-150"),
    "tiny target": (
        lambda: leading(2, "hyperplane", table().with_columns(pl.col("y") * 1e-150)),
        "'y'.*1e-150",
    ),
    "max_clusters": (lambda: cm.CorrelationClustering(max_clusters=1001).fit(table()), "1,000"),
    "n_clusters": (lambda: cm.ORCLUS(101).fit(table(200)), "100"),
    "n_init": (lambda: cm.ORCLUS(n_init=10_001).fit(table()), "10,000"),
    "plotted findings": (lambda: mine(permutations=0).plot(top=201), "200"),
    "reported findings": (lambda: mine(permutations=0).to_html("unwritten", top=201), "200"),
}


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_comes_a_refusal_that_names_it(name):
    call, limit = PAST[name]
    with pytest.raises(cm.InputError, match=limit):
        call()
