"""Correlation measures: of a pair, of all pairs and by group, with their tests."""

from ._inference import Comparison, CorrTest, compare, corr_test
from ._methods import METHODS
from ._pairs import corr_table
from ._values import corr, corr_by, corr_matrix

__all__ = [
    "METHODS",
    "Comparison",
    "CorrTest",
    "compare",
    "corr",
    "corr_by",
    "corr_matrix",
    "corr_table",
    "corr_test",
]
