"""What every estimator of rboost has: checked parameters, a record of its fit, and pickling."""

import copy
import functools
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, InitVar, dataclass, fields
from typing import Any, ClassVar, Self, cast, override

from sklearn.exceptions import NotFittedError

from ._files.content import reduced
from ._files.fields import Record
from ._files.version1 import upgraded_state
from ._parameters import Constraint, parameter_defaults


@dataclass(frozen=True, eq=False)
class BaseFitted:
    """All the private state of one fit. `owner` is the estimator's class, for messages."""

    owner: str
    _: KW_ONLY
    was_stored: InitVar[bool] = False

    def __post_init__(self, was_stored: bool) -> None:
        """Completes a new record. One that was stored is complete already."""

    def attributes(self) -> dict[str, Any]:
        """The estimator's public attributes that follow from the record, and are not stored."""
        return {}

    def for_storage(self, attributes: Mapping[str, Any]) -> Self:
        """The record less what files and pickles leave out, beside these public attributes."""
        return self

    @override
    def __getstate__(self) -> dict[str, Any]:
        # A deep copy makes its cached properties anew.
        return {field.name: getattr(self, field.name) for field in fields(self)}


class _NotFitted:
    """Stands for `_fitted` until a fit puts that into the estimator's `__dict__`."""

    def __get__(self, estimator: object, kind: type) -> Any:
        if estimator is None:
            return self
        # A subclass's `__setstate__` may have taken an old pickle's state as it was.
        if "_fitted" in (state := upgraded_state(kind, estimator.__dict__)):
            estimator.__dict__ = state
            return state["_fitted"]
        raise NotFittedError(f"This {kind.__name__} is not fitted yet; call fit first.")


class Estimator:
    """A mixin that goes before scikit-learn's `BaseEstimator`.

    A fit replaces the whole `__dict__`. So a method that reads `_fitted` once answers with one fit,
    whatever other threads do. `_fitted_format` declares how that record is stored.
    """

    _constraints: ClassVar[Mapping[str, Constraint]]
    _fitted_format: ClassVar[Record]

    _fitted: BaseFitted = cast("Any", _NotFitted())

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's `locals()` unchanged, as scikit-learn asks of a constructor."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    def _check_parameters(self) -> None:
        for name, constraint in self._constraints.items():
            constraint.check(getattr(self, name), name, self)

    def _set_fitted(self, fitted: BaseFitted, **attributes: Any) -> None:
        """Replaces the fitted state in one step, so that no failure or thread sees half of it."""
        state = self.__dict__.copy()
        kept = {name: value for name, value in state.items() if not name.endswith("_")}
        self.__dict__ = kept | {"_fitted": fitted} | fitted.attributes() | attributes

    @override
    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__.copy()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An older pickle lacks the parameters that were added since.
        kind = type(self)
        self.__dict__ = parameter_defaults(kind) | self.__dict__ | upgraded_state(kind, state)

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self)

    # Copies stay in the process, so they keep what a pickle leaves out.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return twin


def pinned[E](estimator: E) -> E:
    """A view of one of our estimators that a refit in another thread does not reach."""
    if not isinstance(estimator, Estimator):
        return estimator
    view = object.__new__(type(estimator))
    view.__dict__ = estimator.__dict__
    return view


def of_one_fit[Method: Callable[..., Any]](method: Method) -> Method:
    """For a method that reads public fitted attributes, and so more than the record."""

    @functools.wraps(method)
    def on_pinned(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return method(pinned(self), *arguments, **keywords)

    return cast("Method", on_pinned)
