import numpy as np
import pandas as pd
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from rboost.labels import select_queries
from scipy import sparse, stats
from sklearn import ensemble
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

X, y = load_wine(return_X_y=True)
X = scale(X)
LINEAR = LogisticRegression().fit(X[::4], y[::4])


def assert_takes_the_largest(chosen, doubts):
    assert len(set(chosen)) == len(chosen)
    assert_allclose(doubts[chosen], np.sort(doubts)[::-1][: len(chosen)], atol=1e-12)


def members_predictions(model):
    features = getattr(model, "estimators_features_", [slice(None)] * len(model.estimators_))
    pairs = zip(model.estimators_, features, strict=True)
    return np.column_stack([member.predict(X[:, columns]) for member, columns in pairs])


def vote_entropy(predictions, weights=None):
    return np.array([stats.entropy(np.bincount(row.astype(int), weights)) for row in predictions])


def test_margin_and_entropy():
    shares = np.sort(LINEAR.predict_proba(X), axis=1)
    assert_takes_the_largest(select_queries(LINEAR, X, 20), shares[:, -2] - shares[:, -1])
    assert_takes_the_largest(select_queries(LINEAR, X, 20, "entropy"), stats.entropy(shares.T))


def test_margin_falls_back_on_scores():
    model = RidgeClassifier().fit(X, y == 1)
    assert_takes_the_largest(select_queries(model, X, 20), -abs(model.decision_function(X)))


def test_equally_sure_rows_keep_their_order():
    assert_array_equal(select_queries(LINEAR, X[[0] * 30], 5), range(5))
    assert select_queries(LINEAR, X[:0], 0).tolist() == []


@pytest.mark.parametrize("library", [rboost, ensemble], ids=["rboost", "sklearn"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("RandomForestClassifier", {"max_depth": 2}),
        ("BaggingClassifier", {"max_features": 3}),
        ("BaggingClassifier", {"estimator": LogisticRegression(), "max_features": 3}),
        ("RandomForestRegressor", {}),
        ("BaggingRegressor", {"estimator": Ridge(), "max_features": 3}),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_disagreement_in_a_bag(library, kind, options, container):
    model = getattr(library, kind)(n_estimators=9, random_state=0, **options).fit(X[::3], y[::3])
    before, predictions = model.predict(X), members_predictions(model)
    doubts = vote_entropy(predictions) if "Classifier" in kind else predictions.var(axis=1)
    assert_takes_the_largest(select_queries(model, container(X), 30, "disagreement"), doubts)
    assert_array_equal(model.predict(X), before)


def test_disagreement_among_weighted_voters_in_a_pipeline():
    members = [("a", GaussianNB()), ("b", RidgeClassifier()), ("c", LogisticRegression())]
    voters = rboost.VotingClassifier(members, weights=[1, 2, 4])
    model = make_pipeline(StandardScaler(), voters).fit(X[::12], y[::12])
    doubts = vote_entropy(voters.transform(model[0].transform(X)), [1, 2, 4])
    assert_takes_the_largest(select_queries(model, X, 30, "disagreement"), doubts)


def test_margin_sampling_on_letter(real_data):
    table = real_data("letter")
    labels, rows = table.pop("letter").to_numpy(), table.to_numpy(np.float32)
    forest = rboost.RandomForestClassifier(random_state=0)
    shuffled = np.random.default_rng(0).permutation(16_000)

    def accuracy(known):
        return forest.fit(rows[known], labels[known]).score(rows[16_000:], labels[16_000:])

    known, pool = shuffled[:100], shuffled[100:]
    while len(known) < 1000:
        chosen = select_queries(forest.fit(rows[known], labels[known]), rows[pool], 50)
        known, pool = np.append(known, pool[chosen]), np.delete(pool, chosen)
    assert accuracy(known) >= 0.87
    assert accuracy(shuffled[:1000]) < 0.82


@pytest.mark.parametrize(
    ("model", "n", "strategy", "message"),
    [
        (LINEAR, 179, "margin", "178 rows"),
        (LINEAR, -1, "margin", "n must be"),
        (LINEAR, 0.5, "margin", "n must be"),
        (LINEAR, 1, "luck", "strategy must be"),
        (LINEAR, 1, "disagreement", "bagged, voting or stacked"),
        (LogisticRegression(), 1, "margin", "not fitted"),
        (Ridge().fit(X, y), 1, "entropy", "predict_proba"),
    ],
)
def test_bad_input_is_named(model, n, strategy, message):
    with pytest.raises(ValueError, match=message):
        select_queries(model, X, n, strategy)


def test_scores_of_pairs_of_classes_are_refused():
    X, y = load_wine(return_X_y=True)
    pairwise = SVC(decision_function_shape="ovo")
    pipeline = make_pipeline(StandardScaler(), pairwise)
    for model in (pairwise, pipeline, GridSearchCV(pipeline, {"svc__C": [1]})):
        with pytest.raises(ValueError, match="pairs of classes"):
            select_queries(model.fit(X, y), X, 3)
