"""scikit-learn's members overlook labels that are not strings, and those of a record batch."""

from dataclasses import dataclass
from typing import Any

from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe

from .._estimator import BaseFitted
from .._files.fields import Record, optional
from .._input import SCHEMA, Schema
from .._input.features import training_schema
from .._input.tables import is_record_batch, open_table


@dataclass(frozen=True, eq=False)
class FittedColumns(BaseFitted):
    """The record of an estimator that hands X on to others: a training frame's column labels."""

    schema: Schema | None

    def check(self, X: Any) -> None:
        schema = self.schema
        if schema and (is_record_batch(X) or (schema.names is None and is_pandas_dataframe(X))):
            schema.check_labels(open_table(X).labels, self.owner)


FITTED_COLUMNS = Record(FittedColumns, schema=optional(SCHEMA))


def frame_schema(X: Any) -> Schema | None:
    if not (is_into_dataframe(X) or is_record_batch(X)):
        return None
    return training_schema(open_table(X), "", None)
