"""The cache stays within its size, and says so when it cannot be written."""

import os
import shutil

import pytest

import pyops
from generator.miniature import run_python, write_pack
from pyops._packs import space
from pyops._runtime import _backends
from pyops.codegen._build import files


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def constant(folder, number=1):
    return write_pack(folder, f"- func: f() -> int\n  composite: return {number}\n")


def item(path, megabytes, used, digest="-" + "0f" * 10):
    """An image, or else a folder."""
    path = path.with_name(path.name + digest)
    file = path if path.parent.name == "cuda" else path / "work" / "object"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(bytes(int(megabytes * 1e6)))
    if used is not None:
        os.utime(path, (used, used))
    return path


def names(cache):
    return sorted(path.name.partition("-")[0] for path in cache.glob("*/*"))


def test_what_was_used_longest_ago_goes_first(cache, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_SIZE", "3")
    for used, name in enumerate(["cuda/a", "packs/b", "fused/c", "packs/d", "cuda/e"]):
        item(cache / name, 0.9, used)
    space.mark_used(next(cache.glob("packs/b-*")))
    space.make_room(item(cache / "cuda/new", 0.9, None))
    assert names(cache) == ["b", "e", "new"]


def test_what_pyops_did_not_put_there_stays(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_SIZE", "0")
    for name in ("cuda/toolkit", "packs/mine", "fused/" + "a" * 40):
        item(cache / name, 0.1, 0, digest="")
    (cache / "packs/mine/origin").write_text("a colleague")
    os.utime(cache / "packs/mine", (0, 0))
    pyops.load_pack(constant(tmp_path / "new"))
    assert names(cache) == ["a" * 40, "mine", "new", "toolkit"]


def test_nothing_is_removed_while_it_is_built_or_loaded(cache, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_SIZE", "0")
    building, _ = item(cache / "packs/building", 0.1, 0), item(cache / "packs/idle", 0.1, 0)
    with files.locked(building):
        os.utime(building, (0, 0))
        space.make_room(item(cache / "packs/new", 0.1, None))
    assert names(cache) == ["building", "new"]


def test_a_fused_kernel_is_pruned_and_goes_on_working(cache, tmp_path, monkeypatch):
    fused = pyops.fuse(lambda x: x * x - 0.375 * x.floor())
    fused(pyops.ones(1))
    (entry,) = (path.parent for path in cache.glob("packs/*/*/operators.pyc"))
    for path in cache.glob("*/*"):
        os.utime(path, (0, 0))
    monkeypatch.setenv("PYOPS_CACHE_SIZE", "0")
    pyops.load_pack(constant(tmp_path / "kept"))
    assert (names(cache), fused(pyops.ones(1)).item()) == (["kept"], 0.625)
    assert _backends.programs_in(entry)  # which a first launch on a GPU needs


def test_a_hit_counts_as_a_use(cache, tmp_path):
    pyops.load_pack(constant(tmp_path / "pack"))
    (home,) = cache.glob("packs/*")
    os.utime(home, (0, 0))
    pyops.load_pack(tmp_path / "pack")
    assert home.stat().st_mtime > 0


def test_the_builds_of_a_deleted_pack_go_at_the_next_build(cache, tmp_path):
    gone = pyops.load_pack(constant(tmp_path / "gone", 5))
    pyops.load_pack(constant(tmp_path / "kept"))
    shutil.rmtree(tmp_path / "gone")
    pyops.load_pack(constant(tmp_path / "new"))
    assert (names(cache), gone.f()) == (["kept", "new"], 5)


def test_a_size_that_is_no_number(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_SIZE", "1G")
    with pytest.raises(ValueError, match="PYOPS_CACHE_SIZE must be a whole number of megabytes"):
        pyops.load_pack(constant(tmp_path / "pack"))


@pytest.mark.parametrize(
    "call", ["fuse(lambda x: x * 3 + 1)(pyops.ones(1))", "load_pack(sys.argv[1])"]
)
def test_a_home_that_cannot_be_written(tmp_path, call):
    (tmp_path / "file").touch()
    environment = {"PYOPS_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": str(tmp_path / "file")}
    program = f"import sys, pyops; pyops.{call}"
    done = run_python("-c", program, constant(tmp_path / "pack"), **environment)
    last = done.stderr.splitlines()[-1]
    assert last.startswith("NotADirectoryError") and "PYOPS_CACHE_DIR chooses another" in last
