"""A model's predictions over a plane, under the rows of the data."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._arguments import check_argument
from .._describe.nodes import class_names_of
from .._describe.values import counted
from .._input import read_values
from .._parameters import integer, is_integer
from .._types import Array
from . import _style as style
from ._cuts import cuts, held_values
from ._limits import axis_limits, beyond_notes, bulk_range, is_beyond
from ._models import class_codes, member_trees, require, target_name
from ._plane import Plane

type Features = Sequence[int | str] | None

_GRID_STEPS = 300
_MOST_GRID_VALUES = 20_000_000
_LARGEST_POINT = 500
_PANEL_SIZE = (3.4, 3.3)


def decision_boundary(
    model: Any, X: Any, y: Any, *, features: Features = None, ax: Axes | None = None
) -> Axes:
    """Shade the plane by the predicted class, paler where the model is unsure, or by value.

    Parameters
    ----------
    model : any fitted classifier or regressor
    X, y : the rows to draw
    features : pair of column names or indices, or None, default=None
        The two axes, needed if X has more features. The others are held at their medians, or at
        their commonest categories.
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    check_is_fitted(model)
    return _Scene(model, Plane(X, features), y).draw_alone(ax, outline=True)


def partition(
    model: Any,
    X: Any,
    y: Any,
    *,
    features: Features = None,
    n_trees: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """Draw each of a tree's cuts inside its own cell, or an ensemble's cuts on top of each other.

    Parameters
    ----------
    model : fitted decision tree, or ensemble of them
    X, y : the rows to draw
    features : pair of column names or indices, or None, default=None
        As for `decision_boundary`.
    n_trees : int, default=50
        The most trees whose cuts are drawn. The colours are those of the whole model.
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    check_argument("n_trees", n_trees, integer(1))
    members, total = member_trees(model, n_trees)
    plane = Plane(X, features)
    held = held_values(model, plane)
    found = [cut for tree, columns in members for cut in cuts(tree.tree_, columns, plane, held)]
    notes = [f"Cuts of the first {len(members):,} of {total:,} trees."] * (len(members) < total)
    ax = _Scene(model, plane, y).draw_alone(ax, outline=False, notes=notes)
    lines = LineCollection(
        [ends for ends, _ in found],
        colors=style.INK,
        linewidths=[max(0.6, 1.8 * 0.75**depth) if total == 1 else 0.6 for _, depth in found],
        alpha=max(0.15, len(members) ** -0.4),
        zorder=3,
        gid="cuts",
    )
    ax.add_collection(lines, autolim=False)
    return ax


def boosting_rounds(
    model: Any, X: Any, y: Any, *, rounds: Sequence[int] | None = None, features: Features = None
) -> Figure:
    """Draw a booster after several rounds, each point's area in proportion to its weight in it.

    Parameters
    ----------
    model : fitted AdaBoost classifier or regressor
    X, y : its training rows
    rounds : sequence of int or None, default=None
        Counted from 1. None takes up to six, from the first to the last.
    features : column names or indices, or None, default=None
        As for `decision_boundary`. A regressor of one feature is drawn as a curve.

    Returns
    -------
    Figure
    """
    require(model, "staged_sample_weights", "boosting_rounds", "an rboost AdaBoost model")
    chosen = _chosen_rounds(rounds, model.n_estimators_)
    is_curve = model.n_features_in_ == 1 and not is_classifier(model)
    scene = _Scene(model, Plane(X, features, n_axes=1 if is_curve else 2), y)
    stages = enumerate(islice(model.staged_sample_weights(X, y), max(chosen)), start=1)
    weights = {stage: np.array(stage_weights) for stage, stage_weights in stages if stage in chosen}
    heaviest = max(stage_weights.max() for stage_weights in weights.values())
    area_per_weight = min(
        0.7 * scene.point_area * len(weights[chosen[0]]), _LARGEST_POINT / heaviest
    )

    figure, axes = style.panels(len(chosen), _PANEL_SIZE, most_columns=3)
    for ax, stage in zip(axes, chosen, strict=True):
        so_far = model.truncated(stage)
        scene.draw(style.axes(ax), so_far, outline=True, areas=area_per_weight * weights[stage])
        score = f"{'accuracy' if is_classifier(model) else 'R²'} {so_far.score(X, y):.2f}"
        ax.set_title(f"Round {stage:,}: {score}", fontsize="medium")
        ax.label_outer()
    if not is_curve:
        scene.add_key(figure, axes, loc="outside right upper")
    notes = [
        "The model up to each round. A point's area is its weight in that round.",
        *scene.notes,
    ]
    figure.supxlabel("\n".join(notes), fontsize="small", color=style.GREY)
    return figure


def _chosen_rounds(rounds: Sequence[int] | None, last: int) -> list[int]:
    if rounds is None:
        spread = np.geomspace(1, last, 6).round().astype(int)
        return sorted(set(np.maximum(spread, np.arange(1, 7)).clip(max=last).tolist()))
    if (
        np.ndim(rounds) != 1
        or not len(rounds)
        or not all(is_integer(stage) and 1 <= stage <= last for stage in rounds)
    ):
        raise ValueError(f"rounds must be a list of numbers from 1 to {last}; got {rounds!r}.")
    return list(rounds)


class _Scene:
    """The rows in a plane, ready to be drawn over the predictions of a model or of its stages."""

    def __init__(self, model: Any, plane: Plane, y: Any) -> None:
        self._model, self._plane, self._target_name = model, plane, target_name(y)
        self._classes: list[str] = []
        if is_classifier(model):
            self._y = class_codes(y, plane.n_rows, model.classes_)
            self._classes = class_names_of(model.classes_)
        else:
            self._y = read_values(y, plane.n_rows).values[:, 0]
        self._scale = ScalarMappable(Normalize(*bulk_range(self._y)), style.VALUES)
        self.point_area = style.point_area(plane.n_rows)
        self.notes = ["Other features are held at typical values."] * (plane.n_features > 2)
        self._is_drawn = ~np.isnan(plane.points).any(axis=1)
        if n_hidden := int((~self._is_drawn).sum()):
            self.notes.append(f"Not drawn: {counted(n_hidden, 'row')} with missing values.")
        is_far = plane.is_beyond
        if len(plane.features) == 1:
            is_far = is_far | is_beyond(self._y, axis_limits(self._y))
        self.notes += beyond_notes(is_far & self._is_drawn)
        self._is_drawn &= ~is_far

    def draw_alone(self, ax: Axes | None, outline: bool, notes: Sequence[str] = ()) -> Axes:
        ax = style.axes(ax)
        self.draw(ax, self._model, outline, np.full(len(self._y), self.point_area))
        self.add_key(ax, [ax], loc="upper left", bbox_to_anchor=(1, 1))
        style.footnote(ax, "\n".join([*notes, *self.notes]))
        return ax

    def draw(self, ax: Axes, model: Any, outline: bool, areas: Array) -> None:
        plane = self._plane
        if len(plane.features) == 1:
            ax.scatter(plane.points[:, 0], self._y, s=areas, **style.PLAIN_POINTS)
            ax.plot(*plane.curve(model), color=style.colour(0))
            ax.set(xlim=plane.limits[0], ylim=axis_limits(self._y))
            style.label_axes(ax, plane.names[0], self._target_name)
            return
        self._shade(ax, model, outline)
        # Shuffled, so that no class hides another by being drawn last.
        order = np.random.RandomState(0).permutation(np.flatnonzero(self._is_drawn))
        (x, y), targets, areas = plane.points[order].T, self._y[order], areas[order]
        look: dict[str, Any] = {"linewidths": np.minimum(0.4, areas / 40), "zorder": 2}
        if self._classes:
            colours = style.colour_table(len(self._classes))[targets]
            points = ax.scatter(x, y, areas, colours, edgecolors="white", **look)
            points.set_paths(style.marker_table(len(self._classes))[targets].tolist())
        else:
            ax.scatter(x, y, areas, self._scale.to_rgba(targets), edgecolors=style.GREY, **look)
        ax.set(xlim=plane.limits[0], ylim=plane.limits[1])
        style.label_axes(ax, *plane.names)

    def add_key(self, owner: Axes | Figure, axes: list[Axes], **place: Any) -> None:
        if not self._classes:
            norm = self._scale.norm
            has_lower, has_higher = self._y.min() < norm.vmin, self._y.max() > norm.vmax
            extend = ("neither", "min", "max", "both")[int(has_lower) + 2 * int(has_higher)]
            bar = axes[0].figure.colorbar(self._scale, ax=axes, extend=extend)
            bar.set_label(self._target_name, **style.plain(self._target_name))
            return
        handles = [
            Line2D([], [], linestyle="", marker=style.marker(code), color=style.colour(code))
            for code in range(len(self._classes))
        ]
        style.legend(owner, handles, list(map(style.shortened, self._classes)), **place)

    def _shade(self, ax: Axes, model: Any, outline: bool) -> None:
        plane = self._plane
        n_steps = min(_GRID_STEPS, int((_MOST_GRID_VALUES / plane.n_features) ** 0.5))
        across, upwards = np.meshgrid(plane.steps(0, n_steps), plane.steps(1, n_steps))
        rows = plane.rows_at(np.column_stack([across.ravel(), upwards.ravel()]))
        predicted = model.predict(rows)
        if self._classes:
            codes = class_codes(predicted, across.size, model.classes_)
            lead = np.ones(across.size)
            if hasattr(model, "predict_proba"):
                proba = model.predict_proba(rows)
                lead = style.lead_over_chance(proba.max(axis=1), len(self._classes))
            image = style.tint(style.colour_table(len(self._classes))[codes], 0.08 + 0.2 * lead)
            for code in np.unique(codes)[1:] if outline else ():
                inside = (codes == code).reshape(across.shape)
                ax.contour(
                    across, upwards, inside, [0.5], colors=style.INK, linewidths=0.6, zorder=3
                )
        elif np.size(predicted) > across.size:
            raise ValueError("This plot needs a model with one output.")
        else:
            image = style.tint(self._scale.to_rgba(np.ravel(predicted)), 0.75)
        ax.imshow(
            image.reshape(n_steps, n_steps, 3),
            extent=tuple(plane.limits.ravel()),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
