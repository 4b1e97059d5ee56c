"""``corr_by`` makes the groups that Polars makes, in the order that Polars sorts them."""

import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import corrmine as cm

WORDS = ["b", "", "é", "a", "B", "a long label that is not inlined"]
KEYS = {
    "small": pl.Series([3, -2, 0], dtype=pl.Int8),
    "spread": pl.Series([10**12, -5, 7]),
    "wide": pl.Series([2**63 - 1, 2**63 - 2, -(2**63), 0, 1, 2**32]),
    "unsigned": pl.Series([2**64 - 1, 2**64 - 2, 0], dtype=pl.UInt64),
    "128 bits": pl.Series([2**120 + 1, 2**120, -(2**120)], dtype=pl.Int128),
    "float": pl.Series([np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, 1.5]),
    "float32": pl.Series([np.nan, 0.1, -1], dtype=pl.Float32),
    "decimal": pl.Series([Decimal("1.25"), Decimal("-3"), Decimal(10**30)]),
    "boolean": pl.Series([True, False]),
    "date": pl.Series([dt.date(2020, 1, 2), dt.date(1900, 1, 1)]),
    "moment": pl.Series([2**62 + 1, 2**62, 0]).cast(pl.Datetime("ns", "UTC")),
    "text": pl.Series(WORDS),
    "binary": pl.Series(WORDS).cast(pl.Binary),
    "categorical": pl.Series(WORDS, dtype=pl.Categorical),
    "enum": pl.Series(WORDS, dtype=pl.Enum(WORDS)),
    "list": pl.Series([[2], [], [1, None], [1, 5]]),
    "array": pl.Series([[2, 1], [1, None], [1, 5]], dtype=pl.Array(pl.Int8, 2)),
    "struct": pl.Series([{"a": 1, "b": "y"}, {"a": 1, "b": None}, {"a": 0, "b": "z"}]),
    "null": pl.Series([None]),
}


def assert_as_polars(keys):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(2, keys.height))
    frame = keys.with_columns(x=x, y=x + y)
    expected = frame.group_by(keys.columns).agg(n=pl.len(), corr=pl.corr("x", "y"))
    expected = expected.sort(keys.columns, nulls_last=True)
    found = cm.corr_by(frame, "x", "y", keys.columns)
    assert_frame_equal(found, expected, rel_tol=0, abs_tol=1e-9)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("name", KEYS)
def test_every_type_of_key(name, gaps):
    random = np.random.default_rng(0)
    labels = KEYS[name].extend_constant(None, int(gaps))
    keys = pl.DataFrame({"key": labels.gather(random.integers(len(labels), size=600))})
    assert_as_polars(keys)
    assert_as_polars(keys.with_columns(other=random.integers(3, size=600)))
    assert_as_polars(keys.clear())


@pytest.mark.parametrize("levels", [10, 20_000, 10**9])
def test_long_keys(levels):
    first, second = np.random.default_rng(0).integers(levels, size=(2, 300_000))
    keys = pl.DataFrame({"a": first, "b": second})
    assert_as_polars(keys.select("a"))
    assert_as_polars(keys)
    assert_as_polars(keys.select(pl.when(pl.col("b") % 9 > 0).then(pl.col("a").cast(pl.String))))


def test_pearson_in_groups_of_any_scale_with_any_threads():
    random = np.random.default_rng(0)
    key = random.integers(8, size=200_000)
    x, y = random.normal(size=(2, len(key)))
    y += x
    x[np.argmax(key == 0)] = 1e9  # The group's first row is far from its mean.
    x[key == 1] += 1e14
    x[key == 2] *= 1e200
    x[key == 3] *= 1e-200
    x[key == 4] = 0.1
    y[key == 5] = np.nan
    y[np.argmax(key == 6)] = np.inf
    y[np.argmax(key == 7)] = np.nan
    table = {"key": key, "x": x, "y": y}
    found = cm.corr_by(table, "x", "y", "key", n_jobs=3)
    expected = [cm.corr(x[key == group], y[key == group]) for group in range(8)]
    np.testing.assert_allclose(found["corr"], expected, rtol=0, atol=1e-12)
    assert found["n"].to_list() == np.bincount(key, ~np.isnan(y)).tolist()
    assert found.equals(cm.corr_by(table, "x", "y", "key", n_jobs=1))


def test_labels_with_one_hash_stay_apart(monkeypatch):
    real = pl.Series.hash

    def forgetful(text, seed):
        return real(text if seed else text.str.to_lowercase(), seed)

    monkeypatch.setattr(pl.Series, "hash", forgetful)
    labels = [*WORDS, "A", None, *map(str, range(2000))]
    assert_as_polars(pl.DataFrame({"key": labels * 5}))


def test_labels_that_are_nearly_alike_stay_apart():
    runs = [letter * length for letter in "\0 a" for length in range(70)]
    marked = [f"{'a' * place}b{'a' * (199 - place)}" for place in range(200)]
    labels = [*runs, *marked, None, "null", "a\0", "\0a", "é", "e\u0301"]
    assert_as_polars(pl.DataFrame({"key": labels * 3}))
