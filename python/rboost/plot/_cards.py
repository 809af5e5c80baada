"""The words and the colour in each box of a drawn tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from .._describe.nodes import Nodes
from .._describe.values import counted, number
from . import _style as style

DIGITS = 4
_MOST_CATEGORIES = 4
_LONGEST_TEST = 56


@dataclass(frozen=True)
class Card:
    heading: str
    detail: str
    fill: Any
    is_leaf: bool
    is_cut: bool

    @property
    def weight(self) -> str:
        # The fonts for other scripts often have no bold face.
        return "bold" if self.is_leaf and not style.needs_other_fonts(self.heading) else "normal"


def value_range(trees: list[Nodes]) -> tuple[float, float]:
    """The values at the two ends of the colour scale."""
    values = np.array([nodes.value(node)[0, 0] for nodes in trees for node in nodes.depths])
    return float(values.min()), float(values.max())


def card(nodes: Nodes, node: int, scale: tuple[float, float]) -> Card:
    value = nodes.value(node)
    rows = counted(int(nodes.tree.n_node_samples[node]), "row")
    if nodes.classes:
        answer = style.shortened(", ".join(nodes.predicted_classes(node)))
        fraction = value[0].max()
        strength = 0.08 + 0.47 * style.lead_over_chance(fraction, len(nodes.classes[0]))
        fill = style.tint(to_rgb(style.colour(nodes.likeliest(node)[0])), strength)
        purity = _percent(fraction) if len(nodes.classes) == 1 else ""
        named = "class " * answer.lstrip("-")[:1].isdigit() + answer
        leaf_detail, summary = f"{rows}, {purity}".rstrip(", "), f"{purity} {named}".lstrip()
    else:
        low, high = scale
        if not nodes.is_leaf(node):
            # Values that cancel, as residuals do, leave only rounding.
            value = np.where(abs(value) < 1e-14 * (high - low), 0, value)
        answer = style.shortened(", ".join(number(output, DIGITS) for output in value[:, 0]))
        fill = style.tint(
            style.VALUES((value[0, 0] - low) / (high - low) if high > low else 0.5), 0.6
        )
        leaf_detail, summary = rows, f"value {answer}"

    if nodes.is_leaf(node):
        return Card(answer, leaf_detail, fill, is_leaf=True, is_cut=False)
    is_cut = nodes.is_cut(node)
    if is_cut:
        heading = f"… {nodes.count_leaves(node):,} leaves"
    else:
        heading = f"{style.shortened(nodes.feature(node))} {_test(nodes, node)}"
    return Card(heading, f"{rows}, {summary}", fill, is_leaf=False, is_cut=is_cut)


def _test(nodes: Nodes, node: int) -> str:
    # Fewer categories with a count of the rest, since an ellipsis would hide how many there are.
    for most in range(_MOST_CATEGORIES, 0, -1):
        test = nodes.test(node, left=True, most_categories=most)
        if len(test) <= _LONGEST_TEST:
            break
    test = "≤" + test.removeprefix("<=") if test.startswith("<=") else test
    return style.shortened(test, _LONGEST_TEST)


def _percent(fraction: float) -> str:
    # 100% is kept for a node that is pure.
    return ">99%" if 0.995 <= fraction < 1 - 1e-9 else f"{fraction:.0%}"
