"""The base of every tree model: what it does with its `Fitted` record."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metadata_routing import AutoRequestMixin

from ._estimator import Estimator
from ._explain import explain
from ._extras import import_extra
from ._files.fields import Record
from ._files.models import save
from ._fitted import FITTED, Fitted, log_proba
from ._input import (
    Targets,
    read_labels,
    read_values,
)
from ._parameters import (
    CATEGORICAL_FEATURES,
    N_JOBS,
    RANDOM_STATE,
    Constraint,
)
from ._runtime import RandomState
from ._types import Array, File

if TYPE_CHECKING:
    from onnx import ModelProto


class LogProbaMixin:
    def predict_log_proba(self: Any, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        return log_proba(self.predict_proba(X))


class TreeModel(Estimator, AutoRequestMixin, BaseEstimator):
    """An estimator made of trees, or of other members where it takes an `estimator`."""

    _constraints: ClassVar[Mapping[str, Constraint]] = {
        "categorical_features": CATEGORICAL_FEATURES,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
    }
    _fitted_format: ClassVar[Record] = FITTED

    categorical_features: Any
    n_jobs: int | None
    random_state: RandomState

    _fitted: Fitted

    def _read_targets(
        self,
        y: Any,
        n_rows: int,
        *,
        multi_output: bool = False,
        warn_if_column: bool = True,
        known: Sequence[Array] | None = None,
    ) -> Targets:
        """Labels for a classifier, coded by the `known` classes if given; else values."""
        if isinstance(self, ClassifierMixin):
            return read_labels(
                y, n_rows, multi_output=multi_output, warn_if_column=warn_if_column, known=known
            )
        return read_values(y, n_rows, multi_output=multi_output, warn_if_column=warn_if_column)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def feature_importances_(self) -> Array:
        """Each feature's fraction of the decrease in impurity; all zero if no tree has a split."""
        return self._fitted.importances(self.n_jobs)

    @property
    def is_categorical_(self) -> Array | None:
        """A mask of the features that are categories; None if there are none."""
        fitted = self._fitted
        mask = np.isin(np.arange(fitted.trees.n_features), list(fitted.schema.category_columns))
        return mask if mask.any() else None

    def explain(self, X: Any) -> Any:
        """Exact SHAP values: what each feature adds to each row's output.

        They add up to `predict` for a regressor (to its logarithm under a Poisson, gamma or Tweedie
        `loss`), to `decision_function` for a boosted classifier and to `predict_proba` for any
        other. A feature that is left out sends a row down both sides of its splits, in proportion
        to the training weight there.

        Returns
        -------
        Explanation
            A list of them, one per output, for a classifier with several outputs.
        """
        return explain(self._fitted, X, self.n_jobs)

    def save(self, path: File) -> None:
        """Write the fitted model to a path or a binary file, for `rboost.load`.

        A file already at the path stays whole until the new one is complete, and a read-only one
        is refused. An open file must be at its start.
        """
        save(self, path)

    # Quoted, since inspect.signature evaluates annotations and onnx is optional.
    def to_onnx(self, dtype: Any = np.float64) -> "ModelProto":  # noqa: UP037
        """The fitted model as an ONNX graph, which takes numbers of `dtype`: float64 or float32.

        The input is one matrix "X" or, if some categories are text, one (n_samples, 1) input per
        column. The outputs are "label" and "probabilities", or "prediction" for a regressor.
        """
        import_extra("onnx", "onnx", "to_onnx")
        from ._onnx import to_onnx

        return to_onnx(self._fitted, dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags
