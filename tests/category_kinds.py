"""Small models on a frame with many-level text, ordered, date and interval categories.

Saved models were fitted on these rows and predict them, so the rows must never change.
"""

import numpy as np
import pandas as pd
import rboost
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

SIZES = ["tiny", "small", "medium", "large", "huge"]


def _forest(**parameters):
    return rboost.RandomForestClassifier(4, max_depth=4, random_state=0, **parameters)


def _booster():
    return rboost.GradientBoostingRegressor(n_estimators=6, subsample=0.8, random_state=0)


def _adaboost():
    tree = rboost.DecisionTreeClassifier(max_depth=2)
    return rboost.AdaBoostClassifier(tree, n_estimators=5, algorithm="SAMME.R", random_state=0)


def _tree():
    return rboost.DecisionTreeRegressor(max_depth=5, random_state=0)


def _bag():
    return rboost.BaggingRegressor(_tree(), 12, max_features=4, oob_score=True, random_state=0)


SAVED_AS_FILES = {
    "tree": _tree(),
    "forest": _forest(class_weight="balanced"),
    "bag": _bag(),
    "booster": _booster(),
    "adaboost": _adaboost(),
}
PICKLED = SAVED_AS_FILES | {
    "pipeline": make_pipeline(FunctionTransformer(), _forest()),
    "vote": rboost.VotingClassifier([("forest", _forest()), ("ada", _adaboost())], voting="soft"),
    "stack": rboost.StackingRegressor([("tree", _tree()), ("booster", _booster())], Ridge(), cv=3),
}


def make_frame(n_rows, seed, n_shops=40, sizes=SIZES):
    random = np.random.RandomState(seed)
    days = pd.date_range("2024-02-27", periods=6, unit="s")
    frame = pd.DataFrame(
        {
            "amount": random.normal(size=n_rows),
            "shop": [f"shop {code}" for code in random.randint(n_shops, size=n_rows)],
            "size": pd.Categorical(random.choice(sizes, n_rows), SIZES, ordered=True),
            "day": pd.Categorical(days[random.randint(6, size=n_rows)], days),
            "age": pd.cut(random.uniform(0, 90, n_rows), [0, 18, 35, 65, 90]),
            "rate": pd.cut(random.uniform(size=n_rows), [0.0, 0.25, 0.5, 1.0]),
        }
    )
    frame.loc[::19, ["shop", "size"]] = None
    return frame


def training_rows():
    """The frame, a value and a class for each row. The size "medium" does not occur."""
    frame = make_frame(200, 0, sizes=[size for size in SIZES if size != "medium"])
    value = frame["amount"] + frame["shop"].str[-1].fillna("0").astype(int) % 3
    for name in ("size", "day", "age", "rate"):
        value += frame[name].cat.codes % 3
    return frame, value.to_numpy(), np.array(["low", "mid", "high"])[pd.qcut(value, 3, False)]


def new_rows():
    """Rows that include shops and a size that training never saw."""
    return make_frame(40, 1, n_shops=45)


def fit(estimator):
    frame, value, label = training_rows()
    return clone(estimator).fit(frame, label if is_classifier(estimator) else value)


def describe(model):
    """What a model predicts and what its public attributes say, as plain lists."""
    rows = new_rows()
    found = {}
    for method in ("predict", "predict_proba", "decision_function", "apply", "transform"):
        if hasattr(model, method):
            found[method] = np.asarray(getattr(model, method)(rows)).tolist()
    if hasattr(model, "explain"):
        found["explain"] = model.explain(rows[:4]).values.tolist()
    if hasattr(model, "estimators_"):
        members = np.asarray(model.estimators_, object).ravel()
        found["n_members"] = len(members)
    for name in (
        "classes_",
        "feature_names_in_",
        "feature_importances_",
        "estimator_weights_",
        "estimator_errors_",
        "estimators_samples_",
        "estimators_features_",
        "train_score_",
        "oob_improvement_",
        "oob_score_",
        "oob_prediction_",
    ):
        if hasattr(model, name):
            found[name] = np.asarray(getattr(model, name)).tolist()
    return found
