"""A finding replicates only as itself, and on the same rows whatever their types."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import corrmine as cm

K = pl.col("k")


def table(seed, slope):
    rng = np.random.default_rng(seed)
    k, x = rng.integers(0, 4, 1200), rng.normal(size=1200)
    y = np.where(k == 3, slope * x + 0.2 * rng.normal(size=1200), rng.normal(size=1200))
    return pl.DataFrame({"k": k, "x": x, "y": y, "up": y + rng.logistic(size=1200) > 0})


def best(data, model="pearson", targets=("x", "y")):
    return cm.mine(data, targets, model, descriptors="k", depth=1, max_size=0.4, permutations=0)[:1]


@pytest.mark.parametrize("model", ["pearson", "slope", "regression", "logistic", "hyperplane"])
def test_the_opposite_effect_does_not_replicate(model):
    found = best(table(0, 1.9), model, ("x", "up" if model == "logistic" else "y"))
    same, opposite = (found.validate(table(1, s)).row(0, named=True) for s in (1.9, -1.9))
    assert (same["replicated"], opposite["replicated"]) == (True, False)
    assert opposite["p_adjusted"] < 0.05


def test_another_network_does_not_replicate():
    def network(seed, follower):
        rng = np.random.default_rng(seed)
        k, columns = (
            rng.integers(0, 12, 900),
            dict(zip("abc", rng.random((3, 900)) < 0.5, strict=True)),
        )
        columns[follower] = np.where(k == 11, columns["a"], columns[follower])
        return pl.DataFrame(columns | {"k": k})

    found = best(network(0, "b"), "bayes_net", ("a", "b", "c"))[0]
    assert found.spec.agrees(found.fields, found.fields, None)
    other = best(network(1, "c"), "bayes_net", ("a", "b", "c"))[0]
    assert not found.spec.agrees(found.fields, other.fields, None)


DAY = dt.date(2024, 1, 1) + pl.duration(days=K)
NAIVE = DAY.cast(pl.Datetime("us"))
ZONED = NAIVE.dt.replace_time_zone("Asia/Tokyo")
LABEL = K.cast(pl.String)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (K, K.cast(pl.Decimal(5, 1))),
        (K.cast(pl.Decimal(5, 1)), K.cast(pl.Float32)),
        (K == 3, (K == 3).cast(pl.Int8)),
        ((K == 3).cast(pl.Int8), K == 3),
        (LABEL, K),
        (LABEL, LABEL.cast(pl.Categorical(pl.Categories("named", "space")))),
        (LABEL.cast(pl.Categorical(pl.Categories("named", "space"))), LABEL),
        (DAY, NAIVE + pl.duration(hours=5)),
        (NAIVE, DAY),
        (NAIVE, NAIVE.dt.cast_time_unit("ns")),
        (ZONED, ZONED.dt.convert_time_zone("America/Lima").dt.cast_time_unit("ms")),
        (pl.duration(days=K), pl.duration(days=K, time_unit="ms")),
    ],
)
def test_equal_values_in_another_type_select_the_same_rows(first, second):
    data = table(0, 1.9)
    found, fresh = best(data.with_columns(k=first)), data.with_columns(k=second)
    assert found.validate(fresh)["size"][0] == (data["k"] == 3).sum()
    assert found[0].plot(fresh).axes


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pl.when(K == 3).then(pl.lit("yes")).otherwise(pl.lit("no")), K == 3),
        (DAY, DAY.dt.strftime("%Y%m%d").cast(int)),
        (K, DAY),
        (K, LABEL),
        (K == 3, K),
        (NAIVE, ZONED),
        (ZONED, NAIVE),
        (pl.duration(days=K), K),
    ],
)
def test_a_column_of_another_kind_is_refused(first, second):
    data = table(0, 1.9)
    with pytest.raises(cm.InputTypeError, match="column 'k' has the type"):
        best(data.with_columns(k=first)).validate(data.with_columns(k=second))
