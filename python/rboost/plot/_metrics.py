"""A booster's score after each round, by a metric, a scorer or a scorer's name."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from .._types import Array
from ._models import class_codes

type Metric = str | Callable[..., float]

_NAMES = {
    "<lambda>": "score",
    "accuracy_score": "accuracy",
    "r2": "R²",
    "r2_score": "R²",
    "roc_auc": "ROC AUC",
    "roc_auc_score": "ROC AUC",
    "zero_one_loss": "error rate",
}
# What scikit-learn's metrics take in place of labels, by the name of their second parameter.
_METHODS = {
    "y_score": "predict_proba",
    "y_proba": "predict_proba",
    "pred_decision": "decision_function",
}
# Probabilities of the true class that are informative, but wrong in one row of four.
_TRIAL_PROBA = np.array([0.9, 0.4, 0.7, 0.6])


def metric_name(metric: Metric) -> str:
    function = _unwrapped(getattr(metric, "_score_func", metric))
    name = metric if isinstance(metric, str) else getattr(function, "__name__", "score")
    return "neg " * (getattr(metric, "_sign", 1) < 0) + _NAMES.get(name, name.replace("_", " "))


def staged_values(metric: Metric, model: Any, X: Any, y: Any) -> list[float]:
    """The metric after each round."""
    scorer, stage = _scorer(metric, model, y), _Stage(model, X)
    return [float(scorer(stage, X, y)) for _ in stage.rounds()]


def _scorer(metric: Metric, model: Any, y: Any) -> Any:
    if isinstance(metric, str):
        return metrics.get_scorer(metric)
    if not callable(metric):
        raise TypeError(f"metric must be a function, a scorer or a scorer's name; got {metric!r}.")
    signature = inspect.signature(metric)
    try:
        _, answers = islice(signature.bind(y, y).arguments, 2)
    except TypeError:
        return metric
    except ValueError:
        answers = "args"
    if not is_classifier(model):
        return metrics.make_scorer(metric)
    classes, options = model.classes_, {}
    if getattr(_unwrapped(metric), "__module__", "").startswith("sklearn.metrics"):
        method = _METHODS.get(answers, "predict")
        positive = signature.parameters.get("pos_label")
        if (
            positive
            and method != "predict"
            and len(classes) == 2
            and positive.default not in classes.tolist()
        ):
            options["pos_label"] = classes[1]
    else:
        method = "predict_proba" if _rewards_probabilities(metric, y, classes) else "predict"
    return metrics.make_scorer(metric, response_method=method, **options)


def _unwrapped(metric: Any) -> Any:
    return metric.func if isinstance(metric, partial) else metric


def _rewards_probabilities(metric: Callable[..., float], y: Any, classes: Array) -> bool:
    """Whether it rates trial probabilities above the labels that they round to.

    Ranking metrics and proper scoring rules do. A metric of labels fails, or rates them lower.
    """
    codes = class_codes(y, len(y), classes)
    rows, proba = np.arange(len(codes)), np.zeros((len(codes), len(classes)))
    true_proba = np.resize(_TRIAL_PROBA, len(codes))[np.argsort(np.argsort(codes, kind="stable"))]
    proba[rows, codes], proba[rows, (codes + 1) % len(classes)] = true_proba, 1 - true_proba

    def rating(answers: Array) -> float:
        with warnings.catch_warnings(action="ignore"):
            try:
                return float(metric(y, answers))
            except IndexError, KeyError, TypeError, ValueError:
                return np.nan

    soft = rating(proba[:, 1] if len(classes) == 2 else proba)
    hard, perfect = rating(classes[proba.argmax(axis=1)]), rating(classes[codes])
    if not np.isfinite(hard):
        return bool(np.isfinite(soft))
    return (soft - hard) * (perfect - hard) > 0


class _Stage:
    """Stands for the model up to one round, and answers for X alone, as a scorer needs."""

    def __init__(self, model: Any, X: Any) -> None:
        self._model, self._X = model, X
        self._stages: dict[str, Iterator[tuple[int, Array]]] = {}
        self._latest: dict[str, tuple[int, Array]] = {}
        if is_classifier(model):
            self.classes_ = model.classes_

    def rounds(self) -> Iterator[None]:
        for number, predicted in enumerate(self._model.staged_predict(self._X)):
            self._round, self._predicted = number, predicted
            yield

    def predict(self, X: Any) -> Array:
        return np.asarray(self._predicted)

    def predict_proba(self, X: Any) -> Array:
        return self._answers("staged_predict_proba")

    def decision_function(self, X: Any) -> Array:
        scores = self._answers("staged_decision_function")
        return scores.ravel() if scores.size == len(scores) else scores

    def _answers(self, method: str) -> Array:
        if method not in self._stages:
            self._stages[method] = enumerate(getattr(self._model, method)(self._X))
            self._latest[method] = next(self._stages[method])
        while self._latest[method][0] < self._round:
            self._latest[method] = next(self._stages[method])
        return self._latest[method][1]

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)
