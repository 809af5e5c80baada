"""Two public data sets, from the user's own copy or from OpenML."""

import csv
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from sklearn.datasets import fetch_openml

from .._extras import import_extra

_ABALONE_ID = 183
_ABALONE_FEATURES = [
    "sex",
    "length",
    "diameter",
    "height",
    "whole_weight",
    "shucked_weight",
    "viscera_weight",
    "shell_weight",
]
_ABALONE_TARGET = "rings"
_SEXES = ["F", "I", "M"]

_CREDIT_ID = 46929
_CREDIT_FEATURES = [
    "RevolvingUtilizationOfUnsecuredLines",
    "age",
    "NumberOfTime30-59DaysPastDueNotWorse",
    "DebtRatio",
    "MonthlyIncome",
    "NumberOfOpenCreditLinesAndLoans",
    "NumberOfTimes90DaysLate",
    "NumberRealEstateLoansOrLines",
    "NumberOfTime60-89DaysPastDueNotWorse",
    "NumberOfDependents",
]
_CREDIT_TARGET = "SeriousDlqin2yrs"
_MAY_BE_MISSING = {"MonthlyIncome", "NumberOfDependents"}
_START_WITH_TABLE = "Remove any title, notes or blank lines above the table"


def load_abalone(path: str | PathLike[str] | None = None) -> tuple[Any, Any]:
    """Measurements of 4,177 abalone, and the rings in their shells, which tell their age.

    The data is by Nash, Sellers, Talbot, Cawthorn and Ford (1994), published by the UCI Machine
    Learning Repository.

    Parameters
    ----------
    path : path or None, default=None
        UCI's `abalone.data`, or a copy with a header row; it may be compressed. None downloads
        OpenML's data set 183 into scikit-learn's cache.

    Returns
    -------
    X : pandas.DataFrame
        `sex` (a category: F, I or M) and seven numbers.
    y : pandas.Series
        The rings.
    """
    pandas = import_extra("pandas", "datasets", "load_abalone")
    columns = [*_ABALONE_FEATURES, _ABALONE_TARGET]
    with _naming_source(path, "the abalone data"):
        if path is None:
            table = fetch_openml(data_id=_ABALONE_ID, as_frame=True).frame.astype(object)
            table = table.rename(columns={"Class_number_of_rings": _ABALONE_TARGET})
        else:
            table = _name_columns(_read(path, header=None, dtype=str), columns)
        table = _select(table, columns)
        sex = table.pop("sex")
        _require(sex.isin(_SEXES), sex, "F, I or M")
        X = table.apply(_numbers)
        y = X.pop(_ABALONE_TARGET)
        _require(y % 1 == 0, table[_ABALONE_TARGET], "a whole number")
    X.insert(0, "sex", pandas.Categorical(sex, categories=_SEXES))
    return X, y.astype(np.int64)


def load_credit(path: str | PathLike[str] | None = None) -> tuple[Any, Any]:
    """150,000 borrowers, and whether each fell 90 days behind with a payment within two years.

    The data is the training set of Kaggle's competition "Give Me Some Credit" (2011).

    Parameters
    ----------
    path : path or None, default=None
        Kaggle's `cs-training.csv`, with or without its row numbers; it may be compressed. None
        downloads OpenML's data set 46929 into scikit-learn's cache.

    Returns
    -------
    X : pandas.DataFrame
        Ten numbers. `MonthlyIncome` and `NumberOfDependents` are NaN where unknown.
    y : pandas.Series
        1 for those who fell behind, else 0.
    """
    import_extra("pandas", "datasets", "load_credit")
    with _naming_source(path, "the credit data"):
        if path is None:
            table = fetch_openml(data_id=_CREDIT_ID, as_frame=True).frame
            answers = table["FinancialDistressNextTwoYears"].astype(object)
            table = table.assign(**{_CREDIT_TARGET: answers.map({"No": 0, "Yes": 1})})
        else:
            table = _read(path)
        table = _select(table, [*_CREDIT_FEATURES, _CREDIT_TARGET])
        if table[_CREDIT_TARGET].isna().all():
            raise ValueError(
                f"{_CREDIT_TARGET} is empty, as in Kaggle's cs-test.csv; use cs-training.csv"
            )
        X = table.apply(_numbers)
        y = X.pop(_CREDIT_TARGET)
        _require(y.isin([0, 1]), table[_CREDIT_TARGET], "0 or 1")
    return X, y.astype(np.int64)


@contextmanager
def _naming_source(path: str | PathLike[str] | None, what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, BadZipFile, zlib.error) as error:
        cause = str(error).strip().rstrip(".")
        raise ValueError(f"Cannot read {path or 'the download'} as {what}: {cause}.") from error


def _read(path: str | PathLike[str], **options: Any) -> Any:
    import pandas

    try:
        return pandas.read_csv(
            Path(path),
            sep=None,
            engine="python",
            encoding="utf-8-sig",
            skipinitialspace=True,
            **options,
        )
    except csv.Error as error:
        raise ValueError(f"its first line has no columns. {_START_WITH_TABLE}") from error
    except pandas.errors.ParserError as error:
        raise ValueError(
            f"its lines do not all have the columns of the first ({str(error).strip()}). "
            f"{_START_WITH_TABLE}"
        ) from error


def _key(name: object) -> str:
    """Copies of the data differ in the case and the punctuation of their column names."""
    return "".join(filter(str.isalnum, str(name).lower()))


def _name_columns(table: Any, columns: list[str]) -> Any:
    """Names the columns by the first row if that is a header, and else in the published order."""
    # Spreadsheets often leave empty columns on the right.
    table = table.loc[:, (table.columns < len(columns)) | table.notna().any()]
    first_row = table.iloc[0].tolist()
    if _key(columns[0]) in map(_key, first_row):
        return table.iloc[1:].set_axis(first_row, axis=1)
    # Spreadsheets pad a title to the width of the table.
    width = 1 if table.iloc[0].count() == 1 else len(first_row)
    if width != len(columns):
        raise ValueError(
            f"its first line should have {len(columns)} columns, and has {width}. "
            f"{_START_WITH_TABLE}, and write decimals with a point"
        )
    return table.set_axis(columns, axis=1)


def _select(table: Any, columns: list[str]) -> Any:
    keys = [_key(name) for name in table.columns]
    for name in columns:
        if _key(name) not in keys:
            is_header = any(_key(other) in keys for other in columns)
            advice = "" if is_header else f". {_START_WITH_TABLE}"
            raise ValueError(f"its first line should name the column {name!r}{advice}")
        if keys.count(_key(name)) > 1:
            raise ValueError(f"its first line names the column {name!r} more than once")
    table = table.iloc[:, [keys.index(_key(name)) for name in columns]].dropna(how="all")
    if table.empty:
        raise ValueError("it has no rows")
    return table.set_axis(columns, axis=1).reset_index(drop=True)


def _numbers(column: Any) -> Any:
    import pandas

    numbers = pandas.to_numeric(column, errors="coerce").astype(np.float64)
    _require(
        np.isfinite(numbers) | (column.isna() & (column.name in _MAY_BE_MISSING)),
        column,
        "a number",
    )
    return numbers


def _require(is_sound: Any, column: Any, expected: str) -> None:
    if not is_sound.all():
        row = int(np.argmin(is_sound))
        found = "missing" if column.isna()[row] else repr(str(column[row]))
        raise ValueError(
            f"{column.name} in data row {row + 1} should be {expected}, and is {found}"
        )
