"""Cook's distance and the network's score reward a subgroup for its noise. In a diverse list, such
a subgroup must not stand above the finding that has the evidence."""

import math
from collections.abc import Sequence

import numpy as np

from ._search import Found, Search

_SLACK = 1.3
"""Room for the error of the linear approximation."""
_MOST_RIVALS = 20


def upstarts(search: Search, found: Sequence[Found], significant: Sequence[bool]) -> set[int]:
    """The places of findings that outscore a significant one, while they are either not
    significant themselves or owe their evidence to it."""
    if not (search.settings.diverse and search.model.rewards_noise):
        return set()
    proven = [finding for finding, real in zip(found, significant, strict=True) if real]
    rivals = sorted(proven, key=lambda finding: -finding.strength)[:_MOST_RIVALS]
    return {
        place
        for place, (finding, real) in enumerate(zip(found, significant, strict=True))
        for rival in rivals
        if finding.score > rival.score and (not real or _echoes(search, finding, rival))
    }


def _echoes(search: Search, finding: Found, rival: Found) -> bool:
    """To first order, two strengths correlate as their subgroups' indicators do."""
    if finding.targets != rival.targets or finding.strength >= rival.strength:
        return False
    rows = search.rows(finding.targets)
    covers = finding.cover, rival.cover, finding.cover & rival.cover
    a, b, shared = (int(np.bitwise_count(cover).sum()) for cover in covers)
    link = abs(rows * shared - a * b) / math.sqrt(a * (rows - a) * b * (rows - b))
    return finding.strength <= _SLACK * link * rival.strength
