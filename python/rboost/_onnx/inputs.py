"""From the graph's inputs to the float64 matrix that its trees read."""

from typing import Any

import numpy as np
from onnx import TensorProto

from .._errors import UnusableError
from .._input import Column, Schema
from .._types import Array
from .graph import ML, Graph
from .trees import category_values

# A missing or unseen category: in no set, so it goes the way that missing values do.
_NO_CATEGORY = 0.0


def add_inputs(graph: Graph, schema: Schema, dtype: np.dtype[Any]) -> tuple[str, Array]:
    """The matrix, and the column of it that holds each feature."""
    names = schema.shown_names()
    columns = schema.category_columns
    keys = {index: _keys(column, names[index], dtype) for index, column in columns.items()}
    if dtype != np.float64 and len(keys) < len(schema.special):
        raise UnusableError(f"The model reads times, which {dtype} would round. Use float64.")

    def numbers(name: str, width: int) -> str:
        given = graph.input(name, dtype, width)
        return given if dtype == np.float64 else graph.step("Cast", given, to=TensorProto.DOUBLE)

    places = np.arange(schema.n_features)
    if any(column_keys.dtype == object for column_keys in keys.values()):
        parts = []
        for index, name in enumerate(names):
            is_text = index in keys and keys[index].dtype == object
            given = graph.input(name, object, 1) if is_text else numbers(name, 1)
            if index in keys:
                given = _codes(graph, given, keys[index], columns[index].by_order)
            parts.append(given)
    else:
        # The codes go after the last column, which spares cutting the matrix into pieces.
        parts = [numbers("X", schema.n_features)]
        places[list(keys)] = schema.n_features + np.arange(len(keys))
        for index, column_keys in keys.items():
            given = graph.step("Gather", parts[0], graph.constant([index]), axis=1)
            parts.append(_codes(graph, given, column_keys, columns[index].by_order))
    return parts[0] if len(parts) == 1 else graph.step("Concat", *parts, axis=1), places


def _keys(column: Column, name: str, dtype: np.dtype[Any]) -> Array:
    """The categories as text or as float64."""
    if len(column.holds_text) > 1 and column.categories:
        raise UnusableError(
            f"Column {name!r} has both text and numbers as categories, and an ONNX input has "
            "only one type."
        )
    if True in column.holds_text:
        return np.array(column.categories, object)
    with np.errstate(over="ignore"):
        keys = np.array(column.categories, dtype).astype(np.float64)
    for category, key in zip(column.categories, keys.tolist(), strict=True):
        if category != key:
            raise UnusableError(
                f"Column {name!r} has the category {category!r}, which {dtype} cannot hold exactly."
            )
    return keys


def _codes(graph: Graph, given: str, keys: Array, by_order: bool) -> str:
    if not len(keys):
        if keys.dtype != object:
            return given
        # No split reads this text, but the matrix needs a number in its place.
        keys = np.array([""], object)
    codes = np.arange(len(keys), dtype=np.float64)
    graph.reserve_for(keys)
    graph.reserve_for(codes)
    return graph.step(
        "LabelEncoder",
        given,
        domain=ML,
        keys_tensor=keys,
        values_tensor=codes if by_order else category_values(codes),
        default_tensor=np.array([np.nan if by_order else _NO_CATEGORY]),
    )
