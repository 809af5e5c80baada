"""Histogram gradient boosting beside LightGBM, XGBoost and scikit-learn, and on two threads."""

from dataclasses import replace
from functools import lru_cache, partial

from sklearn.dummy import DummyClassifier, DummyRegressor

from benches import jobs, workloads
from benches.accuracy import columns, tables
from benches.bench import Bench
from benches.data import Data
from benches.measurement import Measurement, Unavailable
from benches.table import Row
from benches.targets import Target
from benches.task import Task

PEERS = ("lightgbm", "xgboost", "sklearn")
ONE_THREAD = "rboost, 1 thread"
ROUNDS = 100
GENERATED = ("20k-x-20", "synthetic", "friedman", "200k-x-28", "1m-x-28", "5m-x-10", "20k-x-1000")
# These are timed at two smaller numbers of rounds, so that their binning is not scaled with them.
LONG = ("mnist", "5m-x-10", "20k-x-1000", "tfidf-50k")
SAMPLED_ROUNDS = (3, 15)
# Fits on up to so many values are timed twice.
SMALL = 1_000_000
# For the 28 columns of "synthetic".
VARIANTS: dict[str, dict[str, object]] = {
    "half the rows": {"subsample": 0.5},
    "half the features": {"max_features": 0.5},
    "monotonic": {"monotonic_cst": [1, -1, 0, 0] * 7},
    "interaction groups": {"interaction_cst": [list(range(14)), list(range(14, 28))]},
    "255 leaves": {"max_leaf_nodes": 255},
}
NOTE = (
    "31 leaves, 255 bins and no early stopping. The score is the mean squared error or the Brier "
    "score; in a row with †n, it and the memory are those of n rounds."
)


@lru_cache(maxsize=1)
def _load(name: str) -> Data:
    if name not in tables.NAMES:
        return workloads.load(name)
    if not (path := tables.path_of(name)).exists():
        raise Unavailable(f"no {path.name}")
    # The peers take text only as categories, and not every character in a column's name.
    data = tables.load(name)
    data = columns.with_columns(
        data, columns.text_columns(data), lambda text: text.astype("category")
    )
    names = [f"x{index}" for index in range(data.X.shape[1])]
    return replace(
        data, X=data.X.set_axis(names, axis=1), X_test=data.X_test.set_axis(names, axis=1)
    )


def _fit(bench: Bench, task: Task, name: str) -> Measurement:
    data = _load(task.workload)
    if name == "constant":
        constant = (DummyClassifier() if data.n_classes else DummyRegressor()).fit(data.X, data.y)
        return Measurement(scores=(data.test_loss(constant),))

    def fit(size: int) -> Measurement:
        sized = replace(task, size=size, threads=bench.options.threads)
        repeats = 2 if data.X.size * max(1, data.n_classes - 1) <= SMALL else 1
        return bench.isolated(jobs.time_fit, f"{name}, histogram", sized, data, repeats)

    if task.workload not in LONG:
        return fit(task.size)
    few, more = SAMPLED_ROUNDS
    short, long = fit(few), fit(more)
    if short.seconds is None or long.seconds is None:
        return short if short.seconds is None else long
    long = replace(long, scaled_from=more, slope=(long.seconds - short.seconds) / (more - few))
    return replace(long, seconds=long.scaled_to(task.size).seconds)


def _on_threads(bench: Bench, task: Task, name: str) -> Measurement:
    contestant = "rboost, histogram" if task.kind == "HistGradientBoosting" else "rboost"
    return bench.fit(contestant, replace(task, threads=1 if name == ONE_THREAD else 2), 2)


def run(bench: Bench) -> None:
    """Time the default fit, its variants, and every booster against itself on one thread."""

    def row(workload: str, setting: str = "") -> Row:
        task = Task("HistGradientBoosting", workload, ROUNDS, params=VARIANTS.get(setting, {}))
        return Row(workload, setting, partial(_fit, bench, task))

    loss = Target(mean=1.005, against=("lightgbm",), quantity="loss", ceiling=True)
    memory = Target(each=1, against=PEERS, quantity="memory", ceiling=True)
    bench.compare(
        f"Histogram boosting fit, {ROUNDS} rounds",
        [row(name) for name in (*tables.NAMES, "mnist", *GENERATED)],
        [*PEERS, "constant"],
        [Target(each=1.5, mean=2.5, against=PEERS), loss, memory],
        NOTE,
    )
    bench.compare(
        f"Histogram boosting variants, {ROUNDS} rounds",
        [*(row("synthetic", setting) for setting in VARIANTS), row("tfidf-50k"), row("letter")],
        [*PEERS, "constant"],
        [Target(each=1.5, mean=2, against=PEERS), loss, memory],
        NOTE,
    )
    tasks = [
        Task("HistGradientBoosting", "200k-x-28", ROUNDS),
        Task("HistGradientBoosting", "1m-x-28", ROUNDS),
        Task("GradientBoosting", "200k-x-28", ROUNDS, 3),
        Task("AdaBoost", "200k-x-28", ROUNDS, 3),
    ]
    bench.compare(
        f"Boosters on two threads, {ROUNDS} rounds",
        [Row(task.workload, task.kind, partial(_on_threads, bench, task)) for task in tasks],
        [ONE_THREAD],
        [Target(each=1.6, against=(ONE_THREAD,))],
    )
