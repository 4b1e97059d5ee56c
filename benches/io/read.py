"""``cm.read`` beside Polars' readers, and pandas intake beside ``pl.from_pandas``."""

import multiprocessing
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import corrmine as cm
from benches.harness import best_in_turns, best_time, print_table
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


def added_memory(read: Callable[[Path], object], small: Path, path: Path) -> float:
    """The MiB that a read adds to a process at its peak, after one of a small file. Linux only."""

    def status(field: str) -> int:
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    read(small)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = status("VmRSS")
    read(path)
    return (status("VmHWM") - before) / 1024


def typed_files() -> None:
    times, memory = [], []
    small, (_, floats, *_) = cm.datasets.housing(), next(files())
    mixed = cm.datasets.wages().sample(ROWS, with_replacement=True, seed=0)
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, spawn.Pool(1, maxtasksperchild=1) as fresh:
        for form in ("parquet", "ipc", "ipc_stream", "ndjson"):
            readers = cm.read, getattr(pl, f"read_{form}")
            for name, frame in [("housing", small), ("floats", floats), ("wages", mixed)]:
                path = Path(folder, name)
                getattr(frame, f"write_{form}")(path)
                assert_frame_equal(cm.read(path), frame)
                rounds = 200 if frame is small else 2 if form == "ndjson" else 20
                works = (partial(read, path) for read in readers)
                ours, peer = best_in_turns(*works, rounds=rounds)
                times.append([form, name, frame.height, ours * 1000, peer * 1000, ours / peer])
                if frame is not small and form != "ndjson":
                    paths = Path(folder, "housing"), path
                    ours, peer = (fresh.apply(added_memory, (read, *paths)) for read in readers)
                    memory.append([form, name, ours, peer, ours / peer])
    print_table(["Format", "Table", "Rows", "cm.read, ms", "Polars, ms", "Ratio"], times)
    print_table(["Format", "Table", "cm.read, MiB", "Polars, MiB", "Ratio"], memory)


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

    typed_files()

    rows = []
    labels = cm.datasets.wages().sample(ROWS, with_replacement=True, seed=0).to_pandas()
    boxed = labels.astype(dict.fromkeys(labels.select_dtypes("str"), object))
    for name, table in [("str columns", labels), ("object columns", boxed)]:
        ours, peer = (best_time(partial(take, table), 0.5) for take in (as_frame, pl.from_pandas))
        rows.append([name, ours * 1000, peer * 1000, ours / peer])
    print_table(["pandas frame", "corrmine, ms", "pl.from_pandas, ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
