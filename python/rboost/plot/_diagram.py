"""A tree as boxes and arrows, measured in points and drawn at whatever size its Axes allow."""

from collections import defaultdict
from itertools import accumulate
from typing import Any, Literal, override

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from .._describe.nodes import Nodes
from . import _style as style
from ._cards import card
from ._layout import tidy_positions

type Direction = Literal["auto", "down", "right"]

MOST_NODES = 1023
_HEADING_SIZE, _DETAIL_SIZE = 9.0, 7.5
_BOX_HEIGHT, _PADDING, _MARGIN, _NOTE_HEIGHT = 28.0, 6.0, 4.0, 12.0
_GAP = {"down": 8.0, "right": 4.0}
_LEVEL_GAP = {"down": 32.0, "right": 44.0}
_WIDEST_DOWNWARDS = 12 * 72.0
_MISSING_MARK = "•"
KEY = f"{_MISSING_MARK} marks the branch that missing values take."


class _ScaledText(Text):
    """Text whose size is in data units, so that it grows and shrinks with its box."""

    def __init__(self, ax: Axes, at: Any, text: str, size: float, **properties: Any) -> None:
        options: dict[str, Any] = {"ha": "center", "va": "center", "color": style.INK}
        options |= style.plain(text) | properties
        super().__init__(at[0], at[1], text, size=size, clip_on=False, **options)
        self._size_in_data, self._owner = size, ax
        self.set_in_layout(False)
        ax.add_artist(self)

    @override
    def draw(self, renderer: Any) -> None:
        points_per_unit = self._owner.transData.get_matrix()[0, 0] * 72 / self._owner.figure.dpi
        self.set_fontsize(max(1, self._size_in_data * points_per_unit))
        super().draw(renderer)


def _text_width(text: str, size: float, weight: str = "normal") -> float:
    font = FontProperties(family=style.plain(text)["fontfamily"], size=size, weight=weight)
    # Hinting widens small letters a little.
    return 1.06 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


class Diagram:
    """The boxes of a tree and their places; y grows downwards."""

    def __init__(self, nodes: Nodes, direction: Direction, scale: tuple[float, float]) -> None:
        self._nodes, self._depths = nodes, nodes.depths
        if len(self._depths) > MOST_NODES:
            raise ValueError(
                f"That would draw {len(self._depths):,} nodes, and the limit is {MOST_NODES:,}. "
                "Lower max_depth, or use export_text."
            )
        self._children = {node: (nodes.left[node], nodes.right[node]) for node in nodes.splits()}
        self._cards = {node: card(nodes, node, scale) for node in self._depths}
        self._sizes = {node: np.array([self._box_width(node), _BOX_HEIGHT]) for node in self._cards}
        self.cut_note = ""
        if any(card.is_cut for card in self._cards.values()):
            self.cut_note = f"Cut at depth {nodes.max_depth} of {nodes.tree.max_depth:,}."
        self.arrange("right" if direction == "right" else "down")
        if direction == "auto" and self.size[0] > _WIDEST_DOWNWARDS:
            self.arrange("right")

    def _box_width(self, node: int) -> float:
        card = self._cards[node]
        heading = _text_width(card.heading, _HEADING_SIZE, card.weight)
        return max(heading, _text_width(card.detail, _DETAIL_SIZE)) + 2 * _PADDING

    def arrange(self, direction: Literal["down", "right"]) -> None:
        """Sets each box's centre, and the `size` of the whole."""
        self.direction = direction
        self._along = along = 1 if direction == "down" else 0
        breadth = {node: size[1 - along] for node, size in self._sizes.items()}
        across = tidy_positions(list(self._depths), self._children, breadth, _GAP[direction])
        lengths: dict[int, float] = defaultdict(float)
        for node, depth in self._depths.items():
            lengths[depth] = max(lengths[depth], self._sizes[node][along])
        steps = (lengths[depth] + _LEVEL_GAP[direction] for depth in range(len(lengths)))
        self._level_starts = list(accumulate(steps, initial=0.0))
        lowest = min(across[node] - breadth[node] / 2 for node in across)
        self._centres = {
            node: self._point(
                self._level_starts[depth] + self._sizes[node][along] / 2, across[node] - lowest
            )
            for node, depth in self._depths.items()
        }
        self.size = np.max([self._centres[n] + self._sizes[n] / 2 for n in self._depths], axis=0)

    def _point(self, along: float, across: float) -> Any:
        return np.array([across, along] if self._along else [along, across])

    def frame(self, note: str) -> Any:
        """The width and the height that `draw` needs for the tree and a line of text below."""
        width = max(self.size[0], _text_width(note, _DETAIL_SIZE))
        return np.array([width, self.size[1] + (_NOTE_HEIGHT + _MARGIN) * bool(note)]) + 2 * _MARGIN

    def draw(self, ax: Axes, note: str, frame: Any) -> None:
        left = (self.size[0] - frame[0]) / 2
        ax.set(xlim=(left, left + frame[0]), ylim=(frame[1] - _MARGIN, -_MARGIN), aspect="equal")
        ax.set_axis_off()
        routes = [
            self._draw_branch(ax, node, child, is_left=side == 0)
            for node, pair in self._children.items()
            for side, child in enumerate(pair)
        ]
        ax.add_collection(
            LineCollection(routes, colors=style.GREY, linewidths=0.7, zorder=0), autolim=False
        )
        for node in self._cards:
            self._draw_box(ax, node)
        if note:
            below = (self.size[0] / 2, self.size[1] + _MARGIN + _NOTE_HEIGHT / 2)
            _ScaledText(ax, below, note, _DETAIL_SIZE, color=style.GREY)

    def _draw_branch(self, ax: Axes, node: int, child: int, is_left: bool) -> list[Any]:
        """Labels a branch and returns its corners, which keep to the gap between two levels."""
        along, across = self._along, 1 - self._along
        start, end = self._centres[node], self._centres[child]
        arrival = self._level_starts[self._depths[child]]
        bend = arrival - 0.68 * _LEVEL_GAP[self.direction]
        text = "yes" if is_left else "no"
        if is_left == self._nodes.missing_goes_left(node):
            text += f" {_MISSING_MARK}"
        at = self._point((bend + arrival) / 2, end[across])
        if self.direction == "down":
            place = {"ha": "right" if is_left else "left"}
            at[across] += -3 if is_left else 3
        else:
            place = {"va": "bottom" if is_left else "top"}
            at[across] += -1 if is_left else 2
        _ScaledText(ax, at, text, _DETAIL_SIZE, color=style.GREY, **place)
        return [
            self._point(start[along] + self._sizes[node][along] / 2, start[across]),
            self._point(bend, start[across]),
            self._point(bend, end[across]),
            self._point(arrival, end[across]),
        ]

    def _draw_box(self, ax: Axes, node: int) -> None:
        card, (x, y), (width, height) = self._cards[node], self._centres[node], self._sizes[node]
        box = FancyBboxPatch(
            (x - width / 2, y - height / 2),
            width,
            height,
            boxstyle=f"round,pad=0,rounding_size={8 if card.is_leaf else 1.5}",
            facecolor=card.fill,
            edgecolor=style.GREY,
            linewidth=0.7,
            linestyle="--" if card.is_cut else "-",
            gid=f"node-{node}",
        )
        ax.add_artist(box).set_in_layout(False)
        _ScaledText(ax, (x, y - 2), card.heading, _HEADING_SIZE, va="baseline", weight=card.weight)
        _ScaledText(ax, (x, y + 9), card.detail, _DETAIL_SIZE, va="baseline")
