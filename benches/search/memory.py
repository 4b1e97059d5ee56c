"""The peak memory that one search adds, in a process of its own. Linux only."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import polars as pl

import corrmine as cm

from .tables import REFERENCE, TARGETS, reference


def measure(rows, model, settings="reference", numeric=14, nominal=6):
    """Seconds, bytes added and the table's bytes, for one search of the reference workload."""
    command = [sys.executable, "-m", __name__, model, settings, *map(str, (rows, numeric, nominal))]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


if __name__ == "__main__":
    model, (rows, numeric, nominal) = sys.argv[1], map(int, sys.argv[3:])
    settings = REFERENCE if sys.argv[2] == "reference" else {}
    cm.mine(reference(1000), TARGETS, model, **settings)
    frame = pl.DataFrame(table := reference(rows, 0, numeric, nominal))
    # Resets the high-water mark.
    Path("/proc/self/clear_refs").write_text("5")
    before, start = _status("VmRSS"), time.perf_counter()
    cm.mine(frame, TARGETS, model, **settings)
    print(
        json.dumps([time.perf_counter() - start, _status("VmHWM") - before, frame.estimated_size()])
    )
