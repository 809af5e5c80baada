"""The constant that gradient boosting starts from, and the loss by which early stopping judges."""

import numpy as np

from .._base import Array
from .rows import Rows
from .stages import Stage

_EPSILON = float(np.finfo(np.float64).eps)
# Sums of weights that are this close, relative to their total, count as equal.
_TIE = 1e-12


def _scaled(weights: Array | None) -> Array | None:
    # Huge weights would overflow their sum.
    return None if weights is None else weights / weights.max()


def weighted_mean(values: Array, weights: Array | None) -> float:
    return float(np.average(values, weights=_scaled(weights)))


def weighted_quantile(values: Array, weights: Array | None, level: float) -> float:
    """The middle of the values that minimise the pinball loss; for 0.5, the usual median."""
    if weights is None:
        ordered, reached = np.sort(values), np.arange(1.0, len(values) + 1)
    else:
        order = values.argsort()
        order = order[weights[order] > 0]
        ordered, reached = values[order], np.cumsum(weights[order] / weights.max())
    ends = reached.searchsorted(reached[-1] * np.array([level - _TIE, level + _TIE]))
    low, high = ordered.take(ends, mode="clip")
    return float(low / 2 + high / 2)


def class_shares(rows: Rows) -> Array:
    totals = np.bincount(rows.y, _scaled(rows.weights), rows.targets.n_classes[0])
    shares: Array = totals / totals.sum()
    return shares


def scores_of_probabilities(loss: str, probabilities: Array) -> Array:
    """The reverse of a classifier's link, for (rows, classes)."""
    clipped = np.clip(probabilities, _EPSILON, 1 - _EPSILON, dtype=np.float64)
    if clipped.shape[1] > 2:
        logs = np.log(clipped)
        return np.asarray(logs - logs.mean(axis=1, keepdims=True))
    log_odds: Array = np.log(clipped[:, 1:] / (1 - clipped[:, 1:]))
    return log_odds / 2 if loss == "exponential" else log_odds


def best_constant(loss: str, alpha: float, rows: Rows) -> Array:
    """The scores with the least loss among those that ignore X."""
    if rows.targets.classes:
        return scores_of_probabilities(loss, class_shares(rows)[np.newaxis]).ravel()
    if loss == "squared_error":
        return np.array([weighted_mean(rows.y, rows.weights)])
    level = alpha if loss == "quantile" else 0.5
    return np.array([weighted_quantile(rows.y, rows.weights, level)])


def mean_loss(rule: str, alpha: float, rows: Rows, stage: Stage) -> float:
    """A gradient rule's own loss, on scikit-learn's scale; for AdaBoost, log or squared loss."""
    with np.errstate(over="ignore", invalid="ignore"):
        if rows.targets.classes:
            losses = _class_losses(rule, rows.y, stage)
        else:
            losses = _value_losses(rule, alpha, rows.y - stage.scores[:, 0], rows.weights)
        return weighted_mean(losses, rows.weights)


def _class_losses(rule: str, codes: Array, stage: Stage) -> Array:
    if rule == "exponential":
        return np.asarray(np.exp((1.0 - 2.0 * codes) * stage.scores[:, 0]))
    probabilities = stage.predictions()
    losses: Array = -np.log(np.maximum(probabilities[np.arange(len(codes)), codes], _EPSILON))
    return 2 * losses if rule == "log_loss" and probabilities.shape[1] == 2 else losses


def _value_losses(rule: str, alpha: float, residuals: Array, weights: Array | None) -> Array:
    sizes: Array = np.abs(residuals)
    if rule == "absolute_error":
        return sizes
    if rule == "quantile":
        return np.where(residuals > 0, alpha, 1 - alpha) * sizes
    if rule == "huber":
        capped: Array = np.minimum(sizes, weighted_quantile(sizes, weights, alpha))
        return np.asarray(capped * (sizes - capped / 2))
    return sizes * sizes
