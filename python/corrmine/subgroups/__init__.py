"""Exceptional Model Mining: subgroups in which the targets relate differently."""

from ..rules import Condition
from ._describe import describe
from ._evaluate import evaluate
from ._mine import mine
from ._profile import Profile, profile
from ._result import Result, load
from ._scan import scan
from ._subgroup import Subgroup

__all__ = [
    "Condition",
    "Profile",
    "Result",
    "Subgroup",
    "describe",
    "evaluate",
    "load",
    "mine",
    "profile",
    "scan",
]
