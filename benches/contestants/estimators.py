"""The libraries that share scikit-learn's estimators."""

import importlib
import logging
import pickle
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy import sparse
from sklearn.model_selection import GridSearchCV

from benches.contestants.base import Contestant
from benches.data import Data
from benches.measurement import Measurement, Unavailable
from benches.task import Task


class Estimators(Contestant):
    """Builds the task's estimator from the classes in `tree_module` and `ensemble_module`."""

    tree_module = "sklearn.tree"
    ensemble_module = "sklearn.ensemble"

    def fit(self, size: int, seed: int) -> None:
        weights = {} if self.data.weights is None else {"sample_weight": self.data.weights}
        self.model = self._build(self.task.kind, size, seed).fit(self.X, self.data.y, **weights)

    def warm_up(self) -> None:
        # Enough trees to leave no row without an out-of-bag score.
        self.fit(30 if self.task.params.get("oob_score") else self.trees_at_once, 0)

    def measure_fit(self, size: int, seed: int) -> Measurement:
        result = super().measure_fit(size, seed)
        rounds = len(self.model.estimator_weights_.nonzero()[0]) if self._is_adaboost else size
        if result.seconds and 0 < rounds < size:
            # Stopping early must not pass for speed.
            return replace(result, scaled_from=rounds, slope=result.seconds / rounds)
        return result

    def operation(self, name: str) -> Callable[[], object]:
        match name:
            case "staged":
                return lambda: deque(self.model.staged_predict(self.X_test), maxlen=0)
            case "apply" | "decision_path":
                self.require(hasattr(self.model, name))
                return partial(getattr(self.model, name), self.X_test)
            case "save":
                return self.save
            case "load":
                self.save()
                return self.load
        return super().operation(name)

    def save(self) -> None:
        """Write the model to `file`."""
        with self.file.open("wb") as file:
            pickle.dump(self.model, file, pickle.HIGHEST_PROTOCOL)

    def load(self) -> object:
        """Read what `save` wrote."""
        with self.file.open("rb") as file:
            return pickle.load(file)

    @property
    def _is_adaboost(self) -> bool:
        return self.task.kind == "AdaBoost"

    def _build(self, kind: str, size: int, seed: int) -> Any:
        task = self.task
        if kind == "GridSearch":
            forest = self._class("RandomForest")(size, random_state=seed)
            return GridSearchCV(forest, {"max_depth": [4, 8]}, cv=3, n_jobs=-1)
        params: dict[str, Any] = {"random_state": seed, **task.params}
        if kind in ("Voting", "Stacking"):
            members = ("RandomForest", "ExtraTrees")
            params = {"estimators": [(name, self._build(name, size, seed)) for name in members]}
            if kind == "Voting":
                params["voting"] = "soft"
        elif kind in ("AdaBoost", "Bagging"):
            tree = self._class("DecisionTree")(max_depth=task.depth, **task.tree_params)
            params |= {"estimator": tree, "n_estimators": size}
        else:
            params["max_depth"] = task.depth
            if kind != "DecisionTree":
                params["n_estimators"] = size
        estimator = self._class(kind)(**params)
        # A combiner's members already use every thread.
        if "estimators" not in params and hasattr(estimator, "n_jobs"):
            estimator.n_jobs = task.threads
        return estimator

    def _class(self, kind: str) -> Any:
        module = self.tree_module if kind == "DecisionTree" else self.ensemble_module
        suffix = "Classifier" if self.data.n_classes else "Regressor"
        return getattr(importlib.import_module(module), kind + suffix)


class Rboost(Estimators):
    """rboost, on the rows as they are."""

    tree_module = ensemble_module = "rboost"

    def convert(self, X: Any) -> Any:
        return X if isinstance(X, pd.DataFrame) else super().convert(X)

    def operation(self, name: str) -> Callable[[], object]:
        match name:
            case "explain":
                return partial(self.model.explain, self.X_explained)
            case "export":
                return partial(self.model.to_onnx)
        return super().operation(name)

    def save(self) -> None:
        self.model.save(self.file)

    def load(self) -> object:
        return importlib.import_module("rboost").load(self.file)


class ScikitLearn(Estimators):
    """scikit-learn, with categories one-hot encoded and sparse training rows by column."""

    def __init__(self, task: Task, data: Data) -> None:
        super().__init__(task, data)
        dense = isinstance(data.X, np.ndarray)
        self.require(not (task.boosted and dense and np.isnan(data.X).any()))
        if sparse.issparse(self.X) and not task.interface:
            self.X = self.X.tocsc()
        if task.kind == "Bagging":
            # Its trees release the GIL, so threads spare it the copies that processes need.
            parallel_config("threading")


class Intelex(Estimators):
    """scikit-learn-intelex, which leaves a row where it hands the work back to scikit-learn."""

    ensemble_module = "sklearnex.ensemble"

    def __init__(self, task: Task, data: Data) -> None:
        super().__init__(task, data)
        self.require(task.kind in ("RandomForest", "ExtraTrees", "GridSearch"))

    def fit(self, size: int, seed: int) -> None:
        importlib.import_module(self.ensemble_module)
        logger = logging.getLogger("sklearnex")
        logger.handlers = [_StopAtFallback()]
        logger.setLevel(logging.INFO)
        try:
            super().fit(size, seed)
        finally:
            logger.setLevel(logging.WARNING)


class _StopAtFallback(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if "fallback to original Scikit-learn" in record.getMessage():
            raise Unavailable("falls back")
