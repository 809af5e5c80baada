"""Which categories a column keeps, and their codes for the engine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import LIMITS
from .._types import Array
from .columns import (
    Coded,
    RawColumn,
    Times,
    code_array,
    is_missing,
    merged_order,
    occurring_codes,
)
from .keys import time_key, value_key
from .mistyped import refuse_mistyped_text
from .schema import Column, Plain, as_plain

# An unordered column of more levels than this is split by an order learned from the target, and a
# category that occurs once in it counts as a key.
FEW_LEVELS = 16


class Levels(NamedTuple):
    """The levels that occur in a column: the code of each in `coded`, its key and its type."""

    coded: Coded
    codes: list[int]
    keys: list[Plain]
    types: list[str]


class CategoryCounts(NamedTuple):
    """The training rows of each category, and the types of their values.

    `order` has every level that an ordered column declares. `declared` says that the user made
    the column categorical, by its type or through `categorical_features`.
    """

    rows: dict[Plain, int]
    types: set[str]
    order: list[Plain] | None
    declared: bool


def read_levels(raw: RawColumn, column: Column) -> Levels:
    source = raw.values if isinstance(raw, Times) else raw
    coded = source if isinstance(source, Coded) else code_array(source)
    codes = occurring_codes(coded)
    values = [coded.levels[code] for code in codes]
    if set(map(type, values)) <= {str}:
        return Levels(coded, codes, values, ["text"] * len(codes))
    codes = [code for code in codes if not is_missing(coded.levels[code])]
    values = [coded.levels[code] for code in codes]
    if column.types is None:
        if isinstance(raw, Times):
            values = [time.astype(f"{time.dtype.kind}8[us]").item() for time in values]
        keyed = [value_key(as_plain(value)) for value in values]
    elif isinstance(raw, Times):
        keyed = [time_key(time, raw.zoned) for time in values]
    else:
        keyed = list(map(value_key, values))
    return Levels(coded, codes, [key for key, _ in keyed], [kind for _, kind in keyed])


def count_categories(levels: Levels, selected: bool) -> CategoryCounts:
    coded = levels.coded
    sizes = np.bincount(coded.codes.astype(np.intp) + 1)[1:][levels.codes].tolist()
    rows: dict[Plain, int] = dict.fromkeys(levels.keys, 0)
    for key, size in zip(levels.keys, sizes, strict=True):
        rows[key] += size
    types, order = set(levels.types), None
    if coded.ordered:
        keyed = dict(value_key(level) for level in coded.levels if not is_missing(level))
        types, order = types.union(keyed.values()), list(keyed)
    return CategoryCounts(rows, types, order, selected or coded.is_category_type)


def merged_counts(parts: Sequence[CategoryCounts]) -> CategoryCounts:
    """The counts of a column that comes in parts."""
    rows: Counter[Plain] = Counter()
    for part in parts:
        rows.update(part.rows)
    orders = [part.order for part in parts if part.order is not None]
    return CategoryCounts(
        rows,
        set().union(*(part.types for part in parts)),
        merged_order(orders) if orders else None,
        any(part.declared for part in parts),
    )


def with_categories(column: Column, counts: CategoryCounts) -> Column:
    """Adds the categories to keep. Those known already, in a warm start, keep their codes."""
    is_first_fit = column.types == []
    if is_first_fit:
        if not counts.declared and counts.types == {"text"}:
            refuse_mistyped_text(counts.rows)  # type: ignore[arg-type]
        is_ordered = counts.order is not None
        column = replace(
            column, types=sorted(counts.types), ordered=is_ordered, by_order=is_ordered
        )
    if column.ordered:
        new = _new_in_order(column, counts)
    elif column.by_order:
        # A new category has no place in an order that earlier trees have split.
        new = []
    else:
        new = _new_unordered(column, counts)
    categories, limit = column.categories + new, LIMITS["categories"]
    if len(categories) > limit:
        raise ValueError(f"it has {len(categories)} categories, and the limit is {limit}")
    by_order = column.by_order or (is_first_fit and len(categories) > FEW_LEVELS)
    return replace(column, categories=categories, by_order=by_order)


def _new_in_order(column: Column, counts: CategoryCounts) -> list[Plain]:
    known = column.code_of
    declared = counts.order or []
    for category in counts.rows.keys() - known.keys() - set(declared):
        raise ValueError(f"it is ordered, and {category!r} has no place in its order")
    positions = [known.get(category, len(known)) for category in declared]
    if positions != sorted(positions):
        raise ValueError(
            "its order is not that of the first fit. A warm start can add levels only after the "
            "last, so declare them all in the first fit"
        )
    return [category for category in declared if category not in known]


def _new_unordered(column: Column, counts: CategoryCounts) -> list[Plain]:
    """Sorted, so that no library's own order matters."""
    known = column.code_of
    new = [category for category in counts.rows if category not in known]
    if len(known) + len(new) > FEW_LEVELS:
        new = [category for category in new if counts.rows[category] > 1]
    return sorted(new, key=lambda category: (isinstance(category, str), category))


def category_codes(levels: Levels, column: Column) -> Array:
    """Each row's position in `column.categories`; NaN if its value is missing or unknown."""
    code_of, coded = column.code_of, levels.coded
    # One entry more than there are levels, for the code -1.
    table = np.full(len(coded.levels) + 1, np.nan)
    table[levels.codes] = [code_of.get(key, np.nan) for key in levels.keys]
    unknown = np.flatnonzero(np.isnan(table[levels.codes])).tolist()
    if column.types is None:
        _check_text_or_numbers(levels, column)
    elif unknown and column.categories:
        forms = _other_forms(column, [levels.keys[at] for at in unknown])
        for at in unknown:
            table[levels.codes[at]] = forms.get(levels.keys[at], np.nan)
            if levels.types[at] not in column.types:
                raise _unlike(coded.levels[levels.codes[at]], column)
        if column.ordered and coded.ordered:
            table[:-1] = np.where(np.isnan(table[:-1]), _between(coded, column), table[:-1])
    narrow = table.astype(np.float32)
    codes: Array = (narrow if np.array_equal(narrow, table, equal_nan=True) else table)[coded.codes]
    return codes


def _check_text_or_numbers(levels: Levels, column: Column) -> None:
    holds_text = {kind == "text" for kind in levels.types}
    if holds_text and column.holds_text and holds_text.isdisjoint(column.holds_text):
        raise _unlike(levels.keys[0], column)


def _unlike(value: object, column: Column) -> TypeError:
    # Such a value equals no category, so it would silently count as unseen.
    held = f" ({' and '.join(column.types)})" if column.types else ""
    return TypeError(
        f"it holds values such as {value!r}, but its categories in training were such as "
        f"{column.categories[0]!r}{held}"
    )


def _other_forms(column: Column, keys: list[Plain]) -> dict[Plain, int]:
    """The codes of keys that are categories in another form: 10 for "10", or 0.1 as float32."""
    code_of, found = column.code_of, {}
    if {"number", "text"}.issubset(column.types or ()):
        code_of_text = {_spelled(category): code for category, code in code_of.items()}
        found = {key: code_of_text[text] for key in keys if (text := _spelled(key)) in code_of_text}
    if fractions := list(filter(_is_fraction, keys)):
        with np.errstate(over="ignore"):
            rounded = {
                float(np.float32(category)): category for category in filter(_is_fraction, code_of)
            }
            for key in fractions:
                single = float(np.float32(key))
                if single in rounded and single in (key, rounded[single]):
                    found[key] = code_of[rounded[single]]
    return found


def _is_fraction(key: Plain) -> bool:
    return isinstance(key, float) and not key.is_integer()


def _spelled(key: Plain) -> str:
    return str(int(key) if isinstance(key, float) and key.is_integer() else key)


def _between(coded: Coded, column: Column) -> Array:
    """A position for each of an ordered column's levels, between those of its known neighbours."""
    positions = np.array(
        [column.code_of.get(value_key(level)[0], np.nan) for level in coded.levels]
    )
    known = np.flatnonzero(~np.isnan(positions))
    if not len(known) or (np.diff(positions[known]) < 0).any():
        return positions
    between: Array = np.interp(np.arange(len(positions)), known, positions[known])
    between[list(map(is_missing, coded.levels))] = np.nan
    return between
