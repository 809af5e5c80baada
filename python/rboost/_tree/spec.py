"""A tree's parameters, and their translation into the engine's settings."""

import copy
import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._core import Dataset, TreeSettings
from .._errors import warn_user
from .._files.fields import GIVEN, TEXT, Record
from .._input import Matrix, Schema, Targets
from .._input.schema import as_plain
from .._parameters import (
    ARRAY,
    NONE,
    Constraint,
    fraction,
    instance_of,
    integer,
    is_integer,
    number,
    one_of,
)

CLASS_CRITERIA = one_of("gini", "entropy", "log_loss")
VALUE_CRITERIA = one_of("squared_error", "absolute_error", "poisson")

TREE_CONSTRAINTS: dict[str, Constraint] = {
    "max_depth": NONE | integer(1),
    "min_samples_split": integer(2) | fraction("(]"),
    "min_samples_leaf": integer(1) | fraction("()"),
    "min_weight_fraction_leaf": number(0.0, 0.5, "[]"),
    "max_features": NONE | one_of("sqrt", "log2") | integer(1) | fraction("(]"),
    "max_leaf_nodes": NONE | integer(2),
    "min_impurity_decrease": number(0.0),
    "ccp_alpha": number(0.0),
    "monotonic_cst": NONE | instance_of(dict) | ARRAY,
}

# No tree is this large, so a greater limit means the same and would overflow the engine's type.
_LARGEST_COUNT = 2**32 - 1


def current_criterion(criterion: str) -> str:
    """A regressor's criterion under today's name, which scikit-learn's constructors store too."""
    if not one_of("friedman_mse").allows(criterion):
        return criterion
    warn_user(
        'Value `"friedman_mse"` for `criterion` is deprecated, as in scikit-learn. It grows the '
        'same trees as `"squared_error"`; write that instead.',
        FutureWarning,
    )
    return "squared_error"


@dataclass(frozen=True)
class TreeSpec:
    """The parameters of a decision tree as the user gave them, already checked."""

    criterion: str
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: list[int] | dict[Any, int] | None = None
    class_weight: Any = None
    categorical_features: Any = "from_dtype"

    @classmethod
    def of(cls, estimator: object, **overrides: Any) -> TreeSpec:
        """Reads those of the parameters that `estimator` has."""
        given = vars(estimator)
        values = {name: given[name] for name in _FIELDS if name in given} | overrides
        if isinstance(signs := values.get("monotonic_cst"), dict):
            values["monotonic_cst"] = {as_plain(label): sign for label, sign in signs.items()}
        elif signs is not None:
            values["monotonic_cst"] = np.asarray(signs).tolist()
        if not isinstance(values.get("categorical_features"), str | None):
            values["categorical_features"] = list(values["categorical_features"])
        if values.get("class_weight") is not None:
            values["class_weight"] = copy.deepcopy(values["class_weight"])
        return cls(**values)

    @property
    def classifies(self) -> bool:
        return CLASS_CRITERIA.allows(self.criterion)

    @property
    def random_splits(self) -> bool:
        return self.splitter == "random"

    def rank(self, matrix: Matrix, schema: Schema, n_threads: int, rows: Any = None) -> Dataset:
        """The chosen `rows` of the matrix, or all, in the form that these trees train on."""
        return Dataset(
            matrix, schema.categorical, n_threads, rows, random_splits=self.random_splits
        )

    def features_per_split(self, n_features: int) -> int:
        if self.max_features is None:
            return n_features
        if isinstance(self.max_features, str):
            shrink = math.sqrt if self.max_features == "sqrt" else math.log2
            return max(1, int(shrink(n_features)))
        if is_integer(self.max_features):
            return int(self.max_features)
        return max(1, int(self.max_features * n_features))

    def settings(
        self, schema: Schema, targets: Targets, n_member_features: int | None = None
    ) -> TreeSettings:
        """The settings for this data. `n_member_features` is for members that see only some."""
        if self.criterion == "poisson":
            _check_counts(targets)
        n_rows = len(targets.values)
        n_features = n_member_features or schema.n_features
        criterion: Any = "entropy" if self.criterion == "log_loss" else self.criterion
        return TreeSettings(
            criterion=criterion,
            random_splits=self.random_splits,
            max_depth=count_limit(self.max_depth),
            min_samples_split=max(2, _row_count(self.min_samples_split, n_rows)),
            min_samples_leaf=_row_count(self.min_samples_leaf, n_rows),
            min_weight_fraction_leaf=float(self.min_weight_fraction_leaf),
            max_features=min(self.features_per_split(n_features), n_features),
            max_leaf_nodes=count_limit(self.max_leaf_nodes),
            min_impurity_decrease=float(self.min_impurity_decrease),
            ccp_alpha=float(self.ccp_alpha),
            monotonic=self.monotonic(schema, targets),
        )

    def signs(self, schema: Schema) -> list[int] | None:
        """`monotonic_cst` with an entry per feature."""
        by_label = self.monotonic_cst
        if not isinstance(by_label, dict):
            return by_label
        if schema.labels is None:
            raise ValueError(
                "monotonic_cst is a dict by column name, but X has no column names. Pass a data "
                "frame, or a list with an entry per feature."
            )
        if unknown := sorted(by_label.keys() - set(schema.labels), key=str):
            raise ValueError(f"monotonic_cst names {unknown[0]!r}, which is not a column of X.")
        return [by_label.get(label, 0) for label in schema.labels]

    def monotonic(self, schema: Schema, targets: Targets) -> list[int] | None:
        signs = self.signs(schema)
        if signs is None:
            return None
        if targets.n_outputs > 1:
            raise ValueError("monotonic_cst is not supported with multiple outputs.")
        if targets.classes and targets.n_classes[0] > 2:
            raise ValueError("monotonic_cst is not supported with multiclass classification.")
        if len(signs) != schema.n_features:
            raise ValueError(
                f"monotonic_cst has {len(signs)} entries, but X has {schema.n_features} features."
            )
        for sign in signs:
            if sign not in (-1, 0, 1):
                raise ValueError(f"monotonic_cst may hold only -1, 0 and 1; got {sign!r}.")
        for index, column in schema.category_columns.items():
            if signs[index] != 0 and not column.ordered:
                label = index if schema.labels is None else schema.labels[index]
                raise ValueError(
                    f"monotonic_cst constrains column {label!r}, whose categories have no order."
                )
        return [int(sign) for sign in signs]


TREE_PARAMS = Record(
    TreeSpec,
    criterion=TEXT,
    splitter=TEXT,
    max_depth=GIVEN,
    min_samples_split=GIVEN,
    min_samples_leaf=GIVEN,
    min_weight_fraction_leaf=GIVEN,
    max_features=GIVEN,
    max_leaf_nodes=GIVEN,
    min_impurity_decrease=GIVEN,
    ccp_alpha=GIVEN,
    monotonic_cst=GIVEN,
    class_weight=GIVEN,
    categorical_features=GIVEN,
)
_FIELDS = [field.name for field in fields(TreeSpec)]


def count_limit(count: int | None) -> int | None:
    return None if count is None else min(int(count), _LARGEST_COUNT)


def _row_count(count_or_fraction: float, n_rows: int) -> int:
    if is_integer(count_or_fraction):
        return min(int(count_or_fraction), n_rows + 1)
    return math.ceil(count_or_fraction * n_rows)


def _check_counts(targets: Targets) -> None:
    if targets.values.min() < 0:
        raise ValueError("y has negative values, which the Poisson criterion does not allow.")
    if targets.values.max() == 0:
        raise ValueError("y is all zero, and the Poisson criterion needs a positive sum.")
