"""The fit that forests, extra trees and bagging share.

It has three steps, which a distributed fit can run apart: `_prepare` checks everything and makes
a `Plan`, the plan grows any range of members, and `_finish` joins the ranges.
"""

import copy
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, override

import numpy as np

from .._base import Array, TreeModel
from .._core import LIMITS, Model, member_seed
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
from .._tree import Ensemble, LazyMembers, TreeSpec, fitted_member, unfitted_tree
from . import out_of_bag
from .plan import (
    ROWS_UNKNOWN,
    WEIGHTS_UNKNOWN,
    Batch,
    Draws,
    Plan,
    appended,
    member_features,
    member_rows,
)

type OobScore = bool | Callable[[Array, Array], float]


class Bag(Ensemble, TreeModel, metaclass=ABCMeta):
    """Adds `_batches` to the fitted state: how each member came about."""

    _rules: ClassVar = {
        **TreeModel._rules,
        "n_estimators": integer(1),
        "bootstrap": BOOLEAN,
        "oob_score": BOOLEAN | CALLABLE,
        "warm_start": BOOLEAN,
        "verbose": VERBOSE,
    }
    _takes_several_outputs: ClassVar[bool] = True
    _sample_dtype: ClassVar[type] = np.intp

    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: OobScore
    warm_start: bool
    verbose: int | None

    _batches: Sequence[Batch] = ()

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
    def _resumes(self) -> bool:
        return bool(self.warm_start and self._batches)

    @property
    def _n_kept(self) -> int:
        """The members that the next fit starts with."""
        return self._batches[-1].stop if self._resumes else 0

    def _fit_trees(self, X: Any, y: Any, sample_weight: Any) -> None:
        matrix: Matrix | None
        plan, matrix = self._prepare(X, y, sample_weight)
        start, stop, grown = plan.batch.start, plan.batch.stop, []
        if start < stop:
            n_threads = thread_count(self.n_jobs)
            with Progress(self.verbose, stop - start, type(self).__name__) as progress:
                dataset = plan.rank(matrix, n_threads)
                if not self.oob_score:
                    matrix = None
                grown.append(plan.grow(dataset, start, stop, n_threads, progress))
                del dataset
                progress(stop - start)
        self._finish(plan, grown, matrix)

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Plan, Matrix]:
        """Checks a fit of trees, changing nothing."""
        self._check_parameters()
        spec = self._tree_spec()
        if spec is None:
            raise ValueError("This needs a decision tree as the estimator.")
        earlier, classes = (self._schema, self._classes) if self._resumes else (None, None)
        matrix, schema, n_rows = read_training_features(
            X, spec.categorical_features, type(self).__name__, earlier
        )
        targets = self._read_targets(
            y, n_rows, multi_output=self._takes_several_outputs, known=classes
        )
        batch = self._next_batch(schema, targets, read_weights(sample_weight, n_rows), spec)
        matrix, schema = cross_fitted(matrix, schema, earlier, targets, batch.draws.weights)
        return Plan(schema, targets, batch), matrix

    def _next_batch(
        self, schema: Schema, targets: Targets, weights: Array | None, spec: TreeSpec | None
    ) -> Batch:
        class_weight = None if spec is None else spec.class_weight
        draws = Draws(
            len(targets.values),
            schema.n_features,
            _row_weights(weights, spec, targets),
            bootstrap=bool(self.bootstrap),
            balance=bool(self.bootstrap and class_weight == "balanced_subsample"),
        ).with_max_samples(self.max_samples)
        features_drawn, with_repeats = self._feature_draws(schema.n_features)
        if features_drawn is not None:
            draws = replace(draws, features_drawn=features_drawn, bootstrap_features=with_repeats)
        draws.warn_if_starved()
        if self._resumes:
            self._check_warm_start(self._batches[-1], targets, draws, spec)
        return Batch.of(self._n_kept, int(self.n_estimators), self._next_seed(), draws, spec)

    def _next_seed(self) -> int:
        # A generator has moved on since the first fit; its seed makes this equal one longer fit.
        if self._resumes and not is_integer(self.random_state):
            return self._batches[-1].seed
        return draw_seed(self.random_state)

    def _check_warm_start(
        self, last: Batch, targets: Targets, draws: Draws, spec: TreeSpec | None
    ) -> None:
        if self.n_estimators < last.stop:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to the {last.stop} "
                "members already fitted, when warm_start=True."
            )
        if (spec is None) != (last.spec is None):
            raise ValueError("A warm start cannot mix decision trees with other estimators.")
        if targets.n_outputs != self.n_outputs_:
            raise ValueError(
                f"y has {targets.n_outputs} outputs, but the model has {self.n_outputs_}."
            )
        if self.oob_score:
            out_of_bag.check_same_rows(self._batches, draws.n_rows)
            out_of_bag.check_weights([own.with_weights(draws.weights) for own in self._batches])
        if self.n_estimators == last.stop:
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warn_user(message)
        elif spec and isinstance(spec.class_weight, str) and draws.n_rows != last.draws.n_rows:
            warn_user(
                f"class_weight={spec.class_weight!r} balances only the rows of this warm start. "
                "Pass a dict to weight the classes alike in every fit."
            )

    def _batches_with(self, batch: Batch) -> list[Batch]:
        return appended(self._batches if batch.start else (), batch)

    def _finish(self, plan: Plan, grown: Sequence[Model], matrix: Matrix | None) -> None:
        """Makes the plan's grown ranges, in order, the fitted model. Only out-of-bag reads X."""
        targets, batches = plan.targets, self._batches_with(plan.batch)
        parts = [self._fitted_model().with_hard_votes(None)] if plan.batch.start else []
        parts += grown
        model = parts[0] if len(parts) == 1 else Model.concatenate(parts)
        hard_votes = self._hard_votes(targets.classes)
        if hard_votes is not None:
            model = model.with_hard_votes(hard_votes)
        totals = None
        if self.oob_score:
            assert matrix is not None
            n_threads = thread_count(self.n_jobs)
            totals = out_of_bag.tree_totals(model, batches, matrix, hard_votes, n_threads)
        self._set_bag(model, plan.schema, targets, batches, totals)

    def _set_bag(
        self,
        model: Model | None,
        schema: Schema,
        targets: Targets,
        batches: list[Batch],
        out_of_bag_totals: tuple[Array, Array] | None,
        **attributes: Any,
    ) -> None:
        if out_of_bag_totals is not None:
            weights = batches[-1].draws.weights
            attributes |= out_of_bag.attributes(
                *out_of_bag_totals, targets, weights, self.oob_score
            )
        self._set_fitted(
            model,
            schema,
            targets.classes,
            _batches=batches,
            n_outputs_=targets.n_outputs,
            **attributes,
        )

    @override
    def _state(self) -> dict[str, Any]:
        state = super()._state()
        if "_batches" in state and "oob_score_" not in state:
            state["_batches"] = [batch.without_weights() for batch in state["_batches"]]
        return state

    # Copies stay in the process, so they keep the weights that a pickle leaves out.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__() | super()._state())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        twin.__dict__ = copy.deepcopy(vars(twin), memo)
        return twin

    @property
    def estimator_(self) -> Any:
        """An unfitted estimator with the members' parameters."""
        self._fitted_model()
        spec = self._batches[-1].spec
        assert spec is not None
        return unfitted_tree(_member_spec(spec))

    @property
    @override
    def estimators_(self) -> Sequence[Any]:
        """The fitted members, as a read-only sequence."""
        return self._cached("estimators_", self._lazy_trees)

    def _lazy_trees(self) -> LazyMembers:
        model, schema = self._fitted_model(), self._fitted_schema()
        classes = self._classes
        origins = [(batch, own) for batch in self._batches for own in member_features(batch)]

        def build(index: int) -> Any:
            batch, features = origins[index]
            assert batch.spec is not None
            return fitted_member(
                model,
                index,
                _member_spec(batch.spec),
                schema,
                classes,
                features=None if features is None else features.tolist(),
                random_state=member_seed(batch.seed, index),
            )

        return LazyMembers(len(origins), build)

    @property
    def estimators_samples_(self) -> list[Array]:
        """Each member's drawn rows, with repeats. They are drawn again on every access."""
        self._fitted_schema()
        if any(batch.in_shares for batch in self._batches):
            raise AttributeError(f"estimators_samples_ is not available: {ROWS_UNKNOWN}.")
        if any(batch.lacks_weights and batch.drew_by_weight for batch in self._batches):
            raise AttributeError(
                "estimators_samples_ is not available: the rows were drawn by weight, and "
                f"{WEIGHTS_UNKNOWN}."
            )
        return [rows.astype(self._sample_dtype) for rows, _ in member_rows(self._batches)]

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
        rises = self._permutation_rises(X, y, sample_weight)
        if np.isnan(rises).all():
            raise ValueError("No row is out of any member's bag; fit with bootstrap=True.")
        return rises if per_member else np.nanmean(rises, axis=0)

    def _permutation_rises(self, X: Any, y: Any, sample_weight: Any) -> Array:
        model, matrix, n_threads, _ = self._query(X)
        targets, batches = self._as_trained(y, sample_weight, count_rows(matrix))
        schema = self._fitted_schema()
        matrix = cross_fitted(matrix, schema, schema, targets, batches[-1].draws.weights)[0]
        return out_of_bag.tree_importances(model, batches, matrix, targets, n_threads)

    def _as_trained(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[Targets, list[Batch]]:
        """The training targets, and the batches with the weights that saving left out."""
        out_of_bag.check_same_rows(self._batches, n_rows)
        targets = self._read_targets(
            y, n_rows, multi_output=True, warn_if_column=False, known=self._classes
        )
        weights = read_weights(sample_weight, n_rows)
        batches = [
            batch.with_weights(_row_weights(weights, batch.spec, targets))
            if batch.lacks_weights
            else batch
            for batch in self._batches
        ]
        out_of_bag.check_weights(batches)
        return targets, batches


def _row_weights(weights: Array | None, spec: TreeSpec | None, targets: Targets) -> Array | None:
    return with_class_weight(weights, None if spec is None else spec.class_weight, targets)


def _member_spec(spec: TreeSpec) -> TreeSpec:
    # The class weights went into the draws, so a member has none of its own.
    return replace(spec, class_weight=None)
