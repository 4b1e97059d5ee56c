"""Which pairs of a scan are searched, and in which order.

A pair that is left out can give no claim, true or false, and the error rate is shared between all
pairs beforehand. So the screen can cost a finding, but cannot make a p-value wrong.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import search as core
from .._runtime import Report
from ..models._sample import Targets
from ..tables import Floats
from ._pairs import Pairs
from ._search import Found, Search
from ._significance import ALPHA

_FEW_PAIRS = 45
"""Up to ten columns, a screen would spare too few searches to be worth any finding."""
_MOST_EXPLAINED = 3
"""As many pairs with a paradox or a shift are searched as a result can show."""
_MOST_TIGHT = 5
"""And as many that may be exact relations as its notes can name."""
_BY_CHANCE = 8
"""A pair needs a promise that about this many would reach in noise. That is far from a claim, but
the screen's coarse cuts can halve a z²."""
_PATIENCE = 5
"""The waves without a new claim after which a list that has room for more is given up."""


class Columns(NamedTuple):
    """What the core's screen reads."""

    values: Sequence[Floats]
    leading: int
    barred: Sequence[Sequence[int]]
    ranked: bool
    min_size: int
    compound: bool


def applies(search: Search, pairs: Pairs) -> bool:
    """Whether the screen looks for what this search does, and has enough pairs to choose from."""
    settings, roles = search.settings, search.model.roles
    return (
        bool(search.model.screened_by)
        and not (roles.adjust or roles.weights)
        and len(pairs) > max(_FEW_PAIRS, 2 * settings.top)
        and bool(settings.diverse)
        and settings.strategy == "beam"
        and settings.corr_range is None
        and settings.min_conditions == 1
        # A shuffle would have to choose its own pairs.
        and settings.permutations in ("auto", 0)
    )


def wave_size(search: Search, pairs: Pairs) -> int:
    """Enough to fill the list."""
    return max(search.settings.top, _least(pairs))


def _least(pairs: Pairs) -> int:
    """The pairs that are searched whatever their promise. More pairs make more that look good by
    chance, and a dearer screen beside which a search is cheap."""
    return math.ceil(math.cbrt(len(pairs)))


def nanos(search: Search, pairs: Pairs) -> float:
    """A rough time for the screen on one core."""
    return core.screen_nanos(_columns(search, pairs), search.sample.rows, len(search.columns))


class Queue:
    """The pairs by falling promise, handed out in waves."""

    def __init__(self, search: Search, pairs: Pairs, threads: int, report: Report | None) -> None:
        figures = core.screen(search.table((), threads), _columns(search, pairs), threads, report)
        promise, reversal, shift, tight = figures.reshape(-1, 4).T
        self._pairs, self._size, self._top = pairs, wave_size(search, pairs), search.settings.top
        # About the z² that stands out as the best of all pairs and descriptors.
        clear = 2 * math.log(len(pairs) * max(1, len(search.columns)) / ALPHA)
        later = _best(promise, 2 * math.log(len(promise) / _BY_CHANCE))
        explained = np.concatenate([_best(reversal, clear), _best(shift, clear)])
        first = [
            *_best(promise, -np.inf)[: _least(pairs)],
            *later[: self._size],
            *explained[:_MOST_EXPLAINED],
            *_best(tight, 1)[:_MOST_TIGHT],
        ]
        self._waiting = later[~np.isin(later, first)]
        self._claims: set[object] = set()
        self._idle = 0
        self.n_searched = 0
        self.first = self._wave(np.unique(first))

    def more(self, found: Sequence[Found]) -> list[Targets]:
        """The next wave, given the best findings so far. It is empty once they have settled."""
        claims: set[object] = {(f.targets, f.evidence) for f in found if f.is_claim}
        self._idle = self._idle + 1 if claims == self._claims else 0
        self._claims = claims
        if self._idle >= (1 if len(claims) == self._top else _PATIENCE):
            return []
        places, self._waiting = self._waiting[: self._size], self._waiting[self._size :]
        return self._wave(places)

    def _wave(self, places: NDArray[np.intp]) -> list[Targets]:
        wave = [pair for place in places.tolist() for pair in self._pairs.at(place)]
        self.n_searched += len(wave)
        return wave


def _best(figures: NDArray[np.float32], least: float) -> NDArray[np.intp]:
    """The places of the figures that reach ``least``, greatest first."""
    places = np.flatnonzero(figures >= least)
    return places[np.argsort(-figures[places], kind="stable")]


def _columns(search: Search, pairs: Pairs) -> Columns:
    settings = search.settings
    return Columns(
        [np.ascontiguousarray(search.sample.targets[name]) for name in pairs.names],
        pairs.leading,
        [search.excluded((name,)) for name in pairs.names],
        search.model.screened_by == "spearman",
        settings.least_rows(search.sample.rows),
        min(settings.depth, settings.max_conditions or settings.depth) > 1,
    )
