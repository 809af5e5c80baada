"""One column of any source, in one of three forms: numbers, coded values or times."""

import contextlib
import datetime
import graphlib
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._types import Array

_EXACT_IN_FLOAT32 = 2**24
_EXACT_IN_FLOAT64 = 2**53
_MISSING_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
_TICKS_PER_SECOND = {
    "ms": 10**3,
    "us": 10**6,
    "ns": 10**9,
    "ps": 10**12,
    "fs": 10**15,
    "as": 10**18,
}
_DISTINCT_SAMPLE = 2048

TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


class Coded(NamedTuple):
    """Row i holds `levels[codes[i]]`, or nothing if the code is -1. Levels may be unused.

    `ordered` says that the column's type declares the levels to be in order.
    """

    codes: Array
    levels: list[Any]
    is_category_type: bool = False
    ordered: bool = False


class Times(NamedTuple):
    """A datetime64 or timedelta64 array; `zoned` if it holds instants converted to UTC."""

    values: Array
    zoned: bool = False


# Numbers are an array, masked where an integer or a boolean is missing.
type RawColumn = Array | Coded | Times


def is_missing(value: object) -> bool:
    # By name, so that pandas need not be imported.
    return type(value).__name__ in _MISSING_TYPES or bool(value != value)


def factorize(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values of a column without NaN, and each row's index among them."""
    if len(values) <= _DISTINCT_SAMPLE:
        distinct = np.unique(values)
        return distinct, distinct.searchsorted(values).astype(np.uint32)
    if values.dtype.kind in "biu":
        low, high = int(values.min()), int(values.max())
        if high - low < len(values) and high < _EXACT_IN_FLOAT64:
            offsets = np.subtract(values, low, dtype=np.intp, casting="unsafe")
            present = np.bincount(offsets) > 0
            code_of_offset = (np.cumsum(present) - 1).astype(np.uint32)
            return (np.flatnonzero(present) + low).astype(values.dtype), code_of_offset[offsets]
    # A sample finds most of the values, which spares sorting the column.
    distinct = np.unique(values[:: len(values) // _DISTINCT_SAMPLE])
    codes = distinct.searchsorted(values)
    overlooked = distinct.take(codes, mode="clip") != values
    if overlooked.any():
        distinct = np.union1d(distinct, values[overlooked])
        codes = distinct.searchsorted(values)
    return distinct, codes.astype(np.uint32)


def code_objects(values: Sequence[Any]) -> Coded:
    code_of: dict[Any, int] = dict.fromkeys(values, -1)
    levels = [value for value in code_of if not is_missing(value)]
    code_of.update(zip(levels, range(len(levels)), strict=True))
    return Coded(np.fromiter(map(code_of.__getitem__, values), np.intp, len(values)), levels)


def code_array(values: Array) -> Coded:
    """Codes a column of numbers, text or times, in which NaN, NaT and masked rows are missing."""
    data = np.ma.getdata(values)
    present = ~np.ma.getmaskarray(values) & (data == data)
    distinct, present_codes = factorize(data[present])
    codes = np.full(len(values), -1, np.intp)
    codes[present] = present_codes
    return Coded(codes, list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist())


def occurring_codes(coded: Coded) -> list[int]:
    occurs = np.zeros(len(coded.levels) + 1, bool)
    occurs[coded.codes] = True
    codes: list[int] = np.flatnonzero(occurs[:-1]).tolist()
    return codes


def merged_order[T](orders: Sequence[list[T]]) -> list[T]:
    """The one order of all the levels that the parts of an ordered column declare."""
    if all(order == orders[0] for order in orders):
        return orders[0]
    sorter = graphlib.TopologicalSorter[T]({level: () for order in orders for level in order})
    steps = {step for order in orders for step in itertools.pairwise(order)}
    for lower, higher in steps:
        sorter.add(higher, lower)
    try:
        merged = list(sorter.static_order())
    except graphlib.CycleError:
        merged = []
    if not merged or not steps.issuperset(itertools.pairwise(merged)):
        raise ValueError("it is ordered, but its parts do not agree on one order of its levels")
    return merged


def from_array(values: Array) -> RawColumn:
    kind = values.dtype.kind
    if kind in "biuf":
        return values
    if kind in "mM":
        return Times(np.ma.filled(values, values.dtype.type("NaT", np.datetime_data(values.dtype))))
    if kind == "c":
        raise TypeError("Complex data not supported")
    return from_objects(values.tolist())


def from_objects(values: Sequence[Any]) -> RawColumn:
    types = set(map(type, values))
    if any(issubclass(kind, (str, bytes)) for kind in types):
        return code_objects(values)
    if any(issubclass(kind, TIME_TYPES) and kind.__name__ != "NaTType" for kind in types):
        return _times_from_objects(values)
    if not all(hasattr(kind, "__float__") or kind.__name__ in _MISSING_TYPES for kind in types):
        # Intervals and the like can be categories, though they are no numbers.
        with contextlib.suppress(TypeError):
            return code_objects(values)
    if any(kind.__name__ in _MISSING_TYPES for kind in types):
        values = [np.nan if is_missing(value) else value for value in values]
    floats = np.fromiter(map(float, values), np.float64, len(values))
    if has_huge_values(floats):
        # Python's integers are exact at any size; keep them until it is known what they are for.
        return np.array(values, dtype=object)
    return floats


def _times_from_objects(values: Sequence[Any]) -> Times:
    codes, levels, *_ = code_objects(values)
    zoned = {getattr(level, "tzinfo", None) is not None for level in levels}
    times = [as_numpy_time(level) for level in levels]
    if len(zoned) > 1 or len({time.dtype.kind for time in times}) > 1:
        raise TypeError("it mixes different kinds of time")
    missing = type(times[0])("NaT", "s") if times else np.datetime64("NaT", "s")
    return Times(np.array([*times, missing])[codes], True in zoned)


def as_numpy_time(value: Any) -> Any:
    if hasattr(value, "to_numpy"):
        return value.to_numpy()
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.time):
        midnight = datetime.datetime.min
        value = datetime.datetime.combine(midnight, value, tzinfo=None) - midnight
    if isinstance(value, (datetime.date, np.datetime64)):
        return np.datetime64(value)
    if isinstance(value, (datetime.timedelta, np.timedelta64)):
        return np.timedelta64(value)
    raise TypeError(f"it mixes times with {value!r}")


def has_huge_values(floats: Array) -> bool:
    return bool((np.abs(floats) >= _EXACT_IN_FLOAT64).any())


def exact_floats(values: Array) -> Array | None:
    """Numbers as float32 or float64, NaN where masked; None if that might round one of them.

    An array that the engine can read as it is comes back uncopied.
    """
    if isinstance(values, np.ma.MaskedArray):
        floats = exact_floats(values.filled(0))
        return None if floats is None else np.where(values.mask, floats.dtype.type("nan"), floats)
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "f" and size in (4, 8):
        if values.dtype.isnative and values.flags.aligned:
            return values
        return values.astype(f"f{size}")
    if kind in "biuf" and size <= 2:
        return values.astype(np.float32)
    if kind in "iu":
        largest = max(-int(values.min(initial=0)), int(values.max(initial=0)))
        if largest <= _EXACT_IN_FLOAT64:
            return values.astype(np.float32 if largest <= _EXACT_IN_FLOAT32 else np.float64)
    return None


def rounded_floats(values: Array) -> Array:
    floats: Array = np.ma.filled(values.astype(np.float64), np.nan)
    return floats


def seconds(times: Array) -> Array:
    """Seconds (since 1970, for dates), with the same bits whatever the unit of `times`."""
    unit = np.datetime_data(times.dtype)[0]
    if unit not in _TICKS_PER_SECOND:
        unit = "s"
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    ticks_per_second = _TICKS_PER_SECOND.get(unit, 1)
    whole, rest = np.divmod(ticks, ticks_per_second)
    return np.where(np.isnat(times), np.nan, whole + rest / ticks_per_second)


def refuse_merged_values(values: Array, floats: Array) -> None:
    """Trees need only the order of a column, so rounding is harmless until two values meet."""
    present = ~np.isnan(floats)
    if len(np.unique(floats[present])) < len(np.unique(np.ma.getdata(values)[present])):
        raise ValueError(
            "it holds distinct values that are equal as float64 (integers past 2**53, or times "
            "under a microsecond apart). Subtract its minimum, round it, or make it categorical"
        )
