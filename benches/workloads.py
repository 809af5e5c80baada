"""The real and synthetic data sets, by name."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer

from benches.data import Data, coded_target, split
from benches.measurement import Unavailable
from benches.shapes import SHAPES, sparse_text, tabular

FOLDER = Path(os.environ.get("RBOOST_DATA", Path(__file__).parents[2] / "shared" / "data"))

TWO_CLASS = ("credit", "synthetic")
MANY_CLASS = ("letter", "covertype", "mnist")
REGRESSION = ("california", "friedman")
HEADLINE = MANY_CLASS + TWO_CLASS + REGRESSION
TARGETS = {
    "letter": "letter",
    "covertype": "cover_type",
    "mnist": "digit",
    "credit": "SeriousDlqin2yrs",
    "california": "median_house_value",
    "adult": "income",
}


def read_table(name: str) -> pd.DataFrame:
    """One of the public data sets; raises `Unavailable` if its file is absent."""
    path = FOLDER / f"{name}.csv.gz"
    if not path.exists():
        raise Unavailable(f"no {path.name} in RBOOST_DATA")
    return pd.read_csv(path)


def read_shuffled(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the target of a public data set, in a fixed random order."""
    table = read_table(name).sample(frac=1, random_state=0, ignore_index=True)
    return table, table.pop(TARGETS[name])


def _real(name: str, *, fill: bool = True) -> Data:
    table, target = read_shuffled(name)
    y = coded_target(target, classes=name not in REGRESSION)
    if text := list(table.select_dtypes(exclude="number")):
        return split(table.astype(dict.fromkeys(text, "category")), y)
    return split((table.fillna(table.median()) if fill else table).to_numpy(), y)


def _sentiment() -> Data:
    table = read_table("sentiment").sample(frac=1, random_state=0)
    y = table.pop("sentiment").to_numpy()
    sentences = table.drop(columns="source").iloc[:, 0]
    return split(TfidfVectorizer(dtype=np.float32).fit_transform(sentences), y)


def _synthetic() -> Data:
    X, y = datasets.make_classification(120_000, 28, n_informative=14, flip_y=0.05, random_state=0)
    return split(X, y, 20_000)


def _friedman() -> Data:
    X, y = datasets.make_friedman1(60_000, 10, noise=1.0, random_state=0)
    return split(X, y, 10_000)


def _spheres() -> Data:
    X, y = datasets.make_gaussian_quantiles(n_samples=10_000, n_features=10, random_state=111)
    return split(X, y, 3_000)


def _iris() -> Data:
    X, y = datasets.load_iris(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return split(X[order], y[order])


def _weighted() -> Data:
    data = _synthetic()
    return replace(data, weights=np.random.default_rng(0).uniform(0.1, 2, len(data.y)))


WORKLOADS: dict[str, Callable[[], Data]] = {
    "letter": partial(_real, "letter"),
    "covertype": partial(_real, "covertype"),
    "mnist": partial(_real, "mnist"),
    "credit": partial(_real, "credit"),
    "credit-nan": partial(_real, "credit", fill=False),
    "california": partial(_real, "california"),
    "adult": partial(_real, "adult"),
    "sentiment": _sentiment,
    "synthetic": _synthetic,
    "synthetic-weighted": _weighted,
    "friedman": _friedman,
    "spheres": _spheres,
    "iris": _iris,
    "tfidf-100k": partial(sparse_text, 100_000, 100_000),
    "million-rows": partial(tabular, 1_000_000, 10),
    "tfidf-50k": partial(sparse_text, 50_000, 30_000),
    "20k-x-20": partial(tabular, 20_000, 20),
    "20k-x-1000": partial(tabular, 20_000, 1_000),
    "200k-x-28": partial(tabular, 200_000, 28),
    "1m-x-28": partial(tabular, 1_000_000, 28),
    "5m-x-10": partial(tabular, 5_000_000, 10),
    **SHAPES,
}


@lru_cache(maxsize=8)
def load(name: str) -> Data:
    """The workload of that name; raises `Unavailable` if its file is absent."""
    return WORKLOADS[name]()
