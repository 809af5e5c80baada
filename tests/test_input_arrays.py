"""Arrays, lists and sparse matrices give the model that a plain float64 array gives."""

import decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost import DecisionTreeClassifier, RandomForestRegressor
from scipy import sparse
from tree_oracle import CRITERIA, make_problem, make_tree, outputs, with_missing

_rng = np.random.default_rng(0)
PLAIN = (_rng.integers(100, size=(150, 4)) * (_rng.random((150, 4)) < 0.6)).astype(float)
Y = PLAIN @ [1, -2, 3, 0.5] + _rng.normal(size=150)


def assert_read_as(given, plain):
    ours, expected = (RandomForestRegressor(4, random_state=0).fit(X, Y) for X in (given, plain))
    assert_allclose(ours.predict(plain), expected.predict(plain), rtol=1e-12)
    assert_array_equal(expected.predict(given), expected.predict(plain))
    assert_array_equal(expected.apply(given), expected.apply(plain))


def unaligned(X):
    shifted = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    shifted[:] = X
    return shifted


def field_of_records(X):
    records = np.zeros(X.shape, [("value", X.dtype), ("flag", np.uint8)])
    records["value"] = X
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "unaligned": unaligned,
    "field": field_of_records,
    "swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "matrix": lambda X: X.view(np.matrix),
    "list": lambda X: X.tolist(),
    "tuples": lambda X: tuple(map(tuple, X)),
    "list of arrays": list,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_any_memory_layout(layout, dtype):
    assert_read_as(LAYOUTS[layout](PLAIN.astype(dtype)), PLAIN)


@pytest.mark.parametrize("dtype", [*"bBhHiIlLefg", object, str])
def test_any_numeric_type(dtype):
    assert_read_as(PLAIN.astype(dtype), PLAIN)


def test_booleans_and_decimals():
    assert_read_as(PLAIN > 30, (PLAIN > 30).astype(float))
    assert_read_as([[decimal.Decimal(value) for value in row] for row in PLAIN], PLAIN)


def test_repeated_rows_of_stride_zero():
    repeated = np.broadcast_to(PLAIN[:, :1], PLAIN.shape)
    assert_read_as(repeated, repeated.copy())


def test_a_memory_mapped_file(tmp_path):
    np.save(tmp_path / "X.npy", PLAIN)
    assert_read_as(np.load(tmp_path / "X.npy", mmap_mode="r"), PLAIN)


@pytest.mark.parametrize("dtype", [float, np.float32, int, object])
def test_masked_values_are_missing(dtype):
    holed = with_missing(PLAIN)
    assert_read_as(np.ma.MaskedArray(PLAIN.astype(dtype), np.isnan(holed)), holed)


@pytest.mark.parametrize("marker", [None, pd.NA, pd.NaT], ids=str)
def test_missing_markers_among_objects(marker):
    holed = with_missing(PLAIN)
    objects = PLAIN.astype(object)
    objects[np.isnan(holed)] = marker
    assert_read_as(objects, holed)


def test_text_in_a_list_of_rows_is_categorical():
    X = [["red", 1.5], ["blue", 1.5], ["green", 1.5], [None, 2.5]]
    assert_array_equal(DecisionTreeClassifier().fit(X, [0, 1, 0, 2]).predict(X), [0, 1, 0, 2])


@pytest.mark.parametrize(
    "make",
    [
        *(getattr(sparse, f"{name}_array") for name in ["csr", "csc", "coo", "lil", "dok", "bsr"]),
        sparse.csr_matrix,
        sparse.csc_matrix,
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_any_sparse_format(make, dtype):
    assert_read_as(make(PLAIN.astype(dtype)), PLAIN)


def test_sparse_duplicates_add_up_and_the_input_is_left_alone():
    rows = sparse.csr_array(PLAIN)
    halves = sparse.csr_array(
        (rows.data.repeat(2) / 2, rows.indices.repeat(2), rows.indptr * 2), shape=rows.shape
    )
    assert_read_as(halves, PLAIN)
    assert halves.nnz == 2 * rows.nnz


def test_sparse_wide_indices_stored_zeros_and_nan():
    rows = sparse.csr_array(with_missing(-PLAIN))
    rows.data[::5] = 0
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    assert_read_as(rows, rows.toarray())


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_a_sparse_tree_is_the_dense_tree(criterion, splitter, density):
    X, y, weights = make_problem(criterion, 2000, 8)
    X = with_missing(np.nan_to_num(with_missing(X, 1 - density)), 0.01, seed=1)
    dense, from_sparse = (
        make_tree(criterion, splitter=splitter, min_samples_leaf=2).fit(own, y, weights)
        for own in (X, sparse.csr_array(X))
    )
    assert_allclose(outputs(from_sparse, X), outputs(dense, X), atol=1e-12)


def test_a_sparse_matrix_of_nothing():
    tree = DecisionTreeClassifier().fit(sparse.csr_array((4, 3)), [0, 0, 0, 1])
    assert_allclose(tree.predict_proba(sparse.csr_array((1, 3))), [[0.75, 0.25]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1.0, 2.0], "Reshape your data"),
        (np.zeros((2, 2, 2)), r"shape is \(2, 2, 2\)"),
        (None, "rows and columns"),
        (np.zeros((0, 2)), "0 sample"),
        (np.zeros((2, 0)), "0 feature"),
        ([[1, 2], [3]], "inhomogeneous"),
        (np.ones((2, 2), complex), "Complex"),
        (sparse.csr_array(np.ones((2, 2), complex)), "Complex"),
        (np.array([[0, {}], [0, 1]]), "Column 1"),
        ([[0, 10**400], [0, 1]], "Column 1"),
    ],
)
def test_unusable_features_are_refused_by_fit_and_predict(X, message):
    rows = [[0, 0], [0, 1]]
    tree = DecisionTreeClassifier().fit(rows, [0, 1])
    with pytest.raises(ValueError, match=message):
        tree.fit(X, [0, 1])
    with pytest.raises(ValueError, match=message):
        tree.predict(X)
    assert_array_equal(tree.predict(rows), [0, 1])


@pytest.mark.parametrize("make", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_the_number_of_features_must_match(make):
    with pytest.raises(ValueError, match=r"X has 3 features, but .* is expecting 2"):
        DecisionTreeClassifier().fit(np.eye(2), [0, 1]).predict(make(np.eye(3)))


def test_sparse_columns_cannot_be_categorical():
    with pytest.raises(ValueError, match="sparse X cannot have categorical"):
        DecisionTreeClassifier(categorical_features=[0]).fit(sparse.eye_array(2), [0, 1])
