"""Every reported value, and the search itself, against SciPy."""

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import corrmine as cm
from benches.search.tables import REFERENCE, TARGETS, planted_rows, reference
from tests.search.naive import MEASURES, Twin, fisher, random_table

PLAIN = {"diverse": False, "permutations": 0}
models = pytest.mark.parametrize("model", MEASURES)
kinds = pytest.mark.parametrize("kind", ["normal", "ties", "shifted", "outlier"])
seeds = st.integers(0, 10**6)


def assert_as_scipy(frame, subgroup, model):
    inside = frame.filter(subgroup.expr)
    rest = frame.filter(~subgroup.expr).fill_nan(None).drop_nulls(TARGETS)
    assert inside.height == subgroup.size
    assert frame.filter(subgroup.rest_expr).height == rest.height
    own, other, z = fisher(model, *([s[t].to_numpy() for t in TARGETS] for s in (inside, rest)))
    assert (subgroup.corr, subgroup.corr_complement) == pytest.approx((own, other), abs=1e-9)
    assert (subgroup.z, subgroup.score) == pytest.approx((z, abs(z)), rel=1e-8, abs=1e-8)


@models
@kinds
@settings(max_examples=8)
@given(seed=seeds, rows=st.integers(100, 6000), nulls=st.booleans(), diverse=st.booleans())
def test_reported_values_equal_scipys(model, kind, seed, rows, nulls, diverse):
    frame = random_table(seed, rows, kind, nulls)
    result = cm.mine(frame, TARGETS, model, diverse=diverse, permutations=0, top=6)
    assert len(result) > 0
    assert result.n_dropped == rows - frame.fill_nan(None).drop_nulls(TARGETS).height
    for subgroup in result:
        assert_as_scipy(frame, subgroup, model)


@models
@kinds
@settings(max_examples=4)
@given(seed=seeds, rows=st.integers(150, 500), nulls=st.booleans(), bins=st.integers(2, 9))
def test_scores_equal_a_plain_beam_search(model, kind, seed, rows, nulls, bins):
    frame = random_table(seed, rows, kind, nulls)
    expected = Twin(frame, model, bins, min_size=20).beam(depth=3, width=4)
    assume(expected is not None)
    for n_jobs in (1, 2, 4):
        result = cm.mine(
            frame, TARGETS, model, beam_width=4, bins=bins, top=25, n_jobs=n_jobs, **PLAIN
        )
        assert result.table["score"].to_list() == pytest.approx(expected[:25], rel=1e-8)


@models
@pytest.mark.parametrize(("kind", "rows"), [("normal", 20_000), ("ties", 9000), ("outlier", 5000)])
def test_scores_equal_a_plain_beam_search_on_a_larger_table(model, kind, rows):
    frame = random_table(3, rows, kind, nulls=True)
    expected = Twin(frame, model, bins=6, min_size=20).beam(depth=2, width=2)
    result = cm.mine(frame, TARGETS, model, depth=2, beam_width=2, bins=6, top=20, **PLAIN)
    assert result.table["score"].to_list() == pytest.approx(expected[:20], rel=1e-8)


@models
@settings(max_examples=4)
@given(
    seed=seeds,
    kind=st.sampled_from(["normal", "ties"]),
    nulls=st.booleans(),
    depth=st.integers(2, 3),
)
def test_exhaustive_search_equals_brute_force(model, seed, kind, nulls, depth):
    frame = random_table(seed, 160, kind, nulls)
    expected = Twin(frame, model, bins=3, min_size=25).exhaustive(depth)
    result = cm.mine(
        frame,
        TARGETS,
        model,
        strategy="exhaustive",
        depth=depth,
        bins=3,
        min_size=25,
        top=5000,
        **PLAIN,
    )
    assert result.table["score"].to_list() == pytest.approx(expected, rel=1e-8, abs=1e-9)


@models
@pytest.mark.parametrize("options", [{}, PLAIN, {"strategy": "exhaustive", "depth": 2}])
def test_the_result_is_the_same_for_any_number_of_threads(model, options):
    frame = random_table(1, 9000, "ties", nulls=True)
    options = {"permutations": 6} | options
    one, *more = (cm.mine(frame, TARGETS, model, n_jobs=n, **options).table for n in (1, 2, 4))
    assert all(one.equals(table) for table in more)


@pytest.fixture(scope="module", params=[10_000, 1_000_000])
def workload(request):
    table = reference(request.param)
    return pl.DataFrame(table), planted_rows(table)


@models
def test_the_planted_subgroup_comes_first(model, workload):
    frame, planted = workload
    result = cm.mine(frame, TARGETS, model, **REFERENCE)
    found = frame.select(result[0].expr).to_series().to_numpy()
    assert (found & planted).sum() / (found | planted).sum() > 0.9
    assert (result.table["quality"] == 1).all()


@models
def test_no_counter_overflows_at_four_million_rows(model):
    rng = np.random.default_rng(0)
    group = rng.integers(0, 4, 4_000_000)
    x = rng.standard_normal(len(group))
    # Strong correlations make the sums large, and the clipping makes huge ties.
    y = np.maximum(np.where(group == 3, -x, x) + 0.2 * rng.standard_normal(len(group)), -0.5)
    frame = pl.DataFrame({"x": x, "y": y, "group": group})
    result = cm.mine(frame, TARGETS, model, depth=1, top=2, **PLAIN)
    assert {subgroup.description for subgroup in result} == {"group <= 2", "group >= 3"}
    assert_as_scipy(frame, result[0], model)
    # A limit on the correlation is checked against the search's own sums.
    narrow = (result[0].corr - 1e-10, result[0].corr + 1e-10)
    assert len(cm.mine(frame, TARGETS, model, depth=1, corr_range=narrow, **PLAIN)) == 1
