"""What `save` and pickle keep, and what `save` refuses."""

import collections
import copy
import datetime
import decimal
import enum
import fractions
import io
import os
import pickle
import signal
import uuid
import zipfile
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
import rboost
import sklearn
import sklearn.ensemble
import sklearn.tree
from isolation import run_isolated
from model_kinds import KINDS, fitted, make_rows, make_target, new_rows, outputs, trees_of
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")

X4 = np.arange(8.0).reshape(4, 2)


def saved_bytes(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


def reloaded(model):
    return rboost.load(io.BytesIO(saved_bytes(model)))


def described(value):
    """Equal only for values of the same type, dtype and content."""
    if isinstance(value, (list, tuple, np.ndarray)):
        return type(value), getattr(value, "dtype", None), [described(item) for item in value]
    if isinstance(value, dict):
        return type(value), [described(item) for item in value.items()]
    return type(value), repr(value)


@pytest.mark.parametrize("copied", [reloaded, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize("on_frame", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_comes_back_whole(kind, on_frame, copied):
    model, X = fitted(kind, on_frame), new_rows(200, on_frame)
    again = copied(model)
    assert type(again) is type(model)
    assert described(again.get_params()) == described(model.get_params())
    assert vars(again).keys() == vars(model).keys()
    for name in (name for name in vars(model) if name.endswith("_")):
        assert described(getattr(again, name)) == described(getattr(model, name))
    assert_array_equal(outputs(again, X), outputs(model, X))
    assert_array_equal(again.predict(X), model.predict(X), strict=True)
    assert_array_equal(again.feature_importances_, model.feature_importances_)
    assert_equal(trees_of(again), trees_of(model))
    assert saved_bytes(again) == saved_bytes(model)


@pytest.mark.parametrize(
    "model",
    [
        rboost.RandomForestClassifier(class_weight="balanced", oob_score=True),
        rboost.AdaBoostClassifier(),
        rboost.GradientBoostingClassifier(subsample=0.7),
    ],
)
def test_a_loaded_model_trains_on(model):
    X = make_rows(200, 0)
    y = make_target(X, "classes")
    model = clone(model).set_params(n_estimators=30, warm_start=True, random_state=0).fit(X, y)
    again = reloaded(model)
    for own in (model, again):
        own.set_params(n_estimators=35).fit(X, y)
    assert_array_equal(again.predict_proba(X), model.predict_proba(X))


def objects(*values):
    return np.fromiter(values, object)


PARIS = zoneinfo.ZoneInfo("Europe/Paris")
LABELS = {
    **{name: np.array([0, 1]).astype(name) for name in ("?", "i1", "u8", ">i4", "e", "f", "g")},
    "huge": objects(2**70, 2**70 + 1),
    "unsigned": np.array([2**64 - 2, 2**64 - 1], np.uint64),
    "text": np.array(["", 'é\n"色']),
    "odd text": objects("a\0", "\ud800"),
    "numerals": ["1", "2.0"],
    "numpy text": objects(np.str_("a"), np.str_("b")),
    "variable text": np.array(["a", "bb"], "T"),
    "byte array": np.array([b"\xff", b"a\0b"]),
    "bytes": objects(b"", b"\xff\0"),
    "tuples": objects((1, "a"), (2, (np.float32(0.1), None))),
    "decimals": objects(decimal.Decimal("1.10"), decimal.Decimal("2E+3")),
    "fractions": objects(fractions.Fraction(1, 3), fractions.Fraction(1, 2)),
    "uuids": objects(uuid.UUID(int=1), uuid.UUID(int=2)),
    "datetime64": np.array(["2020-01-01", "2021-01-01"], "M8[ns]"),
    "timedelta64": np.array([1, 2], "m8[D]"),
    "dates": objects(datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)),
    "zoned": objects(
        datetime.datetime(2020, 10, 25, 2, 30, tzinfo=PARIS, fold=1),
        datetime.datetime(2021, 1, 1, tzinfo=datetime.UTC),
    ),
    "times": objects(datetime.time(1, 2, 3, 4), datetime.time(5)),
    "durations": objects(datetime.timedelta(-1, 2, 3), datetime.timedelta(4)),
    "intervals": pd.Series(pd.cut([1, 9], [0, 2.5, 10])),
    "timestamps": pd.Series(pd.to_datetime([1, 2], utc=True).tz_convert(PARIS), dtype="category"),
    "timedeltas": pd.Series(pd.to_timedelta([1, 2]), dtype="category"),
    "periods": pd.Series(pd.period_range("2020-01", periods=2, freq="M"), dtype="category"),
    "polars": pl.Series(["a", "b"], dtype=pl.Categorical),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_of_any_type(name):
    model = rboost.DecisionTreeClassifier().fit(X4[:2], LABELS[name])
    again = reloaded(model)
    assert described(again.classes_) == described(model.classes_)
    assert described(again.predict(X4)) == described(model.predict(X4))


@pytest.mark.parametrize(
    "categories",
    [
        ["", "nan", "1", "\ud800\0"],
        [1, "2", 1.5, "True"],
        [True, False, False, True],
        [2**70, 2**70 + 1, -1, 0],
        [0.1, np.inf, -np.inf, 5e-324],
        [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)],
    ],
)
def test_categories_and_column_labels_of_any_type(categories):
    frame = pd.DataFrame({"$type": pd.Series(categories, dtype=object), 3: 0.0, 2.5: 0, (1, 2): 0})
    model = rboost.DecisionTreeClassifier(categorical_features=[0]).fit(frame, [0, 1, 1, 0])
    again = reloaded(model)
    assert repr(again._fitted.schema) == repr(model._fitted.schema)
    assert again.predict(frame).tolist() == [0, 1, 1, 0]


FRAME = pd.DataFrame(X4, columns=["a", "b"])


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_features": 1, "max_samples": 1.0, "min_samples_leaf": fractions.Fraction(1, 8)},
        {"max_depth": np.int8(3), "ccp_alpha": np.float32(0.01), "bootstrap": np.True_},
        {"criterion": np.str_("gini"), "max_leaf_nodes": 10**30},
        {"class_weight": {0: 2, np.int64(1): np.float64(0.5)}},
        {"class_weight": [{False: 1.0, True: 3}]},
        {"class_weight": collections.Counter([0, 0, 1])},
        {"class_weight": collections.OrderedDict({1: 2, 0: 1})},
        {"monotonic_cst": (1, 0)},
        {"monotonic_cst": np.array([-1, 1], np.int8)},
        {"categorical_features": range(1)},
        {"categorical_features": np.array(["a"], object)},
        {"categorical_features": FRAME.columns[:1]},
        {"categorical_features": FRAME.columns.values},
        {"categorical_features": FRAME.dtypes == "float64"},
        {"categorical_features": pd.Series([1])},
        {"categorical_features": pl.Series("names", ["b"])},
        {"oob_score": balanced_accuracy_score},
    ],
    ids=lambda parameters: "-".join(parameters),
)
def test_parameters_of_any_type(parameters):
    model = rboost.RandomForestClassifier(30, random_state=0, **parameters).fit(FRAME, [0, 0, 1, 1])
    again = reloaded(model)
    assert described(again.get_params()) == described(model.get_params())
    assert_array_equal(clone(again).fit(FRAME, [0, 0, 1, 1]).apply(FRAME), model.apply(FRAME))


@pytest.mark.parametrize("wrapper", [np.random.RandomState, np.random.Generator])
@pytest.mark.parametrize("bits", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_a_random_generator_goes_on_where_it_was(wrapper, bits):
    random = wrapper(getattr(np.random, bits)(1))
    random.normal()
    again = reloaded(rboost.DecisionTreeRegressor(random_state=random).fit(X4, X4[:, 0]))
    assert type(again.random_state) is wrapper
    assert_array_equal(again.random_state.normal(size=5), random.normal(size=5))


def test_a_scikit_learn_tree_as_the_estimator():
    tree = sklearn.tree.ExtraTreeClassifier(max_depth=2, class_weight={0: 2})
    again = reloaded(rboost.BaggingClassifier(tree).fit(X4, [0, 0, 1, 1])).estimator
    assert (type(again), again.get_params()) == (type(tree), tree.get_params())


def test_a_member_and_a_truncated_booster():
    X = new_rows(50)
    member = fitted("forest").estimators_[2]
    for model in (member, fitted("samme").estimators_[1], fitted("gradient").truncated(2)):
        assert_array_equal(reloaded(model).predict_proba(X), model.predict_proba(X))


def test_metadata_requests_and_attributes_of_the_users_own():
    with sklearn.config_context(enable_metadata_routing=True):
        model = rboost.DecisionTreeRegressor().set_fit_request(sample_weight="exposure")
        model.fit(X4, X4[:, 0]).notes = {"$type": float("nan"), "run": 3}
        again = reloaded(model)
        assert clone(again).get_metadata_routing().fit.requests["sample_weight"] == "exposure"
    assert described(again.notes) == described(model.notes)


class OwnTree(rboost.DecisionTreeRegressor):
    pass


class Suit(enum.StrEnum):
    CLUBS = "clubs"
    HEARTS = "hearts"


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (rboost.BaggingRegressor(LinearRegression()), X4[:, 0], "not decision trees"),
        (rboost.AdaBoostRegressor(LinearRegression()), [1, 5, 2, 4], "not decision trees"),
        (rboost.GradientBoostingRegressor(init=LinearRegression()), X4[:, 0], "'init' holds"),
        (rboost.RandomForestRegressor(oob_score=lambda y, p: 0.0), X4[:, 0], "'oob_score' holds"),
        (rboost.DecisionTreeClassifier(), objects(*Suit, *Suit), "'classes' holds.*Suit"),
        (OwnTree(), X4[:, 0], "it is a .*OwnTree"),
    ],
)
def test_code_is_refused_with_a_pointer_to_pickle(model, y, cause, tmp_path):
    with pytest.raises(ValueError, match=f"{cause}.*Use pickle"):
        clone(model).fit(X4, y).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_an_unfitted_model_is_refused(tmp_path):
    with pytest.raises(NotFittedError):
        rboost.RandomForestClassifier().save(tmp_path / "model")


def test_a_chain_of_3000_levels():
    X, y = np.arange(3001.0).reshape(-1, 1), np.arange(3001) % 2
    assert_array_equal(reloaded(rboost.DecisionTreeClassifier().fit(X, y)).predict(X), y)


@pytest.mark.parametrize("target", ["binary", "classes", "value"])
def test_a_forest_takes_a_fifth_of_scikit_learns_pickle(target):
    X = make_rows(3000, 0).astype(np.float32)
    name = "RandomForestRegressor" if target == "value" else "RandomForestClassifier"
    ours, theirs = (
        getattr(library, name)(8, random_state=0).fit(X, make_target(X, target))
        for library in (rboost, sklearn.ensemble)
    )
    assert len(saved_bytes(ours)) <= len(pickle.dumps(theirs)) / 5


def test_a_newer_pickle_is_refused_before_its_trees_are_read(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("rboost._files.version.FORMAT_VERSION", 99)
        data = pickle.dumps(fitted("forest"))
    assert b"thresholds" in data
    with pytest.raises(ValueError, match=r"format 99.*Upgrade rboost"):
        pickle.loads(data.replace(b"thresholds", b"new_arrays"))


def test_copies_hold_no_trace_of_the_version():
    model = fitted("forest")
    for again in (copy.copy(model), copy.deepcopy(model)):
        assert vars(again).keys() == vars(model).keys()


def test_the_file_is_a_plain_zip_at_exactly_the_path(tmp_path):
    fitted("tree").save(str(tmp_path / "é model"))
    assert [path.name for path in tmp_path.iterdir()] == ["é model"]
    with zipfile.ZipFile(tmp_path / "é model") as archive:
        assert archive.testzip() is None
    assert rboost.load(tmp_path / "é model").get_n_leaves() == fitted("tree").get_n_leaves()


def test_paths_that_cannot_be_used_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.model'"):
        fitted("tree").save(tmp_path / "absent" / "model")
    with pytest.raises(OSError, match="not a regular file"):
        fitted("tree").save(tmp_path)
    with pytest.raises(FileNotFoundError):
        rboost.load(tmp_path / "absent")
    with pytest.raises(TypeError, match="a path or a binary file"):
        rboost.load(saved_bytes(fitted("tree")))


@posix_only
def test_saving_again_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    fitted("tree").save(real)
    real.chmod(0o600)
    link.symlink_to(real)
    fitted("forest").save(link)
    assert link.is_symlink()
    assert real.read_bytes() == saved_bytes(fitted("forest"))
    assert real.stat().st_mode & 0o777 == 0o600


@posix_only
def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    import resource

    path, new = tmp_path / "model", fitted("forest")
    fitted("tree").save(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved_bytes(new)) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            new.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == saved_bytes(fitted("tree"))


def die_while_saving(path):
    import resource

    model = rboost.load(path).set_params(max_depth=2)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    model.save(path)


@posix_only
def test_a_kill_while_writing_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "model"
    fitted("tree").save(path)
    run_isolated(die_while_saving, path, exit_code=-signal.SIGXFSZ)
    assert path.read_bytes() == saved_bytes(fitted("tree"))


@pytest.mark.parametrize("file", [None, io.StringIO("text")], ids=["None", "text"])
def test_what_is_no_binary_file_is_refused(file):
    for action in (fitted("tree").save, rboost.load):
        with pytest.raises(TypeError, match="a path or a binary file"):
            action(file)
