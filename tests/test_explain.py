import itertools
import math

import numpy as np
import pandas as pd
import pytest
import rboost
from model_kinds import (
    ADDITIVE_KINDS,
    as_codes,
    fitted,
    goes_left,
    make_rows,
    make_target,
    new_rows,
    outputs,
    trees_of,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression


def expected_given(tree, X, coalitions):
    """(coalitions, rows, outputs): the tree's mean output if only some features are known."""
    weight = tree["weighted_n_node_samples"]

    def below(node):
        left, right = tree["children_left"][node], tree["children_right"][node]
        if left < 0:
            return np.tile(tree["contribution"][node], (len(coalitions), len(X), 1))
        feature = tree["feature"][node]
        to_left = np.where(
            coalitions[:, [feature]],
            goes_left(tree, node, X[:, feature]),
            weight[left] / (weight[left] + weight[right]),
        )[:, :, np.newaxis]
        return to_left * below(left) + (1 - to_left) * below(right)

    return below(0)


def brute_force(model, X):
    """Shapley's own formula, over every set of features: (rows, features, outputs)."""
    X, n = as_codes(model, X), model.n_features_in_
    coalitions = list(itertools.product([False, True], repeat=n))
    worths = sum(expected_given(tree, X, np.array(coalitions)) for tree in trees_of(model))
    worth = dict(zip(coalitions, worths, strict=True))
    values = np.zeros((len(X), n, worths.shape[2]))
    for known, feature in itertools.product(coalitions, range(n)):
        if not known[feature]:
            gain = worth[(*known[:feature], True, *known[feature + 1 :])] - worth[known]
            values[:, feature] += gain / (n * math.comb(n - 1, sum(known)))
    return values * model._fitted.scale[0]


def explained(model, X):
    """The values as (rows, features, columns) and the base values as (rows, columns)."""
    result = model.explain(X)
    parts = result if isinstance(result, list) else [result]
    values = np.concatenate([np.atleast_3d(part.values) for part in parts], axis=2)
    return values, np.column_stack([part.base_values for part in parts])


def assert_adds_up(model, X, atol=1e-10):
    values, base_values = explained(model, X)
    boosted = hasattr(model, "decision_function")
    output = model.decision_function(X) if boosted else outputs(model, X)
    output = np.log(output) if getattr(model, "loss", None) == "poisson" else output
    assert_allclose(base_values + values.sum(axis=1), output.reshape(len(values), -1), 0, atol)


@pytest.mark.parametrize("on_frame", [False, True])
@pytest.mark.parametrize("kind", ADDITIVE_KINDS)
def test_values_are_shapley_values_and_add_up(kind, on_frame):
    model, X = fitted(kind, on_frame), new_rows(21, on_frame)
    assert_allclose(explained(model, X)[0], brute_force(model, X), rtol=0, atol=1e-10)
    assert_adds_up(model, X)


def test_a_known_answer():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 80]
    explanation = rboost.DecisionTreeRegressor().fit(X, y).explain([[1, 1], [0, 1]])
    assert_allclose(explanation.base_values, [20, 20])
    assert_allclose(explanation.values, [[30, 30], [-30, 10]])


def test_weights_over_many_orders_of_magnitude():
    X = make_rows(200, 0)
    weights = 10 ** np.random.RandomState(0).uniform(-100, 0, 200)
    model = rboost.DecisionTreeRegressor(random_state=0).fit(X, make_target(X, "value"), weights)
    assert_allclose(explained(model, X[:30])[0], brute_force(model, X[:30]), rtol=0, atol=1e-10)


def test_deep_trees_over_many_features_add_up():
    random = np.random.RandomState(0)
    X = random.normal(size=(3000, 60))
    model = rboost.RandomForestRegressor(2, random_state=0).fit(X, random.normal(size=3000))
    assert max(tree.get_depth() for tree in model.estimators_) > 30
    assert_adds_up(model, X[:40], atol=1e-9)


@pytest.mark.parametrize("depth", [40, 70, 300])
def test_a_path_with_a_new_feature_at_every_level(depth):
    X, y = np.eye(depth + 1)[:, :depth], np.random.RandomState(0).normal(size=depth + 1)
    model = rboost.DecisionTreeRegressor().fit(X, y)
    assert model.get_depth() == depth
    assert_adds_up(model, X[[0, 1, depth // 2, depth]], atol=1e-9)


def test_a_chain_of_3000_levels():
    X = np.arange(3001.0).reshape(-1, 1)
    assert_adds_up(rboost.DecisionTreeClassifier().fit(X, np.arange(3001) % 2), X[::500])


def test_a_tree_without_a_split():
    explanation = rboost.DecisionTreeRegressor().fit([[1], [1]], [2, 4]).explain([[5]])
    assert (explanation.values.tolist(), explanation.base_values.tolist()) == ([[0]], [3])


@pytest.mark.parametrize("kind", ["forest", "samme", "gradient_regressor"])
def test_threads_batches_and_formats_change_nothing(kind):
    model, X = fitted(kind), new_rows(700).astype(np.float32)
    X[np.abs(X) < 0.5] = 0
    expected = model.explain(X).values
    for same in (X.astype(float), np.asfortranarray(X), sparse.csr_matrix(X)):
        assert_array_equal(model.explain(same).values, expected)
    assert_allclose(model.explain(X[5:6]).values, expected[5:6], rtol=0, atol=1e-12)
    assert_array_equal(model._fitted.model.shap(X, 1)[0], model._fitted.model.shap(X, 3)[0])
    assert_array_equal(model.explain(sparse.csc_array(X)).data.toarray(), X)


@pytest.mark.parametrize(
    ("kind", "columns", "output_names"),
    [
        ("tree_regressor", (), None),
        ("extra_tree_outputs", (2,), None),
        ("forest_binary", (2,), ["-3", "7"]),
        ("forest", (4,), ["a", "b", "c", "d"]),
        ("samme_stumps", (), None),
        ("gradient", (4,), ["a", "b", "c", "d"]),
    ],
)
def test_shapes_and_names(kind, columns, output_names):
    X = new_rows(5)
    explanation = fitted(kind).explain(X)
    assert explanation.values.shape == (5, 6, *columns)
    assert explanation.base_values.shape == (5, *columns)
    assert explanation.output_names == output_names
    assert explanation.feature_names == ["x0", "x1", "x2", "x3", "x4", "x5"]
    assert_array_equal(explanation.data, X)


def test_data_holds_the_users_own_categories_and_times():
    frame = pd.DataFrame(
        {
            "size": [1.5, 2.5],
            "town": ["A", "B"],
            "day": pd.to_datetime(["2020-01-01", "2021-01-01"]),
        }
    )
    model = rboost.DecisionTreeRegressor().fit(frame, [0, 1])
    frame.loc[1, "town"] = "unseen"
    explanation = model.explain(frame)
    assert explanation.feature_names == ["size", "town", "day"]
    assert explanation.data.tolist() == frame.to_numpy().tolist()


def test_what_is_not_a_sum_of_trees_is_refused():
    X, y = np.arange(20.0).reshape(-1, 1), np.arange(20.0) ** 2
    with pytest.raises(ValueError, match="weighted median"):
        fitted("r2").explain(new_rows(2))
    with pytest.raises(ValueError, match="not decision trees"):
        rboost.BaggingRegressor(LinearRegression()).fit(X, y).explain(X)
    with pytest.raises(ValueError, match="init"):
        rboost.GradientBoostingRegressor(init=LinearRegression()).fit(X, y).explain(X)
    with pytest.raises(NotFittedError):
        rboost.RandomForestRegressor().explain(X)


def test_the_shap_package_agrees_on_the_same_tree():
    shap = pytest.importorskip("shap")
    X = np.random.RandomState(0).randint(50, size=(1500, 20)).astype(float)
    model = rboost.DecisionTreeRegressor(max_depth=14).fit(X, np.sin(X).sum(axis=1))
    tree = model.tree_
    nodes = {
        "children_left": tree.children_left,
        "children_right": tree.children_right,
        "children_default": tree.children_left,
        "features": tree.feature,
        "thresholds": tree.threshold,
        "values": tree.value[:, 0],
        "node_sample_weight": tree.weighted_n_node_samples,
    }
    theirs = shap.TreeExplainer({"trees": [{name: own.copy() for name, own in nodes.items()}]})
    assert_allclose(model.explain(X[:30]).values, theirs.shap_values(X[:30]), rtol=0, atol=1e-9)


@pytest.mark.parametrize("on_frame", [False, True])
def test_the_shap_package_plots_the_result(on_frame):
    shap = pytest.importorskip("shap")
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    explanation = fitted("samme", on_frame).explain(new_rows(40, on_frame)).to_shap()[:, :, "b"]
    name = explanation.feature_names[4]
    for plot, shown in (
        (shap.plots.waterfall, explanation[0]),
        (shap.plots.beeswarm, explanation),
        (shap.plots.bar, explanation),
        (shap.plots.scatter, explanation[:, name]),
    ):
        plot(shown, show=False)
        axes = pyplot.gcf().axes[0]
        assert name in axes.get_xlabel() + "".join(own.get_text() for own in axes.get_yticklabels())
        if on_frame and plot is shap.plots.scatter:
            assert {"red", "unseen", "nan"} < {own.get_text() for own in axes.get_xticklabels()}
        pyplot.close("all")
