"""Ctrl-C, threads, child processes and memory caps."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import corrmine as cm
from corrmine._runtime import thread_count
from corrmine.io import as_frame

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, fork and RLIMIT_AS")
XY = ("x", "y")


def table(rows, width=4):
    rng = np.random.default_rng(0)
    columns = {name: rng.random(rows) for name in ["x", "y", *map(str, range(width - 2))]}
    return columns | {"y": columns["y"] + columns["x"] * (columns["0"] > 0.5)}


def on_arrays():
    data = table(30_000)
    rows = np.column_stack(list(data.values()))
    return (
        cm.corr(data["x"], data["y"], "kendall", n_jobs=2),
        cm.corr_matrix(rows, "spearman", n_jobs=2).tolist(),
        cm.ORCLUS(n_init=1, n_jobs=2).fit(rows[:500]).labels_.tolist(),
    )


def on_frames():
    data = pl.DataFrame(table(3000)).with_columns(key=(pl.col("1") > 0.5).cast(pl.String))
    found = cm.mine(data, XY, depth=2, permutations=2, n_jobs=2)
    return [(s.description, s.score) for s in found], cm.corr_by(data, *XY, "key").rows()


def everything():
    return on_arrays(), on_frames()


# Each of these would run for minutes or hours.
ENDLESS = {
    "corr": lambda: cm.corr(*list(table(200_000).values())[:2], "mic"),
    "corr_test": lambda: cm.corr_test(*list(table(50_000).values())[:2], permutations=10**7),
    "corr_matrix": lambda: cm.corr_matrix(table(100_000), "hsic"),
    "corr_by": lambda: cm.corr_by(table(200_000) | {"k": np.zeros(200_000)}, *XY, "k", "mic"),
    "mine": lambda: cm.mine(table(20_000), XY, permutations=10**6),
    "scan": lambda: cm.scan(table(20_000), permutations=10**6, max_hours=100),
    "exhaustive": lambda: cm.mine(table(20_000, 12), XY, strategy="exhaustive", bins=24),
    "describe": lambda: cm.describe(table(200_000), np.arange(200_000) % 1000, beam_width=1000),
    "COPAC": lambda: cm.COPAC(20_000).fit(pl.DataFrame(table(200_000))),
    "ORCLUS": lambda: cm.ORCLUS(20, n_init=10_000).fit(pl.DataFrame(table(50_000))),
}


@linux
@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_call_soon_and_the_next_one_works(name):
    def interrupt():
        sent.append(time.process_time())
        os.kill(os.getpid(), signal.SIGINT)

    expected, sent = everything(), []
    timer = threading.Timer(0.25, interrupt)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ENDLESS[name]()
    finally:
        timer.cancel()
    # Processor time, which a busy machine does not stretch. It counts the work of every thread.
    assert time.process_time() - sent[0] < 0.5 * thread_count(None)
    assert everything() == expected


@linux
@pytest.mark.parametrize(
    "call",
    [
        lambda data, test: as_frame(data.lazy().filter(test)),
        lambda data, test: cm.mine(data, XY, conditions=test),
        lambda data, test: cm.scan(data, conditions=test),
        lambda data, test: cm.evaluate(data, XY, test),
        lambda data, test: cm.describe(data, data["0"] > 0.5, conditions=test),
    ],
    ids=["intake", "mine", "scan", "evaluate", "describe"],
)
def test_ctrl_c_inside_polars_is_raised_once(call):
    def interrupt(column):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.1)
        return column

    test = pl.col("1").map_batches(interrupt, pl.Float64) > 0.5
    caught = 0
    try:
        try:
            call(pl.DataFrame(table(100)), test)
        except KeyboardInterrupt:
            caught += 1
            time.sleep(0.01)
    except KeyboardInterrupt:
        caught += 1
    assert caught == 1


@linux
def test_the_default_threads_follow_the_cores_that_the_process_may_use():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "from corrmine._runtime import thread_count; print(thread_count(None))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"


def test_threads_get_what_one_thread_gets():
    with ThreadPoolExecutor(6) as pool:
        results = [pool.submit(everything) for _ in range(12)]
    assert [result.result() for result in results] == [everything()] * 12


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("start", "work"), [pytest.param("fork", on_arrays, marks=linux), ("spawn", everything)]
)
def test_a_child_works_after_the_pool_was_used(start, work):
    expected = work()
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.apply_async(work).get(60) == expected


@linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_that_polars_cannot_run(monkeypatch):
    monkeypatch.setattr("corrmine._runtime._PROBE_SECONDS", 0.2)
    on_frames()
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(cm.CorrmineError, match="spawn"),
    ):
        pool.apply_async(cm.mine, (table(100), XY)).get(60)


@linux
def test_pools_do_not_pile_up():
    def threads():
        return len(os.listdir("/proc/self/task"))

    x, before = np.arange(20_000.0), threads()
    for n_jobs in [*range(40, 0, -1), *[2] * 50]:
        cm.corr(x, x, "kendall", n_jobs=n_jobs)
    assert threads() < before + 200  # All forty pools together have 820.


@linux
def test_memory_is_flat_over_ten_thousand_calls():
    x, y, *_ = table(300).values()

    def resident_after(calls):
        for _ in range(calls):
            cm.corr(x, y, "kendall")
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    before = resident_after(500)
    assert resident_after(10_000) - before < 2 << 20


CAPPED = """
import os, resource
import numpy as np
import polars as pl
import corrmine as cm

rows = np.random.default_rng(0).random((8_000_000, 2))
x, y = rows.T.copy()
small = cm.corr(x[:50_000], y[:50_000], "kendall", n_jobs=2)
wide = np.random.default_rng(0).random((100_000, 40))
frame = pl.DataFrame({"x": x, "y": y, "a": x}).head(3_000_000)
cm.mine(frame.head(1000), ("x", "y"), permutations=0, n_jobs=2)
cm.COPAC(n_jobs=2).fit(wide[:200])
used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGESIZE")
resource.setrlimit(resource.RLIMIT_AS, (used + (150 << 20),) * 2)
for call in (
    lambda: cm.corr(x, y, "spearman", n_jobs=2),
    lambda: cm.corr_test(x, y, "distance", n_jobs=2),
    lambda: cm.corr_matrix(rows, "kendall", n_jobs=2),
    lambda: cm.corr_matrix(rows.reshape(-1, 20_000), n_jobs=2),
    lambda: cm.corr(x[:50_000], y[:50_000], "kendall", n_jobs=1000),
    lambda: cm.mine(frame, ("x", "y"), "pearson", n_jobs=2),
    lambda: cm.mine(frame.head(600_000), ("x", "y"), "kendall", permutations=2, n_jobs=2),
    lambda: cm.LMCLUS(n_jobs=2).fit(rows),
    lambda: cm.ERiC(n_jobs=2).fit(wide),
):
    try:
        call()
    except MemoryError:
        print("refused")
print(cm.corr(x[:50_000], y[:50_000], "kendall", n_jobs=2) == small)
"""


@linux
def test_a_memory_cap_gives_an_error_and_the_next_call_works():
    child = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True)
    assert child.stdout.split() == ["refused"] * 9 + ["True"], child.stderr
