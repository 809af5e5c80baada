"""Dask arrays and data frames as matching partitions of X, y and the weights."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dask.array as da
from dask import is_dask_collection
from dask.core import flatten
from dask.task_spec import Task, TaskRef
from narwhals.dependencies import is_dask_dataframe

from .._input.tables import as_array
from ._run import new_name


def by_rows(X: Any) -> Any:
    """X as a Dask data frame, or as a Dask array whose chunks hold whole rows."""
    if is_dask_dataframe(X):
        return X
    if not isinstance(X, da.Array):
        raise TypeError(f"X must be a Dask array or data frame; got {type(X).__name__}.")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


class Partitions:
    """The training data, from which graphs that read each partition are made."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        X = by_rows(X)
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        collections = [X, _matching(X, y, "y")]
        if sample_weight is not None:
            collections.append(_matching(X, sample_weight, "sample_weight"))
        # Optimised one by one, X and y would each get their own run of a shuffle or a join that
        # they share, and might list the rows in different orders.
        self._graph: dict[Any, Any] = {}
        for collection in collections:
            self._graph.update(collection.__dask_graph__())
        self._keys = list(
            zip(*(flatten(data.__dask_keys__()) for data in collections), strict=True)
        )

    def __len__(self) -> int:
        return len(self._keys)

    def mapped(
        self, purpose: str, functions: Sequence[Callable[..., Any]]
    ) -> tuple[dict[Any, Any], list[Any]]:
        """A graph that calls each partition's function with its X, y and weights; and its keys."""
        name = new_name(purpose)
        tasks = {
            (name, index): Task((name, index), _read, index, function, *map(TaskRef, keys))
            for index, (function, keys) in enumerate(zip(functions, self._keys, strict=True))
        }
        return self._graph | tasks, list(tasks)


def _matching(X: Any, values: Any, name: str) -> Any:
    """y or the weights, in as many partitions as X."""
    if _has_known_chunks(X) and not is_dask_collection(values):
        values = da.from_array(as_array(values), chunks=-1, name=False)
    if not hasattr(values, "npartitions"):
        raise TypeError(
            f"{name} must be a Dask array, series or data frame, since the lengths of the "
            "partitions of X are not known. Take it from the same frame as X."
        )
    if isinstance(values, da.Array):
        if values.ndim not in (1, 2):
            raise ValueError(f"{name} must have an entry per row, but has shape {values.shape}.")
        values = by_rows(values) if values.ndim == 2 else values
    if _has_known_chunks(X) and _has_known_chunks(values):
        if len(values) != len(X):
            raise ValueError(f"X has {len(X)} rows, but {name} has {len(values)}.")
        return values.rechunk({0: X.chunks[0]})
    if values.npartitions != X.npartitions:
        raise ValueError(
            f"X has {X.npartitions} partitions, but {name} has {values.npartitions}. "
            "Take both from the same frame, or partition them alike."
        )
    return values


def _has_known_chunks(values: Any) -> bool:
    return isinstance(values, da.Array) and not math.isnan(values.shape[0])


def _read(index: int, function: Callable[..., Any], X: Any, y: Any, weights: Any = None) -> Any:
    """The function's result, or None for an empty partition."""
    with _naming_partition(index):
        for name, values in (("y", y), ("sample_weight", weights)):
            if values is not None and values.shape[0] != X.shape[0]:
                raise ValueError(
                    f"X and {name} are not partitioned alike: {X.shape[0]} rows of X meet "
                    f"{values.shape[0]} of {name}."
                )
        return function(X, y, weights) if X.shape[0] else None


@contextmanager
def _naming_partition(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        error.add_note(f"In partition {index}; rows are counted from its start.")
        raise
