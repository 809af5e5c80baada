"""Watches the validation loss, round by round."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import Booster
from .._types import Array
from .rows import Rows
from .stages import Rounds, RunningScores


class Patience:
    """Ends a fit after `n_rounds` losses in a row that gain less than `tol`.

    A regressor's loss has the units of y, so there `tol` is relative: a fraction of the loss.
    """

    def __init__(self, n_rounds: int, tol: float, is_relative: bool) -> None:
        self._n_rounds, self._tol, self._is_relative = int(n_rounds), tol, is_relative
        self._loss_to_beat = math.inf
        self._since_gain = 0

    def extend(self, losses: Iterable[float]) -> None:
        for loss in map(float, losses):
            self._since_gain += 1
            if loss + self._tol * (abs(loss) if self._is_relative else 1) < self._loss_to_beat:
                self._loss_to_beat, self._since_gain = loss, 0

    def rounds_allowed(self, wanted: int) -> int:
        """How many more rounds will be grown whatever their losses, so that none is wasted."""
        return max(0, min(wanted, self._n_rounds - self._since_gain))


class Validation:
    """The loss on `rows` after each round. `patience=None` never ends a fit.

    A gradient rule is judged by its own loss, and AdaBoost by the log loss or squared error.
    """

    def __init__(
        self,
        rows: Rows,
        booster_params: dict[str, Any],
        booster: Booster,
        patience: int | None,
        tol: float,
        n_threads: int,
    ) -> None:
        link = booster.link
        self._is_tempered = link.smoothing > 0
        name = "log_loss" if self._is_tempered else booster_params["rule"]
        self._objective = rows.objective(
            "squared_error" if booster.combine == "median" else name,
            alpha=booster_params.get("alpha", 0.0),
            smoothing=link.smoothing,
        )
        is_relative = not rows.targets.classes
        self._patience = None if patience is None else Patience(patience, tol, is_relative)
        self._scores = RunningScores(rows.features(), len(rows), n_threads, rows.offsets)
        # In the objective's own units, where they neither overflow nor vanish.
        self._losses: list[float] = []

    @property
    def losses(self) -> Array:
        return np.array([self._objective.unscaled(loss) for loss in self._losses])

    @property
    def latest_loss(self) -> float:
        return self._objective.unscaled(self._losses[-1])

    def follow(self, model: Rounds, bases: Array | None) -> None:
        for scores, _, temperature in self._scores.advance(model, bases):
            loss = self._objective.mean_loss(scores / temperature if self._is_tempered else scores)
            self._losses.append(math.inf if math.isnan(loss) else loss)
            if self._patience is not None:
                self._patience.extend(self._losses[-1:])

    def rounds_allowed(self, wanted: int) -> int:
        return wanted if self._patience is None else self._patience.rounds_allowed(wanted)

    def best_length(self, shortest: int) -> int:
        """The number of rounds with the lowest loss, from `shortest` up."""
        return shortest + int(np.argmin(self._losses[shortest - 1 :]))
