"""Judging a bag by the rows that its members did not draw."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from .._core import Model, out_of_bag, permutation_importance
from .._errors import warn_user
from .._fitted import likeliest_labels, stack_outputs
from .._input import Matrix, Targets
from .._types import Array
from .plan import ROWS_UNKNOWN, WEIGHTS_UNKNOWN, Batch


def check_same_rows(batches: Sequence[Batch], n_rows: int) -> None:
    for batch in batches:
        if batch.sharded:
            raise ValueError(f"There are no out-of-bag results: {ROWS_UNKNOWN}.")
        if batch.sampling.n_rows != n_rows:
            raise ValueError(
                f"Out-of-bag results need the training rows, but X has {n_rows} rows and members "
                f"{batch.start} to {batch.stop - 1} were fitted on {batch.sampling.n_rows}."
            )


def check_weights(batches: Sequence[Batch]) -> None:
    for batch in batches:
        if batch.lacks_weights:
            raise ValueError(
                f"Out-of-bag results need the y and sample_weight that members {batch.start} to "
                f"{batch.stop - 1} were fitted on, and these differ: {WEIGHTS_UNKNOWN}."
            )


def tree_totals(
    model: Model,
    batches: Sequence[Batch],
    matrix: Matrix,
    hard_votes: Sequence[int] | None,
    n_threads: int,
) -> tuple[Array, Array]:
    """Per row, the summed predictions of the trees that did not draw it, and their number."""

    def totals_of(batch: Batch) -> tuple[Array, Array]:
        trees = model if len(batches) == 1 else batch.trees_in(model).with_hard_votes(hard_votes)
        return out_of_bag(
            trees, matrix, batch.sampling.for_engine(), batch.seed, batch.start, n_threads
        )

    sums, counts = totals_of(batches[0])
    for more_sums, more_counts in map(totals_of, batches[1:]):
        sums, counts = sums + more_sums, counts + more_counts
    return sums, counts


def tree_importances(
    model: Model, batches: Sequence[Batch], matrix: Matrix, targets: Targets, n_threads: int
) -> Array:
    """(trees, features): the rise in each tree's out-of-bag error when a feature is shuffled."""
    rises = []
    for batch in batches:
        # The engine numbers members from 0, so the earlier batches' trees come along.
        trees, sampling = model.truncated(batch.stop), batch.sampling.for_engine()
        target = targets.for_engine()
        rise = permutation_importance(trees, matrix, target, sampling, batch.seed, n_threads)
        rises.append(rise[batch.start :])
    return np.concatenate(rises)


def attributes(
    sums: Array,
    counts: Array,
    targets: Targets,
    weights: Array | None,
    metric: Callable[[Array, Array], float] | bool,
) -> dict[str, Any]:
    """`oob_score_` and the predictions behind it, which are NaN where no member has one."""
    covered = counts > 0
    n_uncovered = np.count_nonzero(~covered if weights is None else ~covered & (weights > 0))
    if n_uncovered:
        warn_user(
            f"Some inputs do not have OOB scores: {n_uncovered} rows were drawn by every member, "
            "and are left out of oob_score_. More members would cover them."
        )
    means = np.divide(sums, np.where(covered, counts, np.nan)[:, np.newaxis], out=sums)

    if targets.classes:
        name, predicted = "oob_decision_function_", likeliest_labels(means, targets.classes)
        if targets.n_outputs > 1:
            means = stack_outputs(means, targets.classes).transpose(0, 2, 1)
            means[~covered] = np.nan
    else:
        means = means[:, 0] if targets.n_outputs == 1 else means
        name, predicted = "oob_prediction_", means
    if not callable(metric):
        metric = _accuracy if targets.classes else _r2
    score = metric(targets.as_given()[covered], predicted[covered]) if covered.any() else math.nan
    return {name: means, "oob_score_": score}


def _accuracy(truth: Array, predicted: Array) -> float:
    return float((truth == predicted).reshape(len(truth), -1).all(axis=1).mean())


def _r2(truth: Array, predicted: Array) -> float:
    # R² has no unit, and dividing by a power of two keeps the squares of huge values finite.
    exponent = -np.frexp(np.abs(truth).max(axis=0))[1]
    return float(r2_score(np.ldexp(truth, exponent), np.ldexp(predicted, exponent)))
