"""One or two features of X as the axes of a picture, with the other features held still."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from .._describe.values import one_line
from .._input import Column, read_training_features
from .._input.categories import CategoryCounts, with_categories
from .._input.tables import open_table
from .._parameters import is_integer
from .._types import Array
from ._limits import axis_limits, bulk_range, is_beyond

_CURVE_STEPS = 1500


class Plane:
    """`points` are the rows' coordinates, NaN where missing, and `limits` the range of each axis.
    `is_beyond` marks the rows that lie too far out to be shown.

    A feature that is not an axis is held at its median, or at its commonest category.
    """

    def __init__(self, X: Any, features: Sequence[int | str] | None, n_axes: int = 2) -> None:
        table = open_table(X)
        if sparse.issparse(table.source):
            raise TypeError("This plot needs a dense X; pass X.toarray().")
        self._source, self._is_frame = table.source, table.labels is not None
        matrix, schema, self.n_rows = read_training_features(
            X, "from_dtype", "the plot", refuse_merging=False, learn_categories=_as_declared
        )
        numbers = np.asarray(matrix)
        names = [one_line(name) for name in schema.shown_names()]
        self.features = _positions(features, table.labels, len(names), n_axes)
        self.names = [names[feature] for feature in self.features]
        self.n_features = len(names)
        for column in schema.special:
            if column.index in self.features:
                raise ValueError(
                    f"An axis must be a number, and {names[column.index]!r} is a {column.kind}."
                )
        self.points: Array = numbers[:, self.features].astype(np.float64)
        self.limits = np.array(list(map(_limits, self.points.T, self.names, strict=False)))
        self.is_beyond = is_beyond(self.points, self.limits.T).any(axis=1)
        self._typical_rows = [
            _typical_row(column, index in schema.category_columns)
            for index, column in enumerate(numbers.T)
        ]

    def steps(self, axis: int, count: int) -> Array:
        """The middles of `count` equal parts of an axis."""
        low, high = self.limits[axis]
        middles: Array = low + (np.arange(count) + 0.5) * (high - low) / count
        return middles

    def curve(self, model: Any) -> tuple[Array, Array]:
        """A regressor's predictions along the only axis."""
        steps = np.linspace(*bulk_range(self.points), _CURVE_STEPS)
        return steps, model.predict(self.rows_at(steps[:, np.newaxis]))

    def rows_at(self, points: Array) -> Any:
        """Rows with these coordinates, in a container of X's own kind."""
        if not self._is_frame:
            typical = self._source[self._typical_rows, np.arange(len(self._typical_rows))]
            typical = typical.astype(np.float64 if typical.dtype.kind in "biuf" else object)
            rows = np.tile(np.ma.filled(typical, np.nan), (len(points), 1))
            rows[:, self.features] = points
            return rows
        frame = nw.from_native(self._source, eager_only=True)
        backend = frame.implementation
        columns = {
            name: nw.maybe_reset_index(frame.get_column(name)[np.full(len(points), row)])
            for name, row in zip(frame.columns, self._typical_rows, strict=True)
        }
        for feature, values in zip(self.features, points.T, strict=True):
            columns[frame.columns[feature]] = nw.new_series("axis", values, backend=backend)
        return nw.from_dict(columns, backend=backend).to_native()


def _as_declared(column: Column, counts: CategoryCounts) -> Column:
    # Whether text can be categories was for the model to say.
    return with_categories(column, counts._replace(declared=True))


def _positions(
    features: Sequence[int | str] | None, labels: list[Any] | None, width: int, n_axes: int
) -> list[int]:
    if features is None:
        if width != n_axes:
            advice = "; choose them with features=(first, second)" * (width > n_axes)
            raise ValueError(f"This plot shows {n_axes} features, and X has {width}{advice}.")
        return list(range(width))
    positions = []
    for feature in [features] if isinstance(features, str | int) else features:
        if isinstance(feature, str) and labels is not None and feature in labels:
            positions.append(labels.index(feature))
        elif is_integer(feature) and -width <= int(feature) < width:
            positions.append(int(feature) % width)
        else:
            raise ValueError(f"{feature!r} is neither the name nor the index of a column of X.")
    if len(positions) != n_axes or len(set(positions)) != n_axes:
        raise ValueError(f"features must name {n_axes} different columns; got {features!r}.")
    return positions


def _limits(values: Array, name: str) -> tuple[float, float]:
    if not np.isfinite(values).any():
        raise ValueError(f"{name!r} cannot be an axis, since all its values are missing.")
    return axis_limits(values)


def _typical_row(column: Array, is_category: bool) -> int:
    """A row that holds the column's typical value, which can then be copied with its type."""
    known = np.flatnonzero(~np.isnan(column))
    if not len(known):
        return 0
    values = column[known]
    if is_category:
        return int(known[np.argmax(values == np.bincount(values.astype(np.intp)).argmax())])
    middle = (len(known) - 1) // 2
    return int(known[np.argpartition(values, middle)[middle]])
