"""Tells numbers and dates that were left as text from categories and codes.

As categories they would lose their order, and nearly every new value would count as unseen.
"""

import re
from collections.abc import Callable, Mapping

# With more distinct values than this, a few strays among them are taken for mistakes.
_MANY_VALUES = 16
_MOST_STRAYS = 3
_MOST_PLACEHOLDERS = 8
_SHORTEST_CODE = 5

_PLACEHOLDER = re.compile(
    r"\W*(|_+|n\W?[ad]|na[nt]|null|none|nil|missing|unknown|unk|undefined|not \w+|no data|"
    r"tb[ad]|err(or)?|inf(inity)?|n|div/0|value|ref|num)\W*",
    re.IGNORECASE,
)
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_FORMATTED_NUMBER = re.compile(
    r"\s*[<>]?=?\s*[-+\N{MINUS SIGN}]?[$€£¥]?\s?[-+]?"
    r"(\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+,\d+|\d+([.,]\d+)?)\s?[%$€£¥]?\s*"
)
_FRACTION = re.compile(r"\.\d")
_LEADING_ZERO = re.compile(r"0\d")

_YEAR, _MONTH, _DAY = r"(1[6-9]|2[01])\d\d", r"(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])"
_MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = rf"({_DAY}[-/.]{_MONTH}|{_MONTH}[-/.]{_DAY})"
_CLOCK = r"([01]?\d|2[0-4]):[0-5]\d(:[0-6]\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|gmt|[-+][\d:]{2,5}))?"
_DATE = re.compile(
    rf"\s*([a-z]{{3,9}},? )?({_YEAR}[-/.]{_MONTH}[-/.]{_DAY}|{_DAY_AND_MONTH}[-/.]{_YEAR}"
    rf"|({_DAY}/{_MONTH}|{_MONTH}/{_DAY})/\d\d|{_DAY}[- ]?{_MONTH_NAME}[- ]?({_YEAR}|\d\d)"
    rf"|{_MONTH_NAME} {_DAY},? {_YEAR})((t|,? ){_CLOCK})?\s*",
    re.IGNORECASE,
)
# A few of these are as likely to be names: of a shift, or of a season.
_MONTH_OR_CLOCK = re.compile(
    rf"\s*({_YEAR}[-/](0[1-9]|1[0-2])|{_MONTH_NAME}[- ]{_YEAR}|{_CLOCK})\s*", re.IGNORECASE
)

_OR_KEEP = "If it does hold categories, give it a category type or list it in categorical_features"


def refuse_mistyped_text(rows: Mapping[str, int]) -> None:
    """Raises if a column of text, given as the rows of each value, is one of numbers or dates."""
    _refuse_numbers(rows)
    for pattern, fewest in ((_DATE, 2), (_MONTH_OR_CLOCK, _MANY_VALUES + 1)):
        dates, _, strays = _sort_out(rows, pattern.fullmatch)
        if len(dates) >= (_MANY_VALUES + 1 if strays else fewest):
            raise ValueError(
                f"it holds dates or times as text, such as {min(dates)!r}. Convert it, as with "
                f"pandas.to_datetime or read_csv's parse_dates. {_OR_KEEP}"
            )


def _refuse_numbers(rows: Mapping[str, int]) -> None:
    numerals, placeholders, strays = _sort_out(
        rows, lambda text: _PLAIN_NUMBER.fullmatch(text) or _FORMATTED_NUMBER.fullmatch(text)
    )
    if len(numerals) < 2 or _are_codes(numerals, rows):
        return
    are_many, has_fractions = len(numerals) > _MANY_VALUES, any(map(_FRACTION.search, numerals))
    formatted = [text for text in numerals if not _PLAIN_NUMBER.fullmatch(text)]
    # Among whole numbers, "12b" or "A4" is one more code.
    has_codes = not has_fractions and any(map(str.isdigit, "".join(strays)))
    if (strays or formatted) and (has_codes or not are_many):
        return
    if odd := placeholders or strays or formatted:
        raise ValueError(
            f"it holds numbers as text, because of {min(odd)!r}. Convert it to numbers; for a "
            f"mark of missing values, use read_csv's na_values or pandas.to_numeric's "
            f"errors='coerce'. {_OR_KEEP}"
        )
    if are_many and has_fractions and 2 * len(numerals) > sum(rows.values()):
        raise ValueError(
            f"it holds numbers as text, such as {min(numerals)!r}. Convert it, as with "
            f"pandas.to_numeric. {_OR_KEEP}"
        )


def _sort_out(
    rows: Mapping[str, int], matches: Callable[[str], object]
) -> tuple[list[str], list[str], list[str]]:
    """The values that match, the placeholders and the strays; nothing if too many do not match."""
    matching, placeholders, strays = [], [], []
    for text in rows:
        if matches(text):
            matching.append(text)
            continue
        if _PLACEHOLDER.fullmatch(text):
            placeholders.append(text)
        else:
            strays.append(text)
        if len(strays) > _MOST_STRAYS or len(placeholders) > _MOST_PLACEHOLDERS:
            return [], [], []
    return matching, placeholders, strays


def _are_codes(numerals: list[str], rows: Mapping[str, int]) -> bool:
    """Whether they look like postcodes: padded with zeros, or all of one length and recurring."""
    if any(map(_LEADING_ZERO.match, numerals)):
        return True
    length = len(numerals[0])
    return (
        length >= _SHORTEST_CODE
        and all(text.isdigit() and len(text) == length for text in numerals)
        and 2 * len(numerals) <= sum(rows.values())
        # Amounts recur too, if they are round.
        and not all(text.endswith("0") for text in numerals)
    )
