"""Classifiers that also learn from rows without a label."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._combine.columns import FittedColumns, frame_schema
from .._estimator import of_one_fit
from .._input import Schema, read_foreign_features, read_foreign_training_features, take
from .._parameters import Constraint
from .._types import Array
from ._guessing import mean_proba
from ._semi_supervised_base import SemiSupervised

type Criterion = Literal["quota", "threshold", "k_best"]


class SelfTrainingClassifier(SemiSupervised):
    """A classifier that labels the rows it is surest of, and learns from them too.

    In y, a row without a label has a missing value or, if y has none, -1. The estimator gets
    X as it is.

    Parameters
    ----------
    estimator : classifier with predict_proba
    threshold : float, default=None
        A guess needs a probability above this. None is 0.75 for `criterion="threshold"`, and no
        limit for the others.
    criterion : {"quota", "threshold", "k_best"}, default="quota"
        Which rows a round labels. `"quota"` takes the surest of each class, in the proportions
        of the given labels, so that easy classes cannot take over. `"threshold"` takes all that
        pass `threshold`, and `"k_best"` the `k_best` surest.
    k_best : int, default=10
        The rows per round for `criterion="k_best"`.
    max_iter : int or None, default=10
        The most rounds. Quotas grow to all the unlabelled rows over this many, or over 10.
    verbose : bool, default=False
        Print a line per round.
    guess_weight : float, "auto" or None, default="auto"
        The weight of all guesses together, over that of the labelled rows; no guess weighs more
        than a label. `"auto"` is 0.2 if the estimator takes `sample_weight`, and otherwise None,
        which counts a guess like a label.
    validation_folds : int or None, default=3
        The rounds are also run with each of these folds of the labels held out. They stop when
        held-out accuracy clearly falls, and the last round that was no worse than the labels
        alone is kept. None skips this, and its fits.

    Attributes
    ----------
    estimator_ : classifier
        The model of the round that was kept.
    classes_ : ndarray
    transduction_ : ndarray of shape (n_samples,)
        The labels that it learnt from, given or guessed; -1 for the other rows, or NaN if -1 is
        a class.
    labeled_iter_ : ndarray of shape (n_samples,)
        The round in which each row got its label: 0 if it was given, -1 if never.
    n_iter_ : int
        The round that was kept; 0 is the given labels alone.
    termination_condition_ : {"max_iter", "no_change", "all_labeled", "accuracy_fell"}
    validation_scores_ : ndarray
        The held-out accuracy of each round that ran, from round 0; empty if none was held out.
    """

    estimator_: Any
    _numbered_columns: Schema | None

    def __init__(
        self,
        estimator: Any = None,
        threshold: float | None = None,
        criterion: Criterion = "quota",
        k_best: int = 10,
        max_iter: int | None = 10,
        verbose: bool = False,
        *,
        guess_weight: float | Literal["auto"] | None = "auto",
        validation_folds: int | None = 3,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Run the rounds. `fit_params` go to the estimator, cut to the rows that it learns from."""
        self._check_parameters()
        (model,), attributes = self._teach([X], y, fit_params)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(model, name):
                attributes[name] = getattr(model, name)
        fitted = FittedColumns(type(self).__name__, frame_schema(X))
        self._set_fitted(fitted, estimator_=model, **attributes)
        return self

    @of_one_fit
    def predict(self, X: Any) -> Any:
        """The fitted estimator's classes."""
        return self._model_for(X).predict(X)

    @of_one_fit
    def predict_proba(self, X: Any) -> Array:
        """The fitted estimator's probabilities."""
        return mean_proba([self._model_for(X)], [X], self.classes_)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    @of_one_fit
    def decision_function(self, X: Any) -> Any:
        """The fitted estimator's scores."""
        return self._model_for(X).decision_function(X)

    def _model_for(self, X: Any) -> Any:
        check_is_fitted(self)
        self._fitted.check(X)
        return self.estimator_


class CoTrainingClassifier(SemiSupervised):
    """A classifier per view of the features; each labels rows for all of them to learn from.

    In y, a row without a label has a missing value or, if y has none, -1.

    Parameters
    ----------
    estimator : classifier with predict_proba
        Copied for each view.
    views : list
        Two or more sets of columns, each a list of names, a list of positions, a mask or a slice.
        Each should be enough to tell the classes apart, and err on other rows than the rest.
    threshold, criterion, k_best, max_iter, verbose, guess_weight, validation_folds
        As in `SelfTrainingClassifier`. The views take turns within a round: they share its
        quotas, and each takes its own `k_best`.

    Attributes
    ----------
    estimators_ : list of classifiers
        The model of each view.
    views_ : list of ndarray
        The positions of each view's columns.
    classes_, transduction_, labeled_iter_, n_iter_, termination_condition_, validation_scores_
        As in `SelfTrainingClassifier`.
    """

    _constraints: ClassVar[dict[str, Constraint]] = {
        **SemiSupervised._constraints,
        "views": Constraint(
            lambda value: isinstance(value, list | tuple) and len(value) >= 2,
            "a list of two or more sets of columns",
        ),
    }

    views: Any
    estimators_: list[Any]
    views_: list[Array]
    _schema: Schema

    def __init__(
        self,
        estimator: Any,
        views: Any,
        *,
        threshold: float | None = None,
        criterion: Criterion = "quota",
        k_best: int = 10,
        max_iter: int | None = 10,
        verbose: bool = False,
        guess_weight: float | Literal["auto"] | None = "auto",
        validation_folds: int | None = 3,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Run the rounds. `fit_params` go to the estimator, cut to the rows that it learns from."""
        self._check_parameters()
        X, schema, _ = read_foreign_training_features(X, "from_dtype", type(self).__name__)
        views = [_view_columns(view, schema) for view in self.views]
        models, attributes = self._teach([take(X, columns=view) for view in views], y, fit_params)
        attributes |= schema.attributes()
        fitted = FittedColumns(type(self).__name__, schema)
        self._set_fitted(fitted, estimators_=models, views_=views, **attributes)
        return self

    @of_one_fit
    def predict(self, X: Any) -> Array:
        """The class with the largest `predict_proba`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    @of_one_fit
    def predict_proba(self, X: Any) -> Array:
        """The mean of the views' probabilities."""
        check_is_fitted(self)
        assert self._fitted.schema is not None
        X = read_foreign_features(X, self._fitted.schema, type(self).__name__)
        views = [take(X, columns=view) for view in self.views_]
        return mean_proba(self.estimators_, views, self.classes_)


def _view_columns(view: Any, schema: Schema) -> Array:
    position_of = {label: position for position, label in enumerate(schema.labels or ())}
    try:
        if isinstance(view, str):
            raise TypeError("it is one string")
        if not isinstance(view, slice):
            view = [position_of[entry] if isinstance(entry, str) else entry for entry in view]
        columns = np.arange(schema.n_features)[view]
    except (IndexError, KeyError, TypeError) as error:
        raise ValueError(
            f"The view {view!r} does not list columns of X, which has {schema.n_features} "
            f"feature(s): {error}."
        ) from error
    if not len(columns):
        raise ValueError(f"The view {view!r} takes none of X's {schema.n_features} feature(s).")
    return np.asarray(columns)
