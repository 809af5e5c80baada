"""A y in which only some rows have a label."""

from typing import Any

import numpy as np

from .._base import Array
from .._input import read_labels
from .._input.tables import as_array
from ._codes import MISSING, code_column

# numpy and CSV readers turn the -1 among text labels into text.
_NO_LABEL = (-1, "-1")


def read_partial_labels(y: Any, n_rows: int) -> tuple[Array, Array]:
    """The classes, and each row's index among them: `MISSING` where y has -1 or no value."""
    if as_array(y).shape != (n_rows,):
        # This flattens a column, and names what is wrong with any other shape.
        y = read_labels(y, n_rows).as_given()
    values, places = code_column(y, "y")
    is_class = [value not in _NO_LABEL for value in values.tolist()]
    labelled = np.flatnonzero(np.array([*is_class, False])[places])
    if not len(labelled):
        raise ValueError("y has no labelled rows: every entry is -1 or missing.")
    targets = read_labels(values[places[labelled]], len(labelled))
    codes = np.full(n_rows, MISSING)
    codes[labelled] = targets.values[:, 0]
    return targets.classes[0], codes


def write_partial_labels(classes: Array, codes: Array) -> Array:
    """The labels again, with -1 where there is none."""
    labels: Array = classes.astype(classes.dtype if classes.dtype.kind in "if" else object)[codes]
    labels[codes == MISSING] = -1
    return labels
