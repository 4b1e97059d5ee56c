"""Correlation clusters: find them, state their equations, classify with them."""

from ._model import CorrelationModel

__all__ = ["CorrelationModel"]
