"""A bag over any `estimator`: trees go to the engine, and other members to joblib."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, override

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .._input import copy_input_tags, read_foreign_training_features, read_weights
from .._interop import estimator_type, routes_metadata
from .._parameters import BOOLEAN, NONE, fraction, has_methods, integer, is_integer
from .._runtime import Progress
from .._tree import TreeSpec, native_spec
from .._types import Array
from . import foreign
from .base import Bag, BagFit
from .fitted import FittedBag


class AnyMemberBag(Bag):
    _constraints: ClassVar = {
        **Bag._constraints,
        "estimator": NONE | has_methods("fit", "predict"),
        "max_samples": NONE | integer(1) | fraction(),
        "max_features": integer(1) | fraction(),
        "bootstrap_features": BOOLEAN,
    }
    _default_estimator: ClassVar[type]

    estimator: Any
    max_features: float
    bootstrap_features: bool

    @abstractmethod
    def _member_methods(self, estimator: Any) -> dict[str, str]:
        """For each of our methods but `fit`, the members' method that it calls."""

    @abstractmethod
    def _ask(self, method: str, classes: Sequence[Array], params: Any) -> foreign.Answer:
        """How to get a member's answer from its `method`."""

    def _estimator(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    @override
    def _tree_spec(self) -> TreeSpec | None:
        estimator = self._estimator()
        spec = native_spec(estimator, self.categorical_features)
        if spec is not None and spec.classifies == is_classifier(self):
            return spec
        if is_classifier(self) and estimator_type(estimator) == "regressor":
            raise ValueError(f"estimator must be a classifier; got {type(estimator).__name__}.")
        return None

    @override
    def _feature_draws(self, n_features: int) -> tuple[int | None, bool]:
        if not is_integer(self.max_features):
            count = max(1, int(self.max_features * n_features))
        elif (count := int(self.max_features)) > n_features:
            raise ValueError(f"max_features must be <= n_features ({n_features}); got {count}.")
        with_repeats = bool(self.bootstrap_features)
        return (count if with_repeats or count < n_features else None), with_repeats

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit the members, each on its own draw of rows and features.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Light rows are drawn less often and heavy rows count more. Weight 0 leaves a row out.
        **fit_params
            Routed to the members' `fit`, if scikit-learn's metadata routing is enabled.
        """
        fit = BagFit(self)
        params = dict(self._routed("fit", "fit", fit_params))
        if (aliased_weight := params.pop("sample_weight", None)) is not None:
            sample_weight = np.multiply(
                aliased_weight, 1 if sample_weight is None else sample_weight
            )
        if fit.spec is None:
            fit_foreign(fit, X, y, sample_weight, params)
        else:
            fit.grow_trees(X, y, sample_weight)
        return self

    def _routed(self, caller: str, callee: str, params: Mapping[str, Any]) -> Mapping[str, Any]:
        if not params:
            return {}
        if not routes_metadata():
            raise ValueError(
                f"{type(self).__name__}.{caller} got {sorted(params)}, which is only supported if "
                "enable_metadata_routing=True is set with sklearn.set_config."
            )
        routed: Mapping[str, Any] = process_routing(self, caller, **params)["estimator"][callee]
        return routed

    def _uses_engine(self, fitted: FittedBag, caller: str, params: Mapping[str, Any]) -> bool:
        """Whether the members are trees. Those take no metadata, which routing then reports."""
        if params and fitted.members is None:
            self._routed(caller, caller, params)
        return fitted.members is None

    def _answers(
        self, fitted: FittedBag, caller: str, X: Any, params: Mapping[str, Any]
    ) -> Iterator[Array]:
        members, features = fitted.estimators, fitted.drawn_features
        method = self._member_methods(members[0])[caller]
        ask = self._ask(method, fitted.classes, self._routed(caller, method, params))
        return foreign.answers(members, features, fitted.foreign_features(X), ask, self.n_jobs)

    def _mean_answer(
        self, fitted: FittedBag, caller: str, X: Any, params: Mapping[str, Any]
    ) -> Array:
        total = sum(self._answers(fitted, caller, X, params))
        return np.asarray(total / len(fitted.estimators))

    @override
    def _permutation_rises(self, fitted: FittedBag, X: Any, y: Any, sample_weight: Any) -> Array:
        if fitted.members is None:
            return super()._permutation_rises(fitted, X, y, sample_weight)
        X = fitted.foreign_features(X)
        targets, batches = self._as_trained(fitted, y, sample_weight, X.shape[0])
        return foreign.permutation_rises(fitted.members, batches, X, targets)

    @property
    def estimators_features_(self) -> list[Array]:
        """The indices of the columns that each of `estimators_` reads."""
        return self._fitted.feature_indices

    def get_metadata_routing(self) -> MetadataRouter:
        """How metadata given to our methods reaches the members'."""
        estimator = self._estimator()
        mapping = MethodMapping().add(caller="fit", callee="fit")
        for caller, callee in self._member_methods(estimator).items():
            mapping.add(caller=caller, callee=callee)
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=estimator, method_mapping=mapping)

    @override
    def __sklearn_tags__(self) -> Any:
        return copy_input_tags(self.estimator, super().__sklearn_tags__())


def fit_foreign(
    fit: BagFit,
    X: Any,
    y: Any,
    sample_weight: Any,
    params: Mapping[str, Any],
    fit_members: Callable[..., Iterator[Any]] = foreign.fit_members,
) -> None:
    """All the steps of a fit whose members are not trees."""
    bag = fit.bag
    assert isinstance(bag, AnyMemberBag)
    template = clone(bag._estimator())
    X, schema, n_rows = read_foreign_training_features(
        X, bag.categorical_features, fit.owner, fit.schema
    )
    targets = fit.read_targets(y, n_rows, fit.classes)
    batch = fit.next_batch(schema, targets, read_weights(sample_weight, n_rows))
    members = [] if fit.earlier is None else list(fit.earlier.estimators)
    with Progress(bag.verbose, batch.stop - batch.start, fit.owner, "member") as progress:
        for member in fit_members(template, batch, X, targets.as_given(), params, bag.n_jobs):
            members.append(member)
            progress(len(members) - batch.start)
    batches, totals = fit.batches_with(batch), None
    if bag.oob_score:
        ask = bag._ask(bag._member_methods(template)["predict"], targets.classes, {})
        totals = foreign.out_of_bag_totals(members, batches, X, targets, ask)
    fitted = FittedBag(fit.owner, None, schema, targets.classes, batches, members, template)
    fit.commit(fitted, targets, totals)
