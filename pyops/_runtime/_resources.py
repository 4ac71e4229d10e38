"""How much of the machine this process may use."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

from pyops.codegen._process import usable_cores

_MEMBERSHIP, _MOUNT = "/proc/self/cgroup", "/sys/fs/cgroup"


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _groups(controller: str) -> Iterator[str]:
    """The folders of this process's control group and of those around it, whose limits all hold.
    In a container the innermost may be mounted in the place of the outermost."""
    for line in _text(_MEMBERSHIP).splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            parts = path.rstrip("/").split("/")
            mount = f"{_MOUNT}/{controller}" if controllers else _MOUNT
            yield from (mount + "/".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def _core_quotas() -> Iterator[int]:
    for group in _groups("cpu"):
        words = _text(f"{group}/cpu.max").split() or [
            _text(f"{group}/cpu.cfs_{name}_us").strip() for name in ("quota", "period")
        ]
        if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
            yield math.ceil(int(words[0]) / int(words[1]))


def memory_limit() -> int | None:
    """In bytes, if a control group sets one."""
    names = ("memory.max", "memory.limit_in_bytes")
    limits = (_text(f"{group}/{name}").strip() for group in _groups("memory") for name in names)
    return min(map(int, filter(str.isdecimal, limits)), default=None)


def asked_threads() -> int | None:
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(asked) if asked.isdecimal() and int(asked) else None


def default_threads() -> int:
    return asked_threads() or min([usable_cores(), *_core_quotas()])
