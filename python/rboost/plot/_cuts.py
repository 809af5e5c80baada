"""A tree's splits as line segments in a plane of two features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._base import TreeModel
from .._types import Array
from ._plane import Plane


def held_values(model: Any, plane: Plane) -> Array:
    """The plane's fixed features, as the numbers that the model's splits compare."""
    row = plane.rows_at(plane.limits.mean(axis=1)[np.newaxis])
    if not isinstance(model, TreeModel):
        return np.asarray(np.asarray(row, dtype=np.float32)[0])
    fitted = model._fitted
    for feature, name in zip(plane.features, plane.names, strict=True):
        if feature in fitted.schema.category_columns:
            raise ValueError(f"An axis must be a number, and {name!r} is a category to the model.")
    return np.asarray(np.asarray(fitted.query(row, 1)[1])[0])


def cuts(tree: Any, features: Sequence[int], plane: Plane, held: Array) -> list[tuple[Array, int]]:
    """Each split in the picture: its two ends, on the edges of its cell, and its depth."""
    found = []
    pending = [(0, 0, plane.limits)]
    while pending:
        node, depth, cell = pending.pop()
        left, right = tree.children_left[node], tree.children_right[node]
        if left < 0:
            continue
        feature, threshold = features[tree.feature[node]], tree.threshold[node]
        if feature not in plane.features:
            goes_left = _goes_left(tree, node, float(held[feature]))
            pending.append((left if goes_left else right, depth + 1, cell))
            continue
        axis = plane.features.index(feature)
        if not cell[axis, 0] < threshold < cell[axis, 1]:
            pending.append((left if threshold >= cell[axis, 1] else right, depth + 1, cell))
            continue
        below, above, line = cell.copy(), cell.copy(), cell.copy()
        below[axis, 1] = above[axis, 0] = line[axis] = threshold
        found.append((line.T, depth))
        pending += [(right, depth + 1, above), (left, depth + 1, below)]
    return found


def _goes_left(tree: Any, node: int, value: float) -> bool:
    if np.isnan(value):
        return bool(tree.missing_go_to_left[node])
    if np.isnan(tree.threshold[node]):
        return bool(tree.sends_left(node, np.array([value]))[0])
    return bool(value <= tree.threshold[node])
