"""Seeded odd tables and settings, and a call of each public function on them."""

import datetime as dt
import io
from decimal import Decimal

import numpy as np
import polars as pl

import corrmine as cm
from corrmine.measures import METHODS

MODELS = (*METHODS, "mean", "rate", "slope", "regression", "logistic", "bayes_net", "hyperplane")
LARGEST = np.finfo(float).max


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def some(rng, **choices):
    """About a third of the settings, each at one of its choices."""
    return {name: pick(rng, *values) for name, values in choices.items() if rng.random() < 0.33}


def floats(rng, rows):
    normal = rng.standard_normal(rows)
    return pick(
        rng,
        normal,
        normal,
        np.sort(normal),
        np.arange(rows, dtype=float),
        normal.round(),
        (normal > 0).astype(float),
        np.zeros(rows),
        np.arange(rows) // max(rows - 1, 1) * 1.0,
        normal * 1e-320,
        normal * 1e-160,
        normal * 1e149,
        normal * 1e300,
        1e15 + normal,
        np.exp(np.clip(100 * normal, -700, 700)),
        rng.choice([LARGEST, -LARGEST, 5e-324, 0.0, -0.0, 1.0], rows),
    )


def numbers(rng, rows):
    values = floats(rng, rows)
    if rng.random() < 0.25:
        odd = pick(rng, np.nan, np.nan, np.inf, -np.inf)
        values = np.where(rng.random(rows) < pick(rng, 0.02, 0.5, 1), odd, values)
    return pl.Series(values)


def column(rng, rows):
    few = pl.Series(rng.integers(0, pick(rng, 1, 2, 2, 5, 100), rows))
    ends = pl.Series(rng.choice([-(2**63) + 1, 2**63 - 1, 0, 2**53 + 1], rows))
    series = pick(
        rng,
        *[lambda: numbers(rng, rows)] * 8,
        lambda: numbers(rng, rows).cast(pick(rng, pl.Float32, pl.Float16)),
        lambda: few.cast(pick(rng, pl.Int8, pl.UInt64, pl.Int128, pl.Boolean, pl.Date, pl.Time)),
        lambda: few.cast(pl.Boolean),
        lambda: few.cast(pl.Decimal(38, 20)),
        lambda: few.cast(pl.Datetime("ns", "Asia/Tokyo")),
        lambda: few.cast(pl.String).cast(pick(rng, pl.String, pl.Categorical, pl.Binary)),
        lambda: few.cast(pl.String).cast(pl.Enum([str(level) for level in range(100)])),
        lambda: ends.cast(pick(rng, pl.Int64, pl.Int128, pl.Duration("ns"), pl.Datetime("ns"))),
        lambda: pl.Series(rng.choice(["", " ", "\0x", "é", "'", "^.*$", "no"], rows).tolist()),
        lambda: pl.Series([pick(rng, None, [1], {"a": 1}, dt.date.max, Decimal(1))] * rows),
    )()
    if rng.random() < 0.2:
        present = pl.Series(rng.random(rows) >= pick(rng, 0.02, 0.5, 1))
        return pl.select(pl.when(present).then(series)).to_series()
    return series


def row_count(rng):
    return pick(rng, 0, 1, 2, 3, 5, 9, 41, 41, 64, 64, 129, 129, 300)


def table(rng):
    rows = row_count(rng)
    targets = {name: pick(rng, numbers, numbers, column)(rng, rows) for name in "xyz"}
    if rng.random() < 0.15:
        targets["y"] = targets["x"]
    others = ("a", "^b.*$", "*", "size", "é\n")[: rng.integers(6)]
    return pl.DataFrame(targets | {name: column(rng, rows) for name in others})


def measures(rng):
    data, method = table(rng), pick(rng, *METHODS)
    options = {
        "mic": some(rng, alpha=(1e-9, 1), c=(1, 1000), estimator=("mic_e",)),
        "rdc": some(rng, k=(1, 200), s=(0.001, 1000)),
    }.get(method, {})
    key = data.columns[-1]
    tests = some(rng, permutations=(1, 20), confidence=(1e-300, 1 - 1e-16, 0.5))
    if method in ("mic", "hsic", "rdc"):
        tests["permutations"] = 2
    pick(
        rng,
        lambda: cm.corr(data["x"], data[key], method, **options),
        lambda: cm.corr_test(data["x"], data["y"], method, **tests, **options),
        lambda: cm.corr_matrix(data, method, columns=["x", "y", key], **options),
        lambda: cm.corr_by(data, "x", "y", key, method, **options),
        lambda: data.select(cm.expr.corr("x", "y", method, **options)),
        lambda: cm.compare(*(pick(rng, *v) for v in [(-1, 0, 1, 1e-320), (0, 4, 5, 1e300)] * 2)),
    )()


def search_settings(rng):
    return {"permutations": pick(rng, 0, 0, 2), "depth": 2, "beam_width": 4} | some(
        rng,
        top=(1, 100_000),
        depth=(1, 32),
        bins=(2, 1000),
        min_size=(1, 2, 1e-300, 0.5),
        max_size=(0.999, 1e18),
        direction=("higher", "lower"),
        diverse=(False,),
        sets=(True, False),
        seed=(2**64 - 1,),
    )


def model_and_targets(rng, data):
    model = pick(rng, *MODELS, *MODELS[:3], *MODELS[-7:])
    if model in ("rate", "logistic", "bayes_net"):
        data = data.with_columns(y=pl.Series(rng.random(data.height) < pick(rng, 0.02, 0.5)))
    if model in ("mean", "rate"):
        return data, ("y",), model
    return data, pick(rng, ("x", "y"), ("z", "x", "y")) if model in MODELS[-4:] else "xy", model


def mine(rng):
    data, targets, model = model_and_targets(rng, table(rng))
    settings = search_settings(rng)
    if model in ("mic", "hsic", "rdc"):
        data, settings = data.head(64), settings | {"depth": 1, "bins": 4}
    elif rng.random() < 0.2:
        settings |= {"strategy": "exhaustive", "depth": 2, "bins": 3}
    elif rng.random() < 0.2:
        settings |= {"holdout": pick(rng, 1e-9, 0.5, 0.999), "permutations": 0}
    result = cm.mine(data, tuple(targets), model, **settings)
    repr(result)
    for found in list(result)[:3]:
        assert "holdout" in settings or data.filter(found.expr).height == found.size
    result.validate(data.head(row_count(rng)))


def evaluate(rng):
    data, targets, model = model_and_targets(rng, table(rng))
    where = pl.int_range(pl.len()) < pick(rng, 0, 1, 2, 4, 20, data.height - 1, data.height)
    repr(cm.evaluate(data, tuple(targets), where, model))


def scan(rng):
    model = pick(rng, "pearson", "spearman", "kendall", "slope", "xi")
    repr(cm.scan(table(rng), model=model, **search_settings(rng) | {"depth": 2}))


def describe(rng):
    data = table(rng)
    labels = pick(rng, column(rng, data.height), rng.integers(-1, 3, data.height))
    cm.describe(data, labels, **some(rng, depth=(1, 32), bins=(2, 1000), beam_width=(1,)))


def clusters(rng):
    rows = row_count(rng)
    columns = [floats(rng, rows) for _ in range(pick(rng, 1, 2, 2, 3, 3, 7))]
    points = np.column_stack([*columns, *columns[: rng.integers(2)]])
    sizes, reals, shares = (1, 2, 3, 10**6), (1e-300, 0.5, 1e300), (1e-9, 0.5, 1 - 1e-9)
    kind, choices = pick(
        rng,
        (cm.CorrelationModel, {"dim": (0, 1, *shares), "robust": (True,), "same_units": (True,)}),
        (cm.CorrelationClassifier, {"dim": (0, 1, *shares), "robust": (True,)}),
        (cm.CorrelationClustering, {"max_clusters": (1, 1000)}),
        (cm.FourC, {"eps": reals, "min_samples": sizes, "delta": shares, "kappa": (1, 1e300)}),
        (cm.COPAC, {"n_neighbors": sizes, "eps": reals, "min_samples": sizes, "alpha": shares}),
        (cm.ERiC, {"n_neighbors": sizes, "tau": reals, "min_samples": sizes, "delta": shares}),
        (cm.ORCLUS, {"n_clusters": (1, 5, 100), "dim": sizes, "scale": (True,)}),
        (cm.LMCLUS, {"max_dim": sizes, "min_size": sizes, "sensitivity": reals, "scale": (True,)}),
    )
    fitted = kind(**some(rng, **choices)).fit(points, rng.integers(0, 3, rows))
    getattr(fitted, "predict", getattr(fitted, "distance", len))(points[::-1])


_FILES = (
    b'Title\n\nx;y;when\n1,5;"a;b";31/12/2020\n2.000,5;NA;01/02/2021 10:00\nTotal;3;\n',
    b"x,y,z\n1,2.5,yes\n3,1e5,no\n-4,(5),\n$6,7%,2020-01-01T00:00:00Z\n",
    b'{"x": 1, "y": "a"}\n{"x": 2.5, "y": null, "z": [1]}\n',
    b"@relation r\n@attribute x numeric\n@attribute y {a,'b c'}\n@attribute d date yyyy-MM-dd\n"
    b"@data\n1,a,2020-01-01\n{0 2,1 'b c'}\n?,?,?\n",
)
_PIECES = (*(bytes([b]) for b in b"\n\r\t\0\"',;|{}[]%#-.e0 \xff\xe9"), b"9" * 40, b"\xef\xbb\xbf")


def read(rng):
    content = bytearray(pick(rng, *_FILES))
    for _ in range(rng.integers(6)):
        at = rng.integers(len(content) + 1)
        content[at : at + pick(rng, 0, 0, 1, 8, 40)] = pick(rng, b"", *_PIECES)
    choices = {"header": (True, False), "skip_rows": (0, 1, 99), "decimal": ".,"}
    cm.read(io.BytesIO(content), **some(rng, **choices, na_values=(1, "a")))


CALLS = {f.__name__: f for f in (measures, mine, evaluate, scan, describe, clusters, read)}


def run(name, seed):
    """Whether the call gave a result. Only a refusal that names its cause may take its place."""
    try:
        CALLS[name](np.random.default_rng(seed))
    except cm.InputError, cm.InputTypeError:
        return False
    return True
