"""Ordered categories: split by their order, and shown as categories."""

import io
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from rboost import DecisionTreeRegressor, RandomForestRegressor
from sklearn.base import clone

SIZES = ["tiny", "small", "medium", "large", "huge"]


def in_pandas(values, order=SIZES):
    return pd.DataFrame({"size": pd.Categorical(values, order, ordered=True)})


def in_arrow(values, order=SIZES):
    return pa.table(in_pandas(values, order))


CONTAINERS = {
    "pandas": in_pandas,
    "pandas arrow": lambda *given: in_arrow(*given).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda values, order=SIZES: pl.DataFrame({"size": values}, {"size": pl.Enum(order)}),
    "arrow": in_arrow,
    "arrow batch": lambda *given: in_arrow(*given).to_batches()[0],
}
each_container = pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)
each_length = pytest.mark.parametrize("repeats", [1, 20])
MODELS = [
    DecisionTreeRegressor(max_depth=2, random_state=0),
    rboost.ExtraTreesRegressor(3, max_depth=2, random_state=0),
    rboost.BaggingRegressor(n_estimators=3, random_state=0),
    rboost.GradientBoostingRegressor(n_estimators=3, max_depth=1, random_state=0),
]


def sample():
    rng = np.random.default_rng(0)
    positions = rng.choice([0, 1, 3, 4, np.nan], 200)
    values = [None if np.isnan(position) else SIZES[int(position)] for position in positions]
    return values, positions[:, np.newaxis], np.nan_to_num(positions) % 3 + rng.normal(size=200)


@each_container
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_levels_are_split_as_their_positions_are(make, model):
    values, positions, y = sample()
    expected = clone(model).fit(positions, y).predict(np.c_[[0, 1, 2, 3, 4, np.nan, np.nan]])
    fitted = clone(model).fit(make(values), y)
    file = io.BytesIO()
    fitted.save(file)
    file.seek(0)
    text = pd.DataFrame({"size": [*SIZES, None, "other"]})
    for own in (fitted, rboost.load(file), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(own.predict(text), expected)
        assert_array_equal(own.predict(make([*SIZES, None] * 7)), np.tile(expected[:6], 7))
    session = onnxruntime.InferenceSession(fitted.to_onnx().SerializeToString())
    (exported,) = session.run(None, {"size": text.fillna("").to_numpy(object)})
    assert_allclose(exported, expected)


@each_length
@each_container
def test_a_level_declared_only_at_prediction_falls_between_its_neighbours(make, repeats):
    known = ["small", "large", "huge"]
    tree = DecisionTreeRegressor().fit(make([*known, None], known), [1, 3, 4, 9])
    order = ["tiny", "small", "low", "high", "large", "huge", "vast"]
    assert_array_equal(tree.predict(make(order * repeats, order)), [1, 1, 1, 3, 3, 4, 4] * repeats)
    # An order that contradicts the model's says nothing of where a new level lies.
    assert_array_equal(tree.predict(make(["low", "huge"], ["huge", "low", "small"])), [9, 4])


@each_container
def test_an_ordered_column_can_be_constrained(make):
    values, _, y = sample()
    free = RandomForestRegressor(5, random_state=0).fit(make(values), y)
    assert np.diff(free.predict(make(SIZES))).min() < 0
    rising = free.set_params(monotonic_cst=[1]).fit(make(values), y).predict(make(SIZES))
    assert np.diff(rising).min() >= 0
    assert rising[-1] > rising[0]


def test_a_split_is_shown_as_categories():
    X = in_pandas(["tiny", "small", "medium", "huge", None])
    stump = DecisionTreeRegressor(max_depth=1).fit(X, [0, 0, 1, 1, 1])
    assert stump.tree_.left_categories(0) == ["tiny", "small"]
    assert np.isnan(stump.tree_.threshold[0])
    assert "size in {tiny, small}" in rboost.export_text(stump)
    assert rboost.to_networkx(stump).nodes[0]["left_categories"] == ["tiny", "small"]


def test_chunks_with_dictionaries_of_their_own_share_one_order():
    def chunks(*orders):
        return pa.concat_tables([in_arrow(order, order) for order in orders])

    stump = DecisionTreeRegressor(max_depth=1).fit(chunks(SIZES[2:], SIZES[:3]), [0, 1, 1, 0, 0, 0])
    assert stump.tree_.left_categories(0) == SIZES[:3]
    for orders in [(SIZES[:2], SIZES[3:]), (SIZES[:2], SIZES[1::-1])]:
        with pytest.raises(ValueError, match=r"'size' .* do not agree on one order"):
            stump.fit(chunks(*orders), [0, 1, 2, 3])


def test_a_warm_start_adds_levels_only_after_the_last():
    forest = RandomForestRegressor(1, bootstrap=False, warm_start=True)
    forest.fit(in_pandas(SIZES[1:3], SIZES[1:3]), [0, 2]).set_params(n_estimators=2)
    with pytest.raises(ValueError, match="only after the last"):
        forest.fit(in_pandas(SIZES), range(5))
    with pytest.raises(ValueError, match="'huge' has no place in its order"):
        forest.fit(pd.DataFrame({"size": ["small", "huge"]}), [0, 1])
    forest.fit(in_pandas(SIZES[1:], SIZES[1:]), [0, 2, 4, 6])
    assert_array_equal(forest.predict(in_pandas(SIZES[1:])), [0, 2, 3, 4])
