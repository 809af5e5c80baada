"""Saving to open files, and over files that exist."""

import bz2
import errno
import gzip
import io
import lzma
import os
import stat
import struct
import sys
import tempfile
from pathlib import Path

import pytest
import rboost
from isolation import run_isolated
from model_kinds import fitted

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")
root_only = pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs root")
OPENERS = [open, gzip.open, bz2.open, lzma.open]


@pytest.fixture
def path(tmp_path):
    """A file that holds a small tree."""
    fitted("tree_regressor").save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("mode", ["wb", "ab", "xb"])
@pytest.mark.parametrize("opener", OPENERS)
def test_an_empty_file_gets_the_same_bytes_as_a_path(opener, mode, path):
    other = path.with_name("other")
    with opener(other, mode) as file:
        fitted("tree_regressor").save(file)
    with opener(other, "rb") as file:
        assert file.read() == path.read_bytes()
        assert rboost.load(file).get_n_leaves() == fitted("tree_regressor").get_n_leaves()


@pytest.mark.parametrize("opener", OPENERS)
def test_appending_to_other_data_is_refused(opener, tmp_path):
    with opener(tmp_path / "log", "wb") as file:
        file.write(b"earlier")
    with opener(tmp_path / "log", "ab") as file, pytest.raises(ValueError, match="already holds"):
        fitted("tree").save(file)
    with opener(tmp_path / "log", "rb") as file:
        assert file.read() == b"earlier"


def test_appending_is_refused_wherever_the_position_is(path):
    before = path.read_bytes()
    with path.open("a+b") as file:
        file.seek(0)
        with pytest.raises(ValueError, match="already holds"):
            fitted("tree").save(file)
    assert path.read_bytes() == before


def test_nothing_is_left_of_a_longer_content(path):
    file = io.BytesIO(bytes(10**6))
    fitted("tree_regressor").save(file)
    assert file.getvalue() == path.read_bytes()


def test_a_stream_that_takes_a_little_at_a_time(path):
    class Trickle:
        taken = b""

        def write(self, block):
            self.taken += block[:100]
            return len(block[:100])

    fitted("tree_regressor").save(stream := Trickle())
    assert stream.taken == path.read_bytes()


def test_a_read_only_file_is_refused(path):
    before = path.read_bytes()
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        fitted("tree").save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def access(path):
    status = path.stat()
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


@root_only
def test_root_keeps_the_owner(path):
    os.chown(path, 1234, 5678)
    path.chmod(0o640)
    fitted("tree").save(path)
    assert access(path) == (1234, 5678, 0o640)
    assert type(rboost.load(path)) is rboost.DecisionTreeClassifier


def save_as_another_user(folder):
    model = fitted("tree")
    for name, owner, group, mode in (
        ("team", 1, 5678, 0o660),
        ("other_group", 1234, 1, 0o640),
        ("theirs", 1, 1, 0o644),
    ):
        model.save(folder / name)
        os.chown(folder / name, owner, group)
        (folder / name).chmod(mode)
    os.setgroups([5678])
    os.setegid(1234)
    os.seteuid(1234)
    model.save(folder / "team")
    model.save(folder / "other_group")
    with pytest.raises(PermissionError, match="read-only"):
        model.save(folder / "theirs")
    os.seteuid(0)


@root_only
def test_another_user_keeps_the_group_or_closes_the_file_to_it():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        run_isolated(save_as_another_user, folder)
        assert access(folder / "team") == (1234, 5678, 0o660)
        assert access(folder / "other_group") == (1234, 1234, 0o600)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's access lists")
def test_the_access_list_is_kept(path):
    # Version 2, then the tag, rights and id of: the owner, user 1234, the group, the mask, others.
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", rights)
    except OSError:
        pytest.skip("the file system has no access lists")
    fitted("tree").save(path)
    assert os.getxattr(path, "system.posix_acl_access") == rights


@posix_only
def test_the_file_is_synced_before_the_rename_and_the_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "model", []
    monkeypatch.setattr(
        os, "fsync", lambda own: synced.append((os.fstat(own).st_ino, path.exists()))
    )
    fitted("tree").save(path)
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


@pytest.mark.parametrize("n_refusals", [2, 3])
def test_a_file_that_is_held_open_is_waited_for(n_refusals, path, monkeypatch):
    before, replace, refusals = path.read_bytes(), Path.replace, list(range(n_refusals))

    def as_on_windows(draft, target):
        if refusals:
            refusals.pop()
            raise PermissionError(errno.EACCES, "Access is denied", str(draft))
        return replace(draft, target)

    monkeypatch.setattr("rboost._files.atomic._PAUSES", (0, 0))
    monkeypatch.setattr(Path, "replace", as_on_windows)
    if n_refusals == 2:
        fitted("tree").save(path)
        assert type(rboost.load(path)) is rboost.DecisionTreeClassifier
    else:
        with pytest.raises(PermissionError, match="model'"):
            fitted("tree").save(path)
        assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
