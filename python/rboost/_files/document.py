"""An estimator as JSON and array bytes, and back. Only the listed types can be built."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import UnusableError
from .arrays import ArrayReader, ArrayWriter, is_raw
from .values import Kind, type_name

_TYPE = "$type"
_PLAIN_TYPES = frozenset((type(None), str, int, bool))


class TreeArrays(dict[str, Any]):
    """The engine's arrays. It copies them as it reads them, so they come back as views."""


class UnsavableError(Exception):
    """Gathers the keys that lead to a value, on its way up from it.

    `what` names the value. With `is_reason`, it is a whole clause about the estimator.
    """

    def __init__(self, what: str, is_reason: bool = False) -> None:
        self.what, self.is_reason = what, is_reason
        self.keys: list[str] = []

    @property
    def reason(self) -> str:
        names = [key for key in self.keys if key not in ("parameters", "attributes")]
        if self.is_reason:
            return f"in its {names[0]!r}, {self.what}" if names else self.what
        return f"its {names[0]!r} holds {self.what}" if names else f"it is {self.what}"


def encode(root: object, kinds: Mapping[str, Kind]) -> tuple[bytes, list[bytes | memoryview]]:
    arrays = ArrayWriter()

    def plain(value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN_TYPES or (kind is float and math.isfinite(value)):
            return value
        if kind is list and _PLAIN_TYPES.issuperset(map(type, value)):
            return value
        if kind is list:
            return [plain(item) for item in value]
        if kind is dict and _TYPE not in value and all(type(key) is str for key in value):
            return plain_fields(value)
        if kind is TreeArrays:
            places = {name: arrays.add(array) for name, array in value.items()}
            return {_TYPE: "trees", **places}
        if kind is np.ndarray and is_raw(value.dtype):
            return {_TYPE: "array", "at": arrays.add(value)}
        name = type_name(kind)
        if name in kinds:
            try:
                fields = kinds[name].fields(value)
            except TypeError as error:
                raise UnsavableError(str(error)) from error
            return {_TYPE: name, **plain_fields(fields)}
        if name.startswith("numpy.") and isinstance(value, np.generic) and is_raw(value.dtype):
            return {_TYPE: "scalar", "at": arrays.add(np.asarray(value))}
        raise UnsavableError(f"a {name}")

    def plain_fields(fields: dict[str, Any]) -> dict[str, Any]:
        encoded = {}
        for key, value in fields.items():
            try:
                encoded[key] = plain(value)
            except UnsavableError as error:
                error.keys.insert(0, key)
                raise
        return encoded

    try:
        tree = plain(root)
    except UnsavableError as error:
        raise UnusableError(
            f"This {type(root).__name__} cannot be saved: {error.reason}, and a model file holds "
            "only data, never code. Use pickle for this model."
        ) from None
    return json.dumps(tree, separators=(",", ":"), allow_nan=False).encode(), arrays.chunks


def decode(document: bytes, data: bytes, kinds: Mapping[str, Kind]) -> Any:
    arrays = ArrayReader(data)

    def build(fields: dict[str, Any]) -> Any:
        if _TYPE not in fields:
            return fields
        name = fields.pop(_TYPE)
        if name == "trees":
            return {key: arrays.view(place) for key, place in fields.items()}
        if name == "array":
            return arrays.view(fields["at"]).copy()
        if name == "scalar":
            return arrays.view(fields["at"]).copy()[()]
        if name not in kinds:
            raise ValueError(f"It holds a {name!r}, which this version of rboost does not know.")
        # A range in its place could unfold to any size.
        if type(fields.get("items", [])) is not list:
            raise ValueError(f"The items of a {name} are not a list.")
        return kinds[name].build(**fields)

    return json.loads(document, object_hook=build)
