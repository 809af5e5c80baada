"""A histogram booster's loss: its name in the engine, its best constant, or the user's function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core import HistogramBooster, Link, log, scores_of
from .._errors import UnusableError
from .._input import Targets
from .._input.weights import scaled
from .._types import Array
from .rows import Rows

type LossFunction = Callable[[Array, Array], tuple[Any, Any]]

# scikit-learn's estimators also take instances of these private classes.
_SKLEARN_LOSSES = {
    "HalfSquaredError": "squared_error",
    "AbsoluteError": "absolute_error",
    "PinballLoss": "quantile",
    "HalfPoissonLoss": "poisson",
    "HalfGammaLoss": "gamma",
    "HalfTweedieLoss": "tweedie",
    "HalfBinomialLoss": "log_loss",
    "HalfMultinomialLoss": "log_loss",
}
_POWERS = {"poisson": 1.0, "gamma": 2.0}
_HUBER_QUANTILE = 0.9
_MOST_SCALINGS, _SCALING_TOLERANCE = 50, 1e-6


@dataclass(frozen=True)
class Loss:
    """The engine's loss, with its quantile or power. With a `function`, it only measures."""

    name: str
    parameter: float = 0.5
    function: LossFunction | None = None

    @classmethod
    def of(cls, loss: Any, default: str, quantile: float | None = None, power: float = 1.5) -> Loss:
        if any(kind.__module__ == "sklearn._loss.loss" for kind in type(loss).__mro__):
            if (name := _SKLEARN_LOSSES.get(type(loss).__name__)) is None:
                raise UnusableError(
                    f"loss cannot be a {type(loss).__name__}; give a name, or a function from y "
                    "and the scores to gradients and hessians."
                )
            quantile, power = (getattr(loss.closs, key, 0.5) for key in ("quantile", "power"))
            loss = name
        if callable(loss):
            return cls(default, function=loss)
        if loss == "quantile" and quantile is None:
            raise UnusableError("loss='quantile' needs the parameter quantile, such as 0.9.")
        if loss in ("quantile", "huber"):
            return cls(loss, _HUBER_QUANTILE if quantile is None else float(quantile))
        return cls(loss, float(power)) if loss == "tweedie" else cls(loss)

    @property
    def rule(self) -> str:
        """What must stay the same in a warm start."""
        return self.name if self.function is None else "function"

    def as_score(self, losses: Array) -> Array:
        """scikit-learn's scores are negated losses, and its squared error is halved."""
        return losses * (-0.5 if self.name == "squared_error" else -1.0)

    def base(self, rows: Rows) -> Array:
        """The constant that, added to the rows' offsets, has the least loss."""
        constant = rows.objective(self.name, alpha=self.parameter).initial_scores()
        if self.function is not None:
            return np.zeros_like(constant)
        power = self.parameter if self.name == "tweedie" else _POWERS.get(self.name)
        if power is not None and not np.any(
            rows.y if rows.weights is None else rows.y[rows.weights > 0]
        ):
            raise ValueError(f"y is all zero, and loss={self.name!r} needs a positive sum.")
        if rows.offsets is None:
            return constant
        if power is not None:
            observed = _log_sum(rows.y, (1 - power) * rows.offsets, rows.weights)
            return observed - _log_sum(np.ones(1), (2 - power) * rows.offsets, rows.weights)
        if rows.targets.classes:
            return _matching_frequencies(constant, rows.offsets, scaled(rows.weights))
        residuals = Targets(rows.targets.values - rows.offsets, [])
        return self.base(replace(rows, targets=residuals, offsets=None))

    def set_gradients(self, booster: HistogramBooster, y: Array) -> None:
        """Asks the function for the next round's derivatives."""
        assert self.function is not None
        scores = booster.scores()
        given = scores.ravel() if scores.shape[1] == 1 else scores
        answer = self.function(y.copy(), given)
        try:
            gradients, hessians = (np.ascontiguousarray(part, np.float64) for part in answer)
        except (TypeError, ValueError) as error:
            raise UnusableError(
                f"The loss function must return two arrays, gradients and hessians: {error}."
            ) from error
        if not gradients.shape == hessians.shape == given.shape:
            raise ValueError(
                f"The loss function must return gradients and hessians of the scores' shape "
                f"{given.shape}, but theirs are {gradients.shape} and {hessians.shape}."
            )
        booster.set_gradients(gradients.reshape(scores.shape), hessians.reshape(scores.shape))


def _log_sum(factors: Array, exponents: Array, weights: Array | None) -> Array:
    """ln sum(weights * factors * exp(exponents)), less ln max(weights), without overflow."""
    weights = scaled(weights)
    terms = np.broadcast_to(factors if weights is None else factors * weights, len(exponents))
    terms, exponents = terms[terms > 0], exponents[terms > 0]
    largest, shift = terms.max(), exponents.max()
    total = (terms / largest * Link("log").apply(exponents - shift, 1.0).ravel()).sum()
    result: Array = log([total]) + log([largest]) + shift
    return result


def _matching_frequencies(constant: Array, offsets: Array, weights: Array | None) -> Array:
    """The base at which the mean probabilities are those of `constant`, by iterative scaling."""
    link = Link("logistic" if len(constant) == 1 else "softmax")
    base: Array = constant - np.average(offsets, axis=0, weights=weights)
    for _ in range(_MOST_SCALINGS):
        mean = np.average(link.apply(base + offsets, 1.0), axis=0, weights=weights)
        step = constant - scores_of("log_loss", mean[np.newaxis])[0]
        base = base + step
        if np.abs(step).max() < _SCALING_TOLERANCE:
            break
    return base
