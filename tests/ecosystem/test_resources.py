"""The default thread count, and the limits that it respects."""

import os
import subprocess
import sys

import pytest

from pyops._runtime import _resources


@pytest.mark.parametrize(
    ("membership", "files", "threads", "memory"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 16, None),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": "4096"}, 3, 4096),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "400000 100000"}, 1, None),
        ("0::/not/mounted", {"cpu.max": "200000 100000"}, 2, None),
        ("0::/", {"cpu.max": "9900000 100000"}, 16, None),
        ("0::/", {"cpu.max": "1 0"}, 16, None),
        (
            "5:memory:/m\n4:cpu,cpuacct:/c\n3:cpuset:/s",
            {
                "cpu/c/cpu.cfs_quota_us": "400000",
                "cpu/c/cpu.cfs_period_us": "100000",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/m/memory.limit_in_bytes": "8192",
            },
            4,
            8192,
        ),
        ("", {}, 16, None),
    ],
)
def test_control_groups(tmp_path, monkeypatch, membership, files, threads, memory):
    for name, text in {"self": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n" * bool(text))
    monkeypatch.setattr(_resources, "_MEMBERSHIP", str(tmp_path / "self"))
    monkeypatch.setattr(_resources, "_MOUNT", str(tmp_path))
    monkeypatch.setattr(_resources, "usable_cores", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert (_resources.default_threads(), _resources.memory_limit()) == (threads, memory)


@pytest.mark.parametrize(("asked", "threads"), [("", 1), ("5,2", 5), ("0", 1), ("many", 1)])
def test_affinity_and_the_environment(asked, threads):
    program = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        "import pyops; print(pyops.get_num_threads())"
    )
    environment = os.environ | {"OMP_NUM_THREADS": asked}
    assert int(subprocess.check_output([sys.executable, "-c", program], env=environment)) == threads
