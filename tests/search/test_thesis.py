"""Tables 6.1 to 6.9 of Downar (2014), with values recomputed in SciPy."""

from pathlib import Path

import polars as pl
import pytest

import corrmine as cm

ROWS = pl.read_csv(Path(__file__).with_name("thesis_rows.tsv"), separator="\t").to_dicts()
TARGETS = {
    "housing": ("lotsize", "price"),
    "cmc": ("wife_age", "children"),
    "iris": ("petal_length", "sepal_length"),
}


def load(name, request):
    if name == "housing":
        return cm.datasets.housing()
    file = {"cmc": "cmc.csv", "iris": "iris_uci.csv"}[name]
    return cm.read(request.getfixturevalue("reference_data") / file)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['table']} {row['where']}")
def test_each_row_comes_out_of_evaluate(row, request):
    data, where = load(row["data"], request), pl.sql_expr(row["where"])
    subgroup = cm.evaluate(data, TARGETS[row["data"]], where=where, model=row["model"])
    for name in ("size", "corr", "corr_complement", "z"):
        assert getattr(subgroup, name) == pytest.approx(row[name], abs=1e-9)


@pytest.mark.parametrize(
    ("name", "model", "size", "score"),
    [
        ("housing", "pearson", 420, 4.530480087090113),
        ("housing", "spearman", 237, 5.047042617673037),
        ("housing", "kendall", 35, 4.61472479612908),
        ("cmc", "pearson", 261, 5.285114037135112),
        ("cmc", "spearman", 398, 5.686029406388927),
        ("cmc", "kendall", 398, 6.1653295909748485),
    ],
)
def test_exhaustive_search_finds_the_best_conjunction(name, model, size, score, request):
    options = {"strategy": "exhaustive", "diverse": False, "permutations": 0}
    best = cm.mine(load(name, request), TARGETS[name], model, **options)[0]
    assert (best.size, best.score) == (size, pytest.approx(score, abs=1e-9))
