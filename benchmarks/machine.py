"""The hardware that a figure was measured on."""

import os
import platform
import re
from pathlib import Path

_VECTOR_FLAGS = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON"}


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def describe() -> str:
    path = Path("/proc/cpuinfo")
    cpuinfo = path.read_text() if path.exists() else ""
    model = re.search(r"^model name\s*:\s*(.+)$", cpuinfo, re.MULTILINE)
    words = set(cpuinfo.split())
    vectors = [name for flag, name in _VECTOR_FLAGS.items() if flag in words]
    return ", ".join(
        [
            model[1] if model else platform.processor() or platform.machine(),
            *vectors[:1],
            f"{usable_cores()} cores",
            f"{platform.system()} {platform.machine()}",
            f"Python {platform.python_version()}",
        ]
    )
