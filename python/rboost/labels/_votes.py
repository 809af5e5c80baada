"""Long-format annotations as a sparse table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._input.columns import factorize
from ._codes import MISSING, code_column

type Floats = NDArray[np.float64]

# The most cells in one dense table: 1 GiB of float64.
MAX_CELLS = 2**27


@dataclass(frozen=True)
class Votes:
    """Who gave which label to what. An answer is an (annotator, label) pair that occurs.

    `table` is (items, answers). One annotator's entries for one item add up to 1. Items and
    answers are sorted, so every sum over the table has one order, whatever that of the input.
    """

    items: NDArray[Any]
    annotators: NDArray[Any]
    classes: NDArray[Any]
    table: sparse.csr_array
    answer_annotator: NDArray[np.intp]
    answer_label: NDArray[np.intp]
    annotators_per_item: NDArray[np.intp]

    @cached_property
    def _by_answer(self) -> Any:
        return self.table.T

    def tracker(self, annotator_weights: Floats | None = None) -> Floats:
        """(items, classes): the weight of the votes for each class."""
        n_answers = len(self.answer_label)
        ballots = np.zeros((n_answers, len(self.classes)))
        ballots[np.arange(n_answers), self.answer_label] = (
            1.0 if annotator_weights is None else annotator_weights[self.answer_annotator]
        )
        return np.asarray(self.table @ ballots)

    def per_annotator(self, per_answer: Floats) -> Floats:
        """Adds up the rows of each annotator's answers."""
        starts = np.searchsorted(self.answer_annotator, np.arange(len(self.annotators)))
        return np.add.reduceat(per_answer, starts, axis=0)

    def per_label(self, per_answer: Floats) -> Floats:
        """Adds up the rows of the answers that name each class."""
        totals = np.zeros((len(self.classes), per_answer.shape[1]))
        np.add.at(totals, self.answer_label, per_answer)
        return totals

    def checked_counts(self, truth: Floats) -> Floats:
        """(answers, classes): how often each answer met each class of `truth`.

        An item with one annotator is left out: there, the vote would only confirm itself.
        """
        return np.asarray(self._by_answer @ (truth * (self.annotators_per_item > 1)[:, None]))

    def right_and_total(self, counts: Floats) -> tuple[Floats, Floats]:
        """Per annotator: the votes in `counts` that name the true class, and all of them."""
        right = counts[np.arange(len(counts)), self.answer_label]
        return self.per_annotator(right), self.per_annotator(counts.sum(axis=1))


def read_votes(items: Any, annotators: Any, labels: Any) -> Votes:
    """Checks three columns with a row per vote; a row without a label counts as absent."""
    item_ids, item = code_column(items, "items")
    annotator_ids, annotator = code_column(annotators, "annotators")
    classes, label = code_column(labels, "labels")
    if not len(item) == len(annotator) == len(label):
        raise ValueError(
            "items, annotators and labels need one entry per vote, but their lengths are "
            f"{len(item)}, {len(annotator)} and {len(label)}."
        )
    given = label != MISSING
    if not given.any():
        raise ValueError("labels holds no label: there is nothing to aggregate.")
    for name, codes in (("items", item), ("annotators", annotator)):
        if (nameless := given & (codes == MISSING)).any():
            raise ValueError(f"{name} is missing in row {nameless.argmax()}, which has a label.")
    if not given.all():
        item_ids, item = _drop_unused(item_ids, item[given])
        annotator_ids, annotator = _drop_unused(annotator_ids, annotator[given])
        label = label[given]

    answers, answer = factorize(annotator * len(classes) + label)
    check_cells(max(len(item_ids), len(answers)) * len(classes), len(classes))
    answer_annotator, answer_label = np.divmod(answers, len(classes))
    table = sparse.csr_array((np.ones(len(item)), (item, answer)), (len(item_ids), len(answers)))
    table.sum_duplicates()
    annotators_per_item = _weigh_repeated_votes(table, answer_annotator)
    return Votes(
        item_ids, annotator_ids, classes, table, answer_annotator, answer_label, annotators_per_item
    )


def softmax(scores: Floats) -> Floats:
    """Each row's probabilities."""
    # With a few classes, reducing along the rows of the transpose is several times faster.
    by_class = np.array(scores.T, order="C")
    by_class -= by_class.max(axis=0)
    np.exp(by_class, out=by_class)
    by_class /= by_class.sum(axis=0)
    return by_class.T


def check_cells(n_cells: int, n_classes: int) -> None:
    """Refuses a table too large to hold, which only a great many classes can cause."""
    if n_cells > MAX_CELLS:
        raise ValueError(
            f"With {n_classes:,} distinct labels this needs a table of {n_cells:,} cells, and the "
            f"limit is {MAX_CELLS:,}. Labels must be classes, not ids, measurements or free text."
        )


def _weigh_repeated_votes(
    table: sparse.csr_array, answer_annotator: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Scales each annotator's votes on an item to a total of 1; counts each item's annotators."""
    annotator = answer_annotator[table.indices]
    item_starts = table.indptr[:-1]
    is_first = np.ones(len(annotator), dtype=bool)
    is_first[1:] = annotator[1:] != annotator[:-1]
    is_first[item_starts] = True
    run = np.cumsum(is_first) - 1
    table.data /= np.bincount(run, weights=table.data)[run]
    return np.add.reduceat(is_first, item_starts, dtype=np.intp)


def _drop_unused(
    distinct: NDArray[Any], codes: NDArray[np.intp]
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    used, places = factorize(codes)
    return distinct[used], places.astype(np.intp)
