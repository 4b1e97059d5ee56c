"""``cm.read`` beside Polars' readers, and pandas intake beside ``pl.from_pandas``."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import corrmine as cm
from benches.harness import best_time, print_table
from corrmine.io import as_frame

ROWS = 1_000_000


def files() -> Iterator[tuple[str, pl.DataFrame, dict[str, Any], dict[str, Any]]]:
    """Each file's name and table, how to write it, and what Polars must be told to read it."""
    rng = np.random.default_rng(0)
    floats = pl.DataFrame(rng.normal(size=(ROWS, 10)).round(6))
    housing = cm.datasets.housing().sample(ROWS, with_replacement=True, seed=0)
    events = pl.DataFrame({"n": rng.integers(10**8, size=ROWS), "x": floats[:, 0]}).with_columns(
        id="user-" + pl.col("n").cast(pl.String),
        at=pl.from_epoch(pl.col("n") + 10**9),
        day=pl.from_epoch(pl.col("n") + 10**9).dt.date(),
    )
    dates = {"try_parse_dates": True}
    yield "floats", floats, {}, {}
    yield "housing, resampled", housing, {}, {}
    yield (
        "wages, resampled",
        cm.datasets.wages().sample(ROWS, with_replacement=True, seed=0),
        {},
        {},
    )
    yield "distinct text", events.drop("at", "day"), {}, {}
    yield "distinct text and dates", events, {}, dates
    gaps = floats.select(pl.when(pl.all() < 1).then(pl.all()))
    yield "floats with NA", gaps, {"null_value": "NA"}, {"null_values": "NA"}
    yield "wide", pl.DataFrame(rng.normal(size=(5000, 2000)).round(6)), {}, {}
    german = {"separator": ";", "decimal_comma": True}
    yield "decimal commas", floats, german, german
    yield "dates as 31/12/2020", events.drop("at", "id"), {"date_format": "%d/%m/%Y"}, dates
    yield "housing", cm.datasets.housing(), {}, {}


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame, written, told in files():
            frame.write_csv(path, **written)
            assert_frame_equal(cm.read(path), frame)
            works = partial(cm.read, path), partial(pl.read_csv, path, **told)
            rounds = [[best_time(work, 0.2) for work in works] for _ in range(3)]
            ours, peer = map(min, zip(*rounds, strict=True))
            rows.append([name, *frame.shape, ours * 1000, peer * 1000, ours / peer])
    print_table(["File", "Rows", "Columns", "cm.read, ms", "pl.read_csv, ms", "Ratio"], rows)

    rows = []
    floats = next(files())[1]
    with tempfile.TemporaryDirectory() as folder:
        for name in ("parquet", "ipc", "ndjson"):
            for frame in (cm.datasets.housing(), floats):
                path = Path(folder, f"{name}-{frame.height}")
                getattr(frame, f"write_{name}")(path)
                assert_frame_equal(cm.read(path), frame)
                readers = cm.read, getattr(pl, f"read_{name}")
                ours, peer = (best_time(partial(read, path), 0.3) for read in readers)
                rows.append([name, *frame.shape, ours * 1000, peer * 1000, ours / peer])
    print_table(["Format", "Rows", "Columns", "cm.read, ms", "Polars, ms", "Ratio"], rows)

    rows = []
    labels = cm.datasets.wages().sample(ROWS, with_replacement=True, seed=0).to_pandas()
    boxed = labels.astype(dict.fromkeys(labels.select_dtypes("str"), object))
    for name, table in [("str columns", labels), ("object columns", boxed)]:
        ours, peer = (best_time(partial(take, table), 0.5) for take in (as_frame, pl.from_pandas))
        rows.append([name, ours * 1000, peer * 1000, ours / peer])
    print_table(["pandas frame", "corrmine, ms", "pl.from_pandas, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
