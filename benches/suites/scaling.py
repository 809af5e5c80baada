"""How time and memory grow with the rows, and whether repeated fits leak."""

from dataclasses import replace
from functools import partial

import psutil

from benches import workloads
from benches.bench import Bench
from benches.contestants.estimators import Rboost
from benches.data import Data
from benches.measurement import Measurement, reset_peak_memory, seconds_of
from benches.report import Verdict, format_bytes
from benches.table import Row
from benches.targets import Target
from benches.task import Task

TENTH = "rboost, 100,000 rows"
TASKS = (
    Task("DecisionTree", "million-rows", 1),
    Task("RandomForest", "million-rows", 10),
    Task("ExtraTrees", "million-rows", 10),
    Task("Bagging", "million-rows", 4),
    Task("AdaBoost", "million-rows", 50, 2),
    Task("GradientBoosting", "million-rows", 50, 3),
)
# Allocators and interpreters settle by about this much, whatever the number of fits.
GROWTH_LIMIT = 1e6


def run(bench: Bench) -> None:
    """Fit on a million rows and on a tenth of them, then on few rows a thousand times."""

    def measure(task: Task, name: str) -> Measurement:
        # A process's first fit pays for fresh memory. A short fit is repeated anyway; without
        # repeats, the long one alone would be timed on its first run.
        sized = replace(task, max_rows=100_000) if name == TENTH else task
        return bench.fit("rboost", sized, repeats=3)

    rows = [
        Row(task.workload, f"{task.kind} of {task.size}", partial(measure, task)) for task in TASKS
    ]
    targets = [
        Target(each=16, against=(TENTH,), ceiling=True),
        Target(each=11, against=(TENTH,), quantity="memory", ceiling=True),
    ]
    note = "Both sizes get the best of at least three fits in one process."
    bench.compare("Ten times the rows", rows, [TENTH], targets, note)
    _check_growth(bench)


def _check_growth(bench: Bench) -> None:
    def measure(task: Task, name: str) -> Measurement:
        small = replace(task, size=10, threads=bench.options.threads)
        return bench.isolated(_fit_repeatedly, small, workloads.load("200-rows"))

    title = "A thousand fits"
    rows = [Row("200-rows", task.kind, partial(measure, task)) for task in TASKS]
    note = "Each fit of ten trees also predicts. Memory is what the process has gained at the end."
    cells = [result.rboost for result in bench.compare(title, rows, [], [], note)]
    if growth := [cell.memory for cell in cells if cell.memory is not None]:
        wanted = f"The process grows by less than {format_bytes(GROWTH_LIMIT)}"
        holds = len(growth) == len(cells) and max(growth) < GROWTH_LIMIT
        bench.report.verdicts(title, [Verdict(wanted, f"worst {format_bytes(max(growth))}", holds)])


def _fit_repeatedly(task: Task, data: Data) -> Measurement:
    contestant = Rboost(task, data)

    def resident_after(n_fits: int) -> int:
        for seed in range(n_fits):
            contestant.fit(task.size, seed)
            contestant.predict(contestant.X_test)
        reset_peak_memory()
        return int(psutil.Process().memory_info().rss)

    sizes = [resident_after(100)]
    seconds = seconds_of(lambda: sizes.append(resident_after(1000)))
    return Measurement(seconds, sizes[1] - sizes[0], scores=(contestant.score(),))
