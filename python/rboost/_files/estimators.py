"""The estimators that a file can hold, with the records of their fitted state."""

import dataclasses
import functools
from typing import Any

import sklearn.metrics
import sklearn.tree
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRequest

import rboost

from .._bagging import Batch, Draws
from .._base import TreeModel
from .._core import Model
from .._input import Column, Schema
from .._tree import TREES, TreeSpec
from .values import VALUE_KINDS, Kind, by_attributes, type_name

_RECORDS: tuple[Any, ...] = (Schema, Column, TreeSpec, Batch, Draws)
_CORE = {"model": "_model", "schema": "_schema", "classes": "_classes"}
# `_set_fitted` derives these from the core.
_DERIVED = {"n_features_in_", "feature_names_in_", "classes_", "n_classes_"}


@functools.cache
def savable_kinds() -> dict[str, Kind]:
    """Every type that a file may name."""
    kinds = dict(VALUE_KINDS)
    for record in _RECORDS:
        names = [field.name for field in dataclasses.fields(record)]
        kinds[type_name(record)] = by_attributes(record, *names)
    for name, ours in TREES.items():
        # Ours stands in for a class that scikit-learn no longer has.
        tree = vars(sklearn.tree).get(name, ours)
        kinds[f"sklearn.{name}"] = Kind(_parameters_only, functools.partial(_sklearn_tree, tree))
    for public in vars(rboost).values():
        if isinstance(public, type) and issubclass(public, TreeModel):
            kinds[type_name(public)] = Kind(_fields, functools.partial(_estimator, public))
    kinds["function"] = Kind(_metric_fields, _metric)
    kinds[type_name(MetadataRequest)] = Kind(_request_fields, _request)
    return kinds


def _parameters_only(estimator: Any) -> dict[str, Any]:
    return {"parameters": estimator.get_params(deep=False)}


def _sklearn_tree(kind: type, parameters: dict[str, Any]) -> Any:
    tree = kind()
    # The file may come from a scikit-learn with other parameters, which rboost never reads.
    return tree.set_params(**{name: parameters[name] for name in vars(tree) if name in parameters})


@functools.cache
def _parameter_names(kind: Any) -> list[str]:
    return list(kind().get_params(deep=False))


def _fields(estimator: TreeModel) -> dict[str, Any]:
    state = estimator._state()
    kind: Any = type(estimator)
    fields = {"parameters": {name: state.pop(name) for name in _parameter_names(kind)}}
    core = {field: state.pop(name) for field, name in _CORE.items() if name in state}
    fields["attributes"] = {name: value for name, value in state.items() if name not in _DERIVED}
    return fields | core


def _estimator(
    kind: type[TreeModel], parameters: dict[str, Any], attributes: dict[str, Any], **core: Any
) -> TreeModel:
    estimator = kind(**parameters)
    for name in attributes:
        if name in parameters or name in _CORE.values() or callable(getattr(kind, name, None)):
            raise ValueError(f"It sets {name!r}, which is not a fitted attribute.")
    if core:
        _check_agreement(is_classifier(estimator), **core)
        estimator._set_fitted(core["model"], core["schema"], core["classes"], **attributes)
    else:
        estimator.__setstate__(attributes)
    return estimator


def _check_agreement(classifies: bool, model: Model, schema: Schema, classes: list[Any]) -> None:
    if type(model) is not Model or type(schema) is not Schema or type(classes) is not list:
        raise ValueError("It lacks its trees, features or classes.")
    width = model.n_features
    if (
        schema.n_features != width
        or (schema.labels is not None and len(schema.labels) != width)
        or not all(0 <= column.index < width for column in schema.special)
    ):
        raise ValueError(f"Its features do not match its trees, which read {width} columns.")
    n_columns = 2 if model.link_kind == "logistic" else model.n_outputs
    if sum(own.shape[0] for own in classes) != (n_columns if classifies else 0):
        raise ValueError(f"Its classes do not match its trees, which give {n_columns} columns.")


def _is_metric(name: str) -> bool:
    return name in sklearn.metrics.__all__ and name.islower()


def _metric_fields(function: Any) -> dict[str, Any]:
    name = function.__name__
    if not _is_metric(name) or getattr(sklearn.metrics, name) is not function:
        raise TypeError(f"the function {name}")
    return {"metric": name}


def _metric(metric: str) -> Any:
    if not _is_metric(metric):
        raise ValueError(f"{metric!r} is not a function of sklearn.metrics.")
    return getattr(sklearn.metrics, metric)


def _request_fields(request: Any) -> dict[str, Any]:
    """What `set_fit_request` and its like have asked for."""
    asked = {name: getattr(own, "requests", None) for name, own in vars(request).items()}
    owner = request.owner if isinstance(request.owner, str) else type(request.owner).__name__
    return {"owner": owner, "methods": {name: own for name, own in asked.items() if own}}


def _request(owner: str, methods: dict[str, dict[str, Any]]) -> Any:
    request = MetadataRequest(owner)
    for method, aliases in methods.items():
        for parameter, alias in aliases.items():
            own = vars(request)[method]
            if alias is None:
                # Not through add_request, which would also turn off an automatic request.
                own.requests[parameter] = None
            else:
                own.add_request(param=parameter, alias=alias)
    return request
