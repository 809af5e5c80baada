"""The `voting` parameter of the bagged classifiers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, override

from sklearn.base import ClassifierMixin

from .._parameters import one_of
from .._types import Array
from .base import Bag

VOTING = one_of("soft", "hard")


class VotingBag(ClassifierMixin, Bag):
    voting: str

    @override
    def _hard_votes(self, classes: Sequence[Array]) -> list[int] | None:
        return [len(labels) for labels in classes] if self.voting == "hard" else None

    @override
    def __setattr__(self, name: str, value: Any) -> None:
        # The trees do not depend on the vote, so a fitted model follows a change at once.
        fitted = getattr(self, "_fitted", None) if name == "voting" else None
        if fitted is not None:
            VOTING.check(value, name, self)
        super().__setattr__(name, value)
        if fitted is not None and fitted.model is not None:
            model = fitted.model.with_hard_votes(self._hard_votes(fitted.classes))
            self._fitted = replace(fitted, model=model)
