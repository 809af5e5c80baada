"""Histogram boosters with the same leaves, rounds and bins, scored by their test loss."""

import importlib
from abc import abstractmethod
from typing import Any

import pandas as pd
from scipy import sparse

from benches.contestants.base import Contestant

# Under scikit-learn's names, which a task's `params` use too.
DEFAULTS = {"max_leaf_nodes": 31, "max_features": 1.0, "subsample": 1.0}
MAX_BINS = 255


class _Histogram(Contestant):
    """Takes the user's array or frame as it is. `prefix` is its classes' name before their role."""

    module: str
    prefix: str

    @abstractmethod
    def parameters(self, size: int, given: dict[str, Any]) -> dict[str, Any]:
        """The library's own words for `size` rounds with the `given` settings."""

    def convert(self, X: Any) -> Any:
        return X

    def fit(self, size: int, seed: int) -> None:
        role = "Classifier" if self.data.n_classes else "Regressor"
        estimator = getattr(importlib.import_module(self.module), self.prefix + role)
        parameters = self.parameters(size, DEFAULTS | self.task.params)
        self.model = estimator(learning_rate=0.1, random_state=seed, **parameters)
        self.model.fit(self.X, self.data.y, sample_weight=self.data.weights)

    def score(self) -> float:
        return self.data.test_loss(self.model)


class RboostHistogram(_Histogram):
    """rboost, without early stopping."""

    module, prefix = "rboost", "HistGradientBoosting"

    def parameters(self, size: int, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"max_iter": size, "early_stopping": False, "n_jobs": self.task.threads}


class ScikitLearnHistogram(_Histogram):
    """scikit-learn, which cannot sample rows, or take sparse rows or more levels than bins."""

    module, prefix = "sklearn.ensemble", "HistGradientBoosting"

    def parameters(self, size: int, given: dict[str, Any]) -> dict[str, Any]:
        self.require(given.pop("subsample") == 1 and not sparse.issparse(self.X))
        if isinstance(self.X, pd.DataFrame):
            self.require((self.X.select_dtypes("category").nunique() <= MAX_BINS).all())
        return given | {"max_iter": size, "early_stopping": False}


class LightGBMHistogram(_Histogram):
    """LightGBM, whose defaults are these."""

    module, prefix = "lightgbm", "LGBM"

    def parameters(self, size: int, given: dict[str, Any]) -> dict[str, Any]:
        return {
            "n_estimators": size,
            "num_leaves": given["max_leaf_nodes"],
            "feature_fraction_bynode": given["max_features"],
            "subsample": given["subsample"],
            "subsample_freq": int(given["subsample"] < 1),
            "monotone_constraints": given.get("monotonic_cst"),
            "interaction_constraints": given.get("interaction_cst"),
            "n_jobs": self.task.threads,
            "verbose": -1,
        }


class XGBoostHistogram(_Histogram):
    """XGBoost, growing its best leaves first."""

    module, prefix = "xgboost", "XGB"

    def parameters(self, size: int, given: dict[str, Any]) -> dict[str, Any]:
        signs, groups = given.get("monotonic_cst"), given.get("interaction_cst")
        return {
            "n_estimators": size,
            "max_leaves": given["max_leaf_nodes"],
            "max_depth": 0,
            "grow_policy": "lossguide",
            "max_bin": MAX_BINS,
            "colsample_bynode": given["max_features"],
            "subsample": given["subsample"],
            "monotone_constraints": signs and tuple(signs),
            "interaction_constraints": groups and str(groups),
            "enable_categorical": True,
            "n_jobs": self.task.threads,
        }
