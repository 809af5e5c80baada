"""The single-tree estimators."""

from abc import ABCMeta
from typing import Any, ClassVar, override

import numpy as np
import sklearn.tree
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metadata_routing import UNUSED

from .._base import LogProbaMixin
from .._docstrings import CLASS_CRITERION, VALUE_CRITERION, document_parameters
from .._input import read_features
from .._parameters import NONE, instance_of, one_of
from .._runtime import RandomState
from .._types import Array
from .base import SingleTree
from .spec import CLASS_CRITERIA, VALUE_CRITERIA, current_criterion


@document_parameters(criterion=CLASS_CRITERION)
class DecisionTreeClassifier(LogProbaMixin, ClassifierMixin, SingleTree):
    """A classification tree whose every split is the best of all thresholds.

    {parameters}

    Attributes
    ----------
    classes_, n_classes_
        The sorted labels and their number; lists of them for several outputs.
    tree_ : Tree
    feature_importances_ : ndarray of shape (n_features,)
    max_features_, n_outputs_, n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if the columns of X were named by strings.
    """

    _constraints: ClassVar = {
        **SingleTree._constraints,
        "criterion": CLASS_CRITERIA,
        "class_weight": NONE | one_of("balanced") | instance_of(dict, list),
    }

    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: RandomState = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """The likeliest class of each row; the first in `classes_` if several tie."""
        return self._fitted.predict_labels(X, self.n_jobs, check_input)

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """The class frequencies in each row's leaf; a list of arrays for several outputs."""
        return self._fitted.predict_proba(X, self.n_jobs, check_input)

    @override
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@document_parameters(criterion=VALUE_CRITERION)
class DecisionTreeRegressor(RegressorMixin, SingleTree):
    """A regression tree whose every split is the best of all thresholds.

    {parameters}

    Attributes
    ----------
    tree_ : Tree
    feature_importances_ : ndarray of shape (n_features,)
    max_features_, n_outputs_, n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if the columns of X were named by strings.
    """

    _constraints: ClassVar = {**SingleTree._constraints, "criterion": VALUE_CRITERIA}

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: RandomState = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        criterion = current_criterion(criterion)
        self._keep_parameters(locals())

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """The value of each row's leaf."""
        return self._fitted.predict_values(X, self.n_jobs, check_input)

    def _compute_partial_dependence_recursion(self, grid: Any, target_features: Any) -> Array:
        # `sklearn.inspection.partial_dependence` calls this on whatever counts as its regressor.
        features = np.asarray(target_features).tolist()
        fitted = self._fitted
        schema = fitted.schema.for_member(features)
        points = np.asarray(read_features(grid, schema, type(self).__name__, check_labels=False))
        return fitted.nodes.partial_dependence(points.astype(np.float64), features)


@document_parameters(criterion=CLASS_CRITERION)
class ExtraTreeClassifier(DecisionTreeClassifier):
    """A `DecisionTreeClassifier` that by default tries one random threshold on a few features.

    {parameters}
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        random_state: RandomState = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


@document_parameters(criterion=VALUE_CRITERION)
class ExtraTreeRegressor(DecisionTreeRegressor):
    """A `DecisionTreeRegressor` that by default tries one random threshold on each feature.

    {parameters}
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        random_state: RandomState = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        criterion = current_criterion(criterion)
        self._keep_parameters(locals())


# `sklearn.tree.plot_tree` and `export_text` read only `tree_`, but insist on these types.
for _tree in (DecisionTreeClassifier, DecisionTreeRegressor):
    if isinstance(_theirs := vars(sklearn.tree).get(_tree.__name__), ABCMeta):
        _theirs.register(_tree)
