"""Random forests and extra trees: their members, votes, warm starts and accuracy."""

import pickle

import numpy as np
import pytest
import rboost
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from rboost import RandomForestClassifier, RandomForestRegressor
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from tree_oracle import (
    CLASS_CRITERIA,
    CRITERIA,
    assert_same_partition,
    make_problem,
    make_tree,
    outputs,
    with_missing,
)

FAMILIES = ["RandomForest", "ExtraTrees"]


def make_forest(family, criterion, n_estimators=8, library=rboost, **parameters):
    role = "Classifier" if criterion in CLASS_CRITERIA else "Regressor"
    parameters.setdefault("random_state", 0)
    return getattr(library, family + role)(n_estimators, criterion=criterion, **parameters)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize("n_rows", [100, 3000])
def test_each_tree_is_scikit_learns_tree_of_its_sample(criterion, n_rows):
    X, y, _ = make_problem(criterion, n_rows)
    X = with_missing(X, 0.1)
    forest = make_forest("RandomForest", criterion, 3, max_depth=6, min_samples_leaf=2).fit(X, y)
    for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        expected = make_tree(criterion, sklearn.tree, max_depth=6, min_samples_leaf=2)
        expected.fit(X, y, sample_weight=np.bincount(rows, minlength=n_rows))
        assert_same_partition(tree, expected, X[np.unique(rows)])


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 4, "min_samples_split": 30},
        {"min_samples_leaf": 0.03, "ccp_alpha": 0.004},
        {"min_weight_fraction_leaf": 0.04, "max_leaf_nodes": 9},
        {"min_impurity_decrease": 0.003, "monotonic_cst": [1, 0, 0, -1, 0]},
    ],
    ids=lambda parameters: "-".join(parameters),
)
def test_tree_parameters_reach_the_trees(criterion, parameters):
    X, y, weights = make_problem(criterion, n_classes=2)
    forest = make_forest("RandomForest", criterion, 2, bootstrap=False, max_features=None)
    forest.set_params(**parameters).fit(X, y, weights)
    assert_same_partition(forest[1], make_tree(criterion, **parameters).fit(X, y, weights), X)
    assert parameters.items() <= forest.estimator_.get_params().items()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("max_depth", [1, 3, None])
def test_a_forest_is_the_mean_of_its_trees(family, criterion, max_depth):
    X, y, weights = make_problem(criterion)
    X = with_missing(X, 0.1)
    forest = make_forest(family, criterion, max_depth=max_depth).fit(X, y, weights)
    new = X + 0.01
    expected = np.mean([outputs(tree, new) for tree in forest], axis=0)
    assert_allclose(outputs(forest, new), expected, atol=1e-12)
    assert_array_equal(outputs(forest, new[:1]), outputs(forest, new)[:1])
    importances = np.mean([tree.feature_importances_ for tree in forest], axis=0)
    assert_allclose(forest.feature_importances_, importances / importances.sum(), atol=1e-12)
    assert_array_equal(forest.apply(new).T, [tree.apply(new) for tree in forest])
    paths, starts = forest.decision_path(new)
    assert (paths != sparse.hstack([tree.decision_path(new) for tree in forest])).nnz == 0
    assert_array_equal(np.diff(starts), [tree.tree_.node_count for tree in forest])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
def test_held_out_score_and_size_match_scikit_learns(family, criterion):
    X, y, _ = make_problem(criterion, 3000, 9)
    ours, theirs = (
        make_forest(family, criterion, 30, library).fit(X[:600], y[:600])
        for library in (rboost, sklearn.ensemble)
    )
    assert ours.score(X[600:], y[600:]) > theirs.score(X[600:], y[600:]) - 0.025
    sizes = [np.mean([tree.get_n_leaves() for tree in forest]) for forest in (ours, theirs)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.05)


def test_hard_votes_count_the_trees_answers():
    X, y, _ = make_problem("gini")
    labels = np.array(["ash", "beech", "cedar"])[y]
    forest = RandomForestClassifier(9, max_depth=2, voting="hard", random_state=0).fit(X, labels)
    votes = np.mean([tree.predict(X)[:, None] == forest.classes_ for tree in forest], axis=0)
    assert_allclose(forest.predict_proba(X), votes)
    assert_array_equal(forest.predict(X), forest.classes_[votes.argmax(axis=1)])
    soft = clone(forest).set_params(voting="soft").fit(X, labels).predict_proba(X)
    assert not np.allclose(soft, votes)
    assert_array_equal(forest.set_params(voting="soft").predict_proba(X), soft)
    with np.errstate(divide="ignore"):
        assert_array_equal(forest.predict_log_proba(X), np.log(soft))


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_several_outputs_with_their_own_labels(voting):
    X, y, _ = make_problem("gini", n_outputs=2)
    labels = np.column_stack([np.array(["a", "b", "c"])[y[:, 0]], np.where(y[:, 1], "yes", "no")])
    forest = RandomForestClassifier(5, bootstrap=False, voting=voting).fit(X, labels)
    assert_array_equal(forest.predict(X), labels)
    assert [shares.shape for shares in forest.predict_proba(X)] == [(300, 3), (300, 2)]
    assert forest.n_classes_ == [3, 2]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("make_state", [int, np.random.RandomState], ids=["int", "RandomState"])
def test_a_warm_start_equals_one_longer_fit(family, criterion, make_state):
    X, y, weights = make_problem(criterion)
    whole, stepped = (
        make_forest(family, criterion, 40, bootstrap=True, random_state=make_state(3))
        for _ in range(2)
    )
    whole.set_params(oob_score=True).fit(X, y, weights)
    stepped.set_params(n_estimators=7, warm_start=True).fit(X, y, weights)
    stepped = pickle.loads(pickle.dumps(stepped))
    stepped.set_params(n_estimators=40, oob_score=True).fit(X, y, weights)
    assert_array_equal(outputs(stepped, X), outputs(whole, X))
    assert_array_equal(stepped.estimators_samples_, whole.estimators_samples_)
    assert stepped.oob_score_ == whole.oob_score_


def test_a_warm_start_takes_new_rows_and_parameters():
    X, y, _ = make_problem("gini")
    forest = RandomForestClassifier(3, max_depth=1, warm_start=True, random_state=0).fit(X, y)
    earlier = forest.apply(X)
    forest.set_params(n_estimators=5, max_depth=2).fit(X[y > 0], y[y > 0])
    assert [tree.max_depth for tree in forest] == [tree.get_depth() for tree in forest]
    assert [len(rows) for rows in forest.estimators_samples_] == [300] * 3 + [200] * 2
    assert_array_equal(forest.apply(X)[:, :3], earlier)
    assert_array_equal(forest.classes_, [0, 1, 2])
    assert_allclose(forest.predict_proba(X), np.mean([t.predict_proba(X) for t in forest], axis=0))


def test_a_warm_start_that_cannot_work_changes_nothing():
    X, y, _ = make_problem("gini")
    forest = RandomForestClassifier(3, warm_start=True).fit(X, y)
    before = forest.predict_proba(X)
    with pytest.warns(UserWarning, match="without increasing n_estimators"):
        forest.fit(X, y)
    with pytest.raises(ValueError, match="n_estimators=2"):
        forest.set_params(n_estimators=2).fit(X, y)
    with pytest.raises(ValueError, match="label 3"):
        forest.set_params(n_estimators=4).fit(X, y + 1)
    with pytest.raises(ValueError, match="expecting 5 features"):
        forest.fit(X[:, :2], y)
    assert_array_equal(forest.predict_proba(X), before)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_forests_obey_monotonic_constraints(family, criterion):
    X, y, _ = make_problem(criterion, 600, 3, n_classes=2)
    forest = make_forest(family, criterion, monotonic_cst=[1, -1, 0]).fit(X, y)
    rise = outputs(forest, X + np.array([0.3, -0.3, 0])) - outputs(forest, X)
    rise = rise[:, 1] if is_classifier(forest) else rise
    assert rise.min() >= -1e-12 and rise.max() > 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_estimators": 0}, "n_estimators"),
        ({"bootstrap": "yes"}, "bootstrap"),
        ({"bootstrap": False, "oob_score": True}, "bootstrap=True"),
        ({"bootstrap": False, "max_samples": 0.5}, "max_samples"),
        ({"max_samples": 0}, "max_samples"),
        ({"voting": "borda"}, "voting"),
        ({"verbose": -1}, "verbose"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        RandomForestClassifier(**parameters).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("name", ["estimators_", "estimators_samples_", "feature_importances_"])
def test_an_unfitted_forest_has_no_fitted_attributes(name):
    with pytest.raises(NotFittedError):
        getattr(RandomForestRegressor(), name)


def test_pipelines_and_searches():
    X, y = load_iris(return_X_y=True, as_frame=True)
    forest = RandomForestClassifier(20, random_state=0)
    search = GridSearchCV(
        make_pipeline(SelectFromModel(forest), forest),
        {"randomforestclassifier__min_samples_leaf": [1, 60]},
    ).fit(X, y)
    assert search.best_params_ == {"randomforestclassifier__min_samples_leaf": 1}
    assert search.best_score_ > 0.93
    chosen = search.best_estimator_[0].get_feature_names_out()
    assert list(chosen) == ["petal length (cm)", "petal width (cm)"]


def test_seven_classes_with_many_draws_of_the_last():
    X, y = np.arange(20.0).reshape(-1, 1), np.minimum(np.arange(20), 6)
    model = rboost.RandomForestClassifier(10, max_samples=240, random_state=0).fit(X, y)
    assert_array_equal(model.predict(X), y)
