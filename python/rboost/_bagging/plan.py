"""Everything that decides a bag's members, as plain data that another process can act on."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core import LIMITS, Dataset, Model, Sampling, grow_forest
from .._errors import warn_user
from .._files.fields import ARRAY, BOOLEAN, INTEGER, NUMBER, Record, optional
from .._input import Matrix, Schema, Targets
from .._parameters import is_integer
from .._tree import TREE_PARAMS, TreeSpec
from .._types import Array

_FEW_DRAWS = 0.1
ROWS_UNKNOWN = "the trees were grown on shares of partitioned data, whose rows are not recorded"
WEIGHTS_UNKNOWN = (
    "a model that is saved or pickled leaves out the weights of its training rows, unless it was "
    "fitted with oob_score=True"
)


@dataclass(frozen=True, eq=False)
class SamplingParams:
    """How members get their rows and features: the arguments of the engine's `Sampling`."""

    n_rows: int
    n_features: int
    weights: Array | None = None
    bootstrap: bool = False
    row_fraction: float = 1.0
    features_drawn: int | None = None
    bootstrap_features: bool = False
    balance: bool = False

    def for_engine(self) -> Sampling:
        # A pickle's buffer may have left the weights unaligned.
        weights = None if self.weights is None else np.require(self.weights, requirements="A")
        arguments = vars(replace(self, weights=weights))
        return Sampling(row_share=arguments.pop("row_fraction"), **arguments)

    @property
    def n_drawable(self) -> int:
        return self.n_rows if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def follow_weights(self) -> bool:
        """Whether other rows would be drawn without the weights."""
        if self.weights is None:
            return False
        return not (self.weights == 1 if self.bootstrap else self.weights > 0).all()

    def with_max_samples(self, max_samples: float | None) -> SamplingParams:
        if max_samples is None:
            return self
        n_drawable, is_count = self.n_drawable, is_integer(max_samples)
        if max_samples > LIMITS["rows"] / (1 if is_count else n_drawable):
            raise ValueError(f"max_samples asks for more rows than the limit of {LIMITS['rows']}.")
        if not is_count:
            return replace(self, row_fraction=float(max_samples))
        if max_samples > n_drawable and not self.bootstrap:
            raise ValueError(
                f"max_samples={max_samples} must be <= the {n_drawable} rows of positive weight, "
                "as bootstrap=False draws without replacement."
            )
        row_fraction = int(max_samples) / n_drawable
        # The engine rounds the product down, which must not cost a row.
        if row_fraction * n_drawable < max_samples:
            row_fraction = math.nextafter(row_fraction, math.inf)
        return replace(self, row_fraction=row_fraction)

    def warn_if_starved(self) -> None:
        if self.weights is None or not self.bootstrap:
            return
        n_draws, unweighted = self.for_engine().n_draws, self.row_fraction * self.n_drawable
        if n_draws <= _FEW_DRAWS * unweighted:
            warn_user(
                f"A few rows hold nearly all the weight, so each member draws only {n_draws} rows "
                f"instead of {unweighted:.0f}. Cap the weights, or set bootstrap=False."
            )


@dataclass(frozen=True, eq=False)
class Batch:
    """Members `start` to `stop`, which one fit added. `spec` is None if they are foreign.

    If `sharded`, each member saw one shard of the rows, and `sampling` tells only of its features.

    The rows' weights can spell their labels, so a saved model has only `weights_checksum`, by
    which it knows them again. A batch without a checksum keeps its weights.
    """

    start: int
    stop: int
    seed: int
    sampling: SamplingParams
    spec: TreeSpec | None
    sharded: bool = False
    weights_checksum: int | None = None
    drew_by_weight: bool = False

    @classmethod
    def of(
        cls, start: int, stop: int, seed: int, sampling: SamplingParams, spec: TreeSpec | None
    ) -> Batch:
        checksum = _checksum(sampling.weights)
        return cls(start, stop, seed, sampling, spec, False, checksum, sampling.follow_weights)

    @property
    def lacks_weights(self) -> bool:
        return self.weights_checksum is not None and self.sampling.weights is None

    def without_weights(self) -> Batch:
        if self.weights_checksum is None:
            return self
        return replace(self, sampling=replace(self.sampling, weights=None))

    def with_weights(self, weights: Array | None) -> Batch:
        """Takes the weights back, if they are those that it lacks."""
        if self.lacks_weights and _checksum(weights) == self.weights_checksum:
            return replace(self, sampling=replace(self.sampling, weights=weights))
        return self

    def continues(self, earlier: Batch) -> bool:
        if self.sharded or earlier.sharded or earlier.lacks_weights:
            return False
        return (self.seed, self.spec) == (earlier.seed, earlier.spec) and all(
            np.array_equal(value, getattr(earlier.sampling, name))
            for name, value in vars(self.sampling).items()
        )

    def trees_in(self, model: Model) -> Model:
        """This batch's part of the whole bag's model, with soft votes."""
        if self.start == 0:
            return model.truncated(self.stop).with_hard_votes(None)
        return Model.concatenate([model.member(index) for index in range(self.start, self.stop)])


_SAMPLING = Record(
    SamplingParams,
    n_rows=INTEGER,
    n_features=INTEGER,
    weights=optional(ARRAY),
    bootstrap=BOOLEAN,
    row_fraction=NUMBER,
    features_drawn=optional(INTEGER),
    bootstrap_features=BOOLEAN,
    balance=BOOLEAN,
)
BATCH = Record(
    Batch,
    start=INTEGER,
    stop=INTEGER,
    seed=INTEGER,
    sampling=_SAMPLING,
    tree_params=("spec", optional(TREE_PARAMS)),
    sharded=BOOLEAN,
    weights_checksum=optional(INTEGER),
    drew_by_weight=BOOLEAN,
)


def _checksum(weights: Array | None) -> int | None:
    return None if weights is None else zlib.crc32(np.ascontiguousarray(weights, "<f8").data)


def appended(batches: Sequence[Batch], new: Batch) -> list[Batch]:
    """Joins a batch to a like one before it, so that warm starts keep the weights only once."""
    batches = [batch.with_weights(new.sampling.weights) for batch in batches]
    if new.start == new.stop:
        return batches
    if batches and new.continues(batches[-1]):
        return [*batches[:-1], replace(batches[-1], stop=new.stop)]
    return [*batches, new]


def member_rows(batches: Sequence[Batch]) -> Iterator[tuple[Array, Array]]:
    """Each member's drawn rows, with repeats, and the weight of each draw."""
    for batch in batches:
        sampling = batch.sampling.for_engine()
        for member in range(batch.start, batch.stop):
            yield sampling.rows(batch.seed, member)


def member_features(batch: Batch) -> list[Array | None]:
    """Each member's features; None if it has all of them, in order."""
    members = range(batch.start, batch.stop)
    if batch.sampling.features_drawn is None:
        return [None] * len(members)
    sampling = batch.sampling.for_engine()
    return [sampling.features(batch.seed, member).astype(np.intp) for member in members]


@dataclass(frozen=True, eq=False)
class Plan:
    """A checked fit of trees. Any range of its batch can be grown anywhere, with the same bits."""

    schema: Schema
    targets: Targets
    batch: Batch

    def rank(self, matrix: Matrix, n_threads: int) -> Dataset:
        assert self.batch.spec is not None
        return self.batch.spec.rank(matrix, self.schema, n_threads)

    def grow(
        self,
        dataset: Dataset,
        start: int,
        stop: int,
        n_threads: int,
        progress: Callable[[int], Any] | None = None,
    ) -> Model:
        batch = self.batch
        assert batch.spec is not None
        settings = batch.spec.settings(self.schema, self.targets, batch.sampling.features_drawn)
        target, sampling = self.targets.for_engine(), batch.sampling.for_engine()
        return grow_forest(
            dataset, target, settings, sampling, batch.seed, start, stop, n_threads, progress
        )
