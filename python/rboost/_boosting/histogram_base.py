"""The fit that the histogram classifier and regressor share."""

from abc import ABCMeta, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

from sklearn.base import clone

from .._core import HistogramSettings, Model
from .._estimator import of_one_fit
from .._input import Schema, Targets, with_class_weight
from .._input.offsets import read_offsets
from .._parameters import (
    BOOLEAN,
    CALLABLE,
    NONE,
    Constraint,
    fraction,
    instance_of,
    integer,
    is_integer,
    number,
    one_of,
)
from .._runtime import Progress, thread_count
from .._tree import TREE_CONSTRAINTS, TreeSpec
from .._tree.spec import count_limit
from .booster import MOST_ROUNDS
from .early_stopping import Patience
from .fitted import Phase
from .gradient import GradientTrees
from .histogram_training import HistogramTrainer
from .losses import Loss
from .rows import Rows
from .scoring import ScoreCurve

# Above this many rows, early_stopping="auto" sets some aside.
_ROWS_TO_SPARE = 10_000
_FEATURES_PER_PATH = {"no_interactions": 1, "pairwise": 2}


class HistGradientBoosting(GradientTrees, metaclass=ABCMeta):
    _constraints: ClassVar = {
        **GradientTrees._constraints,
        **{key: TREE_CONSTRAINTS[key] for key in ("max_leaf_nodes", "max_depth", "monotonic_cst")},
        "learning_rate": number(0.0, brackets="()"),
        "max_iter": integer(1),
        "min_samples_leaf": integer(1),
        "l1_regularization": number(0.0),
        "l2_regularization": number(0.0),
        "max_features": fraction("(]"),
        "subsample": number(0.0, 1.0, "(]"),
        "max_bins": Constraint(
            lambda value: is_integer(value) and 2 <= value <= 255, "an integer from 2 to 255"
        ),
        "interaction_cst": NONE | one_of(*_FEATURES_PER_PATH) | instance_of(list, tuple),
        "early_stopping": one_of("auto") | BOOLEAN,
        "scoring": NONE | instance_of(str) | CALLABLE,
        "validation_fraction": NONE | fraction("()") | integer(1),
        "n_iter_no_change": integer(1),
    }

    loss: Any
    max_iter: int
    max_leaf_nodes: int | None
    max_depth: int | None
    min_samples_leaf: int
    l1_regularization: float
    l2_regularization: float
    max_features: float
    subsample: float
    max_bins: int
    interaction_cst: Any
    early_stopping: bool | str
    scoring: Any
    validation_fraction: float | None
    n_iter_no_change: int

    @abstractmethod
    def _loss(self) -> Loss:
        """The loss that the parameters describe."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        offset_val: Any = None,
    ) -> Self:
        """Bin the features and grow the trees, round by round.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Each row's weight in the loss. Weight 0 leaves a row out.
        offset : array of shape (n_samples,), or (n_samples, n_classes) above two, optional
            A known part of each row's score, such as the logarithm of its exposure. The trees
            learn the rest, so the predicting methods take an offset too.
        X_val, y_val, sample_weight_val, offset_val : optional
            Validation rows, in place of those that `validation_fraction` sets aside.
        """
        self._check_parameters()
        loss, earlier, before = self._loss(), self._earlier, vars(self)
        spec = TreeSpec.of(self, criterion="squared_error", class_weight=None)
        seed = self._seed(loss.rule, "max_iter")
        training, schema = self._read_training(X, y, sample_weight, spec)
        classes = training.targets.classes
        weights = with_class_weight(training.weights, before.get("class_weight"), training.targets)
        offsets = read_offsets(offset, len(training), training.n_scores)
        training = replace(training, weights=weights, offsets=offsets)
        validation = self._read_validation(X_val, y_val, sample_weight_val, schema, classes, spec)
        validation = _with_validation_offsets(validation, offset_val, offset is not None)
        settings = self._settings(spec, schema, training.targets, seed)
        stops_early = self._stops_early(loss, len(training), validation is not None)

        set_aside = self.validation_fraction if stops_early and validation is None else None
        if set_aside is not None:
            training, validation = training.split(set_aside, seed, as_scikit_learn=False)
        as_read = schema
        training, schema = training.cross_fitted(
            schema, earlier.schema if earlier else None, overwrite=True
        )
        if validation is not None and set_aside is None:
            validation = validation.recoded(as_read, schema)

        rounds = earlier.trees if earlier else None
        trainer = HistogramTrainer(
            loss, settings, training, validation, schema, rounds, thread_count(self.n_jobs)
        )
        first, total = trainer.n_rounds, min(int(self.max_iter), MOST_ROUNDS)
        without_rounds = self._without_rounds(
            schema, classes, {"rule": loss.rule, "seed": seed}, Phase(first, spec), set_aside
        )

        def finish(estimator: Self, model: Model, **attributes: Any) -> Self:
            estimator._set_fitted(
                replace(without_rounds, model=model),
                n_iter_=model.n_rounds,
                n_trees_per_iteration_=model.n_outputs,
                do_early_stopping_=stops_early,
                **attributes,
            )
            return estimator

        patience = None
        if stops_early:
            patience = Patience(self.n_iter_no_change, self.tol, is_relative=not classes)
            if self.scoring != "loss":
                scorers = [ScoreCurve(self.scoring, self, training, seed)]
                if validation is not None:
                    scorers.append(ScoreCurve(self.scoring, self, validation))
                trainer.score_by(scorers, lambda model: finish(clone(self), model))
            if earlier is not None:
                trainer.resume(patience, before)
        # The engine has its own, binned copy.
        del training, validation, weights, offsets
        with Progress(self.verbose, total - first, type(self).__name__, "round") as progress:
            reason = trainer.grow(total, patience, progress)
        curves = trainer.curves(before, has_scores=stops_early)
        return finish(self, trainer.model(), stop_reason_=reason, **curves)

    def _stops_early(self, loss: Loss, n_rows: int, has_validation: bool) -> bool:
        if not isinstance(self.early_stopping, str):
            return bool(self.early_stopping)
        # A function tells only its derivatives, and another loss may rise while it falls.
        is_measured = loss.function is None or self.scoring != "loss"
        return is_measured and (has_validation or n_rows > _ROWS_TO_SPARE)

    def _settings(
        self, spec: TreeSpec, schema: Schema, targets: Targets, seed: int
    ) -> HistogramSettings:
        return HistogramSettings(
            learning_rate=float(self.learning_rate),
            max_bins=int(self.max_bins),
            max_leaf_nodes=count_limit(self.max_leaf_nodes),
            max_depth=count_limit(self.max_depth),
            min_samples_leaf=min(int(self.min_samples_leaf), len(targets.values)),
            l1_regularization=float(self.l1_regularization),
            l2_regularization=float(self.l2_regularization),
            max_features=float(self.max_features),
            subsample=float(self.subsample),
            seed=seed,
            monotonic=spec.monotonic(schema, targets),
            interactions=_interactions(self.interaction_cst, schema),
        )

    @of_one_fit
    def truncated(self, n: int) -> Self:
        """A new model of the first `n` rounds. It shares their trees with this one."""
        fitted, state = self._fitted.truncated(n), vars(self)
        attributes = {
            name: state[name] for name in ("n_trees_per_iteration_", "do_early_stopping_")
        }
        for name in state.keys() & {"train_loss_", "validation_loss_"}:
            attributes[name] = state[name][:n]
        for name in ("train_score_", "validation_score_"):
            attributes[name] = state[name][: n + 1]
        shorter: Self = clone(self).set_params(max_iter=int(n))
        shorter._set_fitted(fitted, n_iter_=int(n), stop_reason_="truncated", **attributes)
        return shorter


def _with_validation_offsets(rows: Rows | None, offset: Any, is_needed: bool) -> Rows | None:
    if (offset is not None) != (is_needed and rows is not None):
        raise ValueError("offset_val must be given if both offset and X_val are, and only then.")
    if rows is None:
        return None
    return replace(rows, offsets=read_offsets(offset, len(rows), rows.n_scores, "offset_val"))


def _interactions(constraint: Any, schema: Schema) -> int | list[list[int]] | None:
    """The most features on a path, or the groups; the features in none of them form one more."""
    if isinstance(constraint, str | None):
        return None if constraint is None else _FEATURES_PER_PATH[constraint]
    index_of = {label: index for index, label in enumerate(schema.labels or ())}

    def index(feature: Any) -> int:
        if is_integer(feature) and 0 <= feature < schema.n_features:
            return int(feature)
        if isinstance(feature, str) and feature in index_of:
            return index_of[feature]
        raise ValueError(
            f"interaction_cst holds {feature!r}, which is neither the name nor the index of one "
            f"of the {schema.n_features} columns of X."
        )

    if not all(hasattr(group, "__iter__") and not isinstance(group, str) for group in constraint):
        raise ValueError(f"interaction_cst must hold groups of features; got {constraint!r}.")
    groups = [sorted(map(index, group)) for group in constraint]
    return [*groups, sorted(set(range(schema.n_features)).difference(*groups))]
