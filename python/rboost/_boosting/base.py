"""The fit that AdaBoost and gradient boosting share."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from .._errors import warn_user
from .._estimator import of_one_fit
from .._input import Schema
from .._parameters import NONE, integer, number
from .._runtime import Progress, thread_count
from .._tree import TreeSpec
from .._types import Array
from .booster import MOST_ROUNDS, BaseBooster
from .calibration import Calibration
from .early_stopping import Validation
from .fitted import FittedBooster, Phase
from .rows import Rows
from .stages import Rounds
from .trainers import ForeignTrainer, Trainer, TreeTrainer


class Boosted(BaseBooster, metaclass=ABCMeta):
    _constraints: ClassVar = {
        **BaseBooster._constraints,
        "n_estimators": integer(1),
        "n_iter_no_change": NONE | integer(1),
        "validation_fraction": number(0.0, 1.0, "()"),
    }

    n_estimators: int
    n_iter_no_change: int | None
    validation_fraction: float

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
        earlier_history = {}
        if earlier is not None:
            trainer.resume(earlier.rounds)
            earlier_history = dict(earlier.history)
            earlier_history.pop("base", None)
        first = trainer.booster.n_rounds
        without_rounds = self._without_rounds(
            schema, classes, booster_params, Phase(first, spec), set_aside, init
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
        rule_params, earlier = self._rule_params(), self._earlier
        seed = self._seed(rule_params["rule"], "n_estimators")
        if earlier is not None and (spec is None) != (earlier.model is None):
            raise ValueError("A warm start cannot mix decision trees with other estimators.")
        return rule_params | {"learning_rate": float(self.learning_rate), "seed": seed}

    def _grow(
        self,
        trainer: Trainer,
        so_far: Callable[[], tuple[Rounds, Array | None]],
        validation: Validation | None,
        monitor_stops: Callable[[], bool] | None,
    ) -> str:
        """Adds rounds until there is a reason to stop, and returns it."""
        booster = trainer.booster
        first, total = booster.n_rounds, min(int(self.n_estimators), MOST_ROUNDS)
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
                    progress.show_loss(validation.latest_loss)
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
        fitted = self._fitted.truncated(n)
        shorter: Self = clone(self).set_params(n_estimators=int(n))
        shorter._set_rounds(fitted, vars(self).get("validation_loss_"), "truncated")
        return shorter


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
