"""Rows of whatever members take as X: frames, arrays, sparse matrices, or lists of documents."""

from typing import Any

from narwhals.dependencies import is_pandas_series
from sklearn.utils import indexable

from .._types import Array
from .foreign import take
from .tables import is_record_batch


def num_samples(X: Any) -> int:
    if hasattr(X, "shape") and X.shape:
        return int(X.shape[0])
    return len(X if hasattr(X, "__len__") else indexable(X)[0])


def take_rows(X: Any, rows: Array) -> Any:
    """The rows with these indices, in a container of X's own kind."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if is_record_batch(X):
        return X.take(rows)
    if is_pandas_series(X):
        return X.iloc[rows]
    (X,) = indexable(X)
    return X.take(rows) if hasattr(X, "chunks") else take(X, rows)


def take_parameters(parameters: dict[str, Any], rows: Array, n_rows: int) -> dict[str, Any]:
    """Arguments of `fit` for some of the rows: those with an entry per row are cut to match."""

    def is_per_row(value: Any) -> bool:
        is_array = isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))
        return is_array and num_samples(value) == n_rows

    return {
        name: take_rows(value, rows) if is_per_row(value) else value
        for name, value in parameters.items()
    }
