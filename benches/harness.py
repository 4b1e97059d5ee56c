"""Timing and table printing for every benchmark."""

import time
from collections.abc import Callable, Sequence


def best_time(work: Callable[[], object], budget=1.0, most=1000, clock=time.perf_counter) -> float:
    """The least seconds that ``work`` takes in as many runs as fit ``budget``; at least one."""
    times: list[float] = []
    while len(times) < most and sum(times) < budget:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def best_in_turns(*works: Callable[[], object], rounds=8, clock=time.perf_counter) -> list[float]:
    """The least seconds of each. They take turns, so that a slow spell of the machine hits all."""
    turns = [[best_time(work, most=1, clock=clock) for work in works] for _ in range(rounds)]
    return [min(times) for times in zip(*turns, strict=True)]


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table, with three significant digits for each float."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
    print()
