"""SHAP values of a model's predictions."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, override

import numpy as np
from scipy import sparse

from ._fitted import Fitted, split_outputs
from ._input import Matrix, Schema, as_array_or_csr
from ._input.columns import Coded, RawColumn, Times
from ._input.tables import open_table
from ._types import Array


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Exact SHAP values: `base_values + values.sum(axis=1)` is the model's output.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features) or (n_samples, n_features, n_columns)
        What each feature adds to each row. The last axis is there if the output has columns.
    base_values : ndarray of shape (n_samples,) or (n_samples, n_columns)
        The output when no feature is known; the same in every row.
    data : ndarray or sparse matrix of shape (n_samples, n_features)
        The explained rows: floats, or objects if some features are categories or times.
    feature_names : list of str
        A frame's column labels, or else "x0", "x1" and so on.
    output_names : list of str or None
        The classes that the columns stand for.
    unit : str
        What the output is, such as "probability", "log-odds" or "prediction".
    classes : list of str or None
        For a booster's one score for two classes, those classes. It is positive for the second.
    """

    values: Array
    base_values: Array
    data: Any
    feature_names: list[str]
    output_names: list[str] | None = None
    unit: str = "model output"
    classes: list[str] | None = None

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, which shap's plots take. Needs the shap package."""
        import shap

        numbers, shown = self.data.toarray() if sparse.issparse(self.data) else self.data, None
        if numbers.dtype == object:
            numbers, shown = _numbers_and_text(numbers)
        return shap.Explanation(
            self.values,
            self.base_values,
            numbers,
            display_data=shown,
            feature_names=self.feature_names,
            output_names=self.output_names,
        )

    @override
    def __repr__(self) -> str:
        return f"<Explanation with values of shape {self.values.shape}>"


def _numbers_and_text(rows: Array) -> tuple[Array, Array]:
    """shap places and colours points by numbers, and labels them by a second table."""
    numbers, shown = np.empty(rows.shape), rows.copy()
    for index, column in enumerate(rows.T):
        if all(issubclass(kind, Real) for kind in set(map(type, column))):
            numbers[:, index] = column
        else:
            shown[:, index] = text = column.astype(str)
            numbers[:, index] = np.unique(text, return_inverse=True)[1]
    return numbers, shown


def explain(fitted: Fitted, X: Any, n_jobs: int | None) -> Explanation | list[Explanation]:
    fitted.additive_model("explained")
    model, matrix, n_threads = fitted.query(X, n_jobs)
    schema, classes = fitted.schema, fitted.classes
    values, expected = model.shap(matrix, n_threads)
    scale, shift = fitted.scale
    if scale != 1:
        values *= scale
    base_values = np.tile(scale * expected + shift, (len(values), 1))
    data, names = _shown_rows(X, matrix, schema), schema.shown_names()
    unit = "log prediction" if model.link_kind == "log" else "prediction"
    unit = fitted.unit if classes else unit

    if classes and model.link_kind != "logistic":
        parts = [
            Explanation(
                output_values, output_base, data, names, [str(label) for label in labels], unit
            )
            for output_values, output_base, labels in zip(
                split_outputs(values, classes),
                split_outputs(base_values, classes),
                classes,
                strict=True,
            )
        ]
        return parts[0] if len(parts) == 1 else parts
    if model.n_outputs == 1:
        pair = [str(label) for label in classes[0]] if classes else None
        return Explanation(values[:, :, 0], base_values[:, 0], data, names, None, unit, pair)
    return Explanation(values, base_values, data, names, None, unit)


def _shown_rows(X: Any, matrix: Matrix, schema: Schema) -> Any:
    """The engine's matrix, with the user's own categories and times in place of its numbers."""
    if isinstance(matrix, tuple) or not schema.special:
        return as_array_or_csr(matrix)
    rows, table = matrix.astype(object), open_table(X)
    for column in schema.special:
        rows[:, column.index] = _as_objects(table.column(column.index))
    return rows


def _as_objects(column: RawColumn) -> Array:
    if isinstance(column, Coded):
        objects: Array = np.fromiter([*column.levels, np.nan], object)[column.codes]
        return objects
    if isinstance(column, Times):
        return column.values.astype(f"{column.values.dtype.kind}8[us]").astype(object)
    objects = np.ma.filled(column.astype(object), np.nan)
    return objects
