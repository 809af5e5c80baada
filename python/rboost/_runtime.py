"""What a call into the engine takes from its surroundings: threads, a seed, a progress bar."""

import functools
import os
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

import joblib
import numpy as np

from ._parameters import N_JOBS

type RandomState = int | np.random.RandomState | np.random.Generator | None

_QUIET_SECONDS = 2.0
_MOST_THREADS_PER_CORE = 4


class TaskContext(NamedTuple):
    """A task on a cluster, which sets the threads and hears the progress of whatever it runs.

    `report` takes the fraction done, and raises to stop the work.
    """

    n_threads: int
    report: Callable[[float], None]


TASK_CONTEXT: ContextVar[TaskContext | None] = ContextVar("task_context", default=None)


@functools.cache
def _cores() -> int:
    # joblib's count heeds affinity masks and container quotas, which is too slow to repeat.
    return int(joblib.cpu_count())


def _default_threads() -> int:
    for variable in ("RAYON_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a list, with one count per level of nesting.
        limit = os.environ.get(variable, "").partition(",")[0].strip()
        if limit.isdecimal() and int(limit) > 0:
            return min(int(limit), _cores())
    return _cores()


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: -1 is all, -2 all but one, and so on.

    None is what `joblib.parallel_config` sets, or else all.
    """
    if (task := TASK_CONTEXT.get()) is not None:
        return task.n_threads
    if n_jobs is None:
        # Explicit hints keep joblib from answering 1 where it merely picks a backend.
        n_jobs = joblib.parallel.get_active_backend(prefer=None, require=None)[1]
    if n_jobs is None:
        return _default_threads()
    if not N_JOBS.allows(n_jobs):
        raise ValueError(f"n_jobs must be {N_JOBS.wording}; got {n_jobs!r}.")
    if n_jobs < 0:
        return max(1, _default_threads() + 1 + int(n_jobs))
    return min(int(n_jobs), _MOST_THREADS_PER_CORE * _cores())


def draw_seed(random_state: RandomState) -> int:
    """The engine's seed. None draws from numpy's global state, so `np.random.seed` fixes it."""
    if random_state is None:
        return int(np.random.randint(2**31 - 1))  # noqa: NPY002
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return int(random_state)


def writable(verbose: int | None) -> int | None:
    """`verbose`, or 0 in a process without a usable stderr, such as a windowed program."""
    return 0 if sys.stderr is None or getattr(sys.stderr, "closed", False) else verbose


def _someone_is_watching() -> bool:
    in_notebook = "ipykernel" in sys.modules
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


class Progress:
    """A context manager whose value, called with the units done so far, moves a progress bar.

    `verbose=None` shows the bar only to a terminal or a notebook, and only once the work has
    taken a while. A job of several engine calls sets `offset` to the units of the earlier ones.
    """

    def __init__(self, verbose: int | None, total: int, title: str, unit: str = "tree") -> None:
        verbose = writable(verbose)
        self.offset = 0
        self._total, self._title, self._unit = total, title, unit
        self._started = time.monotonic()
        self._undecided = verbose is None
        self._task = TASK_CONTEXT.get()
        self._bar: Any = self._open(0) if verbose and self._task is None else None

    def _open(self, done: int) -> Any:
        from tqdm import tqdm

        return tqdm(total=self._total, initial=done, desc=self._title, unit=self._unit)

    def __call__(self, done: int) -> None:
        done += self.offset
        if self._task is not None:
            self._task.report(done / max(self._total, 1))
        elif self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._undecided and time.monotonic() - self._started >= _QUIET_SECONDS:
            self._undecided = False
            if _someone_is_watching():
                self._bar = self._open(done)

    def show_loss(self, validation_loss: float) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(f"validation loss {validation_loss:.5g}", refresh=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
