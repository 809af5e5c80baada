"""Each row's class probabilities, from a model that did not train on it."""

from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe
from scipy import sparse
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from .._bagging import RandomForestClassifier
from .._combine.bagged import has_out_of_bag, out_of_bag_answers, with_out_of_bag
from .._combine.held_out import fold_rows
from .._input.answers import class_scores, spread
from .._input.tables import open_table
from .._interop import estimator_type
from .._types import Array
from ._folds import deal_folds
from ._votes import softmax

_N_FOLDS = 10
# Probabilities that were saved with two decimals add up to 1 only roughly.
_SUM_TOLERANCE = 0.05


def unseen_probabilities(estimator: Any, X: Any, classes: Array, codes: Array) -> Array:
    """Out of bag where the estimator allows it, and else from folds."""
    if estimator is None:
        return _default_probabilities(X, classes, codes)
    if estimator_type(estimator) != "classifier":
        raise ValueError(f"estimator must be a classifier or a pipeline; got {estimator!r}.")
    if has_out_of_bag(estimator):
        return out_of_bag_answers(with_out_of_bag(estimator).fit(X, classes[codes]))
    proba = np.zeros((len(codes), len(classes)))
    rows = np.random.RandomState(0).permutation(len(codes))
    for test in deal_folds(rows, codes[rows], _N_FOLDS):
        train = np.delete(np.arange(len(codes)), test)
        if np.ptp(codes[train]) == 0:
            proba[test, codes[train[0]]] = 1
            continue
        X_train, X_test = fold_rows(estimator, X, train, test)
        model = clone(estimator)
        model.fit(X_train, classes[codes[train]])
        proba[test] = spread(_class_proba(model, X_test), model.classes_, classes)
    return proba


def _class_proba(model: Any, X: Any) -> Array:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    if hasattr(model, "decision_function"):
        return softmax(class_scores(model, X))
    return np.asarray(np.asarray(model.predict(X))[:, np.newaxis] == model.classes_)


def _default_probabilities(X: Any, classes: Array, codes: Array) -> Array:
    """A forest's, unless X is sparse and linear models tell its classes apart better.

    They do on text, where the evidence is spread over many rare words. They see only which
    entries are nonzero, so counts, TF-IDF and any other weighting are the same to them.
    """
    forest = unseen_probabilities(RandomForestClassifier(random_state=0), X, classes, codes)
    block = open_table(X).block()
    if not sparse.issparse(block):
        return forest
    words = TfidfTransformer().fit_transform(sparse.csr_array(block) != 0)
    first, second = (
        unseen_probabilities(model, words, classes, codes)
        for model in (LogisticRegression(max_iter=1000), MultinomialNB())
    )
    return max(forest, (first + second) / 2, key=lambda proba: _mean_auc(proba, codes))


def _mean_auc(proba: Array, codes: Array) -> float:
    """Each class's AUC against the rest, weighted by its rows."""
    ranks = rankdata(np.nan_to_num(proba), axis=0)[np.arange(len(codes)), codes]
    size = np.bincount(codes)[codes]
    return float(np.mean((ranks - (size + 1) / 2) / (len(codes) - size)))


def read_probabilities(probabilities: Any, classes: Array, n_rows: int) -> Array:
    """The user's own, checked, with a column per class."""
    try:
        proba = np.array(np.asarray(probabilities), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"probabilities must be a table of numbers: {error}.") from error
    if proba.shape == (n_rows,) and len(classes) == 2:
        proba = np.column_stack([1 - proba, proba])
    if proba.shape != (n_rows, len(classes)):
        raise ValueError(
            f"probabilities must have a row for each of the {n_rows} labels and a column for each "
            f"of the {len(classes)} classes in y; its shape is {proba.shape}."
        )
    if is_into_dataframe(probabilities):
        names = list(map(str, open_table(probabilities).labels or ()))
        wanted = list(map(str, classes.tolist()))
        if sorted(names) == sorted(wanted):
            proba = proba[:, [names.index(name) for name in wanted]]
    is_sound = (proba >= 0).all(axis=1) & (np.abs(proba.sum(axis=1) - 1) <= _SUM_TOLERANCE)
    is_sound |= np.isnan(proba).all(axis=1)
    if not is_sound.all():
        row = int(is_sound.argmin())
        raise ValueError(
            f"Each row of probabilities must be from 0 to 1 and add up to 1; row {row} is "
            f"{np.array2string(proba[row], threshold=10)}."
        )
    return proba
