"""The estimators' parameter constraints, applied to the arguments of plain functions."""

from ._errors import UnusableError
from ._parameters import Constraint


def check_argument(name: str, value: object, constraint: Constraint) -> None:
    if not constraint.allows(value):
        raise UnusableError(f"{name} must be {constraint.wording}; got {value!r}.")
