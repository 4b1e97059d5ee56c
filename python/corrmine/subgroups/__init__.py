"""Exceptional Model Mining: subgroups in which the targets relate differently."""

from ._conditions import Condition
from ._describe import describe
from ._evaluate import evaluate
from ._mine import mine, scan
from ._result import Result, Subgroup
from ._storage import load

__all__ = ["Condition", "Result", "Subgroup", "describe", "evaluate", "load", "mine", "scan"]
