"""Places the nodes of a tree so that none overlap and each parent is centred on its children."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray


def tidy_positions(
    order: Sequence[int],
    children: Mapping[int, tuple[int, int]],
    breadth: Mapping[int, float],
    gap: float,
) -> dict[int, float]:
    """Each node's centre across its level. `order` lists parents before their children.

    As in Reingold and Tilford's method, sibling subtrees are laid out alone and then pushed
    together until their outlines are `gap` apart at some level.
    """
    # Per level of a subtree: where it starts and ends, measured from the subtree's root.
    outlines: dict[int, NDArray[np.float64]] = {}
    spread: dict[int, float] = {}
    for node in reversed(order):
        extent = np.array([[-breadth[node] / 2, breadth[node] / 2]])
        if node not in children:
            outlines[node] = extent
            continue
        first, second = (outlines.pop(child) for child in children[node])
        shared = min(len(first), len(second))
        spread[node] = (float((first[:shared, 1] - second[:shared, 0]).max()) + gap) / 2
        first, second = first - spread[node], second + spread[node]
        both = np.column_stack([first[:shared, 0], second[:shared, 1]])
        outlines[node] = np.vstack([extent, both, first[shared:], second[shared:]])

    positions = {order[0]: 0.0}
    for node in order:
        if node in children:
            left, right = children[node]
            positions[left] = positions[node] - spread[node]
            positions[right] = positions[node] + spread[node]
    return positions
