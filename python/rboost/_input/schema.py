"""What a fitted model remembers about its features."""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .._errors import warn_user
from .._files.fields import BOOLEAN, INTEGER, LIST, TEXT, Record, list_of, optional

type Plain = str | int | float | bool
type Kind = Literal["category", "datetime", "zoned datetime", "duration"]

_NAMES_SHOWN = 5


def as_plain(value: Any) -> Plain:
    """A column label as text or a number, by which it is stored and matched."""
    if type(value) in (str, int, float, bool):
        return value  # type: ignore[no-any-return]
    if isinstance(value, (np.number, np.bool_)) and not isinstance(value, np.timedelta64):
        return as_plain(float(value) if isinstance(value, np.floating) else value.item())
    return str(value)


@dataclass(frozen=True)
class Column:
    """A feature that is not a plain number.

    The engine sees a category as its index in `categories`, and a time as seconds (for dates,
    since 1970; in UTC if zoned).

    - `types`: the types of the categories' values, as `value_key` names them. None in models of
      the first format, whose categories are matched by `as_plain`.
    - `by_order`: the engine takes the index for a number, and splits it by a threshold.
    - `ordered`: the user declared that order, so it has a meaning and can be constrained.
    """

    index: int
    kind: Kind
    categories: list[Plain] = field(default_factory=list)
    types: list[str] | None = None
    by_order: bool = False
    ordered: bool = False

    @cached_property
    def code_of(self) -> dict[Plain, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def holds_text(self) -> set[bool]:
        """Has True if some category is text, and False if some category is a number."""
        if self.types is not None:
            return {name != "number" for name in self.types}
        return {isinstance(category, str) for category in self.categories}

    def without_categories(self) -> Column:
        if not self.categories:
            return self
        types = self.types or sorted("text" if is_text else "number" for is_text in self.holds_text)
        return replace(self, categories=[], types=types)


@dataclass(frozen=True)
class Schema:
    """The training features. `labels` are a frame's column labels, of any type.

    `special` lists the columns that are not plain numbers. An ensemble's member has
    `labels_optional`, since it is as often handed bare arrays as the ensemble's frames.
    `used` lists the features that splits may read, in rising order; None stands for all.
    """

    n_features: int
    labels: list[Plain] | None = None
    special: list[Column] = field(default_factory=list)
    labels_optional: bool = False
    used: list[int] | None = None

    @cached_property
    def names(self) -> list[str] | None:
        """The labels if all are strings, which is when scikit-learn calls them feature names."""
        return _names(self.labels)

    @cached_property
    def takes_bare_numbers(self) -> bool:
        return not self.special and (self.names is None or self.labels_optional)

    @property
    def category_columns(self) -> dict[int, Column]:
        return {column.index: column for column in self.special if column.kind == "category"}

    @property
    def categorical(self) -> list[int]:
        """The features that the engine splits into sets of categories."""
        return [index for index, column in self.category_columns.items() if not column.by_order]

    @property
    def learned_orders(self) -> list[Column]:
        """The columns whose categories stand in an order that is learned from the target."""
        return [
            column
            for column in self.special
            if column.by_order and column.categories and not column.ordered
        ]

    def uses(self, index: int) -> bool:
        if self.used is None:
            return True
        at = bisect.bisect_left(self.used, index)
        return at < len(self.used) and self.used[at] == index

    def using(self, features: list[int]) -> Schema:
        """The schema of a model whose splits read only these. It keeps no category of the rest."""
        schema = replace(self, used=features)
        special = [
            column if schema.uses(column.index) else column.without_categories()
            for column in self.special
        ]
        return replace(schema, special=special)

    def attributes(self) -> dict[str, Any]:
        """scikit-learn's fitted attributes about the features."""
        names = {} if self.names is None else {"feature_names_in_": np.array(self.names, object)}
        return {"n_features_in_": self.n_features, **names}

    def shown_names(self) -> list[str]:
        """The labels as text, or else x0, x1 and so on."""
        if self.labels is None:
            return [f"x{index}" for index in range(self.n_features)]
        return [str(label) for label in self.labels]

    def for_member(self, features: Sequence[int] | None = None) -> Schema:
        """The schema of a member that reads `X[:, features]`."""
        if features is None:
            return replace(self, labels_optional=True)
        special = {column.index: column for column in self.special}
        return Schema(
            len(features),
            None if self.labels is None else [self.labels[feature] for feature in features],
            [
                replace(special[old], index=new)
                for new, old in enumerate(features)
                if old in special
            ],
            labels_optional=True,
        )

    def check_labels(self, labels: list[Any] | None, owner: str) -> None:
        if labels == self.labels:
            return
        has_names, had_names = _names(labels) is not None, self.names is not None
        # The wording is scikit-learn's, since users' warning filters match on it.
        if has_names and not had_names:
            message = f"X has feature names, but {owner} was fitted without feature names"
            warn_user(message)
        elif had_names and (labels is None or labels == list(range(len(labels)))):
            if not self.labels_optional:
                message = f"X does not have valid feature names, but {owner} was fitted with"
                warn_user(f"{message} feature names")
        elif labels is not None and self.labels is not None:
            given = [as_plain(label) for label in labels]
            if given != self.labels:
                raise ValueError(_describe_mismatch(given, self.labels))

    def check_width(self, width: int, owner: str) -> None:
        if width != self.n_features:
            raise ValueError(
                f"X has {width} features, but {owner} is expecting {self.n_features} features "
                "as input."
            )


_COLUMN = Record(
    Column,
    index=INTEGER,
    kind=TEXT,
    categories=LIST,
    types=optional(LIST),
    by_order=BOOLEAN,
    ordered=BOOLEAN,
)
SCHEMA = Record(
    Schema,
    n_features=INTEGER,
    labels=optional(LIST),
    special=list_of(_COLUMN),
    labels_optional=BOOLEAN,
    used=optional(LIST),
)


def _names(labels: list[Any] | None) -> list[str] | None:
    kinds = set(map(type, labels or ()))
    return labels if kinds and all(issubclass(kind, str) for kind in kinds) else None


def _describe_mismatch(given: list[Plain], fitted: list[Plain]) -> str:
    def listed(title: str, labels: Iterable[Plain]) -> str:
        shown = sorted(map(str, labels))
        if len(shown) > _NAMES_SHOWN:
            shown[_NAMES_SHOWN:] = ["..."]
        return f"{title}:\n" + "".join(f"- {label}\n" for label in shown) if shown else ""

    details = listed("Feature names unseen at fit time", set(given) - set(fitted))
    details += listed("Feature names seen at fit time, yet now missing", set(fitted) - set(given))
    return "The feature names should match those that were passed during fit.\n" + (
        details or "Feature names must be in the same order as they were in fit.\n"
    )
