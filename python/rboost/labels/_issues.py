"""Wrong labels, found by the trees that did not train on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._bagging import RandomForestClassifier
from .._base import Array
from .._combine.bagged import has_out_of_bag, out_of_bag_answers, with_out_of_bag
from .._combine.ranking import TIE_TOLERANCE, best_per_group
from .._input import read_labels
from .._input.rows import count_rows
from ._frames import Backend, to_frame

# Added to both shares of a score, so that among labels without a vote the strongest rival leads.
_SMOOTHING = 0.01
# Added to the count of each pair of classes, so that a mistake seen once or twice is no pattern.
_PRIOR_ROWS = 5.0


@dataclass(frozen=True, eq=False)
class LabelIssues:
    """The result of `find_label_issues`, with an entry per row of X.

    Attributes
    ----------
    score : ndarray of shape (n_rows,)
        From 0 to 1, higher is more suspect: the strongest other class's votes against those for
        the given label, counting more if that class is often given this label. NaN for a row that
        every tree drew.
    suggested : ndarray of shape (n_rows,)
        The class with the most votes; the given label unless another beats it.
    flagged : ndarray of shape (n_rows,)
        The most suspect rows of each given label, as many as are estimated to be wrong.
    given : ndarray of shape (n_rows,)
        The labels in y.
    probabilities : ndarray of shape (n_rows, n_classes)
        The shares of the out-of-bag votes.
    classes : ndarray of shape (n_classes,)
    """

    score: Array
    suggested: Array
    flagged: Array
    given: Array
    probabilities: Array
    classes: Array

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """`given`, `suggested`, `score` and `flagged`, as a frame of pandas, polars or pyarrow."""
        names = ("given", "suggested", "score", "flagged")
        return to_frame({name: getattr(self, name) for name in names}, backend)


def find_label_issues(X: Any, y: Any, *, estimator: Any = None) -> LabelIssues:
    """Rank the rows by how much a forest's out-of-bag votes contradict their labels.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
        The labels to check, of two classes or more.
    estimator : bagged classifier, default=None
        A copy is fitted once, and must have `bootstrap=True`. None is
        `RandomForestClassifier(random_state=0)`.

    Returns
    -------
    LabelIssues
    """
    if estimator is None:
        estimator = RandomForestClassifier(random_state=0)
    if not (hasattr(estimator, "fit") and is_classifier(estimator) and has_out_of_bag(estimator)):
        raise ValueError(
            "estimator must be a forest or bagging classifier with bootstrap=True (and, if it is "
            f"scikit-learn's, without class_weight); got {estimator!r}."
        )
    targets = read_labels(y, count_rows(X))
    classes, labels = targets.classes[0], targets.as_given()
    if len(classes) < 2:
        raise ValueError("y has only one class, so no label can be told from another.")
    shares = out_of_bag_answers(with_out_of_bag(estimator).fit(X, labels))

    given = targets.values[:, 0]
    rows = np.arange(len(given))
    own = shares[rows, given]
    shares[rows, given] = -np.inf
    rival = shares.argmax(axis=1)
    against = shares[rows, rival]
    shares[rows, given] = own

    suggested = np.where(against > own, rival, given)
    joint = _estimate_joint(shares, given, suggested)
    evidence = (against + _SMOOTHING) * _mistake_factors(joint)[given, rival]
    score = evidence / (evidence + own + _SMOOTHING)
    outvoted = np.flatnonzero(against > own)
    n_wrong = np.rint(joint.sum(axis=1) - joint.diagonal())
    flagged = np.zeros(len(given), dtype=bool)
    flagged[outvoted[best_per_group(score[outvoted], given[outvoted], n_wrong)]] = True
    return LabelIssues(score, classes[suggested], flagged, labels, shares, classes)


def _estimate_joint(shares: Array, given: Array, suggested: Array) -> Array:
    """Rows per [given, true] class, after confident learning (Northcutt, Jiang and Chuang 2021).

    A vote is confident if the winner has at least the share that its own rows get on average.
    A label is taken to be wrong as often as the confident votes on its rows say.
    """
    rows, n_classes = np.arange(len(given)), shares.shape[1]
    own = shares[rows, given]
    n_voted_on = np.bincount(given, ~np.isnan(own), n_classes)
    usual_share = np.bincount(given, np.nan_to_num(own), n_classes) / np.maximum(n_voted_on, 1)
    # A mean of equal shares can round to just above them.
    is_confident = shares[rows, suggested] >= usual_share[suggested] * (1 - TIE_TOLERANCE)
    pairs = np.bincount(given * n_classes + suggested, is_confident, n_classes**2)
    counts = pairs.reshape(n_classes, n_classes)
    return np.asarray(counts * (n_voted_on / np.maximum(counts.sum(axis=1), 1))[:, np.newaxis])


def _mistake_factors(joint: Array) -> Array:
    """Per [given, true] class, how much likelier that mistake is than the average one.

    The square root halves the evidence, since classes that merely overlap look like mistakes too.
    """
    rates = joint + _PRIOR_ROWS
    rates /= rates.sum(axis=0)
    mean = (rates.sum() - rates.trace()) / (rates.size - len(rates))
    return np.asarray(np.sqrt(rates / mean))
