"""`tree_`: a fitted tree's nodes as arrays, under scikit-learn's names."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Model
from .._fitted import path_indicator, stack_outputs
from .._input import Matrix, Schema, read_features
from .._types import Array

LEAF = -1
UNDEFINED = -2


class Tree:
    """The nodes of a fitted tree, numbered depth first, as read-only arrays.

    Attributes
    ----------
    node_count, n_leaves, max_depth, n_features, n_outputs, max_n_classes : int
    n_classes : ndarray of shape (n_outputs,)
        All 1 for a regressor.
    children_left, children_right : ndarray of shape (node_count,)
        -1 at a leaf.
    feature, threshold : ndarray of shape (node_count,)
        A row goes left if its value is at most the threshold. Both are -2 at a leaf. The threshold
        is NaN at a split by category (see `left_categories`), and in seconds for times.
    split_kind : ndarray of shape (node_count,)
        -1 at a leaf, 0 at a split by a threshold and 1 at a split by category.
    missing_go_to_left : ndarray of shape (node_count,)
        1 where missing values and unseen categories go left.
    impurity, n_node_samples, weighted_n_node_samples : ndarray of shape (node_count,)
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        The class frequencies, or the prediction. It is made on first use, as it can dwarf the tree.
    """

    def __init__(self, model: Model, schema: Schema, classes: Sequence[Array]) -> None:
        arrays = model.tree_arrays(0)
        self._model, self._schema, self._arrays = model, schema, arrays
        self._classes = classes
        self._categories = {column.index: column.categories for column in schema.special}

        is_leaf = arrays["children_left"] == LEAF
        self.children_left = _frozen(arrays["children_left"], np.intp)
        self.children_right = _frozen(arrays["children_right"], np.intp)
        self.feature = _frozen(np.where(is_leaf, UNDEFINED, arrays["feature"]), np.intp)
        # The engine's threshold on a category's position would mean nothing to a reader.
        by_category = np.isin(self.feature, list(schema.category_columns))
        threshold = np.where(by_category, np.nan, arrays["threshold"])
        self.threshold = _frozen(np.where(is_leaf, UNDEFINED, threshold), np.float64)
        self.split_kind = _frozen(np.where(is_leaf, LEAF, np.isnan(self.threshold)), np.int8)
        self.missing_go_to_left = _frozen(arrays["missing_go_to_left"], np.uint8)
        self.impurity = _frozen(arrays["impurity"], np.float64)
        self.n_node_samples = _frozen(arrays["n_node_samples"], np.intp)
        self.weighted_n_node_samples = _frozen(arrays["weighted_n_node_samples"], np.float64)

        self.node_count, self.n_outputs = len(is_leaf), len(classes) or model.n_outputs
        self.max_n_classes = max(map(len, classes), default=1)
        self.capacity = self.node_count
        self.n_classes = _frozen(
            [len(labels) for labels in classes] or [1] * self.n_outputs, np.intp
        )
        self.n_features = schema.n_features
        self.n_leaves = int(is_leaf.sum())
        self.max_depth = int(arrays["depth"].max())

    @cached_property
    def value(self) -> Array:
        return _frozen(self.values_of(range(self.node_count)), np.float64)

    def values_of(self, nodes: Sequence[int] | Array) -> Array:
        """`value[nodes]` for rising `nodes`, without making the other nodes' rows."""
        return self._shaped(self._model.node_values(0, np.asarray(nodes, np.uint32)))

    def leaf_value(self, leaf: int) -> Array:
        """`value[leaf]`, without a pass over the tree."""
        entries = slice(*self._arrays["output_starts"][leaf : leaf + 2])
        row = np.zeros((1, self._model.n_outputs))
        row[0, self._arrays["output_columns"][entries]] = self._arrays["outputs"][entries]
        value: Array = self._shaped(row)[0]
        return value

    def _shaped(self, rows: Array) -> Array:
        return stack_outputs(rows, self._classes) if self._classes else rows[:, :, np.newaxis]

    def apply(self, X: Any) -> Array:
        """The node number of each row's leaf."""
        return self._model.apply(self._matrix(X), 1).ravel()

    def predict(self, X: Any) -> Array:
        """Each row's leaf's `value`, without the axis of outputs if there is only one."""
        values = self._shaped(self._model.predict(self._matrix(X), 1))
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> Any:
        """A sparse (n_samples, node_count) matrix with 1 for each node that a row passes."""
        return path_indicator(self._model, self._matrix(X), 1)[0]

    def _matrix(self, X: Any) -> Matrix:
        return read_features(X, self._schema.for_member(), type(self).__name__)

    def compute_node_depths(self) -> NDArray[np.int64]:
        """Each node's depth, counting the root as 1."""
        return self._arrays["depth"].astype(np.int64) + 1

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        """The weighted decrease in impurity per feature: as fractions, or per unit of weight."""
        if normalize:
            return self._model.importances(1)
        splits = np.flatnonzero(self.children_left != LEAF)
        mass = self.impurity * (self.weighted_n_node_samples / self.weighted_n_node_samples[0])
        gains = mass[splits] - mass[self.children_left[splits]] - mass[self.children_right[splits]]
        return np.bincount(self.feature[splits], gains, self.n_features)

    def left_categories(self, node: int) -> list[Any] | None:
        """The training categories that go left at `node`; None unless it splits by category."""
        if not np.isnan(self.threshold[node]):
            return None
        categories = self._categories[int(self.feature[node])]
        goes_left = self.sends_left(node, np.arange(len(categories), dtype=np.float64))
        return [categories[code] for code in np.flatnonzero(goes_left).tolist()]

    def sends_left(self, node: int, values: Array) -> Array:
        """Which of the split feature's values go left: numbers, seconds or category codes."""
        missing_left = bool(self.missing_go_to_left[node])
        threshold = float(self._arrays["threshold"][node])
        if not np.isnan(threshold):
            is_below = np.less_equal(values, threshold)
            return np.asarray(np.where(np.isnan(values), missing_left, is_below))
        goes_left: Array = np.isin(values, self.listed_codes(node)) != missing_left
        return goes_left

    def listed_codes(self, node: int) -> Array | range:
        """The rising codes of the categories that go the other way than missing values."""
        threshold = self._arrays["threshold"][node]
        if np.isnan(threshold):
            start, stop = self._arrays["category_starts"][node : node + 2]
            return _frozen(self._arrays["categories"][start:stop], np.int64)
        # Ordered categories are split by a threshold on their codes.
        codes = range(len(self._categories[int(self.feature[node])]))
        n_left = bisect_right(codes, threshold)
        return codes[n_left:] if self.missing_go_to_left[node] else codes[:n_left]

    def partial_dependence(self, grid: Array, features: Sequence[int]) -> Array:
        """The first output at each row of `grid`, averaged over the features not in it."""
        position_of = {feature: position for position, feature in enumerate(features)}
        weight = self.weighted_n_node_samples
        averages = np.zeros(len(grid))
        pending = [(0, np.ones(len(grid)))]
        while pending:
            node, reach = pending.pop()
            left, right = self.children_left[node], self.children_right[node]
            if left == LEAF:
                averages += reach * self.value[node, 0, 0]
            elif reach.any():
                position = position_of.get(int(self.feature[node]))
                if position is None:
                    to_left = weight[left] / weight[node]
                else:
                    to_left = self.sends_left(node, grid[:, position])
                pending += [(left, reach * to_left), (right, reach * (1 - to_left))]
        return averages


def _frozen(values: Any, dtype: type) -> Array:
    array: Array = np.asarray(values, dtype)
    array.flags.writeable = False
    return array
