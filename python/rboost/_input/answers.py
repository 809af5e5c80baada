"""Members' answers, lined up with one list of classes."""

from typing import Any

import numpy as np

from .._interop import last_step
from .._types import Array
from .columns import factorize


def positions(labels: Any, classes: Array) -> Array:
    """Each label's index in `classes`."""
    distinct, codes = factorize(np.asarray(labels).ravel())
    index_of = {label: index for index, label in enumerate(classes.tolist())}
    try:
        indices = np.array([index_of[label] for label in distinct.tolist()], dtype=np.intp)
    except KeyError as error:
        raise ValueError(
            f"A member answers with the label {error}, which is not among the classes {classes}."
        ) from None
    return indices[codes].reshape(np.shape(labels))


def spread(columns: Any, member_classes: Any, classes: Array, fill: float = 0.0) -> Array:
    """A column per class, from one per class that the member knows; the others hold `fill`."""
    columns = np.asarray(columns, dtype=np.float64)
    if np.array_equal(member_classes, classes):
        return np.asarray(columns)
    result = np.full((len(columns), len(classes)), fill)
    result[:, positions(member_classes, classes)] = columns
    return result


def scores_classes(model: Any) -> bool:
    """Whether it has a `decision_function` that scores the classes, and not pairs of them."""
    is_pairwise = getattr(last_step(model), "decision_function_shape", None) == "ovo"
    return hasattr(model, "decision_function") and not (is_pairwise and len(model.classes_) > 2)


def class_scores(model: Any, X: Any) -> Array:
    """`decision_function`, with a column for each class."""
    if not scores_classes(model):
        raise ValueError(
            f"This {type(model).__name__} scores pairs of classes, which does not rank them. "
            "Set decision_function_shape='ovr'."
        )
    scores = np.asarray(model.decision_function(X))
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
