"""An estimator's state as the content that model files and pickles share, and back."""

import itertools
import pkgutil
import sys
from typing import Any

import numpy as np

from .._core import __version__
from .._parameters import parameter_names
from . import version

# What scikit-learn keeps on an estimator, by its key in the content.
_SKLEARN_STATE = {
    "metadata_request": "_metadata_request",
    "output_config": "_sklearn_output_config",
}


def content_of(kind: Any, state: dict[str, Any]) -> dict[str, Any]:
    """`state` is the `__dict__` of an estimator of this `kind`."""
    attributes = dict(state)
    parameters = {name: attributes.pop(name) for name in parameter_names(kind) if name in state}
    content = {"parameters": parameters, "attributes": attributes}
    content |= {key: attributes.pop(name) for key, name in _SKLEARN_STATE.items() if name in state}
    if (fitted := attributes.pop("_fitted", None)) is None:
        return content
    for name, derived in fitted.attributes().items():
        if _is_same(attributes.get(name), derived):
            del attributes[name]
    return content | dict(kind._fitted_format.write(fitted.for_storage(attributes)))


def state_of(kind: Any, content: dict[str, Any]) -> dict[str, Any]:
    rest = dict(content)
    state: dict[str, Any] = rest.pop("parameters") | rest.pop("attributes")
    state |= {name: rest.pop(key) for key, name in _SKLEARN_STATE.items() if key in content}
    if not rest:
        return state
    fitted = kind._fitted_format.read(rest, owner=kind.__name__, was_stored=True)
    return {"_fitted": fitted, **fitted.attributes(), **state}


def _is_same(value: Any, derived: Any) -> bool:
    if value is derived or type(value) is not type(derived):
        return value is derived
    if isinstance(value, list):
        return len(value) == len(derived) and all(map(_is_same, value, derived, strict=True))
    return getattr(value, "dtype", None) == getattr(derived, "dtype", None) and np.array_equal(
        value, derived
    )


def public_name(kind: type) -> str | None:
    """The name under which rboost exports a class, such as "rboost.BaggingRegressor"."""
    path = kind.__module__.split(".")
    package = ".".join(itertools.takewhile(lambda part: not part.startswith("_"), path))
    is_ours = path[0] == "rboost" and vars(sys.modules[package]).get(kind.__name__) is kind
    return f"{package}.{kind.__name__}" if is_ours else None


def reduced(estimator: Any) -> tuple[Any, ...]:
    """What `__reduce__` returns. Two steps let the content refer to the estimator itself."""
    kind, state = type(estimator), estimator.__getstate__()
    stamp = {"version": version.FORMAT_VERSION, "written_by": __version__}
    create = restore, (public_name(kind) or kind, stamp)
    if not isinstance(state, dict):
        # A subclass has a state of its own design.
        return *create, state
    return *create, stamp | content_of(kind, state), None, None, restore


def restore(estimator: Any, content: dict[str, Any]) -> Any:
    """The one function that a pickle of an rboost estimator names. Only `pickle` needs to call it.

    Given a class or its public name, it checks the format's version and returns an empty
    estimator. Given that estimator, it fills it with the content.
    """
    content = dict(content)
    version.check_format_version(content.pop("version"), content.pop("written_by"))
    if isinstance(estimator, str | type):
        kind: Any = pkgutil.resolve_name(estimator) if isinstance(estimator, str) else estimator
        return kind.__new__(kind)
    estimator.__setstate__(state_of(type(estimator), content))
    return estimator


restore.__module__ = "rboost"
