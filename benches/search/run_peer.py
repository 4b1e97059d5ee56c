"""Runs a peer of the search in its own environment, which is made on first use."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import polars as pl

from .tables import TARGETS, reference

HERE = Path(__file__).parent


class Timing(NamedTuple):
    seconds: float
    candidates: int | None
    finished: bool
    """False if the peer was stopped after a sample of its candidates."""

    def scaled_to(self, candidates):
        """Seconds for a whole search of this many candidates."""
        return self.seconds if self.finished else self.seconds / self.candidates * candidates


def peers_python():
    """``CORRMINE_PEERS`` names an existing environment."""
    folder = Path(os.environ.get("CORRMINE_PEERS", HERE.parents[1] / ".venv-peers"))
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        # pysubgroup asks for a NumPy that has no build for this Python, and runs on today's.
        for wanted in (["-r", HERE / "requirements.txt"], ["--no-deps", "pysubgroup"]):
            subprocess.run([python, "-m", "pip", "install", "-q", *wanted], check=True)
    return python


def run_peer(name, table, model, targets=TARGETS, seconds=8.0):
    """Time "pysubgroup" or "subdisc" at the reference settings, on a frame or on the reference
    table with this many rows. pysubgroup with SciPy is stopped after ``seconds``."""
    if isinstance(table, int):
        table = pl.DataFrame(reference(table))
    with tempfile.TemporaryDirectory() as folder:
        table.write_parquet(path := Path(folder) / "table.parquet")
        command = [
            peers_python(),
            "-I",
            HERE / "peers.py",
            name,
            path,
            model,
            str(seconds),
            *targets,
        ]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return Timing(*json.loads(printed.splitlines()[-1]))
