"""Turns an AdaBoost classifier's scores into probabilities that hold on new rows.

The engine chooses a temperature from the training rows. Where the members may have learnt enough
noise to mislead it, a side fit on a part of the rows is tested on the others, and overrules it.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core import Objective, log
from .._types import Array
from .rows import Rows
from .stages import Rounds, RunningScores, rebased
from .trainers import Trainer

# With fewer rows, a side fit's result is mostly chance.
_FEWEST_ROWS = 40
# From here on one side fit on half the rows is enough, and one on an eighth is tried first.
_MANY_ROWS = 4000
# The most that a split was seen to flatter the summed training loss, rounded up.
_OPTIMISM_OF_VOTES, _OPTIMISM_OF_SCORES = 2.0, 10.0
# Losses, and a rise in the loss, as fractions of that of the class frequencies.
_FAR_BETTER, _BETTER, _WORSE, _HARMLESS = 0.8, 0.95, 1.01, 0.02
# The range of the calibrated scores' mean lead, and the least weight that they keep in a blend.
_LEAST_GAP, _MOST_GAP, _LEAST_WEIGHT = 0.01, 16.0, 1 / 64
# A gain in the summed test loss of this much comes by chance, and is discounted.
_CHANCE_GAIN = 1.5


class _Correction(NamedTuple):
    """The mean lead that the scores should have, and the class frequencies' weight in a blend."""

    gap: float
    may_sharpen: bool
    prior_weight: float = 0.0


def _sample(rows: Rows, positions: Array, size: int) -> Array:
    """About `size` of the positions, which are ordered by class, and alike from each class."""
    labels, most = rows.y[positions], max(100, size // rows.targets.n_classes[0])
    return np.asarray(positions[np.arange(len(labels)) - labels.searchsorted(labels) < most])


class _Test:
    """The log loss on some rows, weighted to have the class frequencies of all."""

    def __init__(self, rows: Rows, positions: Array, smoothing: float) -> None:
        test = rows.select(positions).with_class_frequencies(rows.class_frequencies())
        self.objective: Objective = test.objective("log_loss", smoothing=smoothing)
        self._n_effective = test.n_effective

    def best_factor(self, scores: Array, offsets: Array) -> tuple[float, float]:
        """The best factor on the scores, less what chance explains, and the least loss."""
        factor, loss = self.objective.best_sharpness(scores, offsets)
        gain = self._n_effective * (self.objective.mean_loss(0 * scores + offsets) - loss)
        return factor * (1 - _CHANCE_GAIN / max(gain, _CHANCE_GAIN)), loss


class _ScoreTracker:
    """Some rows' scores under a growing model."""

    def __init__(self, rows: Rows) -> None:
        self._running = RunningScores(rows.features(), len(rows), 1, None)

    def scores(self, rounds: Rounds) -> Array:
        for stage in self._running.advance(rounds):
            self._latest = stage.scores
        return self._latest


class _SideFits:
    """Boosters that each train on one of `n_parts` parts of the rows, and are tested on others."""

    def __init__(
        self, rows: Rows, n_parts: int, n_fits: int, start: Callable[[Rows], Trainer]
    ) -> None:
        order = rows.shuffled_within_classes()
        parts = np.arange(len(order)) % n_parts
        tested = [_sample(rows, order[parts != part], 8000 // n_parts) for part in range(n_fits)]
        self._fits = [
            (
                start(rows.select(np.sort(order[parts == part]))),
                _ScoreTracker(rows.select(test_rows)),
            )
            for part, test_rows in enumerate(tested)
        ]
        self.test = _Test(rows, np.concatenate(tested), self._fits[0][0].booster.link.smoothing)

    def after(self, n_rounds: int) -> tuple[Array, float] | None:
        """The test rows' scores in units of each fit's gap, and their loss at its own temperature.

        None if a fit has nothing to show. `n_rounds` must not fall from call to call.
        """
        in_gaps, tempered = [], []
        for trainer, tracker in self._fits:
            booster = trainer.booster
            trainer.grow(n_rounds - booster.n_rounds, lambda done: None)
            if booster.n_rounds == 0:
                return None
            temperature, gap, _ = booster.readings(booster.n_rounds - 1)[0]
            if not gap > 0:
                return None
            scores = tracker.scores(trainer.model())
            in_gaps.append(scores / gap)
            tempered.append(scores / temperature)
        return np.concatenate(in_gaps), self.test.objective.mean_loss(np.concatenate(tempered))


class Calibration:
    """Each round's temperature and base. They depend on no later round.

    `start` makes a trainer like the given one for other rows. `log_weights` are the class weights,
    as scores.
    """

    def __init__(
        self,
        trainer: Trainer,
        rows: Rows,
        start: Callable[[Rows], Trainer],
        counts_votes: bool,
        log_weights: Array,
    ) -> None:
        self._trainer, self._rows, self._start = trainer, rows, start
        self._counts_votes, self._log_weights = counts_votes, log_weights
        frequencies = rows.class_frequencies()
        self._prior_loss = -math.fsum(frequencies * log(frequencies))
        self._are_classes_even = log([len(frequencies)])[0] <= _WORSE * self._prior_loss
        self._n_rows, self._n_effective = rows.n_weighted, rows.n_effective
        self._has_evidence = self._n_rows >= _FEWEST_ROWS and self._prior_loss > 0
        self._correction: _Correction | None = None
        self._temperatures: list[float] = []
        self._prior_weights: list[float] = []

    def apply(self, rounds: Rounds) -> tuple[Rounds, Array | None]:
        """The trainer's rounds, calibrated, and the base after each unless that is always 0."""
        for temperature, gap, loss in self._trainer.booster.readings(len(self._temperatures)):
            if loss is not None and gap > 0 and self._has_evidence:
                self._correction = self._judge(rounds, len(self._temperatures) + 1, gap, loss)
            correction = self._correction if gap > 0 else None
            if correction is not None:
                temperature = max(
                    gap / correction.gap, 0.0 if correction.may_sharpen else temperature
                )
            self._temperatures.append(temperature)
            self._prior_weights.append(0.0 if correction is None else correction.prior_weight)
        temperatures, shifts = np.array(self._temperatures), self._log_weights
        if any(self._prior_weights):
            shifts = shifts + np.outer(self._prior_weights, self._prior)
        if not shifts.any():
            return rebased(rounds, rounds.base, temperatures), None
        bases = temperatures[:, np.newaxis] * shifts
        return rebased(rounds, bases[-1], temperatures), bases

    def _judge(self, rounds: Rounds, n_rounds: int, gap: float, loss: float) -> _Correction | None:
        """None where the engine's temperature stands."""
        training_loss = loss / self._prior_loss
        per_split = _OPTIMISM_OF_VOTES if self._counts_votes else _OPTIMISM_OF_SCORES
        # Splits flatter more where a few members fit the rows well.
        per_split *= 1 + 5 * max(0.0, 1 - training_loss) / math.sqrt(n_rounds)
        n_splits = self._trainer.count_splits(n_rounds)
        optimism = per_split * n_splits / self._n_effective / self._prior_loss
        if training_loss + optimism < _BETTER:
            return None
        if optimism + (0.0 if self._counts_votes else max(0.0, training_loss - 1)) < _HARMLESS:
            return None
        try:
            if self._n_rows >= _MANY_ROWS and (self._counts_votes or training_loss < _BETTER):
                found = self._eighth.after(n_rounds)
                safe = _BETTER if self._counts_votes else _FAR_BETTER
                if found is not None and found[1] < safe * self._prior_loss:
                    return None
            found = self._halves.after(n_rounds)
        except ValueError:
            # Some estimators cannot be fitted to so few rows, as with too many neighbours.
            self._has_evidence = False
            return None
        if found is None:
            return None
        if self._are_classes_even:
            return self._correction_on(self._halves.test, *found, math.inf)
        if self._counts_votes:
            # Votes keep scikit-learn's classes, unless it is by overfitting that they fail.
            limit = 1.0 if training_loss < _BETTER else math.inf
            return self._correction_on(self._halves.test, *found, limit)
        correction = self._correction_on(self._halves.test, *found, _BETTER)
        # Scores can swing from fit to fit, so the correction must hold on the training rows too.
        test, tracker = self._training_sample
        scores = tracker.scores(rounds.truncated(n_rounds)) / gap
        calibrated = scores * correction.gap + correction.prior_weight * self._prior
        corrected_loss = test.objective.mean_loss(calibrated)
        if corrected_loss > loss and not correction.prior_weight and training_loss < _BETTER:
            correction = correction._replace(may_sharpen=False)
        if corrected_loss <= self._prior_loss:
            return correction
        return self._correction_on(test, scores, loss, _BETTER)

    def _correction_on(
        self, test: _Test, scores: Array, tempered_loss: float, limit: float
    ) -> _Correction:
        """Blends in the frequencies if the best temperature has over `limit` times their loss."""
        factor, loss = test.best_factor(scores * _MOST_GAP, np.zeros(scores.shape[1]))
        gap = max(factor * _MOST_GAP, _LEAST_GAP)
        if loss <= limit * self._prior_loss:
            return _Correction(gap, tempered_loss >= _BETTER * self._prior_loss)
        # A temperature can only lead to equal probabilities, and uneven classes need their own.
        weight = max(test.best_factor(scores * gap - self._prior, self._prior)[0], _LEAST_WEIGHT)
        return _Correction(gap * weight, True, 1 - weight)

    @cached_property
    def _training_sample(self) -> tuple[_Test, _ScoreTracker]:
        positions = _sample(self._rows, self._rows.shuffled_within_classes(), 2000)
        test = _Test(self._rows, positions, self._trainer.booster.link.smoothing)
        return test, _ScoreTracker(self._rows.select(positions))

    @cached_property
    def _prior(self) -> Array:
        return self._rows.objective("log_loss").initial_scores()

    @cached_property
    def _eighth(self) -> _SideFits:
        return _SideFits(self._rows, 8, 1, self._start)

    @cached_property
    def _halves(self) -> _SideFits:
        return _SideFits(self._rows, 2, 1 if self._n_rows >= _MANY_ROWS else 2, self._start)
