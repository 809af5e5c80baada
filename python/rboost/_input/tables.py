"""One interface to arrays, lists, sparse matrices and the data frames of any library."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, override

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    get_pyarrow,
    is_into_dataframe,
    is_pandas_dataframe,
    is_polars_dataframe,
    is_pyarrow_table,
)
from scipy import sparse

from .._types import Array
from .columns import (
    Coded,
    RawColumn,
    Times,
    code_objects,
    from_array,
    from_objects,
    has_huge_values,
    merged_order,
)

# Up to here, widening a frame of mixed numbers to float64 costs less than a visit to each column.
_SHORT_FRAME = 4096
# Up to here, a Python dict codes a column of text sooner than the frame's library does.
_SHORT_TEXT = 2048


class Table(ABC):
    """Rows and columns. `labels` are a frame's column labels, and None for an array."""

    source: Any
    shape: tuple[int, int]
    labels: list[Any] | None = None

    @abstractmethod
    def column(self, index: int) -> RawColumn: ...

    def block(self) -> Any:
        """All the values as one array or sparse matrix, if the table keeps them so; else None."""
        return None

    def rows(self, as_objects: bool) -> Any:
        """A few rows' values by the library's quickest way, or None if it has none."""
        return None


class ArrayTable(Table):
    def __init__(self, source: Any) -> None:
        self.source = source if sparse.issparse(source) else as_array(source)
        self.shape = self.source.shape
        if not self.shape:
            raise ValueError(
                "X must have rows and columns, as an array, a list of rows or a data frame in "
                f"memory; got a {type(source).__name__}."
            )
        if len(self.shape) != 2:
            raise ValueError(
                f"X must have rows and columns, but its shape is {self.shape}. Reshape your data: "
                "X.reshape(-1, 1) if it is one feature, X.reshape(1, -1) if it is one row."
            )

    @override
    def column(self, index: int) -> RawColumn:
        return from_array(self.source[:, index])

    @override
    def block(self) -> Any:
        return self.source


class PandasTable(Table):
    def __init__(self, source: Any) -> None:
        self.source, self.shape, self.labels = source, source.shape, source.columns.tolist()

    @override
    def column(self, index: int) -> RawColumn:
        return from_pandas(self.source.iloc[:, index])

    @override
    def block(self) -> Any:
        dtypes = set(self.source.dtypes.tolist())
        if all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
            return self.source.sparse.to_coo()
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        if len(dtypes) == 1:
            return self.source.to_numpy()
        return _widened(self.shape, lambda: self.source.to_numpy(np.float64))

    @override
    def rows(self, as_objects: bool) -> Any:
        values = self.source.to_numpy(dtype=object) if as_objects else self.source.values
        return values if values.dtype.kind in "biufO" else None


class FrameTable(Table):
    """Any other frame that narwhals reads."""

    def __init__(self, source: Any) -> None:
        frame = nw.from_native(source, eager_only=True)
        self.source, self.shape, self.labels = source, frame.shape, frame.columns
        self._frame = frame

    @override
    def column(self, index: int) -> RawColumn:
        return from_narwhals(self._frame[:, index])


class ArrowTable(Table):
    def __init__(self, source: Any) -> None:
        if is_record_batch(source):
            source = get_pyarrow().Table.from_batches([source])
        self.source, self.shape, self.labels = source, source.shape, source.column_names

    @override
    def column(self, index: int) -> RawColumn:
        column, types = self.source.column(index), get_pyarrow().types
        if column.null_count == 0 and (
            types.is_floating(column.type) or types.is_integer(column.type)
        ):
            return np.asarray(column.to_numpy())
        return from_narwhals(nw.from_native(column, series_only=True))

    @override
    def rows(self, as_objects: bool) -> Any:
        return list(zip(*(column.to_pylist() for column in self.source.columns), strict=True))


class PolarsTable(Table):
    def __init__(self, source: Any) -> None:
        self.source, self.shape, self.labels = source, source.shape, source.columns

    @override
    def column(self, index: int) -> RawColumn:
        return from_narwhals(nw.from_native(self.source.to_series(index), series_only=True))

    @override
    def block(self) -> Any:
        dtypes = set(self.source.dtypes)
        if len(dtypes) == 1 and all(dtype.is_float() for dtype in dtypes):
            return self.source.to_numpy()
        if all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
            return _widened(self.shape, lambda: self.source.cast(float).to_numpy())
        return None

    @override
    def rows(self, as_objects: bool) -> Any:
        return self.source.rows()


def _widened(shape: tuple[int, int], as_float64: Callable[[], Array]) -> Array | None:
    if shape[0] > _SHORT_FRAME:
        return None
    floats = as_float64()
    return None if has_huge_values(floats) else floats


def is_record_batch(source: Any) -> bool:
    arrow = get_pyarrow()
    return arrow is not None and isinstance(source, arrow.RecordBatch)


def open_table(source: Any) -> Table:
    table: Table
    if isinstance(source, (np.ndarray, list)) or sparse.issparse(source):
        table = ArrayTable(source)
    elif is_pandas_dataframe(source):
        table = PandasTable(source)
    elif is_polars_dataframe(source):
        table = PolarsTable(source)
    elif is_pyarrow_table(source) or is_record_batch(source):
        table = ArrowTable(source)
    elif is_into_dataframe(source):
        table = FrameTable(source)
    else:
        table = ArrayTable(source)
    if 0 in table.shape:
        what = "sample" if table.shape[0] == 0 else "feature"
        raise ValueError(
            f"X has 0 {what}(s) (shape={table.shape}) while a minimum of 1 is required."
        )
    return table


def as_array(source: Any) -> Array:
    """`np.asarray`, less its silent losses: masks, numbers among text, and huge integers."""
    if isinstance(source, np.ma.MaskedArray):
        return np.ma.MaskedArray(np.asarray(source.data), np.ma.getmaskarray(source))
    array = np.asarray(source)
    if isinstance(source, (list, tuple)):
        kind = array.dtype.kind
        if kind in "US" or (kind == "f" and has_huge_values(array)):
            return np.array(source, dtype=object)
    return array


def from_pandas(series: Any) -> RawColumn:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy())
    if dtype.name == "category":
        return Coded(series.array.codes, dtype.categories.tolist(), True, bool(dtype.ordered))
    if dtype.name.startswith("dictionary"):
        return _code_arrow(series.array.__arrow_array__())
    if dtype.type is str:
        codes, levels = series.array.factorize()
        return Coded(codes, levels.tolist())
    if getattr(dtype, "tz", None) is not None:
        return Times(series.dt.tz_convert(None).to_numpy(), zoned=True)
    if dtype.name.startswith("period"):
        return Times(series.dt.start_time.to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return np.ma.MaskedArray(values, series.isna().to_numpy())
    return from_objects(series.tolist())


def from_narwhals(series: Any) -> RawColumn:
    dtype = series.dtype
    if dtype.is_float():
        return np.asarray(series.to_numpy())
    if dtype == nw.Boolean or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        if series.null_count() == 0:
            return np.asarray(series.to_numpy())
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return np.ma.MaskedArray(filled.to_numpy(), series.is_null().to_numpy())
    if dtype in (nw.Datetime, nw.Date, nw.Duration):
        return Times(series.to_numpy(), getattr(dtype, "time_zone", None) is not None)
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _code_narwhals(series)
    return from_objects(series.to_list())


def _code_narwhals(series: Any) -> Coded:
    native, dtype = series.to_native(), series.dtype
    if series.implementation.is_pyarrow():
        return _code_arrow(native)
    is_polars = series.implementation.is_polars()
    # Polars compares and sorts an Enum by its declared order, and exports it as ordered.
    if is_polars and dtype == nw.Enum:
        return _code_enum(native)._replace(is_category_type=True, ordered=True)
    if len(series) <= _SHORT_TEXT or not is_polars:
        coded = code_objects(series.to_list())
    else:
        text = native.cast(str)
        enum = series.implementation.to_native_namespace().Enum(text.unique().drop_nulls())
        coded = _code_enum(text.cast(enum))
    return coded._replace(is_category_type=dtype != nw.String)


def _code_enum(series: Any) -> Coded:
    codes = series.to_physical().cast(int).fill_null(-1)
    return Coded(codes.to_numpy(), series.dtype.categories.to_list())


def _code_arrow(column: Any) -> Coded:
    arrow = get_pyarrow()
    is_dictionary = arrow.types.is_dictionary(column.type)
    if is_dictionary and column.type.ordered:
        # Joining the chunks would list the levels in the order in which they first appear.
        parts = [_code_dictionary(chunk) for chunk in column.chunks]
        levels = merged_order([part.levels for part in parts])
        code_of = {level: code for code, level in enumerate(levels)}
        codes = [np.array([*map(code_of.get, part.levels), -1])[part.codes] for part in parts]
        return Coded(np.concatenate(codes), levels, is_category_type=True, ordered=True)
    coded = _code_dictionary(column.dictionary_encode().combine_chunks())
    return coded._replace(is_category_type=is_dictionary)


def _code_dictionary(array: Any) -> Coded:
    return Coded(array.indices.cast("int64").fill_null(-1).to_numpy(), array.dictionary.to_pylist())
