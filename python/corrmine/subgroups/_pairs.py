"""The pairs of columns that a scan covers."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..models._sample import Targets


@dataclass(frozen=True)
class Pairs:
    """Each of the first ``leading`` names with every later one."""

    names: Targets
    leading: int
    both_orders: bool

    def __len__(self) -> int:
        unordered = self.leading * (2 * len(self.names) - self.leading - 1) // 2
        return unordered * (1 + self.both_orders)

    def __iter__(self) -> Iterator[Targets]:
        for first in range(self.leading):
            for second in range(first + 1, len(self.names)):
                yield from self._orders(first, second)

    def at(self, place: int) -> list[Targets]:
        """The unordered pair with this number, in each order that is searched."""
        first = 0
        while place >= (later := len(self.names) - first - 1):
            place, first = place - later, first + 1
        return self._orders(first, first + 1 + place)

    def _orders(self, first: int, second: int) -> list[Targets]:
        pair = self.names[first], self.names[second]
        return [pair, pair[::-1]] if self.both_orders else [pair]
