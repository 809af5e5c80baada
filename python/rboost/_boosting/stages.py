"""A model's scores after each of its rounds, at a cost linear in the rounds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base import Array
from .._core import Link, Model, RunningMedian
from .foreign_model import ForeignModel

type Rounds = Model | ForeignModel

# The engine answers for many rounds in one call; this bounds the answer to 16 MB.
_SCORES_PER_CALL = 2**21


class Stage(NamedTuple):
    """The (rows, outputs) scores of a model, and what turns them into predictions."""

    scores: Array
    link: Link
    temperature: float

    def predictions(self) -> Array:
        return self.link.apply(self.scores, self.temperature)


class RunningScores:
    """Follows fixed rows through a model that may grow. `offsets` are added to the base."""

    def __init__(self, x: Any, n_rows: int, n_threads: int, offsets: Array | None) -> None:
        self._x, self._n_rows, self._n_threads = x, n_rows, n_threads
        self._scores: Any = 0.0 if offsets is None else offsets
        self._median = RunningMedian(n_rows)
        self._n_rounds = 0

    def advance(self, model: Rounds) -> Iterator[Stage]:
        """A stage for each round of `model` that has not been seen yet.

        The next stage writes over its scores.
        """
        link, temperatures, base = model.link, model.temperatures, model.base
        weights = model.tree_weights if model.combine == "median" else None
        if self._n_rounds == 0:
            self._scores = np.zeros((self._n_rows, len(base))) + self._scores + base
        step = max(1, _SCORES_PER_CALL // (self._n_rows * len(base)))
        for start in range(self._n_rounds, model.n_rounds, step):
            stop = min(start + step, model.n_rounds)
            answers = model.round_scores(self._x, start, stop, self._n_threads)
            for number, answer in enumerate(answers, start):
                if weights is None:
                    self._scores += answer
                    scores = self._scores
                else:
                    scores = self._median.add(answer.ravel(), weights[number])[:, np.newaxis]
                self._n_rounds = number + 1
                yield Stage(scores, link, temperatures[number])
