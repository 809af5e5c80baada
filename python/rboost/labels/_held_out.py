"""Settings of the vote model, chosen by how well each vote is predicted from all the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from ._annotators import POOLED, Priors, Records
from ._votes import Floats, Votes, softmax

_STRENGTHS = (POOLED, 64.0, 16.0, 4.0, 1.0)
_TEMPERATURES = (1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0)
# A gain too small to show in a sample of this size is too small to matter.
_MOST_VOTES = 20_000
_MOST_CELLS = 2**20
_NEWTON_STEPS = 3


@dataclass(frozen=True)
class Fit:
    """`evidence` is (answers, classes): the log chances. `scores` adds those up per item, with
    the logs of the class frequencies, and `truth` is their softmax.
    """

    evidence: Floats
    scores: Floats
    truth: Floats


class HeldOut:
    """A sample of the votes on items that someone else labelled too."""

    def __init__(self, votes: Votes) -> None:
        table = votes.table
        items = np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))
        # Of an annotator's conflicting votes on an item, none is independent of the rest.
        chosen = np.flatnonzero((table.data == 1) & (votes.annotators_per_item[items] > 1))
        most = min(_MOST_VOTES, _MOST_CELLS // len(votes.classes))
        if len(chosen) > most:
            chosen = np.sort(np.random.RandomState(0).choice(chosen, most, replace=False))
        self._votes, self._items, self._answers = votes, items[chosen], table.indices[chosen]

    def priors(self, fit: Fit) -> Priors:
        """The priors, one after the other. `fit` must count all annotators alike: otherwise a
        vote would come back through its annotator's weight on other items, and vouch for itself.
        """
        records = Records(self._votes, fit.truth, self._answers, self._items)
        beliefs = softmax(self._scores_without_the_vote(fit).T).T

        def choose(priors: Priors, name: str, chances: Callable[[Priors], Floats]) -> Priors:
            options = [replace(priors, **{name: strength}) for strength in _STRENGTHS]
            logs = [np.log((beliefs * chances(option)).sum(axis=0)) for option in options]
            best = int(np.argmax([candidate.sum() for candidate in logs]))
            return options[best if self._is_clear(logs[best] - logs[0]) else 0]

        priors = Priors()
        for name in ("accuracy", "mistakes", "crowd"):
            priors = choose(priors, name, records.expected)
        expected = records.expected(priors)
        return choose(priors, "confusion", lambda option: records.personal(expected, option))

    def calibrated(self, fit: Fit, priors: Priors) -> Floats:
        """The fit's probabilities, in the same order but less sure where annotators err together.

        A vote is predicted by a mixture: the model, with its scores divided by a temperature; the
        class that those scores point to, since tempered scores already hold some of the noise;
        and a copy of another vote on the item. A crowd that copies follows the item's looks, and
        not its class, so that fraction of the probability is spread evenly.
        """
        votes, items = self._votes, self._items
        chances = Records(votes, fit.truth, self._answers, items).chances(priors)
        scores, labels = self._scores_without_the_vote(fit), votes.answer_label[self._answers]
        copies = (votes.tracker()[items, labels] - 1) / (votes.annotators_per_item[items] - 1)
        plain = np.log((softmax(scores.T).T * chances).sum(axis=0))

        best, mixture = (plain, 1.0, 0.0), np.array([0.8, 0.1, 0.1])
        for temperature in _TEMPERATURES:
            beliefs = softmax(scores.T / temperature).T
            named = beliefs[labels, np.arange(len(labels))]
            parts = np.array([(beliefs * chances).sum(axis=0), named, copies])
            mixture = _mixture_weights(parts, mixture)
            logs = np.log(mixture @ parts)
            if logs.sum() > best[0].sum():
                best = logs, temperature, mixture[-1]
            elif temperature > 1:
                break
        logs, temperature, copied = best
        if not self._is_clear(logs - plain):
            return fit.truth
        tempered = softmax(fit.scores / temperature)
        return np.asarray((1 - copied) * tempered + copied / len(votes.classes))

    def _scores_without_the_vote(self, fit: Fit) -> Floats:
        """(classes, votes)"""
        vote_evidence = fit.evidence.T.take(self._answers, axis=1)
        return np.asarray(fit.scores.T.take(self._items, axis=1) - vote_evidence)

    def _is_clear(self, gains: Floats) -> bool:
        """Whether a gain in log-likelihood passes its standard error by at least 1."""
        # The votes on one item predict each other, so the items are the independent units.
        per_item = np.bincount(self._items, gains)
        return bool(per_item.sum() > np.linalg.norm(per_item) + 1)


def _mixture_weights(parts: Floats, mixture: Floats) -> Floats:
    """The likeliest mixture of the rows of `parts`, by Newton steps that keep weights positive."""
    for _ in range(_NEWTON_STEPS):
        # The last row, with the last target, holds the weights' sum away from zero.
        system = np.column_stack([parts / (mixture @ parts) - 2, np.ones(len(parts))]).T
        step, _ = nnls(system, np.arange(len(system)) == len(system) - 1)
        mixture = 0.1 * mixture + 0.9 * step / step.sum()
    return mixture
