"""The types of labels and parameters that a file can hold, beyond JSON's own and raw arrays."""

import collections
import datetime
import decimal
import fractions
import importlib
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Kind(NamedTuple):
    """How a value is taken apart into named fields, and how `build(**fields)` makes it again.

    `fields` raises TypeError for a value that they would not describe in full. `build` is given
    what a file says, so it must be harmless on any arguments; `items` is known to be a list.
    """

    fields: Callable[[Any], dict[str, Any]]
    build: Callable[..., Any]


def type_name(kind: type) -> str:
    """The package and the class, without the modules between, which libraries move about."""
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == "builtins" else f"{package}.{kind.__name__}"


def by_attributes(build: Callable[..., Any], *names: str) -> Kind:
    return Kind(lambda value: {name: getattr(value, name) for name in names}, build)


def _by_text(text: Callable[[Any], str], parse: Callable[[str], Any]) -> Kind:
    return Kind(lambda value: {"text": text(value)}, lambda text: parse(text))


def _collection(build: Callable[[list[Any]], Any]) -> Kind:
    return Kind(lambda value: {"items": list(value)}, lambda items: build(items))


def _mapping(build: Callable[[dict[Any, Any]], Any]) -> Kind:
    return Kind(
        lambda mapping: {"items": [list(pair) for pair in mapping.items()]},
        lambda items: build({key: value for key, value in items}),  # noqa: C416
    )


def _time_fields(value: datetime.datetime | datetime.time) -> dict[str, Any]:
    return {
        "text": value.replace(tzinfo=None).isoformat(),
        "zone": value.tzinfo,
        "fold": value.fold,
    }


def _time(kind: Any) -> Kind:
    return Kind(
        _time_fields,
        lambda text, zone, fold: kind.fromisoformat(text).replace(tzinfo=zone, fold=fold),
    )


_PYTHON = {
    # JSON has no NaN or infinity, and only text as keys.
    "float": _by_text(repr, float),
    "dict": _mapping(dict),
    "bytes": _by_text(bytes.hex, bytes.fromhex),
    "tuple": _collection(tuple),
    "set": _collection(set),
    "frozenset": _collection(frozenset),
    "range": by_attributes(
        lambda start, stop, step: range(start, stop, step), "start", "stop", "step"
    ),
    "collections.OrderedDict": _mapping(collections.OrderedDict),
    "collections.Counter": _mapping(collections.Counter),
    "decimal.Decimal": _by_text(str, decimal.Decimal),
    "fractions.Fraction": by_attributes(
        lambda numerator, denominator: fractions.Fraction(int(numerator), int(denominator)),
        "numerator",
        "denominator",
    ),
    "uuid.UUID": _by_text(str, uuid.UUID),
    "datetime.date": _by_text(datetime.date.isoformat, datetime.date.fromisoformat),
    "datetime.datetime": _time(datetime.datetime),
    "datetime.time": _time(datetime.time),
    "datetime.timedelta": by_attributes(datetime.timedelta, "days", "seconds", "microseconds"),
    "datetime.timezone": Kind(
        lambda zone: {"offset": zone.utcoffset(None)}, lambda offset: datetime.timezone(offset)
    ),
    "zoneinfo.ZoneInfo": by_attributes(zoneinfo.ZoneInfo, "key"),
}

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_MT19937_WORDS, _PHILOX_WORDS = 624, 4


def _bit_generator(state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError(f"{state['bit_generator']!r} is not one of numpy's random generators.")
    # numpy indexes its buffers by these without checking them.
    position, buffered = state["state"].get("pos", 0), state.get("buffer_pos", 0)
    if not (0 <= position <= _MT19937_WORDS and 0 <= buffered <= _PHILOX_WORDS):
        raise ValueError("A random generator has an invalid state.")
    generator = getattr(np.random, state["bit_generator"])(0)
    generator.state = state
    return generator


def _generator_fields(state: dict[str, Any]) -> dict[str, Any]:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise TypeError(f"a {state['bit_generator']} generator")
    return {"state": state}


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random_state = np.random.RandomState(_bit_generator(state))
    random_state.set_state(state)
    return random_state


def _object_array_fields(array: Any) -> dict[str, Any]:
    if array.dtype.kind not in "OT":
        raise TypeError(f"an array of {array.dtype}")
    return {"dtype": array.dtype.kind, "shape": list(array.shape), "items": array.ravel().tolist()}


def _object_array(dtype: str, shape: list[int], items: list[Any]) -> Any:
    array = np.fromiter(items, object, len(items)).reshape(shape)
    return array.astype("T") if dtype == "T" else array


_NUMPY = {
    "numpy.ndarray": Kind(_object_array_fields, _object_array),
    "numpy.str_": _by_text(str, lambda text: np.str_(text)),
    "numpy.RandomState": Kind(
        lambda value: _generator_fields(value.get_state(legacy=False)), _random_state
    ),
    "numpy.Generator": Kind(
        lambda value: _generator_fields(value.bit_generator.state),
        lambda state: np.random.Generator(_bit_generator(state)),
    ),
}


def _pandas() -> Any:
    # Imported only for a file that holds one of its values.
    return importlib.import_module("pandas")


def _pandas_fields(values: Any) -> dict[str, Any]:
    if _pandas().api.types.pandas_dtype(str(values.dtype)) != values.dtype:
        raise TypeError(f"pandas values of type {values.dtype}")
    return {"dtype": str(values.dtype), "items": values.tolist()}


def _timestamp(instant: np.datetime64, zone: datetime.tzinfo | None) -> Any:
    stamp = _pandas().Timestamp(instant)
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(zone)


def _polars_fields(series: Any) -> dict[str, Any]:
    if str(series.dtype) not in _POLARS_DTYPES:
        raise TypeError(f"a polars series of {series.dtype}")
    return {"name": series.name, "dtype": str(series.dtype), "items": series.to_list()}


def _polars_series(name: str, dtype: str, items: list[Any]) -> Any:
    if dtype not in _POLARS_DTYPES:
        raise ValueError(f"A series has the unsupported type {dtype!r}.")
    polars = importlib.import_module("polars")
    return polars.Series(name, items, getattr(polars, dtype))


_POLARS_DTYPES = {"Boolean", "String"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}
_PANDAS_ARRAY = Kind(_pandas_fields, lambda dtype, items: _pandas().array(items, dtype))

_FRAMES = {
    "pandas.Timestamp": Kind(
        lambda stamp: {"instant": stamp.to_datetime64(), "zone": stamp.tzinfo}, _timestamp
    ),
    "pandas.Timedelta": Kind(
        lambda span: {"span": span.to_timedelta64()}, lambda span: _pandas().Timedelta(span)
    ),
    "pandas.Period": by_attributes(
        lambda ordinal, freqstr: _pandas().Period(ordinal=ordinal, freq=freqstr),
        "ordinal",
        "freqstr",
    ),
    "pandas.Interval": by_attributes(
        lambda left, right, closed: _pandas().Interval(left, right, closed),
        "left",
        "right",
        "closed",
    ),
    "pandas.Index": Kind(
        lambda index: {"name": index.name, **_pandas_fields(index)},
        lambda name, dtype, items: _pandas().Index(items, dtype, name=name, tupleize_cols=False),
    ),
    "pandas.RangeIndex": by_attributes(
        lambda start, stop, step, name: _pandas().RangeIndex(start, stop, step, name=name),
        "start",
        "stop",
        "step",
        "name",
    ),
    "pandas.Series": Kind(
        lambda series: {"name": series.name, "index": series.index, **_pandas_fields(series)},
        lambda name, index, dtype, items: (
            _pandas().Series(items, None, dtype, name).set_axis(index)
        ),
    ),
    **{
        f"pandas.{name}Array": _PANDAS_ARRAY
        for name in ("ArrowString", "String", "Integer", "Boolean")
    },
    "polars.Series": Kind(_polars_fields, _polars_series),
}

VALUE_KINDS = _PYTHON | _NUMPY | _FRAMES
