"""Labels, values and weights of every type."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from rboost import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestRegressor
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

X = np.arange(4.0)[:, None]


@pytest.mark.parametrize(
    "y",
    [
        [True, False, False, True],
        [7, -1, 2**62 + 1, 2**62],
        [2.0, -1.0, 2.0, 0.0],
        ["b", "a", "é", ""],
        np.array([2**64 - 1, 0, 1, 0], np.uint64),
        np.array([b"x", b"y", b"x", b"z"]),
        np.array(["b", "a", "b", "c"], object),
        np.array([3, 1, 3, 2], object),
        np.array(["2021", "2020", "2021", "2022"], "datetime64[Y]"),
        np.arange(8)[::-2],
        pd.Series(["b", "a", "b", "c"], index=[3, 2, 1, 0]),
        pd.Series(["b", "a", "b", "c"], dtype=pd.CategoricalDtype(["z", "c", "b", "a"])),
        pd.Categorical([5, 3, 5, 4]),
        pd.Series([5, 3, 5, 4], dtype="Int8"),
        pd.Series([True, False, True, True], dtype="boolean"),
        pl.Series(["b", "a", "b", "c"], dtype=pl.Categorical),
        pl.Series([5, 3, 5, 4]),
        pa.chunked_array([["b", "a"], ["b", "c"]]),
        pa.array([5, 3, 5, 4]),
    ],
    ids=lambda y: f"{type(y).__name__}-{np.asarray(y).dtype}",
)
def test_labels_come_back_as_they_were_given(y):
    tree = DecisionTreeClassifier().fit(X, y)
    assert tree.predict(X).tolist() == np.asarray(y).tolist()
    assert tree.classes_.tolist() == sorted(set(np.asarray(y).tolist()))


@pytest.mark.parametrize(
    "labels",
    [np.arange(-120, 120, dtype=np.int8), np.arange(240) * 10**9, np.arange(240).astype(str)],
    ids=["narrow", "scattered", "text"],
)
def test_rare_labels_among_many_rows_are_found(labels):
    codes = np.zeros(20000, int)
    codes[5::83][:240] = np.arange(240)
    tree = DecisionTreeClassifier().fit(codes[:, None], labels[codes])
    assert_array_equal(tree.predict(np.arange(240)[:, None]), labels)


def test_a_single_class_and_a_single_row():
    tree = DecisionTreeClassifier().fit([[1.0]], ["only"])
    assert_array_equal(tree.predict_proba(X), np.ones((4, 1)))
    assert_array_equal(RandomForestRegressor(3).fit([[1.0]], [2.5]).predict(X), [2.5] * 4)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_holds_several_outputs(make):
    y = make({"name": list("abab"), "count": [1, 1, 2, 3]})
    predicted = DecisionTreeClassifier().fit(X, y).predict(X)
    assert predicted.tolist() == [["a", 1], ["b", 1], ["a", 2], ["b", 3]]


@pytest.mark.parametrize(
    "make",
    [
        lambda values: np.array(values, np.int8),
        lambda values: np.array(values, ">f4"),
        lambda values: np.array(values, object),
        lambda values: pd.Series(values, dtype="Int64"),
        pl.Series,
        pa.array,
        tuple,
    ],
)
def test_values_and_weights_of_any_type(make):
    tree = DecisionTreeRegressor().fit(np.zeros((4, 1)), make([1, 2, 3, 9]), make([2, 1, 1, 0]))
    assert tree.predict([[0]]) == [1.75]


def test_a_column_of_values_is_one_output():
    with pytest.warns(DataConversionWarning):
        assert RandomForestRegressor(2).fit(X, X).predict(X).shape == (4,)


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), DecisionTreeRegressor()], ids=str)
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([0, 1, 0], "inconsistent numbers"),
        (np.zeros((4, 1, 1)), "shape"),
        ([0, 1, np.nan, 1], "row 2"),
        ([0, 1, None, 1], "row 2"),
        (pd.Series([0, 1, None, 1], dtype="Int64"), "row 2"),
        (pd.Series(["0", "1", None, "1"]), "row 2"),
        (pl.Series([0, 1, None, 1]), "row 2"),
        (np.ma.masked_equal([0, 1, 5, 1], 5), "row 2"),
        ([0, 1, np.inf, 1], "infinity"),
        ([0, 1, 1j, 1], "Complex"),
        ([0, "a", 0, 1], "y"),
        (sparse.csr_array(X), "sparse"),
    ],
)
def test_unusable_targets_are_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_a_classifier_refuses_continuous_labels():
    with pytest.raises(ValueError, match="Use a regressor"):
        DecisionTreeClassifier().fit(X, [0.5, 1.5, 0.5, 2.0])


@pytest.mark.parametrize("weights", [[1, 1], np.ones((4, 1)), [0] * 4, list("abcd"), [1j] * 4])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        DecisionTreeRegressor().fit(X, [0, 1, 0, 1], weights)


def test_a_fit_neither_changes_nor_keeps_the_callers_arrays():
    rng = np.random.default_rng(0)
    given = [rng.normal(size=(50, 2)), rng.normal(size=50), rng.uniform(1, 9, 50)]
    originals = [array.copy() for array in given]
    forest = RandomForestRegressor(3).fit(*given)
    samples, predicted = forest.estimators_samples_, forest.predict(originals[0])
    for array, original in zip(given, originals, strict=True):
        assert_array_equal(array, original)
        array[:] = 1
    assert_array_equal(forest.estimators_samples_, samples)
    assert_array_equal(forest.predict(originals[0]), predicted)


def test_warnings_point_at_the_caller():
    with pytest.warns(match="column-vector") as caught:
        RandomForestRegressor(2).fit([[0.0], [1.0]], [[0.0], [1.0]])
    assert caught[0].filename == __file__
