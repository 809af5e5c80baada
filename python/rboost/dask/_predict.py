"""Lazy predictions, one task per partition."""

import warnings
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._base import TreeModel
from .._input import decode_labels
from .._interop import last_step
from .._types import Array
from ._broadcast import Broadcast, pack
from ._partitions import by_rows
from ._run import new_name
from ._task import task_context


def predict(model: Any, X: Any) -> Any:
    """`model.predict`, lazily, for each partition of a Dask array or data frame.

    An array gives an array. A frame gives a series with its index, or a frame if there are
    several outputs. The model is copied by this call, so a later fit does not change the result.
    """
    classes = _classes(model, "predict")
    if classes:
        empty = decode_labels([np.empty(0, np.intp)] * len(classes), classes)
    else:
        empty = np.empty(0)
    n_outputs = len(classes) if len(classes) > 1 else _count_outputs(model, by_rows(X))
    return _lazily(model, "predict", X, empty.reshape((0, n_outputs) if n_outputs > 1 else 0), None)


def predict_proba(model: Any, X: Any) -> Any:
    """`model.predict_proba`, lazily, for each partition of a Dask array or data frame.

    An array gives an array. A frame gives a frame with its index and a column for each class.
    Several outputs give a list, with one of those for each.
    """
    classes = _classes(model, "predict_proba")
    edges = list(accumulate(map(len, classes), initial=0))
    empty = np.empty((0, edges[-1]))
    if len(classes) == 1:
        return _lazily(model, "predict_proba", X, empty, classes[0])
    proba = _lazily(model, "predict_proba", X, empty, None)
    if isinstance(proba, da.Array):
        return [proba[:, start:stop] for start, stop in pairwise(edges)]
    return [
        proba[list(range(start, stop))].rename(columns=dict(enumerate(labels.tolist(), start)))
        for labels, (start, stop) in zip(classes, pairwise(edges), strict=True)
    ]


def _classes(model: Any, method: str) -> list[Array]:
    """Each output's labels, of a model that is fitted and has the method."""
    check_is_fitted(model)
    if not hasattr(model, method):
        raise AttributeError(f"This {type(model).__name__} has no {method}.")
    classes = getattr(model, "classes_", [])
    return classes if isinstance(classes, list) else [classes]


def _count_outputs(model: Any, X: Any) -> int:
    """The columns of `model.predict`, which Dask must know before it reads any row."""
    last = last_step(model)
    if isinstance(last, TreeModel) or hasattr(last, "n_outputs_"):
        return int(getattr(last, "n_outputs_", 1))
    # Most other estimators do not say, so they are shown made-up rows, which they may refuse.
    trials = [(last, np.zeros((1, getattr(last, "n_features_in_", 1))))]
    if not isinstance(X, da.Array):
        trials.append((model, X._meta_nonempty))
    for estimator, rows in trials:
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return int(np.size(estimator.predict(rows)) // len(rows))
    return 1


def _lazily(model: Any, method: str, X: Any, empty: Array, columns: Array | None) -> Any:
    """`empty` is the answer for no rows, which gives the result its type and width."""
    X = by_rows(X)
    # As a key of its own in the graph, the model travels to each worker once.
    broadcast = dask.delayed(Broadcast(pack(model)), name=new_name("model"), traverse=False)
    if isinstance(X, da.Array):
        return da.blockwise(
            _answer,
            "ik"[: empty.ndim],
            *(X, "ij", broadcast, None, method, None),
            new_axes={"k": empty.shape[1]} if empty.ndim == 2 else None,
            concatenate=True,
            meta=empty,
            name=new_name(method),
            empty=empty,
        )
    dtype = _frame_dtype(_classes(model, method) if method == "predict" else [], empty)
    meta = _labelled(empty, X._meta.index, columns, dtype)
    return X.map_partitions(
        _labelled_answer, broadcast, method, meta=meta, empty=empty, names=columns, dtype=dtype
    )


def _frame_dtype(classes: list[Array], empty: Array) -> Any:
    # Parquet takes its types from the empty frame, where `object` says nothing.
    if classes and all(isinstance(label, str) for labels in classes for label in labels):
        return "str"
    return object if empty.dtype.kind in "OSU" else empty.dtype


def _answer(X: Any, broadcast: Broadcast, method: str, empty: Array) -> Array:
    if X.shape[0] == 0:
        return empty
    # Dask runs as many partitions at once as the worker has threads.
    with task_context(1):
        answer = getattr(broadcast.open(), method)(X)
    answer = np.hstack(answer) if isinstance(answer, list) else answer
    return np.asarray(answer, empty.dtype).reshape(X.shape[0], *empty.shape[1:])


def _labelled_answer(
    X: Any, broadcast: Broadcast, method: str, empty: Array, names: Any, dtype: Any
) -> Any:
    return _labelled(_answer(X, broadcast, method, empty), X.index, names, dtype)


def _labelled(values: Array, index: Any, columns: Array | None, dtype: Any) -> Any:
    # Dask arrays work without pandas.
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(values, index, dtype)
    return pd.DataFrame(values, index, columns, dtype)
