"""A saved model holds nothing per training row, and works as far as it can without."""

import copy
import io
import pickle

import numpy as np
import pytest
import rboost
from model_kinds import KINDS, make_rows, make_target
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge

# A prime, which no other length in a model shares.
N_ROWS = 503
X = np.nan_to_num(make_rows(N_ROWS, 0))
Y = (make_target(X, "value") > 1.5).astype(int)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, N_ROWS)
FOREST = rboost.RandomForestClassifier(20, max_depth=3, class_weight="balanced", random_state=0)


def saved(model):
    file = io.BytesIO()
    model.save(file)
    return rboost.load(file)


def pickled(model):
    return pickle.loads(pickle.dumps(model))


def arrays_per_row(model):
    found = []

    class Watcher(pickle.Pickler):
        def persistent_id(self, value):
            if isinstance(value, (np.ndarray, list)) and N_ROWS in getattr(
                value, "shape", [len(value)] if isinstance(value, list) else []
            ):
                found.append(value)

    Watcher(io.BytesIO()).dump(model)
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_of_model_keeps_its_weights(kind):
    model, target = clone(KINDS[kind][0]).set_params(random_state=0), KINDS[kind][1]
    if is_classifier(model) and "class_weight" in model.get_params():
        model.set_params(class_weight="balanced")
    model.fit(X, make_target(X, target), sample_weight=WEIGHTS)
    assert not arrays_per_row(model)
    assert not arrays_per_row(saved(model))


@pytest.mark.parametrize(
    "model",
    [
        clone(FOREST).set_params(class_weight="balanced_subsample"),
        rboost.BaggingClassifier(rboost.DecisionTreeClassifier(class_weight={0: 1, 1: 9}), 3),
        rboost.BaggingRegressor(Ridge(), 3),
        rboost.AdaBoostRegressor(Ridge(), n_estimators=3),
        rboost.GradientBoostingClassifier(n_estimators=5, n_iter_no_change=2, subsample=0.5),
        rboost.VotingClassifier([("forest", FOREST)]),
        rboost.StackingClassifier([("forest", FOREST)], cv=2),
        rboost.StackingClassifier([("forest", FOREST)], cv="oob"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_nor_does_a_model_of_models(model):
    assert not arrays_per_row(clone(model).fit(X, Y, sample_weight=WEIGHTS))


@pytest.mark.parametrize("restored", [saved, pickled])
class TestAfterLoading:
    def test_oob_score_keeps_everything(self, restored):
        model = clone(FOREST).set_params(oob_score=True).fit(X, Y, WEIGHTS)
        again = restored(model)
        assert len(arrays_per_row(again)) == 2
        assert_array_equal(again.estimators_samples_, model.estimators_samples_)
        assert_array_equal(again.oob_decision_function_, model.oob_decision_function_)

    def test_rows_drawn_by_weight_are_refused(self, restored):
        for model in (
            clone(FOREST).fit(X, Y),
            rboost.ExtraTreesClassifier(2).fit(X, Y, WEIGHTS > 1),
        ):
            with pytest.raises(AttributeError, match="oob_score=True"):
                _ = restored(model).estimators_samples_
            assert len(model.estimators_samples_) == model.n_estimators

    def test_rows_that_weights_did_not_choose_are_known(self, restored):
        for model in (
            rboost.RandomForestClassifier(2).fit(X, Y),
            rboost.RandomForestClassifier(2).fit(X, Y, np.ones(N_ROWS)),
            rboost.BaggingClassifier(None, 2, max_samples=0.5, bootstrap=False).fit(X, Y, WEIGHTS),
        ):
            assert_array_equal(restored(model).estimators_samples_, model.estimators_samples_)

    def test_class_weights_come_back_from_y(self, restored):
        model = clone(FOREST).fit(X, Y)
        expected = model.oob_permutation_importance(X, Y)
        assert_array_equal(restored(model).oob_permutation_importance(X, Y), expected)

    def test_sample_weights_must_be_given_again(self, restored):
        model = clone(FOREST).fit(X, Y, WEIGHTS)
        again, expected = restored(model), model.oob_permutation_importance(X, Y)
        assert_array_equal(again.oob_permutation_importance(X, Y, sample_weight=WEIGHTS), expected)
        for wrong in (None, WEIGHTS[::-1]):
            with pytest.raises(ValueError, match="y and sample_weight"):
                again.oob_permutation_importance(X, Y, sample_weight=wrong)

    def test_a_warm_start_equals_one_longer_fit(self, restored):
        more = {"n_estimators": 30, "oob_score": True, "warm_start": True}
        again = restored(clone(FOREST).fit(X, Y, WEIGHTS)).set_params(**more)
        with pytest.raises(ValueError, match="y and sample_weight"):
            again.fit(X, Y)
        again.fit(X, Y, WEIGHTS)
        whole = clone(FOREST).set_params(**more).fit(X, Y, WEIGHTS)
        assert_array_equal(again.oob_decision_function_, whole.oob_decision_function_)
        assert_array_equal(again.estimators_samples_, whole.estimators_samples_)

    def test_a_warm_start_without_weights_does_not_hide_the_earlier_ones(self, restored):
        model = rboost.RandomForestClassifier(2, warm_start=True, random_state=0).fit(X, Y, WEIGHTS)
        again = restored(model).set_params(n_estimators=4).fit(X, Y)
        model.set_params(n_estimators=4).fit(X, Y)
        assert_array_equal(again.predict_proba(X), model.predict_proba(X))
        assert not hasattr(again, "estimators_samples_")


def test_other_members_take_their_weights_back_too():
    model = rboost.BaggingRegressor(Ridge(), 2, random_state=0).fit(X, Y, WEIGHTS)
    rises = pickled(model).oob_permutation_importance(X, Y, sample_weight=WEIGHTS)
    assert_array_equal(rises, model.oob_permutation_importance(X, Y))


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_a_copy_in_memory_is_whole(copied):
    model = clone(FOREST).fit(X, Y)
    assert_array_equal(copied(model).estimators_samples_, model.estimators_samples_)


def test_a_stack_keeps_the_out_of_bag_results_that_were_asked_for():
    members = [("forest", clone(FOREST).set_params(oob_score=True))]
    stack = pickled(rboost.StackingClassifier(members, cv="oob").fit(X, Y))
    assert stack.estimators_[0].oob_decision_function_.shape == (N_ROWS, 2)
