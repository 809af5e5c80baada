"""Partitioned data: the rows are dealt into shares, and each tree is grown on one of them."""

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
from ._by_members import grow_trees
from ._on_one_worker import adopt, with_seed
from ._parcel import Parcel
from ._partitions import Partitions
from ._run import Call, Run, cut
from ._shuffle import Piece, joined, shuffle
from ._survey import Reader, Survey, survey

# Dask lets other data fill 70 % of a worker's memory, and kills the worker at 95 %.
_MEMORY_FOR_TRAINING = 0.25


def fit_by_shares(run: Run, fit: BagFit, partitions: Partitions, n_shares: int | None) -> None:
    bag = fit.bag
    found = survey(run, partitions, Reader(clone(bag), fit.schema, fit.classes))
    n_shares = _count_shares(run, fit, found, n_shares)
    seed = fit.next_seed()
    reader = Reader(clone(bag), found.schema, found.classes)
    shares = shuffle(run, partitions, reader, found.counts, n_shares, seed)

    seeded = with_seed(bag, seed)
    without_trees = with_seed(fit.bag_without_trees(), seed)
    schema = found.schema
    if schema.learned_orders:
        # Every share is a random sample, so the first can order the categories for all.
        order = Call(_ordered_schema, (run.send((without_trees, found)), *shares[0]), 1)
        schema = run.one_per_worker(deque([order]))[0]
    job = run.send((without_trees, found, schema, n_shares))
    # Where workers outnumber the shares, several of them grow on each.
    n_tasks = max(1, math.ceil(len(run.threads()) / n_shares))
    calls = deque(
        Call(_grow, (job, trees, *pieces), len(trees))
        for own, pieces in zip(cut(fit.n_kept, bag.n_estimators, n_shares), shares, strict=True)
        for trees in cut(own.start, own.stop, n_tasks)
    )
    all_rows = shares[0] if bag.oob_score else []
    del shares
    with run.progress(bag.n_estimators - fit.n_kept) as progress:
        grown, batches = zip(*run.one_per_worker(calls, progress), strict=True)

    if bag.oob_score:
        finish = Call(_finish, (run.send((seeded, found, schema, grown)), *all_rows), 1)
        adopt(bag, run.one_per_worker(deque([finish]))[0])
    else:
        no_rows = Targets(np.empty((0, found.n_outputs)), found.classes)
        fit.finish(Plan(schema, no_rows, batches[0]), grown, None)


def _count_shares(run: Run, fit: BagFit, found: Survey, wanted: int | None) -> int:
    bag = fit.bag
    n_rows, n_trees = int(found.counts.sum()), bag.n_estimators - fit.n_kept
    if wanted is None:
        limits = run.client.run(_memory_limit, on_error="ignore").values()
        memory = min(limits, default=MEMORY_LIMIT)
        count = min(math.ceil(found.training_bytes / (_MEMORY_FOR_TRAINING * memory)), n_rows)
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
    fit: BagFit, found: Survey, schema: Schema | None, pieces: tuple[Piece, ...]
) -> tuple[Plan, Matrix]:
    """`schema` has the categories in their order, once that is learned."""
    matrix, values, weights = joined(pieces)
    targets = Targets(values, found.classes)
    weights = read_weights(weights, len(values))
    batch = fit.next_batch(found.schema, targets, weights)
    if schema is None:
        schema, earlier = found.schema, fit.schema
    else:
        matrix, earlier = recoded(matrix, found.schema, schema), schema
    matrix, schema = cross_fitted(matrix, schema, earlier, targets, batch.draws.weights)
    return Plan(schema, targets, batch), matrix


def _ordered_schema(job: Parcel, *pieces: Piece) -> Schema:
    bag, found = job.open()
    return _planned(BagFit(bag), found, None, pieces)[0].schema


def _grow(job: Parcel, trees: range, *pieces: Piece) -> tuple[Model, Batch | None]:
    """The trees, and with the first of them the model's record of how it was drawn."""
    bag, found, schema, n_shares = job.open()
    plan, matrix = _planned(BagFit(bag), found, schema, pieces)
    dataset = plan.rank(matrix, thread_count(None))
    del matrix
    batch = plan.batch
    if n_shares > 1:
        batch = replace(batch.without_weights(), sharded=True, weights_checksum=None)
    return grow_trees(plan, dataset, trees), batch if trees.start == batch.start else None


def _finish(job: Parcel, *pieces: Piece) -> Any:
    bag, found, schema, grown = job.open()
    fit = BagFit(bag)
    plan, matrix = _planned(fit, found, schema, pieces)
    fit.finish(plan, grown, matrix)
    return bag
