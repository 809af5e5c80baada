"""X for members that are not trees of ours: checked for shape and labels, otherwise untouched."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe
from scipy import sparse
from sklearn.utils import get_tags

from .._types import Array
from .features import training_schema
from .schema import Schema
from .tables import open_table


def read_foreign_training_features(
    X: Any, categorical_features: Any, owner: str, earlier: Schema | None = None
) -> tuple[Any, Schema, int]:
    """X as a frame, an array or a CSR matrix, its schema and its number of rows."""
    if not isinstance(categorical_features, str | None):
        raise ValueError(
            f"categorical_features applies only when the estimator of {owner} is a decision tree "
            "(and, for boosting, has no class_weight)."
        )
    table = open_table(X)
    return _indexable(table.source), training_schema(table, owner, earlier), table.shape[0]


def read_foreign_features(X: Any, schema: Schema, owner: str) -> Any:
    table = open_table(X)
    training_schema(table, owner, schema)
    return _indexable(table.source)


def _indexable(source: Any) -> Any:
    if isinstance(source, np.ma.MaskedArray):
        return np.ma.filled(source.astype(float if source.dtype.kind in "biuf" else object), np.nan)
    return source.tocsr() if sparse.issparse(source) else source


def take(X: Any, rows: Array | None = None, columns: Array | None = None) -> Any:
    """Some rows and columns of X. A frame stays a frame, unless a column is repeated."""
    if is_into_dataframe(X) and columns is not None and len(set(columns)) < len(columns):
        X = X.to_numpy() if is_pandas_dataframe(X) else nw.from_native(X).to_numpy()
    if is_pandas_dataframe(X):
        X = X if columns is None else X.iloc[:, columns]
        return X if rows is None else X.iloc[rows]
    if is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        frame = frame if columns is None else frame[:, columns.tolist()]
        return (frame if rows is None else frame[rows]).to_native()
    X = X if rows is None else X[rows]
    return X if columns is None else X[:, columns]


def copy_input_tags(member: Any, tags: Any) -> Any:
    """An ensemble takes sparse input and NaN if its member does."""
    if hasattr(member, "__sklearn_tags__"):
        accepted = get_tags(member).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = accepted.sparse, accepted.allow_nan
    return tags
