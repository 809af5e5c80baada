"""Random forests and extra trees."""

from typing import Any, ClassVar, Self, override

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin, is_classifier

from .._base import LogProbaMixin
from .._docstrings import CLASS_CRITERION, VALUE_CRITERION, document_parameters
from .._parameters import NONE, fraction, instance_of, integer, one_of
from .._runtime import RandomState
from .._tree import (
    CLASS_CRITERIA,
    TREE_CONSTRAINTS,
    TREES,
    VALUE_CRITERIA,
    TreeSpec,
    current_criterion,
)
from .._types import Array
from .base import Bag, BagFit, OobScore
from .votes import VOTING, VotingBag

_CLASS_WEIGHT = """dict, list of dicts, "balanced", "balanced_subsample" or None
    A weight per label, which multiplies `sample_weight`; a list has a dict per output. "balanced"
    gives all classes the same total weight, and "balanced_subsample" does so in every tree."""


class Forest(MultiOutputMixin, Bag):
    _constraints: ClassVar = {
        **Bag._constraints,
        **TREE_CONSTRAINTS,
        "max_samples": NONE | integer(1) | fraction("()", high=float("inf")),
    }
    _splitter: ClassVar[str] = "best"
    _sample_dtype: ClassVar = np.int32

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.max_samples is not None and not self.bootstrap:
            raise ValueError("max_samples cannot be set if bootstrap=False.")

    @override
    def _tree_spec(self) -> TreeSpec:
        return TreeSpec.of(self, splitter=self._splitter)

    @override
    def _feature_draws(self, n_features: int) -> tuple[int | None, bool]:
        return None, False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array of shape (n_samples,), optional
            In a bootstrap, light rows are drawn less often and heavy rows count more. Rows of
            weight 0 are left out.
        """
        BagFit(self).grow_trees(X, y, sample_weight)
        return self

    @property
    def estimator(self) -> Any:
        """A tree of the members' class at its defaults; `estimator_` has their parameters."""
        shape = "Extra" if self._splitter == "random" else "Decision"
        return TREES[f"{shape}Tree{'Classifier' if is_classifier(self) else 'Regressor'}"]()

    def apply(self, X: Any) -> Array:
        """The node number of each row's leaf in each tree, as (n_samples, n_estimators)."""
        return self._fitted.apply(X, self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """The nodes that each row passes.

        Returns
        -------
        indicator : sparse matrix of shape (n_samples, total number of nodes)
        n_nodes_ptr : ndarray of shape (n_estimators + 1,)
            Tree i has the columns from `n_nodes_ptr[i]` up to `n_nodes_ptr[i + 1]`.
        """
        return self._fitted.decision_path(X, self.n_jobs)


class ForestClassifier(LogProbaMixin, VotingBag, Forest):
    _constraints: ClassVar = {
        **Forest._constraints,
        "criterion": CLASS_CRITERIA,
        "class_weight": NONE | one_of("balanced", "balanced_subsample") | instance_of(dict, list),
        "voting": VOTING,
    }

    def predict(self, X: Any) -> Array:
        """The class with the largest `predict_proba`; the first in `classes_` if several tie."""
        return self._fitted.predict_labels(X, self.n_jobs)

    def predict_proba(self, X: Any) -> Any:
        """The trees' mean class frequencies, or vote fractions; a list for several outputs."""
        return self._fitted.predict_proba(X, self.n_jobs)

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class ForestRegressor(RegressorMixin, Forest):
    _constraints: ClassVar = {**Forest._constraints, "criterion": VALUE_CRITERIA}

    def predict(self, X: Any) -> Array:
        """The mean of the trees' predictions."""
        return self._fitted.predict_values(X, self.n_jobs)


@document_parameters(criterion=CLASS_CRITERION, class_weight=_CLASS_WEIGHT)
class RandomForestClassifier(ForestClassifier):
    """A vote of exact trees, each grown on a bootstrap sample with random candidate features.

    {parameters}

    Attributes
    ----------
    classes_, n_classes_
        The sorted labels and their number; lists of them for several outputs.
    estimators_ : sequence of DecisionTreeClassifier
    estimators_samples_ : list of ndarray
    feature_importances_ : ndarray of shape (n_features,)
    oob_score_ : float
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With `oob_score`. NaN for rows that every tree drew, and for rows of weight 0.
    n_outputs_, n_features_in_, feature_names_in_
        The numbers of targets and of training columns, and the columns' names if they had any.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int | None = None,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        voting: str = "soft",
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())


@document_parameters(criterion=VALUE_CRITERION)
class RandomForestRegressor(ForestRegressor):
    """The mean of exact trees, each grown on a bootstrap sample.

    {parameters}

    Attributes
    ----------
    estimators_ : sequence of DecisionTreeRegressor
    estimators_samples_ : list of ndarray
    feature_importances_ : ndarray of shape (n_features,)
    oob_score_ : float
    oob_prediction_ : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        With `oob_score`. NaN for rows that every tree drew, and for rows of weight 0.
    n_outputs_, n_features_in_, feature_names_in_
        The numbers of targets and of training columns, and the columns' names if they had any.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int | None = None,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        criterion = current_criterion(criterion)
        self._keep_parameters(locals())


@document_parameters(criterion=CLASS_CRITERION, class_weight=_CLASS_WEIGHT)
class ExtraTreesClassifier(ForestClassifier):
    """A vote of trees with random thresholds. It has the attributes of `RandomForestClassifier`.

    {parameters}
    """

    _splitter: ClassVar = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int | None = None,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        voting: str = "soft",
        categorical_features: Any = "from_dtype",
    ) -> None:
        self._keep_parameters(locals())


@document_parameters(criterion=VALUE_CRITERION)
class ExtraTreesRegressor(ForestRegressor):
    """The mean of trees with random thresholds. It has the attributes of `RandomForestRegressor`.

    {parameters}
    """

    _splitter: ClassVar = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: OobScore = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        verbose: int | None = None,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
    ) -> None:
        criterion = current_criterion(criterion)
        self._keep_parameters(locals())
