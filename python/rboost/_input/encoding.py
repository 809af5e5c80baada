"""Decides what a column is, and turns it into the numbers that the engine sees."""

from dataclasses import replace

import numpy as np

from .._core import LIMITS
from .columns import (
    Array,
    Coded,
    RawColumn,
    Times,
    code_array,
    exact_floats,
    is_missing,
    refuse_merged_values,
    rounded_floats,
    seconds,
)
from .schema import Column, Kind, Plain, as_plain


def learn_column(raw: RawColumn, index: int, selected: bool, in_frame: bool) -> Column | None:
    """The column's kind, still without categories, or None for plain numbers."""
    if selected or (isinstance(raw, Coded) and _is_categorical(raw, in_frame)):
        return Column(index, "category")
    return Column(index, _time_kind(raw)) if isinstance(raw, Times) else None


def _is_categorical(coded: Coded, in_frame: bool) -> bool:
    if coded.is_category_type:
        return True
    text = [level for level in coded.levels if isinstance(level, (str, bytes))]
    # An array has one type for all columns, so it may well hold its numbers as text.
    if not in_frame and all(map(_is_numeral, text)):
        return False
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


def as_coded(raw: RawColumn) -> Coded:
    if isinstance(raw, Coded):
        return raw
    return code_array(raw.values if isinstance(raw, Times) else raw)


def _used_levels(coded: Coded) -> dict[int, Plain]:
    used = np.zeros(len(coded.levels) + 1, bool)
    used[coded.codes] = True
    levels = ((code, coded.levels[code]) for code in np.flatnonzero(used[:-1]).tolist())
    return {code: as_plain(level) for code, level in levels if not is_missing(level)}


def with_new_categories(column: Column, coded: Coded) -> Column:
    """Appends the categories not yet known, sorted so that no library's own order matters."""
    new = set(_used_levels(coded).values()).difference(column.categories)
    _check_category_types(new, column)
    count, limit = len(column.categories) + len(new), LIMITS["categories"]
    if count > limit:
        raise ValueError(f"it has {count} categories, and the limit is {limit}")
    ordered = sorted(new, key=lambda category: (isinstance(category, str), category))
    return replace(column, categories=column.categories + ordered)


def _check_category_types(values: set[Plain], column: Column) -> None:
    # Text never equals a number, so every row would silently count as an unseen category.
    holds_text = {isinstance(value, str) for value in values}
    if holds_text and column.holds_text and holds_text.isdisjoint(column.holds_text):
        raise TypeError(
            f"it holds values such as {next(iter(values))!r}, but its categories in training "
            f"were such as {column.categories[0]!r}"
        )


def encode_column(raw: RawColumn, column: Column | None, refuse_merging: bool) -> Array:
    """The column as float32 or float64. `column` is its kind in training, None for numbers."""
    if column is not None and column.kind == "category":
        return _category_codes(as_coded(raw), column)
    if isinstance(raw, Coded):
        level_values = np.full(len(raw.levels) + 1, np.nan)
        for code, level in _used_levels(raw).items():
            level_values[code] = float(level)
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


def _category_codes(coded: Coded, column: Column) -> Array:
    used = _used_levels(coded)
    _check_category_types(set(used.values()), column)
    code_of = column.code_of
    # One entry more than there are levels, for the code -1. Unseen categories are missing too.
    table = np.full(len(coded.levels) + 1, np.nan, np.float32 if len(code_of) < 2**24 else float)
    table[list(used)] = [code_of.get(level, np.nan) for level in used.values()]
    codes: Array = table[coded.codes]
    return codes
