"""Each AdaBoost rule, round by round, against its formula in numpy over scikit-learn's trees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost import AdaBoostClassifier, AdaBoostRegressor
from scipy.special import expit, softmax
from sklearn import ensemble, tree
from sklearn.datasets import make_classification, make_friedman1
from sklearn.naive_bayes import GaussianNB

ROUNDS = 8
# The least gain keeps scikit-learn from splitting a pure node by rounding.
SHAPE = {"max_depth": 2, "min_samples_leaf": 20, "min_impurity_decrease": 1e-12}


class ForeignTree(tree.DecisionTreeClassifier):
    """A subclass, so that it is fitted from Python like any other estimator."""


class ForeignRegressionTree(tree.DecisionTreeRegressor):
    pass


def problem(n_classes):
    X, y = make_classification(
        300, 6, n_informative=4, n_classes=n_classes, flip_y=0.1, random_state=n_classes
    )
    # Unequal weights leave no ties among splits.
    return X.astype(np.float32), y, np.random.default_rng(0).uniform(0.5, 2, len(y))


def leaves_of(X, y, w):
    kind = tree.DecisionTreeRegressor if y.dtype.kind == "f" else tree.DecisionTreeClassifier
    return kind(**SHAPE, random_state=0).fit(X, y, w).apply(X)


def leaf_sum(leaves, values):
    """For each row, the sum of `values` over its leaf."""
    return np.bincount(leaves, values)[leaves]


def class_weights(leaves, y, w, n_classes):
    return np.column_stack([leaf_sum(leaves, w * (y == k)) for k in range(n_classes)])


# A rule yields, per round: the weights it was fitted with, its error, and the scores after it.


def samme(X, y, w, K, rate):
    scores = np.zeros((len(y), K))
    while True:
        w = w / w.sum()
        vote = class_weights(leaves_of(X, y, w), y, w, K).argmax(axis=1)
        error = w[vote != y].sum()
        alpha = rate * (np.log((1 - error) / error) + np.log(K - 1))
        scores = scores + alpha * np.eye(K)[vote]
        yield w, error, scores
        w = w * np.exp(alpha * (vote != y))


def samme_r(X, y, w, K, rate):
    scores, z = np.zeros((len(y), K)), np.where(np.eye(K)[y], 1, -1 / (K - 1))
    while True:
        w = w / w.sum()
        totals = class_weights(leaves_of(X, y, w), y, w, K)
        logs = np.log(np.maximum(totals / totals.sum(axis=1, keepdims=True), np.finfo(float).eps))
        # The published round is K - 1 times this; the scores are on the scale of log-odds.
        scores = scores + rate * (logs - logs.mean(axis=1, keepdims=True))
        yield w, w[totals.argmax(axis=1) != y].sum(), scores
        w = w * np.exp(-rate * (K - 1) / K * (z * logs).sum(axis=1))


def real(leaves, y, w, given):
    minus, plus = class_weights(leaves, y, w, 2).T
    return np.log((plus + 1 / len(y)) / (minus + 1 / len(y))) / 2


def gentle(leaves, y, w, given):
    minus, plus = class_weights(leaves, y, w, 2).T
    return (plus - minus) / (plus + minus)


def modest(leaves, y, w, given):
    inverted = given * given / w
    minus, plus = class_weights(leaves, y, w, 2).T
    q_minus, q_plus = class_weights(leaves, y, inverted / inverted.sum(), 2).T
    return plus * (1 - q_plus) - minus * (1 - q_minus)


def two_class(leaf_value, X, y, given, rate):
    w, total = given, 0.0
    while True:
        w = w / w.sum()
        leaves = leaves_of(X, y, w)
        f, vote = leaf_value(leaves, y, w, given), class_weights(leaves, y, w, 2).argmax(axis=1)
        total = total + rate * f
        yield w, w[vote != y].sum(), 2 * total
        w = w * np.exp(-rate * (2 * y - 1) * f)


def one_against_all(leaf_value):
    def rule(X, y, w, K, rate):
        positives = [1] if K == 2 else range(K)
        runs = [two_class(leaf_value, X, (y == k).astype(int), w, rate) for k in positives]
        for parts in zip(*runs, strict=True):
            weights, errors, scores = zip(*parts, strict=True)
            yield np.mean(weights, axis=0), np.mean(errors), np.column_stack(scores)

    return rule


def logit(X, y, given, K, rate):
    truth = np.eye(K)[y][:, 1:] if K == 2 else np.eye(K)[y]
    scores = np.zeros(truth.shape)
    while True:
        p = expit(scores) if K == 2 else softmax(scores, axis=1)
        weights = given[:, None] * p * (1 - p)
        weights /= weights.sum(axis=0)
        response = np.clip((truth - p) / (p * (1 - p)), -4, 4)
        steps = np.empty_like(scores)
        for k, (z, w) in enumerate(zip(response.T, weights.T, strict=True)):
            leaves = leaves_of(X, z, w)
            steps[:, k] = leaf_sum(leaves, w * z) / leaf_sum(leaves, w)
        scores = scores + rate * steps * (1 if K == 2 else (K - 1) / K)
        error = (weights * ((steps > 0) != truth)).sum(axis=0).mean()
        yield weights.mean(axis=1), error, scores


RULES = {
    "SAMME": samme,
    "SAMME.R": samme_r,
    "real": one_against_all(real),
    "gentle": one_against_all(gentle),
    "modest": one_against_all(modest),
    "logit": logit,
}


def as_decisions(algorithm, scores, K):
    if algorithm == "SAMME":
        scores = (K * scores / scores.sum(axis=1, keepdims=True) - 1) / (K - 1)
    if K > 2:
        return scores
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores[:, 0]


@pytest.mark.parametrize("rate", [1.0, 0.4])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", RULES)
def test_rule_follows_its_formula(algorithm, n_classes, rate):
    X, y, w = problem(n_classes)
    model = AdaBoostClassifier(
        tree.DecisionTreeClassifier(**SHAPE),
        n_estimators=ROUNDS,
        learning_rate=rate,
        algorithm=algorithm,
    ).fit(X, y, w)
    assert model.n_estimators_ == ROUNDS
    expected = RULES[algorithm](X, y, w, n_classes, rate)
    for weights, error, decisions in zip(
        model.staged_sample_weights(X, y, w),
        model.estimator_errors_,
        model.staged_decision_function(X),
        strict=True,
    ):
        right_weights, right_error, right_scores = next(expected)
        assert_allclose(weights, right_weights, rtol=1e-8)
        assert_allclose(decisions, as_decisions(algorithm, right_scores, n_classes), atol=1e-8)
        assert error == pytest.approx(right_error, abs=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R", "gentle", "logit"])
def test_a_foreign_tree_goes_through_the_same_rule(algorithm, n_classes):
    X, y, w = problem(n_classes)
    kind = ForeignRegressionTree if algorithm == "logit" else ForeignTree
    native, foreign = (
        AdaBoostClassifier(member(**SHAPE), n_estimators=ROUNDS, algorithm=algorithm).fit(X, y, w)
        for member in (tree.DecisionTreeClassifier, kind)
    )
    assert isinstance(np.ravel(foreign.estimators_)[0], kind)
    assert_allclose(foreign.estimator_errors_, native.estimator_errors_, atol=1e-9)
    assert_allclose(foreign.decision_function(X), native.decision_function(X), atol=1e-8)
    # The side fits have few rows, among which the two kinds of tree can choose other splits.
    assert_allclose(foreign.predict_proba(X), native.predict_proba(X), atol=0.01)
    assert_allclose(foreign.feature_importances_, native.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("algorithm", ["real", "modest"])
def test_rules_that_need_leaves_use_a_foreign_members_answers_instead(algorithm):
    X, y, given = problem(2)
    model = AdaBoostClassifier(GaussianNB(), n_estimators=4, algorithm=algorithm).fit(X, y, given)
    w, total = given, 0.0
    for decisions in model.staged_decision_function(X):
        w = w / w.sum()
        member = GaussianNB().fit(X, y, w)
        minus, plus = member.predict_proba(X).T + 1 / len(y)
        f = np.log(plus / minus) / 2
        if algorithm == "modest":
            f = modest(member.predict(X), y, w, given)
        total, w = total + f, w * np.exp(-(2 * y - 1) * f)
        assert_allclose(decisions, 2 * total, atol=1e-5)
    assert len(model) == 4


@pytest.mark.parametrize("n_classes", [2, 3])
def test_samme_is_scikit_learns(n_classes):
    X, y, w = problem(n_classes)
    ours, theirs = (
        kind(tree.DecisionTreeClassifier(**SHAPE), n_estimators=30).fit(X, y, w)
        for kind in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-10)
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    assert_allclose(list(ours.staged_score(X, y, w)), list(theirs.staged_score(X, y, w)))


def weighted_median(values, weights):
    order = values.argsort(axis=1)
    reached = weights[order].cumsum(axis=1)
    position = (reached >= reached[:, -1:] / 2).argmax(axis=1)
    return np.sort(values, axis=1)[np.arange(len(values)), position]


@pytest.mark.parametrize("kind", [tree.DecisionTreeRegressor, ForeignRegressionTree])
@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_follows_its_formula(loss, kind):
    X, y = make_friedman1(300, noise=1.0, random_state=0)
    w, rate = np.random.default_rng(0).uniform(0.5, 2, len(y)), 0.7
    model = AdaBoostRegressor(
        kind(max_depth=4), n_estimators=ROUNDS, learning_rate=rate, loss=loss, random_state=0
    ).fit(X, y, w)
    assert model.n_estimators_ == ROUNDS
    answers = np.column_stack([member.predict(X) for member in model.estimators_])
    stages = zip(model.staged_sample_weights(X, y, w), model.staged_predict(X), strict=True)
    for number, (weights, predictions) in enumerate(stages):
        w = w / w.sum()
        share = np.abs(answers[:, number] - y) / np.abs(answers[:, number] - y).max()
        losses = {"linear": share, "square": share**2, "exponential": 1 - np.exp(-share)}[loss]
        beta = w @ losses / (1 - w @ losses)
        assert_allclose(weights, w, rtol=1e-9)
        assert model.estimator_errors_[number] == pytest.approx(w @ losses)
        assert model.estimator_weights_[number] == pytest.approx(rate * np.log(1 / beta))
        so_far = slice(number + 1)
        median = weighted_median(answers[:, so_far], model.estimator_weights_[so_far])
        assert_array_equal(predictions, median)
        w = w * beta ** (rate * (1 - losses))
    assert_array_equal(model.predict(X), median)


@pytest.mark.parametrize("kind", [tree.DecisionTreeRegressor, ForeignRegressionTree])
def test_r2_draws_rows_in_proportion_to_their_weights(kind):
    y = np.repeat([0.0, 1.0, 10.0], 2000)
    weights = np.repeat([9.0, 1.0, 0.0], 2000)
    model = AdaBoostRegressor(kind(), n_estimators=1, random_state=0)
    model.fit(np.zeros((len(y), 1)), y, weights)
    assert model.predict([[0.0]])[0] == pytest.approx(0.1, abs=0.02)
