"""AdaBoost: each round weights the rows that the earlier ones got wrong more heavily."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, override

import numpy as np

from .._core import Model, log
from .._docstrings import document_parameters
from .._input import Schema, class_factors, copy_input_tags
from .._interop import estimator_type
from .._parameters import NONE, has_methods, instance_of, number, one_of
from .._runtime import RandomState, thread_count
from .._tree import LazyMembers, TreeSpec, native_spec, unfitted_tree
from .._types import Array
from .base import Boosted
from .calibration import Calibration
from .docstrings import SHARED
from .fitted import FITTED_BOOSTER, FittedBooster
from .predictions import BoostedClassifier, BoostedRegressor
from .rows import Rows
from .trainers import ForeignTrainer, Trainer, start_booster


@dataclass(frozen=True, eq=False)
class FittedAdaBoost(FittedBooster):
    @property
    def counts_votes(self) -> bool:
        return self.rule == "SAMME"

    def scale_at(self, total_weight: float) -> tuple[float, float]:
        n_classes = len(self.classes[0]) if self.counts_votes else 1
        if n_classes == 1:
            return 1.0, 0.0
        # As in scikit-learn: the mean vote, where each counts 1 for its class and -1/(K-1) else.
        shift = 0.0 if n_classes == 2 else -1 / (n_classes - 1)
        return n_classes / (n_classes - 1) / total_weight, shift

    @property
    @override
    def scale(self) -> tuple[float, float]:
        return self.scale_at(float(self.history["weight"].sum()))

    @property
    @override
    def unit(self) -> str:
        return "mean vote" if self.counts_votes else "summed score"

    @cached_property
    def estimators(self) -> Sequence[Any]:
        rounds = self.rounds
        if not isinstance(rounds, Model):
            lists = [[member.estimator for member in members] for members in rounds.rounds]
            return [members[0] if len(members) == 1 else members for members in lists]
        build, size = self.tree_builder(), rounds.n_trees // rounds.n_rounds
        if size == 1:
            return LazyMembers(rounds.n_rounds, build)
        return LazyMembers(
            rounds.n_rounds, lambda number: [build(number * size + place) for place in range(size)]
        )

    @override
    def importances(self, n_jobs: int | None) -> Array:
        foreign = self.foreign_model
        return super().importances(n_jobs) if foreign is None else foreign.importances()


class AdaBoost(Boosted):
    _constraints: ClassVar = {
        **Boosted._constraints,
        "estimator": NONE | has_methods("fit", "predict"),
        "learning_rate": number(0.0, brackets="()"),
    }
    _fitted_format: ClassVar = FITTED_BOOSTER.extended(FittedAdaBoost)
    _default_tree: ClassVar[TreeSpec]

    estimator: Any
    _fitted: FittedAdaBoost

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the members one after another.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            The rows' weights in the first round. Weight 0 leaves a row out.
        X_val, y_val, sample_weight_val : optional
            Validation rows. The model ends at the round that does best on them.
        """
        return self._fit((X, y, sample_weight), (X_val, y_val, sample_weight_val))

    def _given_tree(self) -> TreeSpec | None:
        if self.estimator is not None:
            return native_spec(self.estimator, self.categorical_features)
        return TreeSpec.of(self._default_tree, categorical_features=self.categorical_features)

    @override
    def _attributes(self, fitted: FittedBooster) -> dict[str, Any]:
        history = fitted.history
        return {"estimator_weights_": history["weight"], "estimator_errors_": history["error"]}

    def staged_sample_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Array]:
        """For each round, the weights with which it was fitted on the training rows X and y.

        They sum to 1. Where a round has a member per class, they are the mean over its members.
        Rows that were set aside for early stopping have weight 0.
        """
        fitted = self._fitted
        rows = training = self._read_rows(
            X, y, sample_weight, fitted.schema, fitted.classes, fitted.model is None
        )
        if fitted.validation_fraction is not None:
            training = rows.split(fitted.validation_fraction, fitted.booster_params["seed"])[0]
        for replayed in _replayed_weights(fitted, training, thread_count(self.n_jobs)):
            weights = np.zeros(len(rows))
            weights[slice(None) if training.index is None else training.index] = replayed
            yield weights

    @property
    def estimator_(self) -> Any:
        """An unfitted estimator with the members' parameters."""
        fitted = self._fitted
        if fitted.foreign_model is not None:
            return fitted.foreign_model.template
        spec = fitted.phases[-1].spec
        assert spec is not None
        return unfitted_tree(spec)

    @property
    @override
    def estimators_(self) -> Sequence[Any]:
        """Each round's member, or its list of members if it has one per class."""
        return self._fitted.estimators

    @property
    @override
    def feature_importances_(self) -> Array:
        """The members' importances, averaged by their weights."""
        return self._fitted.importances(self.n_jobs)

    @override
    def __sklearn_tags__(self) -> Any:
        return copy_input_tags(self.estimator, super().__sklearn_tags__())


def _replayed_weights(fitted: FittedBooster, rows: Rows, n_threads: int) -> Iterator[Array]:
    rounds, params = fitted.rounds, fitted.booster_params
    base = np.zeros_like(rounds.base)
    if isinstance(rounds, Model):
        rows = rows.cross_fitted(fitted.schema, fitted.schema)[0]
        booster, x = start_booster(params, rows, base), rows.features()
        for _ in range(rounds.n_rounds):
            yield booster.sample_weights()
            booster.replay(rounds, x, 1, n_threads)
    else:
        trainer = ForeignTrainer(params, rows, base, rounds.template)
        for members in rounds.rounds:
            yield trainer.booster.sample_weights()
            trainer.repeat(members)


@document_parameters(
    **SHARED,
    estimator="""estimator or None
        The weak learner; None is a tree of one split. An rboost or scikit-learn tree trains in the
        engine, unless it has a `class_weight`. Any other estimator is fitted in turn, whatever
        `n_jobs` is, with weights that sum to 1, or on a weighted resample if its `fit` takes
        none.""",
    algorithm="""{"SAMME", "SAMME.R", "real", "gentle", "modest", "logit"}
        The boosting rule. "SAMME" counts weighted votes, and the others add a score per leaf.
        With more than two classes, the last four fit one member per class in each round.
        "logit" fits regression trees of the given tree's shape.""",
    class_weight="""dict, "balanced" or None
        A positive weight per label, by which that class's probability is multiplied before they
        are normalised. "balanced" weights the classes inversely to their total `sample_weight`.""",
)
class AdaBoostClassifier(BoostedClassifier, AdaBoost):
    """Weak classifiers, each fitted with more weight on the rows that the earlier ones missed.

    {parameters}

    Attributes
    ----------
    classes_, n_classes_
        The sorted labels and their number.
    estimator_, estimators_
        The template, and the fitted members.
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators_,)
        Each round's weight in the sum, and its weighted misclassification rate.
    n_estimators_ : int
    stop_reason_ : str
        "n_estimators", "perfect_fit", "no_better_than_chance", "diverged", "early_stopping" or
        "truncated".
    validation_loss_ : ndarray of shape (n_estimators_,)
        The log loss after each round, if there were validation rows.
    feature_importances_ : ndarray of shape (n_features,)
    n_features_in_, feature_names_in_
        The number of training columns, and their names if they had any.
    """

    _constraints: ClassVar = {
        **AdaBoost._constraints,
        "algorithm": one_of("SAMME", "SAMME.R", "real", "gentle", "modest", "logit"),
        "class_weight": NONE | one_of("balanced") | instance_of(dict),
    }
    _default_tree: ClassVar = TreeSpec("gini", max_depth=1)

    algorithm: str
    class_weight: Any

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "SAMME",
        random_state: RandomState = None,
        class_weight: Any = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @override
    def _rule_params(self) -> dict[str, Any]:
        return {"rule": self.algorithm}

    @override
    def _tree_spec(self) -> TreeSpec | None:
        spec = self._given_tree()
        if spec is not None and spec.class_weight is not None:
            # Such a tree splits by other weights than the rule's, so it has to fit itself.
            return None
        if self.algorithm == "logit":
            return spec and replace(spec, criterion="squared_error")
        if estimator_type(self.estimator) == "regressor":
            raise ValueError(
                f"With algorithm={self.algorithm!r}, estimator must be a classifier; "
                f"got {type(self.estimator).__name__}."
            )
        return spec

    @override
    def _start(self, training: Rows, schema: Schema) -> tuple[Array, Any]:
        return np.zeros(training.n_scores), None

    @override
    def _calibration(
        self, trainer: Trainer, training: Rows, start_trainer: Callable[[Rows], Trainer]
    ) -> Calibration:
        log_weights = self._log_weights(training)
        return Calibration(trainer, training, start_trainer, self.algorithm == "SAMME", log_weights)

    def _log_weights(self, training: Rows) -> Array:
        classes = training.targets.classes[0]
        logs = np.zeros(len(classes))
        if self.class_weight is not None:
            factors = class_factors(self.class_weight, classes, training.y, training.weights)
            if not factors.all():
                raise ValueError(
                    f"class_weight must be positive, but is 0 for {classes[factors.argmin()]}. "
                    "To leave a class out, give its rows a sample_weight of 0."
                )
            logs = log(factors)
        return np.diff(logs) if len(classes) == 2 else logs

    @override
    def decision_function(self, X: Any) -> Array:
        """A score per class; for two classes, one score that is positive for the second.

        For SAMME it is the weighted mean of the votes, and for the other rules their summed scores.
        """
        fitted = self._fitted
        scale, shift = fitted.scale
        scores = fitted.last_stage(X, self.n_jobs).scores
        return fitted.decisions(scores * scale + shift)

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """`decision_function` after each round."""
        fitted = self._fitted
        totals = np.cumsum(fitted.history["weight"])
        for stage, total in zip(fitted.stages(X, self.n_jobs), totals, strict=True):
            scale, shift = fitted.scale_at(total)
            yield fitted.decisions(stage.scores) * scale + shift


@document_parameters(
    **SHARED,
    estimator="""estimator or None
        The weak learner, fitted on a weighted resample in each round; None is a tree of depth 3.
        An rboost or scikit-learn tree trains in the engine.""",
    loss="""{"linear", "square", "exponential"}
        How a row's error, as a fraction of the largest error, raises its weight.""",
)
class AdaBoostRegressor(BoostedRegressor, AdaBoost):
    """AdaBoost.R2: the weighted median of regressors, each drawn towards the rows missed so far.

    {parameters}

    Attributes
    ----------
    estimator_, estimators_
        The template, and the fitted members.
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators_,)
        Each member's weight in the median, and its weighted mean loss.
    n_estimators_ : int
    stop_reason_ : str
        "n_estimators", "perfect_fit", "no_better_than_chance", "diverged", "early_stopping" or
        "truncated".
    validation_loss_ : ndarray of shape (n_estimators_,)
        The mean squared error after each round, if there were validation rows.
    feature_importances_ : ndarray of shape (n_features,)
    n_features_in_, feature_names_in_
        The number of training columns, and their names if they had any.
    """

    _constraints: ClassVar = {
        **AdaBoost._constraints,
        "loss": one_of("linear", "square", "exponential"),
    }
    _default_tree: ClassVar = TreeSpec("squared_error", max_depth=3)

    loss: str

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: RandomState = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int | None = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @override
    def _rule_params(self) -> dict[str, Any]:
        return {"rule": f"r2_{self.loss}"}

    @override
    def _tree_spec(self) -> TreeSpec | None:
        if estimator_type(self.estimator) == "classifier":
            raise ValueError(f"estimator must be a regressor; got {type(self.estimator).__name__}.")
        return self._given_tree()

    @override
    def _start(self, training: Rows, schema: Schema) -> tuple[Array, Any]:
        return np.zeros(1), None
