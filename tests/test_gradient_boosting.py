"""Gradient boosting against scikit-learn's."""

import inspect

import numpy as np
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from rboost import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn import ensemble, metrics
from sklearn.base import is_classifier
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

EXACT = [("squared_error", 0), ("huber", 0), ("log_loss", 2), ("log_loss", 3), ("exponential", 2)]


def problem(n_classes, n_rows=1000):
    if n_classes:
        X, y = make_classification(
            n_rows, 8, n_informative=5, n_classes=n_classes, flip_y=0.1, random_state=0
        )
    else:
        X, y = make_friedman1(n_rows, 8, noise=1.0, random_state=0)
    return X.astype(np.float32), y


def ours_and_theirs(loss, n_classes, **parameters):
    name = "GradientBoostingClassifier" if n_classes else "GradientBoostingRegressor"
    parameters = {"n_estimators": 25, "min_samples_leaf": 20, "random_state": 0} | parameters
    return [getattr(library, name)(loss=loss, **parameters) for library in (rboost, ensemble)]


def assert_same_scores(ours, theirs, X):
    method = "decision_function" if is_classifier(ours) else "predict"
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=0, atol=1e-9)
    staged = [list(getattr(own, f"staged_{method}")(X)) for own in (ours, theirs)]
    assert_allclose(*staged, rtol=0, atol=1e-9, strict=True)
    if is_classifier(ours):
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=0, atol=1e-9)
        assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("name", ["GradientBoosting", "AdaBoost"])
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_scikit_learns_parameters_have_the_same_defaults(name, task):
    ours, theirs = (inspect.signature(getattr(own, name + task)) for own in (rboost, ensemble))
    for parameter in theirs.parameters.values():
        if parameter.name != "verbose":
            own = ours.parameters[parameter.name]
            assert (own.default, own.kind) == (parameter.default, parameter.kind)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("loss", "n_classes"), EXACT)
def test_predictions_and_attributes_are_scikit_learns(loss, n_classes, weighted):
    X, y = problem(n_classes, 1500)
    weights = np.random.default_rng(0).uniform(0.5, 2, 1000) if weighted else None
    ours, theirs = (
        model.fit(X[:1000], y[:1000], weights) for model in ours_and_theirs(loss, n_classes)
    )
    assert_same_scores(ours, theirs, X)
    assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert_array_equal(ours.apply(X), theirs.apply(X))
    for name in ("n_estimators_", "n_trees_per_iteration_", "max_features_"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.estimators_.shape == theirs.estimators_.shape
    assert_allclose(ours[-1, -1].predict(X), theirs[-1, -1].predict(X), atol=1e-9)
    start = "predict_proba" if n_classes else "predict"
    assert_allclose(getattr(ours.init_, start)(X), getattr(theirs.init_, start)(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": None, "max_leaf_nodes": 6},
        {"max_depth": 5, "min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.1},
        {"min_impurity_decrease": 0.3},
        {"ccp_alpha": 0.3},
        {"learning_rate": 0.0},
        {"learning_rate": 0.8},
        {"init": "zero"},
        {"init": Ridge(solver="svd")},
        {"loss": "huber", "alpha": 0.6},
    ],
    ids=str,
)
def test_a_regressors_parameters_act_as_in_scikit_learn(parameters):
    X, y = problem(0)
    models = ours_and_theirs(**{"loss": "squared_error", "n_classes": 0} | parameters)
    assert_same_scores(*(model.fit(X, y) for model in models), X)


@pytest.mark.parametrize("init", ["zero", LogisticRegression()], ids=str)
@pytest.mark.parametrize(("loss", "n_classes"), EXACT[2:])
def test_a_classifiers_init_acts_as_in_scikit_learn(loss, n_classes, init):
    X, y = problem(n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    models = ours_and_theirs(loss, n_classes, init=init, n_estimators=8)
    assert_same_scores(*(model.fit(X, y, weights) for model in models), X)


@pytest.mark.parametrize(
    ("loss", "n_classes", "parameters"),
    [
        ("absolute_error", 0, {}),
        ("quantile", 0, {"alpha": 0.8}),
        ("squared_error", 0, {"subsample": 0.5}),
        ("log_loss", 2, {"subsample": 0.5, "max_features": "sqrt"}),
    ],
)
def test_elsewhere_the_test_loss_is_within_seed_noise(loss, n_classes, parameters):
    X, y = problem(n_classes, 4000)

    def held_out_loss(model):
        model.fit(X[:1000], y[:1000])
        if n_classes:
            return metrics.log_loss(y[1000:], model.predict_proba(X[1000:]))
        level = parameters.get("alpha", 0.5)
        return metrics.mean_pinball_loss(y[1000:], model.predict(X[1000:]), alpha=level)

    parameters = {"n_estimators": 50, "min_samples_leaf": 1} | parameters
    pairs = [ours_and_theirs(loss, n_classes, random_state=s, **parameters) for s in range(3)]
    ours, theirs = np.mean([[held_out_loss(model) for model in pair] for pair in pairs], axis=0)
    assert ours == pytest.approx(theirs, rel=0.04)


@pytest.mark.parametrize(("loss", "n_classes"), [*EXACT, ("absolute_error", 0), ("quantile", 0)])
def test_the_validation_loss_is_on_the_scale_of_the_training_loss(loss, n_classes):
    X, y = problem(n_classes)
    model = ours_and_theirs(loss, n_classes)[0].fit(X, y, X_val=X, y_val=y)
    # As in scikit-learn, the training score of two classes is twice their log loss.
    losses = model.train_score_ / (2 if (loss, n_classes) == ("log_loss", 2) else 1)
    # Huber's threshold comes from the errors before a round in training, and after it here.
    assert_allclose(model.validation_loss_, losses, 0.02 if loss == "huber" else 1e-9)


def test_a_subsample_is_scored_on_the_rows_left_out():
    X, y = problem(0)
    model = GradientBoostingRegressor(n_estimators=20, subsample=0.6, random_state=0).fit(X, y)
    overall = np.array([metrics.mean_squared_error(y, own) for own in model.staged_predict(X)])
    assert_allclose(0.6 * model.train_score_ + 0.4 * model.oob_scores_, overall)
    assert model.oob_score_ == model.oob_scores_[-1]
    assert model.oob_improvement_.sum() == pytest.approx(y.var() - overall[-1], rel=0.25)
    assert not hasattr(model.set_params(subsample=1.0).fit(X, y), "oob_scores_")


def test_a_warm_start_may_change_the_trees_and_the_rows():
    X, y = problem(0)
    models = ours_and_theirs("squared_error", 0, n_estimators=5, max_depth=1, warm_start=True)
    for model in models:
        model.fit(X[:500], y[:500]).set_params(n_estimators=9, max_depth=3).fit(X, y)
    assert_same_scores(*models, X)
    assert [own.max_depth for own in models[0].estimators_[:, 0]] == [1] * 5 + [3] * 4


def test_a_monitor_sees_each_round_and_can_end_the_fit():
    X, y = problem(2)
    seen = []

    def monitor(index, so_far, arguments):
        assert arguments["y"] is y
        seen.append(so_far.train_score_[index])
        return index == 3

    model = GradientBoostingClassifier().fit(X, y, monitor=monitor)
    assert (model.n_estimators_, model.stop_reason_) == (4, "monitor")
    assert_array_equal(seen, model.train_score_)


@pytest.mark.parametrize(
    ("model", "weights", "message"),
    [
        (GradientBoostingClassifier(loss="exponential"), None, "needs two classes"),
        (GradientBoostingClassifier(), [1, 0, 0] * 4, "only 1 class"),
        (GradientBoostingClassifier(init=Ridge()), None, "'init' parameter"),
        (GradientBoostingRegressor(init=KNeighborsRegressor()), [1] * 12, "sample weights"),
        (GradientBoostingRegressor(subsample=0), None, "'subsample' parameter"),
        (GradientBoostingRegressor(alpha=1), None, "'alpha' parameter"),
    ],
)
def test_unusable_settings_are_named(model, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.arange(12.0)[:, None], [0, 1, 2] * 4, weights)


def test_trees_on_top_of_an_estimator_are_not_explained_alone():
    X, y = problem(0, 100)
    model = GradientBoostingRegressor(init=Ridge(), n_estimators=2).fit(X, y)
    with pytest.raises(ValueError, match="init=None"):
        model.explain(X)
