import datetime
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rboost
from isolation import peak_bytes
from model_kinds import ADDITIVE_KINDS, fitted, make_rows, new_rows, outputs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def feed(graph, X, dtype):
    names = [given.name for given in graph.graph.input]
    if names == ["X"]:
        return {"X": np.asarray(X, dtype)}
    columns = {}
    for given, (_, column) in zip(graph.graph.input, X.items(), strict=True):
        is_text = given.type.tensor_type.elem_type == onnx.TensorProto.STRING
        values = column.astype(object).fillna("").to_numpy() if is_text else column.to_numpy(dtype)
        columns[given.name] = values.reshape(-1, 1)
    return columns


def run(graph, X, dtype=np.float64, n_threads=1):
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(
        graph.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    results = session.run(None, feed(graph, X, dtype))
    return {own.name: result for own, result in zip(session.get_outputs(), results, strict=True)}


def assert_faithful(model, X, dtype=np.float64):
    results, predicted = run(model.to_onnx(dtype), X, dtype), model.predict(X)
    if not is_classifier(model):
        assert list(results) == ["prediction"]
        assert_allclose(results["prediction"], predicted, rtol=1e-12, atol=1e-12, strict=True)
        return
    labels, shares = list(results.values())[::2], list(results.values())[1::2]
    assert_allclose(np.hstack(shares), outputs(model, X), rtol=1e-12, atol=1e-14, strict=True)
    assert np.column_stack(labels).tolist() == predicted.reshape(len(X), -1).tolist()


@pytest.mark.parametrize("on_frame", [False, True])
@pytest.mark.parametrize("kind", ADDITIVE_KINDS)
def test_every_kind_with_missing_values_and_categories(kind, on_frame):
    assert_faithful(fitted(kind, on_frame), new_rows(400, on_frame))


@pytest.mark.parametrize("kind", ["forest", "gradient_regressor"])
def test_float32_input_and_a_single_row(kind):
    assert_faithful(fitted(kind), new_rows(400).astype(np.float32), np.float32)
    frame = new_rows(400, True).astype(dict.fromkeys("abcd", np.float32))
    assert_faithful(fitted(kind, True), frame, np.float32)
    assert_faithful(fitted(kind), new_rows(1))


def test_values_that_only_float64_tells_apart():
    X = 1.8e9 + np.arange(4.0).reshape(-1, 1)
    model = rboost.DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    cut = model.tree_.threshold[0]
    results = run(model.to_onnx(), [*X, [cut], [np.nextafter(cut, np.inf)]])
    assert results["label"].tolist() == [0, 0, 1, 1, 0, 1]


@pytest.mark.parametrize("depth", [1, 5, None])
def test_many_classes(depth):
    model = rboost.RandomForestClassifier(4, max_depth=depth, random_state=0)
    model.fit(make_rows(700, 0), np.random.RandomState(0).randint(120, size=700))
    assert_faithful(model, new_rows(300))


def test_pure_leaves_are_written_once_however_many_classes():
    model = rboost.DecisionTreeClassifier().fit(make_rows(300, 0), np.arange(300) % 50)
    assert len(trees_in(model.to_onnx())["nodes_featureids"]) == model.get_n_leaves() - 1


@pytest.mark.parametrize("n_trees", [10, 98, 120])
def test_tied_votes_go_to_the_first_class(n_trees):
    random = np.random.RandomState(0)
    X, y = random.normal(size=(1600, 3)), random.randint(3, size=100)
    model = rboost.ExtraTreesClassifier(n_trees, random_state=0).fit(X[:100], y)
    shares = np.sort(model.predict_proba(X))
    assert (shares[:, -1] == shares[:, -2]).any()
    assert_array_equal(run(model.to_onnx(), X, n_threads=2)["label"], model.predict(X))


@pytest.mark.parametrize("seed", range(6))
def test_successive_category_sets_with_pure_leaves(seed):
    random = np.random.RandomState(seed)
    n_categories = [3, 6, 12, 31, 70, 400][seed]
    X = random.randint(n_categories, size=(900, 1)) * 1.0
    y = random.randint(5, size=n_categories)[X[:, 0].astype(int)]
    X[y == seed] = np.nan
    model = rboost.RandomForestClassifier(3, categorical_features=[0], random_state=0).fit(X, y)
    assert_faithful(model, np.vstack([X, [[np.nan], [-1], [0.5], [-0.0], [1e9]]]))


def test_trees_without_a_split():
    X, y = np.arange(12.0).reshape(-1, 1), np.arange(12) == 0
    mixed = rboost.RandomForestClassifier(20, random_state=0).fit(X, y)
    assert {member.tree_.node_count for member in mixed.estimators_} == {1, 3}
    for model in (
        mixed,
        rboost.DecisionTreeClassifier().fit(X * 0, np.arange(12) % 3),
        rboost.DecisionTreeClassifier().fit(X, ["only"] * 12),
        rboost.RandomForestRegressor(3).fit(X, np.zeros(12)),
        rboost.GradientBoostingRegressor(n_estimators=3).fit(X * 0, X[:, 0]),
    ):
        assert_faithful(model, X)


def test_a_split_of_missing_from_present_values():
    X = np.array([[1.0], [2.0], [np.nan], [np.nan]])
    model = rboost.DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    assert_faithful(model, np.vstack([X, [[1e308], [-1e308]]]))


def test_a_chain_of_3000_levels():
    X = np.arange(3001.0).reshape(-1, 1)
    assert_faithful(rboost.DecisionTreeClassifier().fit(X, np.arange(3001) % 2), X)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.uint64, np.float32, float, str])
def test_labels_keep_their_type(dtype):
    X, y = np.array([[0.0], [1.0]]), np.array([0, 1]).astype(dtype)
    labels = run(rboost.DecisionTreeClassifier().fit(X, y).to_onnx(), X)["label"]
    assert_array_equal(labels, y.astype(object) if dtype is str else y, strict=True)


def test_inputs_are_named_after_the_columns_without_clashes():
    frame = pd.DataFrame({"label": ["a", "b", "c"], "size": [1.0, 2, 3], 7: [0.0, 0, 1], "": 0.0})
    model = rboost.DecisionTreeClassifier().fit(frame, [0, 1, 0])
    graph = model.to_onnx()
    assert [given.name for given in graph.graph.input] == ["label_", "size", "7", "_"]
    assert [own.name for own in graph.graph.output] == ["label", "probabilities"]
    assert_faithful(model, frame)


def test_times_are_seconds():
    frame = pd.DataFrame({"at": pd.to_datetime([1.8e9, 1.8e9 + 1], unit="s")})
    model = rboost.DecisionTreeClassifier().fit(frame, [0, 1])
    assert run(model.to_onnx(), [[1.8e9], [1.8e9 + 1]])["label"].tolist() == [0, 1]
    with pytest.raises(ValueError, match="times"):
        model.to_onnx(np.float32)


def test_what_cannot_be_exported_faithfully_is_refused():
    X, y = np.arange(20.0).reshape(-1, 1), np.arange(20.0) ** 2
    tree, days = rboost.DecisionTreeClassifier, [datetime.date(2020, 1, day) for day in (1, 2)]
    for model, reason in (
        (fitted("r2"), "weighted median"),
        (rboost.BaggingRegressor(LinearRegression()).fit(X, y), "not decision trees"),
        (rboost.GradientBoostingRegressor(init=LinearRegression()).fit(X, y), "init"),
        (tree().fit(X[:2], days), "no type for labels"),
        (tree(categorical_features=[0]).fit([["a"], [1]], [0, 1]), "both text and numbers"),
        (tree(categorical_features=[0]).fit([[2**60], [2**60 + 1]], [0, 1]), "cannot hold exactly"),
    ):
        with pytest.raises(ValueError, match=reason):
            model.to_onnx()
    with pytest.raises(ValueError, match="float32 or float64"):
        fitted("tree").to_onnx(int)
    with pytest.raises(NotFittedError):
        tree().to_onnx()


def trees_in(graph):
    (trees,) = (node for node in graph.graph.node if node.op_type == "TreeEnsemble")
    return {own.name: np.array(own.ints) for own in trees.attribute}


@pytest.mark.parametrize("kind", ["iris", *ADDITIVE_KINDS])
def test_no_root_has_two_children_of_one_number(kind):
    """Onnxruntime up to 1.23 takes such a root for a leaf."""
    if kind == "iris":
        model = rboost.DecisionTreeClassifier(random_state=0).fit(*load_iris(return_X_y=True))
        assert_faithful(model, load_iris().data)
    else:
        model = fitted(kind)
    trees = trees_in(model.to_onnx())
    assert (trees["nodes_truenodeids"] != trees["nodes_falsenodeids"])[trees["tree_roots"]].all()


def with_large_sets(levels, n_classes):
    """A stump whose set of categories is written once per class. Release 0.1.0 grew such sets."""
    codes = np.arange(len(levels) * 20) % len(levels)
    y = np.where(codes % 2, 0, np.random.default_rng(0).integers(1, n_classes, len(codes)))
    X = pd.DataFrame({"shop": pd.Categorical(np.asarray(levels)[codes])})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rboost._input.categories.FEW_LEVELS", len(levels))
        return rboost.DecisionTreeClassifier(max_depth=1, random_state=0).fit(X, y)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rboost.ExtraTreesRegressor(9).fit(make_rows(999, 0), np.arange(999)),
        lambda: with_large_sets(range(1000), 100),
        lambda: with_large_sets([letter * 10**5 for letter in "aé色"], 2),
        lambda: rboost.DecisionTreeClassifier().fit([[0], [1]], ["a" * 10**5, "色" * 10**5]),
    ],
    ids=["splits", "sets", "categories", "labels"],
)
def test_the_size_limit_counts_everything_and_little_more(make, monkeypatch):
    model = make()
    size = model.to_onnx().ByteSize()
    monkeypatch.setattr("rboost._onnx.graph._LARGEST_MESSAGE", int(1.1 * size))
    assert model.to_onnx().ByteSize() == size
    monkeypatch.setattr("rboost._onnx.graph._LARGEST_MESSAGE", size - 1)
    with pytest.raises(ValueError, match="2 GiB"):
        model.to_onnx()


def test_sets_past_the_limit_are_refused_before_they_are_written():
    model = with_large_sets(range(1000), 100)
    trees = model._fitted.model
    model._fitted = replace(model._fitted, model=type(trees).concatenate([trees] * 6000))

    def export():
        with pytest.raises(ValueError, match="2 GiB"):
            model.to_onnx()

    assert peak_bytes(export) < 2**28


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_thousands_of_classes():
    X = np.arange(2000.0).reshape(-1, 1)
    model = rboost.ExtraTreeClassifier(random_state=0).fit(X, np.arange(2000))
    # A number for each node and class would take 64 MB.
    assert peak_bytes(model.to_onnx) < 2**23
    assert_faithful(model, X[::50])


@pytest.mark.parametrize("with_text", [False, True])
def test_the_manuals_recipe_takes_every_type_of_column(with_text):
    page = (Path(__file__).parents[1] / "docs" / "shipping.md").read_text(encoding="utf-8")
    recipe = {"np": np, "pd": pd}
    exec(re.search(r"```python\n(def as_input.*?)```", page, re.DOTALL)[1], recipe)
    numbers = np.random.default_rng(0).integers(9, size=(9, 300))
    X = pd.DataFrame(
        {
            "whole": numbers[0],
            "nullable": pd.Series(numbers[1], dtype="Int32").mask(numbers[1] == 0),
            "flag": numbers[2] > 4,
            "narrow": numbers[3].astype(np.float32),
            "code": pd.Categorical(numbers[4], categories=range(9)),
            "day": pd.to_datetime(numbers[5], unit="D"),
            "zoned": pd.to_datetime(numbers[6], unit="h", utc=True).tz_convert("Asia/Tokyo"),
            "wait": pd.to_timedelta(numbers[7], unit="m"),
        }
    )
    if with_text:
        X["text"] = np.array([None, *"abcdefgh"])[numbers[8]]
    model = rboost.RandomForestRegressor(3, random_state=0).fit(X, numbers.sum(axis=0))
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(session.run(None, recipe["inputs_for"](session, X))[0], model.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        rboost.RandomForestClassifier(5, random_state=0),
        rboost.GradientBoostingClassifier(n_estimators=20, random_state=0),
    ],
)
def test_census_data_with_text_columns(real_data, model):
    X = real_data("adult").replace("?", None)
    y = X.pop("income")
    assert_faithful(model.fit(X[:5000], y[:5000]), X[-5000:])
