"""One label per item from many annotators' votes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._combine.ranking import leaders
from ._frames import Backend, to_frame
from ._vote_models import METHODS
from ._votes import Votes, check_cells, read_votes


@dataclass(frozen=True, eq=False)
class Aggregation:
    """The result of `aggregate`. Items, annotators and classes are in sorted order.

    Attributes
    ----------
    items : ndarray of shape (n_items,)
        The items that have at least one label.
    labels : ndarray of shape (n_items,)
        Each item's likeliest class; in a tie, the first of the tied classes.
    probabilities : ndarray of shape (n_items, n_classes)
        For `method="majority"`, the fractions of the votes.
    agreement : ndarray of shape (n_items,)
        The fraction of the item's votes that name its label.
    tied : ndarray of shape (n_items,)
        Whether another class is as likely as the item's label.
    n_votes : ndarray of shape (n_items,)
        How many annotators labelled the item.
    classes : ndarray of shape (n_classes,)
        The distinct labels.
    annotators : ndarray of shape (n_annotators,)
        The annotators who gave at least one label.
    accuracy : ndarray of shape (n_annotators,)
        The fraction of the annotator's votes that name the item's label, over the items that
        someone else labelled too; NaN if there are none. Tied classes share the credit.
    n_checked : ndarray of shape (n_annotators,)
        The number of items behind `accuracy`.
    """

    items: NDArray[Any]
    labels: NDArray[Any]
    probabilities: NDArray[np.float64]
    agreement: NDArray[np.float64]
    tied: NDArray[np.bool_]
    n_votes: NDArray[np.intp]
    classes: NDArray[Any]
    annotators: NDArray[Any]
    accuracy: NDArray[np.float64]
    n_checked: NDArray[np.intp]
    _votes: Votes = field(repr=False)
    _counts: NDArray[np.float64] = field(repr=False)

    @cached_property
    def confusion(self) -> NDArray[np.float64]:
        """`confusion[a, t, g]`: the fraction of class t's items to which annotator a gave class g.

        It covers the same items as `accuracy`. The row of a class that the annotator never met
        there is NaN. It is built on first use, since it grows with the square of the classes.
        """
        n_classes = len(self.classes)
        check_cells(len(self.annotators) * n_classes**2, n_classes)
        counts = np.zeros((len(self.annotators), n_classes, n_classes))
        counts[self._votes.answer_annotator, :, self._votes.answer_label] = self._counts
        return _fraction(counts, counts.sum(axis=2, keepdims=True))

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """A row per item: `item`, `label`, `probability` (of that label), `agreement`, `tied`
        and `n_votes`, as a frame of pandas, polars or pyarrow.
        """
        columns = {
            "item": self.items,
            "label": self.labels,
            "probability": self.probabilities.max(axis=1),
            "agreement": self.agreement,
            "tied": self.tied,
            "n_votes": self.n_votes,
        }
        return to_frame(columns, backend)

    def annotators_frame(self, backend: Backend = "pandas") -> Any:
        """A row per annotator: `annotator`, `accuracy` and `n_checked`."""
        columns = {
            "annotator": self.annotators,
            "accuracy": self.accuracy,
            "n_checked": self.n_checked,
        }
        return to_frame(columns, backend)


def aggregate(
    items: Any,
    annotators: Any,
    labels: Any,
    method: Literal["dawid_skene", "majority", "weighted"] = "dawid_skene",
) -> Aggregation:
    """Merge annotators' votes into one label per item, and rate the annotators.

    The order of the rows never changes the result. A row whose label is missing (None, NaN, NA,
    NaT or masked) counts as absent. An annotator has one vote per item: repeats share it.

    Parameters
    ----------
    items, annotators, labels : array-like of shape (n_votes,)
        One entry per vote, of any hashable kind. Annotators may skip items.
    method : {"dawid_skene", "majority", "weighted"}, default="dawid_skene"
        `"majority"` counts every annotator alike, `"weighted"` estimates an accuracy for each,
        and `"dawid_skene"` a confusion matrix, which also corrects for their biases. Only
        the last allows for rare classes, and checks its probabilities on held-out votes.

    Returns
    -------
    Aggregation

    Examples
    --------
    >>> aggregate([1, 1, 1, 2, 2], list("abcab"), ["cat", "cat", "dog", "dog", "dog"]).labels
    array(['cat', 'dog'], dtype=object)
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {sorted(METHODS)}, got {method!r}.")
    votes = read_votes(items, annotators, labels)
    probabilities = METHODS[method](votes)
    leading = leaders(probabilities)
    chosen, n_leading = leading.argmax(axis=1), leading.sum(axis=1)
    counts = votes.checked_counts(leading / n_leading[:, None])
    right, checked = votes.right_and_total(counts)
    return Aggregation(
        items=votes.items,
        labels=votes.classes[chosen],
        probabilities=probabilities,
        agreement=votes.tracker()[np.arange(len(chosen)), chosen] / votes.annotators_per_item,
        tied=n_leading > 1,
        n_votes=votes.annotators_per_item,
        classes=votes.classes,
        annotators=votes.annotators,
        accuracy=_fraction(right, checked),
        n_checked=np.rint(checked).astype(np.intp),
        _votes=votes,
        _counts=counts,
    )


def _fraction(part: NDArray[np.float64], whole: NDArray[np.float64]) -> NDArray[np.float64]:
    return part / np.where(whole > 0, whole, np.nan)
