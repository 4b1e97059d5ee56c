"""Odd tables and settings give a result or a refusal. CORRMINE_ODD_SEEDS asks for a longer run."""

import os

import polars as pl
import pytest

import corrmine as cm
from tests.steadiness import odd

SEEDS = int(os.environ.get("CORRMINE_ODD_SEEDS", "60"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", odd.CALLS)
def test_a_result_or_a_refusal(name):
    results = 0
    for seed in range(SEEDS):
        try:
            results += odd.run(name, seed)
        except BaseException as error:
            error.add_note(f"To repeat it: odd.run({name!r}, {seed})")
            raise
    assert results >= SEEDS // 10


@pytest.mark.parametrize("name", ["^a.*$", "*"])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Date, pl.Boolean, pl.Decimal(10, 2)])
def test_a_name_like_a_pattern_on_any_type(name, dtype):
    data = pl.DataFrame({name: pl.Series([0, 0, None, 1, 1]).cast(dtype), "y": [1, 1, 9, 2, 2]})
    assert cm.corr(data[name], data["y"]) == pytest.approx(1)
    assert data.select(r=cm.expr.corr(name, "y")).item() == pytest.approx(1)


def test_decimal_labels_name_clusters():
    labels = pl.Series([-1, 1, 2] * 10).cast(pl.Decimal(5, 1))
    rules = cm.describe({"kind": list("abc") * 10}, labels)
    assert rules.select("cluster", "description").rows() == [(1, "kind = b"), (2, "kind = c")]


def test_clusters_are_described_alike_in_any_batches(monkeypatch):
    flowers = cm.datasets.iris()
    expected = cm.describe(flowers, "species")
    monkeypatch.setattr("corrmine.subgroups._describe._MOST_MEMBERSHIPS", 300)
    assert cm.describe(flowers, "species").equals(expected)


def test_one_wild_row_makes_no_near_copy():
    data = {"x": [*range(59), 10**6], "y": [7 * i % 60 for i in range(60)]}
    data["kind"] = [*("ab" * 30)[:59], "c"]
    assert cm.mine(data, ("x", "y"), permutations=0).notes == ()


def test_two_complete_rows_are_too_few_and_no_exact_relation():
    data = {"x": range(60), "y": [7 * i % 60 for i in range(60)], "rare": [1, 2, *[None] * 58]}
    notes = cm.scan(data, permutations=0).notes
    assert any(note.startswith("Skipped x and rare: Too few rows") for note in notes)
    assert not any("exact" in note for note in notes)
