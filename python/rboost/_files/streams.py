"""Writing to a file that the user has opened."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_BLOCK = 2**20


@contextmanager
def filling(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """A buffer whose bytes become the whole content of `file`.

    A zip is written by seeking back, which compressed files refuse and appending ones ignore.
    """
    if _follows_data(file):
        raise ValueError(
            "Cannot save after the data that this file already holds, since the model could not "
            "be loaded from there. Open the file with mode 'wb', or pass its path."
        )
    buffer = io.BytesIO()
    yield buffer
    rest = buffer.getbuffer()
    while rest:
        block = bytes(rest[:_BLOCK])
        # An unbuffered file may take only a part, and some writers return nothing.
        rest = rest[file.write(block) or len(block) :]
    if hasattr(file, "flush"):
        file.flush()
    # The end of a longer, earlier content would spoil the file. Streams have none.
    with suppress(AttributeError, OSError, NotImplementedError):
        file.truncate()


def _follows_data(file: IO[bytes]) -> bool:
    with suppress(AttributeError, OSError, NotImplementedError):
        if file.tell():
            return True
        # Appending ignores the position, and a compressor counts only its own bytes.
        return os.fstat(file.fileno()).st_size > 0 and _appends(file)
    return False


def _appends(file: IO[bytes]) -> bool:
    if sys.platform == "win32":
        return "a" in str(file.mode) or os.lseek(file.fileno(), 0, os.SEEK_CUR) > 0
    import fcntl

    return bool(fcntl.fcntl(file.fileno(), fcntl.F_GETFL) & os.O_APPEND)
