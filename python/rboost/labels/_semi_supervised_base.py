"""What self-training and co-training share: parameters, the fit and the fitted state."""

from abc import ABCMeta
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    AutoRequestMixin,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._base import LogProbaMixin
from .._combine.columns import FITTED_COLUMNS, FittedColumns
from .._estimator import Estimator, of_one_fit
from .._input import copy_input_tags, read_weights
from .._input.rows import num_samples, take_rows
from .._interop import routes_metadata
from .._parameters import (
    BOOLEAN,
    NONE,
    Constraint,
    has_methods,
    integer,
    number,
    one_of,
)
from .._types import Array
from ._codes import MISSING
from ._guessing import Loop, Round, last_sound_round
from ._partial_labels import read_partial_labels, write_partial_labels

# The surest rows are the least informative. At full weight they pull the boundaries away from
# the real labels, which costs a forest 2 to 5 points on the letter data; at this weight it gains.
_GUESS_WEIGHT = 0.2
_THRESHOLD = 0.75
_QUOTA_STEPS = 10


class SemiSupervised(
    Estimator,
    LogProbaMixin,
    AutoRequestMixin,
    ClassifierMixin,
    MetaEstimatorMixin,
    BaseEstimator,
    metaclass=ABCMeta,
):
    _constraints: ClassVar[dict[str, Constraint]] = {
        "estimator": has_methods("fit", "predict_proba"),
        "threshold": NONE | number(0.0, 1.0),
        "criterion": one_of("quota", "threshold", "k_best"),
        "k_best": integer(1),
        "max_iter": NONE | integer(0),
        "guess_weight": NONE | one_of("auto") | number(0.0, brackets="()"),
        "validation_folds": NONE | integer(2),
        "verbose": BOOLEAN | integer(0),
    }
    _fitted_format: ClassVar = FITTED_COLUMNS

    estimator: Any
    threshold: float | None
    criterion: str
    k_best: int
    max_iter: int | None
    guess_weight: float | str | None
    validation_folds: int | None
    verbose: bool
    classes_: Array
    _fitted: FittedColumns

    @of_one_fit
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label, so that a search can split a partial y."""
        check_is_fitted(self)
        classes, codes = read_partial_labels(y, num_samples(X), self.classes_)
        rows = np.flatnonzero(codes != MISSING)
        weights = read_weights(sample_weight, len(codes))
        weights = None if weights is None else weights[rows]
        return float(super().score(take_rows(X, rows), classes[codes[rows]], weights))

    def _teach(
        self, views: list[Any], y: Any, fit_params: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """The fitted model of each view, and the other fitted attributes."""
        loop = self._loop(views, y, fit_params)
        kept, last, accuracies = last_sound_round(loop, self.validation_folds, self._report)
        if kept is not last:
            reason = "accuracy_fell"
        elif MISSING not in kept.codes:
            reason = "all_labeled"
        else:
            reason = "max_iter" if kept.number == self.max_iter else "no_change"
        return kept.models, {
            "classes_": loop.classes,
            "transduction_": write_partial_labels(loop.classes, kept.codes),
            "labeled_iter_": kept.since,
            "n_iter_": kept.number,
            "termination_condition_": reason,
            "validation_scores_": np.array(accuracies),
        }

    def _loop(self, views: list[Any], y: Any, fit_params: dict[str, Any]) -> Loop:
        classes, codes = read_partial_labels(y, num_samples(views[0]))
        if len(classes) == 1 and MISSING in codes:
            raise ValueError(
                f"The labelled rows have only one class, {classes[0]}. In y, -1 marks a row "
                "without a label, so it cannot be a class unless NaN or None marks those rows."
            )
        arguments = {name: value for name, value in fit_params.items() if value is not None}
        if routes_metadata():
            arguments = dict(process_routing(self, "fit", **arguments)["estimator"]["fit"])
        weight_argument, takes_weights = _weight_argument(self.estimator)
        if weight_argument in arguments:
            arguments[weight_argument] = read_weights(arguments[weight_argument], len(codes))
        guess_weight = self.guess_weight
        if isinstance(guess_weight, str):
            guess_weight = _GUESS_WEIGHT if takes_weights else None
        usual_threshold = _THRESHOLD if self.criterion == "threshold" else 0.0
        return Loop(
            self.estimator,
            views,
            classes,
            codes,
            arguments,
            weight_argument,
            guess_weight,
            max_rounds=self.max_iter,
            threshold=usual_threshold if self.threshold is None else self.threshold,
            k_best=self.k_best if self.criterion == "k_best" else None,
            quota_steps=(self.max_iter or _QUOTA_STEPS) if self.criterion == "quota" else None,
        )

    def _report(self, latest: Round) -> None:
        if self.verbose and latest.number:
            n_added = np.count_nonzero(latest.since == latest.number)
            print(f"[{type(self).__name__}] round {latest.number} guessed {n_added} labels")

    def get_metadata_routing(self) -> Any:
        """Routes the arguments of `fit` to the estimator."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_tags__(self) -> Any:
        return copy_input_tags(self.estimator, super().__sklearn_tags__())


def _weight_argument(estimator: Any) -> tuple[str, bool]:
    """The argument of the estimator's `fit` for row weights, and whether it is known to take it."""
    name = "sample_weight"
    if has_fit_parameter(estimator, name):
        return name, True
    if routes_metadata():
        return name, bool(get_routing_for_object(estimator).consumes("fit", [name]))
    if isinstance(estimator, Pipeline):
        step, final = estimator.steps[-1]
        name, takes_weights = _weight_argument(final)
        return f"{step}__{name}", takes_weights
    return name, False
