"""`save` and `load`."""

import io
import os
from pathlib import Path
from typing import IO, Any

from .._errors import UnusableError
from .._fitted import Fitted
from .._types import File
from . import container
from .atomic import replacing
from .document import decode, encode
from .estimators import savable_kinds
from .streams import filling
from .version import FORMAT_VERSION


def save(estimator: Any, path: File) -> None:
    _check_file(path, "save", "write")
    name = estimator._fitted.owner
    document, chunks = encode(estimator, savable_kinds(FORMAT_VERSION))
    if len(document) > container.LARGEST_DOCUMENT:
        raise UnusableError(
            f"This {name} cannot be saved: its labels, categories and parameters take "
            f"{len(document)} bytes, and the limit is {container.LARGEST_DOCUMENT}. "
            "Use pickle for this model."
        )
    with replacing(path) if isinstance(path, (str, os.PathLike)) else filling(path) as file:
        container.write(file, document, chunks)


def load(path: File) -> Any:
    """Read a model that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str, path or seekable binary file

    Returns
    -------
    estimator
        Fitted, of the class and with the parameters that it was saved with.

    Raises
    ------
    ValueError
        If the file is not a model, or is truncated, altered or of a newer format.
    """
    if isinstance(path, (str, os.PathLike)):
        with Path(path).open("rb") as file:
            return _read(file, repr(os.fspath(path)))
    _check_file(path, "load", "seek")
    return _read(path, "the file")


def _check_file(path: object, action: str, method: str) -> None:
    is_binary_file = hasattr(path, method) and not isinstance(path, io.TextIOBase)
    if not (is_binary_file or isinstance(path, (str, os.PathLike))):
        raise TypeError(f"{action} takes a path or a binary file; got a {type(path).__name__}.")


def _read(file: IO[bytes], name: str) -> Any:
    try:
        version, document, data = container.read(file)
        estimator = decode(document, data, savable_kinds(version))
    except ImportError, MemoryError:
        raise
    except ValueError as error:
        raise ValueError(f"Cannot load {name}. {error}") from error
    # Damage can trip zipfile, json or any constructor, each with errors of its own.
    except Exception as error:
        raise ValueError(f"Cannot load {name}. It is damaged: {error!r}.") from error
    if not isinstance(getattr(estimator, "_fitted", None), Fitted):
        raise ValueError(f"Cannot load {name}. It holds no fitted model.")
    return estimator
