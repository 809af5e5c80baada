"""Columns of many categories, which trees split by an order that is learned from the target."""

from dataclasses import replace

import numpy as np

from .._core import order_categories
from .._types import Array
from .features import Matrix
from .schema import Column, Schema
from .targets import Targets


def cross_fitted(
    matrix: Matrix,
    schema: Schema,
    earlier: Schema | None,
    targets: Targets,
    weights: Array | None,
    rows: Array | None = None,
    overwrite: bool = False,
) -> tuple[Matrix, Schema]:
    """The matrix that trees train on, and the schema with such columns in their order.

    In those columns no row is placed by its own label, so the result also serves out-of-bag
    scores and replayed rounds. A column that `earlier` trees have split keeps its order. `targets`
    and `weights` are those of the chosen `rows`, or of all. `overwrite` works in the matrix
    itself, which with such columns is never the user's; its other rows are then `recoded`.
    """
    columns = schema.learned_orders
    if isinstance(matrix, tuple) or not columns:
        return matrix, schema
    matrix, target = matrix if overwrite else matrix.copy(order="F"), targets.for_engine()
    chosen = slice(None) if rows is None else rows
    special = {column.index: column for column in schema.special}
    for column in columns:
        codes = matrix[chosen, column.index].astype(np.float32)
        order, matrix[chosen, column.index] = order_categories(
            codes, len(column.categories), target, weights
        )
        if earlier is None or not earlier.uses(column.index):
            categories = [column.categories[code] for code in order.tolist()]
            special[column.index] = replace(column, categories=categories)
            _recode(matrix, column, special[column.index])
    return matrix, replace(schema, special=list(special.values()))


def recoded(matrix: Matrix, schema: Schema, reordered: Schema) -> Matrix:
    """A matrix that was read by `schema`, as `reordered` would have read it."""
    pairs = zip(schema.learned_orders, reordered.learned_orders, strict=True)
    changed = [(old, new) for old, new in pairs if old != new]
    if isinstance(matrix, tuple) or not changed:
        return matrix
    matrix = matrix.copy(order="F")
    for old, new in changed:
        _recode(matrix, old, new)
    return matrix


def _recode(matrix: Array, old: Column, new: Column) -> None:
    table = np.array([*map(new.code_of.__getitem__, old.categories), np.nan])
    matrix[:, old.index] = table[np.nan_to_num(matrix[:, old.index], nan=-1).astype(np.intp)]
