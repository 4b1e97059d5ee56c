"""The equations that a table's columns obey, and the rows that break them."""

from ._find import identities
from ._result import Identities

__all__ = ["Identities", "identities"]
