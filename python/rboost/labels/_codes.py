"""Ids and labels of any kind as integer codes that do not depend on the order of the rows."""

from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_series, is_pandas_series

from .._errors import UnusableError
from .._input.columns import Coded, Times, code_objects, factorize
from .._input.tables import from_narwhals, from_pandas
from .._types import Array

MISSING = -1


def code_column(column: Any, name: str) -> tuple[Array, Array]:
    """The column's sorted distinct values, and each row's place among them or `MISSING`."""
    try:
        values = _open(column)
    except TypeError as error:
        raise UnusableError(f"{name} must be a column of hashable values: {error}.") from error
    if isinstance(values, Coded):
        used, codes = _code_present(values.codes, values.codes != MISSING)
        levels = [values.levels[code] for code in used]
        order = _sorting_order(levels)
        places = np.append(np.argsort(order), MISSING)
        return _narrowest_array(levels)[order], places[codes]
    data = np.ma.getdata(values)
    return _code_present(data, ~np.ma.getmaskarray(values) & (data == data))


def _open(column: Any) -> Array | Coded:
    if is_pandas_series(column):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else from_pandas(column)
    elif is_into_series(column):
        column = from_narwhals(nw.from_native(column, series_only=True))
    if isinstance(column, Coded):
        return column
    if isinstance(column, Times):
        return column.values
    if isinstance(column, str):
        raise TypeError("it is one string")
    if not hasattr(column, "__array__"):
        return code_objects(list(column))
    array = np.asanyarray(column)
    if array.ndim != 1:
        raise TypeError(f"its shape is {array.shape}")
    return code_objects(array.tolist()) if array.dtype.kind in "OT" else array


def _code_present(values: Array, present: Array) -> tuple[Array, Array]:
    distinct, places = factorize(values[present])
    codes = np.full(len(values), MISSING, dtype=np.intp)
    codes[present] = places
    return distinct, codes


def _sorting_order(values: list[Any]) -> Array:
    """Where the values do not compare, numbers come first and the rest go by their `repr`."""
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        keys = [(0, value) if isinstance(value, Real) else (1, repr(value)) for value in values]
        order = sorted(range(len(keys)), key=keys.__getitem__)
    return np.array(order, dtype=np.intp)


def _narrowest_array(values: list[Any]) -> Array:
    """A numeric array if that changes no value, since scikit-learn's metrics refuse objects."""
    if all(isinstance(value, Real | np.bool_) for value in values):
        numbers = np.array(values)
        if numbers.tolist() == values:
            return numbers
    return np.fromiter(values, dtype=object, count=len(values))
