"""Early stopping, the curves and warm starts of the histogram boosters."""

import numpy as np
import pandas as pd
import pytest
import rboost
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from rboost import HistGradientBoostingClassifier as Classifier
from rboost import HistGradientBoostingRegressor as Regressor
from sklearn.base import clone
from sklearn.metrics import f1_score, make_scorer, mean_squared_error

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(-20, 21, (1500, 3)) / 10
VALUE = X[:, 0] + X[:, 1] * X[:, 2] + RANDOM.normal(size=len(X))
BINARY = np.where(VALUE > 0, "yes", "no")
CLASSES, WEIGHTS = np.digitize(VALUE, [-1, 1]), RANDOM.uniform(0.2, 3, len(X))


@pytest.mark.parametrize(
    ("role", "y", "scoring"),
    [
        ("Regressor", VALUE, "loss"),
        ("Regressor", VALUE, None),
        ("Regressor", VALUE, "neg_mean_absolute_error"),
        ("Classifier", BINARY, "loss"),
        ("Classifier", BINARY, "roc_auc"),
        ("Classifier", BINARY, make_scorer(f1_score, pos_label="no")),
        ("Classifier", CLASSES, "loss"),
        ("Classifier", CLASSES, "neg_log_loss"),
        ("Classifier", CLASSES, None),
    ],
)
def test_the_scores_and_the_last_round_are_scikit_learns(role, y, scoring):
    held_out = {"X_val": X[1000:], "y_val": y[1000:], "sample_weight_val": WEIGHTS[1000:]}
    parameters = {"learning_rate": 0.5, "max_leaf_nodes": 3, "n_iter_no_change": 3}
    model, reference = (
        getattr(library, f"HistGradientBoosting{role}")(scoring=scoring, **parameters).fit(
            X[:1000], y[:1000], WEIGHTS[:1000], **held_out
        )
        for library in (rboost, sklearn.ensemble)
    )
    assert (model.n_iter_, model.stop_reason_) == (reference.n_iter_, "early_stopping")
    assert_allclose(model.train_score_, reference.train_score_, atol=2e-3)
    assert_allclose(model.validation_score_, reference.validation_score_, atol=2e-3)


@pytest.mark.parametrize(("n_rows", "stops"), [(10_000, False), (10_001, True)])
def test_auto_stops_early_above_ten_thousand_rows(n_rows, stops):
    random = np.random.default_rng(0)
    model = Classifier(max_iter=30, scoring="neg_log_loss", random_state=0)
    model.fit(random.random((n_rows, 2)), random.random(n_rows) < 0.3)
    assert model.do_early_stopping_ == stops == (model.n_iter_ < 30)
    assert len(model.train_score_) == len(model.validation_score_) == stops * (model.n_iter_ + 1)


def test_a_scorer_sees_a_sample_of_many_training_rows():
    rows, sizes = np.tile(X, (8, 1)), []

    def scorer(model, X, y):
        sizes.append(len(y))
        assert_allclose(model.predict(X), model.predict(X.copy()))
        return model.score(X, y)

    Regressor(max_iter=2, scoring=scorer, validation_fraction=700).fit(rows, np.tile(VALUE, 8))
    assert sizes == [10_000, 700] * 3


def test_without_a_fraction_the_training_rows_are_watched():
    model = Regressor(early_stopping=True, validation_fraction=None, tol=0.1).fit(X, VALUE)
    assert model.stop_reason_ == "early_stopping"
    assert model.validation_score_.size == 0
    assert model.train_score_[-1] == pytest.approx(-mean_squared_error(VALUE, model.predict(X)) / 2)


def test_the_loss_curves_are_kept_without_early_stopping():
    model = Regressor(max_iter=25, learning_rate=1, early_stopping=False)
    model.fit(X[:500], VALUE[:500], X_val=X[500:], y_val=VALUE[500:])
    for curve, rows in (
        (model.train_loss_, slice(500)),
        (model.validation_loss_, slice(500, None)),
    ):
        stages = model.staged_predict(X[rows])
        assert_allclose(curve, [mean_squared_error(VALUE[rows], stage) for stage in stages])
    assert model.validation_loss_.argmin() < 24
    assert (model.n_iter_, model.stop_reason_, model.train_score_.size) == (25, "max_iter", 0)


@pytest.mark.parametrize(
    "model", [Regressor(max_iter=3), rboost.GradientBoostingRegressor(n_estimators=3)]
)
def test_the_progress_bar_shows_the_validation_loss(model, capsys):
    model.set_params(verbose=1).fit(X, VALUE, X_val=X, y_val=VALUE)
    assert f"validation loss {model.validation_loss_[-1]:.5g}" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(4))
def test_classes_are_set_aside_in_proportion_and_one_of_one_row_trains(seed):
    seen, y = [], np.r_[[0] * 1000, [1] * 499, 2]

    def scorer(model, X, y):
        seen.append(np.bincount(y, minlength=3))
        return 0

    model = Classifier(early_stopping=True, scoring=scorer, validation_fraction=0.9, max_iter=1)
    model.set_params(random_state=seed).fit(X, y)
    assert_array_equal(seen[:2], [[100, 50, 1], [900, 449, 0]])


@pytest.mark.parametrize("first", [1, 7, "two before the end", "the end"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Regressor(subsample=0.7, max_features=0.6), VALUE),
        (Regressor("poisson", scoring="r2"), CLASSES),
        (Classifier(class_weight="balanced"), CLASSES),
    ],
)
def test_a_warm_start_equals_one_longer_fit(model, y, first):
    frame = pd.DataFrame(X).assign(shop=pd.Categorical(X[:, 0])).drop(columns=0)
    model = clone(model).set_params(early_stopping=True, max_leaf_nodes=8, learning_rate=0.3)
    whole = clone(model).set_params(random_state=0).fit(frame, y)
    first = {"two before the end": whole.n_iter_ - 2, "the end": whole.n_iter_}.get(first, first)
    model.set_params(max_iter=first, warm_start=True, random_state=0).fit(frame, y)
    model.set_params(max_iter=100, random_state=1).fit(frame, y)
    assert model.n_iter_ == whole.n_iter_ == len(model.estimators_) < 100
    assert_allclose(model.predict(frame), whole.predict(frame), atol=1e-6)
    for name in ("train_score_", "validation_score_", "train_loss_", "validation_loss_"):
        assert_allclose(getattr(model, name), getattr(whole, name), atol=1e-6)


def test_a_warm_start_on_other_rows_has_its_own_patience():
    model = Regressor(early_stopping=True, warm_start=True, max_iter=500, random_state=0)
    stopped_at = model.fit(X, VALUE).n_iter_
    assert model.fit(X, -10 * VALUE).n_iter_ > stopped_at + 20


@pytest.mark.parametrize(
    ("change", "message"), [({"max_iter": 2}, "max_iter=2"), ({"loss": "huber"}, "cannot change")]
)
def test_a_warm_start_refuses_what_it_cannot_do(change, message):
    model = Regressor(max_iter=3, warm_start=True).fit(X, VALUE)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(X, VALUE)


def test_a_warm_start_takes_as_many_new_categories_as_there_are_bins():
    def fit(n_levels):
        codes = np.arange(1500) % n_levels
        return model.fit(pd.DataFrame({"shop": pd.Categorical(codes)}), codes % 2)

    model = Regressor(max_iter=2, warm_start=True)
    fit(2).set_params(max_iter=4)
    assert fit(254).n_iter_ == 4
    with pytest.raises(ValueError, match="'shop' had few categories"):
        fit(255)
