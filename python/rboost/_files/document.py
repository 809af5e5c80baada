"""An estimator as JSON and array bytes, and back. Only the listed types can be built."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core import Model
from .._errors import UnusableError
from .arrays import ArrayReader, ArrayWriter, is_raw
from .values import Kind, type_name

_TYPE = "$type"
_PLAIN_TYPES = frozenset((type(None), str, int, bool))


class _UnsavableError(Exception):
    """Gathers the keys that lead to a value, on its way up from it."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.keys: list[str] = []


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
        if kind is Model:
            places = {name: arrays.add(array) for name, array in value.to_arrays().items()}
            return {_TYPE: "trees", **places}
        if kind is np.ndarray and is_raw(value.dtype):
            return {_TYPE: "array", "at": arrays.add(value)}
        name = type_name(kind)
        if name in kinds:
            try:
                fields = kinds[name].fields(value)
            except TypeError as error:
                raise _UnsavableError(str(error)) from error
            return {_TYPE: name, **plain_fields(fields)}
        if name.startswith("numpy.") and isinstance(value, np.generic) and is_raw(value.dtype):
            return {_TYPE: "scalar", "at": arrays.add(np.asarray(value))}
        raise _UnsavableError(f"a {name}")

    def plain_fields(fields: dict[str, Any]) -> dict[str, Any]:
        encoded = {}
        for key, value in fields.items():
            try:
                encoded[key] = plain(value)
            except _UnsavableError as error:
                error.keys.insert(0, key)
                raise
        return encoded

    try:
        tree = plain(root)
    except _UnsavableError as error:
        names = [key.lstrip("_") for key in error.keys if key not in ("parameters", "attributes")]
        place = f"its {names[0]!r} holds" if names else "it is"
        raise UnusableError(
            f"This {type(root).__name__} cannot be saved: {place} {error.what}, and a model file "
            "holds only data, never code. Use pickle for this model."
        ) from None
    return json.dumps(tree, separators=(",", ":"), allow_nan=False).encode(), arrays.chunks


def decode(document: bytes, data: bytes, kinds: Mapping[str, Kind]) -> Any:
    arrays = ArrayReader(data)

    def build(fields: dict[str, Any]) -> Any:
        if _TYPE not in fields:
            return fields
        name = fields.pop(_TYPE)
        if name == "trees":
            return Model.from_arrays({key: arrays.view(place) for key, place in fields.items()})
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
