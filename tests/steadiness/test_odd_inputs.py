"""Odd tables and settings give a result or a refusal. CORRMINE_ODD_SEEDS asks for a longer run."""

import os

import corrmine as cm
import polars as pl
import pytest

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
