"""Data in memory: every worker gets all of it, and fits some of the members."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from sklearn import config_context, get_config

from .._bagging import BagFit, Batch, Plan, foreign
from .._bagging.any_member import fit_foreign
from .._core import Dataset, Model
from .._input import Matrix
from .._runtime import Progress, thread_count
from ._broadcast import Broadcast
from ._run import Call, Run, cut
from ._task import worker_threads

# Enough that little is left to wait for when the first thread runs out of work.
_TASKS_PER_THREAD = 24


def fit_by_members(run: Run, fit: BagFit, X: Any, y: Any, sample_weight: Any) -> None:
    if fit.spec is None:
        fit_foreign(fit, X, y, sample_weight, {}, partial(_foreign_members, run))
        return
    plan, matrix = fit.prepare(X, y, sample_weight)
    with run.progress(plan.batch.stop - plan.batch.start) as progress:
        grown = list(run.side_by_side(_calls(run, _grow, (plan, matrix), plan.batch), progress))
    fit.finish(plan, grown, matrix)


def _calls(run: Run, function: Callable[..., Any], job: Any, batch: Batch) -> list[Call]:
    n_tasks = _TASKS_PER_THREAD * max(1, sum(run.threads().values()))
    ranges = cut(batch.start, batch.stop, n_tasks)
    broadcast = run.send(job) if ranges else None
    return [Call(function, (broadcast, members), len(members)) for members in ranges]


def _grow(broadcast: Broadcast, trees: range) -> Model:
    plan, dataset = broadcast.open(_ranked)
    return grow_trees(plan, dataset, trees)


def _ranked(job: tuple[Plan, Matrix]) -> tuple[Plan, Dataset]:
    plan, matrix = job
    # The worker's other tasks are waiting for this, so it may take their threads.
    return plan, plan.rank(matrix, worker_threads())


def grow_trees(plan: Plan, dataset: Dataset, trees: range) -> Model:
    """Grows on the running task's threads, and reports to it."""
    with Progress(0, len(trees), "") as progress:
        return plan.grow(dataset, trees.start, trees.stop, thread_count(None), progress)


def _foreign_members(
    run: Run, template: Any, batch: Batch, X: Any, y: Any, params: Mapping[str, Any], _n_jobs: Any
) -> Iterator[Any]:
    """`foreign.fit_members`, with the cluster in place of joblib."""
    job = (template, batch, X, y, params, get_config())
    return chain.from_iterable(run.side_by_side(_calls(run, _fit_foreign, job, batch)))


def _fit_foreign(broadcast: Broadcast, numbers: range) -> list[Any]:
    template, batch, X, y, params, config = broadcast.open()
    part, members = replace(batch, start=numbers.start, stop=numbers.stop), []
    with config_context(**config), Progress(0, len(numbers), "") as progress:
        for member in foreign.fit_members(template, part, X, y, params, 1):
            members.append(member)
            progress(len(members))
    return members
