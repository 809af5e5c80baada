"""Two ways to step a rule: the engine grows trees, or Python fits any other estimator."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from .._core import Booster, Model, member_seed, needs_groups
from .._input import Schema, take
from .._interop import estimator_type
from .._tree import TreeSpec, seeded_clone
from .._types import Array
from .foreign_model import ForeignModel, Member, member_labels
from .rows import Rows
from .stages import Rounds


def start_booster(booster_params: dict[str, Any], rows: Rows, base: Array) -> Booster:
    return Booster(
        target=rows.targets.for_engine(),
        weights=rows.weights,
        base=base.tolist(),
        initial_scores=rows.offsets,
        **booster_params,
    )


class TreeTrainer:
    def __init__(
        self,
        booster_params: dict[str, Any],
        rows: Rows,
        base: Array,
        spec: TreeSpec,
        schema: Schema,
        n_threads: int,
    ) -> None:
        self._settings = spec.settings(schema, rows.targets)
        self._rows = rows = rows.ordered_by_class()
        self._n_threads = n_threads
        index = None if rows.index is None else rows.index.astype(np.uint32)
        self._dataset = spec.rank(rows.readable, schema, n_threads, index)
        self.booster = start_booster(booster_params, rows, base)

    def resume(self, earlier: Rounds) -> None:
        assert isinstance(earlier, Model)
        self.booster.replay(earlier, self._rows.features(), earlier.n_rounds, self._n_threads)

    def grow(self, n_rounds: int, progress: Callable[[int], object]) -> None:
        self.booster.grow(self._dataset, self._settings, n_rounds, self._n_threads, progress)

    def count_splits(self, n_rounds: int) -> float:
        return self.booster.count_splits(n_rounds)

    def history(self) -> dict[str, Array]:
        return self.booster.history()

    def model(self) -> Rounds:
        return self.booster.model(self._dataset.n_features)


class ForeignTrainer:
    def __init__(
        self, booster_params: dict[str, Any], rows: Rows, base: Array, template: Any
    ) -> None:
        self.booster = start_booster(booster_params, rows, base)
        self._rule: str = booster_params["rule"]
        self._seed: int = booster_params["seed"]
        self._rows, self._x, self._base, self._template = rows, rows.features(), base, template
        self._rounds: list[list[Member]] = []
        self._n_resumed = 0
        self._n_weighted = rows.n_weighted
        self._is_monotonic = _is_constrained(template)

    def resume(self, earlier: Rounds) -> None:
        assert isinstance(earlier, ForeignModel)
        for members in earlier.rounds:
            self.repeat(members)
        weights = [member.weight for members in self._rounds for member in members]
        if not np.allclose(weights, earlier.tree_weights):
            raise ValueError(
                "A warm start whose estimator is not a decision tree needs the rows and the "
                "learning_rate of the earlier fit."
            )
        self._rounds, self._n_resumed = list(earlier.rounds), earlier.n_rounds

    def repeat(self, members: list[Member]) -> None:
        """Takes a round that is already fitted."""
        before = self.booster.n_rounds
        if self.booster.stop_reason is None:
            self._keep([self._absorb(member, *self.booster.task()) for member in members])
        if self.booster.n_rounds == before:
            raise ValueError("X and y must be the rows that the members were fitted on.")

    def grow(self, n_rounds: int, progress: Callable[[int], object]) -> None:
        size = self.booster.members_per_round
        for done in range(n_rounds):
            if self.booster.stop_reason is not None:
                return
            first = len(self._rounds) * size
            self._keep([self._next_member(number) for number in range(first, first + size)])
            progress(done + 1)

    def _keep(self, members: list[Member]) -> None:
        # The rule drops a round that is no better than chance.
        if self.booster.n_rounds > len(self._rounds):
            self._rounds.append(members)

    def _next_member(self, number: int) -> Member:
        weights, targets = self.booster.task()
        estimator = seeded_clone(self._template, self._seed, number)
        labels, y, fit_weights = self._problem(weights, targets)
        if not self._rows.targets.classes:
            # The rule has drawn the resample already, and these weights are its counts.
            rows = np.arange(len(y)).repeat(np.rint(weights * self._n_weighted).astype(np.intp))
        elif has_fit_parameter(estimator, "sample_weight"):
            rows = None
        else:
            generator = np.random.default_rng(member_seed(self._seed, number))
            rows = np.sort(generator.choice(len(y), self._n_weighted, p=fit_weights))
        if labels is not None and _all_alike(y[fit_weights > 0] if rows is None else y[rows]):
            estimator, rows = DummyClassifier(), None
        if rows is None:
            estimator.fit(self._x, y, sample_weight=fit_weights)
        else:
            estimator.fit(take(self._x, rows), y[rows])
        return self._absorb(Member(estimator, labels), weights, targets)

    def _problem(self, weights: Array, targets: Array) -> tuple[Array | None, Array, Array]:
        """The next member's possible labels (None for a regressor), its y and its row weights."""
        classes, n_columns = self._rows.targets.classes, self.booster.task_columns
        if targets.dtype.kind == "f":
            if not classes or estimator_type(self._template) == "regressor":
                return None, targets, weights
            # A classifier learns the working response's sign, each row weighted by its size.
            weights, targets = weights * np.abs(targets), (targets > 0).astype(np.intp)
            weights, n_columns = weights / weights.sum(), 2
        labels = member_labels(n_columns, classes[0])
        return labels, labels[targets], weights

    def _absorb(self, member: Member, weights: Array, targets: Array) -> Member:
        fits_values = targets.dtype.kind == "f"
        takes_proba = not (fits_values or needs_groups(self._rule))
        if member.labels is None or (takes_proba and hasattr(member.estimator, "predict_proba")):
            return replace(member, weight=self.booster.absorb(member.outputs(self._x))[0])
        groups, n_groups = member.groups(self._x), len(member.labels)
        if fits_values:
            sums, totals = (np.bincount(groups, w, n_groups) for w in (weights * targets, weights))
            outputs: Array = np.divide(sums, totals, out=np.zeros(n_groups), where=totals > 0)
            if self._is_monotonic and outputs[0] > outputs[-1]:
                outputs[:] = sums.sum() / totals.sum()
        else:
            outputs = np.eye(n_groups)
        is_monotonic = self._is_monotonic and n_groups == 2
        weight, table = self.booster.absorb(outputs.reshape(n_groups, -1), groups, is_monotonic)
        return replace(member, weight=weight, table=table)

    def count_splits(self, n_rounds: int) -> float:
        """Infinite unless the members are trees, as nothing bounds what others can learn."""
        if not hasattr(self._template, "get_n_leaves"):
            return math.inf
        members = (member.estimator for members in self._rounds[:n_rounds] for member in members)
        return sum(tree.get_n_leaves() - 1 for tree in members if hasattr(tree, "get_n_leaves"))

    def history(self) -> dict[str, Array]:
        # Resumed rounds were absorbed like new ones, and so were recorded again.
        return {name: values[self._n_resumed :] for name, values in self.booster.history().items()}

    def model(self) -> Rounds:
        return ForeignModel(
            self._template,
            list(self._rounds),
            self._rule,
            self.booster.combine,
            self._n_weighted,
            self._base,
            self.booster.link,
            self.booster.history()["temperature"],
        )


type Trainer = TreeTrainer | ForeignTrainer


def _is_constrained(estimator: Any) -> bool:
    return any(
        name.endswith("monotonic_cst")
        and np.any(list(signs.values()) if isinstance(signs, dict) else signs)
        for name, signs in estimator.get_params().items()
    )


def _all_alike(labels: Array) -> bool:
    """Many classifiers refuse to fit one class, which is all that a resample may hold."""
    return bool((labels == labels[0]).all())
