"""A call that a refit overtakes answers with the old fit or the new, never with parts of both.

A tracer stands in for the other thread. It runs the refit before one line of the call, and the test
tries every line at which the call has the estimator in hand.
"""

import copy
import inspect
import io
import itertools
import pickle
import sys

import numpy as np
import pytest
import rboost
from rboost.labels import CoTrainingClassifier, SelfTrainingClassifier
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

X = np.random.default_rng(0).normal(size=(30, 2))
ROWS = X[:4]
TREE = rboost.DecisionTreeClassifier(max_depth=2, random_state=0)
MODELS = {
    "tree": TREE,
    "forest": rboost.RandomForestClassifier(2, random_state=0),
    "foreign_bag": rboost.BaggingClassifier(RidgeClassifier(), 2, random_state=0),
    "adaboost": rboost.AdaBoostClassifier(n_estimators=3, random_state=0),
    "foreign_adaboost": rboost.AdaBoostClassifier(GaussianNB(), n_estimators=2, random_state=0),
    "gradient": rboost.GradientBoostingClassifier(n_estimators=2, random_state=0),
    "init": rboost.GradientBoostingClassifier(n_estimators=2, init=TREE, random_state=0),
    "regressor": rboost.GradientBoostingRegressor(n_estimators=2, init=Ridge(), random_state=0),
    "vote": rboost.VotingClassifier([("tree", TREE)], voting="soft"),
    "stack": rboost.StackingRegressor([("ridge", Ridge())], Ridge(), cv=2),
    "self_training": SelfTrainingClassifier(TREE, validation_folds=None),
    "co_training": CoTrainingClassifier(TREE, [[0], [1]], validation_folds=None),
}


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


def on_rows(method):
    return lambda model: getattr(model, method)(ROWS)


PREDICTIONS = ["predict", "predict_proba", "decision_function"]
USES = {
    **{name: on_rows(name) for name in [*PREDICTIONS, "predict_log_proba", "apply", "transform"]},
    **{f"staged_{name}": on_rows(f"staged_{name}") for name in PREDICTIONS},
    "explain": lambda model: vars(model.explain(ROWS)),
    "save": saved,
    "pickle": lambda model: pickle.loads(pickle.dumps(model)).predict(ROWS),
    "to_onnx": lambda model: model.to_onnx().SerializeToString(),
    "truncated": lambda model: model.truncated(1).predict(ROWS),
    "export_text": rboost.export_text,
}


def answer(use, model):
    """Comparable text. A refusal is an answer too."""
    try:
        result = use(model)
        return repr(list(result) if inspect.isgenerator(result) else result)
    except (AttributeError, TypeError, ValueError) as error:
        return repr(error)


def overtaken(use, model, y, line):
    """The answer if `model` is refitted before that line; None if the call has no such line."""
    lines = itertools.count()

    def trace(frame, event, argument):
        if not any(value is model for value in frame.f_locals.values()):
            return None
        if event == "line" and next(lines) == line:
            model.fit(X, y)
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        result = answer(use, model)
    finally:
        sys.settrace(earlier)
    return result if next(lines) > line else None


@pytest.mark.parametrize("kind", MODELS)
def test_every_method_answers_with_one_fit(kind):
    old_y, new_y = (X[:, 0] > 0) * 1, np.digitize(X[:, 1], [-0.5, 0.5]) + 5
    if not is_classifier(MODELS[kind]):
        old_y, new_y = X[:, 0], 9 - X[:, 1]
    old, new = (clone(MODELS[kind]).fit(X, y) for y in (old_y, new_y))
    for name, use in USES.items():
        allowed, seen = {answer(use, old), answer(use, new)}, set()
        if len(allowed) == 1 and name != "predict":
            continue
        for line in itertools.count():
            if (result := overtaken(use, copy.copy(old), new_y, line)) is None:
                break
            assert result in allowed, (name, line)
            seen.add(result)
        if name == "predict":
            assert len(seen) == 2
