"""Files that crash their parser, and the child process that takes the blow."""

import datetime as dt
import io
import os
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import corrmine as cm
from corrmine import _child
from corrmine._child import CrashError, isolated

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and /dev/fd")

TABLE = pl.DataFrame(
    {"n": range(12), "text": ["a", "a label that is not inlined", None] * 4}
).with_columns(label=pl.col("text").cast(pl.Categorical))


def saved(write, frame=TABLE, **options):
    file = io.BytesIO()
    write(frame, file, **options)
    return file.getvalue()


def negative_counts():
    """In Thrift's zigzag code, each page's count of 12 values becomes -15."""
    return saved(pl.DataFrame.write_parquet).replace(b"\x2c\x15\x18", b"\x2c\x15\x1d")


def vast_length(write):
    """The length of the buffer that holds four labels gains a high byte."""
    frame = pl.DataFrame({"text": [f"a label that is not inlined {n}" for n in range(4)]})
    length = (4 * 29).to_bytes(7, "little")
    return saved(write, frame).replace(length + b"\0", length + b"\x01")


CRASHING = {
    "parquet": negative_counts,
    "arrow": lambda: vast_length(pl.DataFrame.write_ipc),
    "arrow stream": lambda: vast_length(pl.DataFrame.write_ipc_stream),
}


@pytest.mark.parametrize("name", CRASHING)
def test_a_file_that_crashes_polars_is_refused(name, capfd):
    with pytest.raises(cm.InputError, match="damaged"):
        cm.read(io.BytesIO(CRASHING[name]()))
    assert_frame_equal(cm.read(io.BytesIO(saved(pl.DataFrame.write_parquet))), TABLE)
    assert capfd.readouterr() == ("", "")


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


def test_the_child_is_kept_and_replaced_once_it_is_gone():
    first = isolated(os.getpid)
    assert isolated(os.getpid) == first != os.getpid()
    os.kill(first, signal.SIGTERM)
    assert isolated(os.getpid) != first
    with pytest.raises(CrashError):
        isolated(os._exit, 1)


def test_errors_and_printing_leave_the_child_in_step():
    with pytest.raises(ValueError, match="invalid literal"):
        isolated(int, "x")
    assert isolated(os.write, 1, b"noise") == 5


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(isolated, [str] * 4, range(4))) == list("0123")


def test_a_child_that_cannot_start_is_not_blamed_on_the_file(monkeypatch):
    _child._stop_idle()
    monkeypatch.setattr(_child, "_START", "raise SystemExit")
    with pytest.raises(cm.CorrmineError, match="Cannot run corrmine in a child process"):
        cm.read(io.BytesIO(saved(pl.DataFrame.write_parquet)))
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert isolated(os.getpid) == os.getpid()


@posix
def test_ctrl_c_ends_the_child_and_the_next_call_works():
    child = isolated(os.getpid)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        isolated(time.sleep, 600)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
    assert isolated(abs, -1) == 1


@posix
def test_a_path_that_only_this_process_can_open():
    with tempfile.TemporaryFile() as file:
        file.write(saved(pl.DataFrame.write_parquet))
        file.seek(0)
        assert_frame_equal(cm.read(f"/dev/fd/{file.fileno()}"), TABLE)


def test_a_long_text_file_that_moves_to_the_child_keeps_its_values_and_notes():
    rows = "Male,2 Jan 2020 03:04,$1.50\nmale,3 Feb 2021 05:06,$2.25\n" * 60_000
    _child._stop_idle()
    with pytest.warns(cm.io.ReadWarning, match="two labels") as notes:
        frame = cm.read(io.StringIO(f"sex,at,price\n{rows}"))
    assert os.getpid() in _child._IDLE
    assert len(notes) == 1
    assert frame.rows() == 60_000 * [
        ("Male", dt.datetime(2020, 1, 2, 3, 4), 1.5),
        ("male", dt.datetime(2021, 2, 3, 5, 6), 2.25),
    ]
