"""Ranges that a few far values cannot flatten."""

import numpy as np

from .._describe.values import counted
from .._types import Array

_TAIL = 0.05
# For normal data the fence is over 11 standard deviations from the mean.
_FENCE = 3.0
_FEWEST_VALUES = 10


def bulk_range(values: Array) -> tuple[float, float]:
    """The least and greatest finite values, apart from those far outside the middle 90 %."""
    known = np.sort(values[np.isfinite(values)]).astype(np.float64)
    if len(known) >= _FEWEST_VALUES and known[0] < known[-1]:
        n_tail = int(np.ceil(_TAIL * len(known)))
        low, high = known[n_tail], known[-1 - n_tail]
        # Where nearly all values are one, the others set the scale.
        span = high - low or np.quantile(np.abs(known[known != low] - low), 0.5, method="lower")
        known = known[(known >= low - _FENCE * span) & (known <= high + _FENCE * span)]
    return float(known[0]), float(known[-1])


def axis_limits(values: Array, margin: float = 0.05) -> tuple[float, float]:
    low, high = bulk_range(values)
    margin *= high - low or abs(low) or 1
    return low - margin, high + margin


def is_beyond(values: Array, limits: Array | tuple[float, float]) -> Array:
    return np.asarray((values < limits[0]) | (values > limits[1]))


def beyond_notes(is_hidden: Array) -> list[str]:
    """A footnote for the rows outside the picture, if there are any."""
    n_rows = int(is_hidden.sum())
    return [f"Not drawn: {counted(n_rows, 'row')} far outside the axes."] * (n_rows > 0)
