"""A model's trees as one TreeEnsemble operator.

There a leaf adds to one target only, while ours may add to many. So the trees are written in
layers: layer j holds the j-th non-zero value of every leaf, and leaves out each subtree whose
leaves have no more. A tree of pure leaves needs one layer, however many classes there are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import Model
from .._types import Array
from .graph import ML, Graph, integer_size

_LEAF = -1
_BRANCH_LEQ, _BRANCH_MEMBER = 0, 6


def category_values(codes: Array) -> Array:
    """The numbers that stand for category codes in the graph.

    Onnxruntime merges successive tests for small positive numbers without comparing the targets of
    their leaves, which gives wrong classes. It leaves negative ones alone.
    """
    return -1.0 - codes


@dataclass(frozen=True)
class _Nodes:
    """The nodes of all trees, end to end.

    Node i adds `values[k]` to `targets[k]` for k from `value_starts[i]` up to the next node's
    start. `categories` and `category_starts` work alike.
    """

    roots: Array
    left: Array
    right: Array
    feature: Array
    threshold: Array
    missing_left: Array
    categories: Array
    category_starts: Array
    targets: Array
    values: Array
    value_starts: Array


def add_scores(graph: Graph, model: Model, matrix: str, places: Array) -> str:
    """Adds the steps that give `model.scores`. Feature f is column `places[f]` of `matrix`."""
    nodes = _gather_nodes(model)
    constant = np.zeros(model.n_outputs)
    for root in nodes.roots[nodes.left[nodes.roots] == _LEAF]:
        # Onnxruntime reads the wrong leaf for a tree without a split, so those join the base.
        entries = slice(*nodes.value_starts[[root, root + 1]])
        constant[nodes.targets[entries]] += nodes.values[entries]

    needed = _layers_needed(nodes)
    graph.reserve(_size(nodes, needed, places), "Use fewer or smaller trees.")
    attributes = _attributes(nodes, needed, places)
    total = graph.step("TreeEnsemble", matrix, domain=ML, n_targets=model.n_outputs, **attributes)
    if constant.any():
        total = graph.step("Add", total, graph.constant(constant))
    if model.combine == "mean":
        total = graph.step("Div", total, graph.constant(float(model.n_trees)))
    return graph.step("Add", total, graph.constant(model.base)) if model.base.any() else total


def _gather_nodes(model: Model) -> _Nodes:
    roots = _starts(model.node_counts)[:-1]
    # A mean is divided after the sum, as in the engine. Rounding each share would break ties.
    weights = model.tree_weights if model.combine == "sum" else np.ones(len(roots))
    trees = []
    for index, root in enumerate(roots):
        tree = model.tree_arrays(index)
        is_leaf = tree["children_left"] == _LEAF
        trees.append(
            {
                "left": np.where(is_leaf, _LEAF, tree["children_left"] + root),
                "right": np.where(is_leaf, _LEAF, tree["children_right"] + root),
                "feature": tree["feature"],
                "threshold": tree["threshold"],
                "missing_left": tree["missing_go_to_left"].astype(bool),
                "categories": tree["categories"],
                "category_starts": np.diff(tree["category_starts"]),
                "targets": tree["output_columns"],
                "values": weights[index] * tree["outputs"],
                "value_starts": np.diff(tree["output_starts"]),
            }
        )
    joined = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
    for name in ("category_starts", "value_starts"):
        joined[name] = _starts(joined[name])
    return _Nodes(roots, **joined)


def _starts(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def _layers_needed(nodes: _Nodes) -> Array:
    """Per node, the most values in any leaf below it."""
    needed = np.diff(nodes.value_starts)
    levels, level = [], nodes.roots
    while len(level := level[nodes.left[level] != _LEAF]):
        levels.append(level)
        level = np.concatenate([nodes.left[level], nodes.right[level]])
    for level in reversed(levels):
        needed[level] = np.maximum(needed[nodes.left[level]], needed[nodes.right[level]])
    return needed


def _size(nodes: _Nodes, needed: Array, places: Array) -> int:
    """A close upper bound on the bytes of `_attributes`, found without making them."""
    is_leaf = nodes.left == _LEAF
    n_splits, n_roots = int(needed[~is_leaf].sum()), int(needed[nodes.roots].sum())
    # Each root may get a copy of a leaf.
    n_leaves = int(needed[is_leaf].sum()) + n_roots
    set_sizes = np.diff(nodes.category_starts) + np.isnan(nodes.threshold)
    number = integer_size(max(n_splits, n_leaves))
    # A feature, two children, three flags, a mode and a threshold.
    split = integer_size(places.max()) + 2 * number + 3 * integer_size(1) + 1 + 8
    leaf = integer_size(nodes.targets.max(initial=0)) + 8
    return n_splits * split + n_leaves * leaf + n_roots * number + 8 * int(set_sizes @ needed)


def _attributes(nodes: _Nodes, needed: Array, places: Array) -> dict[str, Any]:
    has_splits = needed[nodes.left != _LEAF].any()
    parts = list(_layers(nodes, needed, places)) if has_splits else [_IDLE_STUMP]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    # A tree's layers go together, so that each target adds up the trees in the engine's order.
    joined["tree_roots"] = joined["tree_roots"][joined.pop("origins").argsort(kind="stable")]
    # Leaf 0 stands in for every subtree that a layer leaves out.
    joined["leaf_targetids"] = np.append(0, joined["leaf_targetids"])
    joined["leaf_weights"] = np.append(0.0, joined["leaf_weights"])
    _tell_children_apart(joined)
    tensors = {"nodes_modes", "nodes_splits", "leaf_weights", "membership_values"}
    return {
        name: values if name in tensors else values.astype(np.int64).tolist()
        for name, values in joined.items()
        if len(values)
    }


def _tell_children_apart(attributes: dict[str, Array]) -> None:
    """Where a root's leaf has the number of its other child, gives it a copy of that leaf.

    Onnxruntime up to 1.23 takes a root whose two children have one number for a leaf.
    """
    roots = attributes["tree_roots"]
    roots = roots[attributes["nodes_truenodeids"][roots] == attributes["nodes_falsenodeids"][roots]]
    originals = attributes["nodes_truenodeids"][roots]
    copies = len(attributes["leaf_weights"]) + np.arange(len(roots))
    for name in ("leaf_targetids", "leaf_weights"):
        attributes[name] = np.append(attributes[name], attributes[name][originals])
    on_true = attributes["nodes_trueleafs"][roots].astype(bool)
    attributes["nodes_truenodeids"][roots[on_true]] = copies[on_true]
    attributes["nodes_falsenodeids"][roots[~on_true]] = copies[~on_true]


def _layers(nodes: _Nodes, needed: Array, places: Array) -> Iterator[dict[str, Array]]:
    is_leaf = nodes.left == _LEAF
    roots = nodes.roots[~is_leaf[nodes.roots]]
    splits, leaves = np.flatnonzero(~is_leaf), np.flatnonzero(is_leaf)
    number = np.zeros(len(is_leaf), np.int64)
    n_splits, n_leaves = 0, 1
    for layer in range(needed[roots].max()):
        roots, splits, leaves = (
            numbers[needed[numbers] > layer] for numbers in (roots, splits, leaves)
        )
        number[splits] = n_splits + np.arange(len(splits))
        number[leaves] = n_leaves + np.arange(len(leaves))
        n_splits, n_leaves = n_splits + len(splits), n_leaves + len(leaves)

        by_category, missing_left = np.isnan(nodes.threshold[splits]), nodes.missing_left[splits]
        # A set lists the categories that part from the missing values, and they take `true`.
        swapped = by_category & missing_left
        left, right = nodes.left[splits], nodes.right[splits]
        entries = nodes.value_starts[leaves] + layer
        attributes = {
            "origins": roots,
            "tree_roots": number[roots],
            "nodes_featureids": places[nodes.feature[splits]],
            "nodes_modes": np.where(by_category, _BRANCH_MEMBER, _BRANCH_LEQ).astype(np.uint8),
            "nodes_splits": np.where(by_category, 0.0, nodes.threshold[splits]),
            "nodes_missing_value_tracks_true": missing_left & ~by_category,
            "membership_values": _category_sets(nodes, splits[by_category]),
            "leaf_targetids": nodes.targets[entries],
            "leaf_weights": nodes.values[entries],
        }
        for branch, child in (
            ("true", np.where(swapped, right, left)),
            ("false", np.where(swapped, left, right)),
        ):
            is_kept = needed[child] > layer
            attributes[f"nodes_{branch}leafs"] = is_leaf[child] | ~is_kept
            attributes[f"nodes_{branch}nodeids"] = np.where(is_kept, number[child], 0)
        yield attributes


def _category_sets(nodes: _Nodes, splits: Array) -> Array:
    """The splits' sets, each followed by NaN."""
    firsts = nodes.category_starts[splits]
    sizes = nodes.category_starts[splits + 1] - firsts
    starts = _starts(sizes)
    members = nodes.categories[np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])]
    return np.insert(category_values(members), starts[1:], np.nan)


# The operator needs a tree even where the model has no split.
_IDLE_STUMP: dict[str, Array] = {
    "origins": np.array([0]),
    "tree_roots": np.array([0]),
    "nodes_featureids": np.array([0]),
    "nodes_modes": np.array([_BRANCH_LEQ], np.uint8),
    "nodes_splits": np.array([0.0]),
    "nodes_trueleafs": np.array([1]),
    "nodes_truenodeids": np.array([0]),
    "nodes_falseleafs": np.array([1]),
    "nodes_falsenodeids": np.array([1]),
    "leaf_targetids": np.array([0]),
    "leaf_weights": np.array([0.0]),
}
