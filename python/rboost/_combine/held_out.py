"""Fits a stack's members, and gets their answers for training rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed

from .._input.rows import take_parameters, take_rows
from .._types import Array
from .bagged import with_out_of_bag
from .stack_input import StackInput

type Split = tuple[Array, Array]


@dataclass(frozen=True)
class Job:
    """An unfitted member and what it learns from. With `uses_bags` it needs no folds."""

    estimator: Any
    X: Any
    y: Array
    arguments: dict[str, Any]
    uses_bags: bool

    def fit(self) -> Any:
        member = with_out_of_bag(self.estimator) if self.uses_bags else clone(self.estimator)
        member.fit(self.X, self.y, **self.arguments)
        return member

    def fold_features(self, stack_input: StackInput, train: Array, test: Array) -> Array:
        X_train, X_test = fold_rows(self.estimator, self.X, train, test)
        member = clone(self.estimator)
        member.fit(X_train, self.y[train], **take_parameters(self.arguments, train, len(self.y)))
        return stack_input.features(member, X_test)


def fold_rows(estimator: Any, X: Any, train: Array, test: Array) -> tuple[Any, Any]:
    """A fold's training and test rows. Of a precomputed kernel, only the training columns."""
    X_train, X_test = take_rows(X, train), take_rows(X, test)
    if get_tags(estimator).input_tags.pairwise:
        X_train, X_test = (take_rows(part.T, train).T for part in (X_train, X_test))
    return X_train, X_test


def held_out_features(
    jobs: dict[str, Job],
    fitted: dict[str, Any],
    inputs: Sequence[StackInput],
    splits: Sequence[Split],
    parallel: Parallel,
) -> tuple[Array, list[Array]]:
    """The rows that every member can answer for, in order, and each member's features for them.

    A row comes once for each test fold that holds it, so the folds need not be a partition.
    """
    parts = iter(
        parallel(
            delayed(jobs[stack_input.name].fold_features)(stack_input, train, test)
            for stack_input in inputs
            if not jobs[stack_input.name].uses_bags
            for train, test in splits
        )
    )
    n_rows = len(jobs[inputs[0].name].y)
    rows = np.concatenate([test for _, test in splits] or [np.arange(n_rows)])
    kept = np.argsort(rows, kind="stable")
    blocks = []
    for stack_input in inputs:
        if jobs[stack_input.name].uses_bags:
            blocks.append(stack_input.out_of_bag_features(fitted[stack_input.name])[rows])
            kept = kept[~np.isnan(blocks[-1][kept, 0])]
        else:
            blocks.append(np.vstack([next(parts) for _ in splits]))
    if not len(kept):
        raise ValueError(
            f"No row is out of bag for every member (n_samples={n_rows}); more rows or more "
            "trees are needed."
        )
    return rows[kept], [block[kept] for block in blocks]
