"""A pickle holds a model file's content behind `rboost.restore`, and whatever needs code."""

import copy
import io
import json
import pickle
import pickletools
import re
import threading
import zipfile
from pathlib import Path

import category_kinds
import joblib
import model_kinds
import numpy as np
import pickled_kinds
import pytest
import rboost
import sklearn
from numpy.testing import assert_array_equal
from pickled_kinds import ROWS
from rboost._files.fields import Record
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

Y = ROWS["a"].to_numpy()


def pickled(model):
    return pickle.loads(pickle.dumps(model))


def through_joblib(model):
    joblib.dump(model, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


def private_words(model):
    """Private modules of ours, and private attributes, in the model's pickle."""
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(model)) if type(word) is str}
    private = {word for word in words if re.match(r"_|rboost.*\._", word)}
    # These belong to numpy's arrays, and to scikit-learn's estimators and its `Bunch`.
    return private - {
        "_reconstruct",
        "_frombuffer",
        "_sklearn_version",
        "_label_binarizer",
        "_deprecated_key_to_warnings",
    }


@pytest.mark.parametrize("kind", model_kinds.KINDS)
def test_a_pickle_has_the_keys_of_the_file_and_nothing_private(kind):
    model = model_kinds.fitted(kind, True)
    model.save(file := io.BytesIO())
    document = json.loads(zipfile.ZipFile(file).read("rboost/model.json"))
    function, (name, _), content, *_ = model.__reduce__()
    assert (function, name) == (rboost.restore, document.pop("$type"))
    assert content.keys() - {"version", "written_by"} == document.keys()
    assert not private_words(model) | private_words(clone(model))


@pytest.mark.parametrize("copied", [pickled, through_joblib, copy.copy, copy.deepcopy])
@pytest.mark.parametrize("kind", pickled_kinds.KINDS)
def test_what_no_file_can_hold_comes_back_whole(kind, copied):
    model = pickled_kinds.fit(kind)
    again = copied(model)
    assert (repr(again), vars(again).keys()) == (repr(model), vars(model).keys())
    assert pickled_kinds.outputs(again) == pickled_kinds.outputs(model)
    assert not private_words(again)
    with pytest.raises(ValueError, match="feature names"):
        again.predict(ROWS[["c", "b", "a"]])


def test_every_key_of_the_format_is_documented():
    page = (Path(__file__).parents[1] / "docs" / "file-format.md").read_text(encoding="utf-8")

    def keys(field):
        if isinstance(field, Record):
            for key, (_, inner) in field.fields.items():
                yield from (key, *keys(inner))
        elif field.inner is not None:
            yield from keys(field.inner)

    exported = [*vars(rboost).values(), *vars(rboost.labels).values()]
    formats = [kind._fitted_format for kind in exported if hasattr(kind, "_fitted_format")]
    declared = {key for record in formats for key in keys(record)}
    assert "weights_checksum" in declared
    assert {key for key in declared if f"`{key}`" not in page} == set()


class Locked(rboost.RandomForestRegressor):
    """Pickles as Python's manual shows for an object with a part that cannot be pickled."""

    def __init__(self, size=2):
        super().__init__(size, random_state=0)
        self.size, self._lock, self.callback = size, threading.Lock(), self.predict

    def __getstate__(self):
        state = self.__dict__.copy()
        del state["_lock"]
        return state

    def __setstate__(self, state):
        self.__dict__.update(state, _lock=threading.Lock())


@pytest.mark.parametrize("copied", [pickled, through_joblib, copy.deepcopy])
def test_a_subclass_with_its_own_state_and_a_reference_to_itself(copied):
    model = Locked(3).fit(ROWS, Y)
    again = copied(model)
    assert (type(again), again.size, again.callback.__self__) == (Locked, 3, again)
    assert again._lock is not model._lock
    assert_array_equal(again.predict(ROWS), model.predict(ROWS))
    assert not private_words(model)


def test_an_old_pickle_of_a_subclass_that_sets_its_own_state(monkeypatch):
    data = (Path(__file__).parent / "saved" / "v1-categories" / "forest.pickle").read_bytes()
    expected = category_kinds.describe(pickle.loads(data))
    monkeypatch.setattr(rboost.RandomForestClassifier, "__setstate__", Locked.__setstate__)
    assert category_kinds.describe(pickle.loads(data)) == expected


def test_a_fitted_attribute_that_the_user_changed_is_kept():
    model = rboost.DecisionTreeClassifier().fit(ROWS, Y > 0)
    model.classes_ = np.array(["low", "high"])
    assert pickled(model).classes_.tolist() == ["low", "high"]


def test_what_scikit_learn_keeps_on_an_estimator_is_kept():
    with sklearn.config_context(enable_metadata_routing=True):
        tree = rboost.DecisionTreeRegressor().set_fit_request(sample_weight="exposure")
        vote = rboost.VotingRegressor([("tree", tree)]).set_output(transform="pandas")
        again = pickled(vote).fit(ROWS, Y, exposure=np.ones(len(Y)))
    assert list(again.transform(ROWS).columns) == ["votingregressor_tree"]
    assert not private_words(vote) & {"_metadata_request", "_sklearn_output_config"}


def test_a_scikit_learn_tree_as_init_is_not_saved_without_its_nodes():
    model = rboost.GradientBoostingRegressor(n_estimators=2, init=DecisionTreeRegressor())
    with pytest.raises(ValueError, match=r"'init' holds.*Use pickle"):
        model.fit(ROWS, Y).save(io.BytesIO())
    model.set_params(init=rboost.DecisionTreeRegressor(max_depth=1)).fit(ROWS, Y)
    model.save(file := io.BytesIO())
    assert_array_equal(rboost.load(file).predict(ROWS), model.predict(ROWS))
