"""Ensembles in which a final estimator learns how to combine the members."""

from typing import Any, Self

import sklearn.ensemble
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils.metaestimators import available_if

from .._errors import warn_user
from .._estimator import of_one_fit
from .._input import read_labels, read_values
from .._input.rows import num_samples
from .._types import Array
from .stack_input import label_probabilities
from .stacking_base import Stacking, final_estimator_has


class StackingClassifier(Stacking, sklearn.ensemble.StackingClassifier):
    """A classifier trained on its members' answers for rows that they have not seen.

    Members get X as it is. They and the final estimator get the labels as they are.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members; `"drop"` leaves one out. A regressor is fitted to the classes' indices.
    final_estimator : classifier, default=None
        None is a `LogisticRegression`.
    cv : int, splitter, list of (train, test), "oob" or "prefit", default=None
        None is 5 stratified folds, which keep apart any `groups` given to `fit`. Any splitter
        works: rows in no test fold are left out of the final estimator's training. With `"oob"`,
        bagged members answer out of bag from their one fit, and the others get 5 folds. With
        `"prefit"` the members are used as they are, so X should be new to them.
    stack_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        The members' method; `"auto"` takes the first of these that each one has.
    n_jobs : int, default=None
        Fits to run at once, through joblib.
    passthrough : bool, default=False
        Give the final estimator X's columns too.
    verbose : int, default=0
        How much joblib reports on the fits.

    Attributes
    ----------
    estimators_ : list of estimators
        The members, fitted on all rows.
    named_estimators_ : Bunch
        The same by name.
    final_estimator_ : classifier
    stack_method_ : list of str
        The method used for each member.
    classes_ : ndarray, or a list of them for multilabel data
    """

    _default_final_estimator = LogisticRegression

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the members and the final estimator; takes `sample_weight` and `groups`."""
        members = self._checked_members()
        targets = read_labels(y, num_samples(X), multi_output=True)
        is_multilabel = targets.n_outputs > 1
        if is_multilabel and any(set(labels.tolist()) - {0, 1} for labels in targets.classes):
            raise ValueError("A y with several columns must be multilabel: zeros and ones only.")
        fitted, members, attributes = self._fit_stack(members, X, targets, fit_params)
        classes: Any = targets.classes
        if not is_multilabel:
            classes = getattr(attributes["final_estimator_"], "classes_", classes[0])
            if lost := set(targets.classes[0].tolist()).difference(classes):
                message = f"No held-out row has the classes {sorted(lost)}, so none is predicted."
                warn_user(message)
        self._set_members(fitted, members, classes_=classes, **attributes)
        return self

    @available_if(final_estimator_has("predict_proba"))
    @of_one_fit
    def predict_proba(self, X: Any) -> Array:
        """The final estimator's probabilities; for multilabel data, that each label is present."""
        features = self._features(X)
        final = self.final_estimator_
        return label_probabilities(final.predict_proba(features), final)

    @available_if(final_estimator_has("decision_function"))
    @of_one_fit
    def decision_function(self, X: Any) -> Any:
        """The final estimator's scores."""
        features = self._features(X)
        return self.final_estimator_.decision_function(features)

    @of_one_fit
    def transform(self, X: Any) -> Any:
        """The final estimator's features: each member's answers, then any of `passthrough`."""
        return self._features(X)


class StackingRegressor(Stacking, sklearn.ensemble.StackingRegressor):
    """A regressor trained on its members' predictions for rows that they have not seen.

    Parameters
    ----------
    estimators : list of (str, regressor)
        The members, which get X as it is; `"drop"` leaves one out.
    final_estimator : regressor, default=None
        None is a `RidgeCV`.
    cv : int, splitter, list of (train, test), "oob" or "prefit", default=None
        As in `StackingClassifier`, without stratification.
    n_jobs, passthrough, verbose
        As in `StackingClassifier`.

    Attributes
    ----------
    estimators_, named_estimators_, final_estimator_, stack_method_
        As in `StackingClassifier`.
    """

    _default_final_estimator = RidgeCV

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit the members and the final estimator; takes `sample_weight` and `groups`."""
        members = self._checked_members("regressor")
        targets = read_values(y, num_samples(X))
        fitted, members, attributes = self._fit_stack(members, X, targets, fit_params)
        self._set_members(fitted, members, **attributes)
        return self

    @of_one_fit
    def transform(self, X: Any) -> Any:
        """The final estimator's features: a column per member, then any of `passthrough`."""
        return self._features(X)

    def fit_transform(self, X: Any, y: Any, **fit_params: Any) -> Any:
        """`fit`, then `transform`; these are not the held-out features of the fit."""
        return self.fit(X, y, **fit_params).transform(X)
