"""Columns of over 16 categories: they must not overfit, and must still be learned."""

import pickle

import numpy as np
import pandas as pd
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.metrics import r2_score

N_TRAINING = 3000
TREE = {"min_samples_leaf": 20}
MODELS = {
    "tree": rboost.DecisionTreeRegressor(**TREE),
    "poisson": rboost.DecisionTreeRegressor(criterion="poisson", **TREE),
    "absolute_error": rboost.DecisionTreeRegressor(criterion="absolute_error", **TREE),
    "entropy": rboost.DecisionTreeClassifier(criterion="entropy", **TREE),
    "forest": rboost.RandomForestRegressor(30),
    "forest_classes": rboost.RandomForestClassifier(30),
    "extra_trees": rboost.ExtraTreesRegressor(30),
    "bagging": rboost.BaggingRegressor(n_estimators=30),
    "adaboost": rboost.AdaBoostClassifier(rboost.DecisionTreeClassifier(max_depth=3)),
    "r2": rboost.AdaBoostRegressor(),
    "gradient": rboost.GradientBoostingRegressor(),
    "gradient_classes": rboost.GradientBoostingClassifier(n_estimators=40),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def make_rows(n_levels, effect, noise=0.5):
    """A frame with the text column "shop", its codes, and a positive target."""
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.normal(size=(2 * N_TRAINING, 3)), columns=["a", "b", "c"])
    codes = random.randint(n_levels, size=len(X)) if n_levels else np.arange(len(X))
    y = 20 + X["a"] + X["b"] + noise * random.normal(size=len(X))
    y += effect * random.normal(size=codes.max() + 1)[codes]
    return X.assign(shop=[f"shop {code}" for code in codes]), codes, y.to_numpy()


def fit(model, X, y):
    """The fitted model and its test score. A classifier learns the thirds of y."""
    y = pd.qcut(y, 3, labels=False) if is_classifier(model) else y
    model = clone(model).set_params(random_state=0).fit(X[:N_TRAINING], y[:N_TRAINING])
    return model, model.score(X[N_TRAINING:], y[N_TRAINING:])


@each_model
@pytest.mark.parametrize("n_levels", [50, 1000, None])
def test_noise_and_keys_do_no_more_harm_than_their_codes(model, n_levels):
    X, codes, y = make_rows(n_levels, effect=0)
    (fitted, score), (on_codes, expected) = fit(model, X, y), fit(model, X.assign(shop=codes), y)
    assert score > expected - 0.02
    assert fitted.feature_importances_[3] < on_codes.feature_importances_[3] + 0.02


@each_model
def test_a_real_effect_is_learned_better_than_from_codes(model):
    X, codes, y = make_rows(300, effect=1.5)
    assert fit(model, X, y)[1] > fit(model, X.assign(shop=codes), y)[1] + 0.1


@pytest.mark.parametrize("n_classes", [2, 7, 40])
def test_categories_that_decide_the_class_are_told_apart(n_classes):
    X, codes, _ = make_rows(200, effect=0)
    X, y = X[["shop"]], codes % n_classes
    forest = rboost.RandomForestClassifier(20, random_state=0).fit(X[:N_TRAINING], y[:N_TRAINING])
    assert forest.score(X[N_TRAINING:], y[N_TRAINING:]) > 0.98


def test_each_of_several_outputs_is_learned():
    X, codes, _ = make_rows(100, effect=0)
    X, y = X[["shop"]], np.column_stack([codes % 2, codes % 5 * 1e6])
    forest = rboost.RandomForestRegressor(20, random_state=0).fit(X[:N_TRAINING], y[:N_TRAINING])
    assert (
        r2_score(y[N_TRAINING:], forest.predict(X[N_TRAINING:]), multioutput="raw_values").min()
        > 0.9
    )


@pytest.mark.parametrize(("n_levels", "effect"), [(1000, 0), (1000, 1.5), (25, 0), (100, 1.5)])
def test_out_of_bag_results_are_honest(n_levels, effect):
    X, _, y = make_rows(n_levels, effect, noise=2)
    forest, score = fit(rboost.RandomForestRegressor(oob_score=True), X, y)
    assert score - 0.07 < forest.oob_score_ < score + 0.03
    rises = forest.oob_permutation_importance(X[:N_TRAINING], y[:N_TRAINING])
    assert (rises[3] > 0.2 * rises[0]) == (effect > 0)


@pytest.mark.parametrize("name", ["forest", "adaboost", "gradient"])
@pytest.mark.parametrize("effect", [0, 1.5])
def test_a_warm_start_equals_one_longer_fit(name, effect):
    X, _, y = make_rows(300, effect)
    model = clone(MODELS[name]).set_params(n_estimators=2, warm_start=True)
    whole, first = fit(clone(model).set_params(n_estimators=12), X, y)[0], fit(model, X, y)[0]
    y = pd.qcut(y, 3, labels=False) if is_classifier(model) else y
    resumed = pickle.loads(pickle.dumps(first)).set_params(n_estimators=12)
    assert_array_equal(resumed.fit(X[:N_TRAINING], y[:N_TRAINING]).predict(X), whole.predict(X))


def test_replayed_weights_are_those_that_the_rounds_were_fitted_with():
    X, _, y = make_rows(300, effect=1.5)
    model = rboost.AdaBoostClassifier(n_estimators=6, random_state=0).fit(X, y > 20)
    for weights, stump in zip(model.staged_sample_weights(X, y > 20), model, strict=True):
        assert_allclose(stump.tree_.value[0, 0, 1], weights[y > 20].sum())


def test_validation_rows_do_not_inform_the_order():
    X, _, y = make_rows(1000, effect=0, noise=3)
    model = rboost.GradientBoostingRegressor(n_iter_no_change=10, validation_fraction=0.3)
    assert fit(model, X[["shop"]], y)[1] > -0.01
    held_out = {"X_val": X[N_TRAINING:], "y_val": y[N_TRAINING:]}
    model.fit(X[:N_TRAINING], y[:N_TRAINING], **held_out)
    misses = model.predict(X[N_TRAINING:]) - y[N_TRAINING:]
    assert_allclose(model.validation_loss_[-1], np.mean(misses**2))


def test_rows_of_weight_zero_and_the_unit_of_y_change_nothing():
    X, _, y = make_rows(100, effect=1.5)
    tree = rboost.DecisionTreeRegressor(max_depth=6, random_state=0)
    weights = np.arange(len(X)) % 3 > 0
    expected = clone(tree).fit(X[weights], y[weights]).predict(X)
    assert_array_equal(tree.fit(X, np.where(weights, y, 0), weights).predict(X), expected)
    assert_allclose(tree.fit(X[weights], y[weights] * 2.0**-300).predict(X), expected * 2.0**-300)


def test_a_split_is_a_set_of_categories():
    X, codes, _ = make_rows(40, effect=0)
    stump = rboost.DecisionTreeClassifier(max_depth=1).fit(X, codes % 3 == 0)
    assert set(stump.tree_.left_categories(0)) == set(X["shop"][codes % 3 > 0])
