"""The fit that AdaBoost and gradient boosting share."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from .._base import Array, TreeModel
from .._core import Model, member_seed
from .._errors import warn_user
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
from .._tree import Ensemble, TreeSpec, fitted_member
from .calibration import Calibration
from .early_stopping import Validation
from .foreign_model import ForeignModel
from .rows import Rows
from .stages import Rounds, RunningScores, Stage, rebased
from .trainers import ForeignTrainer, Trainer, TreeTrainer, member_labels

# What stays the same when a fitted model is cut short.
_LINEAGE = ("_recipe", "_specs", "_init", "_set_aside")
# No fit gets this far, so a greater limit means the same and would overflow the engine's type.
_MOST_ROUNDS = 2**31 - 1


class Boosted(Ensemble, TreeModel, metaclass=ABCMeta):
    """Adds to the fitted state:

    - `_recipe`: the rule's name and numbers, as the engine's `Booster` takes them;
    - `_history`: arrays with an entry per round, "base" among them if that differs by round;
    - `_specs`: the trees' parameters, as [first round, spec], since a warm start may change them;
    - `_init`: None, "zero" or the fitted estimator that gradient boosting started from;
    - `_set_aside`: the share of the given rows that was kept for validation, if any;
    - `_foreign`: stands in for `_model` if the members are not trees.
    """

    _rules: ClassVar = {
        **TreeModel._rules,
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

    _recipe: dict[str, Any]
    _history: dict[str, Array]
    _specs: list[Any]
    _init: Any = None
    _set_aside: float | None = None
    _foreign: ForeignModel | None = None

    @abstractmethod
    def _rule(self) -> dict[str, Any]:
        """The engine's `rule`, with the options that only it has."""

    @abstractmethod
    def _tree_spec(self) -> TreeSpec | None:
        """The members' parameters, once ours are checked; None if the members are foreign."""

    @abstractmethod
    def _start(self, training: Rows, schema: Schema) -> tuple[Array, Any]:
        """The scores before the first round, and the `_init` to keep."""

    @abstractmethod
    def _attributes(
        self, history: dict[str, Array], rounds: Rounds, specs: list[Any]
    ) -> dict[str, Any]:
        """The public attributes that are this family's own."""

    def _calibration(
        self, trainer: Trainer, training: Rows, start_trainer: Callable[[Rows], Trainer]
    ) -> Calibration | None:
        return None

    def _with_offsets(self, rows: Rows, init: Any, schema: Schema) -> Rows:
        return rows

    def _offsets(self, X: Any) -> Array | None:
        """The scores of an initial estimator."""
        return None

    @property
    def _resumes(self) -> bool:
        return bool(self.warm_start) and self._schema is not None

    def _fit(
        self,
        given: tuple[Any, Any, Any],
        held_out: tuple[Any, Any, Any],
        monitor: Callable[[int, Self], object] | None = None,
    ) -> Self:
        """Fits on `given` and validates on `held_out`, each as (X, y, weights)."""
        self._check_parameters()
        spec, n_threads = self._tree_spec(), thread_count(self.n_jobs)
        recipe = self._next_recipe(spec)
        training, schema = self._read_training(*given, spec)
        classes = training.targets.classes
        checked = self._read_validation(*held_out, schema, classes, spec)
        set_aside = None
        if checked is None and self.n_iter_no_change is not None:
            set_aside = float(self.validation_fraction)
            training, checked = training.split(set_aside, recipe["seed"])
        if spec is not None:
            as_read = schema
            training, schema = training.cross_fitted(
                schema, self._schema if self._resumes else None
            )
            checked = None if checked is None else checked.recoded(as_read, schema)
        base, init = self._start(training, schema)
        training = self._with_offsets(training, init, schema)

        def start_trainer(rows: Rows) -> Trainer:
            if spec is None:
                return ForeignTrainer(recipe, rows, base, clone(vars(self)["estimator"]))
            return TreeTrainer(recipe, rows, base, spec, schema, n_threads)

        trainer = start_trainer(training)
        calibration = self._calibration(trainer, training, start_trainer)
        validation = None
        if checked is not None:
            validation = Validation(
                self._with_offsets(checked, init, schema),
                recipe,
                trainer.booster.link,
                self.n_iter_no_change,
                self.tol,
                n_threads,
            )
        earlier, specs = {}, []
        if self._resumes:
            trainer.resume(self._rounds())
            earlier, specs = dict(self._history), self._specs
            earlier.pop("base", None)
        first = trainer.booster.n_rounds
        lineage = {
            "_recipe": recipe,
            "_specs": [*specs, [first, spec]],
            "_init": init,
            "_set_aside": set_aside,
        }

        def so_far() -> tuple[Rounds, Array | None]:
            rounds = trainer.model()
            return (rounds, None) if calibration is None else calibration.apply(rounds)

        def history(bases: Array | None) -> dict[str, Array]:
            joined = _joined(earlier, first, trainer.history())
            if validation is not None:
                joined["validation"] = validation.losses
            return joined if bases is None else joined | {"base": bases}

        def is_called_off() -> bool:
            assert monitor is not None
            model, (rounds, bases) = clone(self), so_far()
            model._set_rounds(rounds, schema, classes, lineage, history(bases), "monitor")
            return bool(monitor(rounds.n_rounds - 1, model))

        reason = self._grow(trainer, so_far, validation, is_called_off if monitor else None)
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
        self._set_rounds(rounds, schema, classes, lineage, history(bases), reason)
        return self

    def _next_recipe(self, spec: TreeSpec | None) -> dict[str, Any]:
        recipe = {**self._rule(), "learning_rate": float(self.learning_rate)}
        if not self._resumes:
            return recipe | {"seed": draw_seed(self.random_state)}
        n_rounds = self._rounds().n_rounds
        if self.n_estimators < n_rounds:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to the {n_rounds} "
                "rounds already fitted, when warm_start=True. Use truncated(n) for fewer."
            )
        if recipe["rule"] != self._recipe["rule"]:
            raise ValueError("The algorithm or loss cannot change during a warm start.")
        if (spec is None) != (self._model is None):
            raise ValueError("A warm start cannot mix decision trees with other estimators.")
        # The first seed keeps the validation rows the same, and out of every round's training.
        return recipe | {"seed": self._recipe["seed"]}

    def _read_training(
        self, X: Any, y: Any, weights: Any, spec: TreeSpec | None
    ) -> tuple[Rows, Schema]:
        schema, classes = (self._schema, self._classes) if self._resumes else (None, None)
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
        is_called_off: Callable[[], bool] | None,
    ) -> str:
        """Adds rounds until there is a reason to stop, and returns it."""
        booster = trainer.booster
        first, total = booster.n_rounds, min(int(self.n_estimators), _MOST_ROUNDS)
        if validation is not None and first:
            validation.follow(*so_far())
        with Progress(self.verbose, total - first, type(self).__name__, "round") as progress:
            while booster.stop_reason is None and (before := booster.n_rounds) < total:
                step = 1 if is_called_off else total - before
                if validation is not None and not (step := validation.rounds_allowed(step)):
                    return "early_stopping"
                progress.offset = before - first
                trainer.grow(step, progress)
                progress(booster.n_rounds - before)
                if booster.n_rounds == before:
                    break
                if validation is not None:
                    validation.follow(*so_far())
                if is_called_off and is_called_off():
                    return "monitor"
        return booster.stop_reason or "n_estimators"

    def _set_rounds(
        self,
        rounds: Rounds,
        schema: Schema,
        classes: Sequence[Array],
        lineage: dict[str, Any],
        history: dict[str, Array],
        stop_reason: str,
    ) -> None:
        history = {name: values[: rounds.n_rounds] for name, values in history.items()}
        if "base" in history:
            rounds = rebased(rounds, history["base"][-1], rounds.temperatures)
        attributes = self._attributes(history, rounds, lineage["_specs"])
        if "validation" in history:
            attributes["validation_loss_"] = history.pop("validation")
        self._set_fitted(
            rounds if isinstance(rounds, Model) else None,
            schema,
            classes,
            _foreign=None if isinstance(rounds, Model) else rounds,
            _history=history,
            n_estimators_=rounds.n_rounds,
            stop_reason_=stop_reason,
            **lineage,
            **attributes,
        )

    def truncated(self, n: int) -> Self:
        """A new model of the first `n` rounds. It shares their members with this one."""
        rounds = self._rounds()
        if not (is_integer(n) and 1 <= n <= rounds.n_rounds):
            raise ValueError(f"n must be an integer from 1 to {rounds.n_rounds}; got {n!r}.")
        lineage = {name: getattr(self, name) for name in _LINEAGE}
        lineage["_specs"] = [entry for entry in self._specs if entry[0] < n]
        history = dict(self._history)
        if hasattr(self, "validation_loss_"):
            history["validation"] = self.validation_loss_
        shorter: Self = clone(self).set_params(n_estimators=int(n))
        shorter._set_rounds(
            rounds.truncated(int(n)),
            self._fitted_schema(),
            self._classes,
            lineage,
            history,
            "truncated",
        )
        return shorter

    def get_metadata_routing(self) -> Any:
        """What our methods ask of a router: weights and validation rows, unless told otherwise."""
        requests = super().get_metadata_routing()
        requests.fit.add_auto_request("X_val", "y_val", "sample_weight_val")
        return requests

    def _rounds(self) -> Rounds:
        return self._foreign or self._fitted_model()

    def _open(self, X: Any) -> tuple[Rounds, Any, int]:
        """The fitted rounds, X as they read it, and the threads to use."""
        foreign = self._foreign
        return self._query(X)[:3] if foreign is None else (foreign, self._foreign_query(X), 1)

    @property
    def _engine_predicts(self) -> bool:
        """Whether the engine's model is all there is to a prediction."""
        return self._foreign is None and (self._init is None or isinstance(self._init, str))

    def _last_stage(self, X: Any) -> Stage:
        rounds, x, n_threads = self._open(X)
        scores, offsets = rounds.scores(x, n_threads), self._offsets(X)
        if offsets is not None:
            scores += offsets
        return Stage(scores, rounds.link, rounds.temperatures[-1])

    def _stages(self, X: Any) -> Iterator[Stage]:
        rounds, x, n_threads = self._open(X)
        running = RunningScores(x, count_rows(x), n_threads, self._offsets(X))
        return running.advance(rounds, self._history.get("base"))

    def _tree_builder(self) -> Callable[[int], Any]:
        """Makes an estimator of the tree with a given index."""
        model, schema = self._fitted_model(), self._fitted_schema()
        specs, seed, size = self._specs, self._recipe["seed"], model.n_trees // model.n_rounds
        classes = [member_labels(self._recipe["rule"], own) for own in self._classes]

        def build(index: int) -> Any:
            spec = next(spec for first, spec in reversed(specs) if first <= index // size)
            own_seed = member_seed(seed, index)
            return fitted_member(model, index, spec, schema, classes, random_state=own_seed)

        return build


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
