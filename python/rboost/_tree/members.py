"""Between an ensemble and its members: which ones train natively, and each as an estimator."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, overload, override

import numpy as np
import sklearn.tree
from sklearn.base import MetaEstimatorMixin, clone

from .._core import Model, member_seed
from .._input import Schema
from .._parameters import parameter_defaults
from .._types import Array
from .base import SingleTree
from .estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from .spec import TreeSpec

TREES: dict[str, type[SingleTree]] = {
    tree.__name__: tree
    for tree in (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        ExtraTreeClassifier,
        ExtraTreeRegressor,
    )
}


def native_spec(estimator: Any, categorical_features: Any = "from_dtype") -> TreeSpec | None:
    """The checked parameters of a tree that the engine can grow; None for any other estimator.

    The ensemble's `categorical_features` replaces the tree's own, unless only that names columns.
    """
    tree = _as_our_tree(estimator)
    if tree is None:
        return None
    tree._check_parameters()
    if isinstance(categorical_features, str) or (
        categorical_features is None and not isinstance(tree.categorical_features, str)
    ):
        return TreeSpec.of(tree)
    return TreeSpec.of(tree, categorical_features=categorical_features)


def _as_our_tree(estimator: Any) -> SingleTree | None:
    """Our tree with the same parameters; None if the estimator asks for something that it lacks."""
    # Exact types only: a subclass may fit or predict in a way of its own.
    kind = type(estimator)
    ours = TREES.get(kind.__name__)
    if kind is ours:
        return estimator if isinstance(estimator.criterion, str) else None
    if ours is None or kind is not vars(sklearn.tree).get(kind.__name__):
        return None
    tree, defaults = ours(), parameter_defaults(kind)
    for name, value in estimator.get_params(deep=False).items():
        is_default = name in defaults and _is_same(value, defaults[name])
        if is_default and name == "categorical_features":
            continue
        if name in ours._constraints and ours._constraints[name].allows(value):
            setattr(tree, name, value)
        elif not is_default:
            return None
    return tree


def _is_same(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and bool(np.all(value == default)))


def unfitted_tree(spec: TreeSpec, random_state: int | None = None) -> SingleTree:
    parameters: dict[str, Any] = {**vars(spec), "random_state": random_state}
    is_random = spec.splitter == "random"
    if spec.classifies:
        return (ExtraTreeClassifier if is_random else DecisionTreeClassifier)(**parameters)
    del parameters["class_weight"]
    return (ExtraTreeRegressor if is_random else DecisionTreeRegressor)(**parameters)


def fitted_member(
    model: Model,
    index: int,
    spec: TreeSpec,
    schema: Schema,
    classes: Sequence[Array],
    *,
    features: Sequence[int] | None = None,
    random_state: int | None = None,
) -> SingleTree:
    """Tree `index` of an ensemble as an estimator of its own, which reads `X[:, features]`.

    `classes` are those of the tree's own leaves; they are not used if `spec` is a regressor's.
    """
    if features is not None and (signs := spec.signs(schema)) is not None:
        spec = replace(spec, monotonic_cst=[signs[feature] for feature in features])
    schema = schema.for_member(features)
    if isinstance(spec.categorical_features, list):
        spec = replace(spec, categorical_features=list(schema.category_columns))
    tree = unfitted_tree(spec, random_state)
    tree._adopt(model.member(index, features), schema, classes if spec.classifies else (), spec)
    return tree


def seeded_clone(estimator: Any, seed: int, member: int) -> Any:
    """An unfitted copy of a foreign member, with every `random_state` in it set from the seed."""
    copy = clone(estimator)
    clone_seed = member_seed(seed, member)
    names = sorted(name for name in copy.get_params() if name.split("__")[-1] == "random_state")
    if names:
        copy.set_params(**{name: member_seed(clone_seed, n) for n, name in enumerate(names)})
    return copy


class LazyMembers(Sequence[Any]):
    """A read-only list whose entries are made by `build(index)` when first asked for."""

    def __init__(self, length: int, build: Callable[[int], Any]) -> None:
        self._indices = range(length)
        self._build = build
        self._built: dict[int, Any] = {}

    @override
    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    @override
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in self._indices[index]]
        position = self._indices[index]
        if position not in self._built:
            self._built[position] = self._build(position)
        return self._built[position]

    def __add__(self, other: Sequence[Any]) -> list[Any]:
        return [*self, *other]

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    @override
    def __repr__(self) -> str:
        return f"<{len(self)} fitted trees>"


class Ensemble(MetaEstimatorMixin):
    """Lets an ensemble be used as the sequence of its `estimators_`."""

    @property
    def estimators_(self) -> Sequence[Any]:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        # Without this, `if model:` would ask an unfitted ensemble for its length.
        return True
