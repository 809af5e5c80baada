"""The base of every tree model: its fitted state, and the way from X to a prediction."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, ClassVar, override

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metadata_routing import AutoRequestMixin

from ._core import Model
from ._errors import UnusableError
from ._extras import import_extra
from ._files.version import VersionStamp
from ._input import (
    Matrix,
    Schema,
    Targets,
    count_rows,
    decode_labels,
    read_features,
    read_foreign_features,
    read_labels,
    read_values,
)
from ._parameters import (
    CATEGORICAL_FEATURES,
    N_JOBS,
    RANDOM_STATE,
    Rule,
    check_parameters,
    parameter_defaults,
)
from ._runtime import RandomState, thread_count

if TYPE_CHECKING:
    from onnx import ModelProto

type Array = NDArray[Any]
type File = str | os.PathLike[str] | IO[bytes]

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class TreeModel(AutoRequestMixin, BaseEstimator):
    """An estimator made of trees, or of other members where it takes an `estimator`.

    The fitted state is plain data, all set at once by `_set_fitted`:

    - `_model`: the engine's model, or None if the members are foreign;
    - `_schema`: the training features, or None before the first fit;
    - `_classes`: each output's labels, or nothing for a regressor.

    Objects made from that state on demand go through `_cached`, and are never pickled.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "categorical_features": CATEGORICAL_FEATURES,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
    }

    categorical_features: Any
    n_jobs: int | None
    random_state: RandomState

    _model: Model | None = None
    _schema: Schema | None = None
    _classes: Sequence[Array] = ()

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's `locals()` unchanged, as scikit-learn asks of a constructor."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    def _check_parameters(self) -> None:
        check_parameters(self, self._rules)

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

    def _set_fitted(
        self, model: Model | None, schema: Schema, classes: Sequence[Array], **attributes: Any
    ) -> None:
        """Replaces the fitted state in one step, so that no failure or thread sees half of it.

        Public fitted attributes of an earlier fit are dropped. `n_features_in_`,
        `feature_names_in_`, `classes_` and `n_classes_` follow from the arguments.
        """
        if model is not None:
            schema = schema.using(model.used_features())
        state = {
            name: value
            for name, value in self.__dict__.copy().items()
            if not name.endswith("_") and name != "_cache"
        }
        state.update(_model=model, _schema=schema, _classes=list(classes))
        state["n_features_in_"] = schema.n_features
        if schema.names is not None:
            state["feature_names_in_"] = np.array(schema.names, dtype=object)
        if len(classes) == 1:
            state.update(classes_=classes[0], n_classes_=len(classes[0]))
        elif classes:
            state.update(classes_=list(classes), n_classes_=[len(own) for own in classes])
        self.__dict__ = state | attributes

    def _cached[T](self, name: str, build: Callable[[], T]) -> T:
        """`build()`, kept until the next fit."""
        cache: dict[str, T] = self.__dict__.setdefault("_cache", {})
        if name not in cache:
            cache[name] = build()
        return cache[name]

    def _state(self) -> dict[str, Any]:
        """The parameters and the fitted state, as pickles and model files hold them."""
        return {name: value for name, value in self.__dict__.copy().items() if name != "_cache"}

    @override
    def __getstate__(self) -> dict[str, Any]:
        return {"_format": VersionStamp(), **self._state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle lacks the parameters that were added since.
        state = parameter_defaults(type(self)) | self.__dict__ | state
        self.__dict__.update({name: value for name, value in state.items() if name != "_format"})

    def __sklearn_is_fitted__(self) -> bool:
        return self._schema is not None

    def _fitted_schema(self) -> Schema:
        if self._schema is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._schema

    def _fitted_model(self) -> Model:
        """The engine's model. Raises AttributeError if there is none, so that `hasattr` works."""
        model = self._model
        if model is None:
            self._fitted_schema()
            raise AttributeError(
                f"This needs decision trees as members, and this {type(self).__name__} has others."
            )
        return model

    def _query(
        self, X: Any, check_labels: bool = True
    ) -> tuple[Model, Matrix, int, Sequence[Array]]:
        """The model, X as its matrix, the threads to use and the classes, all of the same fit."""
        model, schema, classes = self._model, self._schema, self._classes
        if model is None or schema is None:
            self._fitted_model()
            return self._query(X, check_labels)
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
            X = read_features(X, schema, type(self).__name__, check_labels)
        return model, X, 1 if count_rows(X) == 1 else thread_count(self.n_jobs), classes

    def _foreign_query(self, X: Any) -> Any:
        """X, checked against the training features, as foreign members take it."""
        return read_foreign_features(X, self._fitted_schema(), type(self).__name__)

    def _predict_values(self, X: Any, check_labels: bool = True) -> Array:
        model, matrix, n_threads, _ = self._query(X, check_labels)
        values = model.predict(matrix, n_threads)
        return values.ravel() if values.shape[1] == 1 else values

    def _predict_shares(self, X: Any, check_labels: bool = True) -> Any:
        """Class probabilities; a list of them, one per output, if there are several."""
        model, matrix, n_threads, classes = self._query(X, check_labels)
        shares = model.predict(matrix, n_threads)
        return shares if len(classes) == 1 else split_outputs(shares, classes)

    def _predict_labels(self, X: Any, check_labels: bool = True) -> Array:
        model, matrix, n_threads, classes = self._query(X, check_labels)
        if len(classes) == 1:
            return classes[0].take(model.predict_class(matrix, n_threads))
        return likeliest_labels(model.predict(matrix, n_threads), classes)

    def _leaves(self, X: Any, check_labels: bool = True) -> Array:
        model, matrix, n_threads, _ = self._query(X, check_labels)
        return model.apply(matrix, n_threads)

    def _paths(self, X: Any, check_labels: bool = True) -> tuple[Any, Array]:
        model, matrix, n_threads, _ = self._query(X, check_labels)
        return path_indicator(model, matrix, n_threads)

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the decrease in impurity; all zero if no tree has a split."""
        return self._fitted_model().importances(thread_count(self.n_jobs))

    @property
    def is_categorical_(self) -> Array | None:
        """A mask of the features that are categories; None if there are none."""
        self._fitted_model()
        schema = self._fitted_schema()
        mask = np.isin(np.arange(schema.n_features), list(schema.category_columns))
        return mask if mask.any() else None

    def _decision_scale(self) -> tuple[float, float]:
        """The scale and the shift that take the model's scores to what `explain` adds up to."""
        return 1.0, 0.0

    def _decision_unit(self) -> str:
        """What a classifier's `explain` adds up to, in words."""
        return "probability"

    def _additive_model(self, action: str) -> Model:
        """The engine's model, if a sum over its trees is all that the estimator computes."""
        self._fitted_schema()
        model = self._model
        if model is None or model.combine == "median":
            reason = (
                "its members are not decision trees (or are boosted trees with a class_weight)"
                if model is None
                else "it predicts the weighted median of its trees, which is not a sum over them"
            )
            raise UnusableError(f"This {type(self).__name__} cannot be {action}: {reason}.")
        return model

    def explain(self, X: Any) -> Any:
        """Exact SHAP values: what each feature adds to each row's output.

        They add up to `predict` for a regressor, to `decision_function` for a boosted classifier
        and to `predict_proba` for any other. A feature that is left out sends a row down both
        sides of its splits, in proportion to the training weight there.

        Returns
        -------
        Explanation
            A list of them, one per output, for a classifier with several outputs.
        """
        from ._explain import explain

        return explain(self, X)

    def save(self, path: File) -> None:
        """Write the fitted model to a path or a binary file, for `rboost.load`.

        A file already at the path stays whole until the new one is complete, and a read-only one
        is refused. An open file must be at its start.
        """
        from ._files.models import save

        save(self, path)

    # Quoted, since inspect.signature evaluates annotations and onnx is optional.
    def to_onnx(self, dtype: Any = np.float64) -> "ModelProto":  # noqa: UP037
        """The fitted model as an ONNX graph, which takes numbers of `dtype`: float64 or float32.

        The input is one matrix "X" or, if some categories are text, one (n_samples, 1) input per
        column. The outputs are "label" and "probabilities", or "prediction" for a regressor.
        """
        import_extra("onnx", "onnx", "to_onnx")
        from ._onnx import to_onnx

        return to_onnx(self, dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags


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


def split_outputs(shares: Array, classes: Sequence[Array]) -> list[Array]:
    """The engine's columns, which hold the outputs side by side, as one array per output."""
    return np.split(shares, np.cumsum([len(own) for own in classes[:-1]], dtype=np.intp), axis=-1)


def stack_outputs(shares: Array, classes: Sequence[Array]) -> Array:
    """The engine's columns as (rows, outputs, most classes), padded with zeros."""
    if len(classes) == 1:
        return shares[:, np.newaxis, :]
    padded = np.zeros((len(shares), len(classes), max(map(len, classes))))
    for output, own in enumerate(split_outputs(shares, classes)):
        padded[:, output, : own.shape[1]] = own
    return padded


def likeliest_labels(shares: Array, classes: Sequence[Array]) -> Array:
    return decode_labels([own.argmax(axis=1) for own in split_outputs(shares, classes)], classes)


def log_shares(shares: Any) -> Any:
    """The logarithm of `predict_proba`'s result; a probability of 0 gives -inf, silently."""
    with np.errstate(divide="ignore"):
        return [np.log(own) for own in shares] if isinstance(shares, list) else np.log(shares)
