"""The one writer of build outputs, and digests of build inputs."""

from __future__ import annotations

import fcntl
import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import STARTED

GENERATOR = Path(__file__).resolve().parents[1]
_CLOCK_LAG = 50_000_000  # nanoseconds by which a file's time may be behind the clock's


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def holds(path: Path, content: str | bytes) -> bool:
    return path.is_file() and path.read_bytes() == _encoded(content)


def write(path: Path, content: str | bytes) -> bool:
    """Replaces the file at once, or leaves it alone if it is unchanged. Returns whether it wrote.

    A process that has the old library loaded keeps the old file.
    """
    if holds(path, content):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(_encoded(content))
    os.replace(partial, path)
    return True


def remove_others(folder: Path, keep: Collection[Path]) -> None:
    for path in folder.glob("*"):
        if path.is_file() and path not in keep:
            path.unlink()


def digest(parts: Iterable[str | bytes]) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part) if isinstance(part, str) else part
        hasher.update(f"{len(data)}:".encode() + data)
    return hasher.hexdigest()


def checksum(file: Path | bytes) -> str:
    return hashlib.sha256(file.read_bytes() if isinstance(file, Path) else file).hexdigest()


def files_under(folder: Path, *suffixes: str) -> list[Path]:
    found = (path for path in folder.rglob("*") if not path.name.startswith(".") and path.is_file())
    return sorted(path for path in found if not suffixes or path.suffix in suffixes)


def digest_files(paths: Iterable[Path]) -> str:
    return digest(part for path in paths for part in (path.name, path.read_bytes()))


def generator_files() -> list[Path]:
    return files_under(GENERATOR, ".py", ".j2")


def changed_since_start(paths: Iterable[Path]) -> bool:
    """Whether this process may have read one of these before its last change."""
    for path in paths:
        with suppress(OSError):
            if path.stat().st_ctime_ns > STARTED - _CLOCK_LAG:
                return True
    return False


_lock_files: set[int] = set()  # the descriptors that are open


def _drop_inherited_locks() -> None:
    """A child shares its parent's locks, and would keep them if the parent were killed."""
    if _lock_files:
        with open(os.devnull, "rb") as nothing:
            for descriptor in _lock_files:  # each stays open, for its owner to close
                os.dup2(nothing.fileno(), descriptor, inheritable=False)


os.register_at_fork(after_in_child=_drop_inherited_locks)


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[None]:
    """Makes builds of one folder take turns. The lock goes with the process that held it.

    Without `wait`, a lock that is held raises `BlockingIOError`.
    """
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / "lock", "w") as lock:
            _lock_files.add(lock.fileno())
            try:
                fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock.fileno()).st_nlink:  # else the last holder deleted the folder
                    yield
                    return
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)
                _lock_files.discard(lock.fileno())
