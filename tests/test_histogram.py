"""The histogram boosters against scikit-learn's, and on the data that trips boosters up."""

import inspect
import io

import numpy as np
import pandas as pd
import pytest
import rboost
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from rboost import HistGradientBoostingClassifier as Classifier
from rboost import HistGradientBoostingRegressor as Regressor
from scipy import sparse
from scipy.special import expit
from sklearn._loss import loss as sklearn_losses
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_squared_error

RANDOM = np.random.default_rng(0)
# With so few distinct values, each has a bin of its own in both libraries.
X = RANDOM.integers(-20, 21, (2000, 5)) / 10
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3])
VALUE = SIGNAL + RANDOM.normal(size=len(X))
POSITIVE = np.exp(SIGNAL / 3) * RANDOM.gamma(4, 0.25, len(X))
COUNT = RANDOM.poisson(np.exp(SIGNAL / 3))
BINARY, CLASSES = (VALUE > 0).astype(int), np.digitize(VALUE, [-1, 1])
WEIGHTS = RANDOM.uniform(0.2, 3, len(X))
FRAME = pd.DataFrame(X, columns=list("abcde"))
ROBUST = [{"loss": "absolute_error"}, {"loss": "huber"}, {"loss": "quantile", "quantile": 0.5}]


def theirs(model):
    kind = getattr(sklearn.ensemble, type(model).__name__)
    shared = kind().get_params().keys() - {"verbose"}
    return kind(**{name: getattr(model, name) for name in shared})


def answers(model, rows=X):
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_scikit_learns_parameters_and_defaults_are_ours(kind):
    reference = getattr(sklearn.ensemble, kind.__name__)()
    assert (reference.get_params() | {"verbose": None}).items() <= kind().get_params().items()
    assert next(iter(inspect.signature(kind).parameters)) == "loss"
    model = kind(**reference.set_params(max_iter=2).get_params()).fit(FRAME, BINARY)
    public = {name for name in dir(reference.fit(FRAME, BINARY)) if not name.startswith("_")}
    assert public <= set(dir(model))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (Regressor(), VALUE),
        (Regressor("absolute_error"), VALUE),
        (Regressor("quantile", quantile=0.8), VALUE),
        (Regressor("poisson"), COUNT),
        (Regressor("gamma"), POSITIVE),
        (Regressor(sklearn_losses.HalfTweedieLoss(power=1.3)), COUNT),
        (Regressor(l2_regularization=50.0), VALUE),
        (Regressor(max_depth=2, min_samples_leaf=150), VALUE),
        (Regressor(monotonic_cst=[1, 0, 0, -1, 0]), VALUE),
        (Regressor(interaction_cst=[{0, 1}, {1, 3}]), VALUE),
        (Regressor(interaction_cst="pairwise"), VALUE),
        (Regressor(interaction_cst="no_interactions"), VALUE),
        (Classifier(), BINARY),
        (Classifier(), CLASSES),
        (Classifier(class_weight={0: 3, 1: 1}, l2_regularization=5.0), BINARY),
    ],
    ids=lambda value: repr(value)[20:].split("<")[0] if hasattr(value, "fit") else "",
)
def test_predictions_are_scikit_learns(model, y, weights):
    # Gradients are rounded, so sooner or later a nearly tied split goes the other way.
    model = clone(model).set_params(max_iter=30, max_leaf_nodes=6)
    score, reference = (each.fit(X, y, weights).score(X, y) for each in (model, theirs(model)))
    assert score > reference - 0.025
    model.set_params(max_iter=3)
    found, expected = (answers(each.fit(X, y, weights)) for each in (model, theirs(model)))
    # A leaf's quantile may lie anywhere between two rows, and each library has its own way to keep
    # a constraint.
    is_loose = model.loss in ("absolute_error", "quantile") or model.monotonic_cst
    assert np.abs(found - expected).mean() < (0.15 if is_loose else 0.01) * expected.std()


def test_missing_values_and_categories_are_split_as_in_scikit_learn():
    frame = FRAME.assign(a=FRAME["a"].where(FRAME["e"] < 1), f=pd.Categorical(COUNT % 5))
    model, y = Regressor(max_iter=10, max_leaf_nodes=6), VALUE + 2 * (COUNT % 5 % 2)
    reference = theirs(model).fit(frame, y)
    assert_allclose(model.fit(frame, y).predict(frame), reference.predict(frame), atol=1e-4)
    assert_array_equal(model.is_categorical_, reference.is_categorical_)


@pytest.mark.parametrize("y", [BINARY, CLASSES])
def test_whole_weights_equal_repeated_rows(y):
    counts, model = np.arange(len(X)) % 3, Classifier(max_iter=5, max_depth=2, min_samples_leaf=1)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(answers(model.fit(X, y, counts)), answers(repeated), atol=1e-6)


def test_sparse_rows_give_the_dense_model():
    rows, model = X * (X > 0.5), Regressor(max_iter=10, early_stopping=True, random_state=0)
    expected = clone(model).fit(rows, VALUE).predict(rows)
    assert_allclose(model.fit(sparse.csc_array(rows), VALUE).predict(rows), expected, atol=1e-6)


def test_one_class_is_predicted():
    assert set(Classifier(max_iter=2).fit(X, ["a"] * len(X)).predict(X)) == {"a"}


@pytest.mark.parametrize(
    "model",
    [
        Regressor("poisson", max_iter=20),
        Regressor("huber", max_iter=20),
        rboost.DecisionTreeRegressor(),
        rboost.RandomForestRegressor(3),
        rboost.BaggingRegressor(rboost.DecisionTreeRegressor(), 3, max_features=4),
        rboost.AdaBoostRegressor(rboost.DecisionTreeRegressor(max_depth=3), n_estimators=3),
    ],
    ids=repr,
)
def test_monotonic_constraints_may_name_columns(model):
    key = "estimator__monotonic_cst" if "estimator__max_depth" in model.get_params() else None

    def fit(signs, rows=FRAME):
        parameters = {key or "monotonic_cst": signs, "random_state": 0}
        return clone(model).set_params(**parameters).fit(rows, COUNT)

    named, listed = fit({"d": 1, "a": -1}), fit([-1, 0, 0, 1, 0])
    named.save(file := io.BytesIO())
    named = rboost.load(file)
    assert_array_equal(named.predict(FRAME), listed.predict(FRAME))
    assert (named.predict(FRAME.assign(d=FRAME["d"] + 0.5)) >= named.predict(FRAME)).all()
    if key and hasattr(model, "max_features"):
        assert named[0].monotonic_cst == listed[0].monotonic_cst
    with pytest.raises(ValueError, match="'z', which is not a column"):
        fit({"z": 1})
    with pytest.raises(ValueError, match="no column names"):
        fit({"a": 1}, X)


def test_interactions_stay_within_groups_which_may_name_columns():
    model = Regressor(max_iter=10, interaction_cst=[["a", "b"], [2]]).fit(FRAME, VALUE)
    for [tree] in model.estimators_:
        used = set(tree.tree_.feature[tree.tree_.feature >= 0])
        assert any(used <= group for group in ({0, 1}, {2}, {3, 4}))


def test_l1_regularization_shrinks_each_leafs_sum():
    rows, y = np.repeat([[0.0], [1.0]], 50, axis=0), np.repeat([-1.0, 1.0], 50)
    model = Regressor(max_iter=1, learning_rate=1, l1_regularization=10).fit(rows, y)
    assert_allclose(model.predict([[0], [1]]), [-0.8, 0.8])


@pytest.mark.parametrize("parameters", [{"subsample": 0.5}, {"max_features": 0.4}])
def test_sampling_follows_the_seed(parameters):
    first, again, other = (
        Regressor(max_iter=5, random_state=seed, **parameters).fit(X, VALUE).predict(X)
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_max_bins_limits_the_thresholds():
    assert len(set(Regressor(max_bins=4).fit(X[:, :1], VALUE).predict(X[:, :1]))) == 4


@pytest.mark.parametrize("n_levels", [50, 1000, 4000])
def test_a_column_of_many_noise_levels_does_no_harm_and_leaves_no_key(n_levels):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(4000, 3)), columns=list("abc"))
    y = frame["a"] * frame["b"] + frame["c"] + random.normal(0, 0.5, 4000)
    noisy = frame.assign(key=[f"user{code}@" for code in random.permutation(4000) % n_levels])
    plain, model = (Regressor().fit(rows[:3000], y[:3000]) for rows in (frame, noisy))
    assert model.score(noisy[3000:], y[3000:]) > plain.score(frame[3000:], y[3000:]) - 0.02
    if n_levels == 4000:
        assert model._fitted.schema.category_columns[3].categories == []


@pytest.mark.parametrize("validation", ["none", "set aside", "given"])
def test_a_column_of_many_levels_is_learned(validation):
    random = np.random.default_rng(1)
    codes = random.integers(400, size=8000)
    y = random.normal(size=400)[codes] + random.normal(0, 0.3, 8000)
    frame = pd.DataFrame({"shop": pd.Categorical(codes)})
    untouched, held_out = frame.copy(), {"X_val": frame[6000:], "y_val": y[6000:]}
    model = Regressor(early_stopping=validation != "none", random_state=0)
    model.fit(frame[:6000], y[:6000], **held_out if validation == "given" else {})
    assert model.score(frame[6000:], y[6000:]) > 0.85
    assert validation == "none" or model.validation_loss_[-1] < 0.15 * y.var()
    assert frame.equals(untouched)


def rare_class_fit(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(60_000, 5))
    y = random.random(len(rows)) < expit(1.5 * rows[:, 0] + 0.5 * rows[:, 1] - 7)
    model = Classifier().fit(rows[:10_000], y[:10_000])
    return model.predict_proba(rows[10_000:])[:, 1], y[10_000:], y[:10_000].mean()


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_predicted_better_than_by_its_frequency(seed):
    probabilities, truth, frequency = rare_class_fit(seed)
    assert probabilities[~truth].max() < 0.99
    assert log_loss(truth, probabilities) < log_loss(truth, np.full(len(truth), frequency))


@pytest.mark.parametrize("parameters", ROBUST, ids=str)
def test_robust_losses_learn_a_target_that_is_mostly_zero(parameters):
    random = np.random.default_rng(0)
    rows = random.random((3000, 3))
    is_high = rows[:, 0] > 0.7
    model = Regressor(**parameters).fit(rows, is_high * (10 + random.poisson(10, len(rows))))
    assert np.median(model.predict(rows[is_high])) == pytest.approx(20, abs=1)
    assert np.median(model.predict(rows[~is_high])) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("unit", [2.0**-400, 0.01, 2.0**400])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        *ROBUST,
        *({"loss": loss} for loss in ("poisson", "gamma", "tweedie")),
        {"scoring": "neg_mean_absolute_error"},
    ],
    ids=str,
)
def test_the_unit_of_y_does_not_matter(parameters, unit):
    model = Regressor(early_stopping=True, tol=0.05, max_leaf_nodes=6, random_state=0, **parameters)
    scaled = clone(model).fit(X, POSITIVE * unit)
    assert 10 < scaled.n_iter_ == model.fit(X, POSITIVE).n_iter_ < 100
    assert_allclose(scaled.predict(X) / unit, model.predict(X), rtol=1e-4)


def test_infinity_is_the_largest_value():
    rows = np.repeat([[-np.inf], [0.0], [1.0], [np.inf]], 30, axis=0)
    y = np.repeat([5.0, 0, 1, 9], 30)
    assert_allclose(Regressor().fit(rows, y).predict(rows), y, atol=1e-3)


@pytest.mark.parametrize("trouble", ["heavy tails", "one outlier", "extreme weights"])
def test_rounded_gradients_cost_nothing(trouble):
    random = np.random.default_rng(2)
    y, weights = VALUE.copy(), None
    if trouble == "heavy tails":
        y = SIGNAL + random.standard_t(1.5, len(X))
    elif trouble == "one outlier":
        y[0] = 1e4
    else:
        weights = 10 ** random.uniform(-6, 6, len(X))
    model = Regressor(max_iter=40)
    found, expected = (
        np.abs(each.fit(X, y, weights).predict(X) - SIGNAL).mean()
        for each in (model, theirs(model))
    )
    assert found < 1.1 * expected


@pytest.mark.parametrize(
    ("model", "y"), [(Classifier(), BINARY), (Classifier(), CLASSES), (Regressor("poisson"), COUNT)]
)
def test_stages_are_the_truncated_models_and_the_shorter_fits(model, y):
    model = clone(model).set_params(max_iter=6, early_stopping=True, random_state=0).fit(X, y)
    short, fresh = model.truncated(3), clone(model).set_params(max_iter=3).fit(X, y)
    assert (short.n_iter_, short.max_iter, short.stop_reason_) == (3, 3, "truncated")
    assert vars(short).keys() == vars(fresh).keys()
    for name in ("train_score_", "validation_score_", "train_loss_", "validation_loss_"):
        assert_array_equal(getattr(short, name), getattr(fresh, name))
    for method in {"predict", "predict_proba", "decision_function"}.intersection(dir(model)):
        stages = list(getattr(model, f"staged_{method}")(X))
        assert len(stages) == 6
        for other in (short, fresh):
            assert_allclose(stages[2], getattr(other, method)(X), atol=1e-12)


def test_trees_explanations_and_plots_describe_the_model(pyplot):
    model = Regressor("poisson", max_iter=4, max_leaf_nodes=4).fit(FRAME, COUNT)
    explained = model.explain(FRAME[:20])
    total = explained.base_values + explained.values.sum(axis=1)
    assert explained.unit == "log prediction"
    assert_allclose(np.exp(total), model.predict(FRAME[:20]))
    trees = sum(tree.predict(FRAME[:20]) for [tree] in model.estimators_)
    assert_allclose(np.log(COUNT.mean()) + 0.1 * trees, total)
    assert "a <= " in rboost.export_text(model[0, 0])
    assert model.feature_importances_[4] == 0 < model.feature_importances_[0]
    rboost.plot.staged_scores(model, FRAME, COUNT, metric=mean_squared_error)
    drawn = pyplot.gca().lines[0].get_ydata()
    assert drawn[-1] == pytest.approx(mean_squared_error(COUNT, model.predict(FRAME)))


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (Regressor("quantile"), VALUE, "needs the parameter quantile"),
        (Regressor("poisson"), VALUE, "not negative"),
        (Regressor("tweedie"), 0 * VALUE, "all zero"),
        (Regressor("gamma"), COUNT, "positive"),
        (Regressor("tweedie", power=3), COUNT, "'power' parameter"),
        (Regressor(sklearn_losses.HuberLoss()), VALUE, "cannot be a HuberLoss"),
        (Regressor(max_bins=256), VALUE, "'max_bins' parameter"),
        (Regressor(interaction_cst=[0, 1]), VALUE, "groups of features"),
        (Regressor(interaction_cst=[[0, 5]]), VALUE, "holds 5"),
        (Regressor(early_stopping=True, scoring="best"), VALUE, "not a valid scoring"),
        (Regressor(early_stopping=True, validation_fraction=2000), VALUE, "cannot be split"),
        (Classifier(monotonic_cst=[1] * 5), CLASSES, "multiclass"),
        (Classifier(class_weight={7: 1}), CLASSES, "key 7"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
