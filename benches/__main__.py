"""Runs every benchmark, each in a process of its own: ``python -m benches [WORD ...]``.

Words pick the commands that contain them. Their tables are printed, and replace those that
docs/benchmarks.md keeps.
"""

import signal
import subprocess
import sys
import time

from .page import refresh

COMMANDS = [
    "search.rival",
    "search.speed",
    "search.real",
    "search.scaling",
    "search.awkward",
    "streaming.large",
    "streaming.cluster",
    "streaming.agreement",
    "models.peers",
    "models.times 100000",
    "models.scan",
    "models.rolling",
    "measures.pairs",
    "measures.tables",
    "measures.levels",
    "measures.limits",
    "clusters.elki",
    "clusters.mixture",
    "clusters.flats",
    "clusters.classifier",
    "identities.accuracy",
    "identities.speed",
    "io.read",
    "output.plots",
    "cli.commands",
    "steadiness.interrupts",
    "steadiness.memory",
    "design.costs",
    "design.intervals",
    "design.error_rates 50",
    "design.forest 10",
    "search.false_alarms",
    "models.claims 5000 20",
    "models.drivers",
    "models.error_rates bound 2000 20",
    "models.error_rates power 5000 10",
]

if __name__ == "__main__":
    chosen = [c for c in COMMANDS if not sys.argv[1:] or any(word in c for word in sys.argv[1:])]
    if not chosen:
        sys.exit("No such benchmark. Choose from:\n" + "\n".join(COMMANDS))
    # A shell's background job ignores Ctrl-C, and would pass that on to the test of it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    failed = []
    for command in chosen:
        print(f"## python -m benches.{command}\n", flush=True)
        start = time.perf_counter()
        arguments = [sys.executable, "-X", "utf8", "-m", *f"benches.{command}".split()]
        run = subprocess.run(arguments, stdout=subprocess.PIPE, encoding="utf-8")
        print(run.stdout)
        if run.returncode:
            failed.append(command)
        else:
            refresh(run.stdout)
        print(f"That took {time.perf_counter() - start:.0f} s.\n", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
