"""Files and pickles of every format version, which each later release must open unchanged."""

import json
import pickle
from pathlib import Path

import category_kinds
import numpy as np
import pandas as pd
import pickled_kinds
import pytest
import rboost
from model_kinds import KINDS, outputs
from numpy.testing import assert_allclose
from rboost._files.version import FORMAT_VERSION
from sklearn.base import is_classifier

SAVED = Path(__file__).parent / "saved"


def saved(*patterns):
    paths = sorted(path for pattern in patterns for path in SAVED.glob(pattern))
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}-{path.name}"
    )


@saved("v?/*.rboost")
def test_a_saved_file_predicts_as_it_did(path):
    rows = pd.DataFrame(json.loads(path.with_name("rows.json").read_text()))
    expected = json.loads(path.with_suffix(".json").read_text())
    model = rboost.load(path)
    assert type(model).__name__ == expected["class"]
    assert_allclose(outputs(model, rows), expected["outputs"], rtol=1e-12, atol=1e-12)
    if is_classifier(model):
        assert model.predict(rows).tolist() == expected["predict"]


@saved("v?-categories/*.rboost", "v?-categories/*.pickle")
@pytest.mark.parametrize("pickled_again", [False, True])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_with_every_kind_of_category_opens_whole(path, pickled_again):
    model = rboost.load(path) if path.suffix == ".rboost" else pickle.loads(path.read_bytes())
    if pickled_again:
        model = pickle.loads(pickle.dumps(model))
    assert repr(model) == repr(category_kinds.PICKLED[path.stem])
    found = category_kinds.describe(model)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        if np.asarray(expected).dtype.kind == "f":
            assert_allclose(found[name], expected, rtol=1e-12, atol=1e-12, err_msg=name)
        else:
            assert found[name] == expected, name


@saved("pickles-v?/*.pickle")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickle_of_what_no_file_can_hold_predicts_as_it_did(path):
    model = pickle.loads(path.read_bytes())
    expected = json.loads(path.with_suffix(".json").read_text())
    for opened in (model, pickle.loads(pickle.dumps(model))):
        assert_allclose(pickled_kinds.outputs(opened), expected, rtol=1e-12, atol=1e-12)
        assert {name for name in vars(opened) if name.startswith("_")} == {"_fitted"}


def test_the_current_format_has_a_file_of_every_kind():
    assert {path.stem for path in SAVED.glob(f"v{FORMAT_VERSION}/*.rboost")} == set(KINDS)
