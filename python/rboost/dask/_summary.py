"""The first pass over partitioned data, which agrees its classes and categories and sizes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._bagging import Bag, BagFit
from .._errors import UnusableError
from .._input import Column, Matrix, Schema, Targets, read_training_features, read_weights
from .._input.categories import CategoryCounts, merged_counts, with_categories
from .._types import Array
from ._partitions import Partitions
from ._run import Run

# Bytes at the peak of training, beyond two copies of the rows: ranks and distinct values for each
# stored value, and targets, weights and the grower's buffers for each row.
_BYTES_PER_VALUE = 16
_BYTES_PER_ROW = 100


@dataclass(frozen=True)
class Reader:
    """Reads partitions for an unfitted bag, by a schema and classes if those are settled."""

    bag: Bag
    schema: Schema | None
    classes: Sequence[Array] | None

    def read(
        self, X: Any, y: Any, weights: Any, categories: dict[int, CategoryCounts] | None = None
    ) -> tuple[Matrix, Schema, Targets, Array | None]:
        """Adds no category, since that takes all the partitions, but counts into `categories`."""

        def count(column: Column, counts: CategoryCounts) -> Column:
            if categories is not None:
                categories[column.index] = counts
            return column

        fit = BagFit(self.bag)
        assert fit.spec is not None
        matrix, schema, n_rows = read_training_features(
            X, fit.spec.categorical_features, fit.owner, self.schema, learn_categories=count
        )
        targets = fit.read_targets(y, n_rows, self.classes, warn_if_column=False)
        if weights is not None:
            given = np.asanyarray(weights)
            # One partition may have nothing but zeros, though the whole may not.
            all_zero = np.array_equal(given, np.zeros(n_rows))
            weights = np.zeros(n_rows) if all_zero else read_weights(given, n_rows)
        return matrix, schema, targets, weights


class DataSummary(NamedTuple):
    """`counts` is (partitions, strata): the rows in each stratum, as `strata` defines those.

    The summary of one partition has the counts of its `categories`, by column.
    """

    schema: Schema
    classes: list[Array]
    n_outputs: int
    counts: Array
    training_bytes: int
    categories: dict[int, CategoryCounts]


def strata(targets: Targets) -> Array:
    """Each row's group, which the shards divide evenly: its class in the first output, or 0."""
    return targets.values[:, 0] if targets.classes else np.zeros(len(targets.values), np.uint32)


def summarize(run: Run, partitions: Partitions, reader: Reader) -> DataSummary:
    graph, keys = partitions.mapped(
        "summarize", [partial(_summarize_partition, reader)] * len(partitions)
    )
    parts: list[DataSummary | None] = run.gather(run.submit(graph, keys), "partition")
    found = [part for part in parts if part is not None]
    if not found:
        raise ValueError("X has 0 samples: every partition is empty.")
    schema = _merged_kinds([part.schema for part in found], type(reader.bag).__name__)
    if any(len(part.categories) < len(schema.category_columns) for part in found):
        # Some partition took a categorical column for numbers, and so counted no categories.
        return summarize(run, partitions, replace(reader, schema=schema))
    special = [_with_categories(column, found, schema) for column in schema.special]
    schema = replace(schema, special=special)

    classes = [
        _merged_labels(labels) for labels in zip(*(part.classes for part in found), strict=True)
    ]
    counts = np.zeros((len(parts), len(classes[0]) if classes else 1), np.int64)
    for part_counts, part in zip(counts, parts, strict=True):
        if part is not None:
            part_counts[classes[0].searchsorted(part.classes[0]) if classes else [0]] = part.counts[
                0
            ]
    training_bytes = sum(part.training_bytes for part in found)
    return DataSummary(schema, classes, found[0].n_outputs, counts, training_bytes, {})


def _summarize_partition(reader: Reader, X: Any, y: Any, weights: Any) -> DataSummary:
    categories: dict[int, CategoryCounts] = {}
    matrix, schema, targets, _ = reader.read(X, y, weights, categories)
    counts = np.bincount(strata(targets), minlength=targets.n_classes[0] if targets.classes else 1)
    stored = matrix[:2] if isinstance(matrix, tuple) else (matrix,)
    training_bytes = (
        2 * sum(array.nbytes for array in (*stored, targets.values))
        + _BYTES_PER_VALUE * stored[0].size
        + _BYTES_PER_ROW * len(targets.values)
    )
    return DataSummary(
        schema, targets.classes, targets.n_outputs, counts[np.newaxis], training_bytes, categories
    )


def _merged_kinds(schemas: Sequence[Schema], owner: str) -> Schema:
    """The columns' kinds in all the partitions, with only the categories of an earlier fit."""
    first = schemas[0]
    columns: dict[int, Column] = {}
    for schema in schemas:
        first.check_labels(schema.labels, owner)
        first.check_width(schema.n_features, owner)
        for column in schema.special:
            if column.index not in columns or column.kind == "category":
                columns[column.index] = column
    return replace(first, special=[columns[index] for index in sorted(columns)], used=None)


def _with_categories(column: Column, parts: Sequence[DataSummary], schema: Schema) -> Column:
    if column.kind != "category":
        return column
    counts = [part.categories[column.index] for part in parts]
    try:
        merged = merged_counts(counts)
        if not merged.declared and len(merged.types) > 1 and not column.categories:
            raise TypeError("it holds text in some partitions, numbers in others")
        return with_categories(column, merged)
    except (TypeError, ValueError) as error:
        raise _unusable(column, schema, str(error)) from error


def _unusable(column: Column, schema: Schema, reason: str) -> UnusableError:
    label = column.index if schema.labels is None else schema.labels[column.index]
    return UnusableError(f"Column {label!r} of X cannot be used: {reason}.")


def _merged_labels(classes: Sequence[Array]) -> Array:
    try:
        return np.unique(np.concatenate(classes))
    except TypeError as error:
        raise UnusableError(f"The partitions of y hold unlike labels: {error}.") from error
