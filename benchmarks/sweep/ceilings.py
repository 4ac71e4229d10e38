"""The most that the machine can copy and compute."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from .rows import Row

COPY = Row("Tensor.copy_", "normal(m, n), normal(m, n)", "large")


def peak_operations(threads: int) -> float:
    """float32 operations per second, with one process on each of that many cores."""
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "peak", Path(__file__).with_name("peak.c")
        compiler = shlex.split(os.environ.get("CC", "cc"))
        flags = ["-O3", "-march=native", "-ffp-contract=fast"]
        subprocess.run([*compiler, *flags, source, "-o", program], check=True)
        runs = [subprocess.Popen(program, stdout=subprocess.PIPE) for _ in range(threads)]
        return sum(float(run.communicate()[0]) for run in runs)
