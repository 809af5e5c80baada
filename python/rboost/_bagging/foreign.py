"""Bagging over any estimator: the engine draws, and joblib fits and predicts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.inspection import permutation_importance
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from .._core import member_seed
from .._input import Targets, take
from .._input.answers import positions, spread
from .._input.rows import take_parameters
from .._interop import routes_metadata
from .._tree import seeded_clone
from .._types import Array
from .plan import Batch, member_features, member_rows

# What a member predicts for X, as (rows, columns).
type Answer = Callable[[Any, Any], Array]


def fit_members(
    template: Any,
    batch: Batch,
    X: Any,
    y: Array,
    params: Mapping[str, Any],
    n_jobs: int | None,
) -> Iterator[Any]:
    """The batch's members in order, each as soon as it is fitted."""
    job = X, y, params, _takes_weights(template)
    draws = zip(member_rows([batch]), member_features(batch), strict=True)
    # Processes, not threads: libsvm and liblinear share one random generator per process.
    members: Iterator[Any] = Parallel(n_jobs, return_as="generator")(
        delayed(_fit_member)(seeded_clone(template, batch.seed, number), *rows, features, *job)
        for number, (rows, features) in enumerate(draws, batch.start)
    )
    return members


def _takes_weights(member: Any) -> bool:
    """Whether weights reach the estimator that predicts, so that they can stand for a draw."""
    if not routes_metadata():
        return bool(has_fit_parameter(member, "sample_weight"))
    # A router counts as taking weights if any part does, be it only a scaler or a scorer.
    if isinstance(member, Pipeline):
        return _takes_weights(member[-1])
    return has_fit_parameter(member, "sample_weight") and bool(
        get_routing_for_object(member).consumes("fit", ["sample_weight"])
    )


def _fit_member(
    member: Any,
    rows: Array,
    weights: Array,
    features: Array | None,
    X: Any,
    y: Array,
    params: Mapping[str, Any],
    takes_weights: bool,
) -> Any:
    if takes_weights:
        # Rows that were not drawn stay, with weight 0, so that every member knows every class.
        row_weights = np.bincount(rows, weights, len(y))
        member.fit(take(X, columns=features), y, sample_weight=row_weights, **params)
        return member
    # Weights become repeats; rounding their running total keeps the errors from adding up.
    relative = weights / weights.max()
    running_total = np.rint(np.cumsum(relative / relative.mean())).astype(np.intp)
    rows = np.repeat(rows, np.diff(running_total, prepend=0)).astype(np.intp)
    drawn_params = take_parameters(dict(params), rows, len(y))
    member.fit(take(X, rows, features), y[rows], **drawn_params)
    return member


def answers(
    members: Sequence[Any],
    features: Sequence[Array | None],
    X: Any,
    ask: Answer,
    n_jobs: int | None,
) -> Iterator[Array]:
    """Each member's answer, in the members' order, so that sums do not depend on `n_jobs`."""
    results: Iterator[Array] = Parallel(n_jobs, prefer="threads", return_as="generator")(
        delayed(ask)(member, take(X, columns=columns))
        for member, columns in zip(members, features, strict=True)
    )
    return results


def ask_values(params: Mapping[str, Any]) -> Answer:
    def ask(member: Any, X: Any) -> Array:
        values = np.asarray(member.predict(X, **params), np.float64)
        return values.reshape(len(values), -1)

    return ask


def ask_classes(method: str, classes: Array, params: Mapping[str, Any]) -> Answer:
    """A column per class, though a member may have seen only some. "predict" is one-hot."""

    def ask(member: Any, X: Any) -> Array:
        answer = np.asarray(getattr(member, method)(X, **params))
        if method == "predict":
            votes = positions(answer.reshape(-1, 1), classes) == np.arange(len(classes))
            return np.asarray(votes, np.float64)
        return spread(
            answer, member.classes_, classes, -np.inf if method == "predict_log_proba" else 0.0
        )

    return ask


def ask_decisions(classes: Array, params: Mapping[str, Any]) -> Answer:
    def ask(member: Any, X: Any) -> Array:
        if len(member.classes_) < len(classes):
            raise ValueError(
                "A member drew no row of some class, so the members' decision functions cannot be "
                "averaged. Use predict_proba, or raise max_samples."
            )
        return np.asarray(member.decision_function(X, **params))

    return ask


def _out_of_bag(
    members: Sequence[Any], batches: Sequence[Batch]
) -> Iterator[tuple[Any, Batch, int, Array, Array | None]]:
    """Each member that left rows out, with its batch, its number, those rows and its features."""
    for batch in batches:
        weights = batch.sampling.weights
        draws = zip(member_rows([batch]), member_features(batch), strict=True)
        for number, ((drawn, _), features) in enumerate(draws, batch.start):
            is_out = np.ones(batch.sampling.n_rows, bool) if weights is None else weights > 0
            is_out[drawn] = False
            if is_out.any():
                yield members[number], batch, number, np.flatnonzero(is_out), features


def out_of_bag_totals(
    members: Sequence[Any], batches: Sequence[Batch], X: Any, targets: Targets, ask: Answer
) -> tuple[Array, Array]:
    """Per row, the summed answers of the members that did not draw it, and their number."""
    n_rows = len(targets.values)
    sums = np.zeros((n_rows, sum(targets.n_classes) or targets.n_outputs))
    counts = np.zeros(n_rows, np.intp)
    for member, _, _, rows, features in _out_of_bag(members, batches):
        sums[rows] += ask(member, take(X, rows, features))
        counts[rows] += 1
    return sums, counts


def permutation_rises(
    members: Sequence[Any], batches: Sequence[Batch], X: Any, targets: Targets
) -> Array:
    """(members, features): the rise in each one's out-of-bag error when a feature is shuffled."""
    y, n_features = targets.as_given(), batches[0].sampling.n_features
    rises = np.full((len(members), n_features), np.nan)
    for member, batch, number, rows, features in _out_of_bag(members, batches):
        weights = batch.sampling.weights
        rise = permutation_importance(
            member,
            take(X, rows, features),
            y[rows],
            scoring="accuracy" if targets.classes else "neg_mean_squared_error",
            n_repeats=1,
            random_state=member_seed(batch.seed, number),
            sample_weight=None if weights is None else weights[rows],
        ).importances_mean
        rises[number] = rise if features is None else np.bincount(features, rise, n_features)
    return rises
