"""Constraints on the estimators' parameters, checked at the start of a fit."""

import functools
import inspect
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from ._errors import UnusableError


@dataclass(frozen=True)
class Constraint:
    """The values that a parameter may take. `a | b` allows those of either."""

    allows: Callable[[Any], bool]
    wording: str

    def __or__(self, other: Constraint) -> Constraint:
        return Constraint(
            lambda value: self.allows(value) or other.allows(value),
            f"{self.wording} or {other.wording}",
        )

    def check(self, value: object, name: str, owner: object) -> None:
        if not self.allows(value):
            raise UnusableError(
                f"The {name!r} parameter of {type(owner).__name__} must be {self.wording}; "
                f"got {value!r}."
            )


@functools.lru_cache
def parameter_names(kind: type) -> tuple[str, ...]:
    """Those of a class's constructor."""
    return tuple(inspect.signature(kind).parameters)


def parameter_defaults(kind: type) -> dict[str, Any]:
    """The defaults of a class's constructor, by the names of the parameters that have one."""
    parameters = inspect.signature(kind).parameters.items()
    return {name: entry.default for name, entry in parameters if entry.default is not entry.empty}


def is_integer(value: object) -> bool:
    return isinstance(value, (int, Integral))


def integer(low: int) -> Constraint:
    return Constraint(lambda value: is_integer(value) and value >= low, f"an integer from {low} up")


type Brackets = Literal["[]", "[)", "(]", "()"]


def number(low: float, high: float = math.inf, brackets: Brackets = "[)") -> Constraint:
    """A real number in an interval; a square bracket includes its end."""

    def allows(value: Any) -> bool:
        is_number: bool = isinstance(value, (float, int, Real))
        if not is_number or (type(value) is int and abs(value) > sys.float_info.max):
            return False
        return bool(
            low < value < high
            or (value == low and brackets[0] == "[")
            or (value == high and brackets[1] == "]")
        )

    return Constraint(allows, f"a number in {brackets[0]}{low}, {high}{brackets[1]}")


def fraction(brackets: Brackets = "(]", high: float = 1.0) -> Constraint:
    """A fraction, for parameters that read an integer as a count."""
    interval = number(0.0, high, brackets)
    return Constraint(
        lambda value: not is_integer(value) and interval.allows(value),
        interval.wording.replace("number", "float"),
    )


def one_of(*options: str) -> Constraint:
    return Constraint(
        lambda value: isinstance(value, str) and value in options,
        " or ".join(map(repr, options)),
    )


def instance_of(*types: type) -> Constraint:
    return Constraint(
        lambda value: isinstance(value, types),
        " or ".join(f"a {kind.__name__}" for kind in types),
    )


def has_methods(*names: str) -> Constraint:
    return Constraint(
        lambda value: (
            not isinstance(value, type)
            and all(callable(getattr(value, name, None)) for name in names)
        ),
        f"an estimator with {' and '.join(names)}",
    )


NONE = Constraint(lambda value: value is None, "None")
BOOLEAN = Constraint(lambda value: isinstance(value, (bool, np.bool_)), "True or False")
CALLABLE = Constraint(lambda value: callable(value) and not isinstance(value, type), "a function")
ARRAY = Constraint(
    lambda value: isinstance(value, (list, tuple, range)) or np.ndim(value) == 1, "an array"
)
N_JOBS = NONE | Constraint(
    lambda value: is_integer(value) and 0 < abs(value) < 2**30,
    "an integer other than 0, in (-2**30, 2**30)",
)
VERBOSE = NONE | BOOLEAN | integer(0)
RANDOM_STATE = (
    NONE
    | Constraint(lambda value: is_integer(value) and 0 <= value < 2**32, "an integer in [0, 2**32)")
    | instance_of(np.random.RandomState, np.random.Generator)
)
CATEGORICAL_FEATURES = (
    NONE
    | one_of("from_dtype")
    | Constraint(ARRAY.allows, "an array of names, of indices or of booleans")
)
