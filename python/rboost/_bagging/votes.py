"""The `voting` parameter of the bagged classifiers."""

from collections.abc import Sequence
from typing import Any, override

from sklearn.base import ClassifierMixin

from .._base import Array
from .._parameters import one_of
from .base import Bag

VOTING = one_of("soft", "hard")


class VotingBag(ClassifierMixin, Bag):
    voting: str

    @override
    def _hard_votes(self, classes: Sequence[Array]) -> list[int] | None:
        return [len(own) for own in classes] if self.voting == "hard" else None

    @override
    def __setattr__(self, name: str, value: Any) -> None:
        # The trees do not depend on the vote, so a fitted model follows a change at once.
        changes_fitted_vote = name == "voting" and self._schema is not None
        if changes_fitted_vote:
            VOTING.check(value, name, self)
        super().__setattr__(name, value)
        if changes_fitted_vote and self._model is not None:
            self._model = self._model.with_hard_votes(self._hard_votes(self._classes))
