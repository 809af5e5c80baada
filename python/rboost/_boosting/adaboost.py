"""AdaBoost: each round weights the rows that the earlier ones got wrong more heavily."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, override

import numpy as np
from sklearn.base import is_classifier

from .._base import Array
from .._core import Model, log
from .._docstrings import document_parameters
from .._input import Schema, class_factors, copy_input_tags
from .._parameters import NONE, has_methods, instance_of, number, one_of
from .._runtime import RandomState, thread_count
from .._tree import LazyMembers, TreeSpec, native_spec, unfitted_tree
from .base import Boosted
from .calibration import Calibration
from .docstrings import SHARED
from .predictions import BoostedClassifier, BoostedRegressor
from .rows import Rows
from .stages import Rounds
from .trainers import ForeignTrainer, Trainer, regresses, start_booster


class AdaBoost(Boosted):
    _rules: ClassVar = {
        **Boosted._rules,
        "estimator": NONE | has_methods("fit", "predict"),
        "learning_rate": number(0.0, brackets="()"),
    }
    _default_tree: ClassVar[TreeSpec]

    estimator: Any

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
    def _attributes(
        self, history: dict[str, Array], rounds: Rounds, specs: list[Any]
    ) -> dict[str, Any]:
        return {"estimator_weights_": history["weight"], "estimator_errors_": history["error"]}

    def staged_sample_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Array]:
        """For each round, the weights with which it was fitted on the training rows X and y.

        They sum to 1. Where a round has a member per class, they are the mean over its members.
        Rows that were set aside for early stopping have weight 0.
        """
        rows = training = self._read_rows(
            X, y, sample_weight, self._fitted_schema(), self._classes, self._model is None
        )
        if self._set_aside is not None:
            training = rows.split(self._set_aside, self._recipe["seed"])[0]
        for own in self._replayed_weights(training):
            weights = np.zeros(len(rows))
            weights[slice(None) if training.index is None else training.index] = own
            yield weights

    def _replayed_weights(self, rows: Rows) -> Iterator[Array]:
        rounds, n_threads = self._rounds(), thread_count(self.n_jobs)
        base = np.zeros_like(rounds.base)
        if isinstance(rounds, Model):
            rows = rows.cross_fitted(self._fitted_schema(), self._schema)[0]
            booster, x = start_booster(self._recipe, rows, base), rows.features()
            for _ in range(rounds.n_rounds):
                yield booster.sample_weights()
                booster.replay(rounds, x, 1, n_threads)
        else:
            trainer = ForeignTrainer(self._recipe, rows, base, rounds.template)
            for members in rounds.rounds:
                yield trainer.booster.sample_weights()
                trainer.repeat(members)

    @property
    def estimator_(self) -> Any:
        """An unfitted estimator with the members' parameters."""
        rounds = self._rounds()
        return unfitted_tree(self._specs[-1][1]) if isinstance(rounds, Model) else rounds.template

    @property
    @override
    def estimators_(self) -> Sequence[Any]:
        """Each round's member, or its list of members if it has one per class."""
        return self._cached("estimators_", self._members)

    def _members(self) -> Sequence[Any]:
        rounds = self._rounds()
        if not isinstance(rounds, Model):
            lists = [[member.estimator for member in members] for members in rounds.rounds]
            return [own[0] if len(own) == 1 else own for own in lists]
        build, size = self._tree_builder(), rounds.n_trees // rounds.n_rounds
        if size == 1:
            return LazyMembers(rounds.n_rounds, build)
        return LazyMembers(
            rounds.n_rounds, lambda number: [build(number * size + own) for own in range(size)]
        )

    @property
    @override
    def feature_importances_(self) -> Array:
        """The members' importances, averaged by their weights."""
        foreign = self._foreign
        return super().feature_importances_ if foreign is None else foreign.importances()

    @override
    def __sklearn_tags__(self) -> Any:
        return copy_input_tags(self.estimator, super().__sklearn_tags__())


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

    _rules: ClassVar = {
        **AdaBoost._rules,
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
    def _rule(self) -> dict[str, Any]:
        return {"rule": self.algorithm}

    @override
    def _tree_spec(self) -> TreeSpec | None:
        spec = self._given_tree()
        if spec is not None and spec.class_weight is not None:
            # Such a tree splits by other weights than the rule's, so it has to fit itself.
            return None
        if self.algorithm == "logit":
            return spec and replace(spec, criterion="squared_error")
        if self.estimator is not None and regresses(self.estimator):
            raise ValueError(
                f"With algorithm={self.algorithm!r}, estimator must be a classifier; "
                f"got {type(self.estimator).__name__}."
            )
        return spec

    @override
    def _start(self, training: Rows, schema: Schema) -> tuple[Array, Any]:
        n_classes = training.targets.n_classes[0]
        return np.zeros(1 if n_classes == 2 else n_classes), None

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

    def _scale_at(self, total_weight: float) -> tuple[float, float]:
        n_classes = len(self._classes[0])
        if self._recipe["rule"] != "SAMME" or n_classes == 1:
            return 1.0, 0.0
        # As in scikit-learn: the mean vote, where each counts 1 for its class and -1/(K-1) else.
        shift = 0.0 if n_classes == 2 else -1 / (n_classes - 1)
        return n_classes / (n_classes - 1) / total_weight, shift

    @override
    def _decision_scale(self) -> tuple[float, float]:
        self._fitted_schema()
        return self._scale_at(float(self._history["weight"].sum()))

    @override
    def _decision_unit(self) -> str:
        return "mean vote" if self._recipe["rule"] == "SAMME" else "summed score"

    @override
    def decision_function(self, X: Any) -> Array:
        """A score per class; for two classes, one score that is positive for the second.

        For SAMME it is the weighted mean of the votes, and for the other rules their summed scores.
        """
        scale, shift = self._decision_scale()
        return np.asarray(super().decision_function(X) * scale + shift)

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """`decision_function` after each round."""
        for stage, total in zip(self._stages(X), np.cumsum(self._history["weight"]), strict=True):
            scale, shift = self._scale_at(total)
            yield self._decisions(stage.scores) * scale + shift


@document_parameters(
    **SHARED,
    estimator="""estimator or None
        The weak learner, fitted on a weighted resample in each round; None is a tree of depth 3.
        An rboost or scikit-learn tree trains in the engine.""",
    loss="""{"linear", "square", "exponential"}
        How a row's error, as a share of the largest error, raises its weight.""",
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

    _rules: ClassVar = {**AdaBoost._rules, "loss": one_of("linear", "square", "exponential")}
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
    def _rule(self) -> dict[str, Any]:
        return {"rule": f"r2_{self.loss}"}

    @override
    def _tree_spec(self) -> TreeSpec | None:
        if hasattr(self.estimator, "__sklearn_tags__") and is_classifier(self.estimator):
            raise ValueError(f"estimator must be a regressor; got {type(self.estimator).__name__}.")
        return self._given_tree()

    @override
    def _start(self, training: Rows, schema: Schema) -> tuple[Array, Any]:
        return np.zeros(1), None
