"""Small pieces of text that results, plots and commands share."""

import re
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def listing(names: list[str], most: int | None = None, others: str = "more") -> str:
    """With more than ``most`` names, the last item counts those that are left out."""
    if most and len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} {others}"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def count(number: int, noun: str, ending: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else ending}"


def aligned(columns: Sequence[Sequence[str]], left: Sequence[bool]) -> list[str]:
    """The lines of a table, given the cells of each column and whether they are flush left."""
    padded = []
    for cells, is_left in zip(columns, left, strict=True):
        width = max(map(len, cells))
        padded.append([cell.ljust(width) if is_left else cell.rjust(width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]


def printable(text: str, keep: str = "") -> str:
    """``text`` with its control characters spelled out, but for those in ``keep``."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else repr(found[0])[1:-1], text)
