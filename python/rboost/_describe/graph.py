"""A tree as a networkx graph."""

import math
from typing import Any

from .._extras import import_extra
from .nodes import Names, Nodes
from .values import number

_LABEL_DIGITS = 6


def to_networkx(model: Any, *, feature_names: Names = None, class_names: Names = None) -> Any:
    """One tree as a directed graph, whose nodes are numbered as in `tree_`.

    Every node has `label`, `depth`, `samples`, `weight`, `impurity` and `value`: class frequencies
    or the predicted number, in a list if there are several outputs. A classifier's nodes have
    `prediction`, the class's name. A split has `feature`, and `threshold` or `left_categories`.
    Every edge has `side` ("left" or "right"), `label` (its rule) and `missing` (whether missing
    values take it). A label names at most 20 categories, and counts the rest.
    All attributes are plain Python values.

    Parameters
    ----------
    model : fitted decision tree
    feature_names, class_names : sequence of str or None, default=None
        None uses the training frame's columns and the labels in `classes_`.

    Returns
    -------
    networkx.DiGraph
    """
    graph = import_extra("networkx", "plot", "to_networkx").DiGraph()
    nodes = Nodes(model, feature_names, class_names, _LABEL_DIGITS)
    graph.add_nodes_from((node, _attributes(nodes, node)) for node in nodes.depths)
    for node in nodes.splits():
        for child, left in ((nodes.left[node], True), (nodes.right[node], False)):
            graph.add_edge(
                node,
                child,
                side="left" if left else "right",
                label=nodes.condition(node, left),
                missing=left == nodes.missing_goes_left(node),
            )
    return graph


def _attributes(nodes: Nodes, node: int) -> dict[str, Any]:
    tree = nodes.tree
    attributes: dict[str, Any] = {
        "depth": nodes.depths[node],
        "samples": int(tree.n_node_samples[node]),
        "weight": float(tree.weighted_n_node_samples[node]),
        "impurity": float(tree.impurity[node]),
    }
    rows = nodes.value(node).tolist()
    if nodes.classes:
        values = [row[: len(names)] for row, names in zip(rows, nodes.classes, strict=True)]
        answers = nodes.predicted_classes(node)
        attributes["prediction"] = _unless_single(answers)
    else:
        values = [row[0] for row in rows]
        answers = [number(value, _LABEL_DIGITS) for value in values]
    attributes["value"] = _unless_single(values)
    if nodes.is_leaf(node):
        return attributes | {"label": ", ".join(answers)}

    feature, threshold = nodes.feature(node), float(tree.threshold[node])
    attributes |= {"label": f"{feature} {nodes.test(node, left=True)}", "feature": feature}
    if math.isnan(threshold):
        return attributes | {"left_categories": tree.left_categories(node)}
    return attributes | {"threshold": threshold}


def _unless_single(per_output: list[Any]) -> Any:
    return per_output[0] if len(per_output) == 1 else per_output
