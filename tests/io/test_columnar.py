"""Parquet and Arrow files: their types, their damage, and reading only the needed columns."""

import datetime as dt
import io
import os
import tempfile

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

import corrmine as cm
from corrmine.cli import main
from corrmine.io import File, as_frame

posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")

TABLE = pl.DataFrame(
    {"n": range(12), "text": ["a", "a label that is not inlined", None] * 4}
).with_columns(label=pl.col("text").cast(pl.Categorical))


def saved(write, frame=TABLE, **options):
    file = io.BytesIO()
    write(frame, file, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream]
)
def test_a_file_that_is_cut_short_is_refused(write):
    content = saved(write)
    with pytest.raises(cm.InputError, match="damaged"):
        cm.read(io.BytesIO(content[: len(content) // 2]))
    assert_frame_equal(cm.read(io.BytesIO(content)), TABLE)


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
def test_types_survive_a_long_table(write):
    frame = TABLE.with_columns(
        ordered=pl.col("text").cast(pl.Enum(["z", "a label that is not inlined", "a"])),
        wide=pl.col("n").cast(pl.Int128) * 2**100,
        money=pl.col("n").cast(pl.Decimal(10, 2)),
        at=dt.datetime(2020, 1, 2, tzinfo=dt.UTC),
        both=pl.struct("n", "text"),
        several=pl.concat_list("n", "n"),
    )[np.arange(150_000) % 12].with_row_index()
    assert_frame_equal(cm.read(io.BytesIO(saved(write, frame))), frame)


@posix
def test_a_path_that_only_this_process_can_open():
    with tempfile.TemporaryFile() as file:
        file.write(saved(pl.DataFrame.write_parquet))
        file.seek(0)
        assert_frame_equal(cm.read(f"/dev/fd/{file.fileno()}"), TABLE)


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
def test_the_table_outlives_its_file_whose_name_is_no_pattern(write, tmp_path):
    path = tmp_path / "key=1" / "t[1]*"
    path.parent.mkdir()
    path = path.with_name("t[1]") if os.name == "nt" else path
    path.write_bytes(saved(write))
    frame = cm.read(path)
    path.write_bytes(bytes(path.stat().st_size))
    assert_frame_equal(frame, TABLE)


WIDE = pl.DataFrame({"a": [1, 2], "^b$": [3.0, 5.0], "*": ["x", "y"], "d": [True, False]})
ALL = WIDE.columns


@pytest.mark.parametrize("form", ["parquet", "ipc", "lazy"])
@pytest.mark.parametrize(
    ("needed", "names"),
    [
        ("d", ["d"]),
        (["*", ("a", ["^b$"])], ["a", "^b$", "*"]),
        (["d", cs.numeric()], ["a", "^b$", "d"]),
        (pl.exclude("a"), ALL[1:]),
        (pl.col("a").mean().over("d") > 1, ["a", "d"]),
        (pl.when("d").then(pl.sum_horizontal(cs.float())) > 1, ["^b$", "d"]),
        (["a", cs.by_index(2)], ALL),
        (pl.nth(1) > pl.col("d"), ALL),
        (["a", "misspelt"], ALL),
        (["a", cs.by_name("misspelt")], ALL),
        (["a", None], ALL),
        (["a", 1.5], ALL),
        ([], ALL),
    ],
)
def test_only_the_needed_columns_are_read(form, needed, names, tmp_path):
    data = WIDE.lazy() if form == "lazy" else tmp_path / "t"
    if form != "lazy":
        getattr(WIDE, f"write_{form}")(data)
    expected = [(name, WIDE.get_column(name).to_list()) for name in names]
    assert list(as_frame(data, needed).to_dict(as_series=False).items()) == expected


def test_the_options_may_name_a_column_that_is_not_needed(tmp_path):
    WIDE.write_parquet(tmp_path / "t")
    file = File(tmp_path / "t", {"na_values": {"a": 2}, "text_columns": ["d"]})
    assert as_frame(file, "a")["a"].to_list() == [1, None]


def test_a_column_that_is_not_needed_is_not_converted():
    assert as_frame({"a": [1], "complex": np.array([1j])}, ["a"]).columns == ["a"]


def test_damage_in_a_column_that_is_not_needed_stops_nothing(tmp_path, capsys):
    path, x = tmp_path / "t", np.arange(50.0)
    frame = pl.DataFrame({"unused": x, "x": x, "y": 2 * x, "key": x < 20})
    content = saved(pl.DataFrame.write_parquet, frame)
    path.write_bytes(content[:5] + b"\xff" * 40 + content[45:])  # The first column's first page.
    with pytest.raises(cm.InputError, match="damaged"):
        cm.read(path)
    assert cm.corr_matrix(path, columns=["x", "y"])["x"].to_list() == pytest.approx([1, 1])
    assert cm.corr_by(path, "x", "y", cs.boolean())["n"].to_list() == [30, 20]
    for command, shown in [("corr", "1.000"), ("clusters", "x")]:
        with pytest.raises(SystemExit, match="0"):
            main([command, str(path), "--columns", "x", "y"])
        assert shown in capsys.readouterr().out
