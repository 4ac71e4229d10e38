"""Each kind of package installs outside the checkout, with its dependencies from the index.

A build takes minutes, so the wheel is the one that pip makes as it installs the sdist, and it also
stands for clang, the newest Python and every instruction set.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from builtin_yaml import copy_builtin_yaml
from native import ROOT

PACK = """
import pyops
ops = pyops.load_pack("my_ops")
x = pyops.tensor([1.0, 2.0], requires_grad=True)
pyops.fuse(lambda x: x * x)(ops.cube(x)).sum().backward()
print(x.grad.tolist(), pyops.__file__)
"""


def run(*command, cwd, **variables):
    environment = {
        k: v
        for k, v in os.environ.items()
        if not re.match("PYTHONPATH|PYTEST_CURRENT|PYTEST_XDIST_WORKER", k)
    }
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


def newest_python():
    """Of those on the path or under pyenv."""
    folders = [*map(Path, os.get_exec_path()), *Path.home().glob(".pyenv/versions/*/bin")]
    found = [path for folder in folders for path in folder.glob("python3.[0-9][0-9]")]
    for path in sorted(found, key=lambda path: path.name, reverse=True):
        if subprocess.run([path, "-c", "import ensurepip"], capture_output=True).returncode == 0:
            return path
    return sys.executable


def installed(folder, python, *requirements, **variables):
    run(python, "-m", "venv", "venv", cwd=folder)
    python = folder / "venv/bin/python"
    pip = [python, "-m", "pip"]  # this Python's may be too old for that one
    run(*pip, "install", "--quiet", "--no-compile", *requirements, cwd=folder, **variables)
    return python


def assert_trains(folder, python, **variables):
    shutil.copy(ROOT / "examples/digits.py", folder)
    accuracy = re.findall(r"([\d.]+)%", run(python, "digits.py", cwd=folder, **variables))[-1]
    assert float(accuracy) > 95


def assert_builds_a_pack(folder, python, **variables):
    (folder / "my_ops").mkdir()
    (folder / "my_ops/native_functions.yaml").write_text(
        "- func: cube(Tensor self) -> Tensor\n  pointwise: self * self * self\n"
    )
    assert run(python, "-c", PACK, cwd=folder, **variables).startswith(f"[6.0, 192.0] {folder}")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's sources, committed."""
    folder = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listing.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "Sources"]):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def sdist(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", folder, repository, cwd=folder)
    (archive,) = folder.iterdir()
    return archive


def test_a_git_url(repository, tmp_path):
    url, flags = f"git+{repository.as_uri()}", f"{os.environ.get('CFLAGS', '')} -O0"
    python = installed(tmp_path, sys.executable, url, "scikit-learn", CFLAGS=flags)
    assert_trains(tmp_path, python)
    assert_builds_a_pack(tmp_path, python)


def test_the_sdist_and_its_wheel(sdist, tmp_path, tmp_path_factory):
    first = tmp_path_factory.mktemp("from the sdist")
    asked = ["--cache-dir", first / "cache", f"pyops-framework[demo] @ {sdist.as_uri()}"]
    python = installed(first, sys.executable, *asked, CC="clang", PYOPS_LEVELS="all")
    assert_trains(first, python)
    assert_builds_a_pack(first, python)

    (wheel,) = first.glob("cache/**/*-cp311-abi3-*.whl")
    python = installed(
        tmp_path, newest_python(), f"{wheel}[examples]", "pytest", "pytest-xdist", "mpmath"
    )
    assert_trains(tmp_path, python, PATH=str(python.parent), CC="absent")
    assert_builds_a_pack(tmp_path, python, CC="clang")

    shutil.copytree(ROOT / "tests", tmp_path / "tests")
    copy_builtin_yaml(tmp_path)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for name in ("docs", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    best = run(python, "-c", "import pyops; print(pyops.get_cpu_level())", cwd=tmp_path).strip()
    levels = ["neon"] if best == "neon" else ["sse2", "avx2", "avx512"]
    for level in levels[: levels.index(best) + 1]:
        suites = ["tests/operators", "tests/functional"]
        suites += ["tests/autograd", "tests/transforms", "tests/nn", "tests/optim"] * (
            level == best
        )
        run(
            python, "-m", "pytest", "-q", "-n", "auto", *suites, cwd=tmp_path, PYOPS_USE_LEVEL=level
        )
