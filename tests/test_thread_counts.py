"""The number of threads changes no bit, on enough rows for the threads to share them in blocks."""

import functools

import numpy as np
import pytest
import rboost
from model_kinds import as_frame, make_rows, make_target, outputs
from numpy.testing import assert_array_equal
from sklearn.base import clone

# Blocks start at about 25,000 rows, which a subsample must still reach. The last block is short.
N_ROWS = 52_001
ROUNDS = 3
RULES = ["SAMME", "SAMME.R", "real", "gentle", "modest", "logit"]
TREE = rboost.DecisionTreeClassifier(max_depth=3)
VALUE_TREE = rboost.DecisionTreeRegressor(max_depth=3)


def adaboost(rule):
    tree = VALUE_TREE if rule == "logit" else TREE
    return rboost.AdaBoostClassifier(tree, n_estimators=ROUNDS, algorithm=rule)


def gradient(role, **parameters):
    return getattr(rboost, f"GradientBoosting{role}")(n_estimators=ROUNDS, **parameters)


def histogram(role, **parameters):
    return getattr(rboost, f"HistGradientBoosting{role}")(max_iter=ROUNDS, **parameters)


# name: (estimator, target)
CASES = {
    "tree": (rboost.DecisionTreeClassifier(), "classes"),
    "tree regressor": (rboost.DecisionTreeRegressor(max_depth=10), "value"),
    "forest": (rboost.RandomForestClassifier(2), "binary"),
    "forest regressor": (rboost.RandomForestRegressor(2, max_depth=10), "value"),
    "extra trees": (rboost.ExtraTreesRegressor(2, max_depth=10), "value"),
    **{
        f"{rule}, {target}": (adaboost(rule), target)
        for rule in RULES
        for target in ("binary", "classes")
    },
    **{
        f"AdaBoost.R2, {loss}": (rboost.AdaBoostRegressor(n_estimators=ROUNDS, loss=loss), "value")
        for loss in ("linear", "square", "exponential")
    },
    "log_loss, binary": (gradient("Classifier"), "binary"),
    "log_loss, classes": (gradient("Classifier"), "classes"),
    "exponential": (gradient("Classifier", loss="exponential"), "binary"),
    **{
        loss: (gradient("Regressor", loss=loss), "value")
        for loss in ("squared_error", "absolute_error", "huber", "quantile")
    },
    "subsample": (gradient("Regressor", subsample=0.7), "value"),
    "early stopping": (gradient("Classifier", n_iter_no_change=ROUNDS), "binary"),
    **{
        f"histogram, {target}": (histogram("Classifier"), target)
        for target in ("binary", "classes")
    },
    **{
        f"histogram, {loss}": (histogram("Regressor", loss=loss), "count")
        for loss in ("squared_error", "absolute_error", "huber", "tweedie")
    },
    "histogram, sampled": (histogram("Regressor", subsample=0.7, max_features=0.5), "value"),
}
ATTRIBUTES = ["feature_importances_", "estimator_weights_", "train_score_", "validation_loss_"]


@functools.cache
def problem(target, is_plain):
    """Plain numbers take the fastest paths; categories, gaps and weights take the others."""
    X = make_rows(N_ROWS, 0)
    y = make_target(X, target)
    if is_plain:
        return np.nan_to_num(X), y, None
    return as_frame(X), y, np.random.default_rng(0).uniform(0.1, 2, N_ROWS)


@pytest.mark.parametrize("is_plain", [True, False], ids=["plain", "mixed"])
@pytest.mark.parametrize("case", CASES)
def test_any_number_of_threads_gives_the_same_bits(case, is_plain):
    estimator, target = CASES[case]
    X, y, weights = problem(target, is_plain)
    alone, *others = (
        clone(estimator).set_params(n_jobs=n_jobs, random_state=0).fit(X, y, weights)
        for n_jobs in (1, 2, 3)
    )
    for model in others:
        assert_array_equal(outputs(model, X), outputs(alone, X))
        for name in ATTRIBUTES:
            assert_array_equal(getattr(model, name, None), getattr(alone, name, None), name)
