"""The rows that a booster trains on, and those that it is validated on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from .._base import Array
from .._input import Targets, as_array_or_csr, take


@dataclass(frozen=True)
class Rows:
    """Some of the rows of one X. `index` says which (None: all), and X is copied only on demand.

    `source` is X as it was given, and `readable` is X as the members read it. `targets`, `weights`
    and `offsets`, the scores of an initial estimator, have an entry per selected row.
    """

    source: Any
    readable: Any
    targets: Targets
    weights: Array | None
    index: Array | None = None
    offsets: Array | None = None

    def __len__(self) -> int:
        return len(self.targets.values)

    @property
    def y(self) -> Array:
        """Class codes or values."""
        return self.targets.values[:, 0]

    def features(self) -> Any:
        if self.index is None:
            return self.readable
        if not isinstance(self.readable, tuple):
            return take(self.readable, self.index)
        part = as_array_or_csr(self.readable)[self.index]
        return part.data, part.indices.astype(np.int32), part.indptr.astype(np.int64), part.shape[1]

    def select(self, positions: Array) -> Rows:
        return replace(
            self,
            targets=Targets(self.targets.values.take(positions, axis=0), self.targets.classes),
            weights=None if self.weights is None else self.weights[positions],
            index=positions if self.index is None else self.index[positions],
            offsets=None if self.offsets is None else self.offsets[positions],
        )

    def ordered_by_class(self) -> Rows:
        if not self.targets.classes:
            return self
        # On 8 or 16 bits, numpy's stable sort is a radix sort.
        codes = self.y.astype(np.min_scalar_type(self.targets.n_classes[0]))
        return self.select(codes.argsort(kind="stable"))

    def split(self, validation_fraction: float, seed: int) -> tuple[Rows, Rows]:
        """Training and validation rows, each class in proportion."""
        try:
            parts = train_test_split(
                np.arange(len(self)),
                test_size=float(validation_fraction),
                random_state=seed,
                stratify=self.y if self.targets.classes else None,
            )
        except ValueError as error:
            raise ValueError(
                f"No validation rows can be set aside for early stopping: {error} "
                "Change validation_fraction, or pass X_val and y_val."
            ) from error
        training, validation = (self.select(np.sort(part)) for part in parts)
        if any(
            part.weights is not None and not part.weights.any() for part in (training, validation)
        ):
            raise ValueError(
                "sample_weight is zero for all the training rows or all the validation rows. "
                "Change validation_fraction, or pass X_val and y_val."
            )
        return training, validation
