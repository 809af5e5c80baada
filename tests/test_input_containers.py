"""Arrow record batches, repeated names, and arrays at addresses that the engine cannot read."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import rboost
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge

RANDOM = np.random.default_rng(0)
X, Y, WEIGHTS = RANDOM.normal(size=(60, 2)), RANDOM.integers(2, size=60), RANDOM.uniform(1, 2, 60)
MODELS = [
    rboost.DecisionTreeRegressor(random_state=0),
    rboost.RandomForestClassifier(20, oob_score=True, random_state=0),
    rboost.BaggingRegressor(Ridge(), 3, random_state=0),
    rboost.AdaBoostClassifier(n_estimators=3, random_state=0),
    rboost.AdaBoostClassifier(LogisticRegression(), n_estimators=3, random_state=0),
    rboost.AdaBoostRegressor(Ridge(), n_estimators=3, random_state=0),
    rboost.GradientBoostingRegressor(n_estimators=3, random_state=0),
    rboost.VotingRegressor([("ridge", Ridge())]),
    rboost.StackingRegressor([("ridge", Ridge())], cv=2),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def unaligned(array):
    moved = np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1)
    assert moved.itemsize == 1 or not moved.size or not moved.flags.aligned
    return moved.reshape(array.shape)


@each_model
@pytest.mark.parametrize("n_rows", [4, 60])
def test_a_record_batch_is_read_by_its_names(model, n_rows):
    batch = pa.record_batch({"a": X[:, 0], "b": X[:, 1]})
    model = clone(model).fit(batch, Y)
    assert_array_equal(model.predict(batch[:n_rows]), clone(model).fit(X, Y).predict(X[:n_rows]))
    with pytest.raises(ValueError, match="same order"):
        model.predict(batch.select(["b", "a"])[:n_rows])


@each_model
@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(X, columns=["a", "a"]),
        pd.DataFrame(X, columns=[0, 0]),
        pa.table(list(X.T), names=["a", "a"]),
        pa.record_batch(list(X.T), names=["a", "a"]),
    ],
    ids=["pandas", "numbered", "table", "batch"],
)
def test_two_columns_of_one_name_are_refused(model, frame):
    with pytest.raises(ValueError, match=r"2 columns named|unique column names"):
        clone(model).fit(frame, Y)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_one_row_of_a_packed_record_array(dtype):
    records = np.zeros(len(X), [("x", dtype, 2), ("flag", "u1")])
    records["x"] = X
    tree = rboost.DecisionTreeRegressor().fit(records["x"], Y)
    assert [tree.predict(records["x"][row : row + 1])[0] for row in range(9)] == Y[:9].tolist()
    assert tree.fit(records["x"][:1], [7]).predict(X[:1]) == 7


@each_model
@pytest.mark.parametrize("is_sparse", [False, True])
def test_unaligned_arrays_give_the_same_model(model, is_sparse):
    y = Y if is_classifier(model) else Y.astype(float)
    rows, moved = X, unaligned(X)
    if is_sparse:
        rows, moved = sparse.csr_array(X), sparse.csr_array(X)
        for part in ("data", "indices", "indptr"):
            setattr(moved, part, unaligned(getattr(rows, part)))
    expected = clone(model).fit(rows, y, sample_weight=WEIGHTS).predict(rows)
    fitted = clone(model).fit(moved, unaligned(y), sample_weight=unaligned(WEIGHTS))
    np.testing.assert_allclose(fitted.predict(moved), expected)


@each_model
def test_a_pickles_buffers_may_lie_at_odd_addresses(model):
    model, buffers = clone(model).fit(X, Y, sample_weight=WEIGHTS), []
    stream = pickle.dumps(model, 5, buffer_callback=buffers.append)
    moved = [memoryview(bytearray(b"\0" + buffer.raw()))[1:] for buffer in buffers]
    loaded = pickle.loads(stream, buffers=moved)
    np.testing.assert_allclose(loaded.predict(X), model.predict(X))
    if hasattr(model, "oob_score_"):
        assert_array_equal(loaded.estimators_samples_, model.estimators_samples_)
    if "warm_start" in model.get_params():
        for own in (model, loaded):
            own.set_params(warm_start=True, n_estimators=25).fit(X, Y, sample_weight=WEIGHTS)
        np.testing.assert_allclose(loaded.predict(X), model.predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["datetime64[s]", "timedelta64[s]"])
def test_times_are_read_without_a_warning(kind):
    times = np.array([0, 1, "NaT"], object).astype(kind)
    for column in (times, pd.Series(times.tolist(), dtype=object)):
        frame = pd.DataFrame({"at": column})
        assert_array_equal(rboost.DecisionTreeRegressor().fit(frame, Y[:3]).predict(frame), Y[:3])
