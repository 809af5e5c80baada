"""The frozen record of a tree model's fit, and the way from X to a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, override

import numpy as np
from scipy import sparse
from sklearn import get_config

from ._core import Model
from ._errors import UnusableError
from ._estimator import BaseFitted
from ._files.fields import ARRAY, TREES, Record, list_of, optional
from ._input import (
    SCHEMA,
    Matrix,
    Schema,
    count_rows,
    decode_labels,
    read_features,
    read_foreign_features,
)
from ._runtime import thread_count
from ._types import Array

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_FOREIGN = "its members are not decision trees (or are boosted trees with a class_weight)"


@dataclass(frozen=True, eq=False)
class Fitted(BaseFitted):
    """All that predicting, explaining, saving and exporting need. A family may add to it.

    - `model`: the engine's model, or None if the members are foreign, that is, not its trees;
    - `schema`: the training features;
    - `classes`: each output's labels, or nothing for a regressor.
    """

    model: Model | None
    schema: Schema
    classes: list[Array]

    @override
    def __post_init__(self, was_stored: bool) -> None:
        if self.model is not None and not (was_stored and self.schema.used is not None):
            object.__setattr__(self, "schema", self.schema.using(self.model.used_features()))

    @override
    def attributes(self) -> dict[str, Any]:
        attributes = self.schema.attributes()
        if len(self.classes) == 1:
            attributes.update(classes_=self.classes[0], n_classes_=len(self.classes[0]))
        elif self.classes:
            attributes.update(classes_=list(self.classes), n_classes_=list(map(len, self.classes)))
        return attributes

    @property
    def trees(self) -> Model:
        """`model`. Raises AttributeError if there is none, so that `hasattr` works."""
        if self.model is None:
            raise AttributeError(
                f"This needs decision trees as members, and this {self.owner} has others."
            )
        return self.model

    @property
    def scale(self) -> tuple[float, float]:
        """The factor and the shift that take the model's scores to what `explain` adds up to."""
        return 1.0, 0.0

    @property
    def unit(self) -> str:
        """What a classifier's `explain` adds up to, in words."""
        return "probability"

    def additive_model(self, action: str) -> Model:
        """`model`, if a sum over its trees is all that the estimator computes."""
        if self.model is None or self.model.combine == "median":
            median = "it predicts the weighted median of its trees, which is not a sum over them"
            reason = _FOREIGN if self.model is None else median
            raise UnusableError(f"This {self.owner} cannot be {action}: {reason}.")
        return self.model

    def why_unsavable(self) -> str | None:
        """What keeps this fit out of a model file, which holds no code."""
        return _FOREIGN if self.model is None else None

    def query(
        self, X: Any, n_jobs: int | None, check_labels: bool = True
    ) -> tuple[Model, Matrix, int]:
        """The model, X as its matrix, and the threads to use."""
        model, schema = self.model or self.trees, self.schema
        # A float array needs no conversion, and the engine checks its values.
        if not (
            type(X) is np.ndarray
            and schema.takes_bare_numbers
            and (X.dtype is _FLOAT64 or X.dtype is _FLOAT32)
            and X.ndim == 2
            and X.size
            and X.shape[1] == schema.n_features
            and X.flags.aligned
        ):
            X = read_features(X, schema, self.owner, check_labels)
        return model, X, 1 if count_rows(X) == 1 else thread_count(n_jobs)

    def foreign_features(self, X: Any) -> Any:
        """X, checked against the training features, as foreign members take it."""
        return read_foreign_features(X, self.schema, self.owner)

    def predict_values(self, X: Any, n_jobs: int | None, check_labels: bool = True) -> Array:
        model, matrix, n_threads = self.query(X, n_jobs, check_labels)
        values = model.predict(matrix, n_threads)
        return values.ravel() if values.shape[1] == 1 else values

    def predict_proba(self, X: Any, n_jobs: int | None, check_labels: bool = True) -> Any:
        """Class probabilities; a list of them, one per output, if there are several."""
        model, matrix, n_threads = self.query(X, n_jobs, check_labels)
        proba = model.predict(matrix, n_threads)
        return proba if len(self.classes) == 1 else split_outputs(proba, self.classes)

    def predict_labels(self, X: Any, n_jobs: int | None, check_labels: bool = True) -> Array:
        model, matrix, n_threads = self.query(X, n_jobs, check_labels)
        if len(self.classes) == 1:
            return self.classes[0].take(model.predict_class(matrix, n_threads))
        return likeliest_labels(model.predict(matrix, n_threads), self.classes)

    def apply(self, X: Any, n_jobs: int | None, check_labels: bool = True) -> Array:
        model, matrix, n_threads = self.query(X, n_jobs, check_labels)
        return model.apply(matrix, n_threads)

    def decision_path(
        self, X: Any, n_jobs: int | None, check_labels: bool = True
    ) -> tuple[Any, Array]:
        return path_indicator(*self.query(X, n_jobs, check_labels))

    def importances(self, n_jobs: int | None) -> Array:
        return self.trees.importances(thread_count(n_jobs))


FITTED = Record(Fitted, model=optional(TREES), schema=SCHEMA, classes=list_of(ARRAY))


def path_indicator(model: Model, matrix: Matrix, n_threads: int) -> tuple[Any, Array]:
    """The sparse indicator of the nodes that each row passes, and each tree's first column."""
    nodes, row_starts = model.decision_path(matrix, n_threads)
    tree_starts = np.concatenate([[0], np.cumsum(model.node_counts)])
    as_array = get_config().get("sparse_interface") == "sparray"
    indicator = (sparse.csr_array if as_array else sparse.csr_matrix)(
        (np.ones(len(nodes), np.intp), nodes, row_starts),
        shape=(len(row_starts) - 1, tree_starts[-1]),
    )
    return indicator, tree_starts


def split_outputs(proba: Array, classes: Sequence[Array]) -> list[Array]:
    """The engine's columns, which hold the outputs side by side, as one array per output."""
    return np.split(
        proba, np.cumsum([len(labels) for labels in classes[:-1]], dtype=np.intp), axis=-1
    )


def stack_outputs(proba: Array, classes: Sequence[Array]) -> Array:
    """The engine's columns as (rows, outputs, most classes), padded with zeros."""
    if len(classes) == 1:
        return proba[:, np.newaxis, :]
    padded = np.zeros((len(proba), len(classes), max(map(len, classes))))
    for output, part in enumerate(split_outputs(proba, classes)):
        padded[:, output, : part.shape[1]] = part
    return padded


def likeliest_labels(proba: Array, classes: Sequence[Array]) -> Array:
    return decode_labels([part.argmax(axis=1) for part in split_outputs(proba, classes)], classes)


def log_proba(proba: Any) -> Any:
    """The logarithm of `predict_proba`'s result; a probability of 0 gives -inf, silently."""
    with np.errstate(divide="ignore"):
        return [np.log(part) for part in proba] if isinstance(proba, list) else np.log(proba)
