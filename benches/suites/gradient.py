"""Gradient boosting on the headline workloads."""

from benches.bench import Bench
from benches.targets import Target
from benches.task import Task
from benches.workloads import HEADLINE, MANY_CLASS

BINNED = ("lightgbm", "xgboost", "catboost")


def run(bench: Bench) -> None:
    """Fit scikit-learn's default depth, and XGBoost's where a round is one tree."""
    tasks = [
        Task("GradientBoosting", workload, 30 if workload in MANY_CLASS else 100, depth)
        for workload in HEADLINE
        for depth in ((3,) if workload in MANY_CLASS else (3, 6))
    ]
    rows = [
        bench.fit_row(task, f"depth {task.depth}, {task.size} rounds", ["sklearn"], repeats=2)
        for task in tasks
    ]
    targets = [Target(mean=1, against=BINNED), Target(each=30, mean=30, against=("sklearn",))]
    bench.compare("Gradient boosting fit", rows, [*BINNED, "sklearn"], targets)
