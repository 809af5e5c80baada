"""The record of a booster's fit, and its scores after the last round or after each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, override

import numpy as np

from .._core import Model, member_seed, scores_of
from .._estimator import Estimator
from .._files.fields import ARRAY, GIVEN, INTEGER, NUMBER, Record, dict_of, list_of, optional
from .._fitted import FITTED, Fitted
from .._input import count_rows
from .._input.answers import spread
from .._input.offsets import read_offsets
from .._parameters import is_integer
from .._tree import TREE_PARAMS, TreeSpec, fitted_member
from .._types import Array
from .foreign_model import FOREIGN_MODEL, ForeignModel, member_labels
from .stages import Rounds, RunningScores, Stage, rebased


class Phase(NamedTuple):
    """The trees' parameters from a round on; None for foreign members. A warm start adds one."""

    first_round: int
    spec: TreeSpec | None


@dataclass(frozen=True, eq=False)
class FittedBooster(Fitted):
    """Adds to the record:

    - `booster_params`: the rule's name and numbers, as the engine's `Booster` takes them;
    - `history`: arrays with an entry per round, "base" among them if that differs by round;
    - `init`: None, "zero" or the fitted estimator that gradient boosting started from;
    - `validation_fraction`: the part of the given rows that was set aside, if any;
    - `foreign_model`: stands in for `model` if the members are not trees.
    """

    booster_params: dict[str, Any]
    history: dict[str, Array]
    phases: list[Phase]
    init: Any
    validation_fraction: float | None
    foreign_model: ForeignModel | None

    @property
    def rounds(self) -> Rounds:
        return self.foreign_model or self.trees

    @property
    def rule(self) -> str:
        return str(self.booster_params["rule"])

    def with_rounds(self, rounds: Rounds, history: dict[str, Array]) -> Self:
        """The record of these rounds. `history` may go on past them."""
        history = {name: values[: rounds.n_rounds] for name, values in history.items()}
        if "base" in history:
            rounds = rebased(rounds, history["base"][-1], rounds.temperatures)
        if isinstance(rounds, Model):
            return replace(self, model=rounds, history=history)
        return replace(self, foreign_model=rounds, history=history)

    def truncated(self, n: int) -> Self:
        if not (is_integer(n) and 1 <= n <= self.rounds.n_rounds):
            raise ValueError(f"n must be an integer from 1 to {self.rounds.n_rounds}; got {n!r}.")
        shorter = replace(self, phases=[phase for phase in self.phases if phase.first_round < n])
        return shorter.with_rounds(self.rounds.truncated(int(n)), self.history)

    @cached_property
    def engine_predicts(self) -> bool:
        """Whether the engine's model is all there is to a prediction."""
        return self.model is not None and not is_estimator(self.init)

    @override
    def additive_model(self, action: str) -> Model:
        if is_estimator(self.init):
            raise ValueError(
                f"This model adds its trees to the predictions of {type(self.init).__name__}, "
                "so the trees alone do not describe it. Fit it with init=None."
            )
        return super().additive_model(action)

    @override
    def why_unsavable(self) -> str | None:
        if is_estimator(self.init) and not isinstance(self.init, Estimator):
            return f"its 'init' holds a {type(self.init).__name__} that is not rboost's"
        return super().why_unsavable()

    def _open(self, X: Any, n_jobs: int | None, offset: Any) -> tuple[Any, int, Array | None]:
        """X as the rounds read it, the threads to use, and the scores that are added to theirs."""
        if self.model is None:
            return self.foreign_features(X), 1, None
        model, matrix, n_threads = self.query(X, n_jobs)
        if self.engine_predicts:
            return matrix, n_threads, read_offsets(offset, count_rows(matrix), model.n_outputs)
        offsets = initial_scores(self.init, self.foreign_features(X), self.rule, self.classes)
        return matrix, n_threads, offsets

    def last_stage(self, X: Any, n_jobs: int | None, offset: Any = None) -> Stage:
        x, n_threads, offsets = self._open(X, n_jobs, offset)
        rounds = self.rounds
        scores = rounds.scores(x, n_threads)
        if offsets is not None:
            scores += offsets
        return Stage(scores, rounds.link, rounds.temperatures[-1])

    def stages(self, X: Any, n_jobs: int | None, offset: Any = None) -> Iterator[Stage]:
        x, n_threads, offsets = self._open(X, n_jobs, offset)
        running = RunningScores(x, count_rows(x), n_threads, offsets)
        return running.advance(self.rounds, self.history.get("base"))

    def decisions(self, scores: Array) -> Array:
        """A classifier's scores in the shape of `decision_function`."""
        return scores.ravel() if len(self.classes[0]) == 2 else scores

    def tree_builder(self) -> Callable[[int], Any]:
        """Makes an estimator of the tree with a given index."""
        model, schema, phases = self.trees, self.schema, self.phases
        seed, size = self.booster_params["seed"], model.n_trees // model.n_rounds
        classes = [member_labels(model.member(0).n_outputs, labels) for labels in self.classes]

        def build(index: int) -> Any:
            spec = next(spec for first, spec in reversed(phases) if first <= index // size)
            assert spec is not None
            tree_seed = member_seed(seed, index)
            return fitted_member(model, index, spec, schema, classes, random_state=tree_seed)

        return build


FITTED_BOOSTER = FITTED.extended(
    FittedBooster,
    booster_params=dict_of(GIVEN),
    history=dict_of(ARRAY),
    phases=list_of(Record(Phase, first_round=INTEGER, tree_params=("spec", optional(TREE_PARAMS)))),
    init=GIVEN,
    validation_fraction=optional(NUMBER),
    foreign_model=optional(FOREIGN_MODEL),
)


def is_estimator(init: Any) -> bool:
    return not isinstance(init, str | None)


def initial_scores(init: Any, X: Any, loss: str, classes: Sequence[Array]) -> Array:
    """The predictions of an initial estimator, as scores."""
    if classes:
        known = getattr(init, "classes_", classes[0])
        probabilities = spread(init.predict_proba(X), known, classes[0])
        return scores_of(loss, np.ascontiguousarray(probabilities, np.float64))
    return np.ascontiguousarray(np.reshape(init.predict(X), (-1, 1)), np.float64)
