"""Replacing a file, so that its path never holds a part of one."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterator


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives a new file beside the path, which takes its place once it is on the disk."""
    if os.path.basename(path) in ("", os.curdir):  # `realpath` would make a file's name of it
        raise IsADirectoryError(errno.EISDIR, "Not the name of a file", os.fspath(path))
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    draft = os.path.join(folder, f".pyops-{os.urandom(8).hex()}.partial")
    try:
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o666))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        # The library may replace the draft with a file that only its owner can read.
        mode = stat.S_IMODE(os.stat(target if os.path.exists(target) else draft).st_mode)
        yield draft
        os.chmod(draft, mode)
        _flush(draft)
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise
    with contextlib.suppress(OSError):  # not every file system can flush a folder
        _flush(folder)


def _flush(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
