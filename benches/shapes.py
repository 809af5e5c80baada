"""Generated inputs of awkward shapes and contents."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from benches.data import Data, split

type Array = NDArray[Any]
Generator = np.random.Generator


def _two_classes(signal: Array, rng: Generator) -> Array:
    return np.where(signal > np.median(signal), 1, 0)


def _many_classes(signal: Array, rng: Generator) -> Array:
    return signal.argsort().argsort() * 500 // len(signal)


def _heavy_tails(signal: Array, rng: Generator) -> Array:
    return signal + rng.standard_cauchy(len(signal))


def tabular(
    n_rows: int = 10_000,
    n_columns: int = 20,
    *,
    distort: Callable[[Array, Generator], Array] = lambda X, rng: X,
    label: Callable[[Array, Generator], Array] = _two_classes,
) -> Data:
    """Normal columns, changed by `distort`, and a noisy target made of the first three."""
    rng = np.random.default_rng(9)
    n_test = min(n_rows, 50_000)
    X = distort(rng.standard_normal((n_rows + n_test, n_columns), dtype=np.float32), rng)
    a, b, c = np.nan_to_num(X[:, :3]).T
    return split(X, label(np.sin(3 * a) + b * c + rng.normal(0, 0.5, len(X)), rng), n_test)


def sparse_text(n_rows: int, n_words: int) -> Data:
    """TF-IDF of 50-word documents with Zipf's frequencies, labelled by a noisy sum of words."""
    rng = np.random.default_rng(9)
    n_documents = n_rows + n_rows // 5
    words = (n_words ** rng.random(50 * n_documents)).astype(np.int32)
    documents = np.arange(n_documents, dtype=np.int32).repeat(50)
    counts = sparse.csr_matrix((np.ones(len(words)), (documents, words)), (n_documents, n_words))
    X = TfidfTransformer().fit_transform(counts).astype(np.float32)
    signal = X @ rng.normal(size=n_words) + rng.normal(0, 0.3, n_documents)
    return split(X, _two_classes(signal, rng), n_rows // 5)


def _mostly_constant(X: Array, rng: Generator) -> Array:
    return np.where(np.arange(X.shape[1]) < 3, X, 1)


def _mostly_missing(X: Array, rng: Generator) -> Array:
    return np.where(rng.random(X.shape) < 0.9, np.nan, X)


def _extreme_weights() -> Data:
    data = tabular()
    return replace(data, weights=10 ** np.random.default_rng(9).uniform(-30, 30, len(data.y)))


SHAPES: dict[str, Callable[[], Data]] = {
    "plain": tabular,
    "200-rows": partial(tabular, 200),
    "5m-rows": partial(tabular, 5_000_000, 3),
    "3-columns": partial(tabular, 30_000, 3),
    "20k-columns": partial(tabular, 200, 20_000),
    "500-classes": partial(tabular, 2_000, 5, label=_many_classes),
    "sorted": partial(tabular, distort=lambda X, rng: np.sort(X, axis=0)),
    "constant": partial(tabular, distort=_mostly_constant),
    "mostly-missing": partial(tabular, distort=_mostly_missing),
    "tied": partial(tabular, distort=lambda X, rng: X.round()),
    "heavy-tails": partial(tabular, label=_heavy_tails),
    "extreme-weights": _extreme_weights,
    "sparse": partial(sparse_text, 5_000, 5_000),
}
