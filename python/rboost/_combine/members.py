"""What voting and stacking share: named members, their arguments, and the fitted state."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Bunch, get_tags
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import check_is_fitted

from .._errors import UnusableError
from .._estimator import Estimator
from .._input import read_weights
from .._interop import routes_metadata
from .._parameters import BOOLEAN, N_JOBS, Constraint, has_methods, integer
from .._types import Array
from .columns import FITTED_COLUMNS, FittedColumns


def _is_named_member(entry: Any) -> bool:
    return (
        isinstance(entry, tuple | list)
        and len(entry) == 2
        and isinstance(entry[0], str)
        and (is_dropped(entry[1]) or has_methods("fit").allows(entry[1]))
    )


def is_dropped(estimator: Any) -> bool:
    return isinstance(estimator, str) and estimator == "drop"


class NamedMembers(Estimator):
    """A mixin for scikit-learn's classes of the same names, which supply parameters and tags."""

    _constraints: ClassVar[Mapping[str, Constraint]] = {
        "estimators": Constraint(
            lambda value: (
                isinstance(value, list) and bool(value) and all(map(_is_named_member, value))
            ),
            "a non-empty list of (name, estimator) pairs",
        ),
        "n_jobs": N_JOBS,
        "verbose": BOOLEAN | integer(0),
    }
    _fitted_format: ClassVar = FITTED_COLUMNS

    estimators: list[tuple[str, Any]]
    named_estimators_: Bunch
    get_params: Any
    _fitted: FittedColumns

    def _checked_members(self, *kinds: str) -> dict[str, Any]:
        """The members that are not dropped, by name; each must be of one of the `kinds`."""
        self._check_parameters()
        for name, count in Counter(name for name, _ in self.estimators).items():
            if count > 1 or "__" in name or name in self.get_params(deep=False):
                raise ValueError(
                    f"The member name {name!r} cannot be used: names must differ from each other "
                    "and from the parameters, and must not contain '__'."
                )
        members = {name: member for name, member in self.estimators if not is_dropped(member)}
        if not members:
            raise ValueError("Every member is dropped; at least one must be an estimator.")
        for name, member in members.items():
            if kinds and get_tags(member).estimator_type not in kinds:
                raise UnusableError(f"The member {name!r} should be a {' or a '.join(kinds)}.")
        return members

    def _fit_arguments(
        self, names: Sequence[str], n_rows: int, given: dict[str, Any]
    ) -> dict[str, dict[str, Any]]:
        """Each member's part of the arguments of `fit`."""
        given = {key: value for key, value in given.items() if value is not None}
        if "sample_weight" in given:
            given["sample_weight"] = read_weights(given["sample_weight"], n_rows)
        if routes_metadata():
            routed = process_routing(self, "fit", **given)
            return {name: dict(routed[name]["fit"]) for name in names}
        if others := sorted(set(given) - {"sample_weight"}):
            raise ValueError(
                f"{type(self).__name__}.fit can pass on {others} only after "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        return dict.fromkeys(names, given)

    def get_metadata_routing(self) -> Any:
        """Routes to the members, and takes weights for `score`, which scikit-learn's drop."""
        return super().get_metadata_routing().add_self_request(self)  # type: ignore[misc]

    def _set_members(
        self, fitted: FittedColumns, members: dict[str, Any], **attributes: Any
    ) -> None:
        named = Bunch(**{name: members.get(name, "drop") for name, _ in self.estimators})
        for member in members.values():
            if hasattr(member, "feature_names_in_"):
                attributes["feature_names_in_"] = member.feature_names_in_
        self._set_fitted(
            fitted, estimators_=list(members.values()), named_estimators_=named, **attributes
        )

    def _members_for(self, X: Any) -> dict[str, Any]:
        """The fitted members by name, once X is known to be safe to hand to them."""
        check_is_fitted(self)
        # Some parameters may be changed after the fit.
        self._check_parameters()
        self._fitted.check(X)
        return self._fitted_members()

    def _fitted_members(self) -> dict[str, Any]:
        named = self.named_estimators_.items()
        return {name: member for name, member in named if not is_dropped(member)}

    def _output_names(self, names: Iterable[str], widths: Iterable[int]) -> list[str]:
        """Names for each member's columns, as scikit-learn forms them."""
        return [
            f"{type(self).__name__.lower()}_{name}{column if width > 1 else ''}"
            for name, width in zip(names, widths, strict=True)
            for column in range(width)
        ]

    def _input_names(self, input_features: Any) -> Array:
        return np.asarray(OneToOneFeatureMixin.get_feature_names_out(self, input_features))
