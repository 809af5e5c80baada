"""Questions about scikit-learn's settings, and about estimators that may not be its own."""

from typing import Any

from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags


def routes_metadata() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def estimator_type(estimator: Any) -> str | None:
    """Such as "classifier" or "regressor"; None for an object without tags."""
    return get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None


def last_step(model: Any) -> Any:
    """The estimator that answers for a pipeline, a search or a frozen model."""
    if isinstance(model, FrozenEstimator):
        return last_step(model.estimator)
    if isinstance(model, Pipeline):
        return last_step(model[-1])
    return last_step(model.best_estimator_) if hasattr(model, "best_estimator_") else model
