"""How models and training data cross between processes."""

import pickle
import threading
from collections.abc import Callable
from typing import Any, override

import cloudpickle
import numpy as np

from .._types import Array


def pack(value: Any) -> Array:
    """The value as bytes, which Dask passes on without copying them or looking inside.

    Arrays that Dask unpickles itself may come out unaligned, which the engine cannot read.
    """
    return np.frombuffer(cloudpickle.dumps(value), np.uint8)


def unpack(packed: Array) -> Any:
    return pickle.loads(packed.data)


class Broadcast:
    """A packed value that each worker opens once, for all of its tasks.

    It does not tell Dask its size, which would only keep the tasks near its first copy.
    """

    def __init__(self, packed: Array) -> None:
        self._packed = packed
        self._lock = threading.Lock()
        self._contents: Any = None

    def open(self, prepare: Callable[[Any], Any] = lambda value: value) -> Any:
        """The value, as the first call's `prepare` left it."""
        with self._lock:
            if self._contents is None:
                self._contents = prepare(unpack(self._packed))
            return self._contents

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return Broadcast, (self._packed,)
