"""The client's side of a fit: it submits tasks, shows their progress and cancels what is left."""

import queue
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice, pairwise
from typing import Any, NamedTuple, Self
from weakref import WeakSet, WeakValueDictionary

import dask
from dask.core import flatten
from dask.task_spec import DataNode, Task
from distributed import Client, Future

from .._errors import warn_user
from .._runtime import Progress
from ._broadcast import Broadcast, pack, unpack
from ._task import PROGRESS_TOPIC, run_alone, run_beside_others

_POLL_SECONDS = 0.1
# Dask queues tasks for whichever worker is free only if there are more per thread than this.
# Fewer would all go to the worker that has their input.
_QUEUED_FROM = 2


class Call(NamedTuple):
    """A function with its arguments, which may be futures, and its units on the progress bar."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    units: int


@dataclass(eq=False)
class _Running:
    position: int
    future: Future
    units: int
    worker: str | None = None
    done: float = 0.0


@dataclass
class _Tracker:
    """The tasks of one step: those running, and the units of those finished."""

    running: dict[Any, _Running] = field(default_factory=dict)
    finished: queue.SimpleQueue[Future] = field(default_factory=queue.SimpleQueue)
    units: int = 0

    def watch(self, task: _Running) -> None:
        self.running[task.future.key] = _LISTENING[task.future.key] = task
        task.future.add_done_callback(self.finished.put)

    def next_result(self, progress: Callable[[int], None]) -> tuple[int, Any]:
        """The position and the result of the next task to finish."""
        while True:
            partial = sum(task.units * task.done for task in self.running.values())
            progress(self.units + int(partial))
            try:
                task = self.running.pop(self.finished.get(timeout=_POLL_SECONDS).key)
            except queue.Empty:
                continue
            result = task.future.result()
            self.units += task.units
            if not self.running:
                progress(self.units)
            return task.position, result


# A client has one handler per topic, which serves all of its fits.
_LISTENING: WeakValueDictionary[Any, _Running] = WeakValueDictionary()


def _hear_progress(event: tuple[float, dict[str, Any]]) -> None:
    _, report = event
    if task := _LISTENING.get(report["task"]):
        task.done = report["done"]


def cut(start: int, stop: int, n_parts: int) -> list[range]:
    """Consecutive ranges of nearly equal length, none of them empty."""
    edges = [start + (stop - start) * part // n_parts for part in range(n_parts + 1)]
    return [range(low, high) for low, high in pairwise(edges) if low < high]


def new_name(purpose: str) -> str:
    return f"rboost-{purpose}-{uuid.uuid4().hex}"


class Run:
    """One fit's work on a cluster. Leaving the context, in any way, stops all of it."""

    def __init__(self, client: Client, model: Any) -> None:
        self.client = client
        self._verbose, self._title = getattr(model, "verbose", None), type(model).__name__
        self._futures: WeakSet[Future] = WeakSet()

    def __enter__(self) -> Self:
        self.client.subscribe_topic(PROGRESS_TOPIC, _hear_progress)
        return self

    def __exit__(self, *exception: object) -> None:
        if self.client.status == "running":
            self.client.cancel(list(self._futures))

    def progress(self, total: int, unit: str = "tree") -> Progress:
        return Progress(self._verbose, total, self._title, unit)

    def threads(self) -> dict[str, int]:
        """Each worker's threads, by its address."""
        return dict(self.client.nthreads())

    def submit(self, graph: dict[Any, Any], keys: list[Any], worker: str | None = None) -> Any:
        """The futures of `keys`. They prefer `worker`, but go elsewhere if it dies."""
        placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
        futures = self.client.get(graph, keys, sync=False, **placement)
        self._futures.update(flatten(futures))
        return futures

    def send(self, value: Any) -> Future:
        """A `Broadcast` of the value. Unlike scattered data, it outlives the workers with it."""
        key = new_name("data")
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return self.submit({key: DataNode(key, Broadcast(pack(value)))}, [key])[0]

    def gather(self, futures: Sequence[Future], unit: str) -> list[Any]:
        """The results of ordinary tasks."""
        tracker = _Tracker()
        for position, future in enumerate(futures):
            tracker.watch(_Running(position, future, 1))
        with self.progress(len(futures), unit) as progress:
            results = dict(tracker.next_result(progress) for _ in futures)
        return [results[position] for position in range(len(futures))]

    def side_by_side(
        self, calls: Sequence[Call], progress: Callable[[int], None] = lambda done: None
    ) -> Iterator[Any]:
        """The calls' results in order. The calls that a worker runs at once share its threads."""
        tracker, threads = _Tracker(), self.threads()
        name = new_name("grow")

        def task(position: int, n_threads: int) -> dict[str, Task]:
            # Dask groups keys by their words, and ignores the numbers.
            key, call = f"{name}-{position}", calls[position]
            return {key: Task(key, run_beside_others, n_threads, call.function, *call.arguments)}

        if len(calls) > _QUEUED_FROM * sum(threads.values()):
            graph = {key: work for n in range(len(calls)) for key, work in task(n, 1).items()}
            futures = self.submit(graph, list(graph))
        else:
            slots = sorted(
                (n / count, worker) for worker, count in threads.items() for n in range(count)
            )
            workers = [worker for _, worker in islice(cycle(slots), len(calls))]
            n_calls_on, futures = Counter(workers), []
            for position, worker in enumerate(workers):
                graph = task(position, max(1, threads[worker] // n_calls_on[worker]))
                futures += self.submit(graph, list(graph), worker)
        # Only the tracker may keep a future, so that a worker drops each result once it is fetched.
        while futures:
            position = len(futures) - 1
            tracker.watch(_Running(position, futures.pop(), calls[position].units))

        arrived: dict[int, Any] = {}
        for wanted in range(len(calls)):
            while wanted not in arrived:
                position, packed = tracker.next_result(progress)
                arrived[position] = _opened(packed)
            yield arrived.pop(wanted)

    def one_per_worker(
        self, calls: deque[Call], progress: Callable[[int], None] = lambda done: None
    ) -> list[Any]:
        """The calls' results in order. Each has a worker's threads and memory to itself.

        Calls leave the deque as they start, which frees their arguments once they finish. They
        wait here and not on a worker, which would fetch the arguments of all of them at once.
        """
        tracker, n_calls = _Tracker(), len(calls)
        results: dict[int, Any] = {}
        while len(results) < n_calls:
            threads = self.threads()
            busy = {task.worker for task in tracker.running.values()}
            free: list[Any] = sorted(set(threads) - busy, key=threads.__getitem__, reverse=True)
            # With no worker yet, one task tells an adaptive cluster to start some.
            for worker in (free if threads or busy else [None])[: len(calls)]:
                tracker.watch(self._start_alone(n_calls - len(calls), calls.popleft(), worker))
            position, packed = tracker.next_result(progress)
            results[position] = _opened(packed)
        return [results[position] for position in range(n_calls)]

    def _start_alone(self, position: int, call: Call, worker: str | None) -> _Running:
        key = new_name("fit")
        graph = {key: Task(key, run_alone, call.function, *call.arguments)}
        return _Running(position, self.submit(graph, [key], worker)[0], call.units, worker)


def _opened(packed: Any) -> Any:
    result, raised = unpack(packed)
    for warning in raised:
        warn_user(warning)
    return result
