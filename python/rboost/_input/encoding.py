"""Decides what a column is, and turns it into the numbers that the engine sees."""

import numpy as np

from .._types import Array
from .categories import category_codes, read_levels
from .columns import (
    Coded,
    RawColumn,
    Times,
    exact_floats,
    is_missing,
    occurring_codes,
    refuse_merged_values,
    rounded_floats,
    seconds,
)
from .schema import Column, Kind


def learn_column(raw: RawColumn, index: int, selected: bool, in_frame: bool) -> Column | None:
    """The column's kind, still without categories, or None for plain numbers."""
    if selected or (isinstance(raw, Coded) and _is_categorical(raw, in_frame)):
        return Column(index, "category", types=[])
    return Column(index, _time_kind(raw)) if isinstance(raw, Times) else None


def _is_categorical(coded: Coded, in_frame: bool) -> bool:
    if coded.is_category_type:
        return True
    text = [level for level in coded.levels if isinstance(level, (str, bytes))]
    # An array has one type for all columns, so it may well hold its numbers as text.
    if not in_frame and all(map(_is_numeral, text)):
        return False
    if coded.levels and not text:
        raise TypeError(
            f"it holds values such as {coded.levels[0]!r}, which are neither numbers, text nor "
            "times. If they are categories, list it in categorical_features"
        )
    if len(text) < len(coded.levels):
        other = next(level for level in coded.levels if not isinstance(level, (str, bytes)))
        raise TypeError(
            f"it mixes text such as {text[0]!r} with values such as {other!r}. "
            "Convert it to one type, or list it in categorical_features"
        )
    return True


def _is_numeral(text: str | bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _time_kind(times: Times) -> Kind:
    if times.values.dtype.kind == "m":
        return "duration"
    return "zoned datetime" if times.zoned else "datetime"


def encode_column(raw: RawColumn, column: Column | None, refuse_merging: bool) -> Array:
    """The column as float32 or float64. `column` is its kind in training, None for numbers."""
    if column is not None and column.kind == "category":
        return category_codes(read_levels(raw, column), column)
    if isinstance(raw, Coded):
        level_values = np.full(len(raw.levels) + 1, np.nan)
        for code in occurring_codes(raw):
            level = raw.levels[code]
            level_values[code] = np.nan if is_missing(level) else float(level)
        floats = level_values[raw.codes]
    elif isinstance(raw, Times):
        floats = seconds(raw.values)
        if refuse_merging and _finer_than_microseconds(raw.values):
            refuse_merged_values(raw.values, floats)
    elif (exact := exact_floats(raw)) is not None:
        floats = exact
    else:
        floats = rounded_floats(raw)
        if refuse_merging:
            refuse_merged_values(raw, floats)

    found = _time_kind(raw) if isinstance(raw, Times) else "number"
    expected = "number" if column is None else column.kind
    if found != expected and not np.isnan(floats).all():
        raise TypeError(f"it holds {found}s, but it held {expected}s in training")
    return np.asarray(floats)


def _finer_than_microseconds(times: Array) -> bool:
    if np.datetime_data(times.dtype)[0] not in ("ns", "ps", "fs", "as"):
        return False
    return bool((times > times.astype(f"{times.dtype.kind}8[us]")).any())
