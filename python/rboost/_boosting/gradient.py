"""Gradient boosting: each round's trees are fitted to the negative gradient of a loss."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, override

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from .._docstrings import document_parameters
from .._errors import warn_user
from .._input import Schema, read_foreign_features, take
from .._parameters import CALLABLE, NONE, has_methods, number, one_of
from .._runtime import RandomState, thread_count
from .._tree import TREE_CONSTRAINTS, TreeSpec
from .._types import Array
from .base import Boosted
from .booster import BaseBooster
from .docstrings import SHARED
from .fitted import FITTED_BOOSTER, FittedBooster, initial_scores, is_estimator
from .predictions import BoostedClassifier, BoostedRegressor
from .rows import Rows

type Monitor = Callable[[int, Any, dict[str, Any]], object]

_DOCUMENTATION = {
    **SHARED,
    "subsample": """float
        The fraction of the rows that each round draws, without replacement.""",
    "criterion": """{"deprecated", "squared_error", "friedman_mse"}
        Deprecated, as in scikit-learn: both criteria grow the same trees.""",
    "init": """estimator, "zero" or None
        What the first round corrects: an estimator's predictions, 0, or the best constant.
        A warm start keeps that of the first fit.""",
}


@dataclass(frozen=True, eq=False)
class FittedGradientBoosting(FittedBooster):
    @property
    @override
    def unit(self) -> str:
        if len(self.classes[0]) != 2:
            return "softmax score"
        return "half log-odds" if self.rule == "exponential" else "log-odds"

    @cached_property
    def estimators(self) -> Array:
        model, build = self.trees, self.tree_builder()
        trees = np.fromiter(map(build, range(model.n_trees)), object, model.n_trees)
        return trees.reshape(model.n_rounds, -1)


class GradientTrees(BaseBooster):
    """A booster whose rounds each add one regression tree per score."""

    _fitted_format: ClassVar = FITTED_BOOSTER.extended(FittedGradientBoosting)

    _fitted: FittedGradientBoosting

    @property
    @override
    def estimators_(self) -> Any:
        """The trees, as an array of shape (rounds, n_trees_per_iteration_)."""
        return self._fitted.estimators

    @override
    def __len__(self) -> int:
        return self._fitted.trees.n_rounds

    @property
    @override
    def feature_importances_(self) -> Array:
        """Each feature's fraction of the decrease in impurity, summed over all the trees."""
        return self._fitted.trees.importances(thread_count(self.n_jobs), normalise_trees=False)


class GradientBoosting(GradientTrees, Boosted):
    _constraints: ClassVar = {
        **Boosted._constraints,
        **{
            name: constraint
            for name, constraint in TREE_CONSTRAINTS.items()
            if name != "monotonic_cst"
        },
        "learning_rate": number(0.0),
        "subsample": number(0.0, 1.0, "(]"),
        "criterion": one_of("deprecated", "squared_error", "friedman_mse"),
    }

    loss: str
    criterion: str
    subsample: float
    init: Any

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Grow the trees, round by round.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Each row's weight in the loss. Weight 0 leaves a row out.
        monitor : function, optional
            Called after each round with its index, a model of the rounds so far and a dict of
            these arguments. The fit ends if it returns True.
        X_val, y_val, sample_weight_val : optional
            Validation rows. The model ends at the round that does best on them.
        """
        arguments = dict(locals())
        (NONE | CALLABLE).check(monitor, "monitor", self)
        return self._fit(
            (X, y, sample_weight),
            (X_val, y_val, sample_weight_val),
            None if monitor is None else lambda index, so_far: monitor(index, so_far, arguments),
        )

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.criterion != "deprecated":
            warn_user(
                "The parameter `criterion` is deprecated, as in scikit-learn. Both of its values "
                "grow the same trees; leave it out.",
                FutureWarning,
            )

    @override
    def _rule_params(self) -> dict[str, Any]:
        return {"rule": self.loss, "subsample": float(self.subsample)}

    @override
    def _tree_spec(self) -> TreeSpec:
        return TreeSpec.of(self, criterion="squared_error")

    @override
    def _start(self, training: Rows, schema: Schema) -> tuple[Array, Any]:
        if (earlier := self._earlier) is not None:
            return earlier.trees.base, earlier.init
        constant = training.objective(
            self.loss, alpha=self._rule_params().get("alpha", 0.0)
        ).initial_scores()
        if self.init is None:
            return constant, None
        if isinstance(self.init, str):
            return np.zeros_like(constant), self.init
        init, X, y = clone(self.init), self._for_init(training, schema), training.targets.as_given()
        if training.weights is None:
            init.fit(X, y)
        elif has_fit_parameter(init, "sample_weight"):
            init.fit(X, y, sample_weight=training.weights)
        else:
            name = type(init).__name__
            raise ValueError(f"The initial estimator {name} does not support sample weights.")
        return np.zeros_like(constant), init

    def _for_init(self, rows: Rows, schema: Schema) -> Any:
        return take(read_foreign_features(rows.source, schema, type(self).__name__), rows.index)

    @override
    def _with_offsets(self, rows: Rows, init: Any, schema: Schema) -> Rows:
        if not is_estimator(init):
            return rows
        X = self._for_init(rows, schema)
        return replace(rows, offsets=initial_scores(init, X, self.loss, rows.targets.classes))

    @override
    def _attributes(self, fitted: FittedBooster) -> dict[str, Any]:
        rounds, history, spec = fitted.trees, fitted.history, fitted.phases[-1].spec
        assert spec is not None
        attributes = {
            "train_score_": history["error"],
            "n_trees_per_iteration_": rounds.n_outputs,
            "max_features_": spec.features_per_split(rounds.n_features),
        }
        if (after := history.get("held_out_after")) is not None:
            attributes["oob_scores_"], attributes["oob_score_"] = after, float(after[-1])
            # The squared errors of a huge y are infinite.
            with np.errstate(invalid="ignore"):
                attributes["oob_improvement_"] = history["held_out_before"] - after
        return attributes

    @property
    def init_(self) -> Any:
        """The fitted estimator whose predictions the first round corrected, or "zero"."""
        fitted = self._fitted
        if fitted.init is not None:
            return fitted.init
        model = fitted.trees
        if not is_classifier(self):
            return DummyRegressor().fit([[0.0]], model.base)
        proba = model.link.apply(model.base[np.newaxis], model.temperatures[0])[0]
        return DummyClassifier().fit(np.zeros((len(proba), 1)), fitted.classes[0], proba)


@document_parameters(
    **_DOCUMENTATION,
    loss="""{"log_loss", "exponential"}
        The loss to lower. "exponential" is AdaBoost's, and needs two classes.""",
)
class GradientBoostingClassifier(BoostedClassifier, GradientBoosting):
    """A sum of regression trees that scores each class, with every split exact.

    {parameters}

    Attributes
    ----------
    classes_, n_classes_
        The sorted labels and their number.
    estimators_ : ndarray of shape (n_estimators_, n_trees_per_iteration_)
    n_estimators_, n_trees_per_iteration_, max_features_ : int
    stop_reason_ : str
        "n_estimators", "early_stopping", "monitor", "diverged" or "truncated".
    train_score_, validation_loss_ : ndarray of shape (n_estimators_,)
        The loss after each round on its drawn rows, and on the validation rows if there were any.
    oob_scores_, oob_improvement_, oob_score_
        With `subsample`: the loss on the rows that each round left out, its fall in that round,
        and the last of the losses.
    init_, feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _constraints: ClassVar = {
        **GradientBoosting._constraints,
        "loss": one_of("log_loss", "exponential"),
        "init": NONE | one_of("zero") | has_methods("fit", "predict_proba"),
    }

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: RandomState = None,
        max_features: float | str | None = None,
        verbose: int | None = None,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @override
    def _start(self, training: Rows, schema: Schema) -> tuple[Array, Any]:
        n_classes = training.targets.n_classes[0]
        if self.loss == "exponential" and n_classes > 2:
            raise ValueError(
                f"loss='exponential' needs two classes, and y has {n_classes}. Use 'log_loss'."
            )
        if np.count_nonzero(training.class_frequencies()) < 2:
            raise ValueError("y has only 1 class of positive weight, and at least 2 are needed.")
        return super()._start(training, schema)

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """The scores after each round, of shape (n_samples, n_trees_per_iteration_)."""
        return (stage.scores.copy() for stage in self._fitted.stages(X, self.n_jobs))

    def apply(self, X: Any) -> Array:
        """Each row's leaves, of shape (n_samples, n_estimators_, n_trees_per_iteration_)."""
        fitted = self._fitted
        leaves = fitted.apply(X, self.n_jobs)
        return leaves.reshape(len(leaves), fitted.trees.n_rounds, -1)

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss != "exponential"
        return tags


@document_parameters(
    **_DOCUMENTATION,
    loss="""{"squared_error", "absolute_error", "huber", "quantile"}
        The loss to lower. "absolute_error" and "huber" resist outliers in y.""",
    alpha="""float
        The quantile that "quantile" predicts; for "huber", that of the errors beyond which the
        loss is linear.""",
)
class GradientBoostingRegressor(BoostedRegressor, GradientBoosting):
    """A sum of regression trees, each fitted to what the earlier ones left, with exact splits.

    {parameters}

    Attributes
    ----------
    Those of `GradientBoostingClassifier`, less `classes_` and `n_classes_`.
    """

    _constraints: ClassVar = {
        **GradientBoosting._constraints,
        "loss": one_of("squared_error", "absolute_error", "huber", "quantile"),
        "init": NONE | one_of("zero") | has_methods("fit", "predict"),
        "alpha": number(0.0, 1.0, "()"),
    }

    alpha: float

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: RandomState = None,
        max_features: float | str | None = None,
        alpha: float = 0.9,
        verbose: int | None = None,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @override
    def _rule_params(self) -> dict[str, Any]:
        return super()._rule_params() | {"alpha": float(self.alpha)}

    def apply(self, X: Any) -> Array:
        """Each row's leaves, of shape (n_samples, n_estimators_)."""
        return self._fitted.apply(X, self.n_jobs)
