"""Where the cache is, and what keeps it within its size.

Its items are the homes of packs in `packs/`, the YAML of fused functions in `fused/`, and the
images in `cuda/`. An item's time of modification is that of its last use.
"""

from __future__ import annotations

import contextlib
import errno
import importlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

ORIGIN = "origin"
_ITEM_NAME = re.compile(r"(.*-)?[0-9a-f]{20}")  # each ends in a digest
_DEFAULT_MEGABYTES = 1000
_IN_USE_FOR = 60  # seconds, in which a process that has found an item goes on to load it
_GROWTH_BETWEEN_SURVEYS = 0.02  # of the limit, since a survey visits every file
_growth: dict[Path, int] = {}  # what this process has added to each cache since its last survey


def root() -> Path:
    if chosen := os.environ.get("PYOPS_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    try:
        caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    except RuntimeError:
        advice = "there is no home folder for the cache; PYOPS_CACHE_DIR chooses another"
        raise FileNotFoundError(errno.ENOENT, advice) from None
    return Path(caches).absolute() / "pyops"


def create() -> None:
    root().mkdir(mode=0o700, parents=True, exist_ok=True)


@contextlib.contextmanager
def explaining_failures() -> Iterator[None]:
    folder = root()
    try:
        yield
    except OSError as error:
        advice = f"pyops builds in {folder}; PYOPS_CACHE_DIR chooses another folder"
        if error.strerror is None:
            error.add_note(advice)
        else:
            error.strerror += f" ({advice})"
        raise


def mark_used(item: Path) -> None:
    with contextlib.suppress(OSError):  # a read-only cache still serves what it has
        os.utime(item)


def _limit() -> float:
    text = os.environ.get("PYOPS_CACHE_SIZE") or str(_DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise ValueError(f"PYOPS_CACHE_SIZE must be a whole number of megabytes, not {text!r}")
    return int(text) * 1e6


def _items(*kinds: str) -> list[Path]:
    """PYOPS_CACHE_DIR may name a folder with other things in it, and those are never removed."""
    paths = (path for kind in kinds for path in root().glob(f"{kind}/*"))
    return [path for path in paths if _ITEM_NAME.fullmatch(path.name)]


def _size(item: Path) -> int:
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(item) for name in names]
    size = 0
    for path in paths or [str(item)]:
        with contextlib.suppress(OSError):  # another process may be removing it
            size += os.lstat(path).st_size
    return size


def _remove(item: Path) -> None:
    """Raises `BlockingIOError` while a build holds it."""
    if not item.is_dir():
        return item.unlink()
    with importlib.import_module("pyops.codegen._build.files").locked(item, wait=False):
        # A waiting build makes the folder again as soon as the lock has gone, so that goes last.
        for part in sorted(item.iterdir(), key=lambda path: path.name == "lock"):
            (shutil.rmtree if part.is_dir() else os.unlink)(part)
        item.rmdir()


def remove_deleted_packs() -> None:
    for home in _items("packs"):
        with contextlib.suppress(OSError):
            if not Path(os.fsdecode((home / ORIGIN).read_bytes())).exists():
                _remove(home)


def make_room(added: Path) -> None:
    """Removes the items that were used longest ago, until the cache is within its size."""
    folder, limit = root(), _limit()
    growth = _growth[folder] = _growth.get(folder, int(limit)) + _size(added)
    if growth < limit * _GROWTH_BETWEEN_SURVEYS:
        return
    _growth[folder] = 0
    items = []
    for item in _items("packs", "fused", "cuda"):
        with contextlib.suppress(OSError):
            items.append((item.stat().st_mtime, _size(item), item))
    excess = sum(size for _, size, _ in items) - limit
    for used, size, item in sorted(items):
        if excess <= 0 or used > time.time() - _IN_USE_FOR:
            return
        with contextlib.suppress(OSError):
            _remove(item)
            excess -= size
