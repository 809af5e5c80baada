"""How likely each annotator is to give an answer, were each class the true one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._votes import Floats, Votes

# A prior this strong leaves the counts no say.
POOLED = np.inf


@dataclass(frozen=True)
class Priors:
    """The strength, in votes, with which each estimate is pulled towards a simpler one.

    An annotator's `accuracy` is pulled towards the crowd's. A class's fraction of the `mistakes` is
    pulled towards an even fraction, and the `crowd`'s confusion matrix towards those fractions. An
    annotator's `confusion` matrix is pulled towards the crowd's, scaled to their own accuracy.
    """

    accuracy: float = POOLED
    mistakes: float = POOLED
    crowd: float = POOLED
    confusion: float = POOLED


class Records:
    """The counts behind some answers, or all, if the items' class probabilities are `truth`.

    With `items`, each answer stands for its vote on that item, which is left out of its counts.
    Tables are (classes, answers).
    """

    def __init__(
        self,
        votes: Votes,
        truth: Floats,
        answers: NDArray[np.intp] | None = None,
        items: NDArray[np.intp] | None = None,
    ) -> None:
        if answers is None:
            answers = np.arange(len(votes.answer_label))
        annotator, label = votes.answer_annotator[answers], votes.answer_label[answers]
        counts = votes.checked_counts(truth)
        crowd = votes.per_label(counts)
        right, total = votes.right_and_total(counts)
        left_out = np.zeros((len(crowd), 1)) if items is None else truth.T.take(items, axis=1)

        self._is_named = label == np.arange(len(crowd))[:, None]
        left_out_right = left_out * self._is_named
        self._mean = float((right.sum() + 2) / (total.sum() + 3))
        self._right = right[annotator] - left_out_right.sum(axis=0)
        self._total = total[annotator] - left_out.sum(axis=0)
        self._label, self._left_out_mistake = (
            label,
            left_out.sum(axis=0) - left_out_right.sum(axis=0),
        )
        self._mistakes = crowd.sum(axis=1) - crowd.diagonal()
        self._openings = crowd.sum() - crowd.sum(axis=0)
        self._crowd = crowd.T.take(label, axis=1) - left_out
        self._crowd_right = crowd.diagonal()[:, None] - left_out_right
        self._crowd_total = crowd.sum(axis=0)[:, None] - left_out
        self._counts = counts.T.take(answers, axis=1) - left_out
        self._class_total = votes.per_annotator(counts).T.take(annotator, axis=1) - left_out

    def chances(self, priors: Priors) -> Floats:
        """The chance of each answer under each true class."""
        return self.personal(self.expected(priors), priors)

    def expected(self, priors: Priors) -> Floats:
        """The chances for someone of the annotator's accuracy who errs as the crowd does."""
        mean, is_named = self._mean, self._is_named
        accuracy = _shrunk(self._right, self._total, mean, priors.accuracy)
        spread = self._spread(priors.mistakes)
        if priors.crowd == POOLED:
            return np.where(is_named, accuracy, (1 - accuracy) * spread)
        plain = np.where(is_named, mean, (1 - mean) * spread)
        crowd = _shrunk(self._crowd, self._crowd_total, plain, priors.crowd)
        recall = _shrunk(self._crowd_right, self._crowd_total, mean, priors.crowd)
        odds = accuracy / (1 - accuracy) * (1 - mean) / mean
        return np.asarray(crowd * np.where(is_named, odds, 1) / (1 + recall * (odds - 1)))

    def personal(self, expected: Floats, priors: Priors) -> Floats:
        """The `expected` chances, moved towards the annotator's own confusion matrix."""
        return _shrunk(self._counts, self._class_total, expected, priors.confusion)

    def _spread(self, strength: float) -> Floats | float:
        """The chance that a mistake about each class names the answer's label."""
        even = 1 / (len(self._mistakes) - 1)
        if strength == POOLED:
            return even
        mistakes = self._mistakes + strength
        openings = self._openings + strength / (even * (1 - self._mean))
        rates = mistakes / openings
        named = (mistakes[self._label] - self._left_out_mistake) / openings[self._label]
        others = rates.sum() - rates[self._label] + named - rates[:, None]
        return np.asarray(named / np.where(self._is_named, named, others))


def _shrunk(part: Floats, whole: Floats, prior: Floats | float, strength: float) -> Floats:
    if strength == POOLED:
        return np.asarray(prior)
    return (part + strength * prior) / (whole + strength)
