"""Wrong labels, found by models that did not train on them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from .._combine.ranking import TIE_TOLERANCE, best_per_group
from .._input import read_labels
from .._input.rows import num_samples
from .._types import Array
from ._frames import Backend, to_frame
from ._unseen import read_probabilities, unseen_probabilities

# Added to both parts of a score, so that among labels without a vote the strongest rival leads.
_SMOOTHING = 0.01
# Added to the count of each pair of classes, so that a mistake seen once or twice is no pattern.
_PRIOR_ROWS = 5.0
# A rare label is outvoted even where it is right. It stands if its odds against the rival are this
# many times those of the two classes' sizes.
_SUPPORTING_LIFT = 2.0


@dataclass(frozen=True, eq=False)
class LabelIssues:
    """The result of `find_label_issues`, with an entry per row of X.

    Attributes
    ----------
    score : ndarray of shape (n_rows,)
        From 0 to 1, higher is more suspect: the strongest other class's probability against the
        given label's, counting more if that class is often given this label. NaN for a row without
        probabilities, such as one that every tree drew.
    suggested : ndarray of shape (n_rows,)
        The likeliest class; the given label unless another beats it.
    flagged : ndarray of shape (n_rows,)
        The most suspect rows of each given label, as many as are estimated to be wrong.
    given : ndarray of shape (n_rows,)
        The labels in y.
    probabilities : ndarray of shape (n_rows, n_classes)
        From a model that did not train on the row.
    classes : ndarray of shape (n_classes,)
    """

    score: Array
    suggested: Array
    flagged: Array
    given: Array
    probabilities: Array
    classes: Array
    _index: Any = field(default=None, repr=False)

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """`given`, `suggested`, `score` and `flagged`, as a frame of pandas, polars or pyarrow.

        A pandas frame has the index of X, or else of y, so it can be joined to them.
        """
        names = ("given", "suggested", "score", "flagged")
        return to_frame({name: getattr(self, name) for name in names}, backend, self._index)


def find_label_issues(
    X: Any = None, y: Any = None, *, estimator: Any = None, probabilities: Any = None
) -> LabelIssues:
    """Rank the rows by how much a model that did not train on them contradicts their labels.

    Parameters
    ----------
    X : what the estimator takes, with n_rows rows
        Not needed with `probabilities`.
    y : array-like of shape (n_rows,)
        The labels to check, of two classes or more.
    estimator : classifier or pipeline, default=None
        A forest or bag with `bootstrap=True` is fitted once and answers out of bag; any other
        is fitted on ten folds. None is `RandomForestClassifier(random_state=0)` or, where they
        tell the classes of a sparse X apart better, logistic regression and naive Bayes.
    probabilities : array-like of shape (n_rows, n_classes), default=None
        Your own held-out probabilities, in place of an estimator. The columns are the sorted
        classes, unless a frame names them. For two classes, the second's column is enough.

    Returns
    -------
    LabelIssues
    """
    if y is None or (X is None and probabilities is None):
        raise TypeError("find_label_issues needs y, and either X or probabilities.")
    if estimator is not None and probabilities is not None:
        raise ValueError("Pass either estimator or probabilities, not both.")
    targets = read_labels(y, num_samples(y if X is None else X))
    classes, given = targets.classes[0], targets.values[:, 0]
    if len(classes) < 2:
        raise ValueError("y has only one class, so no label can be told from another.")
    if probabilities is None:
        proba = unseen_probabilities(estimator, X, classes, given)
    else:
        proba = read_probabilities(probabilities, classes, len(given))

    rows = np.arange(len(given))
    given_proba = proba[rows, given]
    proba[rows, given] = -np.inf
    rival = proba.argmax(axis=1)
    against = proba[rows, rival]
    proba[rows, given] = given_proba

    suggested = np.where(against > given_proba, rival, given)
    sizes = np.bincount(given)
    has_lift = given_proba * sizes[rival] > _SUPPORTING_LIFT * against * sizes[given]
    is_excused = (against > given_proba) & has_lift
    joint = _estimate_joint(proba, given, suggested, is_excused)
    evidence = (against + _SMOOTHING) * _mistake_factors(joint)[given, rival]
    score = evidence / (evidence + given_proba + _SMOOTHING)
    outvoted = np.flatnonzero((against > given_proba) & ~is_excused)
    n_wrong = np.rint(joint.sum(axis=1) - joint.diagonal())
    flagged = np.zeros(len(given), dtype=bool)
    flagged[outvoted[best_per_group(score[outvoted], given[outvoted], n_wrong)]] = True
    index = _index_of(X, y, probabilities)
    return LabelIssues(score, classes[suggested], flagged, classes[given], proba, classes, index)


def _index_of(*inputs: Any) -> Any:
    indexed = (data for data in inputs if is_pandas_dataframe(data) or is_pandas_series(data))
    return next((data.index for data in indexed), None)


def _estimate_joint(proba: Array, given: Array, suggested: Array, is_excused: Array) -> Array:
    """Rows per [given, true] class, after confident learning (Northcutt, Jiang and Chuang 2021).

    A row is confidently of a class if it has at least the probability that the class's rows get on
    average. The given label is tried first, since a rare class is seldom the likeliest one. A
    label is taken to be wrong as often as the confident rows among its own say.
    """
    rows, n_classes = np.arange(len(given)), proba.shape[1]
    given_proba = proba[rows, given]
    n_voted_on = np.bincount(given, ~np.isnan(given_proba), n_classes)
    usual_proba = np.bincount(given, np.nan_to_num(given_proba), n_classes) / np.maximum(
        n_voted_on, 1
    )
    # A mean of equal probabilities can round to just above them.
    usual_proba *= 1 - TIE_TOLERANCE
    is_confirmed = is_excused | ((given_proba >= usual_proba[given]) & (given_proba > 0))
    is_confident = is_confirmed | (proba[rows, suggested] >= usual_proba[suggested])
    true = np.where(is_confirmed, given, suggested)
    pairs = np.bincount(given * n_classes + true, is_confident, n_classes**2)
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
