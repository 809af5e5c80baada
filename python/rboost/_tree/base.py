"""What the single-tree classifiers and regressors have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from sklearn.base import MultiOutputMixin, clone
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from .._base import TreeModel
from .._core import Model, Sampling, grow_forest
from .._fitted import FITTED, Fitted
from .._input import Schema, cross_fitted, read_training_features, read_weights, with_class_weight
from .._parameters import one_of
from .._runtime import draw_seed, thread_count
from .._types import Array
from .spec import TREE_CONSTRAINTS, TreeSpec
from .view import Tree


@dataclass(frozen=True, eq=False)
class FittedTree(Fitted):
    @cached_property
    def nodes(self) -> Tree:
        return Tree(self.trees, self.schema, self.classes)


class SingleTree(MultiOutputMixin, TreeModel):
    _constraints: ClassVar = {
        **TreeModel._constraints,
        **TREE_CONSTRAINTS,
        "splitter": one_of("best", "random"),
    }
    _fitted_format: ClassVar = FITTED.extended(FittedTree)

    _fitted: FittedTree

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array of shape (n_samples,), optional
            Rows of weight 0 are left out.
        check_input : bool, default=True
            False skips the search for distinct values that are equal as float64. In the other
            methods it skips the comparison of column names.
        """
        self._check_parameters()
        spec = TreeSpec.of(self)
        matrix, schema, n_rows = read_training_features(
            X, self.categorical_features, type(self).__name__, refuse_merging=check_input
        )
        targets = self._read_targets(y, n_rows, multi_output=True, warn_if_column=False)
        weights = with_class_weight(read_weights(sample_weight, n_rows), spec.class_weight, targets)
        settings = spec.settings(schema, targets)
        matrix, schema = cross_fitted(matrix, schema, None, targets, weights)
        n_threads = thread_count(self.n_jobs)
        dataset = spec.rank(matrix, schema, n_threads)
        del matrix
        sampling = Sampling(n_rows, schema.n_features, weights=weights)
        seed = draw_seed(self.random_state)
        model = grow_forest(
            dataset, targets.for_engine(), settings, sampling, seed, 0, 1, n_threads
        )
        self._adopt(model, schema, targets.classes, spec)
        return self

    def _adopt(
        self, model: Model, schema: Schema, classes: Sequence[Array], spec: TreeSpec
    ) -> None:
        self._set_fitted(
            FittedTree(type(self).__name__, model, schema, list(classes)),
            n_outputs_=len(classes) or model.n_outputs,
            max_features_=spec.features_per_split(schema.n_features),
        )

    @property
    def tree_(self) -> Tree:
        """The nodes as arrays."""
        return self._fitted.nodes

    def get_depth(self) -> int:
        """The most splits on the way from the root to a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return (int(self._fitted.trees.node_counts[0]) + 1) // 2

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The node number of each row's leaf."""
        return self._fitted.apply(X, self.n_jobs, check_input).ravel()

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse (n_samples, node_count) matrix with 1 for each node that a row passes."""
        return self._fitted.decision_path(X, self.n_jobs, check_input)[0]

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The steps by which a growing `ccp_alpha` prunes the tree of this data down to its root.

        Returns
        -------
        Bunch
            `ccp_alphas`, the value at each step, and `impurities`, the leaves' total after it.
        """
        unpruned = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = unpruned._fitted.trees.pruning_path()
        return Bunch(ccp_alphas=alphas, impurities=impurities)
