"""What the plots ask of the models that they are given."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._describe.values import one_line
from .._input import read_labels
from .._types import Array
from ._style import shortened


def named_models(models: Any) -> list[tuple[str, Any]]:
    """One model or a dict of them, as pairs of a name and a model."""
    if not isinstance(models, Mapping):
        models = {type(models).__name__: models}
    if not models:
        raise ValueError("The dict of models is empty.")
    for model in models.values():
        check_is_fitted(model)
    return [(shortened(one_line(name)), model) for name, model in models.items()]


def require(model: Any, attribute: str, plot: str, what: str) -> None:
    check_is_fitted(model)
    if not hasattr(model, attribute):
        raise TypeError(
            f"plot.{plot} needs {what}; this {type(model).__name__} has no {attribute}."
        )


def class_codes(labels: Any, n_rows: int, classes: Any) -> Array:
    """Each label's position among a model's classes."""
    if isinstance(classes, list):
        raise ValueError("This plot needs a model with one output.")
    return read_labels(labels, n_rows, known=[classes]).values[:, 0]


def target_name(y: Any) -> str:
    return shortened(one_line(getattr(y, "name", None) or "y"))


def member_trees(model: Any, most: int) -> tuple[list[tuple[Any, Sequence[int]]], int]:
    """A model's first trees, each with the columns that it reads, and the number of its trees."""
    check_is_fitted(model)
    every_feature = range(getattr(model, "n_features_in_", 0))
    if hasattr(model, "tree_"):
        return [(model, every_feature)], 1
    rounds: Any = getattr(model, "estimators_", ())
    members = list(islice(_flattened(rounds), most))
    if not members or not all(hasattr(member, "tree_") for member in members):
        raise TypeError(
            f"This plot needs a decision tree or an ensemble of them, which this "
            f"{type(model).__name__} is not."
        )
    features = getattr(model, "estimators_features_", [every_feature] * len(members))
    total = len(rounds) * len(list(_flattened([rounds[0]])))
    return list(zip(members, features, strict=False)), total


def _flattened(rounds: Any) -> Iterator[Any]:
    # A boosting round may hold a tree per class.
    for entry in rounds:
        yield from entry if isinstance(entry, Sequence | np.ndarray) else [entry]
