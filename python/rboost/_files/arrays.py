"""Arrays as raw bytes, end to end. The document has a `[dtype, shape, offset]` for each."""

import math
import re
from typing import Any

import numpy as np

from .._types import Array

_ALIGNMENT = 8
# Numbers, times and fixed-width text. Any other dtype might read the bytes as pointers.
_RAW_DTYPE = re.compile(r"[<>|][biufcmMSU][1-9][0-9]*(\[\w+\])?")


def is_raw(dtype: np.dtype[Any]) -> bool:
    return _RAW_DTYPE.fullmatch(dtype.str) is not None


class ArrayWriter:
    def __init__(self) -> None:
        self.chunks: list[bytes | memoryview] = []
        self._size = 0

    def add(self, array: Array) -> list[Any]:
        place = [array.dtype.str, list(array.shape), self._size]
        padding = -array.nbytes % _ALIGNMENT
        self.chunks += [array.ravel().view(np.uint8).data, bytes(padding)]
        self._size += array.nbytes + padding
        return place


class ArrayReader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._used = 0

    def view(self, place: list[Any]) -> Array:
        """A read-only array. No byte is handed out twice, so a small file stays small in memory."""
        name, shape, offset = place
        if not _RAW_DTYPE.fullmatch(name):
            raise ValueError(f"An array has the unsupported type {name!r}.")
        if len(shape) > 32 or not all(type(n) is int and n >= 0 for n in (*shape, offset)):
            raise ValueError("An array has an invalid shape or offset.")
        dtype, count = np.dtype(name), math.prod(shape)
        end = offset + count * dtype.itemsize
        if end > len(self._data):
            raise ValueError(f"An array of shape {tuple(shape)} is oversized for the file.")
        if offset < self._used or offset % _ALIGNMENT:
            raise ValueError("An array overlaps another, or is not aligned.")
        self._used = end
        return np.frombuffer(self._data, dtype, count, offset).reshape(shape)
