"""Results as data frames."""

from typing import Any, Literal

import narwhals.stable.v2 as nw
from numpy.typing import NDArray

type Backend = Literal["pandas", "polars", "pyarrow"]


def to_frame(columns: dict[str, NDArray[Any]], backend: Backend, index: Any = None) -> Any:
    """A frame of the named library, which must be installed. Only pandas has an index."""
    # From an array of objects polars makes an opaque column; from a list it finds the type.
    data = {name: c.tolist() if c.dtype == object else c for name, c in columns.items()}
    frame = nw.from_dict(data, backend=backend).to_native()
    return frame.set_axis(index) if backend == "pandas" and index is not None else frame
