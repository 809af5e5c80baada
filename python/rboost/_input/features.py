"""X, in whatever form it comes, as the engine's matrix."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core import LIMITS
from .._errors import UnusableError
from .._types import Array
from .categories import (
    CategoryCounts,
    category_codes,
    count_categories,
    read_levels,
    with_categories,
)
from .columns import Coded, RawColumn, exact_floats, refuse_merged_values, rounded_floats
from .encoding import encode_column, learn_column
from .schema import Column, Schema, as_plain
from .tables import Table, open_table

type Matrix = Array | tuple[Array, NDArray[np.int32], NDArray[np.int64], int]

# Up to here, going through a frame value by value beats going column by column.
_FEW_ROWS = 32
_TYPES_WITH_ONE_FORM = {str: ["text"], int: ["number"]}
_ALL_MISSING = np.full(1, np.nan, np.float32)


def read_training_features(
    X: Any,
    categorical_features: Any,
    owner: str,
    earlier: Schema | None = None,
    refuse_merging: bool = True,
    learn_categories: Callable[[Column, CategoryCounts], Column] = with_categories,
) -> tuple[Matrix, Schema, int]:
    """The matrix, the schema and the number of rows.

    A warm start passes the `earlier` schema, which X must fit; new categories are added to it,
    and the columns that it does not use are learned afresh. Where X is only a part of the rows,
    `learn_categories` can leave the choice of categories to the caller.
    """
    table = open_table(X)
    n_rows, n_features = table.shape
    for what, count in (("rows", n_rows), ("columns", n_features)):
        if count > LIMITS[what]:
            raise ValueError(f"X has {count} {what}, and the limit is {LIMITS[what]}.")
    schema = training_schema(table, owner, earlier)

    def is_settled(index: int) -> bool:
        return earlier is not None and earlier.uses(index)

    selected = _selected_columns(categorical_features, schema)
    if any(map(is_settled, selected.difference(schema.category_columns))):
        raise ValueError("categorical_features cannot change during a warm start.")
    special = {column.index: column for column in schema.special if is_settled(column.index)}
    matrix = _from_block(table, bool(selected or special), refuse_merging)
    if matrix is None:
        builder = _MatrixBuilder(table.shape)
        for index in range(n_features):
            with _naming_column(table, index):
                raw, column = table.column(index), special.get(index)
                takes_numbers = categorical_features is None and _has_numeric_levels(raw)
                if not (is_settled(index) or takes_numbers):
                    column = learn_column(raw, index, index in selected, table.labels is not None)
                if column is not None and column.kind == "category":
                    levels = read_levels(raw, column)
                    column = learn_categories(column, count_categories(levels, index in selected))
                    builder.put(index, category_codes(levels, column))
                else:
                    builder.put(index, encode_column(raw, column, refuse_merging))
                if column is not None:
                    special[index] = column
        matrix = builder.matrix
    empty = {index for index in _empty_columns(matrix) if not is_settled(index)}
    used = [index for index in range(n_features) if index not in empty] if empty else None
    columns = [special[index] for index in sorted(special)]
    return matrix, replace(schema, special=columns, used=used), n_rows


def _empty_columns(matrix: Matrix) -> list[int]:
    if isinstance(matrix, tuple):
        return []
    candidates = np.flatnonzero(np.isnan(matrix[0]) & np.isnan(matrix[-1])).tolist()
    return [index for index in candidates if np.isnan(matrix[:, index]).all()]


def read_features(X: Any, schema: Schema, owner: str, check_labels: bool = True) -> Matrix:
    """X as the matrix of a model that was trained on `schema`."""
    table = open_table(X)
    if check_labels:
        schema.check_labels(table.labels, owner)
    schema.check_width(table.shape[1], owner)
    matrix = _from_rows(table, schema.special) if table.shape[0] <= _FEW_ROWS else None
    if matrix is None:
        matrix = _from_block(table, bool(schema.special), refuse_merging=False)
    if matrix is not None:
        return matrix

    special = {column.index: column for column in schema.special}
    builder = _MatrixBuilder(table.shape)
    for index in range(schema.n_features):
        column, floats = special.get(index), _ALL_MISSING
        try:
            if column is None or column.kind != "category" or column.categories:
                with _naming_column(table, index):
                    floats = encode_column(table.column(index), column, False)
        except UnusableError:
            if schema.uses(index):
                raise
        builder.put(index, floats)
    return builder.matrix


def count_rows(matrix: Matrix) -> int:
    return len(matrix[2]) - 1 if isinstance(matrix, tuple) else int(matrix.shape[0])


def as_array_or_csr(matrix: Matrix) -> Any:
    if isinstance(matrix, tuple):
        return sparse.csr_array(matrix[:3], shape=(count_rows(matrix), matrix[3]))
    return matrix


def training_schema(table: Table, owner: str, earlier: Schema | None) -> Schema:
    """The table's width and labels, or the `earlier` schema if the table agrees with it."""
    if earlier is None:
        labels = None if table.labels is None else [as_plain(label) for label in table.labels]
        if labels is not None and len(set(labels)) < len(labels):
            label, count = Counter(labels).most_common(1)[0]
            raise ValueError(f"X has {count} columns named {label!r}; give each a name of its own.")
        return Schema(table.shape[1], labels)
    earlier.check_labels(table.labels, owner)
    earlier.check_width(table.shape[1], owner)
    return earlier


def _has_numeric_levels(raw: RawColumn) -> bool:
    return isinstance(raw, Coded) and all(isinstance(level, Real) for level in raw.levels)


def _selected_columns(categorical_features: Any, schema: Schema) -> set[int]:
    if isinstance(categorical_features, str | None):
        return set()
    entries, width = [as_plain(entry) for entry in categorical_features], schema.n_features
    if entries and all(isinstance(entry, bool) for entry in entries):
        if len(entries) != width:
            raise ValueError(
                f"categorical_features is a mask of {len(entries)} entries, "
                f"but X has {width} features."
            )
        return {index for index, chosen in enumerate(entries) if chosen}
    index_of = {label: index for index, label in enumerate(schema.labels or ())}
    selected = set()
    for entry in entries:
        if isinstance(entry, str) and entry in index_of:
            selected.add(index_of[entry])
        elif type(entry) is int and -width <= entry < width:
            selected.add(entry % width)
        else:
            raise ValueError(
                f"categorical_features holds {entry!r}, which is neither the name nor the index "
                f"of one of the {width} columns of X."
            )
    return selected


@contextmanager
def _naming_column(table: Table, index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        label = index if table.labels is None else table.labels[index]
        raise UnusableError(f"Column {label!r} of X cannot be used: {error}.") from error


def _from_block(table: Table, has_special: bool, refuse_merging: bool) -> Matrix | None:
    """The matrix in one step, if the table is one block of plain numbers."""
    if has_special:
        if sparse.issparse(table.source):
            raise ValueError(
                "A sparse X cannot have categorical or time features; pass an array or a frame."
            )
        return None
    block = table.block()
    if block is None:
        return None
    if isinstance(block, np.ndarray):
        return exact_floats(block)
    return _from_sparse(block, refuse_merging)


def _from_sparse(matrix: Any, refuse_merging: bool) -> Matrix:
    if matrix.dtype.kind == "c":
        raise UnusableError("X cannot be used: Complex data not supported.")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy() if rows is matrix else rows
        rows.sum_duplicates()
    n_stored = rows.indptr[-1]
    values = rows.data[:n_stored]
    floats = exact_floats(values)
    if floats is None:
        floats = rounded_floats(values)
        if refuse_merging:
            try:
                refuse_merged_values(values, floats)
            except ValueError as error:
                raise UnusableError(f"X cannot be used: {error}.") from error
    return (
        np.require(floats, requirements=["C", "A"]),
        np.require(rows.indices[:n_stored], np.int32, ["C", "A"]),
        np.require(rows.indptr, np.int64, ["C", "A"]),
        rows.shape[1],
    )


def _from_rows(table: Table, special: list[Column]) -> Matrix | None:
    """A short cut for a few rows of a frame. None leaves anything unusual to the full path."""
    rows = table.rows(as_objects=bool(special))
    if rows is None:
        return None
    try:
        if special:
            rows = rows.tolist() if isinstance(rows, np.ndarray) else [list(row) for row in rows]
        for column in special:
            index, code_of = column.index, column.code_of
            for row in rows:
                value = row[index]
                if value in code_of:
                    row[index] = code_of[value]
                elif _is_plainly_unseen(value, column):
                    row[index] = None
                elif value is not None and value == value:
                    return None
        matrix = np.array(rows, np.float64)
    except TypeError, ValueError, OverflowError:
        return None
    return matrix if matrix.ndim == 2 else None


def _is_plainly_unseen(value: Any, column: Column) -> bool:
    """Whether a value that is no category's key can be no category in another form, either."""
    if column.kind != "category" or not column.categories:
        return column.kind == "category"
    if column.types is None:
        return type(value) is str and True in column.holds_text
    return not column.ordered and column.types == _TYPES_WITH_ONE_FORM.get(type(value))


class _MatrixBuilder:
    """A column-major matrix that stays float32 until a column needs more."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.matrix: Array = np.empty(shape, np.float32, order="F")

    def put(self, index: int, floats: Array) -> None:
        target = self.matrix[:, index]
        with np.errstate(over="ignore"):
            target[:] = floats
        if floats.itemsize > target.itemsize and ((target < floats) | (target > floats)).any():
            wider = np.empty(self.matrix.shape, np.float64, order="F")
            wider[:, :index] = self.matrix[:, :index]
            wider[:, index] = floats
            self.matrix = wider
