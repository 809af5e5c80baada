"""The look that all plots share."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from numpy.typing import NDArray

# Okabe and Ito's colours, then three of Paul Tol's, all chosen for colour-blind readers.
COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#F0E442",
    "#332288",
    "#882255",
    "#999933",
)
# Seven shapes against ten colours give seventy classes a pair of their own.
_MARKERS = "os^DvPX"
_DASHES = ("-", "--", "-.")
LOWER, HIGHER = COLOURS[0], COLOURS[5]
VALUES = LinearSegmentedColormap.from_list("values", [LOWER, "#F5F5F5", HIGHER])
INK, GREY, FAINT = "#222222", "#6B6B6B", "#E4E4E4"
PLAIN_POINTS: dict[str, Any] = {"color": "#9A9A9A", "alpha": 0.7, "linewidths": 0}

# matplotlib's own font has no Chinese, Japanese, Korean or Indic letters.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Droid Sans Fallback",
    "Arial Unicode MS",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)
_LAST_CYRILLIC = "\u052f"
_LONGEST_NAME = 40
_LEGEND_ROWS = 14


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def dashes(index: int) -> str:
    """Solid lines, until the colours come round again."""
    return _DASHES[index // len(COLOURS) % len(_DASHES)]


def point_area(n_points: int) -> float:
    return float(np.clip(400 / math.sqrt(n_points), 4, 36))


def colour_table(count: int) -> NDArray[np.float64]:
    return np.array([to_rgb(colour(index)) for index in range(count)])


def marker_table(count: int) -> NDArray[np.object_]:
    """Each class's marker, as the path that a scatter plot draws."""
    shapes = (MarkerStyle(marker(index)) for index in range(count))
    return np.fromiter(
        (shape.get_path().transformed(shape.get_transform()) for shape in shapes), object
    )


def tint(rgb: Any, strength: Any) -> NDArray[np.float64]:
    """The colour mixed with white: strength 0 is white, and 1 the colour itself."""
    return np.asarray(1 - (1 - np.asarray(rgb)[..., :3]) * np.asarray(strength)[..., np.newaxis])


def lead_over_chance(proba: Any, n_classes: int) -> Any:
    """The likeliest class's probability, from 0 when all are equal to 1 when it is certain."""
    return np.clip((proba * n_classes - 1) / max(n_classes - 1, 1), 0, 1)


def shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    """A long name without its middle, since similar names tend to differ at one end."""
    keep = (longest - 1) // 2
    return name if len(name) <= longest else f"{name[:keep]}…{name[-keep:]}"


@functools.cache
def _installed_fallbacks() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _FALLBACK_FONTS if name in installed]


def needs_other_fonts(text: str) -> bool:
    return any(letter > _LAST_CYRILLIC and letter not in "≤…•" for letter in text)


def plain(text: str) -> dict[str, Any]:
    """Properties for a text with users' names in it, which must never be read as math or TeX."""
    fallbacks = _installed_fallbacks() if needs_other_fonts(text) else []
    families = [*mpl.rcParams["font.family"], *fallbacks]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    """The given Axes, or those of a new figure, in the shared style."""
    if ax is None:
        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    return ax


def panels(count: int, size: tuple[float, float], most_columns: int) -> tuple[Figure, list[Axes]]:
    """A new figure with an even grid of `count` Axes, each of the given size."""
    n_rows = math.ceil(count / most_columns)
    n_columns = math.ceil(count / n_rows)
    figure = pyplot.figure(figsize=(size[0] * n_columns, size[1] * n_rows), layout="constrained")
    return figure, [figure.add_subplot(n_rows, n_columns, place + 1) for place in range(count)]


def grid(ax: Axes, axis: Any = "both") -> None:
    ax.grid(axis=axis, color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(shortened(x, 60), **plain(x))
    ax.set_ylabel(shortened(y, 60), **plain(y))


def footnote(ax: Axes, text: str) -> None:
    if text:
        place: dict[str, Any] = {"xycoords": ax.xaxis.label, "textcoords": "offset points"}
        ax.annotate(text, (0.5, 0), (0, -4), ha="center", va="top", size=8, color=GREY, **place)


def legend(
    owner: Axes | Figure, handles: Sequence[Any], names: Sequence[str], **place: Any
) -> None:
    n_columns = math.ceil(len(names) / _LEGEND_ROWS)
    options: dict[str, Any] = {"fontsize": "small", "edgecolor": FAINT, "ncols": n_columns}
    # The names are set afterwards, since matplotlib hides those that start with an underscore.
    box = owner.legend(handles, ["name"] * len(names), **(options | place))
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **plain(name))
