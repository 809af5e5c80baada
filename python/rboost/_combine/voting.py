"""Ensembles whose members vote."""

import time
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, Self

import numpy as np
import sklearn.ensemble
from sklearn.base import clone
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._core import weighted_median
from .._estimator import of_one_fit
from .._input import read_labels, read_values, read_weights
from .._input.answers import class_scores, positions, scores_classes, spread
from .._input.rows import num_samples
from .._parameters import ARRAY, BOOLEAN, NONE, Constraint, one_of
from .._types import Array
from .columns import FittedColumns, frame_schema
from .members import NamedMembers, is_dropped
from .ranking import borda_points, leaders, relative_weights


class _Voting(NamedMembers):
    _constraints: ClassVar[dict[str, Constraint]] = {
        **NamedMembers._constraints,
        "weights": NONE | ARRAY,
    }

    weights: Any
    n_jobs: int | None
    verbose: bool

    def _fit_members(
        self, members: dict[str, Any], X: Any, y: Array, fit_params: dict[str, Any]
    ) -> dict[str, Any]:
        self._member_weights(self.estimators)
        arguments = self._fit_arguments(list(members), len(y), fit_params)
        fitted = Parallel(n_jobs=self.n_jobs)(
            delayed(_fit_member)(name, member, X, y, arguments[name], self.verbose)
            for name, member in members.items()
        )
        return dict(zip(members, fitted, strict=True))

    def _member_weights(self, named: Iterable[tuple[str, Any]] | None = None) -> Array:
        """Read at each use, so that weights can be tuned without fitting again."""
        kept = [not is_dropped(member) for _, member in named or self.named_estimators_.items()]
        weights = read_weights(self.weights, len(kept), "weights")
        if weights is not None:
            weights = read_weights(weights[kept], sum(kept), "weights, less the dropped members,")
        return relative_weights(weights, sum(kept))


def _fit_member(
    name: str, member: Any, X: Any, y: Array, arguments: dict[str, Any], verbose: bool
) -> Any:
    started = time.perf_counter()
    member = clone(member)
    member.fit(X, y, **arguments)
    if verbose:
        print(f"[Voting] fitted {name} in {time.perf_counter() - started:.1f} s")
    return member


class VotingClassifier(_Voting, sklearn.ensemble.VotingClassifier):
    """Classifiers that vote. Members get X as it is, and the labels as they are.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members; `"drop"` leaves one out. Wrap a fitted one in
        `sklearn.frozen.FrozenEstimator` to use it as it is.
    voting : {"hard", "soft", "borda"}, default="hard"
        Count the predicted classes, average the probabilities, or add up Borda points: in each
        member's ranking, a class gets one for every class below it. The first class wins a tie.
    weights : array-like of shape (n_members,), default=None
        How much each member counts.
    n_jobs : int, default=None
        Members to fit at once, through joblib.
    flatten_transform : bool, default=True
        Whether `transform` puts the members' probabilities or points side by side, or returns
        them as (members, rows, classes).
    verbose : bool, default=False
        Print each member's fitting time.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members.
    named_estimators_ : Bunch
        The same by name.
    classes_ : ndarray
        The labels in y, and any others that frozen members know.
    le_ : LabelEncoder
        Decodes what `transform` returns for a hard vote.
    """

    _constraints: ClassVar[dict[str, Constraint]] = {
        **_Voting._constraints,
        "voting": one_of("hard", "soft", "borda"),
        "flatten_transform": BOOLEAN,
    }

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit a copy of each member. `sample_weight` goes to them all, unless it is routed."""
        members = self._checked_members("classifier")
        targets = read_labels(y, num_samples(X))
        members = self._fit_members(members, X, targets.as_given(), fit_params)
        classes = targets.classes[0]
        for name, member in members.items():
            if self.voting == "soft" and not hasattr(member, "predict_proba"):
                raise ValueError(f"voting='soft' needs predict_proba, which {name!r} lacks.")
            classes = _with_classes_of(member, name, classes)
        fitted = FittedColumns(type(self).__name__, frame_schema(X))
        self._set_members(fitted, members, classes_=classes, le_=LabelEncoder().fit(classes))
        return self

    @of_one_fit
    def predict(self, X: Any) -> Array:
        """The class that wins the vote."""
        if self.voting == "soft":
            winners = self.predict_proba(X).argmax(axis=1)
        else:
            winners = leaders(self._totals(X)).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    @available_if(lambda self: self.voting == "soft")
    @of_one_fit
    def predict_proba(self, X: Any) -> Array:
        """The members' weighted mean probabilities; only for `voting="soft"`."""
        return np.asarray(self._totals(X) / self._member_weights().sum())

    @of_one_fit
    def transform(self, X: Any) -> Array:
        """Each member's vote: an index into `classes_`, or probabilities or points per class."""
        members = self._members_for(X).values()
        if self.voting == "hard":
            return np.column_stack([self._choice(member, X) for member in members])
        ballots = [self._ballot(member, X) for member in members]
        return np.hstack(ballots) if self.flatten_transform else np.stack(ballots)

    @of_one_fit
    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`."""
        check_is_fitted(self)
        if self.voting != "hard" and not self.flatten_transform:
            raise ValueError("With flatten_transform=False, transform returns no columns to name.")
        self._input_names(input_features)
        width = 1 if self.voting == "hard" else len(self.classes_)
        members = self._fitted_members()
        return np.array(self._output_names(members, [width] * len(members)), dtype=object)

    def _totals(self, X: Any) -> Array:
        members = self._members_for(X).values()
        totals = np.zeros((num_samples(X), len(self.classes_)))
        for member, weight in zip(members, self._member_weights(), strict=True):
            if self.voting == "hard":
                choice = self._choice(member, X)
                totals[np.arange(len(totals)), choice] += weight
            else:
                totals += weight * self._ballot(member, X)
        return totals

    def _choice(self, member: Any, X: Any) -> Array:
        return positions(member.predict(X), self.classes_).ravel()

    def _ballot(self, member: Any, X: Any) -> Array:
        member_classes = np.asarray(getattr(member, "classes_", self.classes_))
        if self.voting == "soft":
            return spread(member.predict_proba(X), member_classes, self.classes_)
        preferences = _preferences(member, X, member_classes)
        return borda_points(spread(preferences, member_classes, self.classes_, -np.inf))


def _preferences(member: Any, X: Any, classes: Array) -> Array:
    """Scores that rank the member's classes; if it only predicts, all but one are tied."""
    if hasattr(member, "predict_proba"):
        return np.asarray(member.predict_proba(X))
    if scores_classes(member):
        return class_scores(member, X)
    return np.asarray(np.reshape(member.predict(X), (-1, 1)) == classes)


def _with_classes_of(member: Any, name: str, classes: Array) -> Array:
    member_classes = np.asarray(getattr(member, "classes_", classes))
    if set(member_classes.tolist()) <= set(classes.tolist()):
        return classes
    if isinstance(member_classes[0], str) != isinstance(classes[0], str):
        raise ValueError(
            f"The member {name!r} knows the labels {member_classes}, but y has {classes}."
        )
    return np.union1d(classes, member_classes)


class VotingRegressor(_Voting, sklearn.ensemble.VotingRegressor):
    """The weighted mean or median of several regressors. Members get X as it is.

    Parameters
    ----------
    estimators : list of (str, estimator)
        The members; `"drop"` leaves one out. Wrap a fitted one in
        `sklearn.frozen.FrozenEstimator` to use it as it is.
    weights : array-like of shape (n_members,), default=None
        How much each member counts.
    combine : {"mean", "median"}, default="mean"
        The median resists a member that goes far astray. Where the weight splits exactly in
        half it is the midpoint, as in `numpy.median`.
    n_jobs : int, default=None
        Members to fit at once, through joblib.
    verbose : bool, default=False
        Print each member's fitting time.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members.
    named_estimators_ : Bunch
        The same by name.
    """

    _constraints: ClassVar[dict[str, Constraint]] = {
        **_Voting._constraints,
        "combine": one_of("mean", "median"),
    }

    def __init__(
        self,
        estimators: list[tuple[str, Any]],
        *,
        weights: Any = None,
        combine: Literal["mean", "median"] = "mean",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(estimators, weights=weights, n_jobs=n_jobs, verbose=verbose)
        self.combine = combine

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit a copy of each member. `sample_weight` goes to them all, unless it is routed."""
        members = self._checked_members("regressor")
        values = read_values(y, num_samples(X)).as_given()
        members = self._fit_members(members, X, values, fit_params)
        self._set_members(FittedColumns(type(self).__name__, frame_schema(X)), members)
        return self

    @of_one_fit
    def predict(self, X: Any) -> Array:
        """The members' predictions, combined."""
        values, weights = self._predictions(X), self._member_weights()
        # A member without weight has no say, even if it predicts NaN.
        values, weights = np.compress(weights > 0, values, axis=1), weights[weights > 0]
        if self.combine == "mean":
            return np.asarray(np.average(values, axis=1, weights=weights))
        lower, upper = weighted_median(values, weights), -weighted_median(-values, weights)
        return np.where(np.isnan(values).any(axis=1), np.nan, lower / 2 + upper / 2)

    @of_one_fit
    def transform(self, X: Any) -> Array:
        """A column of predictions per member."""
        return self._predictions(X)

    def _predictions(self, X: Any) -> Array:
        columns = [member.predict(X) for member in self._members_for(X).values()]
        return np.ascontiguousarray(np.column_stack(columns), dtype=np.float64)
