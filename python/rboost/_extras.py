"""Libraries that only some features need."""

import importlib
from typing import Any


def import_extra(module: str, extra: str, feature: str) -> Any:
    """The module, or an ImportError that gives the command to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'{feature} needs {module}. In rboost\'s source folder, run: pip install ".[{extra}]"'
        ) from error
