"""The error for a parameter or an input that cannot be used, and warnings."""

import inspect
import warnings


class UnusableError(ValueError, TypeError):
    """Both a ValueError and a TypeError, as scikit-learn's users catch either for these causes."""


def warn_user(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns in the name of the nearest caller outside rboost."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("rboost."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
