"""Infinity, and values that differ only by rounding."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import rboost
from model_kinds import KINDS, make_rows, make_target, outputs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

FORMS = {
    "array": np.asarray,
    "float32": lambda X: X.astype(np.float32),
    "columns": np.asfortranarray,
    "sparse": sparse.csr_array,
    "frame": pd.DataFrame,
}


def with_extremes(n_rows, seed, size):
    X = make_rows(n_rows, seed).astype(np.float32).astype(float)
    X[:, :3] = np.where(np.abs(X[:, :3]) > 1, np.sign(X[:, :3]) * size, X[:, :3])
    return X


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("kind", [kind for kind in KINDS if "extra" not in kind])
def test_infinity_is_the_largest_or_smallest_value(kind, form):
    estimator, target = KINDS[kind]
    y = make_target(make_rows(200, 0), target)
    found, expected = (
        clone(estimator).set_params(random_state=0).fit(form(with_extremes(200, 0, size)), y)
        for size in (np.inf, 1e30)
    )
    for n_rows in (1, 40, 3000):
        assert_array_equal(
            outputs(found, form(with_extremes(n_rows, 1, np.inf))),
            outputs(expected, form(with_extremes(n_rows, 1, 1e30))),
        )


@pytest.mark.parametrize("tree", [rboost.DecisionTreeRegressor, rboost.ExtraTreeRegressor])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_infinity_is_split_from_numbers_and_gaps(tree, dtype):
    X = np.array([[-np.inf], [-3e38], [0], [3e38], [np.inf], [np.nan]], dtype).repeat(20, axis=0)
    y = np.arange(6.0).repeat(20)
    model = tree(random_state=0).fit(X, y)
    assert_array_equal(model.predict(X), y)
    explanation = model.explain(X)
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, y, atol=1e-12)
    session = onnxruntime.InferenceSession(model.to_onnx(dtype).SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0].ravel(), y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [
        rboost.DecisionTreeRegressor(random_state=0),
        rboost.RandomForestRegressor(20, random_state=0),
        rboost.ExtraTreesRegressor(20, random_state=0),
        rboost.GradientBoostingRegressor(max_depth=6, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_rounded_rows_get_the_answers_of_the_exact_ones(model, form):
    hours = np.arange(24).repeat(20)
    X = np.column_stack([np.sin(hours * np.pi / 12), np.cos(hours * np.pi / 12)])
    y = np.random.RandomState(0).normal(size=24)[hours]
    model = clone(model).fit(form(X), y)
    for served in (X, X.astype(np.float32), X.round(10)):
        assert model.score(served, y) > 0.999


@pytest.mark.parametrize(("origin", "step"), [(2.0**52, 1), (1.8e9, 1e-6), (0, 1e-300)])
def test_whole_numbers_timestamps_and_tiny_scales_keep_their_splits(origin, step):
    X, y = origin + step * np.arange(50.0)[:, np.newaxis], np.arange(50) % 2
    assert_array_equal(rboost.DecisionTreeClassifier().fit(X, y).predict(X), y)
