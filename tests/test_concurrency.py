"""Python threads that share models and data. On a free-threaded build they truly run at once."""

import io
import pickle
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rboost
from model_kinds import KINDS, as_frame, fitted, make_rows, make_target, new_rows, outputs
from numpy.testing import assert_array_equal
from sklearn.base import clone

N_THREADS = 6
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
each_kind = pytest.mark.parametrize("kind", KINDS)
each_container = pytest.mark.parametrize("on_frame", [False, True], ids=["array", "frame"])


@pytest.fixture(autouse=True)
def stays_without_the_gil():
    """Any late import could turn it on, and the threads would then take turns."""
    yield
    assert sys._is_gil_enabled() != FREE_THREADED


def at_once(work):
    """The results of `work(number)` on threads that all start together."""
    barrier = threading.Barrier(N_THREADS)

    def start(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(N_THREADS) as pool:
        return list(pool.map(start, range(N_THREADS)))


def shap_values(model, rows):
    """A classifier of several outputs has an explanation for each."""
    explained = model.explain(rows)
    parts = explained if isinstance(explained, list) else [explained]
    return np.concatenate([part.values for part in parts], axis=-1)


def reloaded(model):
    model.save(file := io.BytesIO())
    return rboost.load(file)


@pytest.mark.skipif(not FREE_THREADED, reason="needs a free-threaded build")
def test_importing_rboost_leaves_the_gil_off():
    program = "import sys, rboost; print(sys._is_gil_enabled())"
    # -I, so that no PYTHON_GIL=0 forces the answer.
    assert subprocess.check_output([sys.executable, "-I", "-c", program], text=True) == "False\n"


@each_kind
@each_container
def test_fits_on_shared_rows_equal_a_fit_alone(kind, on_frame):
    alone, rows = fitted(kind, on_frame), new_rows(100, on_frame)
    codes = make_rows(300, 0)
    X, y = as_frame(codes) if on_frame else codes, make_target(codes, KINDS[kind][1])
    for model in at_once(lambda number: clone(alone).set_params(n_jobs=1 + number % 3).fit(X, y)):
        assert_array_equal(outputs(model, rows), outputs(alone, rows))


@each_kind
@each_container
def test_a_shared_model_answers_every_thread_as_it_would_alone(kind, on_frame):
    alone, rows = fitted(kind, on_frame), new_rows(600, on_frame)
    uses = [
        lambda model: outputs(model, rows),
        lambda model: outputs(model, rows[:1]),
        lambda model: model.feature_importances_,
        lambda model: outputs(pickle.loads(pickle.dumps(model)), rows),
        lambda model: outputs(reloaded(model), rows),
    ]
    if kind != "r2":
        uses.append(lambda model: shap_values(model, rows[:8]))
    expected = [use(alone) for use in uses]
    # A copy has compiled and cached nothing yet, so the threads race to do that too.
    shared = pickle.loads(pickle.dumps(alone))

    def use_in_turn(number):
        for index in np.roll(range(len(uses)), number // 2):
            assert_array_equal(uses[index](shared), expected[index])

    at_once(use_in_turn)
