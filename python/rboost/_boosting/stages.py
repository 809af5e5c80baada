"""A model's scores after each of its rounds, at a cost linear in the rounds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core import Link, Model, RunningMedian, calibrated
from .._types import Array
from .foreign_model import ForeignModel

type Rounds = Model | ForeignModel

# The engine answers for many rounds in one call; this bounds the answer to 16 MB.
_SCORES_PER_CALL = 2**21


def rebased(rounds: Rounds, base: Array, temperatures: Array) -> Rounds:
    """The same members with another base and other temperatures."""
    if isinstance(rounds, Model):
        return calibrated(rounds, base.tolist(), temperatures.tolist())
    return replace(rounds, base=base, temperatures=temperatures)


class Stage(NamedTuple):
    """The (rows, outputs) scores of a model, and what turns them into predictions."""

    scores: Array
    link: Link
    temperature: float

    def predictions(self) -> Array:
        return self.link.apply(self.scores, self.temperature)

    def labels(self, classes: Array) -> Array:
        return classes.take(self.predictions().argmax(axis=1))


class RunningScores:
    """Follows fixed rows through a model that may grow. `offsets` are added to the base."""

    def __init__(self, x: Any, n_rows: int, n_threads: int, offsets: Array | None) -> None:
        self._x, self._n_rows, self._n_threads = x, n_rows, n_threads
        self._scores: Any = 0.0 if offsets is None else offsets
        self._median = RunningMedian(n_rows)
        self._n_rounds = 0

    def advance(self, model: Rounds, bases: Array | None = None) -> Iterator[Stage]:
        """A stage for each round of `model` that has not been seen yet.

        `bases` has each round's base, if they differ. The next stage writes over a stage's scores.
        """
        link, temperatures, base = model.link, model.temperatures, model.base
        weights = model.tree_weights if model.combine == "median" else None
        if self._n_rounds == 0:
            fixed = base if bases is None else 0.0
            self._scores = np.zeros((self._n_rows, len(base))) + self._scores + fixed
        step = max(1, _SCORES_PER_CALL // (self._n_rows * len(base)))
        for start in range(self._n_rounds, model.n_rounds, step):
            stop = min(start + step, model.n_rounds)
            answers = model.round_scores(self._x, start, stop, self._n_threads)
            for number, answer in enumerate(answers, start):
                if weights is None:
                    self._scores += answer
                    scores = self._scores if bases is None else self._scores + bases[number]
                else:
                    scores = self._median.add(answer.ravel(), weights[number])[:, np.newaxis]
                self._n_rounds = number + 1
                yield Stage(scores, link, temperatures[number])
