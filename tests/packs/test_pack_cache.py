"""The cache of `load_pack`: never stale, and proof against races, kills and damage."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

import pyops
from generator.miniature import ROOT, run_python, write_pack

OPERATORS = """
- func: constant(Tensor self) -> Tensor
  dtypes: int64
  native:
    source: constant.c
    core: ()->()
"""
SOURCE = """
#include "inner.h"
#include "../../outer $#.h"
PYOPS_KERNEL {
    *(scalar_t *)result->data = 1000 + INNER + OUTER;
#ifdef EXTRA
    *(scalar_t *)result->data += EXTRA;
#endif
    return PYOPS_OK;
}
"""
PROGRAM = """
import sys, pyops
ops = pyops.load_pack(sys.argv[1])
print(ops.constant(pyops.tensor(0)).item(), "pyops.codegen._front" in sys.modules)
"""
COMPILER = os.environ.get("CC") or "cc"


@pytest.fixture
def pack(tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "outer $#.h").write_text("#define OUTER 10\n")
    sources = {"constant.c": SOURCE, "inner.h": "#define INNER 100\n"}
    return write_pack(tmp_path / "a pack", OPERATORS, None, sources)


def value(pack):
    return pyops.load_pack(pack).constant(pyops.tensor(0)).item()


def in_another_process(pack, **environment):
    """The value, and whether the generator was imported."""
    done = run_python("-c", PROGRAM, pack, **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def use_compiler(pack, monkeypatch, before="", flags=""):
    """Wraps the compiler in a script, which runs `before` whenever it is asked to compile."""
    script = pack.parent / "wrapper"
    script.write_text(
        f"#!/bin/sh\ncd {shlex.quote(str(pack.parent))}\n"
        f'case " $* " in *" -c "*) {before};; esac\nexec {COMPILER} {flags} "$@"\n'
    )
    script.chmod(0o755)
    monkeypatch.setenv("CC", shlex.quote(str(script)))


def test_a_hit_needs_neither_the_generator_nor_a_compiler(pack):
    assert in_another_process(pack) == "1110 True"
    assert in_another_process(pack) == "1110 False"
    assert in_another_process(pack, PATH="", CC="") == "1110 False"


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("csrc/constant.c", "1000", "2000", 2110),
        ("csrc/inner.h", "100", "200", 1210),
        ("../outer $#.h", "10", "20", 1120),
    ],
)
def test_every_file_that_c_reads_counts(pack, name, old, new, expected):
    assert value(pack) == 1110
    (pack / name).write_text((pack / name).read_text().replace(old, new))
    assert value(pack) == expected


def test_the_derivatives_count(pack):
    operators = "- func: f(Tensor self) -> Tensor\n  dtypes: float32\n  pointwise: 2 * self\n"
    for derivatives, slope in ((None, 2), ("- name: f\n  self: 3 * grad\n", 3)):
        x = pyops.tensor(1.0, requires_grad=True)
        pyops.load_pack(write_pack(pack, operators, derivatives)).f(x).backward()
        assert x.grad.item() == slope


def test_the_compiler_and_its_flags_count(pack, monkeypatch):
    assert value(pack) == 1110
    use_compiler(pack, monkeypatch, flags="-DEXTRA=1")
    assert value(pack) == 1111
    use_compiler(pack, monkeypatch, flags="-DEXTRA=20")
    assert value(pack) == 1130
    monkeypatch.setenv("CFLAGS", "-UEXTRA")
    assert value(pack) == 1110


def test_concurrent_loads_compile_once(pack, monkeypatch):
    use_compiler(pack, monkeypatch, before="echo >> log")
    command = [sys.executable, "-c", PROGRAM, pack]
    processes = [subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) for _ in range(4)]
    assert [process.communicate()[0].split()[0] for process in processes] == [b"1110"] * 4
    assert (pack.parent / "log").read_text() == "\n" * 2  # the operator, and the library's version


def test_a_killed_build_is_no_build(pack, monkeypatch):
    use_compiler(pack, monkeypatch, before="mkdir killed 2> /dev/null && kill -9 $PPID")
    assert run_python("-c", PROGRAM, pack).returncode == -signal.SIGKILL
    assert in_another_process(pack) == "1110 True"


def test_an_edit_during_the_build_is_not_cached_as_the_old_code(pack, monkeypatch):
    edit = "echo '#define INNER 200' > 'a pack/csrc/inner.h'"
    once = f'case "$*" in *constant.c*) mkdir edited 2> /dev/null && {edit};; esac'
    use_compiler(pack, monkeypatch, before=once)
    assert value(pack) == 1210
    (pack / "csrc" / "inner.h").write_text("#define INNER 100\n")
    assert value(pack) == 1110


def test_a_header_edited_just_after_it_was_read_is_read_again(pack, monkeypatch):
    header = shlex.quote("outer $#.h")
    edit = f"echo '#define OUTER 20' > {header}; exit"
    once = f'if grep -q 10 {header}; then {COMPILER} "$@"; {edit}; fi'
    use_compiler(pack, monkeypatch, f'case "$*" in *constant.c*) {once};; esac')
    assert value(pack) == 1120


@pytest.mark.parametrize("pattern", ["*.so", "*.pyc", "*.json", "*"])
def test_damage_is_repaired(pack, pattern):
    assert in_another_process(pack) == "1110 True"
    damaged = [path for path in (pack.parent / "cache").rglob(pattern) if path.is_file()]
    assert damaged
    for path in damaged:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert in_another_process(pack) == "1110 True"
    assert in_another_process(pack) == "1110 False"


def test_old_builds_are_removed(pack, monkeypatch):
    monkeypatch.setattr("pyops._packs.cache._KEPT_ENTRIES", 2)
    for number in range(3):
        write_pack(pack, f"- func: f(int n) -> int\n  composite: return n + {number}\n")
        assert pyops.load_pack(pack).f(0) == number
    assert len(list((pack.parent / "cache").rglob("operators.pyc"))) == 2
