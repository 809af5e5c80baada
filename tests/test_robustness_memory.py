"""Limits, impossible allocations, leaks, and other threads that meddle during a call."""

import contextlib
import gc
import pickle
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
import rboost
from isolation import run_isolated
from numpy.testing import assert_allclose, assert_array_equal
from rboost import DecisionTreeClassifier, RandomForestClassifier, RandomForestRegressor
from rboost._core import LIMITS
from scipy import sparse
from tree_oracle import make_problem, outputs

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
BOOSTERS = ["AdaBoostClassifier", "GradientBoostingClassifier", "HistGradientBoostingClassifier"]
ENSEMBLES = ["RandomForestClassifier", "BaggingClassifier", *BOOSTERS]
SMALL_X, SMALL_Y = np.arange(8.0).reshape(4, 2), [0, 0, 1, 1]


def cap_memory(extra_bytes):
    import resource

    # The threads reserve their stacks and arenas first, so that the cap is about the data.
    RandomForestClassifier(8, n_jobs=2).fit(*make_problem("gini", 5000)[:2])
    cap = psutil.Process().memory_info().vms + extra_bytes
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def with_rounds(name, count, **parameters):
    limit = "max_iter" if name.startswith("Hist") else "n_estimators"
    return getattr(rboost, name)(**{limit: count}, **parameters)


def zeros(*shape):
    """A huge array that takes no memory."""
    return np.broadcast_to(np.float32(0), shape)


def exceed_the_limits():
    cap_memory(2**29)
    too_many = {name: limit + 1 for name, limit in LIMITS.items()}
    classes = np.arange(too_many["classes"]).repeat(2)
    for name, X, y in [
        ("rows", zeros(too_many["rows"], 1), zeros(too_many["rows"])),
        ("columns", zeros(2, too_many["columns"]), [0, 1]),
        ("columns", sparse.csr_array((2, 2**40)), [0, 1]),
        ("classes", classes[:, None], classes),
    ]:
        for model in ["DecisionTreeClassifier", *ENSEMBLES]:
            with pytest.raises(ValueError, match=f"{name}.* limit .*{LIMITS[name]}"):
                getattr(rboost, model)().fit(X, y)


@linux_only
def test_input_past_a_limit_is_refused():
    run_isolated(exceed_the_limits)


def test_a_column_with_too_many_categories_is_refused(monkeypatch):
    monkeypatch.setitem(LIMITS, "categories", 3)
    with pytest.raises(ValueError, match=r"Column 1 .* 4 categories, and the limit is 3"):
        DecisionTreeClassifier(categorical_features=[1]).fit(SMALL_X, SMALL_Y)


def test_the_docs_state_the_engines_limits():
    page = (Path(__file__).parents[1] / "docs" / "input.md").read_text(encoding="utf-8")
    for name, limit in LIMITS.items():
        (row,) = (line for line in page.splitlines() if line.startswith(f"| {name.title()}"))
        assert f"({limit:,})" in row


def small_forest(**parameters):
    return RandomForestClassifier(n_jobs=2, **parameters).fit(SMALL_X, SMALL_Y)


def noise(n_rows):
    return np.random.default_rng(0).random((n_rows, 1)), np.random.default_rng(1).random(n_rows)


IMPOSSIBLE = {
    "ranks": lambda: RandomForestRegressor(n_jobs=2).fit(zeros(10**6, 10**5), zeros(10**6)),
    "sparse columns": lambda: RandomForestRegressor(n_jobs=2).fit(
        sparse.csr_array((4, LIMITS["columns"])), SMALL_Y
    ),
    "trees": lambda: small_forest(n_estimators=2 * 10**9),
    "trees past 64 bits": lambda: small_forest(n_estimators=10**30),
    "growing trees": lambda: RandomForestRegressor(2000, n_jobs=2).fit(*noise(50_000)),
    "draws": lambda: small_forest(max_samples=10**13),
    "probabilities": lambda: small_forest().predict_proba(zeros(10**9, 2)),
    "classes": lambda: small_forest().predict(zeros(10**9, 2)),
    "leaves": lambda: small_forest().apply(zeros(10**7, 2)),
    "paths": lambda: small_forest().decision_path(zeros(10**7, 2)),
    "class scores": lambda: rboost.GradientBoostingClassifier(n_jobs=2).fit(
        noise(200_000)[0], np.arange(200_000) % 50_000
    ),
    "out-of-bag votes": lambda: RandomForestClassifier(1, max_depth=1, oob_score=True).fit(
        noise(200_000)[0], np.arange(200_000) % 50_000
    ),
}


def ask_the_impossible(request):
    cap_memory(2**28)
    with pytest.raises((MemoryError, ValueError), match=r"allocate|limit"):
        IMPOSSIBLE[request]()
    assert small_forest(bootstrap=False).score(SMALL_X, SMALL_Y) == 1


@linux_only
@pytest.mark.parametrize("request_for", IMPOSSIBLE)
def test_an_impossible_allocation_raises_and_the_process_lives(request_for):
    run_isolated(ask_the_impossible, request_for)


def fit_a_huge_sparse_matrix():
    size, per_row, rng = 100_000, 50, np.random.default_rng(0)
    # Word frequencies fall off with rank, as in text.
    words = (size ** rng.random(size * per_row)).astype(np.int32)
    starts = np.arange(size + 1, dtype=np.int32) * per_row
    X = sparse.csr_array((rng.random(len(words), np.float32), words, starts), shape=(size, size))
    y = X[:, 20:40].sum(axis=1) > 1
    cap_memory(2**30)
    forest = RandomForestClassifier(2, bootstrap=False, n_jobs=2, random_state=0).fit(X, y)
    assert forest.score(X, y) == 1


@linux_only
def test_a_sparse_matrix_is_never_made_dense():
    run_isolated(fit_a_huge_sparse_matrix)


def fit_a_thousand_times(name):
    X, y, weights = make_problem("gini", 500)
    model = with_rounds(name, 2, n_jobs=2)

    def resident_after(n_fits):
        for _ in range(n_fits):
            copy = pickle.loads(pickle.dumps(model.fit(X.copy(), y, weights)))
            copy.predict_proba(X)
            np.ravel(copy.estimators_[0])[0].tree_.compute_node_depths()
        gc.collect()
        return psutil.Process().memory_info().rss

    settled = resident_after(200)
    # Leaking so much as the weights would add 4 MB.
    assert resident_after(1000) - settled < 2 * 2**20


@pytest.mark.parametrize("name", ["RandomForestClassifier", *BOOSTERS])
def test_a_thousand_fits_do_not_grow_the_process(name):
    run_isolated(fit_a_thousand_times, name)


@contextlib.contextmanager
def meanwhile(action):
    """Repeats `action` on another thread."""
    done = threading.Event()

    def repeat():
        while not done.is_set():
            action()

    sys.setswitchinterval(1e-4)
    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    yield
    assert thread.is_alive()
    done.set()
    thread.join()


def overwrite_the_input(name, is_sparse):
    X, y, weights = make_problem("gini", 3000)
    X = sparse.csr_array(X) if is_sparse else X
    rng, model = np.random.default_rng(0), with_rounds(name, 2, n_jobs=2)
    model.fit(X, y, weights)

    def scribble():
        values = X.data if is_sparse else X
        values[:] = rng.choice([rng.normal(size=2), [np.nan, 0]])[
            rng.integers(2, size=values.shape)
        ]
        values *= rng.random(values.shape)
        rng.shuffle(weights)
        if is_sparse:
            rng.shuffle(X.indices)

    n_answers = 0
    with meanwhile(scribble):
        for _ in range(30):
            # Any model of any mixture of the values is right, and so is a refusal.
            with contextlib.suppress(ValueError):
                model.fit(X, y, weights)
            with contextlib.suppress(ValueError):
                assert_allclose(model.predict_proba(X).sum(axis=1), 1)
                n_answers += 1
    assert n_answers > 0


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("name", ["RandomForestClassifier", *BOOSTERS])
def test_another_thread_may_overwrite_the_input(name, is_sparse):
    run_isolated(overwrite_the_input, name, is_sparse)


def refit_during_predictions(name):
    X, y, _ = make_problem("gini", 1000)
    model = with_rounds(name, 3, random_state=0)
    labelings = [y, np.where(y > 0, 7, 8)]
    allowed = [(outputs(model.fit(X, own), X), model.predict(X)) for own in labelings]
    with meanwhile(lambda: [model.fit(X, own) for own in labelings]):
        for _ in range(200):
            shares, labels = outputs(model, X), model.predict(X)
            assert_array_equal(shares, allowed[shares.shape[1] == 2][0])
            assert_array_equal(labels, allowed[int(labels.max() > 2)][1])


@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_prediction_during_a_refit_is_that_of_one_fit(name):
    run_isolated(refit_during_predictions, name)


def explain_a_deep_tree():
    X, y = sparse.eye_array(4000, format="csr"), np.arange(4000.0)
    tree = rboost.DecisionTreeRegressor(n_jobs=2).fit(X, y)
    assert tree.get_depth() == 3999
    cap_memory(2**30)
    found = tree.explain(X[::32])
    assert_allclose(found.values.sum(axis=1) + found.base_values, y[::32], atol=1e-7)


@linux_only
def test_a_deep_tree_is_explained_in_bounded_memory():
    run_isolated(explain_a_deep_tree)


def fit_many_levels_and_classes():
    shops = np.arange(200_000) % 100_000
    X, y = shops[:, np.newaxis], shops % 10_000
    cap_memory(2**29)
    tree = DecisionTreeClassifier(max_depth=3, categorical_features=[0]).fit(X, y)
    assert tree.get_n_leaves() >= 4


@linux_only
def test_many_levels_and_classes_take_memory_by_the_rows():
    run_isolated(fit_many_levels_and_classes)
