"""Ensembles whose members are fitted independently, on drawn rows and features."""

from .bagging import BaggingClassifier, BaggingRegressor
from .base import Bag, BagFit
from .forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from .plan import Batch, Plan

__all__ = [
    "Bag",
    "BagFit",
    "BaggingClassifier",
    "BaggingRegressor",
    "Batch",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "Plan",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
