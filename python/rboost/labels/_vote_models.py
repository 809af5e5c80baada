"""The ways to turn votes into each item's class probabilities."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._combine.ranking import leaders
from ._annotators import Priors, Records
from ._held_out import Fit, HeldOut
from ._votes import Floats, Votes, softmax

_MAX_ROUNDS = 100
# Rounds end once the average item's probabilities move by less than this in all.
_TOLERANCE = 5e-3
# Pulls an annotator towards the crowd. Without it, one with a few votes looks infallible.
_ACCURACY_PRIOR_VOTES = 4.0
_JUST_BEHIND = 0.99
# An annotator at or below chance still breaks ties, so the winner is a label that someone gave.
_LEAST_WEIGHT = 1e-3


def majority(votes: Votes) -> Floats:
    """Each class's fraction of the item's votes."""
    return votes.tracker() / votes.annotators_per_item[:, None]


def weighted(votes: Votes) -> Floats:
    """A vote counts as the log-odds of its annotator's estimated accuracy against chance."""
    n_wrong_classes = max(len(votes.classes) - 1, 1)

    def update(truth: Floats) -> Floats:
        right, total = votes.right_and_total(votes.checked_counts(truth))
        crowd = (right.sum() + 2) / (total.sum() + 3)
        accuracy = (right + _ACCURACY_PRIOR_VOTES * crowd) / (total + _ACCURACY_PRIOR_VOTES)
        weights = np.log(n_wrong_classes * accuracy / (1 - accuracy))
        return softmax(votes.tracker(np.maximum(weights, _LEAST_WEIGHT)))

    return _settle(update, majority(votes))


def dawid_skene(votes: Votes) -> Floats:
    """Expectation-maximisation over class frequencies and a confusion matrix per annotator.

    Held-out votes decide how far the annotators are told apart, and how sure the result is.
    """
    vote_fractions, held_out = majority(votes), HeldOut(votes)
    if len(votes.classes) == 1:
        return vote_fractions
    fit = _fit(votes, Priors(), vote_fractions)
    if (priors := held_out.priors(fit)) != Priors():
        fit = _fit(votes, priors, vote_fractions)
    return _favour_named_classes(held_out.calibrated(fit, priors), vote_fractions > 0, votes, fit)


def _fit(votes: Votes, priors: Priors, start: Floats) -> Fit:
    def step(truth: Floats) -> Fit:
        evidence = np.log(Records(votes, truth).chances(priors)).T
        scores = votes.table @ evidence
        scores += np.log(np.einsum("ik->k", truth) + 1)
        return Fit(evidence, scores, softmax(scores))

    return step(_settle(lambda truth: step(truth).truth, start.copy()))


def _favour_named_classes(
    probabilities: Floats, is_named: NDArray[np.bool_], votes: Votes, fit: Fit
) -> Floats:
    """Where a class that nobody named leads by its frequency alone, it is put just behind.

    Otherwise a class that is rarer than the annotators' errors would vanish from the labels.
    """
    rows = np.flatnonzero(~(leaders(probabilities) <= is_named).all(axis=1))
    rows = rows[is_named[rows, (votes.table[rows] @ fit.evidence).argmax(axis=1)]]
    chosen, is_named = probabilities[rows], is_named[rows]
    limit = _JUST_BEHIND * (chosen * is_named).max(axis=1, keepdims=True)
    chosen = np.where(is_named, chosen, np.minimum(chosen, limit))
    probabilities[rows] = chosen / chosen.sum(axis=1, keepdims=True)
    return probabilities


def _settle(update: Callable[[Floats], Floats], truth: Floats) -> Floats:
    for _ in range(_MAX_ROUNDS):
        previous, truth = truth, update(truth)
        previous -= truth
        if np.abs(previous, out=previous).sum() < _TOLERANCE * len(truth):
            break
    return truth


METHODS: dict[str, Callable[[Votes], Floats]] = {
    "dawid_skene": dawid_skene,
    "majority": majority,
    "weighted": weighted,
}
