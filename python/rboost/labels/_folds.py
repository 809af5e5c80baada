"""Folds for any number of labels, however few."""

import numpy as np

from .._types import Array


def deal_folds(rows: Array, codes: Array, n_folds: int) -> list[Array]:
    """The rows, dealt out class by class, so that a class of two or more is never in one fold."""
    dealt = rows[np.argsort(codes, kind="stable")]
    return [dealt[start::n_folds] for start in range(min(n_folds, len(dealt)))]
