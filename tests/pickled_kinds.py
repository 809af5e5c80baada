"""Estimators that no file can hold. Only public names, so that any release can pickle them."""

import numpy as np
import pandas as pd
import rboost
from rboost.labels import CoTrainingClassifier, SelfTrainingClassifier
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

_TREE = rboost.DecisionTreeClassifier(max_depth=2, random_state=0)
_FEW = {"n_estimators": 3, "random_state": 0}
KINDS = {
    "foreign_bag": rboost.BaggingClassifier(RidgeClassifier(), max_features=2, **_FEW),
    "foreign_samme": rboost.AdaBoostClassifier(GaussianNB(), **_FEW),
    "foreign_real": rboost.AdaBoostClassifier(GaussianNB(), algorithm="real", **_FEW),
    "foreign_r2": rboost.AdaBoostRegressor(Ridge(), **_FEW),
    "init": rboost.GradientBoostingRegressor(init=Ridge(), **_FEW),
    "vote": rboost.VotingRegressor([("a", Ridge()), ("b", rboost.RandomForestRegressor(**_FEW))]),
    "stack": rboost.StackingClassifier([("a", GaussianNB()), ("b", _TREE)], _TREE, cv=2),
    "self_training": SelfTrainingClassifier(_TREE, max_iter=2),
    "co_training": CoTrainingClassifier(_TREE, [["a"], ["b", "c"]], max_iter=2),
}
ROWS = pd.DataFrame(np.random.RandomState(0).normal(size=(60, 3)), columns=list("abc"))


def fit(kind):
    model, y = clone(KINDS[kind]), (ROWS["a"] + ROWS["b"] * ROWS["c"]).to_numpy()
    if is_classifier(model):
        y = np.digitize(y, [-0.5, 0.5])
    if kind.endswith("training"):
        y[::3] = -1
    return model.fit(ROWS, y)


def outputs(model):
    method = model.predict_proba if is_classifier(model) else model.predict
    return method(ROWS[:8]).tolist()
