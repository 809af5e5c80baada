"""Ways to encode a table's text columns, and useless columns to add to it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from benches.data import Data

FEW_LEVELS = 16
NOISE = "added noise"


def text_columns(data: Data) -> list[str]:
    """The columns that hold text."""
    return list(data.X.select_dtypes("str"))


def many_level_columns(data: Data) -> list[str]:
    """The text columns with over `FEW_LEVELS` levels in the training rows."""
    return [name for name in text_columns(data) if data.X[name].nunique() > FEW_LEVELS]


def with_columns(data: Data, names: Sequence[str], change: Callable[[pd.Series], object]) -> Data:
    """Change those columns, each over the training and test rows together."""
    frame = pd.concat([data.X, data.X_test])
    frame = frame.assign(**{name: change(frame[name]) for name in names})
    return replace(data, X=frame[: len(data.y)], X_test=frame[len(data.y) :])


def as_codes(data: Data, names: Sequence[str]) -> Data:
    """Number each of those columns' levels in alphabetical order; gaps stay gaps."""
    return with_columns(data, names, lambda column: column.rank(method="dense"))


def target_encoded(data: Data, names: list[str]) -> Data:
    """Replace those columns by the means of a `TargetEncoder`, cross-fitted in five folds."""
    encoder = TargetEncoder(
        target_type="auto" if data.n_classes else "continuous",
        smooth=10,
        cv=KFold(5, shuffle=True, random_state=0),
    ).set_output(transform="pandas")
    X = data.X.drop(columns=names).join(encoder.fit_transform(data.X[names], data.y))
    X_test = data.X_test.drop(columns=names).join(encoder.transform(data.X_test[names]))
    return replace(data, X=X, X_test=X_test)


def with_noise(data: Data, n_levels: int | None) -> Data:
    """Add the text column `NOISE`: random levels or, for None, a key with a level for each row."""
    n_train, n_rows = len(data.y), len(data.y) + len(data.y_test)
    rng = np.random.default_rng(0)
    codes = rng.permutation(n_rows) if n_levels is None else rng.integers(n_levels, size=n_rows)
    noise = [f"level {code}" for code in codes]
    X = data.X.assign(**{NOISE: noise[:n_train]})
    return replace(data, X=X, X_test=data.X_test.assign(**{NOISE: noise[n_train:]}))
