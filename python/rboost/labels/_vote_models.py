"""The ways to turn votes into each item's class probabilities."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ._votes import Votes

type _Floats = NDArray[np.float64]

_MAX_ROUNDS = 100
# Rounds end once the average item's probabilities move by less than this in all.
_TOLERANCE = 5e-3
# Keeps logarithms finite: no answer is ever impossible.
_TRACE = 1e-6
# Both priors pull an annotator towards the crowd. Without them, one with a few votes looks
# infallible, and on sparse annotations the models lose to a plain majority.
_ACCURACY_PRIOR_VOTES = 4.0
_CONFUSION_PRIOR = 5.0
# An annotator at or below chance still breaks ties, so the winner is a label that someone gave.
_LEAST_WEIGHT = 1e-3


def majority(votes: Votes) -> _Floats:
    """Each class's share of the item's votes."""
    return votes.tally() / votes.annotators_per_item[:, None]


def weighted(votes: Votes) -> _Floats:
    """A vote counts as the log-odds of its annotator's estimated accuracy against chance."""
    n_wrong_classes = max(len(votes.classes) - 1, 1)

    def update(truth: _Floats) -> _Floats:
        right, total = votes.right_and_total(votes.checked_counts(truth))
        crowd = (right.sum() + 2) / (total.sum() + 3)
        accuracy = (right + _ACCURACY_PRIOR_VOTES * crowd) / (total + _ACCURACY_PRIOR_VOTES)
        weights = np.log(n_wrong_classes * accuracy / (1 - accuracy))
        return _softmax(votes.tally(np.maximum(weights, _LEAST_WEIGHT)))

    return _settle(update, majority(votes))


def dawid_skene(votes: Votes) -> _Floats:
    """Expectation-maximisation over class frequencies and a confusion matrix per annotator."""
    n_classes = len(votes.classes)
    votes_per_annotator = votes.annotators_per_item.sum() / len(votes.annotators)
    prior_votes = _CONFUSION_PRIOR * n_classes / votes_per_annotator
    by_answer = votes.table.T

    def update(truth: _Floats) -> _Floats:
        counts = by_answer @ truth
        crowd = np.full((n_classes, n_classes), _TRACE)
        np.add.at(crowd, votes.answer_label, counts)
        class_totals = crowd.sum(axis=0)
        annotator_totals = votes.per_annotator(counts) + prior_votes
        counts += (prior_votes * crowd / class_totals)[votes.answer_label]
        counts /= annotator_totals[votes.answer_annotator]
        scores = votes.table @ np.log(counts, out=counts)
        scores += np.log(np.einsum("ik->k", truth) + _TRACE)
        return _softmax(scores)

    return _settle(update, majority(votes))


def _settle(update: Callable[[_Floats], _Floats], truth: _Floats) -> _Floats:
    for _ in range(_MAX_ROUNDS):
        previous, truth = truth, update(truth)
        previous -= truth
        if np.abs(previous, out=previous).sum() < _TOLERANCE * len(truth):
            break
    return truth


def _softmax(scores: _Floats) -> _Floats:
    # With a few classes, reducing along the rows of the transpose is several times faster.
    by_class = np.ascontiguousarray(scores.T)
    by_class -= by_class.max(axis=0)
    np.exp(by_class, out=by_class)
    by_class /= by_class.sum(axis=0)
    return by_class.T


METHODS: dict[str, Callable[[Votes], _Floats]] = {
    "dawid_skene": dawid_skene,
    "majority": majority,
    "weighted": weighted,
}
