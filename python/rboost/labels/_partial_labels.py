"""A y in which only some rows have a label."""

from typing import Any

import numpy as np

from .._input import read_labels
from .._input.tables import as_array
from .._types import Array
from ._codes import MISSING, code_column

# numpy and CSV readers turn the -1 among text labels into text.
_NO_LABEL = (-1, "-1")


def read_partial_labels(y: Any, n_rows: int, known: Array | None = None) -> tuple[Array, Array]:
    """The classes, and each row's index among them: `MISSING` where y has no label.

    -1 marks such a row, unless missing values do and the labels are numbers. A fitted model's
    `known` classes settle that, since a part of y may have no missing value.
    """
    if as_array(y).shape != (n_rows,):
        # This flattens a column, and names what is wrong with any other shape.
        y = read_labels(y, n_rows).as_given()
    values, places = code_column(y, "y")
    if known is None:
        has_marker = MISSING not in places or any(map(_is_word, values.tolist()))
    else:
        has_marker = not _is_a_class(known)
    is_class = [not (has_marker and value in _NO_LABEL) for value in values.tolist()]
    labelled = np.flatnonzero(np.array([*is_class, False])[places])
    if not len(labelled):
        raise ValueError("y has no labelled rows: every entry is -1 or missing.")
    targets = read_labels(values[places[labelled]], len(labelled))
    codes = np.full(n_rows, MISSING)
    codes[labelled] = targets.values[:, 0]
    return targets.classes[0], codes


def write_partial_labels(classes: Array, codes: Array) -> Array:
    """The labels again, with -1 where there is none, or NaN if -1 is a class."""
    marker, kinds = (np.nan, "f") if _is_a_class(classes) else (-1, "if")
    labels: Array = classes.astype(classes.dtype if classes.dtype.kind in kinds else object)[codes]
    labels[codes == MISSING] = marker
    return labels


def _is_word(label: Any) -> bool:
    return isinstance(label, str) and not label.lstrip("+-").isdecimal()


def _is_a_class(classes: Array) -> bool:
    return any(label in _NO_LABEL for label in classes.tolist())
