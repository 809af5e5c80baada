"""The outside of a model file: an uncompressed zip with a version and checksums."""

import json
import os
import zipfile
from collections.abc import Sequence
from typing import IO

from .._core import __version__
from .version import FORMAT_VERSION, check_format_version

_DOCUMENT, _ARRAYS, _MANIFEST = "rboost/model.json", "rboost/arrays.bin", "rboost/format.json"

# Parsed JSON takes many times its size in memory, so it is limited, unlike the arrays.
LARGEST_DOCUMENT = 2**28
_LARGEST_MANIFEST = 2**16
# Up to here, one copy costs less than many writes.
_SMALL = 2**18

_ENTRY_MARK, _NAME_OFFSET = b"PK\x03\x04", 30
_END_MARK, _END_SIZE = b"PK\x05\x06", 22


def write(file: IO[bytes], document: bytes, chunks: Sequence[bytes | memoryview]) -> None:
    """Writes the JSON `document`, and the `chunks` end to end as its arrays."""
    with zipfile.ZipFile(file, "w") as archive:
        _add(archive, _DOCUMENT, [document])
        _add(archive, _ARRAYS, chunks)
        manifest = {
            "version": FORMAT_VERSION,
            "written_by": __version__,
            "crc32": {entry.filename: entry.CRC for entry in archive.infolist()},
        }
        _add(archive, _MANIFEST, [json.dumps(manifest).encode()])


def _add(archive: zipfile.ZipFile, name: str, chunks: Sequence[bytes | memoryview]) -> None:
    # A bare ZipInfo has a fixed date, so that equal models give equal files.
    entry = zipfile.ZipInfo(name)
    entry.file_size = sum(map(len, chunks))
    with archive.open(entry, "w") as member:
        for chunk in chunks if entry.file_size > _SMALL else [b"".join(chunks)]:
            member.write(chunk)


def read(file: IO[bytes]) -> tuple[int, bytes, bytes]:
    """The version, the document and the arrays' bytes. Allocates no more than the file's size."""
    size = _check_both_ends(file)
    with zipfile.ZipFile(file) as archive:
        manifest = json.loads(_member(archive, _MANIFEST, min(size, _LARGEST_MANIFEST)))
        check_format_version(manifest["version"], manifest["written_by"])
        # zipfile checks each member against the zip's own CRC, which a zip tool would renew.
        for name in (_DOCUMENT, _ARRAYS):
            if manifest["crc32"][name] != archive.getinfo(name).CRC:
                raise ValueError(f"It was altered: {name} does not match its checksum.")
        document = _member(archive, _DOCUMENT, min(size, LARGEST_DOCUMENT))
        return manifest["version"], document, _member(archive, _ARRAYS, size)


def _check_both_ends(file: IO[bytes]) -> int:
    """Tells other files from truncated ones, and returns the size."""
    file.seek(0)
    start = file.read(_NAME_OFFSET + len("rboost/"))
    if not start.startswith(_ENTRY_MARK) or start[_NAME_OFFSET:] != b"rboost/":
        raise ValueError("It is not an rboost model file, as written by `save`.")
    size = file.seek(0, os.SEEK_END)
    file.seek(size - _END_SIZE)
    if file.read(len(_END_MARK)) != _END_MARK:
        raise ValueError("It is truncated, or has bytes after its end.")
    return size


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type != zipfile.ZIP_STORED or entry.compress_size != entry.file_size:
        raise ValueError(f"It was altered: {name} is compressed.")
    if entry.file_size > limit:
        raise ValueError(f"{name} is oversized: {entry.file_size} bytes, with a limit of {limit}.")
    return archive.read(entry)
