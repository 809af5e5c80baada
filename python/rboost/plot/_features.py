"""What the features do: in a whole model, and in one prediction."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from .._arguments import check_argument
from .._describe.nodes import Names, feature_names_of
from .._describe.values import counted, digits_to_tell_apart, number, one_line
from .._input.columns import is_missing
from .._parameters import integer, is_integer
from .._types import Array
from . import _style as style
from ._models import require


def importances(
    model: Any,
    *,
    values: Any = None,
    feature_names: Names = None,
    max_features: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Draw the most important features as bars, the largest on top.

    Parameters
    ----------
    model : fitted model
    values : array of shape (n_features,) or None, default=None
        Importances to draw in place of `feature_importances_`, such as those by permutation.
    feature_names : sequence of str or None, default=None
        None uses the training frame's columns.
    max_features : int, default=15
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    check_argument("max_features", max_features, integer(1))
    label = "importance"
    if values is None:
        require(model, "feature_importances_", "importances", "values=, or a model made of trees")
        values, label = model.feature_importances_, "share of the decrease in impurity"
    names, values = feature_names_of(model, feature_names), np.asarray(values, dtype=np.float64)
    if values.shape != (len(names),):
        raise ValueError(f"values must hold {len(names)} numbers; its shape is {values.shape}.")
    shown = np.argsort(-values, kind="stable")[:max_features]
    ax = _bar_axes(ax, [style.shortened(names[feature]) for feature in shown], label)
    bars = ax.barh(range(len(shown)), values[shown], height=0.7, color=style.colour(0))
    ax.bar_label(bars, [number(value, 3) for value in values[shown]], padding=3, fontsize="small")
    ax.margins(x=0.15)
    if not values.any():
        ax.set_xlim(0, 1)
    if len(shown) < len(names):
        style.footnote(ax, f"The largest {len(shown):,} of {len(names):,} features.")
    return ax


def explanation(
    explanation: Any,
    row: int = 0,
    *,
    output: Any = None,
    max_features: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw how each feature moves one row's prediction, from the average at the bottom to the top.

    Parameters
    ----------
    explanation : the result of a model's `explain(X)`
    row : int, default=0
        The row's position in X.
    output : class label, position among a regressor's outputs, or None, default=None
        What to explain, if there is a choice. None is the second of two classes, the predicted
        one of more, or a regressor's first output.
    max_features : int, default=10
        The features with smaller effects share one bar.
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    check_argument("max_features", max_features, integer(1))
    if not hasattr(explanation, "base_values"):
        hint = "; pass one of its entries" * isinstance(explanation, list)
        raise TypeError(
            f"plot.explanation takes the result of explain(X), not a "
            f"{type(explanation).__name__}{hint}."
        )
    n_rows = len(explanation.values)
    if not (is_integer(row) and -n_rows <= row < n_rows):
        raise ValueError(f"row must be a position among the {n_rows} explained rows; got {row!r}.")
    effects, base, label = _one_output(explanation, row, output)
    order = np.argsort(-np.abs(effects), kind="stable")
    shown, rest = order[:max_features], order[max_features:]
    data = explanation.data
    values = data[[row]].toarray()[0] if sparse.issparse(data) else data[row]
    names = [
        f"{style.shortened(one_line(explanation.feature_names[at]))} = {_shown(values[at])}"
        for at in shown
    ]
    steps = effects[shown]
    if len(rest):
        names.append(counted(len(rest), "other feature"))
        steps = np.append(steps, effects[rest].sum())

    ax = _bar_axes(ax, names, label)
    _draw_waterfall(ax, base, steps)
    return ax


def _draw_waterfall(ax: Axes, base: float, steps: Array) -> None:
    """Bars that each start where the one below ends, with the two totals below and above."""
    places, ends = np.arange(len(steps)), base + np.cumsum(steps[::-1])[::-1]
    colours = [style.HIGHER if step > 0 else style.LOWER for step in steps]
    ax.barh(places, steps, left=ends - steps, height=0.7, color=colours)
    for place, step, end in zip(places, steps, ends, strict=True):
        text = "+" * bool(step > 0) + number(step, 3)
        _annotate(ax, text, (max(end, end - step), place), (3, 0), ha="left")

    joints = np.arange(len(steps) + 1)
    ax.vlines([*ends, base], joints - 0.75, joints - 0.25, style.INK, linewidth=0.7)
    digits = digits_to_tell_apart(base, ends[0], 3) if steps.any() else 3
    for name, value, height in (("this row", ends[0], -1.1), ("average", base, len(steps) + 0.15)):
        text = f"{name}: {number(value, digits)}"
        _annotate(ax, text, (value, height), (0, 0), ha="center", weight="bold")
    ax.set_ylim(len(steps) + 0.7, -1.7)
    ax.use_sticky_edges = False
    ax.margins(x=0.2)


def _one_output(explanation: Any, row: int, output: Any) -> tuple[Array, float, str]:
    """The row's effects, their starting point, and a name for what they add up to."""
    effects, base = explanation.values[row], explanation.base_values[row]
    unit, classes = explanation.unit, explanation.output_names
    if effects.ndim == 1:
        if explanation.classes is None:
            if output is not None:
                raise ValueError("This explanation has only one output, so leave output as None.")
            return effects, float(base), unit
        # A booster's one score is the second class's, and its opposite is the first's.
        effects, base = np.outer(effects, [-1, 1]), np.array([-base, base])
        classes = explanation.classes
    names = list(classes or map(str, range(len(base))))
    if output is None:
        likeliest = 1 if len(names) == 2 else int(np.argmax(base + effects.sum(axis=0)))
        output = names[likeliest if classes else 0]
    if str(output) not in names:
        raise ValueError(f"output must be one of {names}; got {output!r}.")
    column = names.index(str(output))
    label = f"{unit} of {'class' if classes else 'output'} {style.shortened(one_line(output))}"
    return effects[:, column], float(base[column]), label


def _shown(value: Any) -> str:
    if is_missing(value):
        return "missing"
    is_float = isinstance(value, float | np.floating)
    return number(value, 4) if is_float else style.shortened(one_line(value), 24)


def _annotate(ax: Axes, text: str, at: Any, offset: Any, **look: Any) -> None:
    ax.annotate(text, at, xytext=offset, textcoords="offset points", va="center", size=8.5, **look)


def _bar_axes(ax: Axes | None, names: list[str], label: str) -> Axes:
    """Axes with a named line for each bar, from the top down."""
    ax = style.axes(ax, (4.6 + 0.075 * max(map(len, names)), 1.3 + 0.28 * len(names)))
    ax.set_yticks(range(len(names)), names, **style.plain("".join(names)))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.set_xlabel(label, **style.plain(label))
    ax.locator_params(axis="x", nbins=6)
    style.grid(ax, "x")
    return ax
