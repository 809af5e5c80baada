"""The error for a parameter or an input that cannot be used, and warnings."""

import os
import warnings
from pathlib import Path

_PACKAGE = f"{Path(__file__).parent}{os.sep}"


class UnusableError(ValueError, TypeError):
    """Both a ValueError and a TypeError, as scikit-learn's users catch either for these causes."""


def warn_user(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Warns in the name of the nearest caller outside rboost."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE,))
