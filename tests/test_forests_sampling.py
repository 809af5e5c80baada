"""The bootstrap, its weights, and everything that is measured out of bag."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost import (
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.datasets import make_classification
from sklearn.metrics import mean_absolute_error, r2_score, recall_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from tree_oracle import make_problem, outputs


def draw_counts(bag, n_rows):
    return np.array([np.bincount(rows, minlength=n_rows) for rows in bag.estimators_samples_])


def out_of_bag_means(bag, X):
    """Each row's mean answer from the members that did not draw it."""
    features = getattr(bag, "estimators_features_", [slice(None)] * len(bag))
    answers = np.array([outputs(own, X[:, used]) for own, used in zip(bag, features, strict=True)])
    is_out = draw_counts(bag, len(X)) == 0
    with np.errstate(invalid="ignore"):
        return (np.einsum("mr,mr...->r...", is_out, answers).T / is_out.sum(axis=0)).T


def test_the_plain_bootstrap_is_uniform():
    X, y, _ = make_problem("squared_error", 200)
    counts = draw_counts(RandomForestRegressor(500, max_depth=1, random_state=0).fit(X, y), 200)
    assert set(counts.sum(axis=1)) == {200}
    assert (counts == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)
    assert_allclose(counts.mean(axis=0), 1, atol=0.2)


@pytest.mark.parametrize(
    ("max_samples", "n_draws"), [(1, 1), (49, 49), (250, 250), (0.5, 51), (1.5, 154), (1e-9, 1)]
)
def test_max_samples_sets_the_number_of_draws(max_samples, n_draws):
    X, y, _ = make_problem("squared_error", 103)
    forest = RandomForestRegressor(2, max_samples=max_samples).fit(X, y)
    assert [len(rows) for rows in forest.estimators_samples_] == [n_draws] * 2
    assert forest[0].tree_.weighted_n_node_samples[0] == n_draws


def test_light_rows_are_drawn_less_and_heavy_rows_count_more():
    weights = np.repeat([0.0, 0.5, 1.0, 4.5], [50, 100, 100, 100])
    relative = weights / weights[weights > 0].mean()
    X, y = np.zeros((350, 1)), np.repeat([0, 1, 2, 3], [50, 100, 100, 100])
    forest = RandomForestClassifier(400, random_state=0).fit(X, y, weights)
    counts = draw_counts(forest, 350)
    assert set(counts.sum(axis=1)) == {np.minimum(relative, 1).sum()}
    assert_allclose(np.bincount(y, counts.mean(axis=0)), [0, 25, 50, 100], rtol=0.04)
    masses = np.bincount(y, counts[0] * np.maximum(relative, 1))
    assert_allclose(forest[0].predict_proba([[0]])[0], masses / masses.sum())
    assert_allclose(forest.predict_proba([[0]])[0], np.array([0, 0.5, 1, 4.5]) / 6, atol=0.01)


def test_a_few_huge_weights_draw_a_warning():
    X, y, weights = make_problem("squared_error")
    weights[:2] = 1e9
    with pytest.warns(UserWarning, match="draws only 2 rows"):
        RandomForestRegressor(2).fit(X, y, weights)


@pytest.mark.parametrize("weighted", [False, True])
def test_balanced_subsample_balances_every_tree(weighted):
    X, y, weights = make_problem("gini", n_classes=6)
    forest = RandomForestClassifier(10, class_weight="balanced_subsample", random_state=0)
    forest.fit(X, np.minimum(y, 2), weights if weighted else None)
    assert_allclose([tree.tree_.value[0, 0] for tree in forest], 1 / 3)


def test_balanced_classes_keep_their_out_of_bag_rows_and_raise_recall():
    X, y = make_classification(6000, weights=[0.95], flip_y=0, class_sep=0.7, random_state=0)
    plain, balanced = (
        RandomForestClassifier(60, min_samples_leaf=5, class_weight=own, oob_score=True)
        .set_params(random_state=0)
        .fit(X[:3000], y[:3000])
        for own in (None, "balanced")
    )
    assert np.isfinite(balanced.oob_decision_function_).all()
    assert balanced.oob_score_ == pytest.approx(balanced.score(X[3000:], y[3000:]), abs=0.02)
    recalls = [recall_score(y[3000:], own.predict(X[3000:])) for own in (plain, balanced)]
    assert recalls[1] > recalls[0]


@pytest.mark.parametrize(
    "bag",
    [
        RandomForestClassifier(40, max_depth=4),
        RandomForestClassifier(40, max_samples=0.3, class_weight={0: 4}),
        ExtraTreesClassifier(40, bootstrap=True),
        BaggingClassifier(n_estimators=40, max_features=3, bootstrap_features=True),
        BaggingClassifier(GaussianNB(), 40, max_features=3),
    ],
    ids=str,
)
def test_out_of_bag_probabilities(bag):
    X, y, _ = make_problem("gini")
    bag.set_params(oob_score=True, random_state=0).fit(X, y)
    assert_allclose(bag.oob_decision_function_, out_of_bag_means(bag, X), atol=1e-12)
    assert bag.oob_score_ == np.mean(bag.oob_decision_function_.argmax(axis=1) == y)


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("metric", [True, mean_absolute_error], ids=["r2", "own"])
def test_out_of_bag_values(n_outputs, metric):
    X, y, weights = make_problem("squared_error", n_outputs=n_outputs)
    forest = RandomForestRegressor(40, oob_score=metric, random_state=0).fit(X, y, weights)
    expected = out_of_bag_means(forest, X)
    assert_allclose(forest.oob_prediction_, expected)
    assert forest.oob_score_ == pytest.approx((r2_score if metric is True else metric)(y, expected))


def test_out_of_bag_hard_votes_and_several_outputs():
    X, y, _ = make_problem("gini", n_outputs=2)
    forest = RandomForestClassifier(40, max_depth=3, oob_score=True, voting="hard", random_state=0)
    forest.fit(X, y)
    is_out = draw_counts(forest, len(X)) == 0
    votes = np.array([np.eye(3)[tree.predict(X)] for tree in forest])
    expected = np.einsum("mr,mroc->rco", is_out / is_out.sum(axis=0), votes)
    assert_allclose(forest.oob_decision_function_, expected)


@pytest.mark.parametrize(
    "bag",
    [
        RandomForestRegressor(3),
        BaggingRegressor(n_estimators=3),
        BaggingRegressor(KNeighborsRegressor(1), 3),
    ],
    ids=str,
)
def test_rows_without_an_out_of_bag_answer_are_nan_and_not_scored(bag):
    X, weights = np.arange(40.0)[:, None], np.arange(40) != 20
    y = np.where(weights, 100 + X[:, 0], -1e6)
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        bag.set_params(oob_score=True, random_state=0).fit(X, y, weights)
    covered = (draw_counts(bag, 40) == 0).any(axis=0) & weights
    assert_array_equal(np.isnan(bag.oob_prediction_), ~covered)
    assert bag.oob_score_ == pytest.approx(r2_score(y[covered], bag.oob_prediction_[covered]))
    assert bag.oob_score_ > 0.9


def test_rows_of_weight_zero_draw_no_out_of_bag_warning():
    X, y, weights = make_problem("gini")
    weights[:10] = 0
    with warnings.catch_warnings(action="error"):
        forest = RandomForestClassifier(50, oob_score=True, random_state=0).fit(X, y, weights)
    assert_array_equal(np.isnan(forest.oob_decision_function_[:, 0]), weights == 0)


def test_out_of_bag_results_span_unlike_warm_starts():
    X, y, weights = make_problem("gini")
    forest = RandomForestClassifier(20, warm_start=True, max_depth=2, random_state=0).fit(X, y)
    earlier = forest.oob_permutation_importance(X, y, per_member=True)
    forest.set_params(n_estimators=45, max_depth=5, oob_score=True, random_state=1)
    forest.fit(X, y, weights)
    assert_allclose(forest.oob_decision_function_, out_of_bag_means(forest, X), atol=1e-12)
    rises = forest.oob_permutation_importance(X, y, per_member=True)
    assert rises.shape == (45, 5)
    assert_array_equal(rises[:20], earlier)


@pytest.mark.parametrize(
    "bag",
    [RandomForestClassifier(60), BaggingClassifier(GaussianNB(), 15, bootstrap_features=True)],
    ids=str,
)
def test_permutation_importance_sees_through_many_valued_noise(bag):
    rng = np.random.default_rng(0)
    signal = rng.integers(2, size=1500)
    X, y = np.column_stack([signal, rng.normal(size=1500)]), signal ^ (rng.random(1500) < 0.3)
    rises = bag.set_params(random_state=0).fit(X, y).oob_permutation_importance(X, y)
    assert rises[0] > 0.05 and abs(rises[1]) < 0.02
    if isinstance(bag, RandomForestClassifier):
        assert bag.feature_importances_[1] > bag.feature_importances_[0]


def test_shuffling_the_only_signal_costs_twice_its_variance():
    X = np.random.default_rng(0).integers(4, size=(2000, 2)).astype(float)
    y = 1000 * X[:, 0]
    rises = RandomForestRegressor(20, random_state=0).fit(X, y).oob_permutation_importance(X, y)
    assert_allclose(rises, [2 * y.var(), 0], rtol=0.05)


def test_permutation_importance_needs_the_training_rows_and_a_bootstrap():
    X, y, _ = make_problem("gini")
    with pytest.raises(ValueError, match="need the training rows"):
        RandomForestClassifier(3).fit(X, y).oob_permutation_importance(X[:9], y[:9])
    with pytest.raises(ValueError, match="bootstrap=True"):
        ExtraTreesClassifier(3).fit(X, y).oob_permutation_importance(X, y)


def test_a_row_may_be_drawn_hundreds_of_times():
    X, y = [[0.0], [1.0], [2.0]], [0.0, 1.0, 2.0]
    model = RandomForestRegressor(2, max_samples=2000, random_state=0).fit(X, y)
    for member, drawn in zip(model.estimators_, model.estimators_samples_, strict=True):
        weights = member.tree_.weighted_n_node_samples[member.apply(X)]
        assert_array_equal(weights, np.bincount(drawn))
        assert weights.sum() == 2000
