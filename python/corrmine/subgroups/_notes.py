"""What a reader of a result should be told about the table itself."""

from collections.abc import Sequence

from .._words import listing
from ..measures import corr
from ..models._sample import Targets
from ..tables import stray_word
from ._descriptors import Descriptor
from ._search import Search

_FEW_LEVELS = 20


def exact_relation(search: Search, targets: Targets) -> str | None:
    """Why these targets can give no finding, if one follows from the other."""
    method = search.model.exact_by
    if len(targets) != 2 or not method:
        return None
    x, y = search.sample.select(targets).arrays
    # A sample settles nearly every table.
    for step in (len(x) // 50 + 1, 1):
        if 1 - abs(corr(x[::step], y[::step], method)) > 1e-10:
            return None
    rows = search.rows(targets)
    # Any two rows are in an exact relation, and the search says that they are too few.
    if rows < 2 * search.settings.least_rows(rows) or not abs(corr(x, y, method)) > 0:
        return None
    kind = "monotone" if method == "spearman" else "linear"
    return f"{targets[0]} and {targets[1]} are in an exact {kind} relation, so no subgroup differs."


def copy_note(copy: str, target: str, barred: bool) -> str:
    advice = (
        "It is not used there unless descriptors names it" if barred else "Consider excluding it"
    )
    return (
        f"{copy} is a near copy of the target {target}: conditions on it select by the target "
        f"itself. {advice}."
    )


def equal_note(targets: Targets, rows: int) -> str:
    return (
        f"{listing(list(targets))} are equal in {rows:,} rows, as if by construction. The search "
        "sets those aside; the reported values include them."
    )


def stray_words(descriptors: Sequence[Descriptor]) -> list[str]:
    """Notes on columns that would be numbers but for a word."""
    return [
        f"{descriptor.series.name} is taken as text, though it is nearly all numbers. {why}"
        for descriptor in descriptors
        if len(descriptor.labels) > _FEW_LEVELS and (why := stray_word(descriptor.series))
    ]
