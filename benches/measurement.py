"""Time and peak memory of one call, in the process that makes it."""

import ctypes
import gc
import platform
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

# Quick calls are repeated for this long, and the best time counts.
REPEAT_SECONDS = 0.15


class Unavailable(Exception):
    """A contestant cannot take part in a row; the message is shown in its cell."""


@dataclass(frozen=True)
class Measurement:
    """One cell of a table. Without `seconds`, `remark` says why there is no figure.

    A time scaled from fewer trees or rounds has `scaled_from`, that number, and `slope`, the
    seconds that each further one adds. `memory` and `file_size` are in bytes.
    """

    seconds: float | None = None
    memory: float | None = None
    file_size: float | None = None
    scores: tuple[float, ...] = ()
    scaled_from: int = 0
    slope: float = 0.0
    remark: str = ""

    @property
    def failed(self) -> bool:
        """Whether the contestant tried and did not finish."""
        return self.remark in ("failed", "timed out")

    @property
    def loss(self) -> float | None:
        """The mean of the scores, where they are losses."""
        return fmean(self.scores) if self.scores else None

    def scaled_to(self, size: int) -> Measurement:
        """The estimate for `size` trees or rounds; scores and memory do not carry over."""
        if self.seconds is None or not self.scaled_from:
            return self
        seconds = self.seconds + self.slope * (size - self.scaled_from)
        return replace(self, seconds=seconds, memory=None, scores=())


def measure(
    call: Callable[[], object], summary: Callable[[list[float]], float] = min
) -> Measurement:
    """A `summary` of the times of `call`, and the memory that its first run adds at its peak."""
    before = reset_peak_memory()
    times = [seconds_of(call)]
    memory = None if before is None else _status_bytes("VmHWM") - before
    deadline = time.perf_counter() + REPEAT_SECONDS - times[0]
    while time.perf_counter() < deadline:
        times.append(seconds_of(call))
    return Measurement(summary(times), memory)


def seconds_of(call: Callable[[], object]) -> float:
    """The wall time of one call."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def reset_peak_memory() -> int | None:
    """Start a new peak at the present resident size, and return that; None without glibc."""
    if platform.libc_ver()[0] != "glibc":
        return None
    gc.collect()
    # Freed memory that the allocator kept would be reused unseen.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _status_bytes("VmRSS")


def _status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
