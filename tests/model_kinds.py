"""One small model of every kind, data to try it on, and a plain walk of its trees."""

import functools

import numpy as np
import pandas as pd
import rboost
from sklearn.base import clone, is_classifier


def _adaboost(algorithm, depth, rounds=6):
    tree = rboost.DecisionTreeRegressor if algorithm == "logit" else rboost.DecisionTreeClassifier
    return rboost.AdaBoostClassifier(
        tree(max_depth=depth), n_estimators=rounds, algorithm=algorithm
    )


# name: (unfitted estimator, target)
KINDS = {
    "tree": (rboost.DecisionTreeClassifier(), "classes"),
    "tree_regressor": (rboost.DecisionTreeRegressor(max_depth=5), "value"),
    "extra_tree_outputs": (rboost.ExtraTreeRegressor(max_depth=5), "values"),
    "forest": (rboost.RandomForestClassifier(5, min_samples_leaf=3), "classes"),
    "forest_binary": (rboost.RandomForestClassifier(6), "binary"),
    "forest_hard": (rboost.RandomForestClassifier(6, max_depth=4, voting="hard"), "classes"),
    "forest_outputs": (rboost.RandomForestClassifier(3, max_depth=4), "labels"),
    "forest_regressor": (rboost.RandomForestRegressor(4, min_samples_leaf=4), "value"),
    "extra_trees": (rboost.ExtraTreesClassifier(4, max_depth=6), "classes"),
    "extra_trees_regressor": (rboost.ExtraTreesRegressor(3, max_depth=4), "values"),
    "bagging": (rboost.BaggingClassifier(n_estimators=4, max_features=0.7), "binary"),
    "bagging_regressor": (
        rboost.BaggingRegressor(rboost.DecisionTreeRegressor(max_depth=1), 9, max_features=3),
        "value",
    ),
    "samme_stumps": (_adaboost("SAMME", 1, 20), "binary"),
    "samme": (_adaboost("SAMME", 3), "classes"),
    "samme_r": (_adaboost("SAMME.R", 2), "classes"),
    "real": (_adaboost("real", 2), "binary"),
    "gentle": (_adaboost("gentle", 1), "classes"),
    "modest": (_adaboost("modest", 2), "binary"),
    "logit": (_adaboost("logit", 2, 3), "classes"),
    "r2": (rboost.AdaBoostRegressor(n_estimators=7), "value"),
    "gradient": (rboost.GradientBoostingClassifier(n_estimators=4), "classes"),
    "gradient_binary": (rboost.GradientBoostingClassifier(n_estimators=8), "binary"),
    "gradient_exponential": (
        rboost.GradientBoostingClassifier(n_estimators=5, loss="exponential"),
        "binary",
    ),
    "gradient_regressor": (rboost.GradientBoostingRegressor(n_estimators=8), "value"),
    "histogram": (rboost.HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=8), "classes"),
    "histogram_binary": (
        rboost.HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=8, early_stopping=True),
        "binary",
    ),
    "histogram_regressor": (
        rboost.HistGradientBoostingRegressor(
            max_iter=8, min_samples_leaf=8, interaction_cst=[{0, 4}, {1, 2, 5}]
        ),
        "value",
    ),
    "histogram_poisson": (
        rboost.HistGradientBoostingRegressor("poisson", max_iter=8, min_samples_leaf=8),
        "count",
    ),
}
ADDITIVE_KINDS = [name for name in KINDS if name != "r2"]

COLOURS = np.array(["red", "green", "blue", "teal", "grey", "pink", "é 色"], object)


def make_rows(n_rows, seed):
    """Four columns of numbers and two of category codes; some of each have missing values."""
    random = np.random.RandomState(seed)
    X = random.normal(size=(n_rows, 6))
    X[:, 3] = X[:, 3].round()
    X[:, 4] = random.randint(len(COLOURS), size=n_rows)
    X[:, 5] = random.randint(40, size=n_rows)
    X[random.uniform(size=X.shape) < [0, 0.2, 0, 0.05, 0.1, 0]] = np.nan
    return X


def make_target(X, target):
    filled, noise = np.nan_to_num(X, nan=1.0), np.random.RandomState(0).normal(size=len(X))
    value = filled[:, 0] + filled[:, 1] * filled[:, 2] + filled[:, 4] % 2 + filled[:, 5] % 3 / 2
    value += 0.3 * noise
    grade = np.searchsorted(np.quantile(value, [0.25, 0.5, 0.75]), value)
    return {
        "value": value,
        "count": grade**2,
        "values": np.column_stack([value, filled[:, 3] - filled[:, 0]]),
        "binary": grade // 2 * 10 - 3,
        "classes": np.array(["d", "b", "a", "c"])[grade],
        "labels": np.column_stack([grade, filled[:, 3] > 0]),
    }[target]


def as_frame(X):
    frame = pd.DataFrame(X[:, :4], columns=["a", "b", "c", "d"])
    frame["colour"] = np.append(COLOURS, None)[np.nan_to_num(X[:, 4], nan=-1).astype(int)]
    frame["shop"] = pd.Categorical(X[:, 5].astype(int) * 7)
    return frame


@functools.cache
def fitted(kind, on_frame=False, n_rows=300):
    """A model that tests share and must not change. In a frame, two columns are categorical."""
    estimator, target = KINDS[kind]
    X = make_rows(n_rows, 0)
    estimator = clone(estimator).set_params(random_state=0)
    return estimator.fit(as_frame(X) if on_frame else X, make_target(X, target))


def new_rows(n_rows, on_frame=False):
    """Rows not trained on. A frame also has categories that training never saw."""
    X = make_rows(n_rows, 1)
    X[::11, 0] = np.nan
    if not on_frame:
        return X
    X[::13, 5] = 99
    frame = as_frame(X)
    frame.loc[3::17, "colour"] = "unseen"
    return frame


def as_codes(model, X):
    """X as the numbers that the model's trees compare."""
    columns = [np.asarray(own) for _, own in pd.DataFrame(X).items()]
    for column in model._fitted.schema.special:
        code_of = {category: code for code, category in enumerate(column.categories)}
        columns[column.index] = [code_of.get(value, np.nan) for value in columns[column.index]]
    return np.column_stack(columns).astype(float)


def outputs(model, X):
    """`predict_proba` or else `predict`, as (rows, columns)."""
    result = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    return np.hstack(result) if isinstance(result, list) else result.reshape(len(result), -1)


def goes_left(tree, node, values):
    """The side that a split of `Model.tree_arrays` gives to each of its feature's values."""
    missing_left = bool(tree["missing_go_to_left"][node])
    if np.isnan(tree["threshold"][node]):
        listed = tree["categories"][slice(*tree["category_starts"][node : node + 2])]
        return np.isin(values, listed) != missing_left
    return np.where(np.isnan(values), missing_left, values <= tree["threshold"][node])


def plain_leaves(tree, X):
    """Each row's leaf. A node comes before its children, so one pass in order does."""
    at = np.zeros(len(X), int)
    for node in np.flatnonzero(tree["children_left"] >= 0):
        rows = np.flatnonzero(at == node)
        left = goes_left(tree, node, X[rows, tree["feature"][node]])
        at[rows] = np.where(left, tree["children_left"][node], tree["children_right"][node])
    return at


def trees_of(model):
    """Each tree's arrays, with every node's `value`, and its `contribution` to the scores."""
    engine = model._fitted.model
    trees = [engine.tree_arrays(index) for index in range(engine.n_trees)]
    for index, tree in enumerate(trees):
        nodes = np.arange(len(tree["feature"]), dtype=np.uint32)
        factors = {"sum": engine.tree_weights[index], "mean": 1 / len(trees), "median": 1}
        tree["value"] = engine.node_values(index, nodes)
        tree["contribution"] = added = np.zeros((len(nodes), engine.n_outputs))
        owners = nodes.repeat(np.diff(tree["output_starts"]))
        added[owners, tree["output_columns"]] = factors[engine.combine] * tree["outputs"]
    return trees
