"""A tree as indented rules."""

from typing import Any

from .._arguments import check_argument
from .._parameters import NONE, integer
from .nodes import MOST_CATEGORIES, Names, Nodes
from .values import counted, number


def export_text(
    model: Any,
    *,
    feature_names: Names = None,
    class_names: Names = None,
    max_depth: int | None = None,
    max_categories: int | None = MOST_CATEGORIES,
    digits: int = 6,
    spacing: int = 3,
    show_weights: bool = False,
) -> str:
    """One tree's rules, a line for each branch and each leaf.

    The branch that takes missing values, and categories unseen in training, ends in "or missing".

    Parameters
    ----------
    model : fitted decision tree
    feature_names, class_names : sequence of str or None, default=None
        None uses the training frame's columns and the labels in `classes_`.
    max_depth : int or None, default=None
        Deeper branches are replaced by their number of leaves.
    max_categories : int or None, default=20
        A longer set names this many, and counts the rest. None names them all.
    digits : int, default=6
        Significant digits. More are used for a number's whole part, and where two thresholds on
        one path would look the same. 17 prints every number exactly.
    spacing : int, default=3
        The indentation per level.
    show_weights : bool, default=False
        Whether a classifier's leaves list the weight of each class.

    Returns
    -------
    str
    """
    check_argument("spacing", spacing, integer(1))
    check_argument("max_categories", max_categories, NONE | integer(1))
    nodes = Nodes(model, feature_names, class_names, digits, max_depth)
    indent, twig = "|" + " " * spacing, "|" + "-" * spacing
    lines = []
    conditions: dict[int, str] = {}
    for node, depth in nodes.depths.items():
        if depth:
            lines.append(f"{indent * (depth - 1)}{twig} {conditions.pop(node)}")
        if nodes.is_leaf(node):
            lines.append(f"{indent * depth}{twig} {_leaf(nodes, node, digits, show_weights)}")
        elif nodes.is_cut(node):
            leaves = counted(nodes.count_leaves(node), "leaf", "leaves")
            lines.append(f"{indent * depth}{twig} ... {leaves} not shown")
        else:
            conditions[nodes.left[node]] = nodes.condition(node, True, max_categories)
            conditions[nodes.right[node]] = nodes.condition(node, False, max_categories)
    return "\n".join(lines) + "\n"


def _leaf(nodes: Nodes, node: int, digits: int, show_weights: bool) -> str:
    def listed(values: Any) -> str:
        return ", ".join(number(value, digits) for value in values)

    value = nodes.value(node)
    if not nodes.classes:
        return f"value: {listed(value[:, 0])}"
    text = f"class: {', '.join(nodes.predicted_classes(node))}"
    if not show_weights:
        return text
    weights = value * nodes.tree.weighted_n_node_samples[node]
    rows = zip(weights, nodes.classes, strict=True)
    lists = " ".join(f"[{listed(row[: len(names)])}]" for row, names in rows)
    return f"weights: {lists} {text}"
