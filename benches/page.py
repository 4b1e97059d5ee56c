"""Puts fresh tables into the benchmarks page."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
TABLE = re.compile(r"^(\|.*\n)(?:\|.*\n)+", re.MULTILINE)


def refresh(printed: str) -> None:
    """Replace each table of the page by the one in ``printed`` that has the same header."""
    fresh = {table[1]: table[0] for table in TABLE.finditer(printed)}
    page = TABLE.sub(lambda table: fresh.get(table[1], table[0]), PAGE.read_text("utf-8"))
    PAGE.write_text(page, "utf-8")
