"""Replacing a file, so that its path never holds a part of one."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import stat
import time
import zlib
from collections.abc import Iterator

_PREFIX, _SUFFIX = ".pyops-", ".partial"
# Some network file systems show no other host's locks, so its drafts are judged by their age too.
_ABANDONED_AFTER = 3600  # seconds
_MANY_FILES = 1000
_crowded: set[str] = set()  # folders that are cleared only once, as listing them is slow


def _own_prefix() -> str:
    return f"{_PREFIX}{zlib.crc32(os.fsencode(os.uname().nodename)):08x}-"


def _remove_abandoned_drafts(folder: str) -> None:
    """A writer holds the lock of its draft, so a draft that can be locked has lost its writer."""
    if folder in _crowded:
        return
    names = os.listdir(folder)
    if len(names) > _MANY_FILES:
        _crowded.add(folder)
    for name in names:
        if name.startswith(_PREFIX) and name.endswith(_SUFFIX):
            path = os.path.join(folder, name)
            with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
                descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                stack.callback(os.close, descriptor)
                age = time.time() - os.fstat(descriptor).st_mtime
                if name.startswith(_own_prefix()) or age > _ABANDONED_AFTER:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    os.unlink(path)


def _locked_draft(folder: str, mode: int) -> tuple[str, int]:
    """The path of a new file, and the descriptor that holds its lock."""
    while True:
        draft = os.path.join(folder, f"{_own_prefix()}{os.urandom(8).hex()}{_SUFFIX}")
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with contextlib.suppress(OSError):  # where there are no locks, nobody removes drafts
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if os.path.exists(draft):  # else another writer removed it before it was locked
            return draft, descriptor
        os.close(descriptor)


def _mode_to_keep(target: str) -> int | None:
    """A rename needs no permission to write the file, so that is checked here, for root too."""
    if not os.path.exists(target):
        return None
    mode = stat.S_IMODE(os.stat(target).st_mode)
    if not (mode & 0o222 and os.access(target, os.W_OK, effective_ids=True)):
        raise PermissionError(errno.EACCES, "The file is read-only")
    return mode


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives a new file beside the path, which takes its place once it is on the disk."""
    if os.path.basename(path) in ("", os.curdir):  # `realpath` would make a file's name of it
        raise IsADirectoryError(errno.EISDIR, "Not the name of a file", os.fspath(path))
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    with contextlib.suppress(OSError):
        _remove_abandoned_drafts(folder)
    try:
        mode = _mode_to_keep(target)
        draft, descriptor = _locked_draft(folder, 0o666 if mode is None else 0o600)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        yield draft
        os.fsync(descriptor)
        if mode is not None:
            os.chmod(draft, mode)
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError) and error.errno and error.filename in (None, draft):
            error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):  # closing would leave the lock to a forked child
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
    with contextlib.suppress(OSError):  # not every file system can flush a folder
        _flush(folder)


def _flush(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
