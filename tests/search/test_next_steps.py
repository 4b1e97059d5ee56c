"""What a user does with a result: take its rows into pandas, or test it on fresh ones."""

import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import corrmine as cm


def planted(seed, rows=3000):
    x, noise, a, b, c = np.random.default_rng(seed).normal(size=(5, rows))
    return pl.DataFrame({"x": x, "y": noise + x * (a > 0.5), "a": a, "b": a + b, "c": c})


def test_a_mask_selects_the_rows_in_any_table():
    columns = planted(0, 600).to_dict(as_series=False)
    frame = pd.DataFrame(columns, index=np.arange(600)[::-1])
    frame.loc[:9, "y"] = frame.loc[:9, "y"].mask(np.arange(591) % 9 == 0)
    best = cm.mine(frame, ("x", "y"), depth=1)[0]
    [rule] = best.conditions
    expected = frame.eval(f"a {rule.op} {rule.values[0]}") & frame["y"].notna()
    assert best.mask(frame).tolist() == best.mask().tolist() == expected.tolist()
    assert len(frame[best.mask(frame)]) == best.size
    with pytest.raises(cm.InputError, match="Pass the table"):
        pickle.loads(pickle.dumps(best)).mask()


@pytest.mark.parametrize("model", ["spearman", "regression"])
def test_a_pandas_frame_needs_no_pyarrow(model, monkeypatch):
    found = cm.mine(planted(0, 600), ("x", "y"), model, depth=1)
    monkeypatch.setattr(pl.DataFrame, "to_arrow", None)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pd.option_context("mode.string_storage", "python"):
        frame = found.to_pandas()
    assert frame.to_dict("records")[0] == found.table.row(0, named=True)
    assert list(found[:0].to_pandas()) == found.table.columns


def test_a_small_table_gets_a_fitting_min_size():
    x, noise = np.random.default_rng(0).normal(size=(2, 32))
    manual = np.arange(32) < 13
    table = {"x": x, "y": np.where(manual, x, -x) + noise / 5, "manual": manual}
    assert cm.mine(table, ("x", "y")).claims[0].size in (13, 19)


def test_an_echo_of_a_claim_is_not_replicated():
    echoes = 0
    for seed in range(6):
        found, fresh = cm.mine(planted(seed), ("x", "y")), planted(seed + 99, 30_000)
        verdicts = found.validate(fresh)["replicated"]
        assert verdicts[0]
        for subgroup, verdict in zip(found, verdicts, strict=True):
            if subgroup.p_adjusted >= 0.05:
                echoes += cm.evaluate(fresh, ("x", "y"), subgroup.expr).p_value < 1e-3
                assert not verdict
    assert echoes
