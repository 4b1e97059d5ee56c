"""Correlation clusters: find them, state their equations, classify with them."""

from ._classifier import CorrelationClassifier
from ._connected import COPAC, ERiC, FourC
from ._mixture import CorrelationClustering
from ._model import CorrelationModel
from ._sampled import LMCLUS, ORCLUS

__all__ = [
    "COPAC",
    "LMCLUS",
    "ORCLUS",
    "CorrelationClassifier",
    "CorrelationClustering",
    "CorrelationModel",
    "ERiC",
    "FourC",
]
