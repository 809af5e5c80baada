"""pandas, polars and Arrow frames: their column types, categories, times and names."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from rboost import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
each_library = pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)
# A few rows take a short cut, so predictions are checked with few rows and with many.
each_length = pytest.mark.parametrize("repeats", [1, 20])


def pandas_column(dtype):
    return lambda values: pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def polars_column(dtype):
    return lambda values: pl.DataFrame({"x": pl.Series(values, dtype=dtype)})


def arrow_column(dtype):
    def make(values):
        return pa.table({"x": pa.chunked_array([values[:1], values[1:]], dtype)})

    return make


NUMBER_COLUMNS = {
    **{
        f"pandas {dtype}": pandas_column(dtype)
        for dtype in ["Int8", "UInt64", "Float32", "float64", "int64[pyarrow]", "Sparse", "object"]
    },
    **{
        f"polars {t}": polars_column(t) for t in [pl.Int16, pl.UInt64, pl.Float32, pl.Decimal(9, 2)]
    },
    **{f"arrow {t}": arrow_column(t) for t in [pa.int32(), pa.float64(), pa.decimal128(9, 2)]},
}
TEXT_COLUMNS = {
    **{
        f"pandas {dtype}": pandas_column(dtype)
        for dtype in ["object", "str", "string", "category", pd.ArrowDtype(pa.string())]
    },
    "pandas reordered": pandas_column(pd.CategoricalDtype(list("zdcbaq"))),
    "polars string": polars_column(pl.String),
    "polars categorical": polars_column(pl.Categorical),
    "arrow string": arrow_column(pa.string()),
    "arrow large string": arrow_column(pa.large_string()),
    "arrow dictionary": arrow_column(pa.dictionary(pa.int8(), pa.string())),
}
DATE_COLUMNS = {
    **{f"pandas {unit}": pandas_column(f"datetime64[{unit}]") for unit in ["s", "us", "ns"]},
    "pandas object": pandas_column(object),
    "pandas arrow": pandas_column("timestamp[ms][pyarrow]"),
    "polars ms": polars_column(pl.Datetime("ms")),
    "polars ns": polars_column(pl.Datetime("ns")),
    "polars date": polars_column(pl.Date),
    "arrow s": arrow_column(pa.timestamp("s")),
    "arrow date": arrow_column(pa.date32()),
}


@each_length
@pytest.mark.parametrize("kind", NUMBER_COLUMNS)
def test_nullable_numbers(kind, repeats):
    X, y = NUMBER_COLUMNS[kind]([0, 4, None, 10] * repeats), [0, 1, 2, 3] * repeats
    tree = DecisionTreeClassifier().fit(X, y)
    assert_array_equal(tree.predict(X), y)
    between = pd.DataFrame({"x": [2, 2.1, 7, 7.1, np.nan]})
    assert_array_equal(tree.predict(between)[[0, 4]], [0, 2])
    assert_array_equal(tree.predict(between)[[1, 2, 3]], [1, 1, 3])


@each_length
@pytest.mark.parametrize(
    "make",
    [
        pandas_column("boolean"),
        pandas_column(object),
        polars_column(pl.Boolean),
        arrow_column(pa.bool_()),
    ],
)
def test_nullable_booleans(make, repeats):
    X, y = make([True, False, None] * repeats), [0, 1, 2] * repeats
    assert_array_equal(DecisionTreeClassifier().fit(X, y).predict(X), y)


@pytest.mark.parametrize("repeats", [1, 20, 1100])
@pytest.mark.parametrize("kind", TEXT_COLUMNS)
def test_categories_are_matched_by_value(kind, repeats):
    make, reference = TEXT_COLUMNS[kind], TEXT_COLUMNS["pandas object"]
    for train, ask in [(make, reference), (reference, make)]:
        tree = DecisionTreeClassifier().fit(train(["a", "b", "c", "d", None]), [0, 1, 2, 3, 4])
        answers = tree.predict(ask(["d", "q", None, "b"] * repeats))
        assert_array_equal(answers, [3, 4, 4, 1] * repeats)
        assert_array_equal(tree.predict(ask([None, None] * repeats)), [4, 4] * repeats)


@each_library
def test_one_stump_separates_alternating_categories(make):
    X, y = make({"x": list("abcd") * 5}), [0, 1, 0, 1] * 5
    assert DecisionTreeClassifier(max_depth=1).fit(X, y).score(X, y) == 1


@each_length
@each_library
@pytest.mark.parametrize("chosen", [["code"], [1], [-1], [False, True], np.array([1])], ids=str)
def test_numbers_can_be_declared_categorical(make, chosen, repeats):
    X = make({"size": [0.0] * 5, "code": [-7, 10, 2**40, 2**41, None]})
    stump = DecisionTreeClassifier(max_depth=1, categorical_features=chosen)
    stump.fit(X, [0, 1, 0, 1, 1])
    new = make({"size": [0.0] * 3 * repeats, "code": [2.0**40, 10.0, -6.0] * repeats})
    assert_array_equal(stump.predict(new), [0, 1, 1] * repeats)


@each_length
def test_categories_that_were_text_cannot_come_as_numbers(repeats):
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"zip": ["10", "20"]}), [0, 1])
    with pytest.raises(ValueError, match=r"Column 'zip' .* such as '10'"):
        tree.predict(pd.DataFrame({"zip": [10, 20] * repeats}))


def test_a_warm_start_learns_new_categories():
    forest = RandomForestClassifier(1, bootstrap=False, warm_start=True)
    forest.fit(pd.DataFrame({"x": ["m", "n", None]}), [0, 1, 1])
    forest.set_params(n_estimators=2).fit(pd.DataFrame({"x": ["a", "m", "n"]}), [0, 1, 1])
    shares = forest.predict_proba(pd.DataFrame({"x": ["a", "m", "n"]}))
    assert_array_equal(shares[:, 1], [0.5, 0.5, 1])


@each_length
@pytest.mark.parametrize("kind", DATE_COLUMNS)
def test_dates_mean_the_same_in_every_unit(kind, repeats):
    days = [datetime.datetime(year, 1, 1) for year in (1960, 2020, 2021)] + [None]
    make, reference = DATE_COLUMNS[kind], DATE_COLUMNS["pandas ns"]
    for train, ask in [(make, reference), (reference, make)]:
        tree = DecisionTreeClassifier().fit(train(days), [0, 1, 2, 3])
        assert_array_equal(tree.predict(ask(days * repeats)), [0, 1, 2, 3] * repeats)


@pytest.mark.parametrize("kind", ["datetime64", "timedelta64"])
def test_time_arrays_mean_the_same_in_every_unit(kind):
    X = np.array([[0], [10**9], [2 * 10**9], ["NaT"]], object).astype(f"{kind}[ns]")
    tree = DecisionTreeClassifier().fit(X, [0, 1, 2, 3])
    assert_array_equal(tree.predict(X.astype(f"{kind}[us]")), [0, 1, 2, 3])


@each_library
def test_zoned_times_are_instants(make):
    hours = pd.DataFrame({"x": pd.date_range("2024-03-01", periods=4, freq="h", tz="UTC")})
    tree = DecisionTreeClassifier().fit(hours, [0, 1, 2, 3])
    tokyo = make({"x": pa.array(hours["x"].dt.tz_convert("Asia/Tokyo")).to_pandas()})
    assert_array_equal(tree.predict(tokyo), [0, 1, 2, 3])
    with pytest.raises(ValueError, match="held zoned datetimes in training"):
        tree.predict(hours.assign(x=hours["x"].dt.tz_localize(None)))


@each_length
def test_a_date_column_cannot_come_as_numbers_nor_the_reverse(repeats):
    dates = pd.DataFrame({"x": pd.to_datetime(["2020-01-01", "2021-01-01"] * repeats)})
    numbers = dates.astype("int64")
    for train, ask in [(dates, numbers), (numbers, dates)]:
        with pytest.raises(ValueError, match=r"Column 'x' .* in training"):
            DecisionTreeClassifier().fit(train, [0, 1] * repeats).predict(ask)


def test_times_too_close_for_float64_are_refused():
    X = pd.DataFrame({"at": pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 1], unit="ns")})
    with pytest.raises(ValueError, match=r"Column 'at' .* microsecond"):
        DecisionTreeClassifier().fit(X, [0, 1])


@each_library
def test_a_mixed_frame_loses_no_precision_and_any_library_can_ask(make):
    rng = np.random.default_rng(0)
    columns = {
        "small": rng.integers(3, size=99).tolist(),
        "fine": (1 + rng.permutation(99) * 1e-12).tolist(),
        "town": rng.choice(["Zürich", "東京", ""], 99).tolist(),
        "large": (2**40 + rng.integers(3, size=99)).tolist(),
        "flag": (rng.random(99) < 0.5).tolist(),
        "wait": [datetime.timedelta(seconds=int(n)) for n in rng.integers(3, size=99)],
    }
    y = rng.normal(size=99)
    tree = DecisionTreeRegressor().fit(make(columns), y)
    assert list(tree.feature_names_in_) == list(columns)
    for other in LIBRARIES.values():
        assert_array_equal(tree.predict(other(columns)), y)
        assert tree.predict(other(columns)[5:6]) == y[5]


@each_library
@pytest.mark.parametrize("n_rows", [50, 5000])
def test_frames_of_mixed_numbers_are_exact_or_refused(make, n_rows):
    y = np.arange(n_rows) % 3
    columns = {"noise": np.ones(n_rows, np.float32), "id": 2**40 + y}
    assert DecisionTreeClassifier().fit(make(columns), y).score(make(columns), y) == 1
    with pytest.raises(ValueError, match=r"Column 'id' .* past 2\*\*53"):
        DecisionTreeClassifier().fit(make(columns | {"id": 2**60 + y}), y)


def test_a_sparse_frame_stays_sparse():
    X = pd.DataFrame(np.eye(4)).astype(pd.SparseDtype(float, 0))
    assert_array_equal(DecisionTreeClassifier().fit(X, [0, 1, 2, 3]).predict(X), [0, 1, 2, 3])


@pytest.mark.parametrize("labels", [["a", "b"], [0, 1], [7, 3], ["a", 0]], ids=str)
def test_swapped_columns_are_refused(labels):
    X = pd.DataFrame(np.eye(2), columns=labels)
    tree = DecisionTreeClassifier().fit(X, [0, 1])
    with pytest.raises(ValueError, match="same order"):
        tree.predict(X[labels[::-1]])
    assert hasattr(tree, "feature_names_in_") == (labels == ["a", "b"])


@each_library
def test_a_renamed_column_is_named(make):
    tree = DecisionTreeClassifier().fit(make({"a": [0, 1], "b": [0, 1]}), [0, 1])
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- c\n.*missing:\n- b"):
        tree.predict(make({"a": [0, 1], "c": [0, 1]}))


def test_names_on_one_side_only_draw_a_warning_but_not_from_members():
    frame, array = pd.DataFrame({"a": [0.0, 1.0]}), np.array([[0.0], [1.0]])
    with pytest.warns(UserWarning, match="fitted without feature names"):
        DecisionTreeClassifier().fit(array, [0, 1]).predict(frame)
    forest = RandomForestClassifier(2, bootstrap=False).fit(frame, [0, 1])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        forest.predict(array)
    with warnings.catch_warnings(action="error"):
        assert_array_equal(forest[0].predict(array), forest[0].predict(frame))


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"fine": [0, 1], "odd": [[1], [2]]}),
        pd.DataFrame({"fine": [0, 1], "odd": ["a", 1]}),
        pd.DataFrame({"fine": [0, 1], "odd": [1j, 2j]}),
        pd.DataFrame({"fine": [0, 1], "odd": pd.interval_range(0, 2)}),
        pl.DataFrame({"fine": [0, 1], "odd": [{"a": 1}, {"a": 2}]}),
        pa.table({"fine": [0, 1], "odd": [[1], [2]]}),
    ],
    ids=["lists", "mixed", "complex", "intervals", "polars", "arrow"],
)
def test_a_column_that_cannot_be_used_is_named(X):
    with pytest.raises(ValueError, match=r"Column 'odd'|column 1"):
        DecisionTreeClassifier().fit(X, [0, 1])
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"fine": [0, 0], "odd": [0, 1]}), [0, 1])
    with pytest.raises(ValueError, match=r"Column 'odd'|column 1"):
        tree.predict(X)


def test_a_lazy_frame_is_told_from_a_wrong_shape():
    with pytest.raises(ValueError, match="in memory; got a LazyFrame"):
        DecisionTreeClassifier().fit(pl.LazyFrame({"x": [1, 2]}), [0, 1])
