"""y as class codes or as values, with one column per output."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series, is_pandas_series
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from .._core import LIMITS, Target
from .._errors import UnusableError, warn_user
from .._types import Array
from .columns import Coded, RawColumn, Times, code_objects, factorize, rounded_floats
from .tables import as_array, from_narwhals, from_pandas, open_table


@dataclass(frozen=True)
class Targets:
    """`values` is (rows, outputs): uint32 indices into each output's `classes`, or float64."""

    values: Array
    classes: list[Array]

    @property
    def n_outputs(self) -> int:
        return int(self.values.shape[1])

    @property
    def n_classes(self) -> list[int]:
        return [len(classes) for classes in self.classes]

    def for_engine(self) -> Target:
        if self.classes:
            return Target.classes(self.values, self.n_classes)
        return Target.values(self.values)

    def as_given(self) -> Array:
        """The user's own labels or values, flat if there is one output."""
        if self.classes:
            return decode_labels(self.values.T, self.classes)
        return self.values[:, 0] if self.n_outputs == 1 else self.values


def decode_labels(codes: Any, classes: Sequence[Array]) -> Array:
    """Labels from one array of codes per output: (rows,) for one output, else (rows, outputs)."""
    columns: list[Array] = [
        labels.take(output_codes) for labels, output_codes in zip(classes, codes, strict=True)
    ]
    if len(columns) == 1:
        return columns[0]
    if len({column.dtype.kind in "biuf" for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return np.column_stack(columns)


def read_labels(
    y: Any,
    n_rows: int,
    *,
    multi_output: bool = False,
    warn_if_column: bool = True,
    known: Sequence[Array] | None = None,
) -> Targets:
    """Class labels of any type. With `known` classes, y is coded by them and may hold no others."""
    columns = _read_outputs(y, n_rows, multi_output, warn_if_column)
    if known is not None and len(known) != len(columns):
        raise ValueError(f"y has {len(columns)} outputs, but the model has {len(known)}.")
    all_codes, all_classes = [], []
    for output, column in enumerate(columns):
        classes, codes = _code_labels(column)
        if known is None:
            _check_classes(classes, n_rows)
        else:
            classes, codes = known[output], _positions(classes, known[output])[codes]
        all_codes.append(codes)
        all_classes.append(classes)
    if isinstance(y, (list, tuple)) and known is None:
        all_classes = [_narrowed(classes, (str,)) for classes in all_classes]
    return Targets(_side_by_side(all_codes), all_classes)


def read_values(
    y: Any, n_rows: int, *, multi_output: bool = False, warn_if_column: bool = True
) -> Targets:
    columns = _read_outputs(y, n_rows, multi_output, warn_if_column)
    values = _side_by_side([_as_floats(column) for column in columns])
    if not np.isfinite(values).all():
        row = np.flatnonzero(~np.isfinite(values).all(axis=1))[0]
        raise ValueError(f"y contains NaN, infinity or a missing value, first in row {row}.")
    return Targets(values, [])


def _side_by_side(columns: list[Array]) -> Array:
    if len(columns) > 1:
        return np.ascontiguousarray(np.column_stack(columns))
    column = columns[0]
    flags = column.flags
    return (column if flags.c_contiguous and flags.aligned else column.copy()).reshape(-1, 1)


def _read_outputs(y: Any, n_rows: int, multi_output: bool, warn: bool) -> list[Array | Coded]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    try:
        shape, raw_columns = _split_outputs(y)
    except TypeError as error:
        raise UnusableError(f"y cannot be used: {error}.") from error
    if not raw_columns or (len(raw_columns) > 1 and not multi_output):
        wanted = "a 1d or 2d array" if multi_output else "a 1d array"
        raise ValueError(f"y should be {wanted}, but its shape is {shape}.")
    if shape[0] != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows and {shape[0]}."
        )
    if warn and shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected; pass y.ravel()."
        warn_user(message, DataConversionWarning)
    return [raw.values if isinstance(raw, Times) else raw for raw in raw_columns]


def _split_outputs(y: Any) -> tuple[tuple[int, ...], list[RawColumn]]:
    if not isinstance(y, np.ndarray):
        if sparse.issparse(y):
            raise TypeError("it is sparse; pass y.toarray()")
        if is_pandas_series(y):
            if not isinstance(y.dtype, np.dtype):
                return y.shape, [from_pandas(y)]
        elif is_into_series(y):
            return (len(y),), [from_narwhals(nw.from_native(y, series_only=True))]
        elif is_into_dataframe(y):
            table = open_table(y)
            return table.shape, [table.column(index) for index in range(table.shape[1])]
    array = as_array(y)
    if array.dtype.kind == "c":
        raise TypeError("Complex data not supported")
    columns = [array] if array.ndim == 1 else list(array.T) if array.ndim == 2 else []
    return array.shape, [
        code_objects(column.tolist()) if column.dtype.kind in "OT" else column for column in columns
    ]


def _as_floats(column: Array | Coded) -> Array:
    try:
        if isinstance(column, Coded):
            floats: Array = np.array([*map(float, column.levels), np.nan])[column.codes]
            return floats
        if column.dtype.kind in "mM":
            raise TypeError("it holds times")
        if isinstance(column, np.ma.MaskedArray):
            return rounded_floats(column)
        return np.asarray(column, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise UnusableError(f"The y of a regressor must hold numbers: {error}.") from error


def _code_labels(column: Array | Coded) -> tuple[Array, Array]:
    if isinstance(column, Coded):
        _refuse_missing(column.codes < 0)
        used, codes = factorize(column.codes)
        levels = np.fromiter((column.levels[code] for code in used), object, len(used))
        try:
            classes, order = factorize(_narrowed(levels, (Real, np.bool_)))
        except TypeError as error:
            raise UnusableError(f"The labels in y cannot be put in order: {error}.") from error
        return classes, order[codes]
    if isinstance(column, np.ma.MaskedArray):
        _refuse_missing(np.ma.getmaskarray(column))
        column = column.data
    if column.dtype.kind in "fmMO":
        _refuse_missing(column != column)
    return factorize(column)


def _narrowed(labels: Array, types: tuple[type, ...]) -> Array:
    """Objects that are all of `types` as an array of numpy's own type for them."""
    if labels.dtype == object and all(isinstance(label, types) for label in labels):
        return np.array(labels.tolist())
    return labels


def _refuse_missing(missing: Array) -> None:
    if missing.any():
        raise ValueError(f"y contains NaN or a missing label, first in row {missing.argmax()}.")


def _check_classes(classes: Array, n_rows: int) -> None:
    if classes.dtype.kind == "f":
        if np.isinf(classes).any():
            raise ValueError("y contains infinity.")
        if (classes != np.floor(classes)).any():
            raise ValueError(
                "Unknown label type: y is continuous, and a classifier needs classes. "
                "Use a regressor, or turn the labels into integers or strings."
            )
    if len(classes) > LIMITS["classes"]:
        raise ValueError(f"y has {len(classes)} classes, and the limit is {LIMITS['classes']}.")
    if n_rows > 20 and len(classes) > round(n_rows / 2):
        warn_user(
            f"The number of unique classes is greater than 50% of the number of samples "
            f"({len(classes)} in {n_rows}); y may be meant for a regressor."
        )


def _positions(classes: Array, known: Array) -> Array:
    position_of = {label: position for position, label in enumerate(known)}
    for label in classes:
        if label not in position_of:
            raise ValueError(f"y holds the label {label}, which the model was not fitted on.")
    return np.array([position_of[label] for label in classes], np.uint32)
