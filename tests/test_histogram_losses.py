"""Offsets and the user's own loss, in the histogram boosters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost import HistGradientBoostingClassifier as Classifier
from rboost import HistGradientBoostingRegressor as Regressor
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_score

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(-20, 21, (1500, 3)) / 10
OFFSET, OFFSETS = RANDOM.normal(1, 1, len(X)), RANDOM.normal(size=(len(X), 3)) + np.arange(3)
VALUE = X[:, 0] + X[:, 1] * X[:, 2] + OFFSET + RANDOM.normal(size=len(X))
COUNT, WEIGHTS = RANDOM.poisson(np.exp(X[:, 0] / 2 + OFFSET)), RANDOM.uniform(0.2, 3, len(X))
BINARY, CLASSES = (VALUE > 1).astype(int), np.digitize(VALUE, [0, 2])
# Gradients are rounded, which can decide between nearly tied splits. Stumps have few of those.
FEW = {"max_iter": 8, "max_leaf_nodes": 2}


def assert_near(found, expected):
    assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber"])
def test_an_offset_is_taken_off_y(loss):
    model = Regressor(loss, **FEW)
    expected = clone(model).fit(X, VALUE - OFFSET, WEIGHTS).predict(X)
    model.fit(X, VALUE, WEIGHTS, offset=OFFSET)
    # Rounding decides the sign of a residual of zero.
    limit = 0.05 if loss == "absolute_error" else 1e-5
    assert np.abs(model.predict(X) - expected).mean() < limit
    assert_allclose(model.predict(X, offset=OFFSET), model.predict(X) + OFFSET)


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.4), ("gamma", 2)])
def test_an_offset_under_a_log_link_is_an_exposure(loss, power):
    model, exposure, y = Regressor(loss, power=power, **FEW), np.exp(OFFSET), COUNT + (power == 2)
    rates = clone(model).fit(X, y / exposure, WEIGHTS * exposure ** (2 - power)).predict(X)
    model.fit(X, y, WEIGHTS, offset=OFFSET)
    assert_near(model.predict(X, offset=OFFSET) / exposure, rates)
    assert_near(list(model.staged_predict(X, offset=OFFSET))[-1] / exposure, rates)


@pytest.mark.parametrize(("y", "offset"), [(BINARY, OFFSET), (CLASSES, OFFSETS)])
def test_a_classifier_starts_from_the_best_constant_beside_its_offsets(y, offset):
    model = Classifier(max_iter=1, learning_rate=1e-12).fit(X, y, WEIGHTS, offset=offset)
    mean = np.average(model.predict_proba(X, offset=offset), axis=0, weights=WEIGHTS)
    assert_allclose(mean, np.bincount(y, WEIGHTS) / WEIGHTS.sum(), atol=1e-5)

    held_out = {"X_val": X[:500], "y_val": y[:500], "offset_val": offset[:500]}
    model = Classifier(**FEW).fit(X, y, offset=offset, **held_out)
    probabilities = model.predict_proba(X, offset=offset)
    assert model.train_loss_[-1] == pytest.approx(log_loss(y, probabilities))
    assert model.validation_loss_[-1] == pytest.approx(log_loss(y[:500], probabilities[:500]))
    assert_allclose(model.decision_function(X, offset=offset), model.decision_function(X) + offset)
    assert model.score(X, y, offset=offset) == (probabilities.argmax(axis=1) == y).mean()


def test_rows_set_aside_and_warm_starts_keep_their_offsets():
    model = Regressor(early_stopping=True, random_state=0, warm_start=True, **FEW)
    expected = clone(model).fit(X, VALUE - OFFSET)
    for max_iter in (3, 8):
        model.set_params(max_iter=max_iter).fit(X, VALUE, offset=OFFSET)
    assert_allclose(model.validation_score_, expected.validation_score_, rtol=1e-6)


def test_offsets_are_routed():
    with config_context(enable_metadata_routing=True):
        model = Regressor(**FEW).set_fit_request(offset=True).set_score_request(offset=True)
        scores = cross_val_score(model, X, VALUE, cv=2, params={"offset": OFFSET})
    train, test = next(KFold(2).split(X))
    model.fit(X[train], VALUE[train], offset=OFFSET[train])
    assert scores[0] == model.score(X[test], VALUE[test], offset=OFFSET[test])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"offset": OFFSET[1:]}, r"shape \(1500,\)"),
        ({"offset": np.r_[0, -np.inf, OFFSET[2:]]}, "first in row 1"),
        ({"offset": ["a"] * len(X)}, "real numbers"),
        ({"offset": OFFSET, "X_val": X, "y_val": VALUE}, "offset_val"),
        ({"offset_val": OFFSET}, "offset_val"),
    ],
)
def test_a_bad_offset_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Regressor().fit(X, VALUE, **arguments)


def squared(y, scores):
    return scores - y, np.ones(len(y))


def poisson(y, scores):
    return np.exp(scores) - y, np.exp(scores)


def logistic(y, scores):
    p = expit(scores) if scores.ndim == 1 else softmax(scores, axis=1)
    return p - (y if scores.ndim == 1 else np.eye(3)[y]), p * (1 - p)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("model", "function", "y"),
    [
        (Regressor(), squared, VALUE),
        (Regressor("poisson"), poisson, COUNT),
        (Classifier(), logistic, BINARY),
        (Classifier(), logistic, CLASSES),
    ],
)
def test_a_function_gives_the_model_of_the_loss_that_it_spells_out(model, function, y, weights):
    model = clone(model).set_params(l2_regularization=3.0, **FEW).fit(X, y, weights)
    base = model._fitted.model.base
    start = np.tile(base, (len(X), 1))
    own = clone(model).set_params(loss=function).fit(X, y, weights, offset=start)
    found = getattr(own, "decision_function", own.predict)(X, offset=start)
    expected = getattr(model, "decision_function", model.predict)(X)
    assert_near(np.exp(found) if function is poisson else found, expected)


def test_a_function_is_not_stopped_by_another_loss_unless_asked():
    held_out = {"X_val": X, "y_val": COUNT}
    assert not Regressor(poisson, max_iter=2).fit(X, COUNT, **held_out).do_early_stopping_
    assert Regressor(poisson, max_iter=2, scoring="r2").fit(X, COUNT, **held_out).do_early_stopping_


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y, scores: (np.where(y > 3, np.nan, y), y**2), "gradient NaN"),
        (lambda y, scores: (y, -(y**2)), "hessian not negative"),
        (lambda y, scores: (y[1:], y[1:]), r"shape \(1500,\)"),
        (lambda y, scores: (y, 1.0), r"shape \(1500,\)"),
        (lambda y, scores: y, "two arrays"),
        (lambda y, scores: None, "two arrays"),
    ],
)
def test_a_faulty_function_is_named_and_the_earlier_fit_stays(function, message):
    model = Regressor(max_iter=2).fit(X, VALUE)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(loss=function).fit(X, VALUE)
    assert_array_equal(model.predict(X), before)
