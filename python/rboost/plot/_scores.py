"""How well models predict."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn import metrics
from sklearn.base import is_classifier

from .._describe.nodes import class_names_of
from .._input import read_values
from .._input.answers import class_scores
from .._input.tables import open_table
from .._types import Array
from . import _style as style
from ._limits import axis_limits, beyond_notes, is_beyond
from ._models import class_codes, named_models, require, target_name
from ._plane import Plane

_COUNTS = LinearSegmentedColormap.from_list("counts", ["white", style.colour(0)])
_MOST_CLASSES_WITH_COUNTS = 30
_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}


def regression_fit(models: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw regressors' curves through the data or, with several features, predicted against true.

    Parameters
    ----------
    models : fitted regressor, or a dict of them by name
    X, y : the rows to draw, on which the legend's R² is measured
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    named = named_models(models)
    if any(is_classifier(model) for _, model in named):
        raise TypeError(
            "plot.regression_fit needs regressors; for a classifier, try plot.confusion."
        )
    predictions = [model.predict(X) for _, model in named]
    truth = read_values(y, len(predictions[0])).values[:, 0]
    area, handles = style.point_area(len(truth)), []
    plane = _line_of(X)
    ax = style.axes(ax)
    if plane is not None:
        ax.scatter(plane.points[:, 0], truth, s=area, **style.PLAIN_POINTS)
        for place, (_, model) in enumerate(named):
            handles += ax.plot(*plane.curve(model), color=style.colour(place), linewidth=1.4)
        limits = axis_limits(np.concatenate([truth, *map(np.ravel, predictions)]))
        ax.set(xlim=plane.limits[0], ylim=limits)
        is_far = plane.is_beyond | is_beyond(truth, limits)
        style.label_axes(ax, plane.names[0], target_name(y))
    else:
        for place, predicted in enumerate(predictions):
            look = {"color": style.colour(place), "marker": style.marker(place)}
            metrics.PredictionErrorDisplay(y_true=truth, y_pred=predicted).plot(
                ax,
                kind="actual_vs_predicted",
                scatter_kwargs={**look, "s": area, "alpha": 0.4, "linewidths": 0},
                line_kwargs={"color": style.GREY, "linewidth": 0.8},
            )
            handles.append(Line2D([], [], linestyle="", color=look["color"], marker=look["marker"]))
        # Each display sets the limits for its own points alone.
        values = np.column_stack([truth, *predictions])
        limits = axis_limits(values, margin=0.04)
        is_far = is_beyond(values, limits).any(axis=1)
        ax.set(xlim=limits, ylim=limits, aspect="auto")
        ax.xaxis.set_major_locator(MaxNLocator(6))
        ax.yaxis.set_major_locator(MaxNLocator(6))
        style.label_axes(ax, f"predicted {target_name(y)}", f"true {target_name(y)}")
    names = [
        f"{name} (R² {metrics.r2_score(truth, predicted):.3f})"
        for (name, _), predicted in zip(named, predictions, strict=True)
    ]
    style.legend(ax, handles, names)
    style.footnote(ax, "".join(beyond_notes(is_far)))
    return ax


def _line_of(X: Any) -> Plane | None:
    """X's only feature as an axis, if it is a plain number."""
    try:
        return Plane(X, None, n_axes=1) if open_table(X).shape[1] == 1 else None
    except TypeError, ValueError:
        return None


def confusion(
    model: Any, X: Any, y: Any, *, normalize: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the confusion matrix: a row per true class, a column per predicted class.

    Parameters
    ----------
    model : any fitted classifier
    X, y : the rows to count
    normalize : {"true", "pred", "all"} or None, default=None
        Shows fractions of each row, of each column or of the whole, in place of counts.
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    require(model, "classes_", "confusion", "a classifier")
    predicted, truth = model.predict(X), np.asarray(y)
    classes = np.union1d(model.classes_, truth)
    side = float(np.clip(0.38 * len(classes) + 1.5, 4, 13))
    ax = style.axes(ax, (side, side))
    # Coded, since scikit-learn's metrics refuse some of the labels that the models take.
    metrics.ConfusionMatrixDisplay.from_predictions(
        class_codes(truth, len(predicted), classes),
        class_codes(predicted, len(predicted), classes),
        labels=np.arange(len(classes)),
        normalize=normalize,
        include_values=len(classes) <= _MOST_CLASSES_WITH_COUNTS,
        values_format=".2f" if normalize else ",d",
        cmap=_COUNTS,
        colorbar=len(classes) > _MOST_CLASSES_WITH_COUNTS,
        im_kw={"vmin": 0},
        text_kw={"fontsize": "medium" if len(classes) <= 6 else "small"},
        ax=ax,
    )
    for count in ax.texts:
        if not np.allclose(to_rgb(count.get_color()), 1):
            count.set_color(
                style.GREY if float(count.get_text().replace(",", "")) == 0 else style.INK
            )
    names = [style.shortened(name, 24) for name in class_names_of(classes)]
    is_crowded = max(map(len, names)) * len(names) > 9 * side
    slant = _SLANTED if is_crowded else {}
    ax.set_xticks(range(len(names)), names, **style.plain("".join(names)), **slant)
    ax.set_yticks(range(len(names)), names, **style.plain("".join(names)))
    style.label_axes(ax, "predicted class", "true class")
    return ax


def roc(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw ROC curves: for the second of two classes, or for each class against the rest.

    Parameters
    ----------
    model : any fitted classifier, or a dict of them by name
    X, y : the rows to score
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    named = named_models(model)
    curves = []
    for name, classifier in named:
        require(classifier, "classes_", "roc", "a classifier")
        scores = _class_scores(classifier, X)
        codes, classes = (
            class_codes(y, len(scores), classifier.classes_),
            class_names_of(classifier.classes_),
        )
        if len(np.unique(codes)) < 2:
            raise ValueError("A ROC curve needs rows of at least two classes.")
        if len(classes) == 2:
            curves.append((name, codes == 1, scores[:, -1]))
            continue
        for code in np.unique(codes):
            label = f"{name}: " * (len(named) > 1) + style.shortened(classes[code])
            curves.append((label, codes == code, scores[:, code]))

    is_crowded = len(curves) > len(style.COLOURS)
    ax = style.axes(ax, (8.4 if is_crowded else 4.8, 4.6))
    handles, names = [], []
    for place, (label, is_positive, scores) in enumerate(curves):
        look = {"color": style.colour(place), "linestyle": style.dashes(place), "linewidth": 1.4}
        display = metrics.RocCurveDisplay.from_predictions(
            is_positive, scores, ax=ax, curve_kwargs=look
        )
        handles.append(display.line_)
        names.append(f"{label} (AUC {display.roc_auc:.3f})")
    ax.plot([0, 1], [0, 1], color=style.GREY, linestyle=":", linewidth=0.8)
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    style.legend(ax, handles, names, **(beside if is_crowded else {"loc": "lower right"}))
    style.label_axes(ax, "false positive rate", "true positive rate")
    style.grid(ax)
    return ax


def _class_scores(model: Any, X: Any) -> Array:
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X))
    require(model, "decision_function", "roc", "probabilities or scores")
    return class_scores(model, X)
