"""What a suite works with: the options, isolated measurements and the report."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from benches import jobs, workloads
from benches.isolation import attempt, isolated
from benches.measurement import Measurement
from benches.report import Report
from benches.table import Row, Table
from benches.targets import Result, Target
from benches.task import Task


@dataclass(frozen=True)
class Options:
    """The command line's choices."""

    quick: bool
    exhaustive: bool
    only: list[str]
    without: list[str]
    workloads: list[str]
    match: str
    threads: int
    timeout: float
    old_sklearn: str | None


class Bench:
    """Measures what suites ask for, each distinct job once, and reports it."""

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report
        self._done: dict[str, Any] = {}

    def isolated(self, function: Callable[..., Measurement], *arguments: object) -> Measurement:
        """Call a module-level function in a fresh process."""
        return isolated(partial(function, *arguments), self.options.timeout)

    def fit(self, name: str, task: Task, repeats: int = 1) -> Measurement:
        """Time a whole fit, with `repeats` seeds."""
        result: Measurement = self._run(jobs.time_fit, name, task, repeats)
        return result.scaled_to(task.size)

    def sampled_fit(self, name: str, task: Task) -> Measurement:
        """Time a slow peer on fewer trees or rounds, and scale that."""
        key = repr((name, replace(task, size=0)))
        if not (key in self._done and 0 < self._done[key].scaled_from < task.size):
            self._done[key] = self._run(jobs.sample_fit, name, task)
        result: Measurement = self._done[key]
        return result.scaled_to(task.size)

    def fit_row(
        self, task: Task, setting: str = "", slow: Sequence[str] = (), repeats: int = 1
    ) -> Row:
        """A row of fit times, in which the `slow` contestants are sampled."""

        def measure(name: str) -> Measurement:
            return self.sampled_fit(name, task) if name in slow else self.fit(name, task, repeats)

        return Row(task.workload, setting, measure)

    def operation(self, name: str, task: Task, wanted: str, among: Sequence[str]) -> Measurement:
        """Time one operation of a fitted model; those `among` which it is share the one fit."""
        results = self._run(jobs.time_operations, name, task, tuple(among))
        result: Measurement = results if isinstance(results, Measurement) else results[wanted]
        return result.scaled_to(task.size)

    def selects(self, title: str, workload: str, label: str) -> bool:
        """Whether the command line selects that row of that table."""
        wanted = workload in (self.options.workloads or [workload])
        return wanted and bool(re.search(self.options.match, f"{title}: {label}", re.IGNORECASE))

    def takes_part(self, contestant: str) -> bool:
        """Whether the command line selects it; "x, variant" also answers to x."""
        names = {contestant, contestant.split(",")[0]}
        only, without = self.options.only, self.options.without
        return names.isdisjoint(without) and not names.isdisjoint(only or names)

    def chosen_rows(self, title: str, rows: Sequence[Row]) -> list[Row]:
        """The rows that the command line selects."""
        return [row for row in rows if self.selects(title, row.workload, row.label)]

    def chosen_contestants(self, peers: Sequence[str]) -> list[str]:
        """rboost and the peers that the command line selects."""
        return list(filter(self.takes_part, ("rboost", *peers)))

    def compare(
        self,
        title: str,
        rows: Sequence[Row],
        peers: Sequence[str],
        targets: Sequence[Target],
        note: str = "",
    ) -> list[Result]:
        """Measure the contestants in turn on each row, print the table and judge the targets."""
        rows, names = self.chosen_rows(title, rows), self.chosen_contestants(peers)
        if not rows or not names:
            return []
        self.report.heading(title, note)
        table = Table(self.report, names, targets)
        for row in rows:
            table.add(row, {name: attempt(partial(row.measure, name)) for name in names})
        table.finish()
        for target in targets:
            self.report.verdicts(title, target.judge(table.results))
        return table.results

    def _run(self, job: Callable[..., object], name: str, task: Task, *arguments: object) -> Any:
        task = replace(task, threads=task.threads or self.options.threads)
        key = repr((job.__name__, name, task, arguments))
        if key not in self._done:
            data = workloads.load(task.workload).head(task.max_rows)
            call = partial(job, name, task, data, *arguments)
            self._done[key] = isolated(call, self.options.timeout)
        return self._done[key]
