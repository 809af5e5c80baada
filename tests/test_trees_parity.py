"""Single trees against scikit-learn's, on data without ties."""

import inspect

import numpy as np
import pytest
import rboost
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.inspection import partial_dependence
from tree_oracle import (
    CRITERIA,
    VALUE_CRITERIA,
    assert_same_partition,
    assert_same_splits,
    fit_both,
    make_problem,
    make_tree,
    walk,
    with_missing,
)

LIMITS_ON_GROWTH = [
    {},
    {"max_depth": 3},
    {"min_samples_split": 25},
    {"min_samples_split": 0.1},
    {"min_samples_leaf": 7},
    {"min_samples_leaf": 0.05},
    {"min_weight_fraction_leaf": 0.04},
    {"max_leaf_nodes": 12},
    {"max_leaf_nodes": 12, "max_depth": 3},
    {"max_leaf_nodes": 30, "min_impurity_decrease": 0.003},
    {"min_impurity_decrease": 0.003},
    {"ccp_alpha": 0.004},
]


# Both are listed in docs/from-scikit-learn.md.
OWN_DEFAULTS = {"verbose": None, "categorical_features": "from_dtype"}


@pytest.mark.parametrize("role", ["Classifier", "Regressor"])
@pytest.mark.parametrize(
    "family", ["DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees", "Bagging"]
)
def test_every_parameter_and_attribute_of_scikit_learn_exists(family, role):
    ours = getattr(rboost, family + role)
    theirs = getattr(sklearn.tree if family.endswith("Tree") else sklearn.ensemble, family + role)
    own = inspect.signature(ours).parameters
    for position, (name, parameter) in enumerate(inspect.signature(theirs).parameters.items()):
        assert own[name].kind == parameter.kind
        assert own[name].default == OWN_DEFAULTS.get(name, parameter.default)
        assert list(own)[position] == name or parameter.kind == parameter.KEYWORD_ONLY
        assert f"\n{name} : " in ours.__doc__
    X, y, _ = make_problem("gini", 30)
    ours, theirs = ours().fit(X, y), theirs().fit(X, y)
    # These two are set by scikit-learn's base classes and are not documented attributes.
    public = {name for name in dir(theirs) if not name.startswith("_")}
    public -= {"class_weight", "estimator_params"}
    assert {name for name in public if not hasattr(ours, name)} == set()


@pytest.mark.parametrize("parameters", LIMITS_ON_GROWTH, ids=str)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_growth_limits(criterion, parameters):
    X, y, weights = make_problem(criterion)
    assert_same_partition(*fit_both(criterion, X, y, weights, **parameters), X)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_levels", [None, 7, 300])
@pytest.mark.parametrize("weighted", [False, True])
def test_large_nodes_have_the_same_splits(criterion, n_levels, weighted):
    X, y, weights = make_problem(criterion, 6000, n_classes=2 if n_levels else 5)
    if n_levels:
        X = np.floor(X * (64 * n_levels / len(X)))
    ours, theirs = fit_both(
        criterion, X, y, weights if weighted else None, max_depth=3, min_samples_leaf=50
    )
    # Values never missing in training follow the weight here, and the rows in scikit-learn.
    assert_same_splits(ours, theirs, for_missing_values=not weighted)
    assert_allclose(ours.tree_.value, theirs.tree_.value, atol=1e-12)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_rows", [60, 300, 3000])
def test_missing_values(criterion, n_rows):
    X, y, weights = make_problem(criterion, n_rows)
    X = with_missing(X)
    X[y > np.quantile(y, 0.6), 0] = np.nan
    ours, theirs = fit_both(criterion, X, y, weights, max_depth=6, min_samples_leaf=3)
    assert_same_partition(ours, theirs, X)
    assert_array_equal(ours.apply(X), walk(ours.tree_, X))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_rows", [200, 3000])
def test_sparse_input(criterion, n_rows):
    X, y, weights = make_problem(criterion, n_rows)
    X = sparse.csr_array(np.nan_to_num(with_missing(X, 0.7)))
    assert_same_partition(*fit_both(criterion, X, y, weights, max_depth=7), X)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_rows", [200, 2000])
def test_several_outputs(criterion, n_rows):
    X, y, weights = make_problem(criterion, n_rows, n_outputs=3)
    if criterion not in VALUE_CRITERIA:
        y[:, 1] = y[:, 1] > 0
    ours, theirs = fit_both(criterion, X, y, weights, max_depth=5)
    assert_same_partition(ours, theirs, X)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert ours.n_outputs_ == 3
    if criterion not in VALUE_CRITERIA:
        assert_array_equal(ours.n_classes_, [3, 2, 3])
        for own, expected in zip(ours.predict_proba(X), theirs.predict_proba(X), strict=True):
            assert_allclose(own, expected, atol=1e-12)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_many_classes(criterion):
    X, y, weights = make_problem(criterion, 3000, n_classes=300)
    assert_same_partition(*fit_both(criterion, X, y, weights, max_depth=5), X)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_rows_of_weight_zero_are_left_out(criterion):
    X, y, weights = make_problem(criterion)
    weights[::3] = 0
    ours, theirs = fit_both(criterion, X, y, weights, min_samples_leaf=4)
    kept = weights > 0
    assert_same_partition(ours, theirs, X[kept])
    without = make_tree(criterion, min_samples_leaf=4).fit(X[kept], y[kept], weights[kept])
    assert_same_splits(ours, without)


def test_poisson_never_makes_a_leaf_of_zeros():
    X, y, weights = make_problem("poisson")
    y[y < np.quantile(y, 0.6)] = 0
    ours, theirs = fit_both("poisson", X, y, weights, max_depth=4)
    assert ours.predict(X).min() > 0
    assert_same_partition(ours, theirs, X)


def test_class_weight_multiplies_the_sample_weight():
    X, y, weights = make_problem("gini")
    assert_same_partition(*fit_both("gini", X, y, weights, class_weight={0: 3, 2: 0.25}), X)
    X, y, weights = make_problem("gini", n_outputs=2)
    assert_same_partition(*fit_both("gini", X, y, weights, class_weight=[{0: 3}, {1: 2}]), X)


def test_balanced_class_weight():
    X, y, _ = make_problem("gini", 2000, n_classes=7)
    ours, theirs = fit_both("gini", X, np.minimum(y, 2), class_weight="balanced", max_depth=3)
    assert_same_partition(ours, theirs, X)


@pytest.mark.parametrize("criterion", ["gini", "entropy", *VALUE_CRITERIA])
@pytest.mark.parametrize("n_rows", [300, 3000])
@pytest.mark.parametrize("max_leaf_nodes", [None, 10])
def test_monotonic_constraints(criterion, n_rows, max_leaf_nodes):
    X, y, weights = make_problem(criterion, n_rows, n_classes=2)
    ours, theirs = fit_both(
        criterion,
        X,
        y,
        weights,
        monotonic_cst=[1, -1, 0, 1, -1],
        max_depth=4,
        max_leaf_nodes=max_leaf_nodes,
    )
    assert_same_partition(ours, theirs, X, values_of_splits=False)


@pytest.mark.parametrize("seed", range(6))
def test_absolute_error_differs_from_scikit_learn_only_by_ties(seed):
    """Unweighted, many cuts have the same error, so each split is held to an exhaustive search."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(90, 3)).round(1 + seed % 2)
    y = (2 * X[:, 0] + rng.standard_t(2, len(X))).round(seed % 3 * 4)
    tree = make_tree("absolute_error", max_depth=4).fit(X, y)
    members = tree.decision_path(X).toarray().T.astype(bool)

    def error(rows, left):
        return sum(
            np.abs(side - np.median(side)).sum() for side in (y[rows & left], y[rows & ~left])
        )

    for node in np.flatnonzero(tree.tree_.children_left != -1):
        rows = members[node]
        least = min(error(rows, x <= cut) for x in X.T for cut in np.unique(x[rows])[:-1])
        assert error(rows, members[tree.tree_.children_left[node]]) == pytest.approx(least)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_pruning_path(criterion):
    X, y, weights = make_problem(criterion, 150)
    ours, theirs = (
        make_tree(criterion, library).cost_complexity_pruning_path(X, y, weights)
        for library in (rboost, sklearn.tree)
    )
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-12)
    assert_allclose(ours.impurities, theirs.impurities, atol=1e-12)
    assert make_tree(criterion, ccp_alpha=ours.ccp_alphas[-1]).fit(X, y, weights).get_depth() == 0


@pytest.mark.parametrize("max_features", [None, "sqrt", "log2", 3, 0.5, 0.01, 1.0])
def test_max_features_is_resolved_alike(max_features):
    X, y, _ = make_problem("gini", 40, 30)
    ours, theirs = fit_both("gini", X, y, max_features=max_features)
    assert ours.max_features_ == theirs.max_features_


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_methods_and_tree_arrays(criterion):
    X, y, weights = make_problem(criterion, 1000)
    ours, theirs = fit_both(criterion, X, y, weights, max_depth=3, min_samples_leaf=30)
    new = make_problem(criterion, 1000, seed=1)[0].astype(np.float32) + 1 / 512
    assert_array_equal(ours.apply(new), theirs.apply(new))
    assert (ours.decision_path(new) != theirs.decision_path(new)).nnz == 0
    assert type(ours.decision_path(new)) is type(theirs.decision_path(new))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))
    own, other = ours.tree_, theirs.tree_
    for name in ("node_count", "n_leaves", "max_depth", "n_features", "n_classes", "n_outputs"):
        assert_array_equal(getattr(own, name), getattr(other, name))
    assert_array_equal(own.compute_node_depths(), other.compute_node_depths())
    assert_allclose(*(tree.compute_feature_importances(normalize=False) for tree in (own, other)))
    assert_array_equal(own.apply(new), other.apply(new))
    assert_allclose(own.predict(new), other.predict(new), atol=1e-12)
    assert (own.decision_path(new) != other.decision_path(new)).nnz == 0


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_scikit_learn_exports_our_trees(criterion):
    X, y, weights = make_problem(criterion, 1000)
    ours, theirs = fit_both(criterion, X, y, weights, max_depth=2)
    assert sklearn.tree.export_text(ours) == sklearn.tree.export_text(theirs)
    drawings = [sklearn.tree.export_graphviz(tree, filled=True) for tree in (ours, theirs)]
    assert drawings[0] == drawings[1]


def test_partial_dependence():
    X, y, weights = make_problem("squared_error", 1000)
    ours, theirs = (
        partial_dependence(tree, X, [0, 3], grid_resolution=7).average
        for tree in fit_both("squared_error", X, y, weights, max_depth=4)
    )
    assert_allclose(ours, theirs)
