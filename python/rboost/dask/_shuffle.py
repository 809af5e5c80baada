"""The second pass over partitioned data, which encodes its rows and deals them into shards."""

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import Task, TaskRef
from distributed import Future
from scipy import sparse

from .._input import Matrix, Schema, as_array_or_csr, read_features
from .._types import Array
from ._partitions import Partitions
from ._run import Run, new_name
from ._summary import Reader, strata


class Piece(NamedTuple):
    """Encoded rows. As a tuple of arrays it has a size that Dask sees, and so spills to disk."""

    features: Any
    targets: Array
    weights: Array | None

    def take(self, rows: Array) -> Piece:
        weights = None if self.weights is None else self.weights[rows]
        return Piece(self.features[rows], self.targets[rows], weights)


def shuffle(
    run: Run, partitions: Partitions, reader: Reader, counts: Array, n_shards: int, seed: int
) -> list[list[Future]]:
    """For each shard, its piece of each partition that has rows.

    The rows are dealt like cards, class after class and in random order within a partition, so
    however they were sorted, no two shards differ by more than a row in any class or in size.
    """
    by_class = counts.T.ravel()
    dealt_before = (by_class.cumsum() - by_class).reshape(counts.T.shape).T
    deals = [
        partial(_deal, reader, n_shards, (seed, index), offsets)
        for index, offsets in enumerate(dealt_before)
    ]
    graph, dealt = partitions.mapped("deal", deals)
    name, filled = new_name("piece"), np.flatnonzero(counts.any(axis=1)).tolist()
    keys = [[(name, shard, index) for index in filled] for shard in range(n_shards)]
    for shard_keys in keys:
        for key in shard_keys:
            _, shard, index = key
            graph[key] = Task(key, operator.getitem, TaskRef(dealt[index]), shard)
    return [list(futures) for futures in run.submit(graph, keys)]


def _deal(
    reader: Reader,
    n_shards: int,
    seed: tuple[int, int],
    dealt_before: Array,
    X: Any,
    y: Any,
    weights: Any,
) -> list[Piece]:
    matrix, _, targets, weights = reader.read(X, y, weights)
    whole = Piece(as_array_or_csr(matrix), targets.values, weights)
    if n_shards == 1:
        return [whole]

    groups = strata(targets)
    order = np.random.default_rng(seed).permutation(len(groups))
    order = order[groups[order].argsort(kind="stable")]
    sizes = np.bincount(groups, minlength=len(dealt_before))
    turns = np.arange(len(order)) + np.repeat(dealt_before - (sizes.cumsum() - sizes), sizes)
    shards = np.empty(len(order), np.intp)
    shards[order] = turns % n_shards
    ends = np.bincount(shards, minlength=n_shards).cumsum()
    return [whole.take(rows) for rows in np.split(shards.argsort(kind="stable"), ends[:-1])]


def joined(pieces: Sequence[Piece]) -> tuple[Matrix, Array, Array | None]:
    """A shard's matrix, target values and weights."""
    blocks, targets, weights = zip(*pieces, strict=True)
    if any(map(sparse.issparse, blocks)):
        rows = sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
        matrix = read_features(rows, Schema(rows.shape[1]), "")
    else:
        matrix = np.concatenate(blocks)
    values = np.ascontiguousarray(np.concatenate(targets))
    return matrix, values, None if weights[0] is None else np.concatenate(weights)
