"""Bagging: any estimator, fitted many times on drawn rows and features."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, override

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from .._docstrings import document_parameters
from .._fitted import likeliest_labels, log_proba
from .._runtime import RandomState
from .._tree import DecisionTreeClassifier, DecisionTreeRegressor
from .._types import Array
from . import foreign
from .any_member import AnyMemberBag
from .base import OobScore
from .votes import VOTING, VotingBag

_document = document_parameters(
    estimator="""estimator or None
        The member; None is a full decision tree. An rboost or scikit-learn tree trains in the
        engine, and any other estimator through joblib.""",
    max_features="""int or float
        The count or the fraction of the features that each member gets.""",
    bootstrap_features="""bool
        Whether each member's features are drawn with replacement.""",
    n_jobs="""int or None
        For trees, the number of threads; None and -1 use every core. For other members, the
        number of joblib workers; None is joblib's default of one. It never changes a result.""",
)


def _members_have_decision_function(bag: BaggingClassifier) -> bool:
    members = getattr(getattr(bag, "_fitted", None), "members", None)
    return hasattr(members[0] if members else bag.estimator, "decision_function")


@_document
class BaggingClassifier(VotingBag, AnyMemberBag):
    """A vote of classifiers, each fitted on its own draw of rows and features.

    {parameters}

    Attributes
    ----------
    classes_, n_classes_
        The sorted labels and their number.
    estimators_, estimators_samples_, estimators_features_
        The members, and the rows and features that each drew.
    feature_importances_ : ndarray of shape (n_features,)
        Only if the members are trees.
    oob_score_ : float
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With `oob_score`. NaN for rows that every member drew, and for rows of weight 0.
    n_features_in_, feature_names_in_
        The number of training columns, and their names if they had any.
    """

    _constraints: ClassVar = {**AnyMemberBag._constraints, "voting": VOTING}
    _default_estimator: ClassVar = DecisionTreeClassifier
    _takes_several_outputs: ClassVar = False

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: OobScore = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int | None = None,
        voting: str = "soft",
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())

    @override
    def _member_methods(self, estimator: Any) -> dict[str, str]:
        is_soft = self.voting == "soft" and hasattr(estimator, "predict_proba")
        vote = "predict_proba" if is_soft else "predict"
        has_log = is_soft and hasattr(estimator, "predict_log_proba")
        return {
            "predict": vote,
            "predict_proba": vote,
            "predict_log_proba": "predict_log_proba" if has_log else vote,
            "decision_function": "decision_function",
        }

    @override
    def _ask(self, method: str, classes: Sequence[Array], params: Any) -> foreign.Answer:
        if method == "decision_function":
            return foreign.ask_decisions(classes[0], params)
        return foreign.ask_classes(method, classes[0], params)

    def predict(self, X: Any, **params: Any) -> Array:
        """The class with the largest `predict_proba`; the first in `classes_` if several tie."""
        fitted = self._fitted
        if self._uses_engine(fitted, "predict", params):
            return fitted.predict_labels(X, self.n_jobs)
        return likeliest_labels(self._mean_answer(fitted, "predict", X, params), fitted.classes)

    def predict_proba(self, X: Any, **params: Any) -> Any:
        """The members' mean probabilities, or vote fractions if hard or if they lack any."""
        fitted = self._fitted
        if self._uses_engine(fitted, "predict_proba", params):
            return fitted.predict_proba(X, self.n_jobs)
        return self._mean_answer(fitted, "predict_proba", X, params)

    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        """The logarithm of `predict_proba`, from the members' own logarithms if they have them."""
        fitted, caller = self._fitted, "predict_log_proba"
        if self._uses_engine(fitted, caller, params):
            return log_proba(fitted.predict_proba(X, self.n_jobs))
        if self._member_methods(fitted.estimators[0])[caller] != caller:
            return log_proba(self._mean_answer(fitted, caller, X, params))
        total = functools.reduce(np.logaddexp, self._answers(fitted, caller, X, params))
        return total - np.log(len(fitted.estimators))

    @available_if(_members_have_decision_function)
    def decision_function(self, X: Any, **params: Any) -> Array:
        """The mean of the members' decision functions."""
        return self._mean_answer(self._fitted, "decision_function", X, params)


@_document
class BaggingRegressor(RegressorMixin, AnyMemberBag):
    """The mean of regressors, each fitted on its own draw of rows and features.

    {parameters}

    Attributes
    ----------
    estimators_, estimators_samples_, estimators_features_
        The members, and the rows and features that each drew.
    feature_importances_ : ndarray of shape (n_features,)
        Only if the members are trees.
    oob_score_ : float
    oob_prediction_ : ndarray of shape (n_samples,)
        With `oob_score`. NaN for rows that every member drew, and for rows of weight 0.
    n_features_in_, feature_names_in_
        The number of training columns, and their names if they had any.
    """

    _default_estimator: ClassVar = DecisionTreeRegressor

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: OobScore = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int | None = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())

    @override
    def _member_methods(self, estimator: Any) -> dict[str, str]:
        return {"predict": "predict"}

    @override
    def _ask(self, method: str, classes: Sequence[Array], params: Any) -> foreign.Answer:
        return foreign.ask_values(params)

    def predict(self, X: Any, **params: Any) -> Array:
        """The mean of the members' predictions."""
        fitted = self._fitted
        if self._uses_engine(fitted, "predict", params):
            return fitted.predict_values(X, self.n_jobs)
        values = self._mean_answer(fitted, "predict", X, params)
        return values.ravel() if values.shape[1] == 1 else values
