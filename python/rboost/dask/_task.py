"""What surrounds a task on its worker: its threads, its reports of progress, its cancellation."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Reschedule, get_worker

from .._runtime import TASK_CONTEXT, TaskContext
from .._types import Array
from ._broadcast import pack

PROGRESS_TOPIC = "rboost-progress"

_REPORT_SECONDS = 0.25
_WHOLE_WORKER = threading.Lock()


def worker_threads() -> int:
    return int(get_worker().state.nthreads)


@contextmanager
def task_context(
    n_threads: int, report: Callable[[float], None] = lambda done: None
) -> Iterator[None]:
    token = TASK_CONTEXT.set(TaskContext(n_threads, report))
    try:
        yield
    finally:
        TASK_CONTEXT.reset(token)


def run_beside_others(n_threads: int, function: Callable[..., Any], *arguments: Any) -> Array:
    """The packed result of a call on some of the worker's threads. Its warnings are logged."""
    return pack((_run(min(n_threads, worker_threads()), function, arguments), []))


def run_alone(function: Callable[..., Any], *arguments: Any) -> Array:
    """The packed result of a call on all of the worker's threads, and its warnings."""
    with _WHOLE_WORKER, warnings.catch_warnings(record=True, action="always") as caught:
        result = _run(worker_threads(), function, arguments)
    return pack((result, [warning.message for warning in caught]))


def _run(n_threads: int, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    worker = get_worker()
    key = worker.get_current_task()
    reported = time.monotonic()

    def report(done: float) -> None:
        nonlocal reported
        # Dask only marks a running task as cancelled; it is for the task to stop. Unlike an
        # error, `Reschedule` does no harm if the scheduler has just asked for the task again.
        if worker.state.tasks[key].state == "cancelled":
            raise Reschedule
        if time.monotonic() - reported >= _REPORT_SECONDS:
            reported = time.monotonic()
            worker.log_event(PROGRESS_TOPIC, {"task": key, "done": done})

    report(0.0)
    with task_context(n_threads, report):
        return function(*arguments)
