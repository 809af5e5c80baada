"""What `load` and the engine's validator make of files and arrays that are not right."""

import io
import json
import pickle
import struct
import zipfile
import zlib

import numpy as np
import pytest
import rboost
from model_kinds import KINDS, fitted, new_rows
from rboost._core import Model

DOCUMENT, ARRAYS, MANIFEST = "rboost/model.json", "rboost/arrays.bin", "rboost/format.json"


@pytest.fixture(scope="module")
def good():
    file = io.BytesIO()
    fitted("samme", True, 40).save(file)
    return file.getvalue()


def load(data):
    return rboost.load(io.BytesIO(data))


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def with_document(data, text):
    """A file with another document, and checksums that agree with it."""
    members = members_of(data) | {DOCUMENT: text.encode()}
    manifest = json.loads(members[MANIFEST])
    manifest["crc32"][DOCUMENT] = zlib.crc32(members[DOCUMENT])
    return zipped(members | {MANIFEST: json.dumps(manifest)})


def test_every_truncation_is_refused(good):
    for size in range(40, len(good), 7):
        with pytest.raises(ValueError, match="truncated"):
            load(good[:size])
    with pytest.raises(ValueError, match="bytes after its end"):
        load(good + b"\0")


def test_no_changed_byte_changes_the_model(good):
    content = members_of(good)
    spans = [range(good.index(own), good.index(own) + len(own)) for own in content.values()]
    for position in range(len(good)):
        in_content = any(position in span for span in spans)
        if in_content and position % 13:
            continue
        altered = bytearray(good)
        altered[position] ^= 1 << position % 8
        try:
            model = load(altered)
        except ValueError as error:
            assert str(error).startswith("Cannot load")
        else:
            # Only fields of the zip that carry no meaning here, such as its dates.
            assert not in_content
            model.save(file := io.BytesIO())
            assert file.getvalue() == good


@pytest.mark.parametrize("name", [DOCUMENT, ARRAYS])
def test_a_member_edited_with_a_zip_tool_is_refused(good, name):
    members = members_of(good)
    assert load(zipped(members)).n_features_in_ == 6
    with pytest.raises(ValueError, match="does not match its checksum"):
        load(zipped(members | {name: members[name].replace(b"\0", b"\1").replace(b"red", b"rod")}))


def test_other_files_are_told_apart(tmp_path):
    for data in (b"", b"text", pickle.dumps(fitted("tree")), zipped({"a.npy": b"0" * 99})):
        (tmp_path / "other").write_bytes(data)
        with pytest.raises(ValueError, match=r"other'\. It is not an rboost model file"):
            rboost.load(tmp_path / "other")


def test_a_newer_file_is_refused_whatever_else_it_holds():
    manifest = json.dumps({"version": 99, "written_by": "7.0.0"})
    with pytest.raises(ValueError, match=r"rboost 7\.0\.0 in format 99.*Upgrade rboost"):
        load(zipped({"rboost/new.bin": b"", MANIFEST: manifest}))


def test_oversized_members_are_refused_unread(good, monkeypatch):
    with pytest.raises(ValueError, match="compressed"):
        load(zipped(members_of(good), zipfile.ZIP_DEFLATED))

    claims_more = bytearray(good)
    sizes = good.rindex(ARRAYS.encode(), 0) - 26  # in the zip's directory
    struct.pack_into("<II", claims_more, sizes, 2**32 - 2, 2**32 - 2)
    with pytest.raises(ValueError, match="oversized"):
        load(claims_more)

    monkeypatch.setattr("rboost._files.container.LARGEST_DOCUMENT", 100)
    with pytest.raises(ValueError, match="oversized"):
        load(good)
    with pytest.raises(ValueError, match="the limit is 100"):
        fitted("tree").save(io.BytesIO())


def array(dtype, shape, offset=0):
    return {"$type": "array", "at": [dtype, shape, offset]}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (array("<f8", [10**6, 10**6]), "oversized"),
        (array("<f8", [-1]), "invalid shape"),
        (array("|O", [1]), "unsupported type"),
        (array("<U0", [10**12]), "unsupported type"),
        ([array("<f8", [2]), array("<f8", [2], 8)], "overlaps"),
        ({"$type": "pathlib.Path", "text": "."}, "does not know"),
        ({"$type": "function", "metric": "__dir__"}, "not a function of sklearn.metrics"),
        (
            {"$type": "tuple", "items": {"$type": "range", "start": 0, "stop": 10**12, "step": 1}},
            "not a list",
        ),
        (
            {"$type": "numpy.Generator", "state": {"bit_generator": "seed", "state": {}}},
            "not one of numpy's",
        ),
        (
            {
                "$type": "numpy.Generator",
                "state": {"bit_generator": "MT19937", "state": {"pos": 10**6}},
            },
            "invalid state",
        ),
        (
            {"$type": "rboost.DecisionTreeRegressor", "parameters": {}, "attributes": {}},
            "no fitted",
        ),
        ([], "no fitted model"),
    ],
)
def test_documents_that_save_never_writes(good, document, cause):
    with pytest.raises(ValueError, match=cause):
        load(with_document(good, json.dumps(document)))


def test_endless_nesting(good):
    with pytest.raises(ValueError, match="damaged"):
        load(with_document(good, "[" * 10**6))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: model["schema"].update(n_features=5), "features do not match"),
        (lambda model: model["schema"]["special"][0].update(index=6), "features do not match"),
        (lambda model: model["classes"][0]["at"][1].__setitem__(0, 3), "classes do not match"),
        (lambda model: model.update(model=None), "lacks its trees"),
        (lambda model: model.pop("history"), "lacks.*'history'"),
        (lambda model: model["phases"][0].update(colour=1), "should not have.*'colour'"),
        (lambda model: model["schema"].update(labels="abcdef"), "a str in place of a list"),
        (lambda model: model["attributes"].update(predict=1), "not a fitted attribute"),
        (lambda model: model["parameters"].update(colour=1), "colour"),
    ],
)
def test_parts_that_disagree(good, change, cause):
    document = json.loads(members_of(good)[DOCUMENT])
    change(document)
    with pytest.raises(ValueError, match=cause):
        load(with_document(good, json.dumps(document)))


def corrupt(arrays, random):
    """Changes one array: a value or a bit, its order, its length, its type or its presence."""
    name = random.choice(sorted(arrays))
    values = arrays[name].copy().ravel()
    how = random.randint(10) if len(values) else random.randint(7, 10)
    at, other = random.randint(max(1, len(values)), size=2)
    if how <= 1:
        if values.dtype.kind == "f":
            values[at] = random.choice([np.nan, np.inf, -np.inf, 0, -1, np.finfo(values.dtype).max])
        else:
            edges = np.array([0, 1, 2, -1, -2, 127, 2**15, 2**31 - 1, len(values)])
            values[at] = random.choice(edges).astype(values.dtype)
    elif how == 2:
        values[at : at + 1] += np.array(random.choice([-1, 1])).astype(values.dtype)
    elif how == 3:
        raw = values.view(np.uint8)
        raw[random.randint(len(raw))] ^= 1 << random.randint(8)
    elif how == 4:
        values[[at, other]] = values[[other, at]]
    elif how == 5:
        values[at:] = values[other]
    elif how == 6:
        values = np.delete(values, at) if other % 2 else values[:at]
    elif how == 7:
        values = np.insert(values, at, 1)
    elif how == 8:
        values = values.astype(random.choice(["u1", "u2", "u4", "u8", "i8", "f4", "f8"]))
        values[at : at + other % 2] = np.array(-1).astype(values.dtype)
    else:
        del arrays[name]
        return name
    arrays[name] = values.reshape(arrays[name].shape) if how < 6 else values
    return name


def use_in_every_way(model, X):
    """Whatever the validator lets through must be safe to use. Only ValueError may come of it."""
    for index in range(model.n_trees):
        tree = model.tree_arrays(index)
        splits = np.flatnonzero(tree["children_left"] >= 0)
        children = np.concatenate([tree["children_left"][splits], tree["children_right"][splits]])
        assert sorted(children) == list(range(1, len(tree["feature"])))
        assert (children > np.tile(splits, 2)).all()
        assert (tree["feature"][splits] < model.n_features).all()
    X = np.resize(X, (len(X), model.n_features))
    assert (model.apply(X, 1) < model.node_counts).all()
    for rows in (X, X[:1], X.astype(np.float32)):
        assert model.scores(rows, 1).shape == (len(rows), model.n_outputs)
    assert model.predict_class(X, 1).max() < model.predict(X, 1).shape[1]
    model.round_scores(X, 0, model.n_rounds, 1)
    model.decision_path(X, 1)
    model.importances(1)
    model.member(0).predict(X, 1)
    model.truncated(1).predict(X, 1)
    if model.combine != "median":
        model.shap(X[:3], 1)
    assert Model.from_arrays(model.to_arrays()).n_trees == model.n_trees


@pytest.mark.parametrize("kind", KINDS)
def test_corrupted_arrays_are_refused_or_harmless(kind):
    sound, X = fitted(kind, True, 60)._fitted.model.to_arrays(), new_rows(70)
    refused = 0
    for seed in range(250):
        random, arrays = np.random.RandomState(seed), dict(sound)
        with np.errstate(all="ignore"):
            changed = [corrupt(arrays, random) for _ in range(1 + seed % 3 // 2)]
        try:
            model = Model.from_arrays(arrays)
        except ValueError:
            refused += 1
            continue
        if model.n_features * model.n_outputs < 10_000:
            try:
                use_in_every_way(model, X)
            except BaseException as error:
                error.add_note(f"seed {seed} changed {changed}")
                raise
    assert 50 < refused < 250
