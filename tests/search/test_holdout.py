"""A holdout splits what was taken from the whole table, and its findings keep the limits."""

import numpy as np
import polars as pl
import pytest

import corrmine as cm

HOUSES, TARGETS = cm.datasets.housing(), ("lotsize", "price")


def reversed_where(inside, seed=0):
    x, noise, u = np.random.default_rng(seed).normal(size=(3, len(inside)))
    return pl.DataFrame({"x": x, "y": np.where(inside, -x, x) + 0.3 * noise, "u": u})


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"max_size": 70}, lambda s: s.size <= 70),
        ({"max_size": 0.15}, lambda s: s.size <= 0.15 * 546),
        ({"min_size": 0.3}, lambda s: 0.3 * 546 <= s.size <= 0.7 * 546),
        ({"corr_range": (-0.3, 0.3)}, lambda s: abs(s.corr) <= 0.3),
        ({"direction": "higher"}, lambda s: s.corr > s.corr_complement),
        ({"min_quality": 0.99}, lambda s: s.quality >= 0.99),
    ],
)
def test_findings_keep_the_limits_in_the_whole_table(options, holds):
    found = [
        subgroup
        for seed in range(4)
        for diverse in (True, False)
        for subgroup in cm.mine(HOUSES, TARGETS, holdout=0.5, seed=seed, diverse=diverse, **options)
    ]
    assert found
    assert all(map(holds, found))


def test_a_condition_on_the_position_selects_the_same_rows():
    late = {"late": pl.int_range(pl.len()) >= 700}
    frame = reversed_where(np.arange(1000) >= 700)
    best = cm.mine(frame, ("x", "y"), conditions=late, holdout=0.25)[0]
    assert (best.description, best.size) == ("late", 300)
    assert best.p_adjusted < 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_a_pair_that_cannot_be_searched_is_skipped_wherever_its_bad_row_falls(seed):
    frame = reversed_where(np.arange(400) % 3 == 0).with_columns(w=pl.col("u").reverse())
    frame[0, "u"] = np.inf
    found = cm.scan(frame, model="pearson", depth=1, holdout=0.5, seed=seed)
    assert found.n_pairs == 3


def test_a_class_that_one_part_lacks_is_explained():
    frame = reversed_where(np.zeros(200, bool)).with_columns(rare=pl.int_range(200) == 7)
    outcomes = set()
    for seed in range(8):
        try:
            found = cm.mine(frame, "rare", "rate", holdout=0.5, seed=seed, diverse=False)
        except cm.InputError as error:
            outcomes.add(str(error).partition(":")[0])
        else:
            assert found.table["p_adjusted"].min() == 1
            outcomes.add(found.notes[0].partition(".")[0])
    assert outcomes == {
        "In the rows that holdout=0.5 leaves to search",
        "rare cannot be tested on the held rows",
    }
