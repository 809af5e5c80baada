"""Partitioned data: the rows are dealt into shards, and each tree is grown on one of them."""

import math
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
from dask.utils import format_bytes
from distributed.system import MEMORY_LIMIT
from sklearn.base import clone

from .._bagging import BagFit, Batch, Plan
from .._core import Model
from .._input import Matrix, Schema, Targets, cross_fitted, read_weights, recoded
from .._runtime import thread_count
from ._broadcast import Broadcast
from ._by_members import grow_trees
from ._on_one_worker import adopt, with_seed
from ._partitions import Partitions
from ._run import Call, Run, cut
from ._shuffle import Piece, joined, shuffle
from ._summary import DataSummary, Reader, summarize

# Dask lets other data fill 70 % of a worker's memory, and kills the worker at 95 %.
_MEMORY_FOR_TRAINING = 0.25


def fit_by_shards(run: Run, fit: BagFit, partitions: Partitions, n_shards: int | None) -> None:
    bag = fit.bag
    summary = summarize(run, partitions, Reader(clone(bag), fit.schema, fit.classes))
    n_shards = _count_shards(run, fit, summary, n_shards)
    seed = fit.next_seed()
    reader = Reader(clone(bag), summary.schema, summary.classes)
    shards = shuffle(run, partitions, reader, summary.counts, n_shards, seed)

    seeded = with_seed(bag, seed)
    without_trees = with_seed(fit.bag_without_trees(), seed)
    schema = summary.schema
    if schema.learned_orders:
        # Every shard is a random sample, so the first can order the categories for all.
        order = Call(_ordered_schema, (run.send((without_trees, summary)), *shards[0]), 1)
        schema = run.one_per_worker(deque([order]))[0]
    job = run.send((without_trees, summary, schema, n_shards))
    # Where workers outnumber the shards, several of them grow on each.
    n_tasks = max(1, math.ceil(len(run.threads()) / n_shards))
    calls = deque(
        Call(_grow, (job, trees, *pieces), len(trees))
        for shard_trees, pieces in zip(
            cut(fit.n_kept, bag.n_estimators, n_shards), shards, strict=True
        )
        for trees in cut(shard_trees.start, shard_trees.stop, n_tasks)
    )
    all_rows = shards[0] if bag.oob_score else []
    del shards
    with run.progress(bag.n_estimators - fit.n_kept) as progress:
        grown, batches = zip(*run.one_per_worker(calls, progress), strict=True)

    if bag.oob_score:
        finish = Call(_finish, (run.send((seeded, summary, schema, grown)), *all_rows), 1)
        adopt(bag, run.one_per_worker(deque([finish]))[0])
    else:
        no_rows = Targets(np.empty((0, summary.n_outputs)), summary.classes)
        fit.finish(Plan(schema, no_rows, batches[0]), grown, None)


def _count_shards(run: Run, fit: BagFit, summary: DataSummary, wanted: int | None) -> int:
    bag = fit.bag
    n_rows, n_trees = int(summary.counts.sum()), bag.n_estimators - fit.n_kept
    if wanted is None:
        limits = run.client.run(_memory_limit, on_error="ignore").values()
        memory = min(limits, default=MEMORY_LIMIT)
        count = min(math.ceil(summary.training_bytes / (_MEMORY_FOR_TRAINING * memory)), n_rows)
        cause = f"workers with {format_bytes(memory)} need the rows in {count} shares"
    else:
        count, cause = int(wanted), f"n_shares is {wanted}"
    if count > n_rows:
        raise ValueError(f"X has only {n_rows} rows, but {cause}.")
    if count > n_trees:
        raise ValueError(
            f"Some rows would reach no tree: {cause}, and there are {max(n_trees, 0)} trees to "
            f"grow. Raise n_estimators to at least {fit.n_kept + count}."
        )
    if count > 1 and bag.oob_score:
        raise ValueError(
            f"oob_score needs all the rows on one worker, but {cause}. Set oob_score=False, and "
            "score held-out partitions with rboost.dask.predict."
        )
    return count


def _memory_limit(dask_worker: Any) -> int:
    return int(dask_worker.memory_manager.memory_limit or MEMORY_LIMIT)


def _planned(
    fit: BagFit, summary: DataSummary, schema: Schema | None, pieces: tuple[Piece, ...]
) -> tuple[Plan, Matrix]:
    """`schema` has the categories in their order, once that is learned."""
    matrix, values, weights = joined(pieces)
    targets = Targets(values, summary.classes)
    weights = read_weights(weights, len(values))
    batch = fit.next_batch(summary.schema, targets, weights)
    if schema is None:
        schema, earlier = summary.schema, fit.schema
    else:
        matrix, earlier = recoded(matrix, summary.schema, schema), schema
    matrix, schema = cross_fitted(matrix, schema, earlier, targets, batch.sampling.weights)
    return Plan(schema, targets, batch), matrix


def _ordered_schema(job: Broadcast, *pieces: Piece) -> Schema:
    bag, summary = job.open()
    return _planned(BagFit(bag), summary, None, pieces)[0].schema


def _grow(job: Broadcast, trees: range, *pieces: Piece) -> tuple[Model, Batch | None]:
    """The trees, and with the first of them the model's record of how it was drawn."""
    bag, summary, schema, n_shards = job.open()
    plan, matrix = _planned(BagFit(bag), summary, schema, pieces)
    dataset = plan.rank(matrix, thread_count(None))
    del matrix
    batch = plan.batch
    if n_shards > 1:
        batch = replace(batch.without_weights(), sharded=True, weights_checksum=None)
    return grow_trees(plan, dataset, trees), batch if trees.start == batch.start else None


def _finish(job: Broadcast, *pieces: Piece) -> Any:
    bag, summary, schema, grown = job.open()
    fit = BagFit(bag)
    plan, matrix = _planned(fit, summary, schema, pieces)
    fit.finish(plan, grown, matrix)
    return bag
