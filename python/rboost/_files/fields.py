"""Declarations of how a fitted record is stored as plain values, and checked on its way back."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .._core import Model


class Field(NamedTuple):
    """`write` makes plain values of an attribute. `read` undoes it, or raises ValueError.

    `inner` is the field that it holds, if it is a container.
    """

    write: Callable[[Any], Any]
    read: Callable[[Any], Any]
    inner: Field | Record | None = None


def _checked(value: Any, *types: type) -> Any:
    if not isinstance(value, types):
        raise ValueError(f"It has a {type(value).__name__} in place of a {types[0].__name__}.")
    return value


def _plain(*types: type) -> Field:
    return Field(lambda value: value, lambda value: _checked(value, *types))


INTEGER, NUMBER, BOOLEAN = _plain(int, Integral), _plain(float, Real), _plain(bool, np.bool_)
TEXT, LIST, ARRAY = _plain(str), _plain(list), _plain(np.ndarray)
# What the user gave: a parameter's value, or an estimator.
GIVEN = _plain(object)


def _read_trees(arrays: Any) -> Model:
    # A pickle of version 1 has built its trees already. Any pickle's arrays may be unaligned.
    if isinstance(arrays, Model):
        return arrays
    lists = _checked(arrays, dict).items()
    return Model.from_arrays({name: np.require(array, requirements="A") for name, array in lists})


TREES = Field(Model.to_arrays, _read_trees)


def optional(field: Field | Record) -> Field:
    return Field(
        lambda value: None if value is None else field.write(value),
        lambda value: None if value is None else field.read(value),
        field,
    )


def list_of(field: Field | Record) -> Field:
    return Field(
        lambda items: [field.write(item) for item in items],
        lambda items: [field.read(item) for item in _checked(items, list)],
        field,
    )


def dict_of(field: Field) -> Field:
    return Field(
        lambda items: {key: field.write(item) for key, item in items.items()},
        lambda items: {key: field.read(item) for key, item in _checked(items, dict).items()},
        field,
    )


type _Declared = Field | Record | tuple[str, Field | Record]


class Record:
    """An object as a dict with these keys, which `build` takes back as keywords.

    The keys belong to the format. `key=("name", field)` is for an attribute of another name.
    """

    def __init__(self, build: Callable[..., Any], /, **fields: _Declared) -> None:
        self.build = build
        self.fields: dict[str, tuple[str, Field | Record]] = {
            key: (key, field) if isinstance(field, Field | Record) else field
            for key, field in fields.items()
        }

    def extended(self, build: Callable[..., Any], /, **fields: _Declared) -> Record:
        return Record(build, **self.fields, **fields)

    def write(self, record: object) -> dict[str, Any]:
        return {
            key: field.write(getattr(record, name)) for key, (name, field) in self.fields.items()
        }

    def read(self, values: Any, **unstored: Any) -> Any:
        if odd := _checked(values, dict).keys() ^ self.fields.keys():
            raise ValueError(f"It lacks, or should not have, the keys {sorted(odd)}.")
        given = {name: field.read(values[key]) for key, (name, field) in self.fields.items()}
        return self.build(**given, **unstored)
