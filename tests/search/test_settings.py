"""Limits on results, and the errors for what cannot be searched."""

import math

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

import corrmine as cm
from benches.search.tables import TARGETS, reference
from tests.search.naive import random_table

FRAME = random_table(0, 1500)


def mine(frame=FRAME, targets=TARGETS, **options):
    return cm.mine(frame, targets, **{"permutations": 0} | options)


@pytest.mark.parametrize("diverse", [False, True])
@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"min_size": 300}, lambda s: 300 <= s.size <= 1200),
        ({"min_size": 0.3}, lambda s: 450 <= s.size <= 1050),
        ({"max_size": 100}, lambda s: s.size <= 100),
        ({"max_size": 0.1}, lambda s: s.size <= 150),
        ({"min_conditions": 3}, lambda s: len(s.conditions) == 3),
        ({"max_conditions": 1}, lambda s: len(s.conditions) == 1),
        ({"depth": 2}, lambda s: len(s.conditions) <= 2),
        ({"min_quality": 0.999, "top": 500}, lambda s: s.quality >= 0.999),
        ({"corr_range": (0.1, 0.3)}, lambda s: 0.1 <= s.corr <= 0.3),
        ({"direction": "higher"}, lambda s: s.corr > s.corr_complement),
        ({"direction": "lower"}, lambda s: s.corr < s.corr_complement),
        ({"descriptors": ["flag", "steps"]}, lambda s: "colour" not in s.description),
        ({"descriptors": cs.string()}, lambda s: {c.column for c in s.conditions} == {"colour"}),
        ({"exclude": [cs.float(), "flag"]}, lambda s: "smooth" not in s.description),
    ],
)
def test_every_result_keeps_the_limits(options, holds, diverse):
    result = mine(diverse=diverse, **options)
    assert len(result) > 0
    assert all(map(holds, result))
    assert result.table["score"].round(9).is_sorted(descending=True)


def test_a_candidate_above_max_size_is_still_refined():
    assert mine(max_size=60, bins=2, descriptors=["smooth"], depth=6)[0].size <= 60


def test_quality_is_the_thesis_phi():
    from scipy.stats import norm

    table = mine().table
    assert table["quality"].to_numpy() == pytest.approx(1 - 2 * norm.cdf(-table["score"]))


def test_equal_scores_go_to_the_shorter_description():
    best = mine(FRAME.with_columns(always=pl.col("smooth") > 0.2), diverse=False)[0]
    assert {condition.column for condition in best.conditions} == {"smooth", "colour"}


def test_an_empty_result_has_the_columns_and_says_so():
    result = mine(corr_range=(0.99, 1))
    assert result.table.columns == mine().table.columns
    assert len(result) == 0
    assert "No subgroup" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": ("x", "Colours")}, "Did you mean 'colour'"),
        ({"exclude": "smoth"}, "Did you mean 'smooth'"),
        ({"targets": ("x", "colour")}, "'colour' must hold numbers"),
        ({"targets": ("x", "x")}, "given twice"),
        ({"targets": "x"}, "needs two targets"),
        ({"frame": FRAME.with_columns(y=0.7)}, "'y' is constant"),
        ({"frame": FRAME.head(39), "min_size": 20}, "Too few rows"),
        ({"frame": FRAME.head(9)}, "Too few rows"),
        ({"frame": FRAME.head(0)}, "Too few rows"),
        ({"frame": FRAME.with_columns(y=pl.lit(None, pl.Float64))}, "Too few rows"),
        ({"frame": FRAME.select(*TARGETS, one=1)}, "'one' is constant"),
        ({"model": "spearmann"}, "Did you mean 'spearman'"),
        ({"min_size": 100, "max_size": 50}, r"min_size \(100 rows\) is above max_size"),
        ({"min_conditions": 4}, "is above depth"),
        ({"min_conditions": 2, "max_conditions": 1}, "is above max_conditions"),
        ({"min_size": 2.5}, "rows or a fraction"),
        ({"min_size": math.nan}, "rows or a fraction"),
        ({"top": 0}, "at least 1"),
        ({"bins": 1}, "at least 2"),
        ({"depth": 2.0}, "whole number"),
        ({"corr_range": (0.5, 0.1)}, "from low to high"),
        ({"direction": "high"}, "Did you mean 'higher'"),
        ({"permutations": "many"}, 'or "auto"'),
        ({"holdout": 1}, "between 0 and 1"),
        ({"holdout": 0.5, "permutations": 99}, "no permutations"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(cm.CorrmineError, match=message) as caught:
        mine(**options)
    assert isinstance(caught.value, ValueError | TypeError)


def test_infinity_is_an_error_for_pearson_and_a_rank_for_spearman():
    top = pl.col("x") == pl.col("x").max()
    frame = FRAME.with_columns(x=pl.when(top).then(np.inf).otherwise("x"))
    with pytest.raises(cm.InputError, match="'x' holds an infinite value"):
        mine(frame, model="pearson")
    assert mine(frame).table.equals(mine().table)


@pytest.mark.parametrize(
    "options",
    [{"bins": 1001}, {"beam_width": 10**6}, {"depth": 33}, {"permutations": 10**7}, {"top": 10**6}],
)
def test_settings_past_a_limit_are_refused(options):
    with pytest.raises(cm.LimitError, match="limit"):
        mine(**options)


def test_a_hopeless_exhaustive_search_is_refused_with_advice():
    with pytest.raises(cm.LimitError, match="Lower depth"):
        mine(reference(2000), strategy="exhaustive", depth=6)
