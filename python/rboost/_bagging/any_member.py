"""A bag over any `estimator`: trees go to the engine, and other members to joblib."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, override

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .._base import Array
from .._input import copy_input_tags, read_foreign_training_features, read_weights
from .._parameters import BOOLEAN, NONE, has_methods, integer, is_integer, share
from .._runtime import Progress
from .._tree import TreeSpec, native_spec
from . import foreign
from .base import Bag
from .plan import member_features


class AnyMemberBag(Bag):
    """Adds to the fitted state `_members` and their `_template`, both None for trees."""

    _rules: ClassVar = {
        **Bag._rules,
        "estimator": NONE | has_methods("fit", "predict"),
        "max_samples": NONE | integer(1) | share(),
        "max_features": integer(1) | share(),
        "bootstrap_features": BOOLEAN,
    }
    _default_estimator: ClassVar[type]

    estimator: Any
    max_features: float
    bootstrap_features: bool

    _members: list[Any] | None = None
    _template: Any = None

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
        if is_classifier(self) and _has_tags(estimator) and is_regressor(estimator):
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
        self._check_parameters()
        params = dict(self._routed("fit", "fit", fit_params))
        if (aliased_weight := params.pop("sample_weight", None)) is not None:
            sample_weight = np.multiply(
                aliased_weight, 1 if sample_weight is None else sample_weight
            )
        if self._tree_spec() is None:
            self._fit_foreign(X, y, sample_weight, params)
        else:
            self._fit_trees(X, y, sample_weight)
        return self

    def _fit_foreign(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        params: Mapping[str, Any],
        fit_members: Callable[..., Iterator[Any]] = foreign.fit_members,
    ) -> None:
        resumes, name, template = self._resumes, type(self).__name__, clone(self._estimator())
        X, schema, n_rows = read_foreign_training_features(
            X, self.categorical_features, name, self._schema if resumes else None
        )
        known = self._classes if resumes else None
        targets = self._read_targets(
            y, n_rows, multi_output=self._takes_several_outputs, known=known
        )
        batch = self._next_batch(schema, targets, read_weights(sample_weight, n_rows), None)
        members = list(self.estimators_) if resumes else []
        with Progress(self.verbose, batch.stop - batch.start, name, "member") as progress:
            y = targets.as_given()
            for member in fit_members(template, batch, X, y, params, self.n_jobs):
                members.append(member)
                progress(len(members) - batch.start)
        batches, totals = self._batches_with(batch), None
        if self.oob_score:
            ask = self._ask(self._member_methods(template)["predict"], targets.classes, {})
            totals = foreign.out_of_bag_totals(members, batches, X, targets, ask)
        self._set_bag(None, schema, targets, batches, totals, _members=members, _template=template)

    @override
    def _set_fitted(self, *state: Any, **attributes: Any) -> None:
        attributes = {"_members": None, "_template": None} | attributes
        super()._set_fitted(*state, **attributes)

    def _routed(self, caller: str, callee: str, params: Mapping[str, Any]) -> Mapping[str, Any]:
        if not params:
            return {}
        if not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"{type(self).__name__}.{caller} got {sorted(params)}, which is only supported if "
                "enable_metadata_routing=True is set with sklearn.set_config."
            )
        routed: Mapping[str, Any] = process_routing(self, caller, **params)["estimator"][callee]
        return routed

    def _uses_engine(self, caller: str, params: Mapping[str, Any]) -> bool:
        """Whether the members are trees. Those take no metadata, which routing then reports."""
        if params and self._members is None:
            self._routed(caller, caller, params)
        return self._members is None

    def _answers(self, caller: str, X: Any, params: Mapping[str, Any]) -> Iterator[Array]:
        members, batches, classes = self._members, self._batches, self._classes
        assert members is not None
        method = self._member_methods(members[0])[caller]
        ask = self._ask(method, classes, self._routed(caller, method, params))
        features = [own for batch in batches for own in member_features(batch)]
        return foreign.answers(members, features, self._foreign_query(X), ask, self.n_jobs)

    def _mean_answer(self, caller: str, X: Any, params: Mapping[str, Any]) -> Array:
        total: Any = 0.0
        count = 0
        for answer in self._answers(caller, X, params):
            total, count = total + answer, count + 1
        return np.asarray(total / count)

    @override
    def _permutation_rises(self, X: Any, y: Any, sample_weight: Any) -> Array:
        if self._members is None:
            return super()._permutation_rises(X, y, sample_weight)
        X = self._foreign_query(X)
        targets, batches = self._as_trained(y, sample_weight, X.shape[0])
        return foreign.permutation_rises(self._members, batches, X, targets)

    @property
    @override
    def estimator_(self) -> Any:
        """An unfitted estimator with the members' parameters."""
        return super().estimator_ if self._members is None else self._template

    @property
    @override
    def estimators_(self) -> Sequence[Any]:
        """The fitted members. Each reads the columns given by `estimators_features_`."""
        return super().estimators_ if self._members is None else self._members

    @property
    def estimators_features_(self) -> list[Array]:
        """The indices of each member's features."""
        every_feature = np.arange(self._fitted_schema().n_features)
        return self._cached(
            "estimators_features_",
            lambda: [
                every_feature if own is None else own
                for batch in self._batches
                for own in member_features(batch)
            ],
        )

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


def _has_tags(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__")
