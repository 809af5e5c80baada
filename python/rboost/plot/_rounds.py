"""Curves over a booster's rounds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn import metrics
from sklearn.base import is_classifier

from . import _style as style
from ._metrics import Metric, metric_name, staged_values
from ._models import named_models, require


def staged_scores(
    models: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    metric: Metric | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw boosters' scores after each round: dashed on the training rows, solid on the test rows.

    Parameters
    ----------
    models : fitted model with `staged_predict`, or a dict of them by name
    X_train, y_train : the training rows
    X_test, y_test : the test rows, optional
    metric : function, scorer, scorer's name or None, default=None
        Such as `roc_auc_score`, `"neg_log_loss"` or the result of `make_scorer`. A function gets
        y and what it measures: labels, or probabilities (the second class's, if there are two).
        None is accuracy or R².
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    named = named_models(models)
    for _, model in named:
        require(model, "staged_predict", "staged_scores", "a booster")
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test must be given together.")
    if metric is None:
        metric = metrics.accuracy_score if is_classifier(named[0][1]) else metrics.r2_score
    parts = [("training", "--", X_train, y_train), ("test", "-", X_test, y_test)]
    if X_test is None:
        parts = [("training", "-", X_train, y_train)]

    ax = style.axes(ax)
    for place, (name, model) in enumerate(named):
        for part, dashes, X, y in parts:
            scores = staged_values(metric, model, X, y)
            ax.plot(
                np.arange(1, len(scores) + 1),
                scores,
                color=style.colour(place),
                linestyle=dashes,
                linewidth=1.5 if dashes == "-" else 0.9,
                marker="o" if len(scores) == 1 else "",
                label=f"{name}, {part}",
            )
    key = [(Line2D([], [], color=style.colour(at)), name) for at, (name, _) in enumerate(named)]
    key += [(Line2D([], [], color=style.GREY, ls=dashes), part) for part, dashes, _, _ in parts]
    style.legend(ax, [line for line, _ in key], [name for _, name in key])
    return _labelled(ax, metric_name(metric))


def round_errors(models: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the weighted error of each round's own member, which nears chance as boosting goes on.

    Parameters
    ----------
    models : fitted AdaBoost model, or a dict of them by name
    ax : Axes or None, default=None

    Returns
    -------
    Axes
    """
    named = named_models(models)
    for _, model in named:
        require(model, "estimator_errors_", "round_errors", "an AdaBoost model")
    ax, lines = style.axes(ax), []
    for place, (_, model) in enumerate(named):
        errors = model.estimator_errors_[: len(model.estimators_)]
        look: dict[str, Any] = {
            "color": style.colour(place),
            "markersize": np.sqrt(style.point_area(len(errors))) / 2,
        }
        lines += ax.plot(np.arange(1, len(errors) + 1), errors, style.marker(place), **look)
    style.legend(ax, lines, [name for name, _ in named])
    return _labelled(ax, "weighted error of the round")


def _labelled(ax: Axes, measure: str) -> Axes:
    style.label_axes(ax, "round", measure)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    style.grid(ax)
    return ax
