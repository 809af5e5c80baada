"""Dask: two workers against two threads, the cost at 100 workers, and the accuracy of shares."""

import math
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from statistics import fmean
from typing import Any

from sklearn.metrics import roc_auc_score

from benches import workloads
from benches.bench import Bench
from benches.data import Data
from benches.isolation import attempt, isolated
from benches.measurement import Measurement, seconds_of
from benches.report import format_bytes, format_seconds
from benches.table import Row
from benches.targets import Target

LOCAL = "rboost, 2 local threads"
WORKLOAD = "synthetic"
LEAST_SECONDS = 30
SAMPLE_TREES = 20

MANY_WORKERS = 100
BYTES_PER_SECOND = 1.25e9

SHARES = (1, 2, 4, 8, 16)
SEEDS = range(3)
ACCURACY_SETTINGS = {"covertype": {}, "credit-nan": {"min_samples_leaf": 20}}


def run(bench: Bench) -> None:
    """Time a long fit, and score forests grown on shares of the rows."""
    _compare_speed(bench)
    _compare_accuracy(bench)


def _compare_speed(bench: Bench) -> None:
    title = "Forest fit on two one-thread Dask workers"
    if not bench.selects(title, WORKLOAD, WORKLOAD):
        return
    data = workloads.load(WORKLOAD)
    costs = isolated(partial(_unit_costs, data), bench.options.timeout)
    if isinstance(costs, Measurement):
        bench.report.heading(title, f"Not measured: {costs.remark}.")
        return
    # A fifth more, so that the fit lasts long enough even if the sample ran slowly.
    n_trees = math.ceil(1.2 * LEAST_SECONDS * 2 / costs["grow"])

    def measure(name: str) -> Measurement:
        return bench.isolated(_time_locally if name == LOCAL else _time_on_cluster, data, n_trees)

    note = "The time runs from data in the client's memory to a merged model there."
    rows = [Row(WORKLOAD, f"{n_trees:,} trees", measure)]
    bench.compare(title, rows, [LOCAL], [Target(each=0.8, against=(LOCAL,))], note)
    _estimate_many_workers(bench, costs, n_trees)


def _estimate_many_workers(bench: Bench, costs: dict[str, float], n_trees: int) -> None:
    model_bytes = n_trees * costs["tree bytes"]
    steps = {
        f"Send the data ({format_bytes(costs['data bytes'])}) to every worker from one": (
            MANY_WORKERS * costs["data bytes"] / BYTES_PER_SECOND
        ),
        "Rank it, on all workers at once": costs["rank"],
        "Grow the trees": math.ceil(n_trees / MANY_WORKERS) * costs["grow"],
        "Pack them": math.ceil(n_trees / MANY_WORKERS) * costs["pack"],
        f"Send them ({format_bytes(model_bytes)}) to the client": model_bytes / BYTES_PER_SECOND,
        "Unpack and check them, on the client": n_trees * costs["unpack"],
    }
    bench.report.heading(
        f"The same fit on {MANY_WORKERS} one-thread workers, estimated",
        f"Scaled from {SAMPLE_TREES} trees on one thread here, for links of "
        f"{8 * BYTES_PER_SECOND / 1e9:g} Gbit/s, and without the scheduler's own work. Workers "
        "also fetch the data from each other, so the first step is an upper bound; the last two "
        "overlap with growing, and do not shrink with more workers.",
    )
    bench.report.header(["Step", "Time"])
    for step, seconds in steps.items():
        bench.report.row([step, format_seconds(seconds)])
    bench.report.line()


def _compare_accuracy(bench: Bench) -> None:
    title = "Test score by the number of shares"
    if not (names := [name for name in ACCURACY_SETTINGS if bench.selects(title, name, name)]):
        return
    note = f"100 trees, mean of {len(SEEDS)} seeds. AUC for two classes, else accuracy."
    bench.report.heading(title, note)
    bench.report.header(["Workload", "Local fit", *map(str, SHARES)])
    for name in names:
        result = attempt(partial(bench.isolated, _score_shares, name))
        cells = [f"{score:.4f}" for score in result.scores] or [result.remark] * (1 + len(SHARES))
        bench.report.row([name, *cells])
    bench.report.line()


def _forest(n_trees: int = 100, seed: int = 0, **parameters: Any) -> Any:
    from rboost import RandomForestClassifier

    return RandomForestClassifier(n_trees, random_state=seed, verbose=0, **parameters)


@contextmanager
def _cluster() -> Iterator[Any]:
    """`rboost.dask.fit` on two workers of one thread, which have done their imports."""
    from distributed import Client, LocalCluster
    from rboost.dask import fit

    address = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **address) as cluster, Client(cluster):
        fit(_forest(2), [[0], [1]], [0, 1])
        yield fit


def _unit_costs(data: Data) -> dict[str, float]:
    """Seconds on one thread, and bytes: for the data, or for each tree."""
    forest = _forest(SAMPLE_TREES, n_jobs=1)
    # The first fit also pays for imports.
    stump = _forest(1, n_jobs=1, max_depth=1).fit(data.X, data.y)
    rank = seconds_of(lambda: stump.fit(data.X, data.y))
    grow = seconds_of(lambda: forest.fit(data.X, data.y)) - rank
    packed = pickle.dumps(forest)
    return {
        "data bytes": data.X.nbytes + data.y.nbytes,
        "rank": rank,
        "grow": grow / SAMPLE_TREES,
        "pack": seconds_of(lambda: pickle.dumps(forest)) / SAMPLE_TREES,
        "unpack": seconds_of(lambda: pickle.loads(packed)) / SAMPLE_TREES,
        "tree bytes": len(packed) / SAMPLE_TREES,
    }


def _time_locally(data: Data, n_trees: int) -> Measurement:
    forest = _forest(n_trees, n_jobs=2)
    return Measurement(seconds_of(lambda: forest.fit(data.X, data.y)))


def _time_on_cluster(data: Data, n_trees: int) -> Measurement:
    forest = _forest(n_trees)
    with _cluster() as fit:
        return Measurement(seconds_of(lambda: fit(forest, data.X, data.y)))


def _score_shares(workload: str) -> Measurement:
    """The score of a local fit, then that of each number of shares."""
    import dask.array as da

    data = workloads.load(workload)
    forests = [_forest(seed=seed, **ACCURACY_SETTINGS[workload]) for seed in SEEDS]
    scores = [fmean(_score(forest.fit(data.X, data.y), data) for forest in forests)]
    rows = da.from_array(data.X, (10_000, -1))
    with _cluster() as fit:
        for n_shares in SHARES:
            fitted = (fit(forest, rows, data.y, n_shares=n_shares) for forest in forests)
            scores.append(fmean(_score(forest, data) for forest in fitted))
    return Measurement(scores=tuple(scores))


def _score(forest: Any, data: Data) -> float:
    if data.n_classes == 2:
        return float(roc_auc_score(data.y_test, forest.predict_proba(data.X_test)[:, 1]))
    return float(forest.score(data.X_test, data.y_test))
