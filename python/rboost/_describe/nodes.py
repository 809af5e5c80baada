"""What each node of a tree asks and answers, in the user's own names."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._arguments import check_argument
from .._estimator import pinned
from .._input import Schema
from .._parameters import NONE, integer
from .._tree.view import Tree
from .values import digits_to_tell_apart, number, one_line, time

type Names = Sequence[Any] | NDArray[Any] | None

MOST_CATEGORIES = 20


def _schema_of(model: Any) -> Schema | None:
    return getattr(getattr(model, "_fitted", None), "schema", None)


def feature_names_of(model: Any, given: Names = None) -> list[str]:
    """The given names, or else the training frame's, or else x0, x1..."""
    n_features = model.n_features_in_
    if given is not None:
        return _checked_names(given, n_features, "feature_names")
    labels = getattr(_schema_of(model), "labels", None)
    if labels is None:
        labels = getattr(model, "feature_names_in_", [f"x{i}" for i in range(n_features)])
    return [one_line(label) for label in labels]


def class_names_of(classes: Any, given: Names = None) -> list[str]:
    return _checked_names(classes if given is None else given, len(classes), "class_names")


def _checked_names(names: Any, count: int, argument: str) -> list[str]:
    if isinstance(names, str) or len(names) != count:
        found = "one string" if isinstance(names, str) else len(names)
        raise ValueError(f"{argument} must hold {count} names; got {found}.")
    return [one_line(name) for name in names]


class Nodes:
    """The nodes of one rboost or scikit-learn tree, down to `max_depth`.

    `depths` has those nodes, parents first and left before right. `classes` has a list of names
    per output.
    """

    def __init__(
        self,
        model: Any,
        feature_names: Names,
        class_names: Names,
        digits: int,
        max_depth: int | None = None,
    ) -> None:
        model = pinned(model)
        check_is_fitted(model)
        if not hasattr(model, "tree_"):
            hint = "; pass one of its estimators_" if hasattr(model, "estimators_") else ""
            raise TypeError(f"This takes one decision tree, not a {type(model).__name__}{hint}.")
        check_argument("digits", digits, integer(1))
        check_argument("max_depth", max_depth, NONE | integer(0))
        self.tree = tree = model.tree_
        if not isinstance(tree, Tree) and np.any(getattr(tree, "split_kind", 0) > 0):
            raise ValueError(
                "This scikit-learn tree splits by category, and does not tell which categories go "
                "where. Fit rboost's tree of the same name instead."
            )
        self.left: list[int] = tree.children_left.tolist()
        self.right: list[int] = tree.children_right.tolist()
        self.features = feature_names_of(model, feature_names)
        self.classes: list[list[str]] = []
        if is_classifier(model) and tree.n_outputs == 1:
            self.classes = [class_names_of(model.classes_, class_names)]
        elif is_classifier(model):
            given = [None] * tree.n_outputs if class_names is None else class_names
            if len(given) != tree.n_outputs:
                raise ValueError(f"class_names must hold {tree.n_outputs} lists, one per output.")
            self.classes = list(map(class_names_of, model.classes_, given, strict=False))
        special = getattr(_schema_of(model), "special", [])
        self._special = {column.index: column for column in special}
        self.max_depth = max_depth
        self.depths = dict(self._walk(0, max_depth))
        self._digits = self._digits_per_feature(digits)

    def is_leaf(self, node: int) -> bool:
        return self.left[node] < 0

    def is_cut(self, node: int) -> bool:
        return self.depths[node] == self.max_depth and not self.is_leaf(node)

    def splits(self) -> list[int]:
        return [node for node in self.depths if self.left[node] in self.depths]

    def count_leaves(self, node: int) -> int:
        return sum(self.is_leaf(below) for below, _ in self._walk(node, None))

    def feature(self, node: int) -> str:
        return self.features[int(self.tree.feature[node])]

    def missing_goes_left(self, node: int) -> bool:
        return bool(self.tree.missing_go_to_left[node])

    def test(self, node: int, left: bool, most_categories: int | None = MOST_CATEGORIES) -> str:
        """What holds of the feature on one side of a split, such as "<= 2.45" or "in {a, b}"."""
        threshold = float(self.tree.threshold[node])
        if np.isnan(threshold):
            return self._category_test(node, left, most_categories)
        if np.isinf(threshold):
            return "is known" if left == (threshold > 0) else "is missing"
        feature, sign = int(self.tree.feature[node]), "<=" if left else ">"
        if feature in self._special:
            return f"{sign} {time(threshold, self._special[feature].kind)}"
        return f"{sign} {number(threshold, self._digits[feature])}"

    def condition(
        self, node: int, left: bool, most_categories: int | None = MOST_CATEGORIES
    ) -> str:
        """The whole rule for one side of a split, missing values included."""
        test = self.test(node, left, most_categories)
        takes_missing = left == self.missing_goes_left(node) and test != "is missing"
        return f"{self.feature(node)} {test}" + " or missing" * takes_missing

    def value(self, node: int) -> NDArray[Any]:
        """`tree.value[node]`. With many classes, all of that array would dwarf an rboost tree."""
        if not isinstance(self.tree, Tree):
            return np.asarray(self.tree.value[node])
        return self.tree.leaf_value(node) if self.is_leaf(node) else self._split_values[node]

    @cached_property
    def _split_values(self) -> dict[int, NDArray[Any]]:
        splits = [node for node in self.depths if not self.is_leaf(node)]
        return dict(zip(splits, self.tree.values_of(splits), strict=True))

    def likeliest(self, node: int) -> list[int]:
        """Per output, the position of the predicted class."""
        proba = self.value(node)
        # A split's frequencies come from its children's, with rounding that would decide a tie.
        return list((proba if self.is_leaf(node) else proba.round(12)).argmax(axis=1).tolist())

    def predicted_classes(self, node: int) -> list[str]:
        return [names[code] for names, code in zip(self.classes, self.likeliest(node), strict=True)]

    def _walk(self, root: int, max_depth: int | None) -> Iterator[tuple[int, int]]:
        pending = [(root, 0)]
        while pending:
            node, depth = pending.pop()
            yield node, depth
            if not self.is_leaf(node) and depth != max_depth:
                pending += [(self.right[node], depth + 1), (self.left[node], depth + 1)]

    def _digits_per_feature(self, least: int) -> dict[int, int]:
        """Enough digits that no threshold looks like one of those that bound its node."""
        digits: dict[int, int] = {}
        bounds_of: dict[int, dict[tuple[int, str], float]] = {0: {}}
        for node in self.splits():
            bounds = bounds_of.pop(node)
            feature, threshold = int(self.tree.feature[node]), float(self.tree.threshold[node])
            digits.setdefault(feature, least)
            for end, child in (("upper", self.left[node]), ("lower", self.right[node])):
                if (bound := bounds.get((feature, end))) is not None:
                    digits[feature] = digits_to_tell_apart(threshold, bound, digits[feature])
                if not self.is_leaf(child):
                    bounds_of[child] = bounds | {(feature, end): threshold}
        return digits

    def _category_test(self, node: int, left: bool, most: int | None) -> str:
        # Unseen categories go with the missing values, so only the other side has a complete list.
        listed_left = not self.missing_goes_left(node)
        listed = self.tree.listed_codes(node)
        categories = self._special[int(self.tree.feature[node])].categories
        names = [_quoted_if_unclear(categories[code]) for code in listed[:most]]
        if len(names) < len(listed):
            names.append(f"+{len(listed) - len(names)} more")
        return f"{'in' if left == listed_left else 'not in'} {{{', '.join(names)}}}"


def _quoted_if_unclear(category: Any) -> str:
    text = str(category)
    is_clear = text and text == text.strip() and not set(text) & set(",{}")
    return one_line(text) if is_clear else repr(text)
