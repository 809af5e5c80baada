"""AdaBoost and gradient boosting: one fit around the engine's rules."""

from .adaboost import AdaBoostClassifier, AdaBoostRegressor
from .gradient import GradientBoostingClassifier, GradientBoostingRegressor
from .histogram import HistGradientBoostingClassifier, HistGradientBoostingRegressor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
]
