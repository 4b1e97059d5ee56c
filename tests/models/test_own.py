"""A user's own functions and conditions, and ``describe``."""

import math

import numpy as np
import polars as pl
import pytest

import corrmine as cm
from benches.models import cases

FRAME = cases.planted("mean", 300, 0)[0]


def test_the_function_gets_each_side_and_gives_the_score():
    def gap(inside, outside):
        assert inside.shape[1] == outside.shape[1] == 2
        return np.median(inside[:, 1]) - np.median(outside[:, 1])

    best = cm.mine(FRAME, ("n2", "y"), gap, depth=1)[0]
    inside, rest = FRAME.filter(best.expr), FRAME.filter(best.rest_expr)
    assert best.score == pytest.approx(inside["y"].median() - rest["y"].median())
    whole = cm.evaluate(FRAME, "y", "n0 > 0.5", lambda _, every: len(every), reference="all")
    assert whole.score == FRAME.height


@pytest.mark.parametrize(
    "options",
    [
        {"min_size": 45, "permutations": 2},
        {"min_size": 0.15},
        {"min_size": 45, "strategy": "exhaustive"},
        {"min_size": 45, "holdout": 0.3},
        {"min_size": 45, "reference": "all"},
    ],
)
def test_the_function_sees_no_side_below_min_size(options):
    sizes = []

    def gap(inside, outside):
        sizes.extend([len(inside), len(outside)])
        return cases.mean_gap(inside, outside)

    found = cm.mine(FRAME, "y", gap, depth=2, beam_width=5, **options)
    assert found
    if options["min_size"] > 1:
        found.validate(FRAME.head(100))
    assert min(sizes) >= 45


@pytest.mark.parametrize("calls", [0, 500, 1000])
@pytest.mark.parametrize("kind", [KeyError, cm.InputError, KeyboardInterrupt, TypeError])
@pytest.mark.parametrize("search", [cm.mine, cm.scan])
def test_an_exception_arrives_unchanged(search, kind, calls):
    error, left = kind("mine"), iter(range(calls))

    def failing(inside, outside):
        if next(left, None) is None:
            raise error
        return cases.mean_gap(inside, outside)

    with pytest.raises(kind) as caught:
        search(FRAME, ["n1", "n2", "y"], failing, permutations=1)
    assert caught.value is error
    assert caught.traceback[-1].name == "failing"


@pytest.mark.parametrize("value", [None, "high", np.zeros(2)])
def test_a_function_must_give_a_number(value):
    with pytest.raises(cm.InputTypeError, match="must return one number"):
        cm.mine(FRAME, "y", lambda *_: value)


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_an_undefined_score_skips_the_subgroup(value):
    found = cm.mine(FRAME, "y", lambda a, b: value if len(a) < 100 else a.mean(), depth=1)
    assert found.table["size"].min() >= 100


def test_own_conditions():
    near = (pl.col("n1") - pl.col("n2")).abs() < 0.15
    frame = FRAME.with_columns(y=pl.col("y") + 6 * near)
    best = cm.mine(frame, "y", "mean", conditions={"near": near}, permutations=0)[0]
    assert best.description == "near"
    assert frame.filter(best.expr).equals(frame.filter(near))
    with pytest.raises(cm.InputTypeError, match="true or false"):
        cm.mine(frame, "y", "mean", conditions=[pl.col("n1") * 2])


def test_describe_recovers_the_rules_behind_labels():
    frame = cases.planted("mean", 5000, 0)[0].drop("y")
    a, n = pl.col("c0") == "a", pl.col("n0")
    rule = pl.when(a & (n > 0.37)).then(0).when(~a & (n < 0.11)).then(1).otherwise(-1)
    labels = frame.select(rule).to_series().to_numpy()
    table = cm.describe(frame, labels)
    assert table["cluster"].to_list() == [0, 1]
    assert table["f1"].min() > 0.98
    for row in table.iter_rows(named=True):
        picked, members = (
            frame.select(pl.sql_expr(row["sql"])).to_series(),
            labels == row["cluster"],
        )
        hits = (picked.to_numpy() & members).sum()
        assert row["size"] == members.sum()
        assert (row["precision"], row["recall"]) == pytest.approx(
            (hits / picked.sum(), hits / members.sum())
        )


def test_describe_takes_a_column_with_gaps():
    table = cm.describe(cm.datasets.penguins(), "sex")
    assert table["cluster"].to_list() == ["female", "male"]
    assert not table["description"].str.contains("sex").any()


def test_describe_names_the_clusters_of_the_wages():
    wages = cm.datasets.wages()
    table = cm.describe(wages, (wages["education"] == 12).cast(pl.Int8) - 1)
    assert table.select("description", "f1").rows() == [("education = 12", 1.0)]


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 1], "2 labels for 300 rows"), ([-1] * 300, "no cluster"), ([4] * 300, "no cluster")],
)
def test_describe_refuses_useless_labels(labels, message):
    with pytest.raises(cm.InputError, match=message):
        cm.describe(FRAME, labels)


def test_a_condition_cannot_see_the_labels_that_it_describes():
    a, b, member = np.random.default_rng(0).random((3, 600)) < 0.4
    both = pl.sum_horizontal(pl.selectors.boolean()) >= 2
    table = cm.describe({"a": a, "b": b}, member - 1, descriptors=[], conditions={"both": both})
    picked = (a & b) == (table["description"].item() == "both")
    assert table["precision"].item() == pytest.approx(member[picked].mean())
