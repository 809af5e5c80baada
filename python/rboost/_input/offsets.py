"""Offsets: the part of each row's scores that is known beforehand."""

from typing import Any

import numpy as np

from .._types import Array
from .weights import read_numbers


def read_offsets(offset: Any, n_rows: int, n_scores: int, name: str = "offset") -> Array | None:
    """Finite float64 offsets of shape (n_rows, n_scores); None stays None."""
    if offset is None:
        return None
    floats, shape = read_numbers(offset, name), (n_rows, n_scores)
    if floats.ndim == 0:
        floats = np.full(shape, floats)
    wanted = shape[:1] if n_scores == 1 else shape
    if floats.shape not in (shape, wanted):
        raise ValueError(f"{name} must have the shape {wanted}, but has {floats.shape}.")
    floats = np.require(floats.reshape(shape), np.float64, ["C", "A"])
    if not np.isfinite(floats).all():
        row = np.isfinite(floats).all(axis=1).argmin()
        raise ValueError(f"{name} contains NaN or infinity, first in row {row}.")
    return floats
