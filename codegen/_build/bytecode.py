"""Byte-compiles generated Python. Its bytecode is checked by hash, because two builds can fall
within a timestamp's resolution."""

from __future__ import annotations

import py_compile
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from pathlib import Path

from . import files

_CHECKED_HASH = (0b11).to_bytes(4, "little")  # the flags in a .pyc file's header
_PROGRAM = """
import sys, py_compile as c
c.compile(*sys.argv[2:], False, int(sys.argv[1]), c.PycInvalidationMode.CHECKED_HASH, quiet=2)
"""


def _is_compiled(path: Path, text: str) -> bool:
    try:
        with open(cache_from_source(str(path)), "rb") as file:
            return file.read(16) == MAGIC_NUMBER + _CHECKED_HASH + source_hash(text.encode())
    except OSError:
        return False


def update(path: Path, text: str) -> None:
    if not _is_compiled(path, text):
        mode = py_compile.PycInvalidationMode.CHECKED_HASH
        py_compile.compile(str(path), doraise=True, invalidation_mode=mode)


@contextmanager
def compiling_meanwhile(path: Path, text: str, work: Path) -> Iterator[None]:
    """Another process makes the bytecode for the text that `path` is about to get. Python ignores
    it until then, and `update` makes it if that process fails."""
    if _is_compiled(path, text):
        yield
        return
    files.write(work / path.name, text)
    paths = [work / path.name, cache_from_source(str(path)), path]
    command = [sys.executable, "-ISc", _PROGRAM, str(sys.flags.optimize), *map(str, paths)]
    with subprocess.Popen(command, start_new_session=True):  # so Ctrl-C prints no traceback
        yield
