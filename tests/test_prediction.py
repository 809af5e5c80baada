"""Every prediction layout against a plain walk of the trees."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import rboost
from model_kinds import (
    KINDS,
    as_codes,
    fitted,
    make_rows,
    make_target,
    new_rows,
    outputs,
    plain_leaves,
    trees_of,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import is_classifier


def tree_values(member, X):
    """The leaf values of one tree, from its public `tree_`."""
    tree, at = member.tree_, np.zeros(len(X), int)
    for node in np.flatnonzero(tree.children_left >= 0):
        rows = np.flatnonzero(at == node)
        left = tree.sends_left(node, X[rows, tree.feature[node]])
        at[rows] = np.where(left, tree.children_left[node], tree.children_right[node])
    return [tree.value[at, output, :count] for output, count in enumerate(tree.n_classes)]


def walk_bag(model, X):
    members = getattr(model, "estimators_", [model])
    features = getattr(model, "estimators_features_", [slice(None)] * len(members))
    votes = [tree_values(own, X[:, used]) for own, used in zip(members, features, strict=True)]
    if getattr(model, "voting", None) == "hard":
        votes = [[np.eye(own.shape[1])[own.argmax(axis=1)] for own in vote] for vote in votes]
    return np.mean([np.hstack(vote) for vote in votes], axis=0)


def walk_booster(model, X):
    engine = model._fitted.model
    leaves = np.array([tree["contribution"][plain_leaves(tree, X)] for tree in trees_of(model)])
    if engine.combine == "median":
        weights = engine.tree_weights
        return np.quantile(leaves, 0.5, axis=0, weights=weights, method="inverted_cdf")
    scores = engine.base + leaves.sum(axis=0)
    if not is_classifier(model):
        return np.exp(scores) if getattr(model, "loss", None) == "poisson" else scores
    if scores.shape[1] == 1:
        scores = np.column_stack([np.zeros(len(X)), scores])
    shares = softmax(scores / engine.temperatures[-1], axis=1)
    return (1 - engine.smoothing) * shares + engine.smoothing / shares.shape[1]


def walk(model, X):
    X = as_codes(model, X.toarray() if sparse.issparse(X) else X)
    return walk_booster(model, X) if hasattr(model, "truncated") else walk_bag(model, X)


def assert_walks(model, X):
    assert_allclose(outputs(model, X), walk(model, X), rtol=1e-12, atol=1e-12)


def rows_at_thresholds(model, dtype):
    """Rows whose values are thresholds, or the floats next to them."""
    random, trees = np.random.RandomState(0), trees_of(model)
    X = np.zeros((600, model.n_features_in_), dtype)
    for feature in range(X.shape[1]):
        cuts = np.concatenate(
            [
                tree["threshold"][(tree["feature"] == feature) & (tree["children_left"] >= 0)]
                for tree in trees
            ]
        )
        cuts = np.append(cuts[np.abs(cuts) < np.finfo(dtype).max], 0).astype(dtype)
        near = [cuts, np.nextafter(cuts, dtype(np.inf)), np.nextafter(cuts, dtype(-np.inf))]
        X[:, feature] = random.choice(np.concatenate(near), len(X))
    return X


@pytest.mark.parametrize("on_frame", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_matches_the_walk(kind, on_frame):
    model, X = fitted(kind, on_frame), new_rows(500, on_frame)
    assert_walks(model, X)
    if is_classifier(model) and kind != "forest_outputs":
        assert_array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_values_at_and_next_to_thresholds(kind, dtype):
    model = fitted(kind)
    assert_walks(model, rows_at_thresholds(model, dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_any_strides_and_sparse_rows_give_the_same_bits(kind, dtype):
    model, X = fitted(kind), new_rows(300).astype(dtype)
    X[np.abs(X) < 0.5] = 0
    expected = outputs(model, X)
    assert_allclose(expected, walk(model, X), rtol=1e-12, atol=1e-12)
    read_only = X.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + X.tobytes(), dtype, offset=1).reshape(X.shape)
    for same in (
        X.astype(np.float64),
        np.asfortranarray(X),
        np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
        X[::-1, ::-1].copy()[::-1, ::-1],
        X.astype(X.dtype.newbyteorder()),
        read_only,
        unaligned,
        X.tolist(),
        pd.DataFrame(X),
        sparse.csr_array(X),
        sparse.csc_matrix(X),
    ):
        assert_array_equal(outputs(model, same), expected)
    assert_array_equal(outputs(model, np.broadcast_to(X[5], (70, 6))), expected[[5] * 70])


@pytest.mark.parametrize("on_frame", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_gets_the_same_bits_in_a_batch_of_any_size(kind, on_frame):
    model, X = fitted(kind, on_frame), new_rows(9001, on_frame)
    expected = outputs(model, X)
    for size in (2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 255, 257, 1025, 4097):
        assert_array_equal(outputs(model, X[size : 2 * size]), expected[size : 2 * size])
    for row in range(40):
        assert_array_equal(outputs(model, X[row : row + 1]), expected[row : row + 1])


@pytest.mark.parametrize("with_missing", [False, True])
@pytest.mark.parametrize("depth", [1, 2, 3, 4, 5, 6, 7, 8, 10, None])
def test_every_depth(depth, with_missing):
    X, rows = make_rows(800, 0), make_rows(400, 1)
    if not with_missing:
        X, rows = np.nan_to_num(X), np.nan_to_num(rows)
    for model, target in (
        (rboost.RandomForestClassifier(9, max_depth=depth), "classes"),
        (rboost.RandomForestClassifier(3, max_depth=depth), "binary"),
        (rboost.GradientBoostingRegressor(n_estimators=3, max_depth=depth), "value"),
        (rboost.RandomForestRegressor(2, max_depth=depth, categorical_features=[4, 5]), "values"),
    ):
        model.set_params(random_state=0).fit(X, make_target(X, target))
        assert_walks(model, rows)
        assert_walks(model, rows.astype(np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("categorical", [[], [2]])
@pytest.mark.parametrize("shape", ["bushy", "chain"])
def test_large_batches_through_large_trees(shape, categorical, dtype):
    random = np.random.RandomState(0)
    X = np.column_stack([random.normal(size=(3000, 2)), random.randint(5, size=3000)])
    y = X.sum(axis=1) + random.normal(size=3000)
    if shape == "chain":
        X[:, :2], y = np.arange(3000)[:, np.newaxis], np.arange(3000) % 2
    else:
        X[random.rand(*X.shape) < 0.1] = np.nan
    model = rboost.RandomForestRegressor(
        9, bootstrap=shape == "bushy", categorical_features=categorical, random_state=0
    )
    model.fit(X, y)
    assert_walks(model, np.concatenate([X, rows_at_thresholds(model, dtype)], dtype=dtype))


def test_hundreds_of_stumps_on_one_feature():
    X = np.random.RandomState(0).uniform(size=(3000, 2))
    X[::9, 0] = np.nan
    model = rboost.ExtraTreesRegressor(700, max_depth=1, random_state=0)
    model.fit(X, np.nan_to_num(X[:, 0], nan=2))
    assert_walks(model, X[:500])
    assert_walks(model, rows_at_thresholds(model, np.float32))


@pytest.mark.parametrize("n_classes", [3, 17, 300])
@pytest.mark.parametrize("depth", [1, 4, None])
def test_many_classes(n_classes, depth):
    X = make_rows(900, 0)
    model = rboost.RandomForestClassifier(3, max_depth=depth, random_state=0)
    assert_walks(model.fit(X, np.arange(900) % n_classes), new_rows(200))


@pytest.mark.parametrize("depth", [1, 3, None])
def test_thousands_of_categories(depth):
    random = np.random.RandomState(0)
    X = random.randint([3000, 70, 2], size=(4000, 3))
    y = random.normal(size=3000)[X[:, 0]] + X[:, 1] % 2
    model = rboost.RandomForestRegressor(
        3, max_depth=depth, min_samples_leaf=20, categorical_features=[0, 1, 2], random_state=0
    )
    assert_walks(model.fit(X, y), random.randint([3100, 75, 3], size=(1000, 3)))


@pytest.mark.parametrize("depth", [1, 3, None])
@pytest.mark.parametrize("scale", [1e-320, 1e-50, 1e-42, 1e38, 1e50, 1e300])
def test_thresholds_that_float32_cannot_hold(scale, depth):
    X = np.random.RandomState(0).normal(size=(200, 2))
    model = rboost.RandomForestRegressor(4, max_depth=depth, random_state=0)
    model.fit(X * scale, X.sum(axis=1))
    info = np.finfo(np.float32)
    ends = np.array([info.max, info.tiny, info.smallest_subnormal, 0, 1, np.nan], np.float32)
    ends = np.concatenate([ends, -ends])
    assert_walks(model, X * scale)
    assert_walks(model, np.stack(np.meshgrid(ends, ends), axis=-1).reshape(-1, 2))


def test_wide_sparse_rows():
    X = sparse.random_array((300, 70_000), density=0.001, format="csr", random_state=0)
    X = sparse.hstack([X, np.random.RandomState(0).normal(size=(300, 1))], format="csr")
    y = X[:, [-1]].toarray().ravel() + X.sum(axis=1)
    model = rboost.DecisionTreeRegressor(max_depth=6, random_state=0).fit(X, y)
    assert model.tree_.feature.max() > 2**16
    dense = X[:40].toarray()
    expected = tree_values(model, dense)[0].ravel()
    assert_array_equal(model.predict(X)[:40], expected)
    assert_array_equal(model.predict(dense), expected)


@pytest.mark.parametrize("depth", [1, 3, 12])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_columns_that_no_tree_reads_are_skipped_but_checked(depth, dtype):
    random = np.random.RandomState(0)
    X = np.zeros((3000, 41), dtype)
    X[:, 3::8] = np.where(random.rand(3000, 5) < 0.1, np.nan, random.normal(size=(3000, 5)))
    model = rboost.RandomForestRegressor(5, max_depth=depth, random_state=0)
    model.fit(X, np.nansum(X, axis=1))
    X[:, ::2] = random.normal(size=(3000, 21))
    X[random.rand(*X.shape) < 0.5] = 0
    forms = np.asfortranarray, sparse.csr_array, lambda X: np.repeat(X, 2, axis=1)[:, ::2]
    for form in forms:
        assert_allclose(model.predict(form(X)), walk(model, X).ravel(), rtol=1e-12, atol=1e-12)


def test_trees_without_a_split_among_others():
    X, y = np.arange(12.0).reshape(-1, 1), np.arange(12) == 0
    model = rboost.RandomForestClassifier(20, random_state=0).fit(X, y)
    assert {member.tree_.node_count for member in model.estimators_} == {1, 3}
    assert_walks(model, X)
    assert_walks(model.fit(np.zeros_like(X), y), X)


def test_a_chain_of_3000_levels():
    X, y = np.arange(3001.0).reshape(-1, 1), np.arange(3001) % 2
    model = rboost.DecisionTreeClassifier().fit(X, y)
    assert model.get_depth() == 3000
    assert_array_equal(model.predict(X), y)
    assert_array_equal(model.predict(X.astype(np.float32)), y)


@pytest.mark.parametrize("kind", ["tree", "forest", "samme_stumps", "gradient", "r2"])
@pytest.mark.parametrize("n_rows", [1, 5000])
def test_bad_rows_are_refused_on_the_short_path_too(kind, n_rows):
    model, X = fitted(kind), new_rows(n_rows)
    with pytest.raises(ValueError, match="5 features"):
        model.predict(X[:, :5])
    with pytest.raises(ValueError, match="Reshape"):
        model.predict(X[0])


@pytest.mark.parametrize("kind", ["forest", "samme_stumps", "gradient", "r2"])
def test_many_threads_predict_on_one_model(kind):
    X = new_rows(6000)
    expected = outputs(fitted(kind), X)
    # A fresh copy, so that the threads also race to make its first prediction.
    model = pickle.loads(pickle.dumps(fitted(kind)))
    start = threading.Barrier(8)

    def work(thread):
        start.wait()
        for size in (6000, 1, 50, 1, 3000, 1):
            rows = slice(thread, thread + size)
            assert_array_equal(outputs(model, X[rows]), expected[rows])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    for n_jobs in (1, 2, 3):
        assert_array_equal(outputs(model.set_params(n_jobs=n_jobs), X), expected)
