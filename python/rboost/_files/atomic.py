"""Replacing a file in one step."""

import errno
import os
import secrets
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

# Windows replaces no file that is open, and readers and virus scanners open them for a moment.
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0) if sys.platform == "win32" else ()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A new file, which takes the place of `path` only once all of it is on the disk."""
    # Renaming onto a link would replace the link, and leave the file behind it stale.
    target = Path(path).resolve()
    old = _replaceable(target, path)
    draft = target.with_name(f".rboost-{secrets.token_hex(8)}.tmp")
    # No one else may open the draft before it has the old file's permissions.
    mode = 0o666 if old is None else 0o600
    with _naming(path):
        file = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    try:
        with file:
            if old is not None:
                _copy_access(target, old, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
        with _naming(path):
            _rename(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(target.parent)


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Makes errors name the user's path, not the draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replaceable(target: Path, path: str | os.PathLike[str]) -> os.stat_result | None:
    """The status of the file that is there, if any. A rename alone would ignore its permissions."""
    if not target.exists():
        return None
    old = target.stat()
    if not stat.S_ISREG(old.st_mode):
        raise OSError(f"Cannot save to {os.fspath(path)!r}, which is not a regular file.")
    may_write = os.access(target, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
    # Root may write any file, but one that no one else may write was protected on purpose.
    if not (may_write and old.st_mode & 0o222):
        raise PermissionError(errno.EACCES, "Cannot save over a read-only file", os.fspath(path))
    return old


def _copy_access(source: Path, old: os.stat_result, draft: int) -> None:
    """Gives the draft the old file's owner, group and permissions, as far as this user may."""
    if sys.platform == "win32":
        # There a new file takes its access list from the folder.
        return
    # Apart, since a user who cannot give a file away may still choose its group.
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.fchown(draft, owner, group)
    if sys.platform == "linux":
        with suppress(OSError):
            access_list = "system.posix_acl_access"
            os.setxattr(draft, access_list, os.getxattr(source, access_list))
    mode = stat.S_IMODE(old.st_mode)
    if os.fstat(draft).st_gid != old.st_gid:
        # Another group gets only what everyone had.
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    os.fchmod(draft, mode)


def _rename(draft: Path, target: Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


def _sync_folder(folder: Path) -> None:
    """Makes a rename survive a power cut."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        # Windows opens no folder, and other systems none that the user may only write to.
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EBADF):
            raise
    finally:
        os.close(descriptor)
