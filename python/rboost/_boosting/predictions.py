"""What a boosted classifier or regressor answers, after its last round or after each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score

from .._base import LogProbaMixin
from .._input import read_weights
from .._input.weights import scaled
from .._types import Array
from .base import Boosted


class BoostedClassifier(LogProbaMixin, ClassifierMixin, Boosted):
    def predict(self, X: Any) -> Array:
        """The class with the largest `predict_proba`; the first in `classes_` if several tie."""
        fitted = self._fitted
        if fitted.engine_predicts:
            return fitted.predict_labels(X, self.n_jobs)
        return fitted.last_stage(X, self.n_jobs).labels(fitted.classes[0])

    def predict_proba(self, X: Any) -> Any:
        """Each class's probability, in the order of `classes_`."""
        fitted = self._fitted
        if fitted.engine_predicts:
            return fitted.predict_proba(X, self.n_jobs)
        return fitted.last_stage(X, self.n_jobs).predictions()

    def decision_function(self, X: Any) -> Array:
        """A score per class; for two classes, one score that is positive for the second."""
        fitted = self._fitted
        return fitted.decisions(fitted.last_stage(X, self.n_jobs).scores)

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """`predict_proba` after each round."""
        return (stage.predictions() for stage in self._fitted.stages(X, self.n_jobs))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        fitted = self._fitted
        return (stage.labels(fitted.classes[0]) for stage in fitted.stages(X, self.n_jobs))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The accuracy after each round."""
        truth = weights = None
        for labels in self.staged_predict(X):
            if truth is None:
                truth = self._read_targets(y, len(labels), warn_if_column=False).as_given()
                weights = scaled(read_weights(sample_weight, len(labels)))
            yield float(np.average(labels == truth, weights=weights))


class BoostedRegressor(RegressorMixin, Boosted):
    def predict(self, X: Any) -> Array:
        """The predicted value of each row."""
        fitted = self._fitted
        if fitted.engine_predicts:
            return fitted.predict_values(X, self.n_jobs)
        return fitted.last_stage(X, self.n_jobs).scores.ravel()

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return (stage.scores.flatten() for stage in self._fitted.stages(X, self.n_jobs))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """R² after each round."""
        stages = self.staged_predict(X)
        return (float(r2_score(y, values, sample_weight=sample_weight)) for values in stages)
