"""The loop of self-training and co-training: fit, guess the surest labels, and fit again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from .._combine.ranking import best_per_group
from .._input.answers import spread
from .._input.rows import take_parameters, take_rows
from .._types import Array
from ._codes import MISSING
from ._folds import deal_folds

# Rounds stop once held-out accuracy is this many standard errors below that of the labels alone.
_CLEAR_FALL = 2.0


@dataclass(frozen=True)
class Round:
    """A model per view, and what they learnt from. Round 0 has the given labels alone.

    `codes` is each row's class and `since` the round in which it got it; both `MISSING` if none.
    """

    number: int
    models: list[Any]
    codes: Array
    since: Array


@dataclass(frozen=True)
class Loop:
    """Everything that the rounds depend on. Self-training is the case of one view.

    `quota_steps` is the number of rounds over which per-class quotas grow to the whole pool.
    `guess_weight` is the guesses' total weight over that of the labels; None weighs rows alike.
    """

    estimator: Any
    views: Sequence[Any]
    classes: Array
    codes: Array
    arguments: dict[str, Any]
    weight_argument: str
    guess_weight: float | None
    max_rounds: int | None
    threshold: float
    k_best: int | None
    quota_steps: int | None

    def rounds(self, labelled: Array) -> Iterator[Round]:
        """The rounds that start from the labels of these rows, until no guess is added."""
        pool = np.flatnonzero(self.codes == MISSING)
        codes, since = np.full((2, len(self.codes)), MISSING)
        codes[labelled], since[labelled] = self.codes[labelled], 0
        class_frequencies = np.bincount(codes[labelled], minlength=len(self.classes)) / len(
            labelled
        )
        number = 0
        while True:
            if since.max() == number:
                models = self._fit(codes, since)
            yield Round(number, models, codes.copy(), since.copy())
            if number == self.max_rounds:
                return
            for turn, (model, view) in enumerate(zip(models, self.views, strict=True), start=1):
                is_open = codes[pool] == MISSING
                if not is_open.any():
                    break
                quotas = None
                if self.quota_steps is not None:
                    progress = (number + turn / len(models)) / self.quota_steps
                    used = np.bincount(codes[pool[~is_open]], minlength=len(self.classes))
                    quotas = class_frequencies * len(pool) * progress - used
                rows = pool[is_open]
                proba = mean_proba([model], [take_rows(view, rows)], self.classes)
                chosen = self._choose(proba, quotas)
                codes[rows[chosen]] = proba[chosen].argmax(axis=1)
                since[rows[chosen]] = number + 1
            number += 1
            if since.max() < number and not self._waits_for_quota(codes[pool], number):
                return

    def _waits_for_quota(self, pool_codes: Array, number: int) -> bool:
        """In a small pool a round can pass before any quota has grown by a whole row."""
        return number < (self.quota_steps or 0) and MISSING in pool_codes

    def _choose(self, proba: Array, quotas: Array | None) -> Array:
        confidence = proba.max(axis=1)
        sure = np.flatnonzero(confidence > self.threshold)
        if quotas is not None:
            return sure[best_per_group(confidence[sure], proba[sure].argmax(axis=1), quotas)]
        return sure[np.argsort(-confidence[sure], kind="stable")[: self.k_best]]

    def _fit(self, codes: Array, since: Array) -> list[Any]:
        rows = np.flatnonzero(codes != MISSING)
        arguments = take_parameters(self.arguments, rows, len(codes))
        is_guess = since[rows] > 0
        if self.guess_weight is not None and is_guess.any():
            weight = min(1.0, self.guess_weight * (~is_guess).sum() / is_guess.sum())
            given = arguments.get(self.weight_argument, 1.0)
            arguments[self.weight_argument] = np.where(is_guess, weight, 1.0) * given
        models = [clone(self.estimator) for _ in self.views]
        for model, view in zip(models, self.views, strict=True):
            model.fit(take_rows(view, rows), self.classes[codes[rows]], **arguments)
        return models


def mean_proba(models: Sequence[Any], views: Sequence[Any], classes: Array) -> Array:
    """The mean of each model's probabilities for its own view."""
    pairs = zip(models, views, strict=True)
    proba = [spread(model.predict_proba(view), model.classes_, classes) for model, view in pairs]
    return proba[0] if len(proba) == 1 else np.asarray(np.mean(proba, axis=0))


def last_sound_round(
    loop: Loop, n_folds: int | None, report: Callable[[Round], None]
) -> tuple[Round, Round, list[float]]:
    """The last round that did no harm, the last one run, and each round's held-out accuracy.

    Out-of-bag accuracy cannot judge this: a row's label comes back through the guesses that it
    caused, so that figure can rise while true accuracy falls. Each fold reruns the loop instead.
    """
    labelled = np.flatnonzero(loop.codes != MISSING)
    has_pool = len(labelled) < len(loop.codes)
    folds = _folds(labelled, loop.codes[labelled], n_folds) if n_folds and has_pool else []
    checks = [_held_out_hits(loop, np.setdiff1d(labelled, fold), fold) for fold in folds]
    hits: list[Array] = []
    for latest in loop.rounds(labelled):
        report(latest)
        gained = lost = 0
        if checks:
            hits.append(np.concatenate([next(check) for check in checks]))
            gained, lost = int((hits[-1] & ~hits[0]).sum()), int((hits[0] & ~hits[-1]).sum())
        if gained >= lost:
            kept = latest
        elif lost - gained > _CLEAR_FALL * np.sqrt(lost + gained):
            break
    return kept, latest, [float(is_right.mean()) for is_right in hits]


def _folds(rows: Array, codes: Array, n_folds: int) -> list[Array]:
    """Stratified folds that leave every class a training row, however few labels there are."""
    is_spare = np.bincount(codes)[codes] > 1
    return deal_folds(rows[is_spare], codes[is_spare], n_folds)


def _held_out_hits(loop: Loop, labelled: Array, held_out: Array) -> Iterator[Array]:
    """Round by round, which held-out rows are classed right; the last round's repeat for ever."""
    views = [take_rows(view, held_out) for view in loop.views]
    for latest in loop.rounds(labelled):
        predicted = mean_proba(latest.models, views, loop.classes).argmax(axis=1)
        hits = predicted == loop.codes[held_out]
        yield hits
    while True:
        yield hits
