"""scikit-learn's members overlook labels that are not strings, and those of a record batch."""

from typing import Any

from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe

from .._input import Schema
from .._input.features import training_schema
from .._input.tables import is_record_batch, open_table


def numbered_columns(X: Any) -> Schema | None:
    """What to remember of a training frame's column labels."""
    if not (is_into_dataframe(X) or is_record_batch(X)):
        return None
    return training_schema(open_table(X), "", None)


def check_numbered_columns(X: Any, fitted: Schema | None, owner: str) -> None:
    if fitted is None:
        return
    if is_record_batch(X) or (fitted.names is None and is_pandas_dataframe(X)):
        fitted.check_labels(open_table(X).labels, owner)
