"""The hardware that a figure was measured on."""

import platform
import re
from pathlib import Path

from codegen._process import usable_cores as usable_cores

_VECTOR_FLAGS = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON"}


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
