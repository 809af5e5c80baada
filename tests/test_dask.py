"""rboost.dask on a cluster of two worker processes, judged against local fits."""

import asyncio
import os
import pickle
import tracemalloc
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import rboost
import rboost.dask as rd
from distributed import Client, LocalCluster, get_worker
from numpy.testing import assert_allclose, assert_array_equal
from rboost._bagging import Plan
from rboost._runtime import Progress, thread_count
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MEMORY_LIMIT = 500_000_000
PATIENCE = 120

X, LABELS = make_classification(900, 8, n_informative=5, n_classes=3, class_sep=2, random_state=0)
VALUES = X[:, 0] + X[:, 1] ** 2
WEIGHTS = np.random.default_rng(0).uniform(0, 3, len(X))


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            memory_limit=MEMORY_LIMIT,
            host="127.0.0.1",
            dashboard_address=None,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def target_of(model):
    return LABELS if hasattr(model, "predict_proba") else VALUES


def assert_same_model(model, expected, X=X):
    if getattr(expected, "_model", None) is not None:
        np.testing.assert_equal(model._fitted.model.to_arrays(), expected._fitted.model.to_arrays())
        assert model._fitted.schema == expected._fitted.schema
    assert_array_equal(model.predict(X), expected.predict(X), strict=True)
    public = {name for name in vars(expected) if name.endswith("_")}
    assert {name for name in vars(model) if name.endswith("_")} == public
    for name in public & {"oob_score_", "oob_decision_function_", "oob_prediction_", "classes_"}:
        np.testing.assert_equal(getattr(model, name), getattr(expected, name))


def frame_of(parts):
    """A Dask frame with exactly these partitions, whose columns are not converted."""
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, parts)), meta=parts[0][:0], verify_meta=False)


def spy(dask_worker, die_at=None):
    """Makes a worker log the threads of each ranking and growing, and die at one of the latter."""
    rank, grow = dask_worker.unspied = Plan.rank, Plan.grow
    log = dask_worker.calls = {"rank": [], "grow": []}

    def logged_rank(plan, matrix, n_threads):
        log["rank"].append(n_threads)
        return rank(plan, matrix, n_threads)

    def logged_grow(plan, dataset, start, stop, n_threads, progress):
        log["grow"].append(n_threads)
        if len(log["grow"]) == die_at:
            os._exit(1)
        return grow(plan, dataset, start, stop, n_threads, progress)

    Plan.rank, Plan.grow = logged_rank, logged_grow


def stop_spying(dask_worker):
    Plan.rank, Plan.grow = dask_worker.unspied
    return dask_worker.calls


BAGS = [
    rboost.RandomForestClassifier(40, oob_score=True, class_weight="balanced"),
    rboost.RandomForestClassifier(3, voting="hard", max_samples=100),
    rboost.RandomForestRegressor(40, oob_score=True),
    rboost.ExtraTreesClassifier(7),
    rboost.ExtraTreesRegressor(1),
    rboost.BaggingClassifier(n_estimators=40, max_features=0.5, oob_score=True),
    rboost.BaggingRegressor(n_estimators=9, bootstrap_features=True),
]
FOREIGN_BAGS = [
    rboost.BaggingClassifier(LogisticRegression(), 30, max_features=0.5, oob_score=True),
    rboost.BaggingRegressor(Ridge(), 3),
]
BOOSTERS = [
    rboost.AdaBoostClassifier(n_estimators=8),
    rboost.GradientBoostingRegressor(n_estimators=8, subsample=0.5, n_iter_no_change=3),
    rboost.HistGradientBoostingRegressor(max_iter=8, subsample=0.5, early_stopping=True),
]


class TestDataInMemory:
    @pytest.mark.parametrize("model", BAGS + FOREIGN_BAGS + BOOSTERS, ids=repr)
    def test_equals_a_local_fit(self, client, model):
        model, y = clone(model).set_params(random_state=3), target_of(model)
        expected = clone(model).fit(X, y, sample_weight=WEIGHTS)
        assert rd.fit(model, X, y, sample_weight=WEIGHTS) is model
        assert_same_model(model, expected)

    @pytest.mark.parametrize("form", [sparse.csc_array, pd.DataFrame, np.asfortranarray])
    def test_takes_what_a_local_fit_takes(self, client, form):
        data, y = form(X), np.column_stack([LABELS, LABELS % 2])
        model = rboost.RandomForestClassifier(10, random_state=0)
        assert_same_model(rd.fit(clone(model), data, y, client), model.fit(data, y), data)

    @pytest.mark.parametrize("model", [BAGS[3], BOOSTERS[1]], ids=repr)
    def test_follows_the_callers_generator(self, client, model):
        generator, twin = np.random.RandomState(0), np.random.RandomState(0)
        y = target_of(model)
        fitted = rd.fit(clone(model).set_params(random_state=generator), X, y)
        assert_same_model(fitted, clone(model).set_params(random_state=twin).fit(X, y))
        assert fitted.random_state is generator
        assert generator.rand() == twin.rand()

    def test_a_warm_start_equals_one_longer_fit(self, client):
        model = rboost.RandomForestRegressor(5, warm_start=True, random_state=0).fit(X, VALUES)
        rd.fit(model.set_params(n_estimators=40, oob_score=True), X, VALUES)
        assert_same_model(model, clone(model).fit(X, VALUES))
        with pytest.warns(UserWarning, match="without increasing n_estimators"):
            assert len(rd.fit(model, X, VALUES)) == 40

    @pytest.mark.parametrize(("n_trees", "n_threads"), [(200, 1), (4, 1), (2, 2)])
    def test_each_worker_ranks_once_and_tasks_share_its_threads(self, client, n_trees, n_threads):
        client.run(spy)
        rd.fit(rboost.RandomForestClassifier(n_trees, n_jobs=7), X, LABELS)
        for calls in client.run(stop_spying).values():
            assert calls["rank"] == [2]
            assert set(calls["grow"]) == {n_threads}

    def test_any_other_model_has_a_whole_worker_and_its_warnings_arrive(self, client):
        class Probe(BaseEstimator):
            def fit(self, X, y, note):
                warnings.warn(note, RuntimeWarning, stacklevel=1)
                self.seen_ = (len(X), thread_count(None), get_worker().address)

        with pytest.warns(RuntimeWarning, match="from afar"):
            n_rows, n_threads, address = rd.fit(Probe(), X, LABELS, note="from afar").seen_
        assert (n_rows, n_threads) == (len(X), 2)
        assert address in client.nthreads()

    def test_a_booster_takes_validation_rows(self, client):
        model = rboost.GradientBoostingClassifier(n_iter_no_change=2, random_state=0)
        data, held_out = (X[:600], LABELS[:600]), {"X_val": X[600:], "y_val": LABELS[600:]}
        assert_same_model(rd.fit(clone(model), *data, **held_out), model.fit(*data, **held_out))

    def test_a_workers_error_arrives_and_leaves_the_model_as_it_was(self, client):
        model = rboost.RandomForestClassifier(10, random_state=0).fit(X, LABELS)
        with pytest.raises(ValueError, match="Complex"):
            rd.fit(model, X.astype(complex), LABELS)
        assert_same_model(model, clone(model).fit(X, LABELS))


class TestPartitionedData:
    @pytest.mark.parametrize("model", BAGS, ids=repr)
    def test_data_that_fits_a_worker_gives_the_local_model(self, client, model):
        model, y = clone(model).set_params(random_state=3), target_of(model)
        weights = np.where(np.arange(len(X)) < 250, 0, WEIGHTS)
        expected = clone(model).fit(X, y, weights)
        rd.fit(model, da.from_array(X, (250, 5)), da.from_array(y, 400), sample_weight=weights)
        assert_same_model(model, expected)
        np.testing.assert_equal(model.estimators_samples_, expected.estimators_samples_)

    def test_classes_and_categories_are_agreed_across_partitions(self, client):
        def part(colours, sizes, label):
            columns = {"colour": pd.Categorical(colours), "size": pd.Series(sizes, dtype=object)}
            return pd.concat([pd.DataFrame({**columns, "label": label})] * 20)

        parts = [
            part(["red", "teal"], [None, None], "warm"),
            part([], [], "none"),
            part(["blue", "amber"], ["S", "M"], "cold"),
            part(["green", None], ["L", "M"], "mild"),
        ]
        frame, whole = frame_of(parts), pd.concat(parts)
        features, rows = frame[["colour", "size"]], whole[["colour", "size"]]
        model = rboost.RandomForestClassifier(12, random_state=0)
        expected = clone(model).fit(rows, whole["label"])
        assert_same_model(rd.fit(model, features, frame["label"]), expected, rows)

        rd.fit(model, features, frame["label"], n_shares=3)
        assert model._fitted.schema == expected._fitted.schema
        assert model.classes_.tolist() == ["cold", "mild", "warm"]
        assert model.score(rows, whole["label"]) == 1

    def test_categories_are_counted_and_ordered_over_all_partitions(self, client):
        def part(number, sizes):
            shops = [f"shop {own}" for own in range(10)] + [f"key {number} {n}" for n in range(10)]
            size = pd.Categorical(sizes * 10, sizes, ordered=True)
            return pd.DataFrame({"shop": shops, "size": size, "y": np.arange(20.0) + number})

        parts = [part(0, ["M", "L"]), part(1, ["S", "M"])]
        frame, whole = frame_of(parts), pd.concat(parts)
        whole["size"] = pd.Categorical(whole["size"], ["S", "M", "L"], ordered=True)
        rows, model = whole[["shop", "size"]], rboost.RandomForestRegressor(4, random_state=0)
        expected = clone(model).fit(rows, whole["y"])
        assert_same_model(rd.fit(model, frame[["shop", "size"]], frame["y"]), expected, rows)
        shops, sizes = (column.categories for column in model._fitted.schema.special)
        assert (shops, sizes) == ([f"shop {own}" for own in range(10)], ["S", "M", "L"])

    def test_numbers_as_text_are_found_over_all_partitions(self, client):
        frame = frame_of([pd.DataFrame({"x": [text], "y": 0}) for text in ("1.5", "2.5", "?")])
        with pytest.raises(ValueError, match=r"Column 'x' .* because of '\?'"):
            rd.fit(rboost.RandomForestRegressor(2), frame[["x"]], frame["y"])

    def test_a_partition_of_numerals_adds_its_categories(self, client):
        rows, y = np.array([["1"], ["2"], ["a"], ["b"]], object), np.array([0, 1, 0, 1])
        model = rboost.ExtraTreesClassifier(2, random_state=0)
        rd.fit(model, da.from_array(rows, 2), y)
        assert_same_model(model, clone(model).fit(rows, y), rows)

    def test_sorted_rows_are_dealt_evenly_and_each_exactly_once(self, client):
        # Without a bootstrap a tree holds all of its share, so its nodes show what was dealt.
        y = np.repeat([0, 1, 2], [30, 17, 1])
        ids = np.arange(48.0)[:, np.newaxis]
        rows = da.from_array(ids, ((20, 0, 10, 17, 1), 1))
        model = rboost.RandomForestClassifier(4, bootstrap=False, random_state=0)
        roots = [tree.tree_ for tree in rd.fit(model, rows, y, n_shares=4)]
        counts = np.rint([root.value[0, 0] * root.n_node_samples[0] for root in roots])
        assert counts.sum(axis=0).tolist() == [30, 17, 1]
        assert counts.sum(axis=1).tolist() == [12] * 4
        assert np.ptp(counts, axis=0).max() == 1

        def dealt(seed):
            model = rboost.RandomForestRegressor(4, bootstrap=False, random_state=seed)
            rd.fit(model, rows, ids.ravel(), n_shares=4)
            return [sorted(set(tree.predict(ids))) for tree in model]

        shares = dealt(0)
        assert sorted(np.concatenate(shares)) == list(range(48))
        assert shares == dealt(0) != dealt(1)

    @pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
    def test_input_sorted_by_label_gives_an_accurate_model(self, client, form):
        order = LABELS[:600].argsort()
        rows = da.from_array(X[order], 100).map_blocks(form)
        model = rboost.RandomForestClassifier(30, random_state=0)
        local = clone(model).fit(X[:600], LABELS[:600]).score(X[600:], LABELS[600:])
        rd.fit(model, rows, LABELS[order], n_shares=3)
        assert model.score(X[600:], LABELS[600:]) > local - 0.04

    def test_weights_stay_with_their_rows(self, client):
        y = np.column_stack([np.where(WEIGHTS > 1, 5.0, -100), np.ones(len(X))])
        model = rboost.ExtraTreesRegressor(4)
        rd.fit(model, da.from_array(X, 200), y, sample_weight=WEIGHTS > 1, n_shares=4)
        assert_allclose(model.predict(X), [[5, 1]] * len(X))

    def test_labels_stay_with_their_rows_through_the_callers_shuffle(self, client):
        table = pd.DataFrame({"x": X[:, 0], "key": LABELS, "y": X[:, 0] > 0})
        frame = dd.from_pandas(table, npartitions=5).shuffle("key")
        model = rboost.RandomForestClassifier(4, max_depth=1, max_features=None, random_state=0)
        rd.fit(model, frame[["x"]], frame["y"], n_shares=2)
        assert model.score(table[["x"]], table["y"]) > 0.98

    def test_the_merged_model_is_an_ordinary_one(self, client, tmp_path):
        model = rboost.BaggingClassifier(n_estimators=6, max_features=3, warm_start=True)
        rows = da.from_array(X, 200)
        rd.fit(model, rows, LABELS, sample_weight=WEIGHTS, n_shares=3)
        first = model[0].predict(X[:, model.estimators_features_[0]])
        rd.fit(model.set_params(n_estimators=9), rows, LABELS, n_shares=2)
        model.set_params(n_estimators=10).fit(X, LABELS)
        assert_array_equal(model[0].predict(X[:, model.estimators_features_[0]]), first)
        members = zip(model, model.estimators_features_, strict=True)
        votes = [tree.predict_proba(X[:, features]) for tree, features in members]
        assert len(votes) == 10
        assert_allclose(model.predict_proba(X), np.mean(votes, axis=0))

        model.save(tmp_path / "model")
        for copy in (model, rboost.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
            assert not hasattr(copy, "estimators_samples_")
            with pytest.raises(ValueError, match="shares of partitioned data"):
                copy.oob_permutation_importance(X, LABELS)

    def test_data_larger_than_a_workers_memory(self, client):
        rows = da.random.default_rng(0).integers(0, 8, (1_300_000, 50), chunks=(20_000, 50))
        rows = rows.astype(np.float64)
        assert rows.nbytes > MEMORY_LIMIT
        workers = set(client.nthreads())
        model = rboost.RandomForestClassifier(24, max_depth=2, max_features=None, random_state=0)
        tracemalloc.start()
        try:
            rd.fit(model, rows, (rows[:, 7] > 3) & (rows[:, 20] > 1))
            _, peak_here = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        fresh = np.random.default_rng(1).integers(0, 8, (1000, 50))
        assert model.score(fresh, (fresh[:, 7] > 3) & (fresh[:, 20] > 1)) == 1
        assert set(client.nthreads()) == workers
        assert peak_here < rows.nbytes / 10


ROWS = da.from_array(X, 300)
FRAME = dd.from_pandas(pd.DataFrame(X), npartitions=3)
FOREST = rboost.RandomForestClassifier(4)


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (BOOSTERS[0], (ROWS, LABELS), {}, "AdaBoostClassifier cannot be fitted on partitioned"),
        (BOOSTERS[1], (FRAME, FRAME[0]), {}, "each round of a booster"),
        (FOREIGN_BAGS[0], (ROWS, LABELS), {}, "not decision trees"),
        (BAGS[0], (ROWS, LABELS), {"n_shares": 2}, "oob_score needs all the rows"),
        (FOREST, (ROWS, LABELS), {"n_shares": 5}, "n_estimators to at least 5"),
        (FOREST, (ROWS[:2], LABELS[:2]), {"n_shares": 3}, "only 2 rows"),
        (FOREST, (ROWS, LABELS), {"n_shares": 0}, "n_shares must be"),
        (FOREST, (X, LABELS), {"n_shares": 2}, "X is in memory"),
        (FOREST, (ROWS, LABELS), {"X_val": X}, "does not take X_val"),
        (FOREST, (ROWS, LABELS), {"sample_weight": -WEIGHTS}, "not negative"),
        (FOREST, (ROWS, LABELS), {"sample_weight": 0 * WEIGHTS}, "Every weight"),
        (FOREST, (ROWS, np.r_[LABELS[1:], np.nan]), {}, r"(?s)row 299.*In partition 2"),
        (FOREST, (ROWS, LABELS[1:]), {}, "900 rows, but y has 899"),
        (FOREST, (ROWS, None), {}, "requires y"),
        (FOREST, (ROWS[:0], LABELS[:0]), {}, "every partition is empty"),
        (FOREST, (ROWS[:, 0], LABELS), {}, "rows and columns"),
        (FOREST, (X, da.from_array(LABELS)), {}, "y is partitioned"),
        (FOREST, (FRAME, LABELS), {}, "y must be a Dask"),
        (FOREST, (FRAME, da.from_array(LABELS, 450)), {}, "3 partitions, but y has 2"),
        (FOREST, (FRAME, da.from_array(LABELS, 301)), {}, "not partitioned alike"),
        (
            FOREST,
            (da.from_array(np.array([[1], [2], ["?"]], object), 2), LABELS[:3]),
            {},
            "Column 0 .* text in some partitions",
        ),
        (rboost.RandomForestClassifier(0), (X, LABELS), {}, "n_estimators"),
        (FOREST, (X, LABELS), {"client": "cluster"}, "must be a distributed.Client"),
        (rboost.RandomForestClassifier, (X, LABELS), {}, "must be an estimator"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fit_is_refused_with_the_reason(client, model, data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rd.fit(model, *data, **options)
    assert not hasattr(model, "n_features_in_")


class TestPredictions:
    @pytest.mark.parametrize(
        "model",
        [
            rboost.DecisionTreeRegressor(),
            BAGS[3],
            *FOREIGN_BAGS,
            *BOOSTERS,
            rboost.VotingClassifier([("bag", BAGS[3]), ("line", LogisticRegression())]),
            rboost.StackingRegressor([("bag", BAGS[4]), ("line", Ridge())]),
            make_pipeline(StandardScaler(), BAGS[3]),
        ],
        ids=lambda model: type(model).__name__,
    )
    def test_equal_the_models_own(self, client, model):
        is_classifier = model.__sklearn_tags__().estimator_type == "classifier"
        model = clone(model).fit(X, np.array(["a", "bb", "c"])[LABELS] if is_classifier else VALUES)
        rows = da.from_array(X, ((400, 0, 500), (5, 3)))
        for method in (
            ("predict", "predict_proba") if hasattr(model, "predict_proba") else ("predict",)
        ):
            lazy, expected = getattr(rd, method)(model, rows), getattr(model, method)(X)
            assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
            if expected.dtype.kind == "f":
                assert_allclose(lazy.compute(), expected, rtol=1e-12)
            else:
                assert_array_equal(lazy.compute(), expected)

    def test_a_frame_keeps_its_index_and_names_the_classes(self, client):
        table = pd.DataFrame({"x": X[:, 0], "side": np.where(X[:, 1] > 0, "up", "down")})
        table.index += 1000
        model = clone(FOREST).fit(table, np.array(["a", "b", "c"])[LABELS])
        frame, table = dd.from_pandas(table, npartitions=3).query("index >= 1350"), table[350:]
        labels, shares = dask.compute(rd.predict(model, frame), rd.predict_proba(model, frame))
        assert labels.to_dict() == dict(zip(table.index, model.predict(table), strict=True))
        expected = pd.DataFrame(model.predict_proba(table), table.index, ["a", "b", "c"])
        pd.testing.assert_frame_equal(shares, expected)

    @pytest.mark.parametrize("rows", [ROWS, FRAME, FRAME.values, ROWS.map_blocks(sparse.csr_array)])
    def test_several_outputs(self, client, rows):
        model = clone(FOREST).fit(X, np.column_stack([LABELS, LABELS % 2]))
        assert_array_equal(rd.predict(model, rows).compute(), model.predict(X))
        shares = dask.compute(*rd.predict_proba(model, rows))
        np.testing.assert_equal(list(map(np.asarray, shares)), model.predict_proba(X))

    @pytest.mark.parametrize("dtype", [str, object, "category"])
    def test_text_labels_go_to_parquet(self, client, dtype, tmp_path):
        names = pd.Series(np.array(["a", "bb", "é"])[LABELS]).astype(dtype)
        model = clone(FOREST).fit(X, names)
        rows = dd.from_pandas(pd.DataFrame(X), npartitions=3).query("index >= 350")
        rd.predict(model, rows).to_frame("label").to_parquet(tmp_path)
        assert pd.read_parquet(tmp_path)["label"].tolist() == model.predict(X[350:]).tolist()

    @pytest.mark.parametrize(
        "model",
        [
            make_pipeline(StandardScaler(), rboost.RandomForestRegressor(3)),
            make_pipeline(StandardScaler(), rboost.RandomForestClassifier(3)),
            make_pipeline(StandardScaler(), Ridge()),
            GridSearchCV(make_pipeline(rboost.DecisionTreeRegressor()), {}, cv=2),
            MultiOutputRegressor(rboost.GradientBoostingRegressor(n_estimators=2)),
            OneVsRestClassifier(rboost.DecisionTreeClassifier(max_depth=2)),
        ],
        ids=lambda model: type(model).__name__,
    )
    def test_several_outputs_of_a_model_that_wraps_another(self, client, model):
        model = clone(model).fit(X, np.column_stack([LABELS == 0, X[:, 0] > 0]).astype(int))
        for rows in (ROWS, FRAME):
            assert_allclose(rd.predict(model, rows).compute(), model.predict(X))

    def test_are_lazy_and_keep_the_model_of_the_call(self, client):
        model = rboost.DecisionTreeRegressor().fit(X, VALUES)
        lazy, too_narrow = rd.predict(model, ROWS), rd.predict(model, ROWS[:, :3])
        model.fit(X, -VALUES)
        assert_allclose(lazy.compute(scheduler="sync"), VALUES)
        with pytest.raises(ValueError, match="3 features"):
            too_narrow.compute()

    @pytest.mark.parametrize("rows", [ROWS.rechunk({0: 30}), FRAME.repartition(npartitions=30)])
    def test_the_model_reaches_each_worker_once(self, client, rows):
        class Traveller(rboost.DecisionTreeRegressor):
            def __setstate__(self, state):
                vars(self).update(state, arrival=np.random.default_rng().random())

            def predict(self, X):
                return np.full(len(X), self.arrival)

        arrivals = rd.predict(Traveller().fit(X, VALUES), rows).compute()
        assert len(set(arrivals)) <= 2

    def test_bad_calls_are_refused_at_once(self):
        with pytest.raises(NotFittedError):
            rd.predict(FOREST, ROWS)
        model = rboost.DecisionTreeRegressor().fit(X, VALUES)
        with pytest.raises(AttributeError, match="no predict_proba"):
            rd.predict_proba(model, ROWS)
        with pytest.raises(TypeError, match="Dask array or data frame"):
            rd.predict(model, X)


class TestInterruptions:
    def test_the_progress_bar_counts_partitions_and_trees(self, client, capsys):
        rd.fit(rboost.RandomForestClassifier(12, verbose=1), ROWS, LABELS, n_shares=2)
        shown = capsys.readouterr().err
        assert "3/3" in shown
        assert "12/12" in shown
        rd.fit(rboost.RandomForestClassifier(12, verbose=0), X, LABELS)
        assert "12/12" not in capsys.readouterr().err

    @pytest.mark.parametrize(
        ("model", "form"),
        [
            (rboost.RandomForestRegressor(max_depth=8), np.asarray),
            (rboost.RandomForestRegressor(max_depth=8), da.asarray),
            (rboost.GradientBoostingRegressor(max_depth=8), np.asarray),
        ],
    )
    def test_ctrl_c_stops_the_workers(self, client, monkeypatch, model, form):
        def interrupt(progress, done):
            # No task of so long a fit finishes, so this is progress from inside one.
            if done > 1:
                raise KeyboardInterrupt

        monkeypatch.setattr(Progress, "__call__", interrupt)
        noise = np.random.default_rng(0).normal(size=(50_000, 9))
        with pytest.raises(KeyboardInterrupt):
            rd.fit(model.set_params(n_estimators=300_000), form(noise[:, 1:]), noise[:, 0])
        assert not hasattr(model, "n_features_in_")

        async def wait_until_idle(dask_worker):
            while dask_worker.state.tasks:
                await asyncio.sleep(0.02)

        client.run(wait_until_idle, callback_timeout=PATIENCE)

    @pytest.mark.parametrize(("rows", "options"), [(X, {}), (ROWS, {"n_shares": 8})])
    def test_a_worker_killed_mid_fit_changes_nothing(self, client, rows, options):
        model = rboost.RandomForestClassifier(60, oob_score=not options, random_state=0)
        expected = rd.fit(clone(model), rows, LABELS, **options)
        victim = min(client.nthreads())
        client.run(spy, die_at=2, workers=[victim])
        rd.fit(model, rows, LABELS, **options)
        assert victim not in client.nthreads()
        assert_same_model(model, expected)
        client.wait_for_workers(2, timeout=PATIENCE)
