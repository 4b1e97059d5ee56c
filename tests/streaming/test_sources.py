"""Folders of Parquet files, and what can be wrong with one."""

import datetime as dt
import json
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import corrmine as cm
from benches.streaming import events
from corrmine.cli import main
from corrmine.rules import Condition
from corrmine.streaming import _files, opened
from corrmine.streaming._batch import Batch
from corrmine.streaming._samples import Sampling

XY = ("x", "y")
TABLE = events.part(0, 1, 60_000).drop("n2", "n3", "amount")
RULE = "n0 >= 0.5 and n1 <= 0.75 and c0 = a"


def written(folder, change=lambda place, part: part):
    for place, part in enumerate(TABLE.sort("c0").iter_slices(15_000)):
        change(place, part).write_parquet(folder / f"part.{place}.parquet")
    return folder


def check(found):
    [claim] = found.claims
    rows = TABLE.filter(events.LARGE)
    assert (set(claim.description.split(" and ")), claim.size) == (
        set(RULE.split(" and ")),
        len(rows),
    )
    assert claim.corr == pytest.approx(np.corrcoef(rows["x"], rows["y"])[0, 1])


@pytest.mark.parametrize("streaming", [True, False])
def test_parts_with_other_levels_orders_and_widths_are_joined(tmp_path, streaming):
    def change(place, part):
        levels = pl.Enum(part["c0"].unique().sort(descending=True))
        types = [{"c0": levels}, {"c0": pl.Categorical}, {"age": pl.Int8}, {"age": pl.Float64}]
        return part.cast(types[place]).select(np.roll(part.columns, place))

    check(cm.mine(written(tmp_path, change), XY, "pearson", streaming=streaming))


def test_a_folder_as_spark_partitions_it(tmp_path):
    table = TABLE.with_columns(day=pl.col("time").dt.truncate("1y").dt.date())
    table = table.with_columns(pl.col("c0").replace({"b": None, "c": "c/d e"}))
    pq.write_to_dataset(table.to_arrow(), tmp_path, ["day", "c0"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / ".part.crc").write_text("sum")
    assert cm.read(tmp_path).select(table.columns).sort("time").equals(table)
    check(cm.mine(tmp_path, XY, "pearson", streaming=True))


@pytest.mark.parametrize(
    "values",
    [
        [3, 10],
        [0.25, 2.0],
        [False, True],
        ["007", "8"],
        ["1.1", "1.10"],
        ["89445001021983040821", "89445001021983040822"],
        ["2024-01-31", "2024-02-31"],
    ],
    ids=str,
)
def test_a_partition_column_changes_no_value(tmp_path, values):
    for value in values:
        pl.DataFrame({"x": [1]}).write_parquet(tmp_path / f"key={value}" / "0.parquet", mkdir=True)
    assert cm.read(tmp_path)["key"].equals(pl.Series(values), check_dtypes=True)


def test_a_folder_from_pandas_keeps_what_polars_cannot_read(tmp_path):
    zone = dt.timezone(dt.timedelta(hours=5.5))
    frame = TABLE.select("x", "y", "n0", "n1", "c0", "time").to_pandas()
    frame["c0"] = pd.Categorical(frame["c0"], list("edcba"), ordered=True)
    frame["time"] = frame["time"].dt.tz_localize(zone)
    for place in range(2):
        frame[place::2].to_parquet(tmp_path / f"{place}.parquet", row_group_size=20_000)
    read = cm.read(tmp_path)
    assert read["c0"].dtype == pl.Enum(list("edcba"))
    assert read["time"][0].isoformat() == frame["time"][0].to_pydatetime().isoformat()
    [claim] = cm.mine(tmp_path, XY, "pearson", streaming=True).claims
    assert claim.description == RULE.replace("c0 = a", "c0 >= a")
    assert claim.size == TABLE.filter(events.LARGE).height


def test_one_long_file_is_split_and_threads_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "_PART_ROWS", 14_000)
    TABLE.write_parquet(path := tmp_path / "events.parquet", row_group_size=5000)
    one, many = (cm.mine(path, XY, "pearson", streaming=True, n_jobs=jobs) for jobs in (1, 3))
    check(one)
    assert one.table.equals(many.table)


@pytest.mark.parametrize("ordered", [False, True], ids=["by Polars", "by PyArrow"])
def test_a_pass_that_skips_rows_knows_their_positions(tmp_path, monkeypatch, ordered):
    monkeypatch.setattr(_files, "_PART_ROWS", 30)
    for place in range(2):
        rows = np.arange(100) + 100 * place
        frame = pd.DataFrame({"row": rows, "level": pd.Categorical(rows % 3, ordered=ordered)})
        frame.to_parquet(tmp_path / f"{place}.parquet", row_group_size=20)
    _, source = opened(tmp_path, None, True)
    rule = Condition("row", ">=", (55,)), Condition("row", "<=", (170,))
    [sums] = source.tally([Sampling(["row"], [(rule, 1.0)])], 0, 2, None)
    found = Batch.joined(sums["batches"])
    assert found.positions.tolist() == found.frame["row"].to_list() == list(range(55, 171))


@pytest.mark.parametrize("streaming", [True, "auto"])
@pytest.mark.parametrize("fault", ["type", "column", "footer", "pages"])
def test_a_faulty_part_is_named(tmp_path, fault, streaming):
    changes = {"type": pl.DataFrame.cast, "column": pl.DataFrame.drop}
    argument = {"type": {"age": pl.String}, "column": "age"}.get(fault)
    written(
        tmp_path,
        lambda place, part: changes[fault](part, argument) if place == 2 and argument else part,
    )
    content = (path := tmp_path / "part.2.parquet").read_bytes()
    damaged = {"footer": content[:-50], "pages": content[:4] + bytes(9000) + content[9004:]}
    path.write_bytes(damaged.get(fault, content))
    with pytest.raises(cm.CorrmineError, match=r"part\.2\.parquet"):
        cm.mine(tmp_path, XY, streaming=streaming)


def test_a_bad_value_outside_the_sample_is_named():
    table = TABLE.with_columns(w=pl.int_range(pl.len()) != 1, v=1 / (pl.int_range(pl.len()) - 1))
    with pytest.raises(cm.InputError, match="'v' holds an infinite value in data row 2"):
        cm.evaluate(table, "v", "flag", "mean", streaming=True)
    with pytest.raises(cm.InputError, match=r"weight 'w' .* data row 2"):
        cm.mine(table.with_columns(w=pl.col("w") - 0.5), XY, weights="w", streaming=True)


def test_other_formats_are_pointed_to_a_lazy_frame(tmp_path):
    TABLE.head().write_csv(tmp_path / "events.csv")
    with pytest.raises(cm.InputError, match="scan_csv"):
        cm.mine(tmp_path / "events.csv", XY, streaming=True)


def test_ctrl_c_leaves_no_thread_behind(tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        cm.mine(written(tmp_path), XY, streaming=True, progress=interrupt)
    assert threading.active_count() == before


def test_the_command_takes_a_folder(tmp_path, capsys, monkeypatch):
    words = ["--targets", "x", "y", "--streaming", "--format", "json"]
    monkeypatch.setattr("sys.argv", ["corrmine", "mine", str(written(tmp_path)), *words])
    with pytest.raises(SystemExit, match="0"):
        main()
    printed = capsys.readouterr()
    assert json.loads(printed.out)[0]["description"] == RULE
    assert "streamed" in printed.err
