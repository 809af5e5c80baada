"""A fitted booster whose members are not trees of ours."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from .._core import Link, contributions, weighted_median
from .._files.fields import ARRAY, GIVEN, INTEGER, NUMBER, TEXT, Record, list_of, optional
from .._input.answers import positions, spread
from .._types import Array


def member_labels(n_columns: int, classes: Array) -> Array:
    """The labels of a member with so many columns: the classes, or 1 for its class and else 0."""
    return classes if len(classes) == 2 or n_columns == len(classes) else np.array([0, 1])


@dataclass(frozen=True)
class Member:
    """A fitted estimator, and what it adds to the scores: `weight` times a row of a table.

    `labels` are the classes that it was asked to tell apart, or None for a regressor. With a
    `table`, its predicted class picks the row. Without, the rule makes one of its outputs.
    """

    estimator: Any
    labels: Array | None
    weight: float = 1.0
    table: Array | None = None

    def groups(self, X: Any) -> Array:
        assert self.labels is not None
        return positions(np.ravel(self.estimator.predict(X)), self.labels).astype(np.uint32)

    def outputs(self, X: Any) -> Array:
        if self.labels is None:
            outputs = np.reshape(self.estimator.predict(X), (-1, 1))
        else:
            outputs = spread(self.estimator.predict_proba(X), self.estimator.classes_, self.labels)
        return np.ascontiguousarray(outputs, np.float64)


@dataclass(frozen=True)
class ForeignModel:
    """Answers as much of the engine's `Model` as a booster asks, under the same names."""

    template: Any
    rounds: list[list[Member]]
    rule: str
    combine: str
    n_training_rows: int
    base: Array
    link: Link
    temperatures: Array

    @property
    def n_rounds(self) -> int:
        return len(self.rounds)

    @property
    def members(self) -> list[Member]:
        return [member for members in self.rounds for member in members]

    @property
    def tree_weights(self) -> Array:
        return np.array([member.weight for member in self.members])

    def truncated(self, n_rounds: int) -> ForeignModel:
        return replace(
            self, rounds=self.rounds[:n_rounds], temperatures=self.temperatures[:n_rounds]
        )

    def _answer(self, member: Member, X: Any) -> Array:
        if self.combine == "median":
            return member.outputs(X)
        if member.table is not None:
            return np.asarray(member.weight * member.table[member.groups(X)])
        return member.weight * contributions(self.rule, member.outputs(X), self.n_training_rows)

    def _round(self, members: list[Member], X: Any) -> Array:
        return np.hstack([self._answer(member, X) for member in members])

    def round_scores(self, X: Any, start: int, stop: int, n_threads: int) -> Array:
        return np.stack([self._round(members, X) for members in self.rounds[start:stop]])

    def scores(self, X: Any, n_threads: int) -> Array:
        answers = (self._round(members, X) for members in self.rounds)
        if self.combine == "median":
            return weighted_median(np.hstack(list(answers)), self.tree_weights)[:, np.newaxis]
        return sum(answers, self.base)

    def importances(self) -> Array:
        """The members' own `feature_importances_`, averaged by their weights."""
        # A dummy stands in where a member saw one class, and uses no feature.
        members = [
            member for member in self.members if not isinstance(member.estimator, DummyClassifier)
        ]
        if not members:
            return np.zeros(self.members[0].estimator.n_features_in_)
        importances = [member.estimator.feature_importances_ for member in members]
        return np.asarray(
            np.average(importances, axis=0, weights=[member.weight for member in members])
        )


_MEMBER = Record(
    Member, estimator=GIVEN, labels=optional(ARRAY), weight=NUMBER, table=optional(ARRAY)
)
FOREIGN_MODEL = Record(
    ForeignModel,
    template=GIVEN,
    rounds=list_of(list_of(_MEMBER)),
    rule=TEXT,
    combine=TEXT,
    n_training_rows=INTEGER,
    base=ARRAY,
    link=Record(Link, kind=TEXT, smoothing=NUMBER),
    temperatures=ARRAY,
)
