"""Every estimator on awkward inputs, through every interface, ranked by rboost's lead."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from benches.bench import Bench
from benches.data import DENSE_INTERFACES
from benches.isolation import attempt
from benches.measurement import Measurement
from benches.report import format_mean, format_ratio, format_seconds
from benches.shapes import SHAPES
from benches.table import Row
from benches.targets import Result, Target
from benches.task import Task

TITLE = "Sweep"
RANKED = 30
OPERATIONS = (
    "fit",
    "predict",
    "predict_proba",
    "staged",
    "apply",
    "explain",
    "save",
    "load",
    "export",
)
ESTIMATORS = (
    Task("DecisionTree", "", 1),
    Task("RandomForest", "", 10),
    Task("ExtraTrees", "", 10),
    Task("Bagging", "", 4),
    Task("AdaBoost", "", 10, 2),
    Task("GradientBoosting", "", 10, 3),
)
# The sizes at which scikit-learn still answers within seconds.
SMALLER = {
    ("5m-rows", "RandomForest"): Task("RandomForest", "", 2, 6),
    ("5m-rows", "AdaBoost"): Task("AdaBoost", "", 2, 1),
    ("500-classes", "GradientBoosting"): Task("GradientBoosting", "", 1, 3),
    ("20k-columns", "AdaBoost"): Task("AdaBoost", "", 3, 1),
    ("20k-columns", "GradientBoosting"): Task("GradientBoosting", "", 3, 2),
}
FASTEST, SKLEARN = Target(), Target(each=1, against=("sklearn", "shap"))


def run(bench: Bench) -> None:
    """Print a line of speed-ups for each case, then the narrowest of them all."""
    cases = [
        (row, task)
        for task in _tasks(bench.options.exhaustive)
        for row in [
            Row(task.workload, f"{task.kind}, {task.interface}", partial(bench.fit, task=task))
        ]
        if bench.chosen_rows(TITLE, [row])
    ]
    if not cases:
        return
    report = bench.report
    report.heading(TITLE, "Speed-up on the fastest peer; rboost's time where no peer can do it.")
    report.header(["Case", *OPERATIONS])
    lines = []
    for row, task in cases:
        lines.append({name: _measure(bench, row, task, name) for name in _operations(task)})
        report.row([row.label, *(_cell(lines[-1].get(name)) for name in OPERATIONS)])
    means = [[FASTEST.ratio(line[name]) for line in lines if name in line] for name in OPERATIONS]
    report.row(["**Geometric mean**", *map(format_mean, means)])
    report.line()

    results = [result for line in lines for result in line.values()]
    _print_ranking(bench, results)
    report.verdicts(TITLE, SKLEARN.judge(results))


def _tasks(exhaustive: bool) -> Iterator[Task]:
    """Interfaces take turns, so that every estimator and every shape meets each of them."""
    for shape_number, shape in enumerate(SHAPES):
        interfaces = ["CSR", "CSC"] if shape == "sparse" else list(DENSE_INTERFACES)
        for number, task in enumerate(ESTIMATORS):
            if shape == "5m-rows" and (shape, task.kind) not in SMALLER and not exhaustive:
                continue
            turn = interfaces[(shape_number + number) % len(interfaces)]
            for interface in interfaces if exhaustive else [turn]:
                sized = SMALLER.get((shape, task.kind), task)
                yield replace(sized, workload=shape, interface=interface)
    for kind in ("Voting", "Stacking", "GridSearch"):
        yield Task(kind, "plain", 10, interface="float64 C")


def _operations(task: Task) -> list[str]:
    names = ["fit", "predict"] + (["predict_proba"] if task.workload != "heavy-tails" else [])
    if task.kind not in {estimator.kind for estimator in ESTIMATORS}:
        return names
    names += ["staged"] if task.boosted else ["apply"] if task.kind != "Bagging" else []
    names += ["save", "load"]
    # shap takes a second to import, so only the forests meet it. No peer exports.
    return names + (["explain", "export"] if task.kind == "RandomForest" else [])


def _measure(bench: Bench, row: Row, task: Task, operation: str) -> Result:
    peers = ["sklearn"]
    if operation == "explain":
        peers = ["shap"]
    elif operation in OPERATIONS[:3] and task.kind in ("RandomForest", "ExtraTrees", "GridSearch"):
        peers.append("intelex")
    elif operation in OPERATIONS[:3] and task.boosted and _same_trees(task):
        peers.append("xgboost")

    def measure(name: str) -> Measurement:
        among = {"shap": ["explain"], "intelex": OPERATIONS[:3], "xgboost": OPERATIONS[:3]}
        return bench.operation(name, task, operation, among.get(name, _operations(task)))

    cells = {name: attempt(partial(measure, name)) for name in bench.chosen_contestants(peers)}
    return Result(task.workload, f"{row.label}, {operation}", cells)


def _same_trees(task: Task) -> bool:
    """XGBoost cannot grow fewer trees than there are classes."""
    return (task.workload, task.kind) != ("500-classes", "AdaBoost")


def _cell(result: Result | None) -> str:
    if result is None:
        return ""
    if result.rboost.seconds is None:
        return result.rboost.remark
    return format_ratio(FASTEST.ratio(result)) or format_seconds(result.rboost.seconds)


def _print_ranking(bench: Bench, results: Sequence[Result]) -> None:
    ranked = sorted(filter(FASTEST.ratio, results), key=lambda result: FASTEST.ratio(result) or 0)
    if not ranked:
        return
    bench.report.heading("Sweep, narrowest leads", f"The last {RANKED}, and every loss.")
    bench.report.header(["Case", "rboost", "Fastest peer", FASTEST.heading, SKLEARN.heading])
    for place, result in enumerate(ranked):
        ratio = FASTEST.ratio(result) or 0
        if place >= RANKED and ratio >= 1:
            break
        times = {name: cell.seconds for name, cell in result.cells.items() if cell.seconds}
        own = format_seconds(times.pop("rboost"))
        peer = min(times, key=times.__getitem__)
        ratios = format_ratio(ratio), format_ratio(SKLEARN.ratio(result))
        bench.report.row([result.label, own, f"{peer}, {format_seconds(times[peer])}", *ratios])
    bench.report.line()
