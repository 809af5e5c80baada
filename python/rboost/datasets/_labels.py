"""Labels made noisy, voted on or balanced."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arguments import check_argument
from .._input import read_labels
from .._input.rows import num_samples, take_rows
from .._parameters import NONE, integer, number
from .._runtime import RandomState
from .._types import Array
from ._random import random_source

_WORST_ANNOTATOR, _BEST_ANNOTATOR = 0.55, 0.95


def flip_labels(y: Any, share: float = 0.1, *, random_state: RandomState = None) -> Array:
    """A copy of y in which some labels are wrong.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
    share : float, default=0.1
        The share of the rows, rounded to a whole number, that get one of the other classes.
    random_state : int, RandomState, Generator or None, default=None

    Returns
    -------
    ndarray of shape (n_samples,)
    """
    check_argument("share", share, number(0, 1, "[]"))
    classes, codes = _code(y)
    random = random_source(random_state)
    rows = random.choice(len(codes), round(share * len(codes)), replace=False)
    codes[rows] = _other_classes(codes[rows], len(classes), random)
    return classes.take(codes)


def make_annotations(
    y: Any,
    n_annotators: int = 10,
    *,
    votes_per_item: int | None = None,
    accuracy: ArrayLike | None = None,
    random_state: RandomState = None,
) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
    """Simulated votes on items whose true labels are y, as `labels.aggregate` takes them.

    Parameters
    ----------
    y : array-like of shape (n_items,)
    n_annotators : int, default=10
    votes_per_item : int or None, default=None
        How many different annotators see each item. None is five, or all if there are fewer.
    accuracy : float, array of shape (n_annotators,) or None, default=None
        The chance that a vote is right; a wrong vote names any other class. None rises evenly
        from 0.55 for the first annotator to 0.95 for the last.
    random_state : int, RandomState, Generator or None, default=None

    Returns
    -------
    items, annotators, labels : ndarray of shape (n_items * votes_per_item,)
        Per vote: the item's position in y, the annotator's number and the label given.
    """
    check_argument("n_annotators", n_annotators, integer(1))
    check_argument("votes_per_item", votes_per_item, NONE | integer(1))
    n_votes = votes_per_item or min(5, n_annotators)
    if n_votes > n_annotators:
        raise ValueError(f"{n_annotators} annotators cannot give {n_votes} votes per item.")
    chances = _chances(accuracy, n_annotators)
    classes, codes = _code(y)
    random = random_source(random_state)
    items = np.repeat(np.arange(len(codes)), n_votes)
    annotators = _subsets(len(codes), n_votes, n_annotators, random).ravel()
    votes = codes[items]
    wrong = random.random_sample(len(votes)) >= chances[annotators]
    votes[wrong] = _other_classes(votes[wrong], len(classes), random)
    return items, annotators, classes.take(votes)


def balanced_sample(
    X: Any, y: Any, n_per_class: int | None = None, *, random_state: RandomState = None
) -> tuple[Any, Any]:
    """Equally many rows of each class, drawn without replacement and shuffled.

    Parameters
    ----------
    X : array, sparse matrix or data frame with n_samples rows
    y : array-like of shape (n_samples,)
    n_per_class : int or None, default=None
        None is the size of the smallest class.
    random_state : int, RandomState, Generator or None, default=None

    Returns
    -------
    X, y
        The drawn rows, in containers of the kinds given.
    """
    check_argument("n_per_class", n_per_class, NONE | integer(1))
    classes, codes = _code(y, num_samples(X))
    counts = np.bincount(codes)
    size = n_per_class or int(counts.min())
    if size > counts.min():
        rarest = classes.tolist()[counts.argmin()]
        raise ValueError(f"n_per_class is {size}, but class {rarest!r} has {counts.min()} rows.")
    random = random_source(random_state)
    shuffled = random.permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    firsts = (np.cumsum(counts) - counts)[:, np.newaxis] + np.arange(size)
    rows = random.permutation(by_class[firsts.ravel()])
    return take_rows(X, rows), take_rows(y, rows)


def _code(y: Any, n_rows: int | None = None) -> tuple[Array, NDArray[np.intp]]:
    targets = read_labels(y, len(y) if n_rows is None else n_rows)
    return targets.classes[0], targets.values[:, 0].astype(np.intp)


def _chances(accuracy: ArrayLike | None, n_annotators: int) -> Array:
    if accuracy is None:
        return np.linspace(_WORST_ANNOTATOR, _BEST_ANNOTATOR, n_annotators)
    chances = np.asarray(accuracy, dtype=np.float64)
    if chances.shape not in ((), (n_annotators,)) or not np.all((chances >= 0) & (chances <= 1)):
        raise ValueError(
            f"accuracy must be a number from 0 to 1, or one for each of the {n_annotators} "
            f"annotators; got {accuracy!r}."
        )
    return np.broadcast_to(chances, n_annotators)


def _other_classes(codes: Array, n_classes: int, random: np.random.RandomState) -> Array:
    if n_classes < 2:
        raise ValueError("y has only one class, so no label can be wrong.")
    return np.asarray((codes + random.randint(1, n_classes, len(codes))) % n_classes)


def _subsets(count: int, size: int, n_choices: int, random: np.random.RandomState) -> Array:
    """`count` random subsets, by Floyd's method, whose memory does not grow with `n_choices`."""
    subsets = np.empty((count, size), np.intp)
    for place, highest in enumerate(range(n_choices - size, n_choices)):
        drawn = random.randint(highest + 1, size=count)
        taken = (subsets[:, :place] == drawn[:, np.newaxis]).any(axis=1)
        subsets[:, place] = np.where(taken, highest, drawn)
    return np.sort(subsets, axis=1)
