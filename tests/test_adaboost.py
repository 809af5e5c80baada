"""AdaBoost's published figures, its probabilities, its ways to stop and its weak learners."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    datasets,
)
from sklearn import ensemble, tree
from sklearn.datasets import load_iris, make_classification, make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mean_squared_error, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedShuffleSplit,
    cross_val_score,
    train_test_split,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

ALGORITHMS = ["SAMME", "SAMME.R", "real", "gentle", "modest", "logit"]


def boosted(algorithm, depth, rate, rounds, **others):
    return AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=depth),
        n_estimators=rounds,
        learning_rate=rate,
        algorithm=algorithm,
        random_state=0,
        **others,
    )


def near(figure):
    return figure - 1e-6, figure + 1e-6


@pytest.mark.parametrize(
    ("settings", "bounds"),
    [
        (("SAMME.R", 1, 0.3, 250), near(0.771429)),
        (("SAMME.R", 2, 0.2, 50), near(0.779048)),
        (("SAMME.R", 3, 0.8, 200), (0.77, 0.80)),
        (("SAMME", 1, 0.3, 250), near(0.728571)),
        (("SAMME", 2, 0.2, 50), near(0.739048)),
    ],
)
def test_two_clouds(settings, bounds):
    splits = StratifiedShuffleSplit(5, test_size=0.3, random_state=1)
    score = cross_val_score(boosted(*settings), *datasets.make_two_clouds(), cv=splits).mean()
    assert bounds[0] <= score <= bounds[1]


@pytest.mark.parametrize(
    ("settings", "bounds"),
    [
        (("SAMME.R", 2, 1.0, 500), (0.80, 0.82)),
        (("SAMME.R", 2, 1.4, 1000), (0.83, 0.85)),
        (("SAMME", 2, 1.0, 500), near(0.679)),
        (("SAMME", 2, 1.4, 1000), near(0.752333)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_nested_spheres(settings, bounds):
    X, y = datasets.make_nested_spheres()
    score = boosted(*settings).fit(X[:7000], y[:7000]).score(X[7000:], y[7000:])
    assert bounds[0] <= score <= bounds[1]


@pytest.mark.parametrize(
    ("algorithm", "rounds", "figure"),
    [("SAMME", 1, 0.68), ("SAMME", 50, 0.836667), ("SAMME.R", 50, 0.846667)],
)
def test_stumps_on_generated_classes(algorithm, rounds, figure):
    X, y = make_classification(1000, 20, n_informative=15, n_redundant=5, random_state=42)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=42)
    score = boosted(algorithm, 1, 1.0, rounds).fit(X, y).score(X_test, y_test)
    assert score == pytest.approx(figure, abs=1e-6)


def test_r2_fits_the_sines_better_with_more_rounds_and_deeper_trees():
    X, y = datasets.make_sine_mix()

    def error(depth, rounds):
        member = DecisionTreeRegressor(max_depth=depth)
        model = AdaBoostRegressor(member, n_estimators=rounds, random_state=0).fit(X, y)
        return mean_squared_error(y, model.predict(X))

    assert error(4, 1) > error(4, 10) > error(4, 100) > error(5, 100) > error(6, 100)


@pytest.mark.parametrize("purity", [60, 90])
def test_one_stump_is_as_sure_as_its_sides_are_pure(purity):
    side = np.arange(100) < purity
    X, y = np.repeat([[0.0], [1.0]], 100, axis=0), np.concatenate([~side, side])
    probabilities = AdaBoostClassifier(n_estimators=1).fit(X, y).predict_proba([[0.0], [1.0]])
    assert_allclose(np.diag(probabilities), purity / 100, atol=0.005)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_predictions_agree_with_each_other(algorithm, n_classes):
    X, y = make_classification(600, n_informative=6, n_classes=n_classes, random_state=0)
    model = boosted(algorithm, 3, 1.0, 30).fit(X[:300], y[:300])
    probabilities, decisions = model.predict_proba(X), model.decision_function(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(np.exp(model.predict_log_proba(X)), probabilities)
    assert_array_equal(model.predict(X), probabilities.argmax(axis=1))
    assert_array_equal(model.predict(X), decisions > 0 if n_classes == 2 else decisions.argmax(1))
    assert model.score(X[300:], y[300:]) > 1 / n_classes + 0.2


def test_a_perfect_later_round_ends_the_fit_with_every_row_right():
    X, y = make_classification(120, 8, n_informative=5, random_state=3)
    model = boosted("SAMME", 6, 1.0, 500).fit(X, y)
    assert model.stop_reason_ == "perfect_fit"
    assert 1 < model.n_estimators_ < 500
    assert model.score(X, y) == 1
    assert model.estimator_errors_[-1] == 0
    for per_round in (model.estimators_, model.estimator_weights_, model.estimator_errors_):
        assert len(per_round) == model.n_estimators_
    longer = pickle.loads(pickle.dumps(model)).set_params(warm_start=True, n_estimators=600)
    assert (longer.fit(X, y).n_estimators_, longer.stop_reason_) == (len(model), "perfect_fit")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_perfect_fit_is_claimed_only_with_every_row_right(algorithm):
    accuracies = set()
    for seed in range(20):
        X, y = make_classification(120, 8, n_informative=5, random_state=seed)
        model = boosted(algorithm, 5, 0.1, 300).fit(X, y)
        if model.stop_reason_ == "perfect_fit":
            accuracies.add(model.score(X, y))
    assert accuracies == {1}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_stumps_on_xor_ask_for_deeper_trees(algorithm):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (5, 1)), np.tile([0, 1, 1, 0], 5)
    model = AdaBoostClassifier(algorithm=algorithm)
    with pytest.raises(ValueError, match="deeper trees"):
        model.fit(X, y)
    assert not hasattr(model, "classes_")
    assert boosted(algorithm, 2, 1.0, 5).fit(X, y).score(X, y) == 1


def test_a_later_round_no_better_than_chance_is_dropped():
    model = AdaBoostClassifier().fit(np.zeros((4, 1)), [0, 0, 0, 1])
    assert (model.n_estimators_, model.stop_reason_) == (1, "no_better_than_chance")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_one_class_is_always_predicted(algorithm, estimator):
    model = AdaBoostClassifier(estimator, algorithm=algorithm).fit([[0.0], [1.0]], ["a", "a"])
    assert model.predict([[5.0]]).tolist() == ["a"]
    assert_allclose(model.predict_proba([[5.0]]), [[1.0]])
    assert model.estimators_[0].predict([[5.0]]).shape == (1,)


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_sample_weights_leave_out_the_rows_set_aside_for_early_stopping(estimator):
    X, y = make_classification(300, n_informative=8, random_state=0)
    model = AdaBoostClassifier(
        estimator, n_iter_no_change=5, validation_fraction=0.3, random_state=0
    ).fit(X, y)
    stages = zip(model.staged_sample_weights(X, y), model.estimators_, strict=True)
    errors = [weights[member.predict(X) != y].sum() for weights, member in stages]
    assert_allclose(errors, model.estimator_errors_)
    assert np.count_nonzero(next(model.staged_sample_weights(X, y))) == 210


@pytest.mark.parametrize("shares", [[0.95, 0.05], [0.6, 0.35, 0.05]])
def test_balanced_classes_raise_the_recall_of_the_rare_one(shares):
    rare = len(shares) - 1
    X, y = make_classification(
        4000, n_informative=5, n_classes=len(shares), weights=shares, random_state=0
    )
    plain, balanced = (
        boosted("SAMME", 1, 1.0, 50, class_weight=class_weight).fit(X[:2000], y[:2000]).predict(X)
        for class_weight in (None, "balanced")
    )
    recalls = [recall_score(y[2000:] == rare, own[2000:] == rare) for own in (plain, balanced)]
    assert recalls[1] > recalls[0] + 0.2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AdaBoostClassifier(class_weight={7: 2}), "key 7"),
        (AdaBoostClassifier(class_weight={1: 0}), "must be positive"),
        (AdaBoostClassifier(algorithm="samme"), "'algorithm' parameter"),
        (AdaBoostClassifier(learning_rate=0), "'learning_rate' parameter"),
        (AdaBoostClassifier(DecisionTreeRegressor()), "must be a classifier"),
        (AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=0)), "'max_depth' parameter"),
        (AdaBoostRegressor(GaussianNB()), "must be a regressor"),
        (AdaBoostRegressor(loss="huber"), "'loss' parameter"),
    ],
)
def test_unusable_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*load_iris(return_X_y=True))


def test_missing_values_and_categories_need_no_preparation():
    y = [0, 1, 0, 1] * 5
    for column in (list("abcd") * 5, pd.array([1, None, 2, None] * 5, "Int64")):
        X = pd.DataFrame({"x": column})
        assert AdaBoostClassifier(n_estimators=1).fit(X, y).score(X, y) == 1
    codes = np.tile([[0], [1], [2], [3]], (5, 1))
    model = AdaBoostClassifier(n_estimators=1, categorical_features=[0])
    assert model.fit(codes, y).score(codes, y) == 1


def test_the_members_votes_make_up_the_decision():
    X, y = load_iris(return_X_y=True)
    labels = np.array(["a", "b", "c"])[y]
    model = boosted("SAMME", 2, 1.0, 10).fit(X, labels)
    votes = [np.where(own.predict(X)[:, None] == model.classes_, 1, -0.5) for own in model]
    expected = np.average(votes, axis=0, weights=model.estimator_weights_)
    assert_allclose(model.decision_function(X), expected, atol=1e-12)
    assert model.estimator_.max_depth == 2


def test_a_round_of_one_against_all_has_a_tree_per_class():
    X, y = load_iris(return_X_y=True)
    model = boosted("gentle", 1, 1.0, 4).fit(X, y)
    assert [len(members) for members in model.estimators_] == [3] * 4
    assert_array_equal(model.estimators_[0][0].predict(X), y == 0)


def test_a_grid_search_reaches_the_members_parameters():
    X, y = datasets.make_nested_spheres(600, n_features=2, n_classes=2)
    grid = {"estimator__max_depth": [1, 3], "algorithm": ["SAMME", "logit"]}
    search = GridSearchCV(boosted("SAMME", 1, 1.0, 1), grid, cv=2).fit(X, y)
    assert search.best_params_["estimator__max_depth"] == 3


@pytest.mark.parametrize(
    "member",
    [
        GaussianNB(),
        LogisticRegression(),
        SVC(C=100),
        tree.DecisionTreeClassifier(max_depth=2, class_weight={"b": 3}),
    ],
)
def test_samme_over_other_estimators_is_scikit_learns(member):
    X, y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
    X, labels = X.astype(np.float32).astype(float), np.array(["a", "b", "c"])[y]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours, theirs = (
        kind(member, n_estimators=4, random_state=0).fit(X, labels, weights)
        for kind in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_[: len(theirs)], rtol=1e-5)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("member", [GaussianNB(), SVC(C=100), KNeighborsClassifier(9)])
def test_every_rule_takes_every_kind_of_classifier(member, algorithm):
    X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), random_state=0)
    model = AdaBoostClassifier(member, n_estimators=5, algorithm=algorithm, random_state=0)
    assert model.set_params(learning_rate=0.5).fit(X, y).score(X_test, y_test) > 0.85
    restored = pickle.loads(pickle.dumps(model))
    assert_array_equal(restored.predict_proba(X_test), model.predict_proba(X_test))
    assert not hasattr(model, "feature_importances_")


def test_a_member_without_sample_weight_gets_a_weighted_resample():
    y = np.repeat([0, 1, 2], 1000)
    member = make_pipeline(StandardScaler(), GaussianNB())
    model = AdaBoostClassifier(member, n_estimators=1, random_state=0)
    model.fit(np.random.default_rng(0).normal(y)[:, None], y, np.repeat([4.0, 1.0, 0.0], 1000))
    assert_allclose(model.estimators_[0][-1].class_prior_, [0.8, 0.2], atol=0.03)


@pytest.mark.parametrize("member", [Ridge(), KNeighborsRegressor()])
def test_r2_over_other_estimators_scores_as_scikit_learn(member):
    X, y = make_friedman1(800, 5, noise=1.0, random_state=0)
    ours, theirs = (
        kind(member, n_estimators=10, random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:])
        for kind in (AdaBoostRegressor, ensemble.AdaBoostRegressor)
    )
    assert ours == pytest.approx(theirs, abs=0.03)


def test_a_warm_start_of_other_estimators_refuses_other_rows():
    X, y = make_classification(200, flip_y=0.2, random_state=0)
    model = AdaBoostClassifier(GaussianNB(), n_estimators=2, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="rows"):
        model.set_params(n_estimators=4).fit(X[:100], y[:100])
    assert model.n_estimators_ == 2
