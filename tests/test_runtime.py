"""Threads, Ctrl-C, fork and the progress bar."""

import io
import multiprocessing
import os
import signal
import sys
import threading

import joblib
import numpy as np
import pytest
import rboost
from isolation import run_isolated
from numpy.testing import assert_array_equal
from rboost import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor, _runtime
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from tree_oracle import make_problem, outputs, with_missing

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")


@pytest.mark.parametrize(
    "model",
    [
        rboost.DecisionTreeClassifier(criterion="entropy"),
        rboost.DecisionTreeRegressor(max_features=2),
        rboost.RandomForestClassifier(5, oob_score=True, class_weight="balanced_subsample"),
        rboost.RandomForestRegressor(5, oob_score=True, min_samples_leaf=3),
        rboost.ExtraTreesRegressor(3, criterion="absolute_error", max_depth=6),
        rboost.BaggingClassifier(n_estimators=3, max_features=3, voting="hard"),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("make", [np.asarray, sparse.csr_array])
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_threads_never_change_a_bit(model, make):
    criterion = "gini" if hasattr(model, "predict_proba") else "squared_error"
    X, y, weights = make_problem(criterion, 12000)
    X = make(with_missing(np.maximum(X, 0), 0.05))

    def results(n_jobs):
        fitted = clone(model).set_params(n_jobs=n_jobs, random_state=0).fit(X, y, weights)
        found = [outputs(fitted, X), fitted.feature_importances_]
        if hasattr(fitted, "oob_score_"):
            found += [fitted.oob_score_, fitted.oob_permutation_importance(X, y)]
        return found

    for alone, shared in zip(results(1), results(3), strict=True):
        assert_array_equal(alone, shared)


@pytest.mark.parametrize(
    ("variables", "n_jobs", "expected"),
    [
        ({}, None, 8),
        ({}, -1, 8),
        ({}, -3, 6),
        ({}, -99, 1),
        ({}, 10**9, 32),
        ({"OMP_NUM_THREADS": "2,1"}, None, 2),
        ({"OMP_NUM_THREADS": "2"}, 5, 5),
        ({"OMP_NUM_THREADS": "2", "RAYON_NUM_THREADS": "3"}, -1, 3),
        ({"OMP_NUM_THREADS": "many", "RAYON_NUM_THREADS": "0"}, None, 8),
    ],
)
def test_the_number_of_threads(monkeypatch, variables, n_jobs, expected):
    monkeypatch.setattr(_runtime, "_cores", lambda: 8)
    for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        monkeypatch.setenv(name, variables.get(name, ""))
    assert _runtime.thread_count(n_jobs) == expected


def test_joblib_workers_give_the_same_bits():
    X, y, _ = make_problem("squared_error")
    forest = RandomForestRegressor(5, random_state=0)
    assert_array_equal(*(cross_val_predict(forest, X, y, n_jobs=n_jobs) for n_jobs in (1, 2)))


def chain(n_rows):
    """Alternating labels, of which each split peels off one: the work is quadratic."""
    return np.arange(float(n_rows))[:, None], np.arange(n_rows) % 2


def press_ctrl_c_during(call, *arguments):
    """The call would take hours, so that it returns shows both the signal and a free GIL."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call(*arguments)


def interrupt_a_fit(model, n_jobs):
    X, y = chain(10)
    before = model.set_params(n_jobs=n_jobs).fit(X, y + 5).predict_proba(X)
    press_ctrl_c_during(model.fit, *chain(2_000_000))
    assert_array_equal(model.classes_, [5, 6])
    assert_array_equal(model.predict_proba(X), before)
    assert model.fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), RandomForestClassifier(4, bootstrap=False)], ids=str
)
def test_ctrl_c_stops_a_fit_within_a_tree_and_keeps_the_earlier_one(model, n_jobs):
    run_isolated(interrupt_a_fit, model, n_jobs)


def interrupt_a_histogram_fit(n_jobs, early_stopping):
    X, y = chain(200_000)
    model = rboost.HistGradientBoostingClassifier(max_iter=2, n_jobs=n_jobs)
    before = model.fit(X, y + 5).predict_proba(X)
    model.set_params(max_iter=10**6, n_iter_no_change=10**6, early_stopping=early_stopping)
    press_ctrl_c_during(model.fit, X, y)
    assert_array_equal(model.classes_, [5, 6])
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize(("n_jobs", "early_stopping"), [(1, True), (2, False)])
def test_ctrl_c_stops_a_histogram_fit_and_keeps_the_earlier_one(n_jobs, early_stopping):
    run_isolated(interrupt_a_histogram_fit, n_jobs, early_stopping)


def interrupt_a_prediction(n_jobs):
    X, y = chain(2000)
    forest = RandomForestClassifier(20, bootstrap=False, n_jobs=n_jobs).fit(X, y)
    deepest = X[forest.decision_path(X)[0].sum(axis=1).argmax()]
    press_ctrl_c_during(forest.predict, np.broadcast_to(deepest, (30_000_000, 1)))
    assert forest.score(X, y) == 1


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_prediction(n_jobs):
    run_isolated(interrupt_a_prediction, n_jobs)


def predict_during_an_endless_fit():
    X, y, _ = make_problem("gini", 5000)
    forest = RandomForestClassifier(20, n_jobs=2).fit(X, y)
    expected = forest.predict_proba(X)
    endless = RandomForestClassifier(4, bootstrap=False, n_jobs=2)
    fitting = threading.Thread(target=endless.fit, args=chain(2_000_000), daemon=True)
    fitting.start()
    for _ in range(20):
        fitting.join(0.05)
        assert_array_equal(forest.predict_proba(X), expected)
    os._exit(0 if fitting.is_alive() else 1)


def test_a_prediction_does_not_wait_for_a_fit_in_another_thread():
    run_isolated(predict_during_an_endless_fit)


def fit_again_after_forks(generations, expected=None):
    X, y, _ = make_problem("gini", 5000)
    shares = RandomForestClassifier(8, n_jobs=2, random_state=0).fit(X, y).predict_proba(X)
    if expected is not None:
        assert_array_equal(shares, expected)
    if generations:
        child = multiprocessing.get_context("fork").Process(
            target=fit_again_after_forks, args=(generations - 1, shares)
        )
        child.start()
        child.join()
        assert child.exitcode == 0


@posix_only
def test_a_forked_child_and_its_child_can_fit():
    run_isolated(fit_again_after_forks, 2)


@pytest.mark.parametrize(
    "model", [RandomForestClassifier(7), rboost.BaggingClassifier(GaussianNB(), 7)], ids=str
)
@pytest.mark.parametrize("verbose", [None, 0, 1])
def test_only_verbose_shows_a_bar_for_a_short_fit(model, verbose, capsys):
    clone(model).set_params(verbose=verbose).fit(*chain(10))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "7/7" in printed.err if verbose else printed.err == ""


@pytest.mark.parametrize(
    ("verbose", "is_terminal", "shown"),
    [(None, True, True), (None, False, False), (0, True, False)],
)
def test_a_long_fit_shows_a_bar_to_a_terminal(verbose, is_terminal, shown, capsys, monkeypatch):
    monkeypatch.setattr(_runtime, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    RandomForestClassifier(7, verbose=verbose).fit(*chain(10))
    assert ("7/7" in capsys.readouterr().err) == shown


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(3),
        rboost.BaggingClassifier(GaussianNB(), 3),
        rboost.AdaBoostClassifier(n_estimators=3),
        rboost.GradientBoostingClassifier(n_estimators=3),
        rboost.VotingClassifier([("bayes", GaussianNB())]),
        rboost.StackingClassifier([("bayes", GaussianNB())]),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("verbose", [1, 100])
@pytest.mark.parametrize("is_closed", [False, True])
def test_a_verbose_fit_needs_no_console(model, verbose, is_closed, monkeypatch):
    X, y, _ = make_problem("gini", 200)
    model = clone(model).set_params(verbose=verbose)
    with io.StringIO() as closed:
        pass
    monkeypatch.setattr(sys, "stderr", closed if is_closed else None)
    monkeypatch.setattr(sys, "stdout", None)
    assert model.fit(X, y).predict(X).shape == y.shape


@pytest.mark.parametrize(
    ("config", "n_jobs", "expected"),
    [
        ({}, None, 8),
        ({"n_jobs": 1}, None, 1),
        ({"n_jobs": 3, "backend": "threading"}, None, 3),
        ({"n_jobs": -2}, None, 7),
        ({"n_jobs": 1}, 2, 2),
        ({"prefer": "threads"}, None, 8),
        ({"require": "sharedmem"}, None, 8),
    ],
)
def test_joblibs_config_sets_the_default_threads(config, n_jobs, expected, monkeypatch):
    monkeypatch.setattr(_runtime, "_cores", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    with joblib.parallel_config(**config):
        assert _runtime.thread_count(n_jobs) == expected


def test_progress_is_reported_while_trees_grow_and_on_the_calling_thread(monkeypatch):
    class SeenEnough(Exception):
        pass

    def watch(progress, done):
        assert threading.current_thread() is threading.main_thread()
        if 0 < done < 100_000:
            raise SeenEnough

    monkeypatch.setattr(_runtime.Progress, "__call__", watch)
    with pytest.raises(SeenEnough):
        RandomForestClassifier(100_000, max_depth=1, n_jobs=2).fit(*chain(5000))
