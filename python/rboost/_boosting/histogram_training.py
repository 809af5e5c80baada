"""Steps the engine's histogram booster, and keeps its curves."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._core import HistogramBooster, HistogramSettings, Model
from .._input import Schema
from .._runtime import Progress
from .._types import Array
from .early_stopping import Patience
from .losses import Loss
from .rows import Rows
from .scoring import ScoreCurve
from .stages import Stage

# The progress bar learns the validation loss only between calls of the engine.
_ROUNDS_PER_REPORT = 10
# In a column that is split into sets, each category has a bin.
_MOST_CATEGORIES = 254


class HistogramTrainer:
    """Adds rounds to an `earlier` model, or to a constant. It keeps no reference to X."""

    def __init__(
        self,
        loss: Loss,
        settings: HistogramSettings,
        training: Rows,
        validation: Rows | None,
        schema: Schema,
        earlier: Model | None,
        n_threads: int,
    ) -> None:
        for index in schema.categorical:
            if (count := len(schema.category_columns[index].categories)) > _MOST_CATEGORIES:
                raise ValueError(
                    f"Column {schema.shown_names()[index]!r} had few categories in the first fit. "
                    f"A warm start can raise them to {_MOST_CATEGORIES}, but not to {count}; fit "
                    "with warm_start=False."
                )
        base = loss.base(training) if earlier is None else earlier.base

        def examples(rows: Rows) -> Any:
            scores = None if rows.offsets is None else base + rows.offsets
            if earlier is not None:
                scores = earlier.scores(rows.readable, n_threads)
                scores = scores if rows.index is None else scores[rows.index]
                scores = scores if rows.offsets is None else scores + rows.offsets
            index = None if rows.index is None else rows.index.astype(np.uint32)
            return rows.readable, index, rows.targets.for_engine(), rows.weights, scores

        self._loss, self._earlier, self._validates = loss, earlier, validation is not None
        self._first = 0 if earlier is None else earlier.n_rounds
        self._y = None
        if loss.function is not None:
            self._y = training.y.astype(np.intp) if training.targets.classes else training.y
        self._booster = HistogramBooster(
            loss.name,
            settings,
            examples(training),
            None if validation is None else examples(validation),
            categorical=schema.categorical,
            base=base.tolist(),
            n_threads=n_threads,
            parameter=loss.parameter,
            first_round=self._first,
        )
        self._link = self._booster.model().link
        self._score_curves: list[ScoreCurve] = []

    @property
    def n_rounds(self) -> int:
        return self._first + self._booster.n_rounds

    def model(self) -> Model:
        added = self._booster.model()
        return added if self._earlier is None else Model.concatenate([self._earlier, added])

    def score_by(self, curves: list[ScoreCurve], as_estimator: Callable[[Model], Any]) -> None:
        """Has the training rows, then any validation rows, judged by a scorer, not the loss."""
        self._score_curves, self._as_estimator = curves, as_estimator
        self._add_scores()

    def _add_scores(self) -> None:
        for curve, validation in zip(self._score_curves, (False, True), strict=False):
            scores = self._booster.scores(validation=validation)
            curve.add(Stage(scores, self._link, 1.0), lambda: self._as_estimator(self.model()))

    def _scores(self, validation: bool) -> Array:
        if self._score_curves:
            return np.array(self._score_curves[validation].values)
        return self._loss.as_score(self._booster.losses(validation=validation)[:, 1])

    def _watched(self) -> Array:
        """What early stopping wants lower, in a unit where it neither overflows nor vanishes."""
        if self._score_curves:
            return -self._scores(self._validates)
        return self._booster.losses(validation=self._validates)[:, 0]

    def resume(self, patience: Patience, earlier: Mapping[str, Any]) -> None:
        """Tells `patience` the `earlier` estimator's scores, if they are of the same rows."""
        before = earlier["validation_score_" if self._validates else "train_score_"]
        now = self._scores(self._validates)[0]
        if len(before) and 0 < abs(now) < np.inf and np.isclose(before[-1], now, 1e-9, 0):
            patience.extend(before[:-1] / now * self._watched()[0])

    def grow(self, total: int, patience: Patience | None, progress: Progress) -> str:
        """Adds rounds up to `total`, or until `patience` ends, and returns the reason to stop."""
        booster, n_seen = self._booster, 0
        while (step := total - self.n_rounds) > 0:
            if self._score_curves or self._y is not None:
                step = 1
            elif self._validates:
                step = min(step, _ROUNDS_PER_REPORT)
            if patience is not None:
                patience.extend(self._watched()[n_seen:])
                n_seen = booster.n_rounds + 1
                if not (step := patience.rounds_allowed(step)):
                    return "early_stopping"
            if self._y is not None:
                self._loss.set_gradients(booster, self._y)
            progress.offset = booster.n_rounds
            booster.grow(step, progress)
            self._add_scores()
            if self._validates:
                progress.show_loss(booster.losses(validation=True)[-1, 1])
            progress(step)
        return "max_iter"

    def curves(self, earlier: Mapping[str, Any], has_scores: bool) -> dict[str, Array]:
        """The public curves, after those of the `earlier` estimator, or NaN where it had none."""

        def joined(name: str, new: Array) -> Array:
            before = earlier.get(name, ())
            before = before[: self._first] if len(before) else np.full(self._first, np.nan)
            return np.concatenate([before, new])

        curves = {"train_score_": np.empty(0), "validation_score_": np.empty(0)}
        for validation, rows in ((False, "train"), (True, "validation"))[: 1 + self._validates]:
            losses = self._booster.losses(validation=validation)[1:, 1]
            curves[f"{rows}_loss_"] = joined(f"{rows}_loss_", losses)
            if has_scores:
                curves[f"{rows}_score_"] = joined(f"{rows}_score_", self._scores(validation))
        return curves
