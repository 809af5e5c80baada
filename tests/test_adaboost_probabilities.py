"""AdaBoost's probabilities on new rows, with class weights and under monotonic constraints."""

import io

import numpy as np
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from rboost import AdaBoostClassifier, DecisionTreeClassifier
from sklearn import tree
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

ALGORITHMS = ["SAMME", "SAMME.R", "real", "gentle", "modest", "logit"]
EVEN, UNEVEN, THREE = (0.5, 0.5), (0.9, 0.1), (0.6, 0.3, 0.1)


class ForeignTree(tree.DecisionTreeClassifier):
    """A subclass, so that it is fitted from Python like any other estimator."""


def overlapping(n_rows, shares, seed=0, distance=0.4):
    generator = np.random.default_rng(seed)
    y = generator.choice(len(shares), n_rows, p=shares)
    X = generator.normal(size=(n_rows, 6))
    X[:, 0] += distance * y
    return X, y


def loss_over_frequencies(model, n_rows, shares):
    (X, y), (X_test, y_test) = overlapping(n_rows, shares), overlapping(4000, shares, 1)
    frequencies = -np.log(np.bincount(y) / len(y))[y_test].mean()
    return log_loss(y_test, model.fit(X, y).predict_proba(X_test)) / frequencies


@pytest.mark.parametrize(
    ("n_rows", "shares"), [(300, EVEN), (1500, UNEVEN), (1000, THREE), (5000, EVEN)]
)
@pytest.mark.parametrize("depth", [1, 4, None])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_overfitted_members_do_no_worse_than_the_frequencies(algorithm, depth, n_rows, shares):
    member = DecisionTreeClassifier(max_depth=depth)
    model = AdaBoostClassifier(member, n_estimators=30, algorithm=algorithm, random_state=0)
    assert loss_over_frequencies(model, n_rows, shares) < 1.02


@pytest.mark.parametrize("shares", [EVEN, UNEVEN])
@pytest.mark.parametrize("algorithm", ["SAMME", "real"])
@pytest.mark.parametrize("member", [KNeighborsClassifier(1), ForeignTree(max_depth=6)])
def test_other_members_do_no_worse_than_the_frequencies(member, algorithm, shares):
    model = AdaBoostClassifier(member, n_estimators=6, algorithm=algorithm, random_state=0)
    assert loss_over_frequencies(model, 600, shares) < 1.02


def test_a_member_that_needs_all_the_rows_is_still_boosted():
    X, y = overlapping(60, EVEN, distance=4)
    model = AdaBoostClassifier(KNeighborsClassifier(31), n_estimators=2, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("member", [DecisionTreeClassifier(max_depth=4), ForeignTree(max_depth=4)])
def test_stages_warm_starts_and_files_keep_the_calibration(member, class_weight):
    X, y = overlapping(400, THREE)
    model = AdaBoostClassifier(
        member, n_estimators=19, algorithm="SAMME.R", class_weight=class_weight, random_state=0
    )
    parts = clone(model).set_params(warm_start=True)
    model.fit(X, y)
    if not isinstance(member, ForeignTree):
        model.save(file := io.BytesIO())
        model = rboost.load(io.BytesIO(file.getvalue()))
    staged = list(model.staged_predict_proba(X))
    for n in (2, 17, 19):
        probabilities = parts.set_params(n_estimators=n).fit(X, y).predict_proba(X)
        assert_array_equal(model.truncated(n).predict_proba(X), probabilities)
        assert_allclose(staged[n - 1], probabilities, rtol=1e-9)


@pytest.mark.parametrize("shares", [UNEVEN, THREE])
@pytest.mark.parametrize("member", [None, DecisionTreeClassifier(max_depth=6), GaussianNB()])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_class_weights_multiply_the_probabilities(algorithm, member, shares):
    X, y = overlapping(500, shares, distance=1.5)
    model = AdaBoostClassifier(member, n_estimators=6, algorithm=algorithm, random_state=0)
    plain, balanced = clone(model).fit(X, y), model.set_params(class_weight="balanced").fit(X, y)
    even = 0.001 / len(shares)
    for before, after in zip(
        [plain.predict_proba(X), *plain.staged_predict_proba(X)],
        [balanced.predict_proba(X), *balanced.staged_predict_proba(X)],
        strict=True,
    ):
        product = (before - even) / np.bincount(y)
        assert_allclose(after, 0.999 * product / product.sum(axis=1)[:, None] + even, atol=1e-9)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ForeignTree])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_monotonic_constraint_holds_for_the_sum(algorithm, kind):
    generator = np.random.default_rng(0)
    X = generator.random((400, 3))
    y = generator.random(400) < 0.5 + 0.25 * np.sin(9 * X[:, 0]) + 0.2 * (X[:, 2] - X[:, 1])
    member = kind(max_depth=4, monotonic_cst=[1, -1, 0])
    model = AdaBoostClassifier(member, n_estimators=20, algorithm=algorithm, random_state=0)
    model.fit(X, y)
    for column, sign in [(0, 1), (1, -1)]:
        lines = np.repeat(X[:40], 50, axis=0)
        lines[:, column] = np.tile(np.linspace(0, 1, 50), 40)
        stages = np.array(list(model.staged_predict_proba(lines)))[:, :, 1]
        rises = sign * np.diff(stages.reshape(-1, 50))
        assert rises.min() > -1e-12
        assert rises.max() > 1e-5
