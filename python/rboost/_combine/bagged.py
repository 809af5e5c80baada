"""Out-of-bag answers, from rboost's bagged models and scikit-learn's."""

from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from .._base import TreeModel
from .._types import Array


def has_out_of_bag(estimator: Any, is_weighted: bool = False) -> bool:
    """Whether one fit of the estimator can answer for nearly all of its training rows."""
    parameters = estimator.get_params(deep=False)
    if not ("oob_score" in parameters and parameters.get("bootstrap")):
        return False
    # scikit-learn draws rows by their weight, so the heavy ones are hardly ever out of bag.
    is_weighted = is_weighted or parameters.get("class_weight") is not None
    return isinstance(estimator, TreeModel) or not is_weighted


def with_out_of_bag(estimator: Any) -> Any:
    """An unfitted copy that will keep its out-of-bag answers."""
    return clone(estimator).set_params(oob_score=estimator.oob_score or True)


def forget_out_of_bag(fitted: Any) -> None:
    """Undoes `with_out_of_bag`, whose answers tell of every training row."""
    fitted.set_params(oob_score=False)
    for name in ("oob_score_", "oob_decision_function_", "oob_prediction_"):
        vars(fitted).pop(name, None)


def out_of_bag_answers(fitted: Any) -> Array:
    """Probabilities or values for the training rows; NaN for a row that was in every bag."""
    attribute = "oob_decision_function_" if is_classifier(fitted) else "oob_prediction_"
    answers = np.array(getattr(fitted, attribute), dtype=np.float64)
    if not isinstance(fitted, TreeModel):
        # scikit-learn answers 0 for such rows.
        in_every_bag = np.ones(len(answers), dtype=bool)
        for drawn in fitted.estimators_samples_:
            in_every_bag &= np.bincount(drawn, minlength=len(answers)) > 0
        answers[in_every_bag] = np.nan
    return answers
