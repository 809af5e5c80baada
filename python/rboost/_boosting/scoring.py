"""Follows a growing histogram booster with one of scikit-learn's scorers, or the user's."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import get_tags

from .._input.rows import take_rows
from .._types import Array
from .rows import Rows
from .stages import Stage

# As in scikit-learn, a scorer sees only so many of the training rows.
_MOST_TRAINING_ROWS = 10_000


class ScoreCurve:
    """A scorer's verdict on fixed rows, each time that it is shown their scores."""

    def __init__(self, scoring: Any, estimator: Any, rows: Rows, seed: int | None = None) -> None:
        """With a `seed`, the rows are the training rows, of which a sample is scored."""
        self.values: list[float] = []
        self._positions: Array | slice = slice(None)
        if seed is not None and len(rows) > _MOST_TRAINING_ROWS:
            self._positions = np.sort(rows.drawn(_MOST_TRAINING_ROWS, seed))
            rows = rows.select(self._positions)
        self._estimator, self._classes = estimator, rows.targets.classes
        if scoring is None:
            scoring = "accuracy" if self._classes else "r2"
        self._scorer, self._y = get_scorer(scoring), rows.targets.as_given()
        self._weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        # A scorer with a name only hands X back to the model, so it needs no copy of the rows.
        self._X = rows.source
        if callable(scoring) and rows.index is not None:
            self._X = take_rows(rows.source, rows.index)

    def add(self, stage: Stage, build_model: Callable[[], Any]) -> None:
        stage = stage._replace(scores=stage.scores[self._positions])
        model = _ModelSoFar(self._estimator, self._classes, self._X, stage, build_model)
        self.values.append(float(self._scorer(model, self._X, self._y, **self._weights)))


class _ModelSoFar:
    """Answers for X from its known scores, and leaves all else to a real model of these rounds."""

    def __init__(
        self, estimator: Any, classes: list[Array], X: Any, stage: Stage, build: Callable[[], Any]
    ) -> None:
        self._estimator, self._X, self._stage, self._build = estimator, X, stage, build
        self._answers: dict[str, Callable[[], Array]] = {
            "predict": lambda: stage.predictions().ravel()
        }
        if classes:
            self.classes_ = classes[0]
            self._answers = {
                "predict": lambda: stage.labels(classes[0]),
                "predict_proba": stage.predictions,
                "decision_function": lambda: (
                    stage.scores.ravel() if len(classes[0]) == 2 else stage.scores
                ),
            }

    @cached_property
    def _model(self) -> Any:
        return self._build()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in self._answers:
            return getattr(self._model, name)

        def answer(X: Any, **keywords: Any) -> Any:
            if X is self._X and not keywords:
                return self._answers[name]()
            return getattr(self._model, name)(X, **keywords)

        # scikit-learn reads a method's name to tell how to treat its result.
        answer.__name__ = name
        return answer

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._estimator)
