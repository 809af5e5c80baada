"""Watches the validation loss, round by round."""

import math
from typing import Any

import numpy as np

from .._core import Booster
from .._types import Array
from .rows import Rows
from .stages import Rounds, RunningScores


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
        self._patience, self._tol = patience, tol
        # A regressor's loss has the units of y, so `tol` is a fraction of it.
        self._is_relative = not rows.targets.classes
        self._scores = RunningScores(rows.features(), len(rows), n_threads, rows.offsets)
        # In the objective's own units, where they neither overflow nor vanish.
        self._losses: list[float] = []
        self._loss_to_beat = math.inf
        self._last_gain = 0

    @property
    def losses(self) -> Array:
        return np.array([self._objective.unscaled(loss) for loss in self._losses])

    def follow(self, model: Rounds, bases: Array | None) -> None:
        for scores, _, temperature in self._scores.advance(model, bases):
            loss = self._objective.mean_loss(scores / temperature if self._is_tempered else scores)
            self._losses.append(math.inf if math.isnan(loss) else loss)
            if loss + self._tol * (loss if self._is_relative else 1) < self._loss_to_beat:
                self._loss_to_beat, self._last_gain = loss, len(self._losses)

    def rounds_allowed(self, wanted: int) -> int:
        """How many more rounds will be grown whatever their losses, so that none is wasted."""
        if self._patience is None:
            return wanted
        return max(0, min(wanted, self._last_gain + self._patience - len(self._losses)))

    def best_length(self, shortest: int) -> int:
        """The number of rounds with the lowest loss, from `shortest` up."""
        return shortest + int(np.argmin(self._losses[shortest - 1 :]))
