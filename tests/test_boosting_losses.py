"""Gradient boosting's losses on hard targets, and the validation loss of all boosters."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from scipy.special import softmax
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1

ROBUST = [("quantile", 0.5), ("quantile", 0.3), ("absolute_error", 0.5), ("huber", 0.6)]


@pytest.mark.parametrize("init", [None, "zero"])
@pytest.mark.parametrize(("usual", "sign"), [(0, 1), (0, -1), (3.3, 1)])
@pytest.mark.parametrize("edge", [0.7, 0.95])
@pytest.mark.parametrize(("loss", "alpha"), ROBUST)
def test_a_robust_loss_learns_a_target_that_is_mostly_one_value(
    loss, alpha, edge, usual, sign, init
):
    generator = np.random.default_rng(0)
    X = generator.random((2000, 3))
    is_unusual = X[:, 0] > edge
    y = usual + sign * is_unusual * (10 + generator.poisson(10, len(X)))
    model = GradientBoostingRegressor(loss=loss, alpha=alpha, init=init, random_state=0)
    predictions = model.fit(X, y).predict(X)
    right = np.quantile(y[is_unusual], alpha if loss == "quantile" else 0.5)
    assert np.median(predictions[is_unusual]) == pytest.approx(right, abs=1.5)
    assert np.median(predictions[~is_unusual]) == pytest.approx(usual, abs=0.1)


@pytest.mark.parametrize(("loss", "alpha"), [*ROBUST, ("quantile", 0.9)])
def test_a_robust_loss_learns_a_step_that_lies_beyond_another(loss, alpha):
    X = np.linspace(0, 1, 1000)[:, np.newaxis]
    y = np.select([X[:, 0] > 0.95, X[:, 0] > 0.6], [30.0, 10.0])
    model = GradientBoostingRegressor(loss=loss, alpha=alpha).fit(X, y)
    assert_allclose(model.predict([[0.3], [0.8], [0.98]]), [0, 10, 30], atol=1)


def rare_classes(n_rows, n_classes, seed):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(n_rows, 5))
    rare = [1.5 * X[:, own] + 0.5 * X[:, own + 1] - 7 for own in range(n_classes - 1)]
    shares = softmax(np.column_stack([np.zeros(n_rows), *rare]), axis=1)
    return X, (generator.random((n_rows, 1)) > shares.cumsum(axis=1)).sum(axis=1)


@pytest.mark.parametrize(
    ("n_classes", "parameters"),
    [(2, {}), (3, {}), (2, {"subsample": 0.5}), (2, {"learning_rate": 1, "n_estimators": 10})],
)
def test_newton_steps_on_a_rare_class_do_not_explode(n_classes, parameters):
    (X, y), (X_test, y_test) = (
        rare_classes(10_000, n_classes, 0),
        rare_classes(30_000, n_classes, 1),
    )
    model = GradientBoostingClassifier(random_state=0, **parameters).fit(X, y)
    probabilities = model.predict_proba(X_test)
    constant = -np.log(np.bincount(y) / len(y))[y_test].mean()
    assert metrics.log_loss(y_test, probabilities) < constant
    assert probabilities[y_test == 0, 1:].max() < 0.99


def test_a_warm_start_goes_on_damping_its_steps():
    X, y = rare_classes(5000, 2, 0)
    whole = GradientBoostingClassifier(n_estimators=20, random_state=0)
    parts = clone(whole).set_params(n_estimators=10, warm_start=True).fit(X, y)
    parts.set_params(n_estimators=20).fit(X, y)
    assert_array_equal(parts.decision_function(X), whole.fit(X, y).decision_function(X))


@pytest.mark.parametrize("factor", [0.01, 2.0**-600, 2.0**600])
@pytest.mark.parametrize(
    "model",
    [
        AdaBoostRegressor(),
        *(GradientBoostingRegressor(loss=loss) for loss in ("squared_error", "huber", "quantile")),
    ],
)
def test_early_stopping_does_not_depend_on_the_units_of_y(model, factor):
    X, y = make_friedman1(500, noise=1.0, random_state=0)
    model = clone(model).set_params(n_estimators=300, n_iter_no_change=5, random_state=0)
    plain, scaled = clone(model).fit(X, y), model.fit(X, y * factor)
    assert 1 < scaled.n_estimators_ == plain.n_estimators_ < 300
    assert_allclose(scaled.predict(X) / factor, plain.predict(X), rtol=1e-9)


@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientBoostingClassifier])
@pytest.mark.parametrize("counts", [[60, 39, 1], [99, 1], [50, 50, 1, 1], [3] * 20])
@pytest.mark.parametrize("fraction", [0.1, 0.8])
def test_early_stopping_trains_on_every_class(kind, counts, fraction):
    y = np.repeat(np.arange(len(counts)), counts)
    model = kind(n_iter_no_change=3, validation_fraction=fraction, random_state=0)
    model.fit(y[:, np.newaxis], y)
    if kind is AdaBoostClassifier:
        shares = np.bincount(y, next(model.staged_sample_weights(y[:, np.newaxis], y)))
    else:
        shares = model.init_.class_prior_
    assert shares.min() > 0.5 / len(y)


def test_early_stopping_trains_on_the_only_weighted_row_of_a_class():
    y, weights = np.repeat([0, 1], [40, 10]), np.repeat([1, 0], [41, 9])
    for seed in range(5):
        model = GradientBoostingClassifier(
            n_iter_no_change=3, validation_fraction=0.5, random_state=seed
        )
        assert model.fit(y[:, np.newaxis], y, weights).init_.class_prior_[1] > 0.03


@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientBoostingClassifier])
def test_the_validation_loss_of_two_classes_is_the_log_loss(kind):
    X, y = make_classification(400, random_state=0)
    model = kind(n_estimators=10).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    losses = [metrics.log_loss(y[300:], own) for own in model.staged_predict_proba(X[300:])]
    assert_allclose(model.validation_loss_, losses)


FIRST_SCORES = """
import numpy as np, rboost
for count in range(400, 500):
    y = np.arange(1000) < count
    X = np.arange(1000.0)[:, None] % 7
    for model in (
        rboost.GradientBoostingClassifier(n_estimators=1),
        rboost.AdaBoostClassifier(n_estimators=1, class_weight="balanced"),
    ):
        print(model.fit(X, y).decision_function(X[:1])[0].hex())
"""


def test_numpys_vector_kernels_do_not_reach_the_model():
    def scores(**environment):
        command = [sys.executable, "-c", FIRST_SCORES]
        return subprocess.check_output(command, env=os.environ | environment, text=True).split()

    kernels = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    usual = scores()
    assert len(usual) == 200
    assert scores(NPY_DISABLE_CPU_FEATURES=" ".join(kernels)) == usual
