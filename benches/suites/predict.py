"""Prediction, for a batch and for one row."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from benches.bench import Bench
from benches.jobs import PREDICTIONS
from benches.table import Row
from benches.targets import Target
from benches.task import Task
from benches.workloads import HEADLINE, MANY_CLASS, REGRESSION

# Every peer has to train its model first.
TRAINING_ROWS = 20_000
FOREST_PEERS = ("intelex", "onnxruntime", "treelite", "ydf", "biosphere", "sklearn")
BOOSTER_PEERS = ("daal4py", "xgboost", "onnxruntime", "treelite", "lightgbm", "catboost", "ydf")


def run(bench: Bench) -> None:
    """Predict each workload's test rows."""

    def rows(tasks: Sequence[Task], operations: Sequence[str]) -> list[Row]:
        return [
            Row(
                task.workload,
                _describe(task, operation),
                partial(bench.operation, task=task, wanted=operation, among=PREDICTIONS),
            )
            for task in tasks
            for operation in operations
            if not (operation == "predict_proba" and task.workload in REGRESSION)
        ]

    forests = [Task("RandomForest", name, 50, max_rows=TRAINING_ROWS) for name in HEADLINE]
    boosters = [
        Task("GradientBoosting", name, 10 if name in MANY_CLASS else 100, 6, max_rows=TRAINING_ROWS)
        for name in HEADLINE
    ]
    boosters += [
        Task("AdaBoost", name, 260, depth, max_rows=TRAINING_ROWS)
        for name, depth in (("credit", 1), ("synthetic", 1), ("synthetic", 3), ("letter", 3))
    ]
    n_peers = 2 if bench.options.quick else None
    note = f"Models are trained on at most {TRAINING_ROWS:,} rows, and predict all the test rows."
    for title, tasks, peers in (
        ("Forest prediction, 50 trees", forests, FOREST_PEERS[:n_peers]),
        ("Booster prediction", boosters, BOOSTER_PEERS[:n_peers]),
    ):
        bench.compare(title, rows(tasks, PREDICTIONS[:2]), peers, [Target(each=2, mean=4)], note)

    note = "Forests of 50 trees, through `predict_proba`, or `predict` for a regressor."
    targets = [Target(each=2, against=("onnxruntime",))]
    bench.compare(
        "One numpy row", rows(forests, ["one row"]), FOREST_PEERS[:n_peers], targets, note
    )
    if not bench.options.quick:
        frames = [replace(forests[0], interface=name) for name in ("pandas", "polars")]
        targets = [Target(each=1, against=("sklearn",))]
        bench.compare("One row of a frame", rows(frames, ["one row"]), ["sklearn"], targets, note)


def _describe(task: Task, operation: str) -> str:
    if operation == "one row":
        return task.interface
    if not task.boosted:
        return operation
    return f"{task.kind}, depth {task.depth}, {task.size} rounds, {operation}"
