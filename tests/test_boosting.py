"""What all boosters share: stages, early stopping, warm starts, truncation and the contract."""

import io
import pickle

import numpy as np
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from rboost import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    DecisionTreeClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from rboost._boosting import stages
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils import estimator_checks

ALGORITHMS = ["SAMME", "SAMME.R", "real", "gentle", "modest", "logit"]
SMALL_TREE = DecisionTreeClassifier(max_depth=2, max_features=4)
OF_TREES = [
    *(AdaBoostClassifier(SMALL_TREE, algorithm=algorithm) for algorithm in ALGORITHMS),
    AdaBoostClassifier(class_weight={1: 3}),
    AdaBoostRegressor(),
    GradientBoostingClassifier(subsample=0.7, max_features=3),
    GradientBoostingRegressor(loss="huber", subsample=0.7),
]
WITH_OTHER_ESTIMATORS = [
    AdaBoostClassifier(KNeighborsClassifier(15), learning_rate=0.3),
    AdaBoostClassifier(GaussianNB(), algorithm="gentle"),
    AdaBoostRegressor(KNeighborsRegressor(), learning_rate=0.3),
    GradientBoostingClassifier(init=GaussianNB()),
    GradientBoostingRegressor(init=Ridge()),
]


def each_of(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: "".join(repr(model).split()))


def configured(model, n_estimators=12, **parameters):
    return clone(model).set_params(**{"n_estimators": n_estimators, "random_state": 0} | parameters)


def data_for(model, n_rows=300):
    if is_classifier(model):
        return make_classification(
            n_rows, 6, n_informative=4, n_classes=3, flip_y=0.15, random_state=0
        )
    return make_friedman1(n_rows, 6, noise=3.0, random_state=0)


def outputs(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def staged_outputs(model, X):
    return list(model.staged_predict_proba(X) if is_classifier(model) else model.staged_predict(X))


def assert_same_model(one, other, X):
    assert one.n_estimators_ == other.n_estimators_
    assert_array_equal(outputs(one, X), outputs(other, X))
    for name in ("estimator_weights_", "estimator_errors_", "train_score_", "oob_improvement_"):
        assert_array_equal(getattr(one, name, None), getattr(other, name, None))


@each_of(OF_TREES + WITH_OTHER_ESTIMATORS)
def test_a_stage_is_the_truncated_model_and_the_shorter_fit(model, monkeypatch):
    X, y = data_for(model)
    # Several calls to the engine, as for many rows.
    monkeypatch.setattr(stages, "_SCORES_PER_CALL", 4 * len(X))
    model = configured(model).fit(X, y)
    staged = staged_outputs(model, X)
    labels, scores = list(model.staged_predict(X)), list(model.staged_score(X, y))
    assert len(staged) == len(model) == model.n_estimators_ == 12
    assert model.stop_reason_ == "n_estimators"
    for n in (1, 5, 12):
        short = model.truncated(n)
        assert (short.n_estimators, short.stop_reason_) == (n, "truncated")
        assert_same_model(short, clone(short).fit(X, y), X)
        assert_allclose(staged[n - 1], outputs(short, X), rtol=1e-10)
        assert_allclose(labels[n - 1], short.predict(X), rtol=1e-10)
        assert scores[n - 1] == pytest.approx(short.score(X, y))
        if is_classifier(model):
            decisions = list(model.staged_decision_function(X))[n - 1]
            assert_allclose(decisions, short.decision_function(X), atol=1e-10)


def test_stages_ask_each_member_once(monkeypatch):
    model = configured(WITH_OTHER_ESTIMATORS[0])
    X, y = data_for(model)
    model.fit(X, y)
    asked, predict = [], KNeighborsClassifier.predict
    monkeypatch.setattr(
        KNeighborsClassifier, "predict", lambda own, X: asked.append(own) or predict(own, X)
    )
    assert len(list(model.staged_score(X, y))) == 12
    assert asked == model.estimators_


@pytest.mark.parametrize("n", [0, 13, 2.0, None])
def test_truncation_outside_the_rounds_is_refused(n):
    model = configured(AdaBoostRegressor())
    with pytest.raises(NotFittedError):
        model.truncated(n)
    with pytest.raises(ValueError, match="from 1 to 12"):
        model.fit(*data_for(model)).truncated(n)


@each_of(OF_TREES + WITH_OTHER_ESTIMATORS)
def test_a_warm_start_equals_one_longer_fit(model):
    X, y = data_for(model)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    whole = configured(model, random_state=np.random.RandomState(0)).fit(X, y, weights)
    parts = configured(model, 3, random_state=np.random.RandomState(0), warm_start=True)
    for n in (3, 7, 7, 12):
        parts = pickle.loads(pickle.dumps(parts.set_params(n_estimators=n).fit(X, y, weights)))
    assert_same_model(parts, whole, X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_estimators": 3}, "larger or equal"),
        ({"algorithm": "real"}, "cannot change"),
        ({"estimator": LogisticRegression()}, "cannot mix"),
    ],
)
def test_a_refused_warm_start_keeps_the_model(change, message):
    model = configured(AdaBoostClassifier(), warm_start=True)
    X, y = data_for(model)
    before = model.fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(X, y)
    assert_array_equal(model.predict_proba(X), before)


@each_of(OF_TREES + WITH_OTHER_ESTIMATORS)
def test_validation_rows_choose_the_best_round(model):
    X, y = data_for(model, 400)
    X, X_val, y, y_val = train_test_split(X, y, test_size=100, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y_val))
    model = configured(model, 25, learning_rate=0.9)
    if not is_classifier(model) and "init" in model.get_params():
        model.set_params(loss="squared_error")
    full = clone(model).fit(X, y)
    metric = log_loss if is_classifier(model) else mean_squared_error
    losses = [metric(y_val, own, sample_weight=weights) for own in staged_outputs(full, X_val)]
    model.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
    assert_same_model(model, full.truncated(np.argmin(losses) + 1), X)
    assert_allclose(model.validation_loss_, losses[: len(model)])


@pytest.mark.parametrize(("patience", "tol"), [(1, 0.0), (5, 0.0), (5, 0.05)])
def test_early_stopping_waits_for_exactly_its_patience(patience, tol):
    model = GradientBoostingRegressor(n_estimators=200, random_state=0)
    X, y = data_for(model)
    X_fit, X_val, y_fit, y_val = train_test_split(X, y, test_size=0.1, random_state=0)
    grown = []
    model.set_params(n_iter_no_change=patience, tol=tol)
    model.fit(X, y, monitor=lambda index, so_far, arguments: grown.append(so_far))
    losses = [mean_squared_error(y_val, own) for own in grown[-1].staged_predict(X_val)]
    last_gain = 0
    for number, loss in enumerate(losses):
        assert number - last_gain <= patience
        last_gain = number if loss * (1 + tol) < losses[last_gain] else last_gain
    assert len(losses) == last_gain + 1 + patience
    assert (len(model), model.stop_reason_) == (np.argmin(losses) + 1, "early_stopping")
    assert_same_model(model, clone(model).fit(X, y), X)
    alone = configured(model, len(model), n_iter_no_change=None).fit(X_fit, y_fit)
    assert_allclose(model.train_score_, alone.train_score_)


@each_of([OF_TREES[1], *OF_TREES[-3:], *WITH_OTHER_ESTIMATORS[-3:]])
def test_early_stopping_and_warm_starts_go_together(model):
    X, y = data_for(model)
    model = configured(model, 300, n_iter_no_change=4, validation_fraction=0.3)
    whole = clone(model).fit(X, y)
    assert whole.stop_reason_ == "early_stopping"
    for n in (2, 300, 400):
        model.set_params(warm_start=True, n_estimators=n).fit(X, y)
    assert_same_model(model, whole, X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X_val": np.zeros((2, 6))}, "both X_val and y_val"),
        ({"X_val": np.zeros((2, 5)), "y_val": [0, 1]}, "validation rows.*5 features"),
        ({"X_val": np.zeros((2, 6)), "y_val": [0, 9]}, "validation rows.*label 9"),
    ],
)
def test_unusable_validation_rows_are_named(arguments, message):
    model = AdaBoostClassifier()
    with pytest.raises(ValueError, match=message):
        model.fit(*data_for(model), **arguments)


def test_too_few_rows_to_set_aside_suggests_what_to_do():
    with pytest.raises(ValueError, match="pass X_val and y_val"):
        AdaBoostClassifier(n_iter_no_change=2).fit([[0], [1], [2]], [0, 0, 1])


@pytest.mark.parametrize(
    ("model", "rate"), [*((model, 50) for model in OF_TREES), (OF_TREES[0], 3), (OF_TREES[-1], 2)]
)
def test_divergence_warns_and_leaves_finite_numbers(model, rate):
    X, y = data_for(model)
    model = configured(model, 100, learning_rate=rate)
    with pytest.warns(ConvergenceWarning, match="Boosting diverged"):
        model.fit(X, y)
    assert np.isfinite(outputs(model, X)).all()
    assert np.isfinite(model.feature_importances_).all()


@pytest.mark.filterwarnings("error")
@each_of([OF_TREES[0], *OF_TREES[2:-1]])
def test_a_high_rate_that_does_well_gives_no_warning(model):
    X, y = data_for(model)
    model = configured(model, 100, learning_rate=2).fit(X, y)
    assert model.score(X, y) > model.truncated(1).score(X, y) + 0.1


def test_steps_that_only_swing_about_give_a_warning():
    model = configured(GradientBoostingRegressor(), learning_rate=2)
    X, y = data_for(model)
    with pytest.warns(ConvergenceWarning, match="Boosting diverged"):
        model.fit(X, y)
    assert model.score(X, y) == pytest.approx(0, abs=1e-9)


@each_of(OF_TREES)
def test_a_first_round_that_overflows_is_an_error(model):
    with pytest.raises(ValueError, match="lower learning_rate"):
        configured(model, learning_rate=1e300).fit(*data_for(model))


@pytest.mark.parametrize("weight", [0.3, 1e160, 1e-170])
@each_of(OF_TREES)
def test_equal_weights_are_no_weights(model, weight):
    X, y = data_for(model)
    plain, weighted = configured(model).fit(X, y), configured(model).fit(X, y, np.full(300, weight))
    assert_allclose(outputs(weighted, X), outputs(plain, X), rtol=1e-9)


@pytest.mark.parametrize(("factor", "shift"), [(1, 1e8), (1e-9, 0), (1e160, 0)])
@each_of([AdaBoostRegressor(), GradientBoostingRegressor(), OF_TREES[-1]])
@pytest.mark.filterwarnings("error")
def test_the_scale_of_y_does_not_matter(model, factor, shift):
    X = np.arange(40.0)[:, None]
    step = (X[:, 0] >= 25).astype(float)
    plain, moved = configured(model).fit(X, step), configured(model).fit(X, step * factor + shift)
    assert_allclose((moved.predict(X) - shift) / factor, plain.predict(X), atol=1e-6)
    assert_array_equal(moved.feature_importances_, [1])


@each_of(OF_TREES)
def test_threads_and_sparse_input_change_nothing(model):
    X, y = data_for(model, 6000)
    X[X < 0.3] = 0
    model = configured(model, 5, n_iter_no_change=5)
    one, two = (clone(model).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert_same_model(one, two, X)
    rows = sparse.csc_array(X)
    assert_allclose(staged_outputs(model.fit(rows, y), rows), staged_outputs(one, X), rtol=1e-9)


@each_of(OF_TREES)
def test_a_saved_model_goes_on_from_where_it_was(model):
    X, y = data_for(model)
    file = io.BytesIO()
    configured(model, 5, warm_start=True).fit(X, y).save(file)
    file.seek(0)
    resumed = rboost.load(file).set_params(n_estimators=12).fit(X, y)
    assert_same_model(resumed, configured(model).fit(X, y), X)


def test_verbose_counts_the_rounds(capsys):
    model = configured(AdaBoostClassifier(), verbose=1)
    model.fit(*data_for(model))
    assert "12/12" in capsys.readouterr().err


CHECKED = [
    *(AdaBoostClassifier(n_estimators=10, algorithm=algorithm) for algorithm in ALGORITHMS),
    AdaBoostClassifier(LogisticRegression(alpha=0.01), n_estimators=2),
    AdaBoostRegressor(n_estimators=5),
    GradientBoostingClassifier(n_estimators=10),
    GradientBoostingRegressor(n_estimators=30),
]


def expected_failures(estimator):
    """scikit-learn declares the same two on sample weights for all its boosters."""
    if getattr(estimator, "algorithm", None) == "real":
        reason = "the leaves' smoothing depends on the number of rows"
    elif getattr(estimator, "estimator", None) is not None:
        reason = "a perfect round's vote depends on the number of rows"
    else:
        return {}
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@estimator_checks.parametrize_with_checks(CHECKED, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@each_of(CHECKED)
def test_column_names_are_checked(model):
    estimator_checks.check_dataframe_column_names_consistency(type(model).__name__, model)
