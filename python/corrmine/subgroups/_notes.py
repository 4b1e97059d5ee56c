"""What a reader of a result should be told beside its findings."""

from collections.abc import Sequence

from .._words import count, listing
from ..measures import corr
from ..models._sample import Targets
from ..tables import stray_word
from ._caution import Caution
from ._descriptors import Descriptor
from ._search import Search
from ._significance import ALPHA
from ._subgroup import Subgroup, stands_out

_MOST_NAMES = 8
_FEW_LEVELS = 20
"""Numbers and a word with at most this many values serve well enough as labels."""


def exact_relation(search: Search, targets: Targets) -> Caution | None:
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
    names = listing(list(targets))
    return Caution(f"{names} are in an exact {kind} relation, so no subgroup differs.")


def copy_notes(copies: Sequence[tuple[str, str, bool]]) -> list[Caution]:
    """Notes on near copies, each given with its target and whether the search left it out. Those
    of one target share a note, which also names any other target that they copy."""
    first_target = {name: target for name, target, _ in reversed(copies)}
    groups: dict[tuple[str, bool], tuple[dict[str, None], dict[str, None]]] = {}
    for name, target, is_barred in copies:
        names, targets = groups.setdefault((first_target[name], is_barred), ({}, {}))
        names[name] = targets[target] = None
    everyone = listing(list(dict.fromkeys(name for name, _, _ in copies)), _MOST_NAMES)
    brief = f"Nearly the same as a target, so no fair explanation: {everyone}."
    return [
        Caution(_copy_note(list(names), list(targets), is_barred), brief)
        for (_, is_barred), (names, targets) in groups.items()
    ]


def _copy_note(names: list[str], targets: list[str], is_barred: bool) -> str:
    are_copies, they_are, them = (
        ("are near copies", "They are", "them") if names[1:] else ("is a near copy", "It is", "it")
    )
    advice = (
        f"{they_are} not used there unless descriptors names {them}"
        if is_barred
        else f"Consider excluding {them}"
    )
    copies, originals = listing(names, _MOST_NAMES), " or ".join(targets[:_MOST_NAMES])
    return (
        f"{copies} {are_copies} of the target {originals}: conditions on "
        f"{them} select by the target itself. {advice}."
    )


def equal_note(targets: Targets, rows: int) -> Caution:
    return Caution(
        f"{listing(list(targets))} are equal in {rows:,} rows, as if by construction. The search "
        "sets those aside; the reported values include them."
    )


def stray_words(descriptors: Sequence[Descriptor]) -> list[Caution]:
    """Notes on columns that would be numbers but for a word."""
    return [
        Caution(f"{descriptor.name} is taken as text, though it is nearly all numbers. {why}")
        for descriptor in descriptors
        if len(descriptor.labels) > _FEW_LEVELS and (why := stray_word(descriptor.series))
    ]


def discoveries(subgroups: Sequence[Subgroup]) -> list[str]:
    """A note on the pairs that only the false discovery rate lets through."""
    rated = [s for s in subgroups if s.fields.get("q_value") is not None and s.q_value < ALPHA]
    pairs = {s.targets for s in rated} - {s.targets for s in rated if stands_out(s)}
    more = count(len(pairs), "more pair")
    return [f"At a false discovery rate of 5%, the table has {more}: see q_value."] * bool(pairs)
