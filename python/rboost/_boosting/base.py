"""The fit that AdaBoost and gradient boosting share."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from .._base import TreeModel
from .._errors import warn_user
from .._estimator import of_one_fit
from .._input import (
    Schema,
    count_rows,
    read_features,
    read_foreign_features,
    read_foreign_training_features,
    read_training_features,
    read_weights,
)
from .._parameters import BOOLEAN, NONE, VERBOSE, integer, is_integer, number
from .._runtime import Progress, draw_seed, thread_count
from .._tree import Ensemble, TreeSpec
from .._types import Array
from .calibration import Calibration
from .early_stopping import Validation
from .fitted import FittedBooster, Phase
from .rows import Rows
from .stages import Rounds
from .trainers import ForeignTrainer, Trainer, TreeTrainer

# No fit gets this far, so a greater limit means the same and would overflow the engine's type.
_MOST_ROUNDS = 2**31 - 1


class Boosted(Ensemble, TreeModel, metaclass=ABCMeta):
    _constraints: ClassVar = {
        **TreeModel._constraints,
        "n_estimators": integer(1),
        "warm_start": BOOLEAN,
        "verbose": VERBOSE,
        "n_iter_no_change": NONE | integer(1),
        "validation_fraction": number(0.0, 1.0, "()"),
        "tol": number(0.0),
    }

    n_estimators: int
    learning_rate: float
    warm_start: bool
    verbose: int | None
    n_iter_no_change: int | None
    validation_fraction: float
    tol: float

    _fitted: FittedBooster

    @abstractmethod
    def _rule_params(self) -> dict[str, Any]:
        """The engine's `rule`, with the options that only it has."""

    @abstractmethod
    def _tree_spec(self) -> TreeSpec | None:
        """The members' parameters, once ours are checked; None if the members are foreign."""

    @abstractmethod
    def _start(self, training: Rows, schema: Schema) -> tuple[Array, Any]:
        """The scores before the first round, and the `init` to keep."""

    @abstractmethod
    def _attributes(self, fitted: FittedBooster) -> dict[str, Any]:
        """The public attributes that are this family's own."""

    def _calibration(
        self, trainer: Trainer, training: Rows, start_trainer: Callable[[Rows], Trainer]
    ) -> Calibration | None:
        return None

    def _with_offsets(self, rows: Rows, init: Any, schema: Schema) -> Rows:
        return rows

    @property
    def _earlier(self) -> FittedBooster | None:
        """The fit that a warm start adds to."""
        return getattr(self, "_fitted", None) if self.warm_start else None

    def _fit(
        self,
        given: tuple[Any, Any, Any],
        held_out: tuple[Any, Any, Any],
        monitor: Callable[[int, Self], object] | None = None,
    ) -> Self:
        """Fits on `given` and validates on `held_out`, each as (X, y, weights)."""
        self._check_parameters()
        spec, n_threads = self._tree_spec(), thread_count(self.n_jobs)
        earlier, booster_params = self._earlier, self._next_booster_params(spec)
        training, schema = self._read_training(*given, spec)
        classes = training.targets.classes
        checked = self._read_validation(*held_out, schema, classes, spec)
        set_aside = None
        if checked is None and self.n_iter_no_change is not None:
            set_aside = float(self.validation_fraction)
            training, checked = training.split(set_aside, booster_params["seed"])
        if spec is not None:
            as_read = schema
            training, schema = training.cross_fitted(schema, earlier.schema if earlier else None)
            checked = None if checked is None else checked.recoded(as_read, schema)
        base, init = self._start(training, schema)
        training = self._with_offsets(training, init, schema)

        def start_trainer(rows: Rows) -> Trainer:
            if spec is None:
                return ForeignTrainer(booster_params, rows, base, clone(vars(self)["estimator"]))
            return TreeTrainer(booster_params, rows, base, spec, schema, n_threads)

        trainer = start_trainer(training)
        calibration = self._calibration(trainer, training, start_trainer)
        validation = None
        if checked is not None:
            validation = Validation(
                self._with_offsets(checked, init, schema),
                booster_params,
                trainer.booster,
                self.n_iter_no_change,
                self.tol,
                n_threads,
            )
        earlier_history, phases = {}, []
        if earlier is not None:
            trainer.resume(earlier.rounds)
            earlier_history, phases = dict(earlier.history), earlier.phases
            earlier_history.pop("base", None)
        first = trainer.booster.n_rounds
        without_rounds: FittedBooster = self._fitted_format.build(
            type(self).__name__,
            model=None,
            schema=schema,
            classes=classes,
            booster_params=booster_params,
            history={},
            phases=[*phases, Phase(first, spec)],
            init=init,
            validation_fraction=set_aside,
            foreign_model=None,
        )

        def so_far() -> tuple[Rounds, Array | None]:
            rounds = trainer.model()
            return (rounds, None) if calibration is None else calibration.apply(rounds)

        def finish(model: Self, rounds: Rounds, bases: Array | None, reason: str) -> None:
            history = _joined(earlier_history, first, trainer.history())
            if bases is not None:
                history["base"] = bases
            losses = None if validation is None else validation.losses
            model._set_rounds(without_rounds.with_rounds(rounds, history), losses, reason)

        def monitor_stops() -> bool:
            assert monitor is not None
            model, (rounds, bases) = clone(self), so_far()
            finish(model, rounds, bases, "monitor")
            return bool(monitor(rounds.n_rounds - 1, model))

        reason = self._grow(trainer, so_far, validation, monitor_stops if monitor else None)
        if trainer.booster.n_rounds == 0:
            raise ValueError(_why_no_round(reason))
        if trainer.booster.has_diverged:
            warn_user(
                f"Boosting diverged: its steps overshoot at learning_rate={self.learning_rate}. "
                "Lower it.",
                ConvergenceWarning,
            )
        rounds, bases = so_far()
        if validation is not None:
            best = validation.best_length(max(first, 1))
            if best < rounds.n_rounds:
                rounds, reason = rounds.truncated(best), "early_stopping"
        finish(self, rounds, bases, reason)
        return self

    def _next_booster_params(self, spec: TreeSpec | None) -> dict[str, Any]:
        booster_params = {**self._rule_params(), "learning_rate": float(self.learning_rate)}
        if (earlier := self._earlier) is None:
            return booster_params | {"seed": draw_seed(self.random_state)}
        n_rounds = earlier.rounds.n_rounds
        if self.n_estimators < n_rounds:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to the {n_rounds} "
                "rounds already fitted, when warm_start=True. Use truncated(n) for fewer."
            )
        if booster_params["rule"] != earlier.rule:
            raise ValueError("The algorithm or loss cannot change during a warm start.")
        if (spec is None) != (earlier.model is None):
            raise ValueError("A warm start cannot mix decision trees with other estimators.")
        # The first seed keeps the validation rows the same, and out of every round's training.
        return booster_params | {"seed": earlier.booster_params["seed"]}

    def _read_training(
        self, X: Any, y: Any, weights: Any, spec: TreeSpec | None
    ) -> tuple[Rows, Schema]:
        earlier = self._earlier
        schema, classes = (earlier.schema, earlier.classes) if earlier else (None, None)
        read = read_foreign_training_features if spec is None else read_training_features
        categorical = self.categorical_features if spec is None else spec.categorical_features
        readable, schema, n_rows = read(X, categorical, type(self).__name__, schema)
        targets = self._read_targets(y, n_rows, known=classes)
        return Rows(X, readable, targets, read_weights(weights, n_rows)), schema

    def _read_validation(
        self,
        X: Any,
        y: Any,
        weights: Any,
        schema: Schema,
        classes: Sequence[Array],
        spec: TreeSpec | None,
    ) -> Rows | None:
        if X is None and y is None and weights is None:
            return None
        if X is None or y is None:
            raise ValueError("Validation needs both X_val and y_val.")
        try:
            return self._read_rows(X, y, weights, schema, classes, spec is None)
        except ValueError as error:
            raise ValueError(f"The validation rows cannot be used. {error}") from error

    def _read_rows(
        self, X: Any, y: Any, weights: Any, schema: Schema, classes: Sequence[Array], foreign: bool
    ) -> Rows:
        read = read_foreign_features if foreign else read_features
        readable = read(X, schema, type(self).__name__)
        n_rows = count_rows(readable)
        targets = self._read_targets(y, n_rows, known=classes)
        return Rows(X, readable, targets, read_weights(weights, n_rows))

    def _grow(
        self,
        trainer: Trainer,
        so_far: Callable[[], tuple[Rounds, Array | None]],
        validation: Validation | None,
        monitor_stops: Callable[[], bool] | None,
    ) -> str:
        """Adds rounds until there is a reason to stop, and returns it."""
        booster = trainer.booster
        first, total = booster.n_rounds, min(int(self.n_estimators), _MOST_ROUNDS)
        if validation is not None and first:
            validation.follow(*so_far())
        with Progress(self.verbose, total - first, type(self).__name__, "round") as progress:
            while booster.stop_reason is None and (before := booster.n_rounds) < total:
                step = 1 if monitor_stops else total - before
                if validation is not None and not (step := validation.rounds_allowed(step)):
                    return "early_stopping"
                progress.offset = before - first
                trainer.grow(step, progress)
                progress(booster.n_rounds - before)
                if booster.n_rounds == before:
                    break
                if validation is not None:
                    validation.follow(*so_far())
                if monitor_stops and monitor_stops():
                    return "monitor"
        return booster.stop_reason or "n_estimators"

    def _set_rounds(
        self, fitted: FittedBooster, validation_losses: Array | None, stop_reason: str
    ) -> None:
        n_rounds, attributes = fitted.rounds.n_rounds, self._attributes(fitted)
        if validation_losses is not None:
            attributes["validation_loss_"] = validation_losses[:n_rounds]
        self._set_fitted(fitted, n_estimators_=n_rounds, stop_reason_=stop_reason, **attributes)

    @of_one_fit
    def truncated(self, n: int) -> Self:
        """A new model of the first `n` rounds. It shares their members with this one."""
        fitted = self._fitted
        rounds = fitted.rounds
        if not (is_integer(n) and 1 <= n <= rounds.n_rounds):
            raise ValueError(f"n must be an integer from 1 to {rounds.n_rounds}; got {n!r}.")
        fitted = replace(fitted, phases=[phase for phase in fitted.phases if phase.first_round < n])
        fitted = fitted.with_rounds(rounds.truncated(int(n)), fitted.history)
        shorter: Self = clone(self).set_params(n_estimators=int(n))
        shorter._set_rounds(fitted, vars(self).get("validation_loss_"), "truncated")
        return shorter

    def get_metadata_routing(self) -> Any:
        """What our methods ask of a router: weights and validation rows, unless told otherwise."""
        requests = super().get_metadata_routing()
        requests.fit.add_auto_request("X_val", "y_val", "sample_weight_val")
        return requests


def _joined(earlier: dict[str, Array], n_earlier: int, new: dict[str, Array]) -> dict[str, Array]:
    """Two histories as one. What only one of them recorded is NaN in the other's rounds."""
    if not n_earlier:
        return new
    before, after = np.full(n_earlier, np.nan), np.full(len(new["error"]), np.nan)
    return {
        name: np.concatenate([earlier.get(name, before), new.get(name, after)])
        for name in earlier | new
    }


def _why_no_round(reason: str) -> str:
    if reason == "diverged":
        return "Boosting diverged in its first round; lower learning_rate."
    return (
        "The first member is no better than chance (or worse than random), so there is nothing to "
        "boost. Use a stronger estimator, such as deeper trees (a larger max_depth)."
    )
