"""What forests, extra trees and bagging share."""

import copy
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, override

import numpy as np

from .._base import TreeModel
from .._core import LIMITS, Model
from .._errors import warn_user
from .._input import (
    Matrix,
    Schema,
    Targets,
    count_rows,
    cross_fitted,
    read_training_features,
    read_weights,
    with_class_weight,
)
from .._parameters import BOOLEAN, CALLABLE, VERBOSE, integer, is_integer
from .._runtime import Progress, draw_seed, thread_count
from .._tree import Ensemble, TreeSpec
from .._types import Array
from . import out_of_bag
from .fitted import FITTED_BAG, FittedBag
from .plan import (
    ROWS_UNKNOWN,
    WEIGHTS_UNKNOWN,
    Batch,
    Plan,
    SamplingParams,
    appended,
    member_rows,
)

type OobScore = bool | Callable[[Array, Array], float]


class Bag(Ensemble, TreeModel, metaclass=ABCMeta):
    _constraints: ClassVar = {
        **TreeModel._constraints,
        "n_estimators": integer(1),
        "bootstrap": BOOLEAN,
        "oob_score": BOOLEAN | CALLABLE,
        "warm_start": BOOLEAN,
        "verbose": VERBOSE,
    }
    _fitted_format: ClassVar = FITTED_BAG
    _takes_several_outputs: ClassVar[bool] = True
    _sample_dtype: ClassVar[type] = np.intp

    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: OobScore
    warm_start: bool
    verbose: int | None
    n_outputs_: int

    _fitted: FittedBag

    @abstractmethod
    def _tree_spec(self) -> TreeSpec | None:
        """The members' parameters, once ours are checked; None if the members are foreign."""

    @abstractmethod
    def _feature_draws(self, n_features: int) -> tuple[int | None, bool]:
        """How many features a member draws (None: it has them all), and whether with repeats."""

    def _hard_votes(self, classes: Sequence[Array]) -> list[int] | None:
        return None

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_estimators > LIMITS["nodes"]:
            raise ValueError(f"n_estimators is above the limit of {LIMITS['nodes']} nodes.")
        if self.oob_score and not self.bootstrap:
            raise ValueError("Out of bag estimation is only available with bootstrap=True.")

    @property
    def estimator_(self) -> Any:
        """An unfitted estimator with the members' parameters."""
        return self._fitted.estimator

    @property
    @override
    def estimators_(self) -> Sequence[Any]:
        """The fitted members, as a read-only sequence."""
        return self._fitted.estimators

    @property
    def estimators_samples_(self) -> list[Array]:
        """Each member's drawn rows, with repeats. They are drawn again on every access."""
        batches = self._fitted.batches
        if any(batch.sharded for batch in batches):
            raise AttributeError(f"estimators_samples_ is not available: {ROWS_UNKNOWN}.")
        if any(batch.lacks_weights and batch.drew_by_weight for batch in batches):
            raise AttributeError(
                "estimators_samples_ is not available: the rows were drawn by weight, and "
                f"{WEIGHTS_UNKNOWN}."
            )
        return [rows.astype(self._sample_dtype) for rows, _ in member_rows(batches)]

    def oob_permutation_importance(
        self, X: Any, y: Any, *, sample_weight: Any = None, per_member: bool = False
    ) -> Array:
        """How much each member's error on its out-of-bag rows rises when a feature is shuffled.

        Unlike `feature_importances_`, this gives nothing to noise that merely has many values.
        The error is the misclassification rate or the mean squared error, by the training weights.

        Parameters
        ----------
        X, y
            The training rows, in their training order.
        sample_weight : array of shape (n_samples,), optional
            The one given to `fit`. Only a model that was saved or pickled needs it again.
        per_member : bool, default=False
            Whether to return each member's figures (NaN if it drew every row), not their mean.

        Returns
        -------
        ndarray of shape (n_features,) or (n_estimators, n_features)
        """
        rises = self._permutation_rises(self._fitted, X, y, sample_weight)
        if np.isnan(rises).all():
            raise ValueError("No row is out of any member's bag; fit with bootstrap=True.")
        return rises if per_member else np.nanmean(rises, axis=0)

    def _permutation_rises(self, fitted: FittedBag, X: Any, y: Any, sample_weight: Any) -> Array:
        model, matrix, n_threads = fitted.query(X, self.n_jobs)
        targets, batches = self._as_trained(fitted, y, sample_weight, count_rows(matrix))
        schema = fitted.schema
        matrix = cross_fitted(matrix, schema, schema, targets, batches[-1].sampling.weights)[0]
        return out_of_bag.tree_importances(model, batches, matrix, targets, n_threads)

    def _as_trained(
        self, fitted: FittedBag, y: Any, sample_weight: Any, n_rows: int
    ) -> tuple[Targets, list[Batch]]:
        """The training targets, and the batches with the weights that saving left out."""
        out_of_bag.check_same_rows(fitted.batches, n_rows)
        targets = self._read_targets(
            y, n_rows, multi_output=True, warn_if_column=False, known=fitted.classes
        )
        weights = read_weights(sample_weight, n_rows)
        batches = [
            batch.with_weights(_row_weights(weights, batch.spec, targets))
            if batch.lacks_weights
            else batch
            for batch in fitted.batches
        ]
        out_of_bag.check_weights(batches)
        return targets, batches


class BagFit:
    """One fit of a bag, in steps that a cluster can run apart. Only the last changes the bag.

    `prepare` checks the data and makes a `Plan`, the plan grows any range of members, and `finish`
    joins the ranges. `earlier` is the fit that a warm start adds to, and `n_kept` its members.
    `spec` has the trees' parameters, or is None if the members are foreign.
    """

    def __init__(self, bag: Bag) -> None:
        bag._check_parameters()
        self.bag, self.owner, self.spec = bag, type(bag).__name__, bag._tree_spec()
        self.earlier: FittedBag | None = getattr(bag, "_fitted", None) if bag.warm_start else None
        self.schema = None if self.earlier is None else self.earlier.schema
        self.classes = None if self.earlier is None else self.earlier.classes
        self.n_kept = 0 if self.earlier is None else self.earlier.batches[-1].stop

    def grow_trees(self, X: Any, y: Any, sample_weight: Any) -> None:
        """All the steps, in this process."""
        matrix: Matrix | None
        plan, matrix = self.prepare(X, y, sample_weight)
        bag, start, stop, grown = self.bag, plan.batch.start, plan.batch.stop, []
        if start < stop:
            n_threads = thread_count(bag.n_jobs)
            with Progress(bag.verbose, stop - start, self.owner) as progress:
                dataset = plan.rank(matrix, n_threads)
                if not bag.oob_score:
                    matrix = None
                grown.append(plan.grow(dataset, start, stop, n_threads, progress))
                del dataset
                progress(stop - start)
        self.finish(plan, grown, matrix)

    def prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Plan, Matrix]:
        assert self.spec is not None
        matrix, schema, n_rows = read_training_features(
            X, self.spec.categorical_features, self.owner, self.schema
        )
        targets = self.read_targets(y, n_rows, self.classes)
        batch = self.next_batch(schema, targets, read_weights(sample_weight, n_rows))
        matrix, schema = cross_fitted(matrix, schema, self.schema, targets, batch.sampling.weights)
        return Plan(schema, targets, batch), matrix

    def read_targets(
        self, y: Any, n_rows: int, known: Sequence[Array] | None, warn_if_column: bool = True
    ) -> Targets:
        several = self.bag._takes_several_outputs
        return self.bag._read_targets(
            y, n_rows, multi_output=several, warn_if_column=warn_if_column, known=known
        )

    def next_batch(self, schema: Schema, targets: Targets, weights: Array | None) -> Batch:
        bag, spec = self.bag, self.spec
        class_weight = None if spec is None else spec.class_weight
        sampling = SamplingParams(
            len(targets.values),
            schema.n_features,
            _row_weights(weights, spec, targets),
            bootstrap=bool(bag.bootstrap),
            balance=bool(bag.bootstrap and class_weight == "balanced_subsample"),
        ).with_max_samples(bag.max_samples)
        features_drawn, with_repeats = bag._feature_draws(schema.n_features)
        if features_drawn is not None:
            sampling = replace(
                sampling, features_drawn=features_drawn, bootstrap_features=with_repeats
            )
        sampling.warn_if_starved()
        if self.earlier is not None:
            self._check_warm_start(self.earlier.batches, targets, sampling)
        return Batch.of(self.n_kept, int(bag.n_estimators), self.next_seed(), sampling, spec)

    def next_seed(self) -> int:
        # A generator has moved on since the first fit; its seed makes this equal one longer fit.
        if self.earlier is not None and not is_integer(self.bag.random_state):
            return self.earlier.batches[-1].seed
        return draw_seed(self.bag.random_state)

    def _check_warm_start(
        self, batches: list[Batch], targets: Targets, sampling: SamplingParams
    ) -> None:
        bag, spec, last = self.bag, self.spec, batches[-1]
        if bag.n_estimators < last.stop:
            raise ValueError(
                f"n_estimators={bag.n_estimators} must be larger or equal to the {last.stop} "
                "members already fitted, when warm_start=True."
            )
        if (spec is None) != (last.spec is None):
            raise ValueError("A warm start cannot mix decision trees with other estimators.")
        if targets.n_outputs != bag.n_outputs_:
            raise ValueError(
                f"y has {targets.n_outputs} outputs, but the model has {bag.n_outputs_}."
            )
        if bag.oob_score:
            out_of_bag.check_same_rows(batches, sampling.n_rows)
            out_of_bag.check_weights([batch.with_weights(sampling.weights) for batch in batches])
        if bag.n_estimators == last.stop:
            warn_user("Warm-start fitting without increasing n_estimators does not fit new trees.")
        elif (
            spec and isinstance(spec.class_weight, str) and sampling.n_rows != last.sampling.n_rows
        ):
            warn_user(
                f"class_weight={spec.class_weight!r} balances only the rows of this warm start. "
                "Pass a dict to weight the classes alike in every fit."
            )

    def bag_without_trees(self) -> Bag:
        """A light copy, with which a worker can make the same plan."""
        light: Bag = copy.copy(self.bag)
        if self.earlier is None:
            light.__dict__.pop("_fitted", None)
        else:
            light._fitted = replace(self.earlier, model=None)
        return light

    def batches_with(self, batch: Batch) -> list[Batch]:
        return appended(() if self.earlier is None else self.earlier.batches, batch)

    def finish(self, plan: Plan, grown: Sequence[Model], matrix: Matrix | None) -> None:
        """Makes the plan's grown ranges, in order, the fitted model. Only out-of-bag reads X."""
        targets, batches = plan.targets, self.batches_with(plan.batch)
        parts = [] if self.earlier is None else [self.earlier.trees.with_hard_votes(None)]
        parts += grown
        model = parts[0] if len(parts) == 1 else Model.concatenate(parts)
        hard_votes = self.bag._hard_votes(targets.classes)
        if hard_votes is not None:
            model = model.with_hard_votes(hard_votes)
        totals = None
        if self.bag.oob_score:
            assert matrix is not None
            n_threads = thread_count(self.bag.n_jobs)
            totals = out_of_bag.tree_totals(model, batches, matrix, hard_votes, n_threads)
        fitted = FittedBag(self.owner, model, plan.schema, targets.classes, batches)
        self.commit(fitted, targets, totals)

    def commit(
        self, fitted: FittedBag, targets: Targets, out_of_bag_totals: tuple[Array, Array] | None
    ) -> None:
        attributes = {}
        if out_of_bag_totals is not None:
            weights, metric = fitted.batches[-1].sampling.weights, self.bag.oob_score
            attributes = out_of_bag.attributes(*out_of_bag_totals, targets, weights, metric)
        self.bag._set_fitted(fitted, n_outputs_=targets.n_outputs, **attributes)


def _row_weights(weights: Array | None, spec: TreeSpec | None, targets: Targets) -> Array | None:
    return with_class_weight(weights, None if spec is None else spec.class_weight, targets)
