"""The estimators that a file can hold: rboost's tree models, and what their parameters name."""

import functools
import sys
from typing import Any

import sklearn.metrics
import sklearn.tree
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import MetadataRequest

from .._fitted import Fitted
from . import version1
from .content import content_of, state_of
from .document import TreeArrays, UnsavableError
from .values import VALUE_KINDS, Kind, type_name

_SKLEARN_TREES = [
    f"{shape}Tree{task}" for shape in ("Decision", "Extra") for task in ("Classifier", "Regressor")
]


@functools.cache
def savable_kinds(version: int) -> dict[str, Kind]:
    """Every type that a file of this version may name."""
    # A file knows an estimator by its public name, so exporting a tree model admits it.
    exported = vars(sys.modules["rboost"])
    estimators = {
        f"rboost.{name}": kind
        for name, kind in exported.items()
        if isinstance(kind, type) and hasattr(kind, "_fitted_format") and hasattr(kind, "save")
    }
    kinds = dict(VALUE_KINDS)
    for name, kind in estimators.items():
        kinds[name] = Kind(_content, functools.partial(_estimator, kind))
    for name in _SKLEARN_TREES:
        # Ours stands in for a class that scikit-learn no longer has.
        tree = vars(sklearn.tree).get(name, exported[name])
        kinds[f"sklearn.{name}"] = Kind(_parameters_only, functools.partial(_sklearn_tree, tree))
    kinds["function"] = Kind(_metric_fields, _metric)
    kinds[type_name(MetadataRequest)] = Kind(_request_fields, _request)
    return kinds | version1.file_kinds(estimators, _estimator) if version == 1 else kinds


def _parameters_only(estimator: Any) -> dict[str, Any]:
    return {"parameters": estimator.get_params(deep=False)}


def _sklearn_tree(kind: type, parameters: dict[str, Any]) -> Any:
    tree = kind()
    # The file may come from a scikit-learn with other parameters, which rboost never reads.
    return tree.set_params(**{name: parameters[name] for name in vars(tree) if name in parameters})


def _content(estimator: Any) -> dict[str, Any]:
    state = estimator.__getstate__()
    if "_fitted" in state and (reason := state["_fitted"].why_unsavable()):
        raise UnsavableError(reason, is_reason=True)
    content = content_of(type(estimator), state)
    return content | {"model": TreeArrays(content["model"])} if "model" in content else content


def _estimator(kind: type, /, parameters: dict[str, Any], **content: Any) -> Any:
    estimator = kind(**parameters)
    for name in content["attributes"]:
        if name in parameters or name == "_fitted" or callable(getattr(kind, name, None)):
            raise ValueError(f"It sets {name!r}, which is not a fitted attribute.")
    state = state_of(kind, {"parameters": {}, **content})
    if "_fitted" in state:
        _check_agreement(state["_fitted"], is_classifier(estimator))
    vars(estimator).update(state)
    return estimator


def _check_agreement(fitted: Fitted, classifies: bool) -> None:
    model, schema, classes = fitted.model, fitted.schema, fitted.classes
    if model is None:
        raise ValueError("It lacks its trees.")
    width = model.n_features
    if (
        schema.n_features != width
        or (schema.labels is not None and len(schema.labels) != width)
        or not all(0 <= column.index < width for column in schema.special)
    ):
        raise ValueError(f"Its features do not match its trees, which read {width} columns.")
    n_columns = 2 if model.link_kind == "logistic" else model.n_outputs
    if sum(labels.shape[0] for labels in classes) != (n_columns if classifies else 0):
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
    asked = {name: getattr(value, "requests", None) for name, value in vars(request).items()}
    owner = request.owner if isinstance(request.owner, str) else type(request.owner).__name__
    return {
        "owner": owner,
        "methods": {name: aliases for name, aliases in asked.items() if aliases},
    }


def _request(owner: str, methods: dict[str, dict[str, Any]]) -> Any:
    request = MetadataRequest(owner)
    for method, aliases in methods.items():
        for parameter, alias in aliases.items():
            method_request = vars(request)[method]
            if alias is None:
                # Not through add_request, which would also turn off an automatic request.
                method_request.requests[parameter] = None
            else:
                method_request.add_request(param=parameter, alias=alias)
    return request
