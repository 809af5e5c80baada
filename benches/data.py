"""A workload's rows, and the containers in which users pass them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import brier_score_loss, mean_squared_error


@dataclass(frozen=True)
class Data:
    """Training and test rows: float32 arrays, sparse matrices or frames of mixed columns.

    Classes are coded 0, 1, 2...; `n_classes` is 0 for regression.
    """

    X: Any
    y: NDArray[Any]
    X_test: Any
    y_test: NDArray[Any]
    n_classes: int
    weights: NDArray[np.float64] | None = None

    def head(self, n_rows: int | None) -> Data:
        """The same with only the first training rows."""
        weights = None if self.weights is None else self.weights[:n_rows]
        return replace(self, X=self.X[:n_rows], y=self.y[:n_rows], weights=weights)

    def test_loss(self, model: Any) -> float:
        """The mean squared error, or the Brier score summed over the classes."""
        if not self.n_classes:
            return float(mean_squared_error(self.y_test, model.predict(self.X_test)))
        proba, labels = model.predict_proba(self.X_test), range(self.n_classes)
        return float(brier_score_loss(self.y_test, proba, labels=labels, scale_by_half=False))


def coded_target(target: pd.Series, *, classes: bool) -> NDArray[Any]:
    """Class codes in the order of the labels, or else floats."""
    return pd.factorize(target, sort=True)[0] if classes else target.to_numpy(np.float64)


def split(X: Any, y: NDArray[Any], n_test: int | None = None) -> Data:
    """Hold out the last rows, a fifth by default. An integer target is a class code."""
    cut = len(y) - (n_test or len(y) // 5)
    n_classes = int(y.max()) + 1 if y.dtype.kind == "i" else 0
    if isinstance(X, np.ndarray):
        X = np.ascontiguousarray(X, dtype=np.float32)
    return Data(X[:cut], y[:cut], X[cut:], y[cut:], n_classes)


def _names(X: NDArray[Any]) -> list[str]:
    return [f"x{column}" for column in range(X.shape[1])]


def _polars_frame(X: NDArray[Any]) -> Any:
    # Its threads must not exist before the fork that starts a measurement.
    import polars

    return polars.from_numpy(X.astype(np.float64), schema=_names(X), orient="row")


DENSE_INTERFACES: dict[str, Callable[[Any], Any]] = {
    "float32 C": partial(np.asarray, dtype=np.float32, order="C"),
    "float64 C": partial(np.asarray, dtype=np.float64, order="C"),
    "float32 F": partial(np.asarray, dtype=np.float32, order="F"),
    "float64 F": partial(np.asarray, dtype=np.float64, order="F"),
    "pandas": lambda X: pd.DataFrame(X.astype(np.float64), columns=_names(X)),
    "polars": _polars_frame,
}
INTERFACES = DENSE_INTERFACES | {"CSR": lambda X: X.tocsr(), "CSC": lambda X: X.tocsc()}
