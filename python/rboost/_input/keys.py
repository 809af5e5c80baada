"""A category's value as its key: text or a number, the same for all forms of an equal value."""

import numbers
from decimal import Decimal
from typing import Any

import numpy as np

from .columns import TIME_TYPES, as_numpy_time
from .schema import Plain, as_plain


def value_key(value: Any) -> tuple[Plain, str]:
    """The key, and the type of value: "text", "number", a kind of time, or a class's name."""
    if isinstance(value, str):
        # Not str(value), which gives the name of an enumeration's member.
        return str.__str__(value), "text"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace"), "text"
    if isinstance(value, TIME_TYPES):
        return time_key(as_numpy_time(value), getattr(value, "tzinfo", None) is not None)
    if isinstance(value, (numbers.Real, Decimal, np.bool_)):
        return _number_key(value), "number"
    if isinstance(value, tuple):
        return f"({', '.join(map(_part, value))})", "tuple"
    # By name, so that pandas need not be imported.
    name = type(value).__name__
    if name == "Period":
        return value_key(value.start_time)
    if name == "Interval":
        opening, closing = "(["[value.closed_left], ")]"[value.closed_right]
        return f"{opening}{_part(value.left)}, {_part(value.right)}{closing}", "interval"
    if str(value) == object.__repr__(value):
        raise TypeError(f"it holds {name} objects, which have no value to be matched by")
    return str(value), name


def time_key(time: Any, zoned: bool) -> tuple[str, str]:
    """As `value_key`, for a numpy time of any unit; `zoned` if it is an instant in UTC."""
    if time.dtype.kind == "m":
        whole = time.astype("m8[us]")
        rest = "" if time == whole else f" and {(time - whole).astype('m8[ns]')}"
        return f"{whole.item()}{rest}", "duration"
    text = str(np.datetime_as_string(time, "auto")).replace("T", " ")
    return (f"{text} UTC", "zoned datetime") if zoned else (text, "datetime")


def _number_key(number: Any) -> Plain:
    if isinstance(number, (bool, np.generic)):
        return as_plain(number)
    if isinstance(number, float) or not float(number).is_integer():
        return float(number)
    return int(number)


def _part(value: Any) -> str:
    key, kind = value_key(value)
    if kind == "number" and float(key).is_integer():
        return str(int(key))
    return repr(key) if kind == "text" else str(key)
