"""A member's answers as features for the final estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from .._files.fields import BOOLEAN, GIVEN, LIST, TEXT, Record, list_of
from .._input.answers import positions, spread
from .._types import Array
from .bagged import out_of_bag_answers
from .columns import FITTED_COLUMNS, FittedColumns


@dataclass(frozen=True)
class StackInput:
    """Which method of a member gives its features, and the classes that their columns stand for.

    `classes` is None for a regressor, and a list of arrays for multilabel data.
    """

    name: str
    method: str
    classes: Any
    is_multilabel: bool

    @classmethod
    def of(cls, name: str, fitted: Any, stack_method: str, is_multilabel: bool) -> StackInput:
        is_auto = stack_method == "auto"
        methods = ["predict_proba", "decision_function", "predict"] if is_auto else [stack_method]
        for method in methods:
            if hasattr(fitted, method):
                classes = None if is_regressor(fitted) else getattr(fitted, "classes_", None)
                return cls(name, method, classes, is_multilabel)
        raise ValueError(f"The member {name!r} does not implement {' or '.join(methods)}.")

    def features(self, member: Any, X: Any) -> Array:
        """The answers of the member, or of a copy that may have met fewer classes."""
        return self._columns(getattr(member, self.method)(X), member)

    def out_of_bag_features(self, member: Any) -> Array:
        """The features of the training rows; NaN for a row that was in every bag."""
        answers = out_of_bag_answers(member)
        is_covered = ~np.isnan(answers.reshape(len(answers), -1)[:, :1])
        if self.method == "predict" and self.classes is not None:
            columns = answers.argmax(axis=1).reshape(len(answers), -1)
        else:
            per_label = list(np.moveaxis(answers, 2, 0)) if answers.ndim == 3 else answers
            columns = self._columns(per_label, member)
        return np.where(is_covered, columns, np.nan)

    def _columns(self, answers: Any, member: Any) -> Array:
        if self.is_multilabel and self.method == "predict_proba":
            return label_probabilities(answers, member)
        if self.classes is not None and not self.is_multilabel:
            if self.method == "predict":
                answers = positions(answers, np.asarray(self.classes))
            elif self.method == "predict_proba":
                answers = spread(answers, member.classes_, np.asarray(self.classes))
                # The first of two probabilities says nothing that the second does not.
                answers = answers[:, 1:] if len(self.classes) == 2 else answers
            elif len(member.classes_) != len(self.classes):
                raise ValueError(
                    f"A training fold lacks a class, so the decision_function of {self.name!r} "
                    "has no score for it. Use other folds, or stack_method='predict'."
                )
        return np.asarray(answers, dtype=np.float64).reshape(len(answers), -1)


@dataclass(frozen=True, eq=False)
class FittedStack(FittedColumns):
    """How each member gives the final estimator its columns, and the names of those."""

    inputs: list[StackInput]
    input_names: list[str]


_INPUT = Record(StackInput, name=TEXT, method=TEXT, classes=GIVEN, is_multilabel=BOOLEAN)
FITTED_STACK = FITTED_COLUMNS.extended(FittedStack, inputs=list_of(_INPUT), input_names=LIST)


def label_probabilities(answers: Any, model: Any) -> Array:
    """(rows, labels) from a multilabel `predict_proba`: the chance that each label is present."""
    if not isinstance(answers, list):
        return np.asarray(answers)
    pairs = zip(answers, model.classes_, strict=True)
    return np.column_stack([proba[:, classes > 0].sum(axis=1) for proba, classes in pairs])
