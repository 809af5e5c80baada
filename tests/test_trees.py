"""What single trees promise of themselves: known values, randomness, categories and refusals."""

import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import mean_absolute_error
from tree_oracle import CRITERIA, make_problem, make_tree, outputs, walk, with_missing


def test_gini_of_five_labels():
    tree = DecisionTreeClassifier().fit(np.zeros((5, 1)), [1, 1, -1, -1, 1])
    assert tree.tree_.impurity == pytest.approx([0.48])
    assert_array_equal(tree.feature_importances_, [0.0])


def test_abalone_reference_figures(real_data):
    X = real_data("abalone")
    y = X.pop("rings")
    X["sex"] = X["sex"].map({"M": 1, "F": 2, "I": 3})
    tree = DecisionTreeRegressor(max_depth=4, min_samples_leaf=50).fit(X, y)
    assert mean_absolute_error(y, tree.predict(X)) == pytest.approx(1.626199, abs=1e-6)
    assert tree.score(X, y) == pytest.approx(0.498478, abs=1e-6)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_full_tree_fits_its_rows(criterion, splitter):
    X, y, _ = make_problem(criterion, 2000)
    X[:, 1:] = with_missing(X[:, 1:])
    tree = make_tree(criterion, splitter=splitter, max_features=1).fit(X, y)
    assert_allclose(tree.predict(X), y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("max_depth", [1, 3, None])
@pytest.mark.parametrize("n_rows", [1, 17, 1500])
def test_predictions_follow_the_tree_arrays(dtype, max_depth, n_rows):
    rng = np.random.default_rng(0)
    X, y = with_missing(rng.normal(size=(400, 3))), rng.normal(size=400)
    tree = DecisionTreeRegressor(max_depth=max_depth, random_state=0).fit(X, y)
    cuts = tree.tree_.threshold[np.isfinite(tree.tree_.threshold)].astype(dtype)
    near = [cuts, np.nextafter(cuts, dtype(9)), np.nextafter(cuts, dtype(-9)), [np.nan]]
    new = rng.choice(np.concatenate(near).astype(dtype), (n_rows, 3))
    leaves = walk(tree.tree_, new)
    assert_array_equal(tree.apply(new), leaves)
    assert_array_equal(tree.predict(new), tree.tree_.value[leaves, 0, 0])


@pytest.mark.parametrize("n_small", [2, 8])
def test_a_value_never_missing_in_training_joins_the_larger_child(n_small):
    X, y = np.arange(10.0)[:, None], np.arange(10) >= n_small
    assert DecisionTreeClassifier().fit(X, y).predict([[np.nan]]) == [n_small < 5]


def test_being_missing_can_be_the_whole_signal():
    X = np.array([[1.0], [1.0], [np.nan], [np.nan]])
    tree = DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    assert_array_equal(tree.predict([[-1e300], [1e300], [np.nan]]), [0, 0, 1])


def test_xor_is_split_though_the_first_cut_gains_nothing():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert DecisionTreeClassifier().fit(X, y).score(X, y) == 1


def test_random_thresholds_are_uniform_between_the_extremes():
    X, y = np.array([[0.0], [1.0], [2.0], [100.0]]), np.arange(4)
    cuts = np.array(
        [
            ExtraTreeRegressor(max_depth=1, random_state=seed).fit(X, y).tree_.threshold[0]
            for seed in range(400)
        ]
    )
    assert cuts.min() >= 0 and cuts.max() < 100
    assert_allclose(np.histogram(cuts, 4, (0, 100))[0], 100, atol=30)


def test_max_features_draws_every_feature_equally_often():
    X, y, _ = make_problem("gini", 100, 4)
    roots = [
        make_tree("gini", max_features=1, max_depth=1, random_state=seed).fit(X, y).tree_.feature[0]
        for seed in range(400)
    ]
    assert_allclose(np.bincount(roots), 100, atol=30)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_constant_features_do_not_use_up_max_features(splitter):
    X = np.zeros((20, 50))
    X[:, 31] = y = np.arange(20) % 2
    assert make_tree("gini", max_features=1, splitter=splitter).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("criterion", CRITERIA)
def test_random_splits_keep_the_leaf_limits(criterion):
    X, y, weights = make_problem(criterion, 1000)
    parameters = {"min_samples_leaf": 5, "min_weight_fraction_leaf": 0.007, "max_depth": 9}
    tree = make_tree(criterion, splitter="random", **parameters).fit(with_missing(X), y, weights)
    assert tree.tree_.n_node_samples.min() >= 5
    assert tree.tree_.weighted_n_node_samples.min() >= 0.007 * weights.sum()
    assert tree.get_depth() == 9


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("missing_share", [0, 0.2])
def test_predictions_obey_monotonic_constraints(criterion, splitter, missing_share):
    X, y, _ = make_problem(criterion, 600, 3, n_classes=2)
    X = with_missing(X, missing_share)
    tree = make_tree(criterion, splitter=splitter, monotonic_cst=[1, -1, 0]).fit(X, y)
    assert tree.get_n_leaves() > 1
    for step in ([0.4, 0, 0], [0, -0.4, 0], [3, -3, 0]):
        rise = (outputs(tree, X + step) - outputs(tree, X)).reshape(len(X), -1)[:, -1]
        assert rise.min() >= 0


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("n_rows", [40, 2000])
def test_a_split_by_category_is_the_best_of_all_subsets(criterion, n_rows):
    X, y, weights = make_problem(criterion, n_rows, 1, n_classes=2)
    codes = np.random.default_rng(0).permutation(6)[(X[:, 0] * 64 % 6).astype(int)]
    codes = np.where(codes == 5, np.nan, codes)[:, None]

    def leaf_impurity(column, **parameters):
        nodes = make_tree(criterion, max_depth=1, **parameters).fit(column, y, weights).tree_
        return nodes.impurity[1:] @ nodes.weighted_n_node_samples[1:]

    subsets = (own for size in range(1, 6) for own in itertools.combinations(range(5), size))
    best = min(leaf_impurity(np.isin(codes, subset)) for subset in subsets)
    assert leaf_impurity(codes, categorical_features=[0]) == pytest.approx(best)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("as_sets", [False, True])
def test_thousands_of_categories_are_told_apart(criterion, splitter, as_sets, monkeypatch):
    if as_sets:
        monkeypatch.setattr("rboost._input.categories.FEW_LEVELS", 3000)
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(3000).repeat(3))
    X, y = pd.DataFrame({"shop": [f"s{code}" for code in codes]}), rng.integers(1, 5, 3000)[codes]
    tree = make_tree(criterion, splitter=splitter).fit(X, y)
    assert_allclose(tree.predict(X), y)
    # In a learned order, a category that lies in one fold trains as missing, in a leaf of its own.
    assert splitter == "random" or tree.get_n_leaves() in ([4] if as_sets else [4, 5, 6])


def test_left_categories_names_the_rows_that_go_left():
    X = pd.DataFrame({"size": np.arange(8), "colour": list("rgbyrgby")})
    tree = DecisionTreeRegressor(max_depth=2).fit(X, [0, 9, 0, 9, 1, 10, 1, 10])
    left = tree.tree_.left_categories(0)
    assert left in (["b", "r"], ["g", "y"])
    assert_array_equal(tree.decision_path(X).toarray()[:, 1], X["colour"].isin(left))
    assert tree.tree_.left_categories(1) is None


@pytest.mark.parametrize(
    "make_state", [int, np.random.RandomState, np.random.default_rng], ids=lambda f: f.__name__
)
def test_random_state_decides_the_tree(make_state):
    X, y, _ = make_problem("squared_error")
    first, again, other = (
        ExtraTreeRegressor(max_depth=1, random_state=make_state(seed)).fit(X, y).tree_.threshold[0]
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda tree: pickle.loads(pickle.dumps(tree))]
)
def test_copies_predict_alike(duplicate):
    X, y, _ = make_problem("gini")
    tree = make_tree("gini", max_depth=4).fit(with_missing(X), y)
    assert_array_equal(duplicate(tree).tree_.impurity, tree.tree_.impurity)
    assert_array_equal(duplicate(tree).predict_proba(X), tree.predict_proba(X))


def test_a_refit_forgets_the_earlier_fit():
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"a": [0, 1, 2]}), [0, 1, 2])
    assert tree.tree_.n_leaves == 3
    tree.fit([[0, 0], [1, 1]], ["x", "y"])
    assert (tree.tree_.n_leaves, tree.n_features_in_) == (2, 2)
    assert not hasattr(tree, "feature_names_in_")


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply", "decision_path"])
def test_an_unfitted_tree_says_so(method):
    with pytest.raises(NotFittedError, match="call fit first"):
        getattr(DecisionTreeClassifier(), method)([[0.0]])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("criterion", "squared_error"),
        ("splitter", None),
        ("max_depth", 0),
        ("max_depth", 2.0),
        ("min_samples_split", 1),
        ("min_samples_leaf", 1.0),
        ("min_weight_fraction_leaf", 0.6),
        ("max_features", "auto"),
        ("max_features", 0.0),
        ("max_leaf_nodes", 1),
        ("min_impurity_decrease", np.nan),
        ("ccp_alpha", -1),
        ("class_weight", "balanced_subsample"),
        ("class_weight", {0: -1}),
        ("class_weight", [{0: 1}, {0: 1}]),
        ("monotonic_cst", [1]),
        ("monotonic_cst", [2, 0]),
        ("random_state", -1),
        ("n_jobs", 0),
        ("categorical_features", [2]),
        ("categorical_features", ["absent"]),
        ("categorical_features", [True]),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        DecisionTreeClassifier(**{name: value}).fit([[0, 1], [1, 0]], [0, 1])


@pytest.mark.parametrize(
    ("tree", "y", "message"),
    [
        (DecisionTreeClassifier(monotonic_cst=[1]), [0, 1, 2], "multiclass"),
        (DecisionTreeRegressor(monotonic_cst=[1]), np.eye(3), "multiple outputs"),
        (DecisionTreeRegressor(monotonic_cst=[1], categorical_features=[0]), [0, 1, 2], "no order"),
        (DecisionTreeRegressor(criterion="poisson"), [1, -1, 2], "negative"),
        (DecisionTreeRegressor(criterion="poisson"), [0, 0, 0], "positive sum"),
    ],
)
def test_parameters_that_do_not_suit_the_data(tree, y, message):
    with pytest.raises(ValueError, match=message):
        tree.fit([[0], [1], [2]], y)


@pytest.mark.parametrize("name", ["max_depth", "max_leaf_nodes", "max_features"])
def test_a_limit_beyond_any_tree_is_no_limit(name):
    X, y, _ = make_problem("gini", 50)
    assert DecisionTreeClassifier(**{name: 10**30}).fit(X, y).score(X, y) == 1
