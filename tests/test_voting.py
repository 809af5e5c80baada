import numpy as np
import pandas as pd
import polars as pl
import pytest
import rboost
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from rboost import VotingClassifier, VotingRegressor
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import estimator_checks

X, y = load_iris(return_X_y=True)
CLASSIFIERS = [
    ("linear", LogisticRegression(max_iter=500)),
    ("tree", DecisionTreeClassifier(max_depth=2, random_state=0)),
    ("bayes", GaussianNB()),
]
REGRESSORS = [("linear", Ridge()), ("tree", DecisionTreeRegressor(max_depth=3, random_state=0))]
VOTINGS = ["hard", "soft", "borda"]
CHECKED = [
    *(VotingClassifier(CLASSIFIERS[:2], voting=voting) for voting in VOTINGS),
    VotingRegressor(REGRESSORS),
    VotingRegressor(REGRESSORS, combine="median"),
]


class Fixed(ClassifierMixin, BaseEstimator):
    """Gives every row the same probabilities."""

    def __init__(self, shares):
        self.shares = shares

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.tile(self.shares, (len(X), 1))

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def named(members):
    return [(f"member{index}", member) for index, member in enumerate(members)]


def constants(*values):
    return named(DummyRegressor(strategy="constant", constant=value) for value in values)


@estimator_checks.parametrize_with_checks(CHECKED)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("weights", [None, [1, 4, 2]])
def test_classifier_equals_scikit_learn(voting, weights):
    labels = np.array(["c", "a", "b"])[y]
    row_weights = np.random.default_rng(0).uniform(0.1, 2, len(y))
    ours, theirs = (
        kind(CLASSIFIERS, voting=voting, weights=weights).fit(X, labels, sample_weight=row_weights)
        for kind in (VotingClassifier, ensemble.VotingClassifier)
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert hasattr(ours, "predict_proba") == (voting == "soft")
    if voting == "soft":
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("weights", [None, [3, 1]])
def test_regressor_equals_scikit_learn(weights):
    X, y = load_diabetes(return_X_y=True)
    ours = VotingRegressor(REGRESSORS, weights=weights).fit(X, y)
    theirs = ensemble.VotingRegressor(REGRESSORS, weights=weights).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_borda_elects_the_class_that_everyone_ranks_high():
    members = named(map(Fixed, [[0.9, 0.07, 0.03]] * 3 + [[0.1, 0.6, 0.3]] * 2))
    winners = {v: VotingClassifier(members, voting=v).fit(X, y).predict(X[:1])[0] for v in VOTINGS}
    # Borda points are 6, 7 and 2.
    assert winners == {"hard": 0, "soft": 0, "borda": 1}
    weighted = VotingClassifier(members, voting="borda", weights=[2, 2, 2, 1, 1]).fit(X, y)
    assert weighted.predict(X[:1]) == [0]


def test_borda_shares_points_among_equals_and_ranks_by_scores():
    members = named([Fixed([0.4, 0.4, 0.2]), RidgeClassifier()])
    model = VotingClassifier(members, voting="borda", flatten_transform=False).fit(X, y)
    tied, scored = model.transform(X)
    assert_array_equal(tied[0], [1.5, 1.5, 0])
    assert_array_equal(scored, model.estimators_[1].decision_function(X).argsort().argsort())


def test_rounding_does_not_break_a_tie():
    members = named(map(Fixed, [[0, 1, 0], [0, 1, 0], [1, 0, 0]]))
    assert VotingClassifier(members, weights=[0.1, 0.2, 0.3]).fit(X, y).predict(X[:1]) == [0]


@pytest.mark.parametrize(
    ("weights", "median"),
    [(None, 3), ([1, 1, 1, 0], 2), ([1, 1, 1, 4], 1000), ([2, 1, 1, 2], 3), ([0.3] * 4, 3)],
)
def test_weighted_median(weights, median):
    model = VotingRegressor(constants(1, 2, 4, 1000), weights=weights, combine="median")
    assert model.fit(X, y).predict(X[:1]) == [median]


def test_weighted_median_equals_the_median_of_repeats():
    rng = np.random.default_rng(0)
    for _ in range(30):
        values, repeats = rng.normal(size=5), rng.integers(1, 4, 5)
        model = VotingRegressor(constants(*values), weights=repeats, combine="median").fit(X, y)
        assert_allclose(model.predict(X[:1]), np.median(values.repeat(repeats)))


@pytest.mark.parametrize("weight", [0.3, 1e160, 1e-170, 1e308])
def test_equal_weights_of_any_size_change_nothing(weight):
    plain = VotingClassifier(CLASSIFIERS, voting="soft").fit(X, y)
    expected = plain.predict_proba(X)
    assert_array_equal(plain.set_params(weights=[weight] * 3).predict_proba(X), expected)


@pytest.mark.parametrize("weights", [[3, -1], [1, np.nan], [1, np.inf], [0, 0], [1, 1, 1]])
def test_bad_weights_are_refused(weights):
    for kind, members in ((VotingClassifier, CLASSIFIERS[:2]), (VotingRegressor, REGRESSORS)):
        with pytest.raises(ValueError, match="weights"):
            kind(members, weights=weights).fit(X, y)


@pytest.mark.parametrize("weight", [-1, np.nan])
def test_bad_row_weights_are_refused(weight):
    with pytest.raises(ValueError, match="sample_weight"):
        VotingClassifier(CLASSIFIERS).fit(X, y, sample_weight=[weight] + [1] * 149)


@pytest.mark.parametrize("tree", [DecisionTreeClassifier, rboost.DecisionTreeClassifier])
def test_members_see_the_users_labels(tree):
    flat = np.zeros((6, 1))
    model = VotingClassifier([("tree", tree(class_weight={1: 9}))], voting="soft")
    assert_allclose(model.fit(flat, [1, 1, 1, 2, 2, 2]).predict_proba(flat[:1]), [[0.9, 0.1]])


@pytest.mark.parametrize("voting", VOTINGS)
def test_a_fitted_member_keeps_its_answer(voting):
    member = GaussianNB().fit(X[50:], y[50:])
    model = VotingClassifier([("old", FrozenEstimator(member))], voting=voting).fit(X[50:], y[50:])
    assert_array_equal(model.predict(X), member.predict(X))


def test_fitted_members_may_know_different_classes():
    halves = [DummyClassifier().fit(X[rows], y[rows]) for rows in (slice(100), slice(50, None))]
    model = VotingClassifier(named(map(FrozenEstimator, halves)), voting="soft")
    model.fit(X[:100], y[:100])
    assert_array_equal(model.classes_, [0, 1, 2])
    assert_allclose(model.predict_proba(X[:1]), [[0.25, 0.5, 0.25]])
    with pytest.raises(ValueError, match="knows the labels"):
        model.fit(X[:2], ["a", "b"])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_reach_the_members_untouched(frame):
    table = frame({"colour": ["red", "green", "blue", None] * 5, "size": [1.0] * 20})
    labels = ["yes", "no", "yes", "no"] * 5
    model = VotingClassifier([("stump", rboost.DecisionTreeClassifier(max_depth=1))])
    assert model.fit(table, labels).predict(table).tolist() == labels
    assert model.feature_names_in_.tolist() == ["colour", "size"]


def test_documents_reach_the_members_untouched():
    texts, labels = ["good fine", "bad poor", "good", "poor"], [1, 0, 1, 0]
    model = VotingClassifier([("words", make_pipeline(CountVectorizer(), MultinomialNB()))])
    assert_array_equal(model.fit(texts, labels).predict(["fine", "bad"]), [1, 0])


@pytest.mark.parametrize("columns", [[0, 1, 2, 3], list("abcd")])
def test_swapped_columns_are_refused(columns):
    table = pd.DataFrame(X, columns=columns)
    model = VotingClassifier(CLASSIFIERS).fit(table, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[columns[::-1]])


def test_a_dropped_member_takes_its_weight_along():
    model = VotingRegressor(constants(1, 2, 5), weights=[1, 100, 3]).set_params(member1="drop")
    assert model.fit(X, y).predict(X[:1]) == [4]
    assert model.named_estimators_["member1"] == "drop"


def test_a_failed_fit_leaves_the_earlier_model():
    model = VotingClassifier(CLASSIFIERS).fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X * np.nan, y + 5)
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (VotingClassifier([]), "non-empty list"),
        (VotingClassifier([GaussianNB()]), "pairs"),
        (VotingClassifier([("a", "drop")]), "Every member is dropped"),
        (VotingClassifier([("a", GaussianNB())] * 2), "name 'a'"),
        (VotingClassifier([("weights", GaussianNB())]), "name 'weights'"),
        (VotingClassifier(REGRESSORS), "'linear' should be a classifier"),
        (VotingClassifier([("a", RidgeClassifier())], voting="soft"), "'a' lacks"),
        (VotingClassifier(CLASSIFIERS, voting="loud"), "'voting'"),
        (VotingRegressor(REGRESSORS, combine="mode"), "'combine'"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_weights_can_be_routed_to_one_member():
    with sklearn.config_context(enable_metadata_routing=True):
        members = [DummyRegressor().set_fit_request(sample_weight=wish) for wish in (True, False)]
        model = VotingRegressor(named(members)).fit(X, y, sample_weight=y == 2)
    assert_allclose(model.transform(X[:1]), [[2, 1]])


def test_a_search_reaches_into_the_members():
    model = VotingClassifier(CLASSIFIERS[1:2])
    search = GridSearchCV(model, {"tree__max_depth": [1, 3]}, cv=3).fit(X, y)
    assert search.best_params_ == {"tree__max_depth": 3}


def test_verbose_names_each_member(capsys):
    VotingRegressor(REGRESSORS, verbose=True).fit(X, y)
    assert [line.split()[2] for line in capsys.readouterr().out.splitlines()] == ["linear", "tree"]


def test_parameters_changed_after_the_fit_are_checked():
    X, y = np.arange(20.0).reshape(-1, 1), np.arange(20.0)
    members = [("a", rboost.DecisionTreeRegressor()), ("b", rboost.DecisionTreeRegressor())]
    model = rboost.VotingRegressor(members).fit(X, y)
    assert_allclose(model.set_params(a="drop").predict(X), y)
    with pytest.raises(ValueError, match="combine"):
        model.set_params(combine="Mean").predict(X)
