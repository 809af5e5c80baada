"""The rows that a booster trains on, and those that it is validated on."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from .._core import Objective
from .._input import Schema, Targets, as_array_or_csr, cross_fitted, recoded, take
from .._input.weights import scaled
from .._parameters import is_integer
from .._types import Array


@dataclass(frozen=True)
class Rows:
    """Some of the rows of one X. `index` says which (None: all), and X is copied only on demand.

    `source` is X as it was given, and `readable` is X as the members read it. `targets`, `weights`
    and `offsets`, the known part of the scores, have an entry per selected row.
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

    @property
    def n_scores(self) -> int:
        n_classes = sum(self.targets.n_classes)
        return n_classes if n_classes > 2 else 1

    @property
    def n_weighted(self) -> int:
        return len(self) if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def n_effective(self) -> float:
        """How many rows of equal weight would give as steady a mean."""
        weights = scaled(self.weights)
        return (
            len(self) if weights is None else float(weights.sum() ** 2 / (weights * weights).sum())
        )

    def class_frequencies(self) -> Array:
        totals = np.bincount(self.y, scaled(self.weights), self.targets.n_classes[0])
        frequencies: Array = totals / totals.sum()
        return frequencies

    def with_class_frequencies(self, frequencies: Array) -> Rows:
        """Weighted anew, for rows that all have some weight."""
        factors = frequencies[self.y] / self.class_frequencies()[self.y]
        weights = scaled(self.weights)
        return replace(self, weights=factors if weights is None else factors * weights)

    def objective(self, loss: str, **options: float) -> Objective:
        return Objective(loss, self.targets.for_engine(), self.weights, **options)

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

    def cross_fitted(
        self, schema: Schema, earlier: Schema | None, overwrite: bool = False
    ) -> tuple[Rows, Schema]:
        """These rows as trees train on them, and the schema with its learned orders."""
        readable, schema = cross_fitted(
            self.readable, schema, earlier, self.targets, self.weights, self.index, overwrite
        )
        return replace(self, readable=readable), schema

    def recoded(self, schema: Schema, reordered: Schema) -> Rows:
        return replace(self, readable=recoded(self.readable, schema, reordered))

    def _by_class(self, codes: Array) -> Array:
        # On 8 or 16 bits, numpy's stable sort is a radix sort.
        return codes.astype(np.min_scalar_type(self.targets.n_classes[0])).argsort(kind="stable")

    def ordered_by_class(self) -> Rows:
        return self.select(self._by_class(self.y)) if self.targets.classes else self

    def shuffled_within_classes(self) -> Array:
        """The positions of the rows that have weight, class by class, in a fixed random order."""
        positions = np.arange(len(self)) if self.weights is None else np.flatnonzero(self.weights)
        np.random.RandomState(0).shuffle(positions)
        return positions[self._by_class(self.y[positions])]

    def drawn(self, count: int, seed: int) -> Array:
        """The positions of so many random rows, each class in proportion."""
        generator = np.random.default_rng(seed)
        if not self.targets.classes:
            return generator.choice(len(self), count, replace=False, shuffle=False)
        sizes = np.bincount(self.y)
        ends = sizes.cumsum()
        counts = np.diff((ends * (count / len(self))).round().astype(np.intp), prepend=0)
        parts = [
            end - size + generator.choice(size, min(size, wanted), replace=False, shuffle=False)
            for end, size, wanted in zip(ends, sizes, counts, strict=True)
        ]
        return self._by_class(self.y)[np.concatenate(parts)]

    def split(
        self, validation_fraction: float, seed: int, as_scikit_learn: bool = True
    ) -> tuple[Rows, Rows]:
        """Training and validation rows, each class in proportion. Every class trains.

        `as_scikit_learn` picks the rows that it would. The faster way also takes a count.
        """
        if as_scikit_learn:
            chosen = self._validation_rows(float(validation_fraction), seed)
        else:
            unit = 1 if is_integer(validation_fraction) else len(self)
            count = math.ceil(validation_fraction * unit)
            chosen = self.drawn(count if count < len(self) else 0, seed)
        is_set_aside = np.zeros(len(self), bool)
        is_set_aside[chosen] = True
        has_weight = np.ones(len(self), bool) if self.weights is None else self.weights > 0
        if self.targets.classes:
            n_training = np.bincount(self.y, has_weight & ~is_set_aside)
            untrained = np.flatnonzero(has_weight & (n_training[self.y] == 0))
            is_set_aside[untrained[np.unique(self.y[untrained], return_index=True)[1]]] = False
        if not ((has_weight & is_set_aside).any() and (has_weight & ~is_set_aside).any()):
            raise ValueError(
                f"With validation_fraction={validation_fraction}, the {self.n_weighted} rows of "
                "positive sample_weight cannot be split into training rows and validation rows "
                "for early stopping. Change it, or pass X_val and y_val."
            )
        return self.select(np.flatnonzero(~is_set_aside)), self.select(np.flatnonzero(is_set_aside))

    def _validation_rows(self, fraction: float, seed: int) -> Array:
        candidates, labels, n_classes = np.arange(len(self)), None, 0
        if self.targets.classes:
            counts = np.bincount(self.y)
            candidates, n_classes = np.flatnonzero(counts[self.y] > 1), int((counts > 1).sum())
            labels = self.y[candidates]
        wanted = fraction * len(candidates)
        smaller_part = min(math.ceil(wanted), len(candidates) - math.ceil(wanted))
        if smaller_part == 0 or (n_classes and wanted < 0.5):
            return candidates[:0]
        stratify = labels if smaller_part >= n_classes else None
        parts = train_test_split(
            candidates, test_size=fraction, random_state=seed, stratify=stratify
        )
        return np.asarray(parts[1])
