"""Any estimator, with any parameters, on awkward data: a right result or a clear refusal.

A Rust panic is no ValueError, so it fails these tests. Set RBOOST_FUZZ_EXAMPLES to search longer.
"""

import functools
import inspect
import io
import itertools
import os
import pickle
import re

import joblib
import numpy as np
import pandas as pd
import pytest
import rboost
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from tree_oracle import CLASS_CRITERIA, VALUE_CRITERIA, outputs

pytestmark = pytest.mark.filterwarnings("ignore")
seeded = settings(
    max_examples=int(os.environ.get("RBOOST_FUZZ_EXAMPLES", 60)),
    derandomize=True,
    database=None,
    # Shrinking a failure takes minutes, and the examples are small already.
    phases=[Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
KINDS = [
    kind
    for kind in (getattr(rboost, name) for name in rboost.__all__)
    if isinstance(kind, type) and issubclass(kind, BaseEstimator)
]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "constant": lambda rng, n: np.full(n, 3.0),
    "sorted": lambda rng, n: np.arange(n, dtype=float),
    "tied": lambda rng, n: rng.integers(-1, 3, n).astype(float),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.1),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n) ** 5,
    "adjacent": lambda rng, n: 1 + rng.integers(9, size=n) * np.finfo(float).eps,
    "extremes": lambda rng, n: rng.choice([-1.7e308, -5e-324, -0.0, 0, 1e-310, 1.7e308], n),
    "some missing": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
    "mostly missing": lambda rng, n: np.where(rng.random(n) < 0.9, np.nan, rng.integers(2, size=n)),
    "all missing": lambda rng, n: np.full(n, np.nan),
}
VALUES = {
    **{name: COLUMNS[name] for name in ("normal", "constant", "tied", "heavy tails", "adjacent")},
    "counts": lambda rng, n: rng.poisson(0.5, n).astype(float),
    "huge": lambda rng, n: rng.random(n) * 1e200,
    "tiny": lambda rng, n: rng.random(n) * 1e-200,
}
WEIGHTS = {
    "none": lambda rng, n: None,
    "uneven": lambda rng, n: rng.random(n) + 0.01,
    "some zero": lambda rng, n: np.r_[1, rng.integers(3, size=n - 1)],
    "one row": lambda rng, n: np.arange(n) == n // 2,
    "wild": lambda rng, n: 10.0 ** rng.uniform(-150, 150, n),
}
CONTAINERS = {
    "array": np.asarray,
    "fortran": np.asfortranarray,
    "float32": lambda X: np.clip(X, -3e38, 3e38).astype(np.float32),
    "sparse": sparse.csr_array,
    "frame": lambda X: pd.DataFrame(X).rename(columns=str),
    "categories": lambda X: pd.DataFrame(X).astype({0: "category"}),
}
CHOICES = {
    "splitter": ["best", "random"],
    "max_depth": [1, 2, 5, None],
    "min_samples_split": [3, 50, 1.0],
    "min_samples_leaf": [2, 9, 0.5],
    "min_weight_fraction_leaf": [1e-9, 0.1, 0.5],
    "max_features": [1, 0.5],
    "max_leaf_nodes": [2, 3, 40],
    "min_impurity_decrease": [1e-9, 0.02, 1e300],
    "ccp_alpha": [1e-9, 0.02, 1e300],
    "class_weight": ["balanced", {0: 1e-30}, {0: 7}],
    "bootstrap": [True, False],
    "bootstrap_features": [True],
    "oob_score": [True],
    "max_samples": [1, 0.5],
    "voting": ["soft", "hard"],
    "combine": ["mean", "median"],
    "algorithm": ["SAMME", "SAMME.R", "real", "gentle", "modest", "logit"],
    "learning_rate": [1e-9, 0.5, 3, 50],
    "subsample": [1e-9, 0.6],
    "alpha": [1e-9, 0.5],
    "init": ["zero"],
    "n_iter_no_change": [1],
    "cv": [2, "oob"],
}
HISTOGRAM_CHOICES = {
    "min_samples_leaf": [2, 20],
    "max_features": [1e-9, 0.5],
    "max_bins": [2, 7],
    "l1_regularization": [0.5, 1e300],
    "l2_regularization": [0.5, 1e300],
    "interaction_cst": ["pairwise", "no_interactions", [[0]]],
    "early_stopping": [True],
}
ROUNDS = {"n_estimators", "max_iter"}
LOSSES = {
    "HistGradientBoostingClassifier": ["log_loss"],
    "HistGradientBoostingRegressor": [
        *["squared_error", "absolute_error", "huber", "quantile"],
        *["poisson", "gamma", "tweedie"],
    ],
    "AdaBoostRegressor": ["linear", "square", "exponential"],
    "GradientBoostingClassifier": ["log_loss", "exponential"],
    "GradientBoostingRegressor": ["squared_error", "absolute_error", "huber", "quantile"],
}
# Why sound data and sound parameters may still not go together.
GOOD_REASONS = re.compile(
    "bootstrap=|Poisson|monotonic_cst|class_weight|no better than chance|diverged|two classes"
    "|1 class|validation|n_splits|held-out|out.of.bag|Every weight in sample_weight is zero"
    "|this loss needs y|y is all zero"
)


def choose(draw, options):
    return options[draw(st.sampled_from(list(options)))]


@st.composite
def estimators(draw, kind, n_features):
    names = inspect.signature(kind).parameters
    classifies = issubclass(kind, ClassifierMixin)
    role = "Classifier" if classifies else "Regressor"

    def member(*families):
        own = getattr(rboost, draw(st.sampled_from(families)) + role)
        return draw(estimators(own, n_features))

    choices = {
        **CHOICES,
        "criterion": CLASS_CRITERIA if classifies else VALUE_CRITERIA,
        "loss": LOSSES.get(kind.__name__),
        "monotonic_cst": [[sign] + [-1] * (n_features - 1) for sign in (0, 1)],
    }
    if kind.__name__.startswith("GradientBoosting"):
        choices["criterion"] = ["deprecated"]
    if kind.__name__.startswith("HistGradientBoosting"):
        choices |= HISTOGRAM_CHOICES
    tunable = [name for name in choices if name in names]
    chosen = draw(st.sets(st.sampled_from(tunable), max_size=4))
    chosen |= {"criterion", "loss", "algorithm"}.intersection(names)
    parameters = {name: draw(st.sampled_from(choices[name])) for name in sorted(chosen)}
    for name in ROUNDS.intersection(names):
        parameters[name] = draw(st.sampled_from([1, 2, 7]))
    if "max_iter" in names:
        parameters.setdefault("min_samples_leaf", 1)
    if "quantile" in names:
        parameters["quantile"] = draw(st.sampled_from([0, 0.3, 1]))
    if "random_state" in names:
        parameters["random_state"] = draw(st.integers(0, 3))
    if "estimator" in names and draw(st.booleans()):
        parameters["estimator"] = member("DecisionTree")
    if "estimators" in names:
        parameters["estimators"] = [(name, member("DecisionTree", "RandomForest")) for name in "ab"]
    if "final_estimator" in names:
        parameters["final_estimator"] = member("DecisionTree")
    return kind(**parameters)


@st.composite
def problems(draw, kind):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n_rows = draw(st.sampled_from([40, 1, 2, 5, 17, 65, 300, 1100]))
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=5))
    X = np.column_stack([COLUMNS[name](rng, n_rows) for name in names])
    if issubclass(kind, ClassifierMixin):
        y = rng.integers(draw(st.sampled_from([2, 1, 3, 20])), size=n_rows)
    else:
        y = choose(draw, VALUES)(rng, n_rows)
    if draw(st.booleans()):
        y[np.argsort(X[:, 0])] = np.sort(y)
    weights = choose(draw, WEIGHTS)(rng, n_rows)
    return draw(estimators(kind, len(names))), choose(draw, CONTAINERS)(X), y, weights


def assert_sound_classes(model, X, y):
    labels = model.predict(X)
    assert np.isin(labels, y).all()
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(X)
        assert shares.min() >= 0
        assert_allclose(shares.sum(axis=1), 1)
        chosen = shares[np.arange(len(y)), model.classes_.searchsorted(labels)]
        assert_allclose(chosen, shares.max(axis=1))


def assert_sound_values(model, X, y):
    values = model.predict(X)
    assert np.isfinite(values).all()
    # Only gradient boosting adds members up; every other model picks or averages targets.
    if not hasattr(model, "train_score_"):
        slack = 1e-9 * np.abs(y).max()
        assert y.min() - slack <= values.min() and values.max() <= y.max() + slack


def assert_ships(model, X, answers):
    """The saved file and the explanation give the model's own answers."""
    model.save(file := io.BytesIO())
    assert_array_equal(outputs(rboost.load(file), X), answers)
    if isinstance(model, rboost.AdaBoostRegressor):
        return
    explained = model.explain(X[:5])
    expected = model.decision_function(X[:5]) if hasattr(model, "decision_function") else answers
    if explained.unit == "log prediction":
        expected = model._fitted.last_stage(X[:5], 1).scores.ravel()
    scale = max(np.abs(expected).max(), np.abs(explained.base_values).max())
    total = explained.base_values + explained.values.sum(axis=1)
    assert_allclose(total, expected[:5], atol=1e-9 * max(scale, np.abs(explained.values).max()))


def assert_leaves_describe_their_rows(tree, X, y, weights):
    weights = np.ones(len(y)) if weights is None else weights.astype(float)
    kept = weights > 0
    leaves, y, weights = tree.apply(X)[kept], y[kept], weights[kept]
    counts = np.bincount(leaves, minlength=tree.tree_.node_count)
    is_leaf = tree.tree_.children_left == -1
    assert_array_equal(counts[is_leaf], tree.tree_.n_node_samples[is_leaf])
    is_mean = tree.criterion != "absolute_error" and tree.monotonic_cst is None
    if is_mean and getattr(tree, "class_weight", None) is None:
        y = y == tree.classes_[0] if is_classifier(tree) else y
        shares = weights / np.bincount(leaves, weights)[leaves]
        means = np.bincount(leaves, shares * y)[leaves]
        assert_allclose(tree.tree_.value[leaves, 0, 0], means, atol=1e-9 * np.abs(y).max())


def fits_soundly(model, X, y, weights):
    """False if the fit is refused for a good reason; any other fault raises."""
    try:
        model.fit(X, y, sample_weight=weights)
    except ValueError as error:
        if not GOOD_REASONS.search(str(error)):
            raise
        return False
    (assert_sound_classes if is_classifier(model) else assert_sound_values)(model, X, y)
    answers = outputs(model, X)
    assert_array_equal(outputs(model, X[-1:]), answers[-1:])
    assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), X), answers)
    if hasattr(model, "categorical_features"):
        alone = clone(model).set_params(n_jobs=1).fit(X, y, sample_weight=weights)
        assert_array_equal(outputs(alone, X), answers)
        # AdaBoost runs a member with class weights as foreign code, which no file can hold.
        is_boosted = isinstance(model, rboost.AdaBoostClassifier)
        if not (is_boosted and getattr(model.estimator, "class_weight", None)):
            assert_ships(model, X, answers)
        importances = model.feature_importances_
        assert importances.min() >= 0
        assert importances.sum() == pytest.approx(1) or not importances.any()
    if hasattr(model, "tree_"):
        assert_leaves_describe_their_rows(model, X, y, weights)
    return True


@functools.cache
def share_fitted(kind):
    fitted = []

    @seeded
    @given(problems(kind))
    def search(problem):
        fitted.append(fits_soundly(*problem))

    search()
    return np.mean(fitted)


@each_kind
def test_a_right_result_or_a_clear_refusal(kind):
    # One kind's draws come in runs of near copies, so its share varies widely.
    assert share_fitted(kind) >= 0.2


def test_most_fits_are_not_refused():
    assert np.mean([share_fitted(kind) for kind in KINDS]) >= 0.7


NONSENSE = [None, -1, 0, 2**64, 10**400, 1e308, np.nan, np.inf, True, "x", [], [[0]], {}, 1j, int]


@each_kind
def test_any_value_of_any_parameter_works_or_is_named(kind):
    X, y = np.arange(80.0).reshape(40, 2), np.arange(40) // 20
    classifies = issubclass(kind, ClassifierMixin)
    tree = rboost.DecisionTreeClassifier if classifies else rboost.DecisionTreeRegressor
    names = inspect.signature(kind).parameters
    small = {"n_estimators": 2, "estimators": [("a", tree())], "final_estimator": tree(), "cv": 2}
    small |= {"max_iter": 2}
    sound = {name: value for name, value in small.items() if name in names}
    faults = []
    # A huge number of rounds is sound, and merely endless.
    for name, value in itertools.product(sorted(set(names) - ROUNDS), NONSENSE):
        model = kind(**{**sound, name: value})
        try:
            with joblib.parallel_config("threading"):
                assert np.isfinite(outputs(model.fit(X, y), X)).all()
        except Exception as error:
            is_clear = name in str(error) or GOOD_REASONS.search(str(error))
            if not (isinstance(error, (ValueError, MemoryError)) and is_clear):
                faults.append(f"{name}={value!r:.20}: {error!r:.200}")
    assert not faults, "\n".join(faults)
