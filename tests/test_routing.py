"""scikit-learn's metadata routing: weights and validation rows arrive without being asked for."""

import io
import pickle

import numpy as np
import pytest
import rboost
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from rboost.labels import SelfTrainingClassifier
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 3))
y = (X[:, 0] + rng.normal(size=90) > 0).astype(int)
WEIGHTS = np.where(y == 1, 5.0, 1.0) * rng.uniform(0.5, 1.5, 90)

TREE = rboost.DecisionTreeClassifier(max_depth=2, random_state=0)
BOOSTERS = [
    kind(n_estimators=4, random_state=0)
    for kind in (
        rboost.AdaBoostClassifier,
        rboost.AdaBoostRegressor,
        rboost.GradientBoostingClassifier,
        rboost.GradientBoostingRegressor,
    )
] + [
    rboost.HistGradientBoostingClassifier(max_iter=4, random_state=0),
    rboost.HistGradientBoostingRegressor(max_iter=4, random_state=0),
]
MODELS = [
    TREE,
    rboost.ExtraTreeRegressor(random_state=0),
    rboost.RandomForestClassifier(3, random_state=0),
    rboost.ExtraTreesRegressor(3, random_state=0),
    rboost.BaggingRegressor(n_estimators=3, random_state=0),
    rboost.BaggingClassifier(KNeighborsClassifier(), 3, random_state=0),
    rboost.BaggingClassifier(LogisticRegression(), 3, random_state=0),
    *BOOSTERS,
    rboost.VotingClassifier([("tree", TREE)]),
    rboost.VotingRegressor([("ridge", Ridge())]),
    rboost.StackingClassifier([("tree", TREE)], cv=2),
    rboost.StackingRegressor([("ridge", Ridge())], cv=2),
    SelfTrainingClassifier(TREE),
]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def reloaded(model):
    model.save(file := io.BytesIO())
    file.seek(0)
    return rboost.load(file)


def weighted_scores(model):
    """What cross-validation should find, computed without routing."""
    with sklearn.config_context(enable_metadata_routing=False):
        return [
            clone(model)
            .fit(X[train], y[train], sample_weight=WEIGHTS[train])
            .score(X[test], y[test], WEIGHTS[test])
            for train, test in KFold(2).split(X)
        ]


def routed_scores(model):
    params = {"sample_weight": WEIGHTS}
    return cross_val_score(model, X, y, cv=KFold(2), params=params, error_score="raise")


@each(MODELS)
def test_weights_reach_fit_and_score(model):
    assert_allclose(routed_scores(model), weighted_scores(model))


@each(MODELS)
def test_a_search_and_a_refit_are_weighted(model):
    search = GridSearchCV(model, {}, cv=2, error_score="raise").fit(X, y, sample_weight=WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=False):
        expected = clone(model).fit(X, y, sample_weight=WEIGHTS).predict(X)
    assert_array_equal(search.predict(X), expected)
    refitted = search.best_estimator_.fit(X, y, sample_weight=WEIGHTS)
    assert_array_equal(refitted.predict(X), expected)


@each(BOOSTERS)
@pytest.mark.parametrize("revive", [clone, reloaded, lambda own: pickle.loads(pickle.dumps(own))])
def test_validation_rows_pass_through_a_pipeline(model, revive):
    model = revive(clone(model).set_score_request(sample_weight=False).fit(X, y))
    arguments = {"y_val": y[60:], "sample_weight_val": WEIGHTS[60:], "sample_weight": WEIGHTS[:60]}
    steps = [("scale", StandardScaler()), ("model", model)]
    pipeline = Pipeline(steps, transform_input=["X_val"])
    pipeline.fit(X[:60], y[:60], X_val=X[60:], **arguments)
    scaled = pipeline[0].transform(X)
    expected = clone(model).fit(scaled[:60], y[:60], X_val=scaled[60:], **arguments)
    assert_array_equal(pipeline[-1].validation_loss_, expected.validation_loss_)


@each([MODELS[2], MODELS[4], BOOSTERS[2]])
def test_a_loaded_model_keeps_its_automatic_requests(model):
    loaded = reloaded(clone(model).set_score_request(sample_weight=True).fit(X, y))
    assert_allclose(routed_scores(loaded), weighted_scores(model))


def test_a_loaded_model_keeps_a_refusal():
    loaded = reloaded(clone(TREE).set_fit_request(sample_weight=False).fit(X, y))
    pipeline = make_pipeline(StandardScaler(), loaded).fit(X, y, sample_weight=WEIGHTS)
    assert pipeline[-1].tree_.weighted_n_node_samples[0] == len(X)


def test_automatic_requests_can_be_turned_off():
    with (
        sklearn.config_context(enable_metadata_auto_requests=False),
        pytest.raises(UnsetMetadataPassedError),
    ):
        routed_scores(TREE)


@pytest.mark.parametrize(
    "member",
    [
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
        GridSearchCV(KNeighborsClassifier(1), {}, cv=2),
    ],
)
def test_a_member_is_resampled_if_only_its_scaler_or_scorer_takes_weights(member):
    bag = rboost.BaggingClassifier(member, 8, oob_score=True, random_state=0)
    routed = clone(bag).fit(X, y)
    with sklearn.config_context(enable_metadata_routing=False):
        assert_array_equal(routed.predict_proba(X), bag.fit(X, y).predict_proba(X))
    # A nearest neighbour that had seen its out-of-bag rows would get them all right.
    assert routed.oob_score_ < 0.9
