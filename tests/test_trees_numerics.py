"""Scales, ties and weights at which scikit-learn's trees and their ensembles go wrong."""

import pickle

import numpy as np
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from tree_oracle import (
    CLASS_CRITERIA,
    CRITERIA,
    VALUE_CRITERIA,
    assert_same_splits,
    make_problem,
    make_tree,
    outputs,
)

CLASSIFIERS = [
    rboost.DecisionTreeClassifier(random_state=0),
    rboost.ExtraTreeClassifier(random_state=0),
    rboost.RandomForestClassifier(15, random_state=0),
    rboost.ExtraTreesClassifier(15, random_state=0),
    rboost.BaggingClassifier(random_state=0),
]
REGRESSORS = [
    rboost.DecisionTreeRegressor(random_state=0),
    rboost.ExtraTreeRegressor(random_state=0),
    rboost.RandomForestRegressor(15, random_state=0),
    rboost.ExtraTreesRegressor(15, random_state=0),
    rboost.BaggingRegressor(random_state=0),
]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


@each(CLASSIFIERS + REGRESSORS)
@pytest.mark.parametrize(
    "x",
    [
        np.arange(1, 5) * 1e-9,
        1.8e9 + np.arange(4) * 10,
        np.arange(4) * 5e-324,
        1 + np.arange(4) * 2.0**-45,
        2.0**40 * (1 + np.arange(4) * np.finfo(float).eps),
        np.array([-1.79e308, -1.7e308, 1.7e308, 1.79e308]),
        np.array([1.5e308, 1.6e308, 1.7e308, 1.79e308]),
        np.float32(1) + np.arange(4, dtype=np.float32) * np.finfo(np.float32).eps,
        2**53 - np.arange(4),
        2**60 * np.arange(4),
    ],
    ids=lambda x: f"{x[0]}..{x[-1]}",
)
def test_only_the_order_of_x_matters(model, x):
    X, y = np.repeat(x, 20)[:, None], np.repeat([0, 0, 1, 1], 20)
    assert_array_equal(clone(model).fit(X, y).predict(X), y)


@each(CLASSIFIERS)
def test_integers_that_would_merge_are_refused(model):
    with pytest.raises(ValueError, match=r"Column 0 .* past 2\*\*53"):
        clone(model).fit(2**60 + np.arange(4)[:, None], [0, 0, 1, 1])


def test_a_rounding_error_is_no_difference():
    assert make_tree("gini").fit([[1.0], [np.nextafter(1.0, 2)]], [0, 1]).get_n_leaves() == 1


def test_negative_zero_is_zero():
    assert make_tree("gini").fit([[-0.0], [0.0]], [0, 1]).get_n_leaves() == 1


@pytest.mark.parametrize(
    "x", [[0.1, 0.2], [1 / 3, 2 / 3], [2.0**40, np.nextafter(2.0**40, np.inf)]]
)
def test_a_row_on_the_threshold_goes_left(x):
    tree = make_tree("gini").fit(np.array(x)[:, None], [0, 1])
    threshold = tree.tree_.threshold[0]
    assert_array_equal(tree.predict([[threshold], [np.nextafter(threshold, np.inf)]]), [0, 1])


@each([*REGRESSORS, make_tree("absolute_error")])
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e8), (1e-9, 0), (1e160, 0), (1e-300, 0)])
@pytest.mark.parametrize("n_rows", [40, 1500])
def test_the_scale_of_y_does_not_change_the_trees(model, scale, shift, n_rows):
    X = make_problem("squared_error", n_rows)[0]
    step = (X[:, 0] > 0.1) + 2.0 * (X[:, 1] > 0)
    plain, scaled = clone(model).fit(X, step), clone(model).fit(X, step * scale + shift)
    for pair in zip(*(getattr(own, "estimators_", [own]) for own in (plain, scaled)), strict=True):
        assert_same_splits(*pair)
    assert_allclose((scaled.predict(X) - shift) / scale, plain.predict(X), atol=1e-6)
    assert_allclose(scaled.feature_importances_, plain.feature_importances_, atol=1e-7)


@each(REGRESSORS)
def test_the_largest_targets_do_not_overflow(model):
    X, y = np.repeat([[0.0], [1.0]], 30, axis=0), np.repeat([-1.7e308, 1.7e308], 30)
    assert_allclose(clone(model).fit(X, y).predict(X), y)


@pytest.mark.parametrize("criterion", VALUE_CRITERIA)
def test_one_huge_target_does_not_hide_the_others(criterion):
    X, y, _ = make_problem(criterion)
    y[7] = 1e30
    assert_allclose(make_tree(criterion).fit(X, y).predict(X), y)


@each(CLASSIFIERS + REGRESSORS)
@pytest.mark.parametrize("weight", [0.3, 1e160, 1e-170, 1e307, 5e-324])
def test_equal_weights_are_no_weights(model, weight):
    X, y, _ = make_problem("gini")
    weighted = clone(model).fit(X, y, np.full(len(y), weight))
    assert_array_equal(outputs(weighted, X + 0.01), outputs(clone(model).fit(X, y), X + 0.01))


@each(CLASSIFIERS + REGRESSORS)
@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_the_scale_of_uneven_weights_does_not_matter(model, scale):
    X, y, weights = make_problem("gini" if is_classifier(model) else "squared_error")
    plain, scaled = (clone(model).fit(X, y, own) for own in (weights, weights * scale))
    assert_allclose(outputs(scaled, X + 0.01), outputs(plain, X + 0.01), atol=1e-12)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_very_light_rows_are_fitted_once_the_heavy_ones_are(criterion):
    X, y, weights = make_problem(criterion)
    # As in scikit-learn, a node is pure once its other classes' share is lost to rounding.
    weights[X[:, 0] > 1] *= 1e-12 if criterion in CLASS_CRITERIA else 1e-40
    tree = make_tree(criterion).fit(X, y, weights)
    assert_allclose(tree.predict(X), y)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_rows", [30, 1000])
def test_integer_weights_are_repeated_rows(criterion, n_rows):
    rng = np.random.default_rng(0)
    X, new = rng.integers(6, size=(2, n_rows, 8)) / 10
    y, repeats = rng.integers(1, 4, n_rows), rng.integers(4, size=n_rows)
    weighted = make_tree(criterion).fit(X, y, repeats)
    repeated = make_tree(criterion).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(outputs(weighted, new), outputs(repeated, new), atol=1e-12)


@each(CLASSIFIERS + REGRESSORS)
@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, None])
def test_a_bad_weight_is_refused(model, weight):
    with pytest.raises(ValueError, match=r"sample_weight .* entry 1"):
        clone(model).fit([[0], [1], [2]], [0, 1, 1], [1, weight, 1])


@each(
    [
        rboost.DecisionTreeClassifier(class_weight="balanced"),
        rboost.RandomForestClassifier(3, bootstrap=False, class_weight="balanced"),
        rboost.ExtraTreesClassifier(3, class_weight="balanced_subsample"),
        rboost.BaggingClassifier(make_tree("gini", class_weight="balanced"), bootstrap=False),
    ]
)
def test_balanced_classes_count_the_sample_weights(model):
    fitted = clone(model).fit(np.zeros((4, 1)), [0, 0, 1, 1], [1, 1, 4, 4])
    assert_allclose(fitted.predict_proba([[0]]), [[0.5, 0.5]])


@each([CLASSIFIERS[0], CLASSIFIERS[2]])
def test_an_unknown_class_weight_key_is_named(model):
    with pytest.raises(ValueError, match="key 'dgo'"):
        clone(model).set_params(class_weight={"cat": 1, "dog": 1, "dgo": 2}).fit(
            [[0], [1]], ["cat", "dog"]
        )


def test_a_chain_three_thousand_levels_deep():
    X, y = np.arange(3001.0)[:, None], np.arange(3001) % 2
    tree = pickle.loads(pickle.dumps(make_tree("gini").fit(X, y)))
    assert tree.get_depth() == 3000
    assert_array_equal(tree.predict(X), y)
    assert tree.decision_path(X).sum(axis=1).max() == 3001
    assert tree.cost_complexity_pruning_path(X, y).impurities[-1] == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (48.1, 0.1), (1.8e9, 1e4), (0, 1e-60)])
def test_random_thresholds_are_even_by_value_in_a_skewed_column(offset, scale):
    rng = np.random.default_rng(0)
    x = offset + scale * rng.random((20_000, 1)) ** 4
    forest = rboost.ExtraTreesRegressor(400, max_depth=1, random_state=0)
    roots = [tree.tree_.threshold[0] for tree in forest.fit(x, rng.normal(size=len(x)))]
    quartiles = (np.quantile(roots, [0.25, 0.5, 0.75]) - offset) / scale
    np.testing.assert_allclose(quartiles, [0.25, 0.5, 0.75], atol=0.08)


def test_mirrored_splits_tie_when_one_class_has_nearly_all_the_weight():
    X = np.array([[1.0, 2], [2, 1]])
    for seed in range(30):
        tree = rboost.DecisionTreeClassifier(random_state=seed)
        dense, stored = (
            tree.fit(rows, [0, 1], sample_weight=[1.77, 9e-8]).tree_.feature[0]
            for rows in (X, sparse.csr_matrix(X))
        )
        assert dense == stored


@pytest.mark.parametrize("base", [np.e, 2.0])
def test_values_that_fall_to_the_smallest_floats(base):
    X = np.arange(1100.0).reshape(-1, 1)
    y = base ** -X.ravel()
    model = rboost.DecisionTreeRegressor().fit(X, y)
    assert_allclose(model.predict(X), y, rtol=1e-12, atol=1e-300)
    assert rboost.DecisionTreeRegressor().fit(X[:4], [1, 0, 1e-305, 2e-305]).get_n_leaves() == 4
