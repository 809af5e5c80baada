"""Categories: matched by value, told from mistyped text, and not kept where they are keys."""

import datetime
import enum
import io
import pickle
import uuid
import zipfile
from decimal import Decimal

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from rboost import DecisionTreeRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.base import clone

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
each_container = pytest.mark.parametrize(
    "make",
    [
        *LIBRARIES.values(),
        lambda columns: [list(row) for row in zip(*columns.values(), strict=True)],
    ],
    ids=[*LIBRARIES, "list"],
)
each_length = pytest.mark.parametrize("repeats", [1, 10])
each_model = pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(random_state=0),
        RandomForestRegressor(3, bootstrap=False, random_state=0),
        rboost.BaggingRegressor(n_estimators=3, bootstrap=False, random_state=0),
        rboost.AdaBoostRegressor(n_estimators=3, random_state=0),
        GradientBoostingRegressor(n_estimators=3, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)

DAYS = pd.date_range("2024-02-27", periods=4, unit="s")
WAITS = pd.to_timedelta([0, 1, 90, 86_400], unit="s")
WORDS = ["ab", "cd", "é", ""]
Word = enum.Enum("Word", dict(zip("ABCD", WORDS, strict=True)), type=str)


def objects(values):
    return pd.Series(list(values), dtype=object)


SAME_VALUES = {
    "date column": (DAYS, DAYS.as_unit("ns")),
    "date objects": (DAYS, objects(DAYS.date)),
    "category of date objects": (DAYS.date, DAYS),
    "ISO text": (DAYS, DAYS.strftime("%Y-%m-%d")),
    "nanoseconds": (DAYS[0] + pd.to_timedelta(range(4)),) * 2,
    "zones": (DAYS.tz_localize("UTC"), DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")),
    "periods": (DAYS.to_period("D"),) * 2,
    "durations": (WAITS, objects(WAITS.to_pytimedelta())),
    "edges": (pd.cut([1, 2, 3, 4], range(5)), pd.cut([1, 2, 3, 4], np.arange(5.0))),
    "interval column": (pd.interval_range(0, 4), pd.interval_range(0.0, 4.0)),
    "bytes": (WORDS, objects(word.encode() for word in WORDS)),
    "from bytes": ([word.encode() for word in WORDS], WORDS),
    "enumeration": (WORDS, objects(Word)),
    "decimals": ([Decimal(text) for text in ("0.10", "1", "2.0", "7")], [0.1, 1, 2, 7]),
    "float32": ([0.1, 0.2, 0.3, 1.0], np.float32([0.1, 0.2, 0.3, 1.0])),
    "from float32": (np.float32([0.1, 0.2, 0.3, 1.0]), [0.1, 0.2, 0.3, 1.0]),
    "numbers among text": (objects([10, "A4", "7", 2.5]), objects(["10", "A4", 7, "2.5"])),
    "tuples": (objects((0, n) for n in range(4)), objects((0.0, n) for n in range(4))),
    "identifiers": (objects(uuid.UUID(int=n) for n in range(4)),) * 2,
}
OTHER_VALUES = {
    "a number among text": (["10", "A4", "B", "C"], objects([10, "A4", "B", "C"])),
    "zoned for naive": (DAYS, DAYS.tz_localize("UTC")),
    "other text for dates": (DAYS, DAYS.strftime("%d/%m/%Y")),
    "numbers for intervals": (pd.interval_range(0, 4), [1, 2, 3, 4]),
    "other text for intervals": (pd.interval_range(0, 4), ["(0.0, 1.0]"] * 4),
    "numbers for durations": (WAITS, [0, 1, 90, 86_400]),
}


def fitted_on(values, ordered=False):
    column = pd.Categorical(values, pd.unique(pd.Series(values)), ordered)
    return DecisionTreeRegressor().fit(pd.DataFrame({"x": column}), [1, 2, 3, 4])


def repeated(values, repeats):
    return pd.concat([pd.DataFrame({"x": values})] * repeats)


@each_length
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("kind", SAME_VALUES)
def test_equal_values_are_one_category(kind, ordered, repeats):
    trained, asked = SAME_VALUES[kind]
    answers = fitted_on(trained, ordered).predict(repeated(asked, repeats))
    assert_array_equal(answers, [1, 2, 3, 4] * repeats)


@each_length
@pytest.mark.parametrize("kind", OTHER_VALUES)
def test_values_of_another_type_are_refused(kind, repeats):
    trained, asked = OTHER_VALUES[kind]
    with pytest.raises(ValueError, match=r"Column 'x' .* its categories in training were such as"):
        fitted_on(trained).predict(repeated(asked, repeats))


@each_length
@each_container
@pytest.mark.parametrize(
    "values",
    [DAYS.date.tolist(), WAITS.to_pytimedelta().tolist(), [b"a", b"b", b"\xff", b"\xfe"]],
    ids=["dates", "durations", "bytes"],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_any_container_matches_any_other(make, values, repeats):
    tree = DecisionTreeRegressor(categorical_features=[0]).fit(make({"x": values}), [1, 2, 3, 4])
    for other in LIBRARIES.values():
        assert_array_equal(tree.predict(other({"x": values * repeats})), [1, 2, 3, 4] * repeats)


AMOUNTS = [f"{number * 1.37:.2f}" for number in range(1, 41)]
WHOLES = [str(number * 7) for number in range(40)]
DATES = pd.date_range("2024-01-01 09:00", periods=40, freq="25h")
POSTCODES = [str(10115 + 13 * number) for number in range(20)] * 2
MISTYPED = {
    **{odd: ([*AMOUNTS, odd], repr(odd)) for odd in ["?", "-", " ", "n.a.", "#DIV/0!", "3.2kg"]},
    **{f"whole {odd}": ([*WHOLES, odd], repr(odd)) for odd in ["?", "refused", "1,200", "<5"]},
    "few values": (["1", "2", "3", "?"] * 10, "'?'"),
    "salaries": ([*(str(30_000 + 1000 * (n % 9)) for n in range(40)), "?"], "'?'"),
    "prices": ([f"${amount}" for amount in AMOUNTS], "'$1.37'"),
    "decimal commas": ([amount.replace(".", ",") for amount in AMOUNTS], "'1,37'"),
    **{
        form: ([*DATES.strftime(form), "?"], "to_datetime")
        for form in ["%F", "%FT%TZ", "%d/%m/%Y", "%m/%d/%y %H:%M", "%d.%m.%Y", "%b %d, %Y", "%R"]
    },
}
CODES = {
    "postcodes": POSTCODES,
    "postcodes with a gap": [*POSTCODES, "unknown"],
    "postcodes of two countries": [*POSTCODES, "SW1A 1AA"],
    "padded": [*(f"{number:04}" for number in range(40)), "?"],
    "identifiers": WHOLES,
    "house numbers": [*WHOLES, "12b"],
    "doors": ["2", "3", "4", "more"] * 10,
    "diagnoses": [*AMOUNTS, "V57", "V45", "E880", "E849", "?"],
    "versions": [f"1.{number % 12 + 1}.{number}" for number in range(40)],
    "cases": [f"{number % 9 + 2}:{number}:1" for number in range(40)],
    "shifts": ["06:00", "14:00", "22:00"] * 10,
}


@each_container
@pytest.mark.parametrize("kind", MISTYPED)
def test_numbers_and_dates_left_as_text_are_refused(make, kind):
    values, named = MISTYPED[kind]
    X, y = make({"x": values}), range(len(values))
    with pytest.raises(
        ValueError, match=r"Column ('x'|0) .* as text.*categorical_features"
    ) as info:
        DecisionTreeRegressor().fit(X, y)
    assert named in str(info.value)
    assert DecisionTreeRegressor(categorical_features=[0]).fit(X, y).is_categorical_.all()


def test_fractions_read_as_text_are_refused_unless_they_are_a_category():
    X = pd.DataFrame({"x": AMOUNTS})
    with pytest.raises(ValueError, match="to_numeric"):
        DecisionTreeRegressor().fit(X, range(40))
    assert DecisionTreeRegressor().fit(X.astype("category"), range(40)).is_categorical_.all()


@pytest.mark.parametrize("kind", CODES)
def test_codes_as_text_are_categories(kind):
    X = pd.DataFrame({"x": CODES[kind]})
    assert DecisionTreeRegressor().fit(X, range(len(X))).is_categorical_.all()


@each_length
@each_container
@each_model
@pytest.mark.parametrize(
    ("before", "later"),
    [(None, "a"), (None, datetime.date(2024, 1, 1)), (1.0, "a"), ("a", 1), ("a", b"\xff")],
    ids=str,
)
def test_a_column_that_no_split_uses_may_hold_anything(make, model, before, later, repeats):
    X = make({"x": [0.0, 1.0] * 2 * repeats, "note": [before] * 4 * repeats})
    new = make({"x": [0.0, 1.0] * 2 * repeats, "note": [later] * 4 * repeats})
    model = clone(model).fit(X, [0, 1] * 2 * repeats)
    assert_array_equal(model.predict(new), model.predict(X))


def test_an_empty_column_may_hold_text_in_the_validation_rows():
    X, y = pd.DataFrame({"x": [0.0, 1.0], "note": None}), [0, 1]
    booster = GradientBoostingRegressor(n_estimators=2)
    losses = [booster.fit(X, y, X_val=own, y_val=y).validation_loss_ for own in (X, X.fillna("a"))]
    assert_array_equal(*losses)


def stored_bytes(model):
    """The model's pickle, its file's contents and its ONNX graph, end to end."""
    file = io.BytesIO()
    model.save(file)
    with zipfile.ZipFile(file) as archive:
        stored = [pickle.dumps(model), *map(archive.read, archive.namelist())]
    if not isinstance(model, rboost.AdaBoostRegressor):
        stored.append(model.to_onnx().SerializeToString())
    return b"".join(stored)


@each_container
@each_model
def test_a_model_holds_no_key(make, model):
    towns = ["Oslo"] * 20 + ["Lima"] * 20 + [f"hamlet{number}" for number in range(20)]
    columns = {"mail": [f"user{n}@" for n in range(60)], "town": towns, "firm": ["Acme"] * 60}
    model = clone(model).fit(make(columns), np.repeat([0.0, 1.0, 2.0], 20))
    stored = stored_bytes(model)
    assert b"Oslo" in stored
    assert not any(word in stored for word in (b"user1", b"hamlet", b"Acme"))
    asked = {"mail": ["user1@"] * 4, "town": ["Oslo", "hamlet3", "new", None], "firm": ["x"] * 4}
    low, *rest = model.predict(make(asked))
    assert low < rest[0] == rest[1] == rest[2]


@pytest.mark.parametrize(("n_levels", "n_leaves"), [(16, 16), (17, 1)])
def test_single_rows_keep_their_categories_among_few_levels(n_levels, n_leaves):
    X = pd.DataFrame({"x": [f"level {number}" for number in range(n_levels)]})
    assert DecisionTreeRegressor().fit(X, range(n_levels)).get_n_leaves() == n_leaves


@pytest.mark.parametrize("unused", [["a"] * 2, pd.Categorical([5, 5], ordered=True)], ids=str)
def test_onnx_still_takes_a_column_whose_categories_are_not_kept(unused):
    X = pd.DataFrame({"town": ["Oslo", "Lima"], "unused": unused})
    tree = DecisionTreeRegressor().fit(X, [1, 2])
    session = onnxruntime.InferenceSession(tree.to_onnx().SerializeToString())
    inputs = {name: X[[name]].to_numpy(float if X[name][0] == 5 else object) for name in X}
    assert_allclose(session.run(None, inputs)[0], [1, 2])


@pytest.mark.parametrize("first", [None, "z", 1.5])
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (RandomForestRegressor(1, bootstrap=False), [0, 2]),
        (GradientBoostingRegressor(n_estimators=1, learning_rate=1.0), [0, 4]),
    ],
    ids=["forest", "booster"],
)
def test_a_warm_start_can_take_up_an_unused_column(model, expected, first):
    model = clone(model).set_params(warm_start=True)
    model.fit(pd.DataFrame({"x": [0, 1], "note": first}), [0, 1])
    X = pd.DataFrame({"x": 0, "note": ["a", "z"]})
    assert_allclose(model.set_params(n_estimators=2).fit(X, [0, 4]).predict(X), expected)
