"""Which rows to label next."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.special import entr
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._bagging.votes import VotingBag
from .._base import TreeModel
from .._combine.members import is_dropped
from .._combine.ranking import relative_weights
from .._input import read_weights, take
from .._input.answers import class_scores
from .._input.columns import factorize
from .._input.rows import num_samples, take_rows
from .._parameters import is_integer
from .._types import Array


def select_queries(
    model: Any,
    X_pool: Any,
    n: int,
    strategy: Literal["margin", "entropy", "disagreement"] = "margin",
) -> Array:
    """The rows of a pool about which a model is least sure.

    Parameters
    ----------
    model : fitted estimator
    X_pool : what the model predicts from
        The rows without a label.
    n : int
        How many to select, at most the size of the pool.
    strategy : {"margin", "entropy", "disagreement"}, default="margin"
        `"margin"` takes the smallest gaps between the two likeliest classes, and `"entropy"` the
        flattest probabilities. `"disagreement"` asks the members of a bagged, voting or stacked
        model: the entropy of their votes or, for a regressor, the variance of their predictions.

    Returns
    -------
    ndarray of shape (n,)
        Positions in `X_pool`, the least sure first; equally sure rows come in their own order.
    """
    if strategy not in _DOUBTS:
        raise ValueError(f"strategy must be one of {sorted(_DOUBTS)}; got {strategy!r}.")
    n_rows = num_samples(X_pool)
    if not (is_integer(n) and 0 <= n <= n_rows):
        raise ValueError(f"n must be an integer from 0 to the pool's {n_rows} rows; got {n!r}.")
    check_is_fitted(model)
    if n == 0:
        return np.empty(0, dtype=np.intp)
    return np.argsort(-_DOUBTS[strategy](model, X_pool), kind="stable")[:n]


def _margin_doubt(model: Any, X: Any) -> Array:
    scores = _class_scores(model, X, "predict_proba", "decision_function")
    if scores.shape[1] < 2:
        return np.zeros(len(scores))
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return np.asarray(second - first)


def _entropy_doubt(model: Any, X: Any) -> Array:
    return _entropy(_class_scores(model, X, "predict_proba"))


def _entropy(proba: Array) -> Array:
    # Sorted, so that the same probabilities in other columns give the same bits and tie.
    return np.asarray(entr(np.sort(proba, axis=1)).sum(axis=1))


def _class_scores(model: Any, X: Any, *methods: str) -> Array:
    method = next((method for method in methods if hasattr(model, method)), None)
    if method is None:
        raise ValueError(
            f"This strategy needs {' or '.join(methods)}, which {type(model).__name__} lacks. "
            "For a regressor or a hard vote, use strategy='disagreement'."
        )
    scores = model.predict_proba(X) if method == "predict_proba" else class_scores(model, X)
    if isinstance(scores, list):
        raise ValueError("select_queries needs a model with one output.")
    return np.asarray(scores)


def _disagreement(model: Any, X: Any) -> Array:
    if isinstance(model, Pipeline):
        return _disagreement(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if isinstance(model, VotingBag):
        voter = copy.copy(model)
        voter.voting = "hard"
        return _entropy_doubt(voter, X)
    opinions = _opinions(model, X)
    return _vote_entropy(opinions) if is_classifier(model) else _variance(opinions)


def _opinions(model: Any, X: Any) -> Iterator[tuple[Array, float]]:
    """Each member's predictions and its weight."""
    if hasattr(model, "named_estimators_"):
        members = list(model.named_estimators_.values())
        given = read_weights(getattr(model, "weights", None), len(members), "weights")
        for member, weight in zip(members, relative_weights(given, len(members)), strict=True):
            if weight and not is_dropped(member) and is_classifier(member) == is_classifier(model):
                yield _flat(member.predict(X)), weight
    elif hasattr(model, "oob_score") and hasattr(model, "estimators_"):
        # The members trust their ensemble to have checked the columns.
        model.predict(take_rows(X, np.arange(1)))
        if sparse.issparse(X):
            X = X.tocsr()
        elif not (isinstance(model, TreeModel) and hasattr(X, "columns")):
            X = np.asanyarray(X)
        features = getattr(model, "estimators_features_", [None] * len(model.estimators_))
        for member, columns in zip(model.estimators_, features, strict=True):
            yield _flat(member.predict(take(X, columns=columns))), 1.0
    else:
        raise ValueError(
            f"strategy='disagreement' needs a bagged, voting or stacked model, whose members each "
            f"answer the whole question; for {type(model).__name__}, use strategy='margin'."
        )


def _flat(predictions: Array) -> Array:
    if np.ndim(predictions) != 1:
        raise ValueError("select_queries needs a model with one output.")
    return np.asarray(predictions)


def _vote_entropy(opinions: Iterator[tuple[Array, float]]) -> Array:
    votes: dict[Any, Array] = {}
    for predictions, weight in opinions:
        labels, codes = factorize(predictions)
        for code, label in enumerate(labels.tolist()):
            votes[label] = votes.get(label, 0.0) + weight * (codes == code)
    if not votes:
        raise ValueError("strategy='disagreement' needs classifiers among the members.")
    counts = np.column_stack(list(votes.values()))
    return _entropy(counts / counts.sum(axis=1, keepdims=True))


def _variance(opinions: Iterator[tuple[Array, float]]) -> Array:
    """The weighted sum of squares about the mean, by a running update that keeps no member."""
    mean, total = next(opinions)
    squares = np.zeros(len(mean))
    for predictions, weight in opinions:
        total += weight
        step = predictions - mean
        mean = mean + step * (weight / total)
        squares += weight * step * (predictions - mean)
    return squares


_DOUBTS: dict[str, Callable[[Any, Any], Array]] = {
    "margin": _margin_doubt,
    "entropy": _entropy_doubt,
    "disagreement": _disagreement,
}
