"""Exceptional Model Mining: subgroups in which the targets relate differently."""

from ._conditions import Condition
from ._describe import describe
from ._evaluate import evaluate
from ._mine import mine, scan
from ._result import Result, Subgroup

__all__ = ["Condition", "Result", "Subgroup", "describe", "evaluate", "mine", "scan"]
